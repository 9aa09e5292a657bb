"""The drift score, the alarm's evidence and each field's course over a stream's life, in bounded space."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

MAX_ENTRIES = 256
MAX_REFRESHES = 32


class Refreshes(NamedTuple):
    """How many records had arrived at each refresh, and each column's reference band until then."""

    records_seen: Floats
    low: Floats
    high: Floats

    @classmethod
    def none(cls, width: int) -> "Refreshes":
        """Those of a stream of so many columns that has had none."""
        return cls(np.empty(0), np.empty((0, width)), np.empty((0, width)))

    def with_another(self, records_seen: int, low: Floats, high: Floats) -> "Refreshes":
        """The latest `MAX_REFRESHES`."""
        every = (
            np.append(self.records_seen, records_seen),
            np.vstack([self.low, low]),
            np.vstack([self.high, high]),
        )
        return Refreshes(*(part[-MAX_REFRESHES:] for part in every))


@dataclass(frozen=True, kw_only=True, eq=False)
class DriftHistory:
    """One entry for each look, or for several neighbouring ones once there are many.

    Attributes
    ----------
    records_seen, time
        How many records had arrived by the entry's last look, and the time of the last of them, or NaN.
    score
        The mean drift score at its looks.
    evidence
        The most evidence of any test at any of them.
    looks
        How many looks it stands for.
    low, high
        Of shape (entries, columns): the least and the greatest value but one in any of its blocks, with any
        cycle taken out. They are NaN where that is not known.
    """

    records_seen: Floats
    time: Floats
    score: Floats
    evidence: Floats
    looks: Floats
    low: Floats
    high: Floats

    @classmethod
    def without_fields(
        cls, records_seen: Floats, score: Floats, evidence: Floats, looks: Floats, width: int
    ) -> "DriftHistory":
        """Entries whose times and values are not known."""
        time, unknown = np.full(len(looks), np.nan), np.full((len(looks), width), np.nan)
        return cls(
            records_seen=records_seen,
            time=time,
            score=score,
            evidence=evidence,
            looks=looks,
            low=unknown,
            high=unknown,
        )

    @classmethod
    def empty(cls, width: int) -> "DriftHistory":
        """The history of so many columns before the first look."""
        return cls.without_fields(np.empty(0), np.empty(0), np.empty(0), np.empty(0), width)

    def __len__(self) -> int:
        return len(self.looks)

    def followed_by(self, later: "DriftHistory") -> "DriftHistory":
        """Append entries."""
        history = DriftHistory(
            records_seen=np.append(self.records_seen, later.records_seen),
            time=np.append(self.time, later.time),
            score=np.append(self.score, later.score),
            evidence=np.append(self.evidence, later.evidence),
            looks=np.append(self.looks, later.looks),
            low=np.vstack([self.low, later.low]),
            high=np.vstack([self.high, later.high]),
        )
        return history._coarsened() if len(history) > MAX_ENTRIES else history

    def for_other_columns(self, width: int) -> "DriftHistory":
        """Forget the fields' courses."""
        unknown = np.full((len(self), width), np.nan)
        return replace(self, low=unknown, high=unknown)

    def _coarsened(self) -> "DriftHistory":
        """Merge into at most half of `MAX_ENTRIES` bins. Their width is a power of two, so that bins nest."""
        width = 2 ** np.ceil(np.log2(self.records_seen[-1] / (MAX_ENTRIES / 2)))
        bins = (self.records_seen - 1) // width
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        lasts = np.append(starts[1:], len(self)) - 1
        looks = np.add.reduceat(self.looks, starts)
        return DriftHistory(
            records_seen=self.records_seen[lasts],
            time=self.time[lasts],
            score=np.add.reduceat(self.score * self.looks, starts) / looks,
            evidence=np.maximum.reduceat(self.evidence, starts),
            looks=looks,
            low=np.fmin.reduceat(self.low, starts),
            high=np.fmax.reduceat(self.high, starts),
        )


def block_ranges(blocks: Floats) -> tuple[Floats, Floats]:
    """Of (blocks, records, columns), the least and greatest values but one: about a reference's band."""
    ordered = np.sort(blocks, axis=1)  # NaN comes last.
    present = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    return ordered[:, 1], np.take_along_axis(ordered, np.maximum(present - 2, 1), axis=1)[:, 0]
