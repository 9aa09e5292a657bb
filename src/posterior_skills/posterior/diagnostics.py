"""How much information a set of draws holds, parameter by parameter."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.burn_in import chain_rows
from posterior_skills.posterior.kinds import SamplePosterior
from posterior_skills.stats.autocorrelation import autocorrelation_time
from posterior_skills.stats.convergence import FEWEST_STEPS, Layout, convergence
from posterior_skills.stats.weights import as_multiplicities, kish_size

_BATCH = 100_000  # Numbers per batch of parameters.
_MOST_EXPANDED = 2_000_000
_MOST_PIECES = 20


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


def no_diagnostics(size: int) -> Diagnostics:
    """The diagnostics of a posterior that has no Monte Carlo error."""
    return Diagnostics(*np.full((5, size), np.nan))


def diagnose(posterior: SamplePosterior, columns: Floats, mean: Floats, std: Floats) -> Diagnostics:
    """Diagnose draws, given also as unwrapped `columns` (d, n) with their moments."""
    if posterior.sampling == "grid":
        return no_diagnostics(len(columns))
    counts = (
        None if posterior.chain is None or posterior.weights is None else as_multiplicities(posterior.weights)
    )
    kish = None if posterior.weights is None or counts is not None else kish_size(posterior.weights)
    if posterior.chain is None:
        nothing = np.full((4, len(columns)), np.nan)
        size = posterior.effective_size()
        error = _independent_error(columns, posterior.weights, mean, std)
        error *= np.sqrt((kish or columns.shape[1]) / size)
        return Diagnostics(nothing[0], nothing[1], nothing[2], error, nothing[3], kish, size)
    chains = chain_rows(posterior.chain, columns.shape[1])
    layout, short = _layout(chains, counts)
    rhat, bulk, tail, for_mean, time = _chain_statistics(
        columns, layout, std > 0, posterior.sampling == "ensemble"
    )
    efficiency = kish / columns.shape[1] if kish else 1.0
    bulk, tail, for_mean = bulk * efficiency, tail * efficiency, for_mean * efficiency
    least = np.fmin.reduce([*bulk, *tail, posterior.ess or np.nan])
    ess = posterior.effective_size() if np.isnan(least) else float(least)
    error = np.where(std == 0, 0.0, std / np.sqrt(for_mean))
    return Diagnostics(rhat, bulk, tail, error, time, kish, ess, len(chains), layout.shape[1], short)


def _independent_error(columns: Floats, weights: Floats | None, mean: Floats, std: Floats) -> Floats:
    if weights is None:
        return np.asarray(std / np.sqrt(np.maximum(np.isfinite(columns).sum(axis=1), 1)))
    shares = weights / weights.max()
    errors = np.full(len(columns), np.nan)
    for index in np.flatnonzero(np.isfinite(std)):
        present = ~np.isnan(columns[index])
        terms = shares[present] * (columns[index, present] - mean[index])
        errors[index] = np.sqrt(terms @ terms) / shares[present].sum()
    return errors


def _layout(chains: list[Integers], counts: Integers | None) -> tuple[Integers, int]:
    """The row at each step, as a rectangle (pieces, steps), and the number of chains too short to be in it.

    A chain several times longer than the shortest is cut into pieces, so that most of it is examined.
    """
    if counts is not None:
        stride = -(-int(counts.sum()) // max(_MOST_EXPANDED, len(counts)))
        ends = (np.cumsum(counts[rows]) for rows in chains)
        chains = [
            np.repeat(rows, np.diff(end // stride, prepend=0)) for rows, end in zip(chains, ends, strict=True)
        ]
    longest = max(map(len, chains))
    compared = [rows for rows in chains if len(rows) * _MOST_PIECES >= longest]
    steps = min(map(len, compared))
    pieces = [rows[: len(rows) // steps * steps].reshape(-1, steps) for rows in compared]
    return np.concatenate(pieces), len(chains) - len(compared)


def _chain_statistics(columns: Floats, rows: Integers, varied: Booleans, ensemble: bool) -> Floats:
    statistics = np.full((5, len(columns)), np.nan)
    if rows.shape[1] < FEWEST_STEPS:
        return statistics
    layout = Layout(rows, columns.shape[1])

    def fill(batch: Integers) -> None:
        statistics[:4, batch] = convergence(
            columns[batch] if len(batch) > 1 else columns[batch[0], None], layout
        )
        if ensemble:
            statistics[4, batch] = autocorrelation_time(columns[batch].take(rows, axis=1))

    whole = np.flatnonzero(varied & ~np.isnan(columns).any(axis=1))
    width = max(_BATCH // rows.size, 1)
    map_threads(fill, [whole[start : start + width] for start in range(0, len(whole), width)])
    return statistics
