"""``hvis init``: from a table of ordinary records to a stream."""

from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.contract.operation import Outcome
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.hvis.atlas.settings import AtlasSettings, without_effect
from posterior_skills.hvis.model.columns import ColumnArrays
from posterior_skills.hvis.model.document import column_names, mixture_document
from posterior_skills.hvis.model.em import MIN_RECORDS_PER_COMPONENT
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.operations.carried import CarryReason, guess_carry_reason, select_columns
from posterior_skills.hvis.operations.folder import first_change
from posterior_skills.hvis.operations.models import checked_coordinates, load_mixture
from posterior_skills.hvis.operations.products import StreamProduct, atlas_table, axis_names, outcome_of
from posterior_skills.hvis.operations.records import RecordSource, distinct_notices
from posterior_skills.hvis.operations.requests import InitRequest
from posterior_skills.hvis.operations.results import StartedStream, worst_verdict
from posterior_skills.hvis.operations.tables import modelled_arrays, other_columns
from posterior_skills.hvis.operations.times import find_time_column, times_of
from posterior_skills.hvis.report import carried_notices
from posterior_skills.hvis.state.baseline import ModelToFit, ReferenceTimes, baseline_from_table
from posterior_skills.io.samplers.options import SharedRoles
from posterior_skills.io.tables import Column, Table, load_table
from posterior_skills.parallel import one_blas_thread

MAX_MODELLED_COLUMNS = 2000


class _FirstTable(NamedTuple):
    """The table as init divides it: the model for some columns, their arrays, and the others by name."""

    model: FieldMixture | ModelToFit
    arrays: ColumnArrays
    carried: dict[str, CarryReason]
    notices: tuple[Notice, ...]
    times: ReferenceTimes


@one_blas_thread()
def compute_init(request: InitRequest) -> Outcome[StreamProduct[StartedStream]]:
    """Fit a model unless one is given, set the reference, and lay out the landmarks."""
    settings, rng = _settings(request), np.random.default_rng(request.seed)
    source = RecordSource(request.table, request.read_as, column_roles=request.column_roles)
    first = _divide_to_fit(source, request) if request.model is None else _divide_by_model(source, request)
    record_count, notices, posteriors = len(first.arrays[0]), first.notices, [source.posterior]
    held_out, times = None, first.times
    if request.reference is not None:
        reference = RecordSource(
            request.reference, request.read_as, "The reference", SharedRoles(request.column_roles)
        )
        matched = reference.matched(first.model.columns, first.carried)
        held_out = modelled_arrays(matched, first.model.columns)
        times = times._replace(times=times_of(matched, times.column))
        notices += matched.notices
        posteriors.append(reference.posterior)

    coordinates = None if request.atlas is None else _supplied_atlas(request, record_count)
    landmark_count = request.landmarks if coordinates is None else record_count
    baseline = baseline_from_table(first.arrays, first.model, landmark_count, held_out, rng, times)
    stream = baseline.start_stream(
        settings,
        coordinates,
        rng,
        learns=request.estimator,
        threshold_nats=request.drift_threshold_nats,
        time_column=times.column,
    )
    change = first_change(stream, tuple(first.carried), request.keep_steps)
    result = StartedStream.of(
        change.saved,
        n_records=record_count,
        landmark_rows=baseline.landmark_rows,
        fields=_field_kinds(stream.model),
        carried={name: reason.value for name, reason in first.carried.items()},
        input_trust=worst_verdict(posteriors),
        warnings=distinct_notices(notices),
    )
    carried = _carried_cells(source, list(first.carried), baseline.landmark_rows) if request.out else {}
    tables = {"atlas": atlas_table(result, result.landmark_rows, carried)}
    return outcome_of(StreamProduct(result, change, tables))


def _settings(request: InitRequest) -> AtlasSettings:
    settings = AtlasSettings(
        affinity=request.affinity,
        evidence_cap=request.evidence_cap,
        field_weights=request.field_weights,
        within_weight=request.within_weight,
        perplexity=request.perplexity,
        placement_perplexity=request.placement_perplexity,
        alpha=request.alpha,
        emb_dim=request.emb_dim,
        max_its=request.max_its,
    )
    settings.require_all_in_effect()
    return settings


def _divide_to_fit(source: RecordSource, request: InitRequest) -> _FirstTable:
    table = _read_to_fit(source, request)
    if source.posterior is not None and len(table) < MIN_RECORDS_PER_COMPONENT:
        message = f"{source.subject} is a posterior with an effective size of only {len(table)}."
        raise InputError("too_few_records", message, "Run the sampler for longer.")
    kinds = _declared_kinds(table, request)
    chosen, asked_to_carry = select_columns(request.columns, table), _asked_to_carry(table, request)
    if request.columns is not None:
        carried = {name: CarryReason.ASKED for name in table.columns if name not in chosen}
    else:
        guesses = _guessed_reasons(table, is_posterior=source.posterior is not None)
        carried = {name: reason for name, reason in guesses.items() if name not in kinds}
    carried |= dict.fromkeys(asked_to_carry, CarryReason.ASKED)

    names = [name for name in table.columns if name not in carried]
    if not 1 <= len(names) <= MAX_MODELLED_COLUMNS:
        raise InputError(
            "column_count",
            f"{source.subject} has {len(names)} columns to model, and {len(carried)} that are not data.",
            f"Give a table with rows, and name 1 to {MAX_MODELLED_COLUMNS} of its columns with --columns.",
        )
    arrays = [table.columns[name] for name in names]
    # Naming a column as a field says that it is no weight. Carrying one does not.
    undeclared = [name for name in table.columns if name not in {*chosen, *kinds}]
    guessed = {name: reason.value for name, reason in carried.items() if reason.is_guess}
    notices = (*table.notices, *carried_notices(guessed), *source.weight_notices(undeclared))
    return _FirstTable(
        ModelToFit.for_columns(names, arrays, request.components, kinds),
        arrays,
        carried,
        notices,
        _times(table, carried, request),
    )


def _read_to_fit(source: RecordSource, request: InitRequest) -> Table:
    """A column may mix numbers and words if it is declared categorical, or is not to be modelled."""
    try:
        return source.table(text=request.carry or ())
    except InputError as error:
        if error.code != "not_numeric":
            raise
    table = source.table(text=request.carry or (), mixed=True)
    kinds = _declared_kinds(table, request)
    may_mix = {*select_columns(request.categorical, table), *select_columns(request.carry, table)}
    if request.columns is not None:
        may_mix |= table.columns.keys() - set(select_columns(request.columns, table))
    else:
        guesses = _guessed_reasons(table, is_posterior=False)
        may_mix |= {name for name, why in guesses.items() if why is CarryReason.NAME and name not in kinds}
    try:
        return source.table(text=[name for name in may_mix if table.columns[name].dtype.kind != "f"])
    except InputError as error:
        hint = f"{error.hint} If the column holds codes, name it in --categorical or --carry."
        raise InputError(error.code, error.message, hint) from None


def _declared_time(table: Table, request: InitRequest) -> list[str]:
    return select_columns(None if request.time is None else [request.time], table)[:1]


def _asked_to_carry(table: Table, request: InitRequest) -> list[str]:
    return [*select_columns(request.carry, table), *_declared_time(table, request)]


def _times(table: Table, carried: Collection[str], request: InitRequest) -> ReferenceTimes:
    column = find_time_column(table, carried, next(iter(_declared_time(table, request)), None))
    return ReferenceTimes(column, times_of(table, column))


def _declared_kinds(table: Table, request: InitRequest) -> dict[str, str]:
    options = {"numeric": request.numeric, "count": request.count, "categorical": request.categorical}
    kinds: dict[str, str] = {}
    for kind, wanted in options.items():
        for name in select_columns(wanted, table):
            if name in kinds:
                message = f"Column {name!r} is to be both {kinds[name]} and {kind}."
                raise InputError("invalid_option", message, "Name it under one kind only.")
            kinds[name] = kind
    return kinds


def _guessed_reasons(table: Table, *, is_posterior: bool) -> dict[str, CarryReason]:
    """A posterior's columns are parameters whatever they are called, unless one has no values."""
    reasons = {}
    for name, cells in table.columns.items():
        reason = CarryReason.INDEX if name in table.index_names else guess_carry_reason(name, cells)
        if is_posterior and reason is not CarryReason.INDEX:
            reason = CarryReason.EMPTY if np.isnan(cells).all() else None
        if reason is not None:
            reasons[name] = reason
    return reasons


def _divide_by_model(source: RecordSource, request: InitRequest) -> _FirstTable:
    for option in ("columns", "numeric", "count", "categorical", "components"):
        if getattr(request, option) is not None:
            raise without_effect(option, "with a supplied model")
    model = load_mixture(request.model)
    table = source.matched(model.columns, request.carry or ())
    if not set(_asked_to_carry(table, request)).isdisjoint(model.columns.names):
        raise without_effect("carry", "on a column that the supplied model has")
    carried = dict.fromkeys(other_columns(table, model.columns), CarryReason.NOT_IN_MODEL)
    return _FirstTable(
        model, modelled_arrays(table, model.columns), carried, table.notices, _times(table, carried, request)
    )


def _supplied_atlas(request: InitRequest, record_count: int) -> Floats:
    if request.landmarks != InitRequest.landmarks and request.landmarks < record_count:
        raise without_effect("landmarks", "with a supplied atlas, which makes every row a landmark")
    table = load_table(request.atlas)
    axes = None
    if "x" in table.columns:
        axes = list(takewhile(lambda name: name in table.columns, axis_names(len(table.columns))))
        if len(axes) != request.emb_dim:
            message = f"The atlas has the axes {listing(axes)}, but emb_dim is {request.emb_dim}."
            raise InputError("bad_coordinates", message, f"Give --emb-dim {len(axes)}, or other columns.")
    return checked_coordinates(table.matrix(axes), "The atlas", (record_count, request.emb_dim))


def _carried_cells(source: RecordSource, names: list[str], rows: Integers) -> dict[str, Column]:
    """Read again as text, so that an id such as 007 is written as it was given."""
    verbatim = source.table(text=names).columns if names else {}
    return {name: verbatim[name][rows] for name in names if name in verbatim}


def _field_kinds(model: FieldMixture) -> dict[str, str]:
    return {
        name: field["kind"] for field in mixture_document(model)["fields"] for name in column_names(field)
    }
