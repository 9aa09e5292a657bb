"""How the rows of a table came about and what each weighs, for every CosmoSIS sampler and for bare tables."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.draws_table import SAMPLINGS, DrawsTable, LogDensities
from posterior_skills.io.samplers.weights import Weighting, checked_weights
from posterior_skills.posterior.origin import Sampling
from posterior_skills.stats.grids import Grid, find_grid
from posterior_skills.stats.nested import look_nested
from posterior_skills.stats.weights import are_whole, from_logarithms

_LOG_ROLES = ("log_weight", "old_log_weight")
_ALWAYS_WEIGHTED = ("importance", "pmc", "pocomc", "poco")
_PRINTING_ERROR = 1e-3  # Of the largest weight: what few digits in a log weight can do to it.


class WeighedRows(NamedTuple):
    """How the rows came about, their weights, and the parameters that were sampled rather than derived."""

    sampling: Sampling
    weighting: Weighting
    sampled: list[str]
    notices: tuple[Notice, ...] = ()
    uneven_cells: bool = False


def weigh_rows(draws: DrawsTable, samples: Floats, densities: LogDensities) -> WeighedRows:
    """Weigh a table's rows. `samples` holds its parameters, (n, d)."""
    sampled = draws.parameters[: draws.settings.get("n_varied") or None]
    sampling, weighting = _stated_sampling(draws), _stated_weights(draws)
    if weighting.weights is not None:
        sampling = sampling or _sampling_of_weighted(draws, weighting.weights, densities)
        return WeighedRows(sampling, weighting, sampled)
    log_density = densities.likelihood if densities.posterior is None else densities.posterior
    may_be_grid = sampling is None and draws.sampler != "importance"
    if may_be_grid and log_density is not None and (grid := find_grid(samples[:, : len(sampled)])):
        return _weigh_cells(draws, grid, log_density)
    sampling = sampling or (Sampling.NESTED if "birth" in draws.roles else Sampling.MCMC)
    weighting = _implied_weights(sampling, draws.sampler, log_density, densities.likelihood)
    return WeighedRows(sampling, weighting, sampled)


def _stated_sampling(draws: DrawsTable) -> Sampling | None:
    if draws.sampler in SAMPLINGS:
        return SAMPLINGS[draws.sampler]
    if "walker" in draws.roles or draws.settings.get("walkers"):
        return Sampling.ENSEMBLE
    return Sampling.MCMC if "chain" in draws.roles else None


def _stated_weights(draws: DrawsTable) -> Weighting:
    """The product of the table's columns of weights. Importance sampling multiplies earlier ones."""
    roles: list[str] = [role for role in ("weight", "log_weight") if role in draws.roles]
    if not roles:
        return Weighting()
    if len(roles) == 2 and draws.sampler != "importance":
        _require_agreement(draws)
        roles = ["weight"]
    roles += [role for role in ("old_weight", "old_log_weight") if role in draws.roles]
    names = [draws.roles[role] for role in roles]
    if roles == ["weight"]:
        return Weighting(names[0], _factor(draws, names[0]))
    factors, logarithms = [], []
    with np.errstate(all="ignore"):
        for role, name in zip(roles, names, strict=True):
            factors.append(f"exp({name})" if role in _LOG_ROLES else name)
            logarithms.append(
                draws.table.numbers(name) if role in _LOG_ROLES else np.log(_factor(draws, name))
            )
        # A row that had no weight gains none, though its new weight is the undefined 0/0.
        total = np.where(np.isneginf(logarithms).any(axis=0), -np.inf, np.sum(logarithms, axis=0))
    return Weighting(" × ".join(factors), *from_logarithms(total))


def _factor(draws: DrawsTable, name: str) -> Floats:
    return checked_weights(draws.table.numbers(name), f"Column {name!r}")


def _require_agreement(draws: DrawsTable) -> None:
    plain, logarithmic = draws.roles["weight"], draws.roles["log_weight"]
    weights, exponentiated = draws.table.numbers(plain), from_logarithms(draws.table.numbers(logarithmic))[0]
    with np.errstate(all="ignore"):
        scaled = weights / np.max(weights, where=np.isfinite(weights), initial=0.0)
        agree = np.allclose(scaled, exponentiated, atol=_PRINTING_ERROR, equal_nan=True)
    if not agree:
        message = f"The columns {plain!r} and {logarithmic!r} give different weights."
        hint = "Drop one. If they are to be multiplied, rename the earlier one old_weight or old_log_weight."
        raise InputError("ambiguous_weights", message, hint)


def _sampling_of_weighted(draws: DrawsTable, weights: Floats, densities: LogDensities) -> Sampling:
    """How rows came about whose sampler does not say. Importance sampling keeps the kind of its input."""
    roles = draws.roles
    if "old_log_weight" in roles or "birth" in roles:
        return Sampling.NESTED
    if draws.sampler == "importance" or "old_weight" in roles:
        earlier = draws.column("old_weight")
        if earlier is None and "log_weight" in roles:
            earlier = draws.column("weight")
        return Sampling.MCMC if earlier is None or are_whole(earlier) else Sampling.NESTED
    if are_whole(weights) and "log_weight" not in roles:
        return Sampling.MCMC
    log_density = densities.posterior if densities.likelihood is None else densities.likelihood
    return Sampling.NESTED if look_nested(weights, log_density) else Sampling.INDEPENDENT


def _weigh_cells(draws: DrawsTable, grid: Grid, log_density: Floats) -> WeighedRows:
    description = f"exp({draws.roles.get('post') or draws.roles.get('like') or 'post'})"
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
