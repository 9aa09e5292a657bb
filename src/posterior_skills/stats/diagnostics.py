"""How much information a set of draws holds, parameter by parameter. Draws are `columns`: (d, n)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.parallel import map_threads
from posterior_skills.stats.autocorrelation import autocorrelation_time
from posterior_skills.stats.chains import MIN_STEPS, chain_rows
from posterior_skills.stats.convergence import SplitChains, convergence
from posterior_skills.stats.weights import as_multiplicities, kish_size, normalised_weights

_NUMBERS_PER_BATCH = 100_000  # Parameters are taken in batches whose working arrays stay in the cache.
_MAX_EXPANDED_STEPS = 2_000_000  # Chains whose multiplicities add up to more are thinned.
_MAX_LENGTH_RATIO = 20  # A chain this many times shorter than the longest is not compared with it.


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Arrays hold one number per parameter, NaN where it does not apply.

    Attributes
    ----------
    rhat, ess_bulk, ess_tail
        Of Markov chains: rank-normalised split R-hat, and the effective sample sizes.
    mcse_mean
        The Monte Carlo error of the mean.
    autocorrelation_time
        Of an ensemble, in steps.
    kish_ess
        The effective sample size of the weights, unless they are equal or multiplicities.
    ess
        The least effective sample size of any kind; None for a grid or an exact posterior.
    chains, steps
        How many chains there are, and the steps of each that were compared; 0 if the draws are no chain.
    short_chains
        How many chains were too short to be compared with the rest.
    divergences
        The number of divergent transitions, if the sampler reports them.
    """

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    mcse_mean: Floats
    autocorrelation_time: Floats
    kish_ess: float | None = None
    ess: float | None = None
    chains: int = 0
    steps: int = 0
    short_chains: int = 0
    divergences: int | None = None


class _ChainStatistics(NamedTuple):
    """One number per parameter in each field."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    ess_mean: Floats
    autocorrelation_time: Floats


def no_diagnostics(size: int) -> Diagnostics:
    """The diagnostics of `size` parameters that have no Monte Carlo error."""
    return Diagnostics(*np.full((5, size), np.nan))


def diagnose_independent(
    columns: Floats, weights: Floats | None, mean: Floats, std: Floats, ess: float
) -> Diagnostics:
    """Diagnose draws that have no order. `ess` is below what their weights suggest if they were resampled."""
    kish = None if weights is None else kish_size(weights)
    inflation = np.sqrt((kish or columns.shape[1]) / ess)
    error = _error_of_mean(columns, weights, mean, std) * inflation
    return replace(no_diagnostics(len(columns)), mcse_mean=error, kish_ess=kish, ess=ess)


def _error_of_mean(columns: Floats, weights: Floats | None, mean: Floats, std: Floats) -> Floats:
    """By the delta method, as for self-normalised importance sampling."""
    if weights is None:
        return np.asarray(std / np.sqrt(np.maximum(np.isfinite(columns).sum(axis=1), 1)))
    shares = normalised_weights(weights, len(weights))
    errors = np.full(len(columns), np.nan)
    for index in np.flatnonzero(np.isfinite(std)):
        present = ~np.isnan(columns[index])
        terms = shares[present] * (columns[index, present] - mean[index])
        errors[index] = np.sqrt(terms @ terms) / shares[present].sum()
    return errors


def diagnose_chains(
    columns: Floats, weights: Floats | None, chain: Integers, std: Floats, ensemble: bool, ess: float | None
) -> Diagnostics:
    """Diagnose Markov chains. `ess` is a limit on their effective size that is known already, if any."""
    size = columns.shape[1]
    counts = None if weights is None else as_multiplicities(weights)
    kish = None if weights is None or counts is not None else kish_size(weights)
    chains = chain_rows(chain, size)
    rows, short_chains = _equal_pieces(chains if counts is None else _expanded(chains, counts))
    found = _chain_statistics(columns, rows, np.flatnonzero(std > 0), ensemble)
    # Importance weights on top of a chain cost the share of its draws that they would cost independent ones.
    efficiency = kish / size if kish else 1.0
    bulk, tail = found.ess_bulk * efficiency, found.ess_tail * efficiency
    least = float(np.fmin.reduce([*bulk, *tail, ess or np.nan]))
    if np.isnan(least):
        least = size if weights is None else kish_size(weights)
    return Diagnostics(
        rhat=found.rhat,
        ess_bulk=bulk,
        ess_tail=tail,
        mcse_mean=np.where(std == 0, 0.0, std / np.sqrt(found.ess_mean * efficiency)),
        autocorrelation_time=found.autocorrelation_time,
        kish_ess=kish,
        ess=float(least),
        chains=len(chains),
        steps=rows.shape[1],
        short_chains=short_chains,
    )


def _expanded(chains: list[Integers], counts: Integers) -> list[Integers]:
    """The row that each chain is at in each step, where a row stands for `counts` steps."""
    stride = int(np.ceil(counts.sum() / max(_MAX_EXPANDED_STEPS, len(counts))))
    return [np.repeat(rows, np.diff(np.cumsum(counts[rows]) // stride, prepend=0)) for rows in chains]


def _equal_pieces(chains: list[Integers]) -> tuple[Integers, int]:
    """The chains as a rectangle (pieces, steps), and the number that were too short to be in it.

    A chain several times longer than the shortest is cut into pieces, so that most of it is examined.
    """
    longest = max(map(len, chains))
    compared = [rows for rows in chains if len(rows) * _MAX_LENGTH_RATIO >= longest]
    steps = min(map(len, compared))
    pieces = [rows[: len(rows) // steps * steps].reshape(-1, steps) for rows in compared]
    return np.concatenate(pieces), len(chains) - len(compared)


def _chain_statistics(columns: Floats, rows: Integers, varied: Integers, ensemble: bool) -> _ChainStatistics:
    statistics = _ChainStatistics(*np.full((5, len(columns)), np.nan))
    if rows.shape[1] < MIN_STEPS:
        return statistics
    chains = SplitChains(rows, columns.shape[1])

    def fill(batch: Integers) -> None:
        # A lone column may be very long, and a slice of it needs no copy.
        values = columns[batch] if len(batch) > 1 else columns[batch[0], None]
        found = convergence(values, chains)
        statistics.rhat[batch] = found.rhat
        statistics.ess_bulk[batch] = found.ess_bulk
        statistics.ess_tail[batch] = found.ess_tail
        statistics.ess_mean[batch] = found.ess_mean
        if ensemble:
            statistics.autocorrelation_time[batch] = autocorrelation_time(values.take(rows, axis=1))

    complete = varied[np.asarray(~np.isnan(columns).any(axis=1))[varied]]
    width = max(_NUMBERS_PER_BATCH // rows.size, 1)
    map_threads(fill, [complete[start : start + width] for start in range(0, len(complete), width)])
    return statistics
