"""Rank-normalised split R-hat and effective sample sizes, for a batch of parameters at once.

They are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). A row that a chain repeats is ranked
once, with its count, so multiplicities cost no sorting.
"""

import functools
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.autocorrelation import effective_size
from posterior_skills.stats.ordering import flat_order, sort_rows
from posterior_skills.stats.quantiles import normal_quantiles

_TAILS = (0.05, 0.95)
_SMALL_BATCH = 50_000  # Numbers. Below this, calls cost more than arithmetic.
_ROUNDING_VARIANCE = 1e-12  # What single precision leaves of the variance of a constant series of scores.
# Normal quantiles are interpolated between these logits, which reach ranks of 1 in 500 million.
_LOWEST_LOGIT, _LOGIT_NODES = -20, 1001


class Convergence(NamedTuple):
    """One number per parameter in each field."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    ess_mean: Floats
    kurtosis: Floats


class SplitChains:
    """Which of n rows each chain is at in each step, and the same for the halves of the chains.

    Attributes
    ----------
    rows, halves
        (chains, steps), and (2 × chains, steps // 2). An odd length loses its middle step.
    unsplit_counts, counts
        How often each of the n rows occurs in those two; None if each does once.
    """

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
    """The order of each parameter's values.

    Attributes
    ----------
    ascending, order
        The sorted values, (parameters, n), and where each lies in the flattened input.
    ends
        How many steps lie at or before each sorted value, counting on from one parameter to the next.
    """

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
        doubled = self._doubled_ranks().reshape(self.order.shape)
        # Count from each parameter's own start, which gives the places in the table of scores.
        doubled -= 1 + 2 * self.size * np.arange(len(doubled))[:, None]
        scores = np.empty(self.order.shape, dtype=np.float32)
        # A row that no step uses has no rank, and may fall just outside the table; its score is never read.
        scores.ravel()[self.order.ravel()] = _score_table(self.size).take(doubled.ravel(), mode="clip")
        return scores

    def _doubled_ranks(self) -> Integers:
        """Twice each sorted value's mean rank, less one: the steps before it plus the steps up to it.

        Here the first value takes steps 1 and 2, and the two equal ones share steps 3 and 4.

        >>> _Ranking.of(np.array([[1.0, 5, 5]]), np.array([[0, 1, 2]]), np.array([2, 1, 1]))._doubled_ranks()
        array([2, 6, 6])
        """
        doubled = self.ends.copy()
        doubled[1:] += self.ends[:-1]
        equals_next = np.zeros(self.order.shape, dtype=bool)
        np.equal(self.ascending[:, 1:], self.ascending[:, :-1], out=equals_next[:, :-1])
        if (tied := np.flatnonzero(equals_next)).size:
            starts_of_runs = np.flatnonzero(np.diff(tied, prepend=-2) > 1)
            first, lengths = tied[starts_of_runs], np.diff(starts_of_runs, append=len(tied))
            steps_before, steps_up_to = doubled[first] - self.ends[first], self.ends[first + lengths]
            shared = np.repeat(steps_before + steps_up_to, lengths)
            doubled[tied], doubled[tied + 1] = shared, shared
        return doubled


@functools.lru_cache(maxsize=4)
def _score_table(size: int) -> Floats:
    """Φ⁻¹((rank − 3/8) / (size + 1/4)) for ranks 1, 1.5, ..., size. Interpolating spares SciPy's import."""
    levels = (np.arange(size) / 2 + 5 / 8) / (size + 1 / 4)
    lower = np.interp(np.log(levels / (1 - levels)), *_score_nodes()).astype(np.float32)
    return np.concatenate([lower, -lower[-2::-1]])


@functools.cache
def _score_nodes() -> tuple[Floats, Floats]:
    logits = np.linspace(_LOWEST_LOGIT, 0, _LOGIT_NODES)
    return logits, normal_quantiles((1 / (1 + np.exp(-logits))).tolist())


def convergence(columns: Floats, chains: SplitChains) -> Convergence:
    """The statistics of finite `columns`, (parameters, n)."""
    ranking = _Ranking.of(*sort_rows(columns), chains.counts)
    median, spread = ranking.quantile(0.5), ranking.ascending[:, -1:] - ranking.ascending[:, :1]
    # The distances from the median fall and then rise, and a stable sort merges two runs in one pass.
    distances = np.abs(ranking.ascending - median)
    by_distance = flat_order(np.argsort(distances, kind="stable"))
    folded = _Ranking.of(distances.take(by_distance), ranking.order.take(by_distance), chains.counts)
    scores = ranking.normal_scores()
    rhat = np.fmax(_rhat(chains.split(scores)), _rhat(chains.split(folded.normal_scores())))
    if chains.halves.size < chains.rows.size:  # The tails' quantiles are those of the whole chains.
        ranking = _Ranking.of(ranking.ascending, ranking.order, chains.unsplit_counts)
    scaled = np.divide(columns - median, np.where(spread > 0, spread, 1), out=np.empty_like(scores))
    in_tails = [
        np.less_equal(columns, ranking.quantile(level), out=np.empty_like(scores)) for level in _TAILS
    ]
    bulk, mean, lower, upper = _effective_sizes([scores, scaled, *in_tails], chains)
    return Convergence(
        rhat, ess_bulk=bulk, ess_tail=np.minimum(lower, upper), ess_mean=mean, kurtosis=_kurtosis(scaled)
    )


def _kurtosis(values: Floats) -> Floats:
    squares = np.square(values - values.mean(axis=1, keepdims=True))
    with np.errstate(invalid="ignore", divide="ignore"):
        squares /= squares.mean(axis=1, keepdims=True)
    return np.asarray(np.einsum("pn,pn->p", squares, squares) / values.shape[1], dtype=float)


def _effective_sizes(quantities: list[Floats], chains: SplitChains) -> list[Floats]:
    """Of several functions of the draws, each (parameters, n)."""
    if len(quantities[0]) * chains.halves.size < _SMALL_BATCH:
        return np.split(effective_size(chains.split(np.concatenate(quantities))), len(quantities))
    return [effective_size(chains.split(quantity)) for quantity in quantities]


def _rhat(series: Floats) -> Floats:
    steps, means = series.shape[-1], series.mean(axis=-1)
    within = np.square(series - means[..., None]).mean(axis=(1, 2)).astype(float) * steps / (steps - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = means.astype(float).var(axis=1, ddof=1) / np.where(within > _ROUNDING_VARIANCE, within, 0)
    return np.asarray(np.sqrt(ratio + (steps - 1) / steps))
