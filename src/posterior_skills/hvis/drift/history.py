"""The drift score and the alarm's evidence over a stream's life, in bounded space."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats

MAX_ENTRIES = 1024


@dataclass(frozen=True, eq=False)
class DriftHistory:
    """One entry for each look, or for several neighbouring ones once there are many.

    Attributes
    ----------
    records_seen
        How many records had arrived by the entry's last look.
    score
        The mean drift score at its looks.
    evidence
        The most evidence of any indicator at any of them.
    looks
        How many looks it stands for.
    """

    records_seen: Floats
    score: Floats
    evidence: Floats
    looks: Floats

    @classmethod
    def empty(cls) -> "DriftHistory":
        """The history before the first look."""
        return cls(np.empty(0), np.empty(0), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.looks)

    def followed_by(self, later: "DriftHistory", records_before: int) -> "DriftHistory":
        """Append entries that count their records from `records_before`."""
        history = DriftHistory(
            np.append(self.records_seen, records_before + later.records_seen),
            np.append(self.score, later.score),
            np.append(self.evidence, later.evidence),
            np.append(self.looks, later.looks),
        )
        return history._coarsened() if len(history) > MAX_ENTRIES else history

    def _coarsened(self) -> "DriftHistory":
        """Merge into at most half of `MAX_ENTRIES` bins. Their width is a power of two, so that bins nest."""
        width = 2 ** np.ceil(np.log2(self.records_seen[-1] / (MAX_ENTRIES / 2)))
        bins = (self.records_seen - 1) // width
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        looks = np.add.reduceat(self.looks, starts)
        return DriftHistory(
            records_seen=np.maximum.reduceat(self.records_seen, starts),
            score=np.add.reduceat(self.score * self.looks, starts) / looks,
            evidence=np.maximum.reduceat(self.evidence, starts),
            looks=looks,
        )
