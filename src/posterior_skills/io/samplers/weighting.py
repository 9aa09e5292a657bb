"""How the rows of a table came about and what each weighs, for every CosmoSIS sampler and for bare tables."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.draws_table import SAMPLINGS, DrawsTable, LogDensities
from posterior_skills.io.samplers.roles import LOG_WEIGHT_ROLES, NESTED_ROLES, Role
from posterior_skills.io.samplers.weights import Weighting, checked_weights, require_agreement
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.grids import Grid, find_grid
from posterior_skills.stats.nested import look_nested
from posterior_skills.stats.weights import are_whole, from_logarithms

_ALWAYS_WEIGHTED = ("importance", "pmc", "pocomc", "poco")


class WeighedRows(NamedTuple):
    """How the rows came about, their weights, and the parameters that were sampled rather than derived."""

    sampling: Sampling
    weighting: Weighting
    sampled: list[str]
    notices: tuple[Notice, ...] = ()
    uneven_cells: bool = False
    doubt: Trust | None = None


def weigh_rows(draws: DrawsTable, samples: Floats, densities: LogDensities) -> WeighedRows:
    """Weigh a table's rows. `samples` holds its parameters, (n, d)."""
    sampled = draws.parameters[: draws.settings.get("n_varied") or None]
    sampling, weighting = _stated_sampling(draws), _stated_weights(draws)
    if _reweights_unweighted_rows(draws):
        return _weigh_importance_run(draws, samples[:, : len(sampled)], weighting)
    if weighting.weights is not None:
        sampling = sampling or _sampling_of_weighted(draws, weighting.weights, densities)
        return WeighedRows(sampling, weighting, sampled)
    if sampling is None and _is_resampled_by_anesthetic(draws):
        return WeighedRows(Sampling.NESTED, weighting, sampled)
    log_density = densities.likelihood if densities.posterior is None else densities.posterior
    may_be_grid = sampling is None and draws.sampler != "importance"
    if may_be_grid and log_density is not None and (grid := find_grid(samples[:, : len(sampled)])):
        return _weigh_cells(draws, grid, log_density)
    sampling = sampling or (Sampling.NESTED if _is_nested(draws) else Sampling.MCMC)
    weighting = _implied_weights(sampling, draws.sampler, log_density, densities.likelihood)
    return WeighedRows(sampling, weighting, sampled)


def _is_nested(draws: DrawsTable) -> bool:
    return bool(draws.roles.keys() & NESTED_ROLES)


def _is_resampled_by_anesthetic(draws: DrawsTable) -> bool:
    """It leaves the weights out of a nested run only once it has resampled it, which the index shows."""
    index = draws.table.columns.get("Unnamed: 0")
    if index is None or index.dtype.kind != "f" or draws.roles.get(Role.LIVE_POINTS) != "nlive":
        return False
    return bool(len(index) > 1 and np.ptp(np.diff(index)) > 0)


def _reweights_unweighted_rows(draws: DrawsTable) -> bool:
    is_complete = draws.roles.keys() >= {Role.LOG_WEIGHT, Role.OLD_LOG_POSTERIOR}
    has_earlier_weights = draws.roles.keys() & {Role.WEIGHT, Role.OLD_WEIGHT, Role.OLD_LOG_WEIGHT}
    return is_complete and not has_earlier_weights and _stated_sampling(draws) is None


def _weigh_importance_run(draws: DrawsTable, samples: Floats, weighting: Weighting) -> WeighedRows:
    """Its weights are the ratio of two posteriors, which suffices only for draws from the first."""
    from posterior_skills.io.samplers.importance import original_sampling

    names, sampled = draws.roles, draws.parameters[: samples.shape[1]]
    old_post = draws.table.numbers(names[Role.OLD_LOG_POSTERIOR])
    old_prior = draws.column(Role.OLD_LOG_PRIOR if Role.OLD_LOG_PRIOR in names else Role.LOG_PRIOR)
    sampling = original_sampling(samples, old_post, old_prior)
    if sampling is Sampling.MCMC:
        return WeighedRows(sampling, weighting, sampled)
    with np.errstate(invalid="ignore"):
        post = draws.table.numbers(names[Role.LOG_WEIGHT]) + old_post
        post = np.where(np.isnan(post), -np.inf, post)  # A ratio to a posterior of zero is undefined.
        if sampling is Sampling.GRID and (grid := find_grid(samples)):
            return _weigh_cells(draws, grid, post)
        if sampling is Sampling.PRIOR and old_prior is not None:
            weights = from_logarithms(np.where(np.isneginf(post), -np.inf, post - old_prior))
            return WeighedRows(
                sampling, Weighting("exp(log_weight + old_post − old_prior)", *weights), sampled
            )
    message = "The reweighted rows were taken for a thinned chain, but may be draws from the prior."
    hint = "If the original run was apriori, the weights are exp(post − prior): add them as a column."
    return WeighedRows(Sampling.MCMC, weighting, sampled, doubt=doubtful("unknown_sampler", message, hint))


def _stated_sampling(draws: DrawsTable) -> Sampling | None:
    if draws.sampler in SAMPLINGS:
        return SAMPLINGS[draws.sampler]
    if Role.WALKER in draws.roles or draws.settings.get("walkers"):
        return Sampling.ENSEMBLE
    return Sampling.MCMC if Role.CHAIN in draws.roles else None


def _stated_weights(draws: DrawsTable) -> Weighting:
    """The product of the table's columns of weights. Importance sampling multiplies earlier ones."""
    roles: list[Role] = [role for role in (Role.WEIGHT, Role.LOG_WEIGHT) if role in draws.roles]
    if not roles:
        return Weighting()
    if len(roles) == 2 and draws.sampler != "importance":
        weight, log_weight = (draws.roles[role] for role in roles)
        numbers = draws.table.numbers
        require_agreement({weight: numbers(weight), log_weight: from_logarithms(numbers(log_weight))[0]})
        roles = [Role.WEIGHT]
    roles += [role for role in (Role.OLD_WEIGHT, Role.OLD_LOG_WEIGHT) if role in draws.roles]
    names = [draws.roles[role] for role in roles]
    if roles == [Role.WEIGHT]:
        return Weighting(names[0], _factor(draws, names[0]))
    factors, logarithms = [], []
    with np.errstate(all="ignore"):
        for role, name in zip(roles, names, strict=True):
            factors.append(f"exp({name})" if role in LOG_WEIGHT_ROLES else name)
            logarithms.append(
                draws.table.numbers(name) if role in LOG_WEIGHT_ROLES else np.log(_factor(draws, name))
            )
        # A row that had no weight gains none, though its new weight is the undefined 0/0.
        total = np.where(np.isneginf(logarithms).any(axis=0), -np.inf, np.sum(logarithms, axis=0))
    return Weighting(" × ".join(factors), *from_logarithms(total))


def _factor(draws: DrawsTable, name: str) -> Floats:
    return checked_weights(draws.table.numbers(name), f"Column {name!r}")


def _sampling_of_weighted(draws: DrawsTable, weights: Floats, densities: LogDensities) -> Sampling:
    """How rows came about whose sampler does not say. Importance sampling keeps the kind of its input."""
    roles = draws.roles
    if Role.OLD_LOG_WEIGHT in roles or _is_nested(draws):
        return Sampling.NESTED
    if draws.sampler == "importance" or Role.OLD_WEIGHT in roles:
        earlier = draws.column(Role.OLD_WEIGHT)
        if earlier is None and Role.LOG_WEIGHT in roles:
            earlier = draws.column(Role.WEIGHT)
        return Sampling.MCMC if earlier is None or are_whole(earlier) else Sampling.NESTED
    if are_whole(weights) and Role.LOG_WEIGHT not in roles:
        return Sampling.MCMC
    log_density = densities.posterior if densities.likelihood is None else densities.likelihood
    return Sampling.NESTED if look_nested(weights, log_density) else Sampling.INDEPENDENT


def _weigh_cells(draws: DrawsTable, grid: Grid, log_density: Floats) -> WeighedRows:
    description = (
        f"exp({draws.roles.get(Role.LOG_POSTERIOR) or draws.roles.get(Role.LOG_LIKELIHOOD) or 'post'})"
    )
    sampled = [draws.parameters[index] for index in grid.axes]
    if grid.log_volumes is None:
        return WeighedRows(Sampling.GRID, Weighting(description, *from_logarithms(log_density)), sampled)
    weighting = Weighting(f"{description} × cell volume", *from_logarithms(log_density + grid.log_volumes))
    message = "The grid is not evenly spaced, so each row was weighted by the volume of its cell too."
    notice = Notice(
        "uneven_grid", message, "For a prior that is flat in a logarithm, tabulate the logarithm."
    )
    return WeighedRows(Sampling.GRID, weighting, sampled, (notice,), uneven_cells=True)


def _implied_weights(
    sampling: Sampling, sampler: str, log_density: Floats | None, loglike: Floats | None
) -> Weighting:
    """The weights of rows that have no column of them."""
    if sampling is Sampling.GRID:
        if log_density is not None:
            return Weighting("exp(post)", *from_logarithms(log_density))
        needed = "post"
    elif sampling is Sampling.PRIOR:
        if loglike is not None:
            return Weighting("exp(post − prior)", *from_logarithms(loglike))
        needed = "post and prior, or like"
    elif sampling is Sampling.NESTED or sampler in _ALWAYS_WEIGHTED:
        needed = "weight or log_weight"
    else:
        return Weighting()
    message = f"The rows of the {sampler} sampler cannot be weighted without the column {needed}."
    raise InputError("no_weights", message, "Keep that column in the table, or give the weights.")
