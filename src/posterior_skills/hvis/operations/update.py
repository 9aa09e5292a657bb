"""``hvis acknowledge``, and ``hvis extend`` and ``hvis refresh``, which each make a new generation."""

from dataclasses import asdict

import numpy as np

from posterior_skills.contract.operation import Outcome
from posterior_skills.errors import Notice
from posterior_skills.hvis.atlas.settings import without_effect
from posterior_skills.hvis.operations.folder import acknowledgement_change, generation_change, load_stream
from posterior_skills.hvis.operations.models import load_mixture
from posterior_skills.hvis.operations.products import StreamProduct, atlas_table, outcome_of
from posterior_skills.hvis.operations.records import RecordSource
from posterior_skills.hvis.operations.requests import ExtendRequest, RefreshRequest, StatusRequest
from posterior_skills.hvis.operations.results import (
    ExtendedStream,
    RefreshedStream,
    StreamStatus,
    worst_verdict,
)
from posterior_skills.hvis.operations.tables import modelled_arrays
from posterior_skills.hvis.operations.times import times_of
from posterior_skills.hvis.report import CHANGE_NOT_ACCEPTED, refresh_notices
from posterior_skills.hvis.state.baseline import NO_TIMES, ReferenceTimes
from posterior_skills.hvis.state.refresh import refreshed
from posterior_skills.parallel import one_blas_thread


def compute_acknowledge(request: StatusRequest) -> Outcome[StreamProduct[StreamStatus]]:
    """Mark the incidents so far as seen to."""
    stream, step = load_stream(request.folder, request.at_step, with_recent=True)
    change = acknowledgement_change(step, stream.acknowledged())
    return outcome_of(StreamProduct(StreamStatus.of(change.saved), change), at_step=step.number)


@one_blas_thread()
def compute_extend(request: ExtendRequest) -> Outcome[StreamProduct[ExtendedStream]]:
    """Make records landmarks where they land."""
    stream, step = load_stream(request.folder, request.at_step, with_recent=True)
    source = RecordSource(request.table, request.read_as, column_roles=request.column_roles)
    table = source.matched(stream.columns, step.carried)
    change = generation_change(step, stream.extended(modelled_arrays(table, stream.columns)), "extend")
    result = ExtendedStream.of(
        change.saved,
        n_added=len(table),
        input_trust=worst_verdict([source.posterior]),
        warnings=table.notices,
    )
    return outcome_of(StreamProduct(result, change, {"atlas": atlas_table(result)}), at_step=step.number)


@one_blas_thread()
def compute_refresh(request: RefreshRequest) -> Outcome[StreamProduct[RefreshedStream]]:
    """Update the model and the reference, and lay the landmarks out again."""
    stream, step = load_stream(request.folder, request.at_step, with_recent=True)
    model = None if request.model is None else load_mixture(request.model)
    held_out, times, trust, notices = None, NO_TIMES, None, tuple[Notice, ...]()
    if request.reference is not None:
        columns = (model or stream.model).columns
        source = RecordSource(request.reference, request.read_as, "The reference", request.column_roles)
        table = source.matched(columns, step.carried)
        held_out, notices = modelled_arrays(table, columns), table.notices
        times = ReferenceTimes(stream.time_column, times_of(table, stream.time_column))
        trust = worst_verdict([source.posterior])
    elif request.read_as != "auto":
        raise without_effect("read_as", "without a reference")
    elif request.column_roles:
        raise without_effect("column_roles", "without a reference")
    after, report = refreshed(stream, model, held_out, np.random.default_rng(request.seed), times)
    change = generation_change(step, after, "refresh")
    if stream.monitor.drift_ongoing and report.reference == "rescored":
        notices += (CHANGE_NOT_ACCEPTED,)
    result = RefreshedStream.of(
        change.saved, **asdict(report), input_trust=trust, warnings=(*notices, *refresh_notices(report))
    )
    return outcome_of(StreamProduct(result, change, {"atlas": atlas_table(result)}), at_step=step.number)
