"""How a run's rows came about, where its source does not say or cannot know: by testing their order."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import unwrapped
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import doubtful, worst
from posterior_skills.stats.chains import chain_rows
from posterior_skills.stats.order import dependence, sorting, walkers

_MAX_INDEPENDENT_CHAINS = 8  # People run a handful of chains, and ensembles of dozens of walkers.
_MAX_REPEATS = 0.1  # Resampling without replacement repeats no row; a Metropolis chain repeats most.
_SORT_KEYS = 50  # The columns that a table is looked at for being sorted by.
_UNNAMED_SAMPLERS = ("unknown", "mcmc", "nested")  # The last two are what a reader calls its own guess.


def with_tested_order(run: SamplePosterior) -> SamplePosterior:
    """The run with the kind of sampling, and the chains or walkers, that the order of its rows shows."""
    if run.sampling is Sampling.MCMC:
        return _as_independent(run) if _is_sorted_by_density(run) else _with_walkers(run)
    if run.origin.sampler not in _UNNAMED_SAMPLERS or run.ess is not None:
        return run
    if run.sampling is Sampling.INDEPENDENT:
        return _as_chain_if_dependent(run)
    if run.sampling is Sampling.NESTED and not run.provenance.lineage and _is_weighted_chain(run):
        return _with_walkers(replace(run, sampling=Sampling.MCMC))
    return run


def _columns(run: SamplePosterior) -> Floats:
    return unwrapped(run.axes, run.samples, None).T


def _is_sorted_by_density(run: SamplePosterior) -> bool:
    """Nested samplers write their equally weighted draws so. A path that only climbs is an optimiser's."""
    if run.chain is not None and run.chain.any():
        return False
    keys = (key for key in (run.loglike, run.logpost, run.weights) if key is not None)
    if any(map(sorting.is_sorted, keys)):
        return not _is_path(run)
    columns = _columns(run)
    return sorting.closes_in_on_peak(columns) and not walkers.interleaved_walkers(columns)


def _is_path(run: SamplePosterior) -> bool:
    """One parameter may rise with the likelihood, and then the order cannot be told from a path."""
    columns = _columns(run)
    is_new = np.concatenate([[True], (columns[:, 1:] != columns[:, :-1]).any(axis=0)])
    return dependence.is_smooth_path(columns[:, is_new])


def _as_independent(run: SamplePosterior) -> SamplePosterior:
    message = "The rows are in order of their density or weight, and were taken as independent draws."
    hint = "If they are a Markov chain, give them in the order in which they were drawn."
    sorted_run = replace(run, sampling=Sampling.INDEPENDENT, chain=None)
    is_counted = run.weights is not None and bool(np.ptp(run.weights))
    if is_counted or dependence.repeated_share(run.samples.T) > _MAX_REPEATS:
        message = (
            "The rows repeat as a Markov chain's do, but are sorted, so its convergence cannot be judged."
        )
        doubt = doubtful("order_lost", message, hint)
    elif _are_dead_points(run):
        message = "The rows close in on the peak as a nested run's do, but have no weights."
        doubt = doubtful("weights_missing", message, "Give the run's weights, or its equally weighted draws.")
    else:
        return replace(sorted_run, notices=(*run.notices, Notice("sorted_rows", message, hint)))
    return replace(sorted_run, provenance=run.provenance._replace(trust=worst([doubt, run.provenance.trust])))


def _are_dead_points(run: SamplePosterior) -> bool:
    density = run.logpost if run.loglike is None else run.loglike
    if density is None:
        return sorting.shrinks_like_dead_points(_columns(run))
    return sorting.spreads_like_dead_points(density, len(run.axes))


def _as_chain_if_dependent(run: SamplePosterior) -> SamplePosterior:
    """Weights do not make rows independent: a chain may have been reweighted, or its weights normalised."""
    if _is_sorted_by_density(run):
        return run
    columns = _columns(run)
    if keys := [index for index, column in enumerate(columns[:_SORT_KEYS]) if sorting.is_sorted(column)]:
        # Sorting gives other columns a trend, but no small steps. A chain's running time is sorted too.
        others = np.delete(columns, keys, axis=0)
        is_chain = bool(len(others)) and dependence.is_smooth_path(others)
    else:
        is_chain = dependence.is_serially_dependent(columns) or bool(walkers.interleaved_walkers(columns))
    return _with_walkers(replace(run, sampling=Sampling.MCMC)) if is_chain else run


def _is_weighted_chain(run: SamplePosterior) -> bool:
    """A chain's burn-in can pass for the start of a nested run, whose rows do not follow on each other."""
    is_sorted = any(sorting.is_sorted(key) for key in (run.loglike, run.logpost) if key is not None)
    return len(run.axes) > 1 and not is_sorted and dependence.is_smooth_path(_columns(run))


def _with_walkers(run: SamplePosterior) -> SamplePosterior:
    """The run with a label for each walker, if its chains are flattened ensembles."""
    chains = chain_rows(run.chain, len(run.samples))
    if len(chains) > _MAX_INDEPENDENT_CHAINS or run.origin.adaptation_rows:
        return run
    longest = max(chains, key=len)
    columns = _columns(run)
    if len(chains) > 1:
        is_one_piece = longest[-1] - longest[0] == len(longest) - 1
        columns = columns[:, longest[0] : longest[-1] + 1] if is_one_piece else columns[:, longest]
    count = walkers.interleaved_walkers(columns)
    interleaved = count is not None
    if count is None and all(len(rows) == len(longest) for rows in chains):
        count = walkers.concatenated_walkers(columns)
    labels = np.empty(len(run.samples), dtype=np.int32)
    if count is not None:
        for number, rows in enumerate(chains):
            labels[rows] = number * count + walkers.walker_labels(len(rows), count, interleaved)
    elif len(chains) == 1 and (starts := walkers.restarts(columns)).size:
        labels[:], count = starts.searchsorted(np.arange(len(labels)), side="right"), len(starts) + 1
    else:
        return run
    is_ensemble = count > _MAX_INDEPENDENT_CHAINS
    how = "take turns" if interleaved else "follow one another"
    message = f"The rows are {count} {'walkers' if is_ensemble else 'chains'} that {how}, and were judged so."
    notice = Notice("walkers_found", message, "Save the run with its axis or column of walkers, to be sure.")
    sampling = Sampling.ENSEMBLE if is_ensemble else Sampling.MCMC
    return replace(run, chain=labels, sampling=sampling, notices=(*run.notices, notice))
