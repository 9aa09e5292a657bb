"""What the next refresh will learn from.

A change is found some time after it began. So a record is summed only when it leaves the stream's recent
ones, by which time it is known whether it belongs to an incident. Those of an incident that ends are dropped.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.times import TimedRecords
from posterior_skills.hvis.model.mixture import FieldMixture, component_counts


class Pending(NamedTuple):
    """The sufficient statistics of the records since the last M-step, up to the position `through`.

    `ordinary` has those outside any incident, and `changed` those of the incident that is ongoing.
    """

    ordinary: Floats
    changed: Floats
    through: int

    @classmethod
    def none(cls, model: FieldMixture, position: int) -> "Pending":
        """Nothing before this position is pending."""
        return cls(model.no_statistics(), model.no_statistics(), position)

    def record_count(self, monitor: DriftMonitor, seen_count: int) -> int:
        """How many records are pending, if the ongoing incident is accepted."""
        is_ordinary, is_changed = _classes(monitor, np.arange(self.through, seen_count))
        summed = component_counts(self.ordinary + self.changed).sum()
        return round(float(summed)) + int((is_ordinary | is_changed).sum())

    def without_changed(self) -> "Pending":
        """Drop the records of the incident."""
        return self._replace(changed=np.zeros_like(self.changed))

    def summed(self, model: FieldMixture, monitor: DriftMonitor, feed: TimedRecords, stop: int) -> "Pending":
        """Add the records up to the position `stop`."""
        if stop <= self.through:
            return self
        part = feed.between(self.through, stop)
        is_ordinary, is_changed = _classes(monitor, np.arange(part.start, part.stop))
        return Pending(
            self.ordinary + model.statistics(part.records[is_ordinary]),
            self.changed + model.statistics(part.records[is_changed]),
            stop,
        )


def _classes(monitor: DriftMonitor, positions: Integers) -> tuple[Booleans, Booleans]:
    """Which records are outside every incident, and which are of the change that lasts now."""
    in_ended, in_ongoing = np.zeros((2, len(positions)), bool)
    for incident in monitor.incidents:
        if incident.ongoing:
            in_ongoing = incident.covers(positions)
            if monitor.steady_from > incident.began_at:
                in_ended |= in_ongoing & (positions < monitor.steady_from)
        elif not incident.accepted:
            in_ended |= incident.covers(positions)
    return ~(in_ended | in_ongoing), in_ongoing & ~in_ended
