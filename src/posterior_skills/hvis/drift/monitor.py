"""What the alarm remembers of a stream."""

from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.findings import DriftFinding, fields_of
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.signals import Signals
from posterior_skills.hvis.drift.times import TimedRecords


@dataclass(frozen=True, kw_only=True, eq=False)
class DriftMonitor:
    """All that the alarm remembers. Its size has a bound, and it does not depend on how records were batched.

    Attributes
    ----------
    start
        How many records had arrived when the reference was set. Blocks are counted from there.
    block_sums
        Those of the latest blocks since the windows last restarted, of shape (blocks, series).
    signals
        The series that have alarmed and not returned. There are some just while an incident lasts.
    incidents
        In order. Only the last may be ongoing.
    findings
        What is still changed; or, once the last incident has ended, all that changed in it.
    past_findings
        What changed in the ongoing incident and has returned.
    steady_from
        The position since which the ongoing incident has been as it is now.
    """

    start: int
    block_sums: Floats
    signals: Signals
    incidents: tuple[Incident, ...] = ()
    findings: tuple[DriftFinding, ...] = ()
    past_findings: tuple[DriftFinding, ...] = ()
    steady_from: int = 0

    @classmethod
    def new(cls, alarm: Alarm, start: int = 0, incidents: tuple[Incident, ...] = ()) -> "DriftMonitor":
        """A monitor that has watched nothing."""
        no_blocks = np.zeros((0, len(alarm.ordinary)))
        return cls(start=start, block_sums=no_blocks, signals=Signals.none(), incidents=incidents)

    @property
    def drift_ongoing(self) -> bool:
        """Whether an incident still lasts."""
        return bool(self.incidents) and self.incidents[-1].ongoing

    @property
    def alarm_at(self) -> int | None:
        """The position of the first alarm that still stands, or None."""
        return next((incident.alarm_at for incident in self.incidents if incident.stands), None)

    def named_incidents(self) -> tuple[Incident, ...]:
        """The incidents. An ongoing one also names the fields that are still changed."""
        if not self.drift_ongoing:
            return self.incidents
        *ended, last = self.incidents
        fields = tuple(dict.fromkeys([*fields_of(self.findings), *last.fields]))
        return (*ended, last._replace(fields=fields))

    def acknowledged(self) -> "DriftMonitor":
        """Mark every incident as seen to."""
        return replace(self, incidents=tuple(each._replace(acknowledged=True) for each in self.incidents))

    def without_past_alarms(self) -> "DriftMonitor":
        """Mark the incidents that have ended as seen to."""
        incidents = (each if each.ongoing else each._replace(acknowledged=True) for each in self.incidents)
        return replace(self, incidents=tuple(incidents))

    def closed(self, position: int, time: float | None, *, accepted: bool) -> "DriftMonitor":
        """End the ongoing incident, if there is one, because the reference is about to change."""
        if not self.drift_ongoing:
            return self
        *ended, last = self.named_incidents()
        last = last._replace(ended_at=position, ended_time=time, accepted=accepted)
        return replace(self, incidents=(*ended, last), signals=Signals.none())

    def whole_blocks(self, feed: TimedRecords) -> TimedRecords:
        """Those of some records that fill blocks which this monitor has watched."""
        first = max(feed.start + (self.start - feed.start) % LOOK_INTERVAL, self.start)
        return feed.between(first, feed.stop - (feed.stop - self.start) % LOOK_INTERVAL)
