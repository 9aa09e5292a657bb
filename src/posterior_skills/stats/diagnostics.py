"""How much information a set of draws holds, parameter by parameter."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.parallel import map_threads
from posterior_skills.stats.autocorrelation import autocorrelation_time, effective_size
from posterior_skills.stats.chains import MIN_STEPS, chain_rows
from posterior_skills.stats.convergence import SplitChains, convergence
from posterior_skills.stats.nested import shrinkage_errors
from posterior_skills.stats.weights import kish_size, normalised_weights

_NUMBERS_PER_BATCH = 100_000  # Parameters are taken in batches whose working arrays stay in the cache.
_MAX_EXPANDED_STEPS = 2_000_000  # Chains whose multiplicities add up to more are thinned.
_BLOCKS = 16
_MAX_LENGTH_RATIO = 20  # A chain this many times shorter than the longest is not compared with it.


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Arrays hold one number per parameter, NaN where it does not apply.

    Attributes
    ----------
    rhat, ess_bulk, ess_tail
        Of Markov chains: rank-normalised split R-hat, and the effective sample sizes.
    mcse_mean, mcse_std
        The Monte Carlo errors of the mean and of the standard deviation.
    autocorrelation_time
        Of an ensemble, in steps.
    kish_ess
        The effective sample size of the weights, unless they are equal or multiplicities.
    pareto_k
        The shape of the tail of importance weights.
    ess
        The least effective sample size of any kind; None for a grid or an exact posterior.
    chains, steps
        How many chains there are, and the steps of each that were compared; 0 if the draws are no chain.
    pieces
        How many stretches of that many steps were compared. A long chain gives several.
    short_chains
        How many chains were too short to be compared with the rest.
    divergences
        The number of divergent transitions, if the sampler reports them.
    """

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    mcse_mean: Floats
    mcse_std: Floats
    autocorrelation_time: Floats
    kish_ess: float | None = None
    pareto_k: float | None = None
    ess: float | None = None
    chains: int = 0
    steps: int = 0
    pieces: int = 0
    short_chains: int = 0
    divergences: int | None = None

    def of(self, columns: list[int]) -> "Diagnostics":
        """The diagnostics with the arrays of some parameters only."""
        arrays: dict[str, Any] = {
            name: value[columns] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    def followed_by(self, other: "Diagnostics") -> "Diagnostics":
        """The diagnostics with those of further parameters of the same draws."""
        arrays: dict[str, Any] = {
            name: np.concatenate([value, getattr(other, name)])
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays, ess=min(filter(None, (self.ess, other.ess)), default=None))


class WeightedColumns(NamedTuple):
    """Draws, (d, n), with their weights and moments."""

    columns: Floats
    weights: Floats | None
    mean: Floats
    std: Floats


class ChainRows(NamedTuple):
    """What the rows of Markov chains stand for.

    Attributes
    ----------
    chain, counts, importance
        Each row's chain, its number of steps, and the importance weight of each of those; None if all are 1.
    distinct
        The effective size once rows that resampling repeated are merged.
    """

    chain: Integers
    counts: Integers | None
    importance: Floats | None
    distinct: float


class _ChainStatistics(NamedTuple):
    """One number per parameter in each field."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    ess_mean: Floats
    kurtosis: Floats
    autocorrelation_time: Floats


def no_diagnostics(size: int) -> Diagnostics:
    """The diagnostics of `size` parameters that have no Monte Carlo error."""
    return Diagnostics(*np.full((6, size), np.nan))


def diagnose_independent(draws: WeightedColumns, ess: float) -> Diagnostics:
    """Diagnose draws that have no order. `ess` is below what their weights suggest if they were resampled."""
    kish = None if draws.weights is None else kish_size(draws.weights)
    inflation = np.sqrt((kish or draws.columns.shape[1]) / ess)
    of_mean, of_std = _independent_errors(draws) * inflation
    return replace(no_diagnostics(len(of_mean)), mcse_mean=of_mean, mcse_std=of_std, kish_ess=kish, ess=ess)


def diagnose_nested(draws: WeightedColumns, ess: float, order: Integers, dimension: int) -> Diagnostics:
    """Diagnose a nested run, whose weights are estimates too. `order` sorts its rows by likelihood."""
    found = diagnose_independent(draws, ess)
    shares = normalised_weights(draws.weights, len(order))[order]
    of_mean, of_std = found.mcse_mean.copy(), found.mcse_std.copy()
    for batch in _batches(np.flatnonzero(np.isfinite(draws.std) & (draws.std > 0)), len(order)):
        std = draws.std[batch]
        scores = (draws.columns[batch][:, order] - draws.mean[batch, None]) / std[:, None]
        for errors, terms in ((of_mean, scores), (of_std, (np.square(scores) - 1) / 2)):
            from_volumes = std * shrinkage_errors(np.nan_to_num(terms), shares, dimension)
            errors[batch] = np.hypot(errors[batch], from_volumes)
    return replace(found, mcse_mean=of_mean, mcse_std=of_std)


def _independent_errors(draws: WeightedColumns) -> Floats:
    """The errors of the means and standard deviations, (2, d), by the delta method.

    This is how self-normalised importance sampling gives them, and it covers equal weights too.
    """
    columns, weights, mean, std = draws
    shares = normalised_weights(weights, columns.shape[1])
    errors = np.where(std == 0, 0.0, np.full((2, len(columns)), np.nan))

    def fill(batch: Integers) -> None:
        scores = (columns[batch] - mean[batch, None]) / std[batch, None]
        squares, total = np.square(scores, out=scores), np.ones(len(batch))
        excess = np.square(squares - 1)
        if (missing := np.isnan(squares)).any():
            squares[missing], excess[missing], total = 0, 0, ~missing @ shares
        errors[0, batch] = std[batch] * np.sqrt(squares @ shares**2) / total
        errors[1, batch] = std[batch] * np.sqrt(excess @ shares**2) / total / 2

    map_threads(fill, _batches(np.flatnonzero(np.isfinite(std) & (std > 0)), columns.shape[1]))
    return errors


def block_errors(draws: WeightedColumns) -> Floats:
    """The errors of the means from the scatter of long blocks of rows, which sees dependence at any lag."""
    columns, weights, mean, _ = draws
    starts = np.arange(_BLOCKS) * columns.shape[1] // _BLOCKS
    shares = normalised_weights(weights, columns.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.array(
            [np.add.reduceat((row - m) * shares, starts) for row, m in zip(columns, mean, strict=True)]
        )
        return np.asarray(np.sqrt(np.square(sums).sum(axis=1) * _BLOCKS / (_BLOCKS - 1)))


def _batches(parameters: Integers, size: int) -> list[Integers]:
    width = max(_NUMBERS_PER_BATCH // size, 1)
    return [parameters[start : start + width] for start in range(0, len(parameters), width)]


def diagnose_chains(
    draws: WeightedColumns, of_rows: ChainRows, ensemble: bool, ess: float | None
) -> Diagnostics:
    """Diagnose Markov chains. `ess` is a limit on their effective size that is known already, if any."""
    columns, weights, _, std = draws
    chain, counts, importance, distinct = of_rows
    size = columns.shape[1]
    kish = None if weights is None or importance is None else kish_size(weights)
    chains = chain_rows(chain, size)
    rows, short_chains = _equal_pieces(chains if counts is None else _expanded(chains, counts))
    found = _chain_statistics(columns, rows, np.flatnonzero(std > 0), ensemble)
    # Importance weights on top of a chain cost the share of its draws that they would cost independent ones.
    efficiency = efficiency_of(importance, counts)
    bulk, tail, for_mean = (
        np.clip(sizes * efficiency, 1, distinct) for sizes in (found.ess_bulk, found.ess_tail, found.ess_mean)
    )
    least = float(np.fmin.reduce([*bulk, *tail, ess or np.nan]))
    if np.isnan(least):
        least = size if weights is None else kish_size(weights)
    # A width is set by the tails, which may mix more slowly than the centre.
    relative_error_of_std = np.sqrt(np.maximum(found.kurtosis - 1, 0) / (4 * np.minimum(for_mean, tail)))
    return Diagnostics(
        rhat=found.rhat,
        ess_bulk=bulk,
        ess_tail=tail,
        mcse_mean=np.where(std == 0, 0.0, std / np.sqrt(for_mean)),
        mcse_std=np.where(std == 0, 0.0, std * relative_error_of_std),
        autocorrelation_time=found.autocorrelation_time,
        kish_ess=kish,
        ess=float(least),
        chains=len(chains),
        steps=rows.shape[1],
        pieces=len(rows),
        short_chains=short_chains,
    )


def efficiency_of(importance: Floats | None, counts: Integers | None) -> float:
    """Kish's effective size of importance weights, over the number of steps that they are put on."""
    if importance is None:
        return 1.0
    scaled = importance / importance.max()
    return float(np.average(scaled, weights=counts) ** 2 / np.average(scaled**2, weights=counts))


def error_of_sum(terms: Floats, chain: Integers) -> float:
    """The Monte Carlo error of a sum over the rows of Markov chains, whose terms have the mean zero."""
    scale = float(np.abs(terms).max()) or 1.0  # Divided out, so that the squares cannot underflow.
    scaled, time = terms / scale, 1.0
    rows, _ = _equal_pieces(chain_rows(chain, len(terms)))
    if rows.shape[1] >= MIN_STEPS:
        halves = SplitChains(rows, len(terms)).split(scaled[None])
        time = halves.size / effective_size(halves)[0]
    return scale * float(np.sqrt(scaled @ scaled * time))


def _expanded(chains: list[Integers], counts: Integers) -> list[Integers]:
    """The row that each chain is at in each step, where a row stands for `counts` steps."""
    stride = int(np.ceil(counts.sum() / max(_MAX_EXPANDED_STEPS, len(counts))))
    return [np.repeat(rows, np.diff(np.cumsum(counts[rows]) // stride, prepend=0)) for rows in chains]


def _equal_pieces(chains: list[Integers]) -> tuple[Integers, int]:
    """The chains as a rectangle (pieces, steps), and the number that were too short to be in it.

    A chain several times longer than the shortest is cut into pieces. The steps that are left over are taken
    out evenly, so that no stretch of it goes unexamined.
    """
    longest = max(map(len, chains))
    compared = [rows for rows in chains if len(rows) * _MAX_LENGTH_RATIO >= longest]
    steps = min(map(len, compared))
    pieces = []
    for rows in compared:
        kept = len(rows) // steps * steps
        pieces.append(
            (rows if kept == len(rows) else rows[np.arange(kept) * len(rows) // kept]).reshape(-1, steps)
        )
    return np.concatenate(pieces), len(chains) - len(compared)


def _chain_statistics(columns: Floats, rows: Integers, varied: Integers, ensemble: bool) -> _ChainStatistics:
    statistics = _ChainStatistics(*np.full((6, len(columns)), np.nan))
    if rows.shape[1] < MIN_STEPS:
        return statistics
    chains = SplitChains(rows, columns.shape[1])

    def fill(batch: Integers) -> None:
        # A lone column may be very long, and a slice of it needs no copy.
        values = columns[batch] if len(batch) > 1 else columns[batch[0], None]
        if not np.isfinite(values).all():
            values = np.array([_made_finite(column, rows) for column in values])
        found = convergence(values, chains)
        statistics.rhat[batch] = found.rhat
        statistics.ess_bulk[batch] = found.ess_bulk
        statistics.ess_tail[batch] = found.ess_tail
        statistics.ess_mean[batch] = found.ess_mean
        statistics.kurtosis[batch] = found.kurtosis
        if ensemble:
            statistics.autocorrelation_time[batch] = autocorrelation_time(values.take(rows, axis=1))

    map_threads(fill, _batches(varied, rows.size))
    return statistics


def _made_finite(column: Floats, rows: Integers) -> Floats:
    """A column whose ranks can be taken: infinities at its ends, and a chain staying put over each gap.

    A gap then costs effective size, and cannot hide that chains disagree.
    """
    finite = column[np.isfinite(column)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    values = np.clip(column, low - (high - low or 1), high + (high - low or 1))
    in_order = rows.ravel()
    is_present = ~np.isnan(values[in_order])
    latest = np.maximum.accumulate(np.where(is_present, np.arange(len(in_order)), is_present.argmax()))
    values[in_order] = values[in_order[latest]]
    return np.nan_to_num(values, nan=low)
