"""The commands on a state folder, as functions. They run the commands' code, but write no receipt."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from posterior_skills.contract.operation import Operation
from posterior_skills.contract.requests import python_request
from posterior_skills.hvis.operations.commands import ACKNOWLEDGE, ADD, EXTEND, INIT, PLOT, REFRESH, STATUS
from posterior_skills.hvis.operations.products import Result, StreamProduct
from posterior_skills.hvis.operations.requests import StreamRequest
from posterior_skills.hvis.operations.results import (
    AddedBatch,
    ExtendedStream,
    PlottedStream,
    RefreshedStream,
    StartedStream,
    StreamStatus,
)
from posterior_skills.io.files import is_path, recording
from posterior_skills.io.outputs import staged

Folder: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str] | None
Request = TypeVar("Request", bound=StreamRequest)


def init_stream(
    table: Any,
    state: Folder,
    *,
    read_as: str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
    landmarks: int = 1000,
    seed: int = 0,
    columns: Names = None,
    carry: Names = None,
    time: str | None = None,
    numeric: Names = None,
    count: Names = None,
    categorical: Names = None,
    components: int | None = None,
    model: Any = None,
    reference: Any = None,
    atlas: Any = None,
    estimator: bool = True,
    drift_threshold_nats: float | None = None,
    affinity: str = "balanced",
    evidence_cap: float | None = 1.0,
    field_weights: Sequence[float] | Mapping[str, float] | None = None,
    within_weight: float = 8.0,
    perplexity: float | None = 30.0,
    placement_perplexity: float = 10.0,
    alpha: float = 1.0,
    emb_dim: int = 2,
    max_its: int = 400,
    keep_steps: int = 32,
    out: Folder | None = None,
) -> StartedStream:
    """Start a stream: fit a mixture to ordinary records, and lay out a frozen atlas of landmarks.

    Parameters
    ----------
    table
        Ordinary records: anything that `load_table` or `load_posterior` takes.
    state
        The state folder to make.
    read_as
        How to take `table` and `reference`. "posterior" applies weights and burn-in and keeps only the
        parameters; "records" takes the rows as they stand; "auto" does the first for a sampler's output.
    column_roles
        What a table's columns are, as for `load_posterior`. The table is then read as a posterior.
    landmarks
        How many rows become landmarks, at most.
    seed
        Seeds the fit, the choice of landmarks and the layout.
    columns, carry
        The only columns to model, and columns not to. By default, ids, labels, times and free text are
        carried. Here and below, a name may be a short name, a whole vector or a pattern such as ``"theta*"``.
    time
        The column that holds the records' times. By default, a carried one of rising dates or Unix times.
    numeric, count, categorical
        Columns to model as normal, as Poisson or as categories. By default the data decide.
    components
        The mixture's components. By default, the best count up to 20.
    model
        A mixture to use instead of fitting one: anything that `as_mixture` takes.
    reference
        Ordinary records that the model was not fitted to. By default they come from `table`.
    atlas
        Coordinates for every row of `table`, which all become landmarks.
    estimator
        Whether each refresh learns from the arrivals, by incremental EM.
    drift_threshold_nats
        Replaces the calibrated alarm with the plain rule, `drift_score` above this.
    affinity
        How records are compared: "balanced", "local", "auto", "coassign", "bhattacharyya", "likelihood" or
        "fisher".
    evidence_cap
        The most nats that one field's posterior counts against a pair. None for no cap.
    field_weights
        A weight for each field, in order or by name. 0 leaves a field off the map, but it is still watched.
    within_weight
        The weight of distance inside a component, under "balanced".
    perplexity, placement_perplexity
        The effective number of neighbours of a landmark, and of an arrival. None leaves both uncalibrated.
    alpha
        The kernel's degrees of freedom. Below 1 the tails are heavier.
    emb_dim
        The map's dimensions.
    max_its
        The layout's most steps.
    keep_steps
        At least this many of the latest calls stay replayable. Older steps are deleted from the state.
    out
        A folder for ``atlas.csv``.
    """
    request = python_request(
        INIT.request_type,
        INIT.input_schema,
        table=table,
        state=Path(state),
        read_as=read_as,
        column_roles=column_roles,
        landmarks=landmarks,
        seed=seed,
        columns=_listed(columns),
        carry=_listed(carry),
        time=time,
        numeric=_listed(numeric),
        count=_listed(count),
        categorical=_listed(categorical),
        components=components,
        model=model,
        reference=reference,
        atlas=atlas,
        estimator=estimator,
        drift_threshold_nats=drift_threshold_nats,
        affinity=affinity,
        evidence_cap=evidence_cap,
        field_weights=field_weights,
        within_weight=within_weight,
        perplexity=perplexity,
        placement_perplexity=placement_perplexity,
        alpha=alpha,
        emb_dim=emb_dim,
        max_its=max_its,
        keep_steps=keep_steps,
        out=out,
    )
    # For these two, None is a choice, and not a request for the default.
    if evidence_cap is None:
        request = replace(request, evidence_cap=None)
    if perplexity is None:
        request = replace(request, perplexity=None)
    return _run(INIT, request)


def add_to_stream(
    table: Any,
    state: Folder,
    *,
    read_as: str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
    batch_id: str | None = None,
    max_its: int = 250,
    eta: float | None = None,
    at_step: int | None = None,
    counted_at: int | None = None,
    keep_steps: int | None = None,
    out: Folder | None = None,
) -> AddedBatch:
    """Place arriving records in the frozen atlas, flag the novel ones, and update the drift alarm.

    Parameters
    ----------
    table, read_as, column_roles
        The arrivals in order, and how to take them; as for `init_stream`.
    state
        The stream's state folder.
    batch_id
        A name for this batch, so that a retry of the same file or object is not counted twice.
    max_its
        The most steps that a record takes.
    eta
        Use gradient descent at this rate instead of Newton steps.
    at_step
        Refuse to go on unless this is the current step.
    counted_at
        The step that first counted a repeated batch, as a receipt records it.
    keep_steps
        Changes that of `init_stream`, from this call on.
    out
        A folder for ``placements.csv`` and ``counters.json``.
    """
    request = python_request(
        ADD.request_type,
        ADD.input_schema,
        table=table,
        state=Path(state),
        read_as=read_as,
        column_roles=column_roles,
        batch_id=batch_id,
        max_its=max_its,
        eta=eta,
        at_step=at_step,
        counted_at=counted_at,
        keep_steps=keep_steps,
        out=out,
    )
    return _run(ADD, request)


def stream_status(state: Folder, *, at_step: int | None = None) -> StreamStatus:
    """Say whether a stream has drifted, in what, and how many records it has seen.

    Parameters
    ----------
    state
        The stream's state folder.
    at_step
        The step to describe, by default the current one.
    """
    request = python_request(STATUS.request_type, STATUS.input_schema, state=Path(state), at_step=at_step)
    return _run(STATUS, request)


def acknowledge_stream(state: Folder, *, at_step: int | None = None) -> StreamStatus:
    """Mark the incidents so far as seen to, so that the alarm falls once none lasts. Nothing is learned.

    Parameters
    ----------
    state
        The stream's state folder.
    at_step
        Refuse to go on unless this is the current step.
    """
    request = python_request(
        ACKNOWLEDGE.request_type, ACKNOWLEDGE.input_schema, state=Path(state), at_step=at_step
    )
    return _run(ACKNOWLEDGE, request)


def extend_stream(
    table: Any,
    state: Folder,
    *,
    read_as: str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
    at_step: int | None = None,
    out: Folder | None = None,
) -> ExtendedStream:
    """Make records landmarks where they land, without moving the atlas or counting them as arrivals.

    Parameters
    ----------
    table, read_as, column_roles
        The new landmarks, and how to take them; as for `init_stream`.
    state
        The stream's state folder.
    at_step
        Refuse to go on unless this is the current step.
    out
        A folder for ``atlas.csv``.
    """
    request = python_request(
        EXTEND.request_type,
        EXTEND.input_schema,
        table=table,
        state=Path(state),
        read_as=read_as,
        column_roles=column_roles,
        at_step=at_step,
        out=out,
    )
    return _run(EXTEND, request)


def refresh_stream(
    state: Folder,
    *,
    model: Any = None,
    reference: Any = None,
    read_as: str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
    seed: int = 0,
    at_step: int | None = None,
    out: Folder | None = None,
) -> RefreshedStream:
    """Update the model, lay the landmarks out again, and report how far the map moved.

    A change that still lasts is learned, and becomes the reference. One that has ended is not learned.

    Parameters
    ----------
    state
        The stream's state folder.
    model
        A mixture to adopt, in place of an EM step over the records so far.
    reference, read_as, column_roles
        Ordinary records that the model was not fitted to, and how to take them; as for `init_stream`.
    seed
        Seeds the folds in which a reference is scored again.
    at_step
        Refuse to go on unless this is the current step.
    out
        A folder for ``atlas.csv``.
    """
    request = python_request(
        REFRESH.request_type,
        REFRESH.input_schema,
        state=Path(state),
        model=model,
        reference=reference,
        read_as=read_as,
        column_roles=column_roles,
        seed=seed,
        at_step=at_step,
        out=out,
    )
    return _run(REFRESH, request)


def plot_stream(
    state: Folder,
    *,
    runs: Folder | Sequence[Folder] | None = None,
    label: str | None = None,
    at_step: int | None = None,
    out: Folder | None = None,
) -> PlottedStream:
    """Draw the atlas with its arrivals and novel records, and each drifted field against time.

    Parameters
    ----------
    state
        The stream's state folder.
    runs
        Output folders of `add_to_stream` or ``add``. By default, the latest 2,000 arrivals are drawn.
    label
        A carried column of those runs to colour by, instead of the component.
    at_step
        The step to draw, by default the current one.
    out
        A folder for ``atlas.png`` and ``drift.png``. Without one, the figures are only returned.
    """
    request = python_request(
        PLOT.request_type,
        PLOT.input_schema,
        state=Path(state),
        runs=[runs] if is_path(runs) else runs,
        label=label,
        at_step=at_step,
        out="." if out is None else out,  # The command's schema requires one.
    )
    return _run(PLOT, replace(request, out=None) if out is None else request)


def _listed(names: Names) -> list[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)


def _run(operation: Operation[Request, StreamProduct[Result]], request: Request) -> Result:
    """As the command runs, without the receipt: that vouches for files, and a table may be an object."""
    with operation.lock(request):
        with recording() as inputs:
            product = operation.compute(request).product
        with staged(None if request.out is None else Path(request.out), inputs) as outputs:
            operation.write(product, request, outputs)
    return replace(product.result, files=outputs.files)
