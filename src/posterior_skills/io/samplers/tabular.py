"""A run from a table, be it a CosmoSIS file, a plain file or a table in memory."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Integers, JsonObject
from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.counted_rows import counted_rows, is_unfinished
from posterior_skills.io.samplers.draws_table import SAMPLINGS, DrawsTable
from posterior_skills.io.samplers.names import with_cosmosis_names
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.roles import (
    WEIGHT_ROLES,
    default_parameters,
    doubtful_roles,
    find_roles,
    flags,
    numbers_as_text,
    role_of,
    with_flags_as_numbers,
)
from posterior_skills.io.samplers.runs import as_unfinished, given_weights, with_doubts
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.samplers.sidecars import described_axis
from posterior_skills.io.samplers.weighting import weigh_rows
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import AxisLookup
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import doubtful


class _Columns(NamedTuple):
    """What the columns of a table are.

    Attributes
    ----------
    roles, named_roles
        The column that fills each role, and those of them that the caller named.
    parameters
        The columns that are parameters by default, followed by any others that the caller asked for.
    default_count
        How many are parameters by default.
    has_new_weights
        Whether the caller gave weights other than the table's own.
    """

    roles: dict[str, str]
    named_roles: dict[str, str]
    parameters: list[str]
    default_count: int
    has_new_weights: bool


def run_from_table(table: Table, options: ColumnOptions | None = None) -> SamplePosterior:
    """Read a table of draws, with the weights that its sampler calls for.

    Its ``meta`` may give ``sampler``, ``n_varied``, ``walkers``, ``nsample``, ``log_z`` and ``bounds``.

    >>> run = run_from_table(Table({"sfh--tau": np.array([1.0, 2, 3]), "post": np.array([-1.0, 0, -1])}))
    >>> run.sampling.value, run.origin.weighting
    ('grid', 'exp(post)')
    """
    options, settings = options or ColumnOptions(), settings_of(table.meta)
    if not len(table):
        raise InputError("no_rows", "The table has no rows.", "Give a table with one row for each draw.")
    if _is_cosmosis(settings):
        table = with_cosmosis_names(table)
    if not isinstance(options.weights, str | None):
        weights = given_weights(options.weights, len(table))
        table = replace(table, columns=table.columns | {GIVEN_WEIGHTS: weights})
    table = with_flags_as_numbers(table)
    columns = _identify_columns(table, options)
    notices = (*doubtful_roles(columns.roles, columns.named_roles), *numbers_as_text(table, columns.roles))
    whole = DrawsTable(table, settings, columns.roles, columns.parameters[: columns.default_count])
    draws, warmup_rows = counted_rows(whole)
    run = _run(draws, columns, warmup_rows)
    run = replace(run, notices=(*draws.table.notices, *notices, *run.notices))
    if is_unfinished(whole):
        run = as_unfinished(run, "The sampler had not finished, or its file is cut short.", "Let it finish.")
    return run


def _is_cosmosis(settings: JsonObject) -> bool:
    return settings.keys() >= {"sampler", "n_varied"}


def _identify_columns(table: Table, options: ColumnOptions) -> _Columns:
    named = _named_roles(table, options)
    lookup = AxisLookup(names := list(table.columns), options.prefix)
    asked = [names[index] for key in options.parameter_columns or () for index in lookup.require(key)]
    roles = find_roles(table, named, asked)
    default = default_parameters(table, roles, options.prefix)
    if options.weights is not None:
        roles = {role: name for role, name in roles.items() if role not in WEIGHT_ROLES or role in named}
    parameters = list(dict.fromkeys(default + asked))
    if not parameters:
        message = f"The table has no parameters among its columns, {listing(table.columns)}."
        raise InputError("no_parameters", message, "Give at least one column of numbers as a parameter.")
    has_new_weights = any(role_of(name) != role for role, name in named.items() if role in WEIGHT_ROLES)
    return _Columns(roles, named, parameters, len(default) or len(parameters), has_new_weights)


def _named_roles(table: Table, options: ColumnOptions) -> dict[str, str]:
    keys = {"post": options.posterior_key, "prior": options.logprior_key, "like": options.loglike_key}
    named = {role: table.find(key) for role, key in keys.items() if key is not None}
    if isinstance(options.weights, str):
        name = table.find(options.weights)
        named["log_weight" if role_of(name) == "log_weight" else "weight"] = name
    elif options.weights is not None:
        named["weight"] = GIVEN_WEIGHTS
    return named


def _run(draws: DrawsTable, columns: _Columns, warmup_rows: int) -> SamplePosterior:
    samples, densities = draws.table.matrix(columns.parameters), draws.log_densities()
    if densities.posterior is not None and not np.isfinite(densities.posterior).any():
        hint = "Check that the sampler found a point of nonzero probability, or else drop that column."
        raise InputError("no_draws", "The table's log posterior has no finite row.", hint)
    weighed = weigh_rows(draws, samples[:, : columns.default_count], densities)
    sampling, notices = weighed.sampling, weighed.notices
    chain = _chain_labels(draws, sampling)
    doubts = []
    if draws.sampler not in (*SAMPLINGS, "unknown", "importance"):
        message = f"The sampler {draws.sampler!r} is not known, so its rows were judged by their columns."
        doubts.append(doubtful("unknown_sampler", message, "Check the weighting that the result states."))
    if sampling is Sampling.ENSEMBLE and chain is None:
        sampling = Sampling.MCMC
        if not draws.roles.keys() & {"walker", "chain"}:
            message = (
                f"The number of walkers is not given, so the {draws.sampler} rows were taken as one chain."
            )
            hint = "Give `walkers` in the metadata, or diagnostics are too hopeful."
            doubts.append(doubtful("no_walkers", message, hint))
    derived = set(draws.parameters) - set(weighed.sampled)
    # An importance run and new weights both make a posterior other than the one whose evidence is stated.
    has_evidence = draws.sampler != "importance" and not columns.has_new_weights
    log_z = draws.settings.get("log_z") if has_evidence else None
    has_densities = densities.posterior is not None and densities.likelihood is not None
    origin = Origin(
        format="cosmosis" if _is_cosmosis(draws.settings) else "table",
        sampler=draws.sampler,
        weighting=weighed.weighting.description,
        log_weight_scale=weighed.weighting.log_scale,
        normalised=has_densities and _is_prior_vouched_for(columns) and not weighed.uneven_cells,
        log_z=log_z,
        log_z_error=None if log_z is None else draws.settings.get("log_z_error"),
        warmed_up=warmup_rows > 0,
        warmup_rows=warmup_rows,
        divergences=_divergences(draws),
    )
    run = SamplePosterior(
        tuple(_axis(draws, name, name in derived) for name in columns.parameters),
        samples,
        weighed.weighting.weights,
        densities.posterior,
        chain,
        sampling,
        loglike=densities.likelihood,
        origin=origin,
        notices=notices,
    )
    return with_doubts(run, *doubts)


def _is_prior_vouched_for(columns: _Columns) -> bool:
    """Only CosmoSIS's own name for it, or the caller, vouches that a log prior is normalised."""
    return columns.roles.get("prior", "").lower() == "prior" or bool(
        columns.named_roles.keys() & {"prior", "like"}
    )


def _divergences(draws: DrawsTable) -> int | None:
    if "divergent" not in draws.roles:
        return None
    return int(flags(draws.table.columns[draws.roles["divergent"]]).sum())


def _chain_labels(draws: DrawsTable, sampling: Sampling) -> Integers | None:
    """The chain or walker of each row, counted from 0; None if there is just one."""
    if not sampling.is_markov:
        return None
    if names := [draws.roles[role] for role in ("chain", "walker") if role in draws.roles]:
        chain = np.zeros(len(draws.table), dtype=np.int64)
        for name in names:  # Each of several ensembles numbers its own walkers.
            labels, codes = np.unique(draws.table.columns[name], return_inverse=True)
            chain = chain * len(labels) + codes
        return chain if chain.any() else None
    if sampling is Sampling.ENSEMBLE and draws.settings.get("walkers"):
        return np.arange(len(draws.table)) % int(draws.settings["walkers"])
    return None


def _axis(draws: DrawsTable, name: str, derived: bool) -> AxisSpec:
    bounds = draws.settings.get("bounds", {})
    return described_axis(
        name,
        bounds.get(name, bounds.get(name.lower())),
        label=draws.table.labels.get(name),
        unit=draws.table.units.get(name, ""),
        derived=derived,
        periodic=name.lower() in draws.settings.get("wrapped_params", "").split(),
    )
