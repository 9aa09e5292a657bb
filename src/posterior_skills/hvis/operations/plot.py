"""``hvis plot``: the atlas with its arrivals, and its drift against time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posterior_skills.contract.operation import Outcome
from posterior_skills.errors import InputError
from posterior_skills.figures import render
from posterior_skills.hvis.atlas.figure import PlottedArrivals, atlas_figure
from posterior_skills.hvis.drift.figure import PlottedDrift, drift_figure
from posterior_skills.hvis.model.columns import as_text
from posterior_skills.hvis.operations.carried import select_columns
from posterior_skills.hvis.operations.folder import SavedStream, load_stream
from posterior_skills.hvis.operations.products import StreamProduct, axis_names, outcome_of
from posterior_skills.hvis.operations.requests import StreamPlotRequest
from posterior_skills.hvis.operations.results import PlottedStream
from posterior_skills.hvis.state.stream import Stream
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.tables import load_table

_DPI = 130


def compute_plot(request: StreamPlotRequest) -> Outcome[StreamProduct[PlottedStream]]:
    """Draw the arrivals in the output folders of add, or else the stream's latest ones."""
    saved = load_stream(request.folder, request.at_step, with_recent=True)
    stream = saved.stream
    if request.runs:
        arrivals = _arrivals_of_runs([Path(run) for run in request.runs], saved, request.label or "component")
    else:
        arrivals = _recent_arrivals(stream, request.label)
    title = f"{len(arrivals.novel):,} arrivals on {len(stream.atlas.landmarks):,} landmarks"
    if len(arrivals.novel):
        title += f", {arrivals.novel.sum():,} novel ({arrivals.novel.mean():.1%})"
    verdict = "no alarm"
    if stream.drifted:
        title += "\nThe stream has drifted"
        verdict = "drift is ongoing" if stream.drift_ongoing else "drift has ended, and the alarm stands"
    result = PlottedStream.of(
        saved,
        n_plotted=len(arrivals.novel),
        atlas_figure=atlas_figure(stream.atlas.coordinates, arrivals, title),
        drift_figure=drift_figure(_plotted_drift(stream), f"{stream.seen_count:,} records: {verdict}"),
    )
    return outcome_of(StreamProduct(result), at_step=saved.step.number)


def write_plots(product: StreamProduct[PlottedStream], request: StreamPlotRequest, outputs: Outputs) -> None:
    """Stage the two pictures, if there is a folder for them."""
    if outputs.folder is not None:
        render(product.result.atlas_figure, outputs.path("atlas.png", "atlas_plot"), _DPI)
        render(product.result.drift_figure, outputs.path("drift.png", "drift_plot"), _DPI)


def _plotted_drift(stream: Stream) -> PlottedDrift:
    return PlottedDrift(
        stream.reference.alarm,
        stream.model,
        stream.monitor,
        stream.history,
        stream.refreshes,
        stream.recent,
        stream.time_column,
        stream.threshold_nats,
    )


def _recent_arrivals(stream: Stream, label: str | None) -> PlottedArrivals:
    if label is not None:
        hint = "Name the output folders of `add` to colour by a label."
        raise InputError("invalid_request", "The state does not keep labels.", hint)
    placed = stream.place(stream.recent.records)
    return PlottedArrivals(placed.coordinates, placed.novel, as_text(placed.component), "component")


def _arrivals_of_runs(runs: Sequence[Path], saved: SavedStream, label: str) -> PlottedArrivals:
    axes = axis_names(saved.stream.dimensions)
    coordinates, novel, groups = [], [], []
    for run in runs:
        _require_same_layout(run, saved.step.layout)
        table = load_table(run / "placements.csv", text=[label], numbers=[*axes, "novel"])
        column, *more = select_columns([label], table)
        if more:
            message = f"The label {label!r} stands for {1 + len(more)} columns."
            raise InputError("ambiguous_parameter", message, "Name one of them.")
        coordinates.append(table.matrix(axes))
        novel.append(table.numbers("novel") > 0)
        groups.append(as_text(table.columns[column]))
    return PlottedArrivals(np.concatenate(coordinates), np.concatenate(novel), np.concatenate(groups), label)


def _require_same_layout(run: Path, layout: str) -> None:
    if read_json(run / "counters.json").get("layout") != layout:
        raise InputError(
            "other_atlas",
            f"{run} was placed in another atlas: before a refresh, or in another stream.",
            "Plot later runs, name none, or give that run's step as --at-step.",
        )
