"""A run from a table, be it a CosmoSIS file, a plain file or a table in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Integers, JsonObject
from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.contents import flags, group_numbers, with_flags_as_numbers
from posterior_skills.io.samplers.counted_rows import counted_rows, is_unfinished
from posterior_skills.io.samplers.draws_table import SAMPLINGS, DrawsTable
from posterior_skills.io.samplers.exported import verdict_in_header
from posterior_skills.io.samplers.identification import Columns, identify_columns
from posterior_skills.io.samplers.long_tables import widened
from posterior_skills.io.samplers.names import with_cosmosis_names
from posterior_skills.io.samplers.options import ROLES_HINT, ColumnOptions, SharedRoles
from posterior_skills.io.samplers.roles import WEIGHT_ROLES, Role, role_of
from posterior_skills.io.samplers.row_order import in_step_order, label_columns
from posterior_skills.io.samplers.runs import as_unfinished, given_weights, with_doubts
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.samplers.sidecars import described_axis
from posterior_skills.io.samplers.statistics import judge_frozen_chains
from posterior_skills.io.samplers.table_evidence import StatedEvidence, table_evidence
from posterior_skills.io.samplers.weighting import WeighedRows, weigh_rows
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS
from posterior_skills.io.tables.footers import refuse_unlabelled_footer
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import AxisLookup
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful

_PATTERN_ROLES = (Role.PARAMETER, Role.IGNORE)  # These may be given to a whole vector, or by a pattern.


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
    table, declared, columns = _identified(with_flags_as_numbers(table), options, settings)
    whole = DrawsTable(table, settings, columns.roles, columns.parameters)
    draws, warmup_rows = counted_rows(whole)
    if not len(draws.table):
        raise InputError("no_rows", "Every row is of the warm-up.", "Let the sampler run past its warm-up.")
    if _may_be_chains(draws):
        table, columns = in_step_order(draws.table, columns)
        draws = DrawsTable(table, settings, columns.roles, columns.parameters)
    run = _run(draws, declared, warmup_rows)
    run = replace(run, notices=(*draws.table.notices, *columns.notices, *run.notices))
    if is_unfinished(whole):
        run = as_unfinished(run, "The sampler had not finished, or its file is cut short.", "Let it finish.")
    return with_doubts(run, columns.doubt, verdict_in_header(table.columns))


def _is_cosmosis(settings: JsonObject) -> bool:
    return settings.keys() >= {"sampler", "n_varied"}


def _may_be_chains(draws: DrawsTable) -> bool:
    return SAMPLINGS.get(draws.sampler, Sampling.MCMC).is_markov and len(draws.table) > 1


def _identified(
    table: Table, options: ColumnOptions, settings: JsonObject
) -> tuple[Table, dict[str, Role], Columns]:
    """The table with a row for each draw, the roles that the caller declared, and what every column is."""
    names_sampler = "sampler" in settings
    # The caller may name columns that appear only once a long table is unpacked.
    declared = _declared_roles(table, options, must_exist=False)
    columns = identify_columns(table, declared, options.prefix, names_sampler)
    wide = widened(table, columns)
    table = table if wide is None else wide
    declared = _declared_roles(table, options, must_exist=True)
    if wide is not None:
        columns = identify_columns(table, declared, options.prefix, names_sampler)
    if not columns.parameters:
        message = f"The table has no parameters among its columns, {listing(table.columns)}."
        raise InputError("no_parameters", message, ROLES_HINT.format("NAME=parameter"))
    return table, declared, columns


def _declared_roles(table: Table, options: ColumnOptions, must_exist: bool) -> dict[str, Role]:
    """The caller's roles by column. A key may also be a short name, a whole vector or a pattern."""
    names = list(table.columns)
    lookup, declared = AxisLookup(names), dict[str, Role]()
    shared = options.column_roles if isinstance(options.column_roles, SharedRoles) else None
    for key, role in options.roles():
        try:
            found = (
                [names[index] for index in lookup.require(key)]
                if role in _PATTERN_ROLES
                else [table.find(key)]
            )
        except InputError:
            if must_exist and shared is None:
                raise
            continue
        if shared is not None:
            shared.used.add(key)
        declared |= dict.fromkeys(found, role)
    return declared


def _run(draws: DrawsTable, declared: Mapping[str, Role], warmup_rows: int) -> SamplePosterior:
    samples, densities = draws.table.matrix(draws.parameters), draws.log_densities()
    if draws.sampler == "unknown":
        refuse_unlabelled_footer(samples, "the table")
    if densities.posterior is not None and not np.isfinite(densities.posterior).any():
        hint = "Check that the sampler found a point of nonzero probability, or else drop that column."
        raise InputError("no_draws", "The table's log posterior has no finite row.", hint)
    weighed = weigh_rows(draws, samples, densities)
    chain = _chain_labels(draws, weighed.sampling)
    is_one_chain = weighed.sampling is Sampling.ENSEMBLE and chain is None
    sampled = set(weighed.sampled)
    has_densities = densities.posterior is not None and densities.likelihood is not None
    divergent = draws.roles.get(Role.DIVERGENT)
    run = SamplePosterior(
        tuple(_axis(draws, name, derived=name not in sampled) for name in draws.parameters),
        samples,
        weighed.weighting.weights,
        densities.posterior,
        chain,
        Sampling.MCMC if is_one_chain else weighed.sampling,
        loglike=densities.likelihood,
        divergent=None if divergent is None else flags(draws.table.columns[divergent]),
        origin=_origin(draws, declared, weighed, has_densities, warmup_rows),
        notices=weighed.notices,
    )
    return with_doubts(run, weighed.doubt, *_findings(draws, weighed.sampling, chain))


def _origin(
    draws: DrawsTable,
    declared: Mapping[str, Role],
    weighed: WeighedRows,
    has_densities: bool,
    warmup_rows: int,
) -> Origin:
    # An importance run and new weights both make a posterior other than the one whose evidence is stated.
    has_new_weights = any(
        role_of(name) is not role for name, role in declared.items() if role in WEIGHT_ROLES
    )
    evidence = StatedEvidence()
    if draws.sampler != "importance" and not has_new_weights:
        evidence = table_evidence(draws, weighed.weighting.weights)
    # Only CosmoSIS's own name for it, or the caller, vouches that a log prior is normalised.
    is_prior_declared = not {Role.LOG_PRIOR, Role.LOG_LIKELIHOOD}.isdisjoint(declared.values())
    is_vouched_for = is_prior_declared or draws.roles.get(Role.LOG_PRIOR, "").lower() == "prior"
    divergent = draws.roles.get(Role.DIVERGENT)
    return Origin(
        format="cosmosis" if _is_cosmosis(draws.settings) else "table",
        sampler=draws.sampler,
        weighting=weighed.weighting.description,
        log_weight_scale=weighed.weighting.log_scale,
        normalised=has_densities and is_vouched_for and not weighed.uneven_cells,
        log_z=evidence.log_z,
        log_z_error=evidence.error,
        reweighted=draws.sampler == "importance" or has_new_weights,
        marks_derived=bool(draws.settings.get("n_varied")),
        warmed_up=warmup_rows > 0,
        warmup_rows=warmup_rows,
        divergences=None if divergent is None else int(flags(draws.table.columns[divergent]).sum()),
    )


def _findings(draws: DrawsTable, sampling: Sampling, chain: Integers | None) -> Iterator[Trust | None]:
    """What the metadata and the sampler's own statistics hold against the run."""
    if draws.sampler not in (*SAMPLINGS, "unknown", "importance"):
        message = f"The sampler {draws.sampler!r} is not known, so its rows were judged by their columns."
        yield doubtful("unknown_sampler", message, "Check the weighting that the result states.")
    if sampling is Sampling.ENSEMBLE and chain is None and not label_columns(draws.roles):
        message = f"The number of walkers is not given, so the {draws.sampler} rows were taken as one chain."
        yield doubtful(
            "no_walkers", message, "Give `walkers` in the metadata, or diagnostics are too hopeful."
        )
    if name := draws.roles.get(Role.LOG_APPROXIMATION):
        message = f"Column {name!r} marks draws from an approximation, which may be far from the posterior."
        yield doubtful("approximate_draws", message, "Check it against a sampler's draws.")
    elif sampling.is_markov:
        target, divergent = draws.column(Role.LOG_TARGET), draws.roles.get(Role.DIVERGENT)
        yield judge_frozen_chains(
            chain,
            log_density=target,
            acceptance=draws.column(Role.ACCEPTANCE),
            divergent=None if divergent is None else flags(draws.table.columns[divergent]).astype(np.float64),
        )
        if target is not None and len(target) > 1 and not target.any():
            message = "The sampler's log density is 0 throughout: these are simulations or an approximation."
            yield doubtful("fixed_parameters", message, "Check that they come from sampling a posterior.")


def _chain_labels(draws: DrawsTable, sampling: Sampling) -> Integers | None:
    """The chain or walker of each row, counted from 0; None if there is just one."""
    if not sampling.is_markov:
        return None
    if names := label_columns(draws.roles):
        chain = group_numbers((draws.table.columns[name] for name in names), len(draws.table))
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
