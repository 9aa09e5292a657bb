"""Rank-normalised split R-hat and effective sample sizes, for a batch of parameters at once.

They are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). A row that a chain repeats is ranked
once, with its count, so multiplicities cost no sorting.
"""

import functools
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.autocorrelation import effective_size
from posterior_skills.stats.ordering import flat_order, sort_rows

_TAILS = (0.05, 0.95)


class Convergence(NamedTuple):
    """One number per parameter in each field."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    ess_mean: Floats


class SplitChains:
    """Which of n rows each chain is at in each step, given as `rows`: (chains, steps)."""

    def __init__(self, rows: Integers, n: int) -> None:
        half = rows.shape[1] // 2
        self.rows = rows
        self.halves = np.concatenate([rows[:, :half], rows[:, -half:]], axis=1).reshape(-1, half)
        self._in_order = self.halves.size == n and bool((np.diff(self.halves.ravel()) == 1).all())
        self.counts, self.unsplit_counts = (self._counts(each, n) for each in (self.halves, rows))

    @staticmethod
    def _counts(rows: Integers, n: int) -> Integers | None:
        counts = np.bincount(rows.ravel(), minlength=n).astype(np.int32)
        return None if (counts == 1).all() else counts

    def split(self, columns: Floats) -> Floats:
        """Values by row, (parameters, n), as the halves of chains: (parameters, 2 × chains, steps / 2)."""
        return (
            columns.reshape(-1, *self.halves.shape) if self._in_order else columns.take(self.halves, axis=1)
        )


class _Ranking(NamedTuple):
    """Sorted rows, where each value came from, and how many steps lie at or before it, over all rows."""

    ascending: Floats
    order: Integers
    ends: Integers

    @classmethod
    def of(cls, ascending: Floats, order: Integers, counts: Integers | None) -> "_Ranking":
        if counts is None:
            return cls(ascending, order, np.arange(1, order.size + 1))
        return cls(ascending, order, np.cumsum(np.tile(counts, len(order)).take(order.ravel())))

    @property
    def size(self) -> int:
        return int(self.ends[-1]) // len(self.order)

    def quantile(self, level: float) -> Floats:
        below, part = divmod(level * (self.size - 1), 1)
        steps = np.arange(len(self.order))[:, None] * self.size + int(below) + np.arange(2)
        low, high = self.ascending.take(np.searchsorted(self.ends, steps, side="right")).T
        return np.asarray(low + part * (high - low))[:, None]

    def normal_scores(self) -> Floats:
        """The normal score of each value's mean rank, back in the order of the rows."""
        doubled = self.ends.copy()  # The steps before a value and up to it: twice its mean rank, less one.
        doubled[1:] += self.ends[:-1]
        same = np.zeros(self.order.shape, dtype=bool)
        np.equal(self.ascending[:, 1:], self.ascending[:, :-1], out=same[:, :-1])
        if (tied := np.flatnonzero(same)).size:
            opens = np.flatnonzero(np.diff(tied, prepend=-2) > 1)
            first, lengths = tied[opens], np.diff(opens, append=len(tied))
            shared = np.repeat(doubled[first] - self.ends[first] + self.ends[first + lengths], lengths)
            doubled[tied], doubled[tied + 1] = shared, shared
        places = doubled.reshape(same.shape)
        places -= 1 + 2 * self.size * np.arange(len(places))[:, None]
        scores = np.empty(same.shape, dtype=np.float32)
        scores.ravel()[self.order.ravel()] = _score_table(self.size).take(doubled, mode="clip")
        return scores


@functools.lru_cache(maxsize=4)
def _score_table(size: int) -> Floats:
    """Φ⁻¹((rank − 3/8) / (size + 1/4)) for ranks 1, 1.5, ..., size. Interpolating spares SciPy's import."""
    levels = (np.arange(size) / 2 + 5 / 8) / (size + 1 / 4)
    lower = np.interp(np.log(levels / (1 - levels)), *_score_nodes()).astype(np.float32)
    return np.concatenate([lower, -lower[-2::-1]])


@functools.cache
def _score_nodes() -> tuple[Floats, Floats]:
    logits = np.linspace(-20, 0, 1001)
    return logits, np.array(list(map(NormalDist().inv_cdf, (1 / (1 + np.exp(-logits))).tolist())))


def convergence(columns: Floats, chains: SplitChains) -> Convergence:
    """The statistics of finite `columns`, (parameters, n)."""
    ranking = _Ranking.of(*sort_rows(columns), chains.counts)
    median, spread = ranking.quantile(0.5), ranking.ascending[:, -1:] - ranking.ascending[:, :1]
    # The distances from the median fall and then rise, and a stable sort merges two runs in one pass.
    distances = np.abs(ranking.ascending - median)
    refold = flat_order(np.argsort(distances, kind="stable"))
    folded = _Ranking.of(distances.take(refold), ranking.order.take(refold), chains.counts)
    bulk = chains.split(ranking.normal_scores())
    rhat = np.fmax(_rhat(bulk), _rhat(chains.split(folded.normal_scores())))
    if chains.halves.size < chains.rows.size:
        ranking = _Ranking.of(ranking.ascending, ranking.order, chains.unsplit_counts)
    others = np.empty((3, *columns.shape), dtype=np.float32)
    np.divide(columns - median, np.where(spread > 0, spread, 1), out=others[0])
    for indicators, level in zip(others[1:], _TAILS, strict=True):
        np.less_equal(columns, ranking.quantile(level), out=indicators)
    if bulk.size < 50_000:  # One call does for all four, where calls cost more than arithmetic.
        sizes = effective_size(
            np.concatenate([bulk, chains.split(others.reshape(-1, columns.shape[1]))])
        ).reshape(4, -1)
    else:
        sizes = np.array([effective_size(bulk), *(effective_size(chains.split(each)) for each in others)])
    return Convergence(rhat, sizes[0], sizes[2:].min(axis=0), sizes[1])


def _rhat(series: Floats) -> Floats:
    steps, means = series.shape[-1], series.mean(axis=-1)
    within = np.square(series - means[..., None]).mean(axis=(1, 2)).astype(float) * steps / (steps - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = means.astype(float).var(axis=1, ddof=1) / np.where(within > 1e-12, within, 0)
    return np.asarray(np.sqrt(ratio + (steps - 1) / steps))
