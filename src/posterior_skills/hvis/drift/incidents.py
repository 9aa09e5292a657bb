"""Incidents: the stretches of a stream in which something had changed."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Integers
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL

MAX_INCIDENTS = 100
"""How many of the latest are kept."""
MARGIN = LOOK_INTERVAL
"""An incident's ends are estimates, so this many records beyond each may belong to it too."""


class Incident(NamedTuple):
    """One of them. A position is a number of records that had arrived; a time is None if it is not known.

    Attributes
    ----------
    began_at, began_time
        The first changed record, as estimated.
    alarm_at, alarm_time
        When the alarm rose.
    ended_at, ended_time
        The first record that was ordinary again, as estimated; None while it lasts.
    fields
        Those that moved at any time in it.
    acknowledged
        Whether somebody has seen to it, so that it holds the alarm up no longer than it lasts.
    accepted
        Whether a refresh ended it, by making its records the reference.
    """

    began_at: int
    began_time: str | float | None
    alarm_at: int
    alarm_time: str | float | None
    ended_at: int | None = None
    ended_time: str | float | None = None
    fields: tuple[str, ...] = ()
    acknowledged: bool = False
    accepted: bool = False

    @property
    def ongoing(self) -> bool:
        """Whether it still lasts."""
        return self.ended_at is None

    @property
    def stands(self) -> bool:
        """Whether it holds the alarm up."""
        return self.ongoing or not self.acknowledged

    def covers(self, positions: Integers) -> Booleans:
        """Which records may belong to it. See `MARGIN`."""
        is_after_start = positions >= self.began_at - MARGIN
        if self.ended_at is None:
            return is_after_start
        return np.asarray(is_after_start & (positions < self.ended_at + MARGIN))
