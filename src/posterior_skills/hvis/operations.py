"""The operations on a stream that exists: ``add``, ``status``, ``extend``, ``refresh`` and ``plot``.

Each starts from the step that is current, and records its number as ``at_step``, so that it can be replayed.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.hvis import store
from posterior_skills.hvis.checks import check_add, check_generation, check_status
from posterior_skills.hvis.columns import Cells
from posterior_skills.hvis.model_json import as_mixture
from posterior_skills.hvis.placement import Descent
from posterior_skills.hvis.plots import Picture, picture_of, plot_atlas, plot_drift
from posterior_skills.hvis.refreshing import refreshed
from posterior_skills.hvis.report import axis_columns, status_of, warnings_of, with_carried, write_columns
from posterior_skills.hvis.sources import all_records, batches
from posterior_skills.hvis.starting import Generation, atlas_columns, write_generation
from posterior_skills.hvis.stream import Stream
from posterior_skills.io.files import add_to_record, recording
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.outputs import Outputs

PREVIEW = 10


class Added(NamedTuple):
    """The placements in chunks, the counters before and after, and the change (None for a repeated batch)."""

    parts: list[dict[str, Cells]]
    counters: JsonObject
    change: store.Change | None


def _lock(request: JsonObject) -> AbstractContextManager[None]:
    store.head(Path(request["state"]))
    return store.locked(Path(request["state"]))


def _open(request: JsonObject, with_recent: bool = False) -> store.Saved:
    folder = Path(request["state"])
    return store.load(folder, request["at_step"] if "at_step" in request else store.head(folder), with_recent)


def _add(request: JsonObject) -> Outcome[Added]:
    folder, now = Path(request["state"]), _open(request)
    resolved = {"at_step": now.step["step"]}
    counted = request.get("counted_at")
    if "batch_id" in request and "at_step" not in request and counted is None:
        counted = store.step_of_batch(folder, request["batch_id"], now.step["step"])
    start = now if counted is None else store.load(folder, counted - 1)
    with recording() as read, threadpool_limits(1):
        stream, parts, notices = _place(start, request)
    add_to_record(read)
    batch = (
        {"batch_id": request["batch_id"], "batch_sha256": sorted(read.values())}
        if "batch_id" in request
        else {}
    )
    if counted is None:
        made = store.change("add", now.step, stream, **batch)
        after = store.Saved(stream, made.step)
    else:
        made, after, resolved = None, now, resolved | {"counted_at": counted}
        notices += (_repeat_notice(store.read_step(folder, counted), batch),)
    summary = _batch_summary(parts)
    result = status_of(*after) | {"duplicate": made is None, "batch": summary}
    counters = {"schema_version": 1, "layout": start.step["layout"]}
    counters |= {"before": _counters(now.step), "after": _counters(after.step)}
    notices += _tie_notice(summary["n_tied"]) + warnings_of(after.stream, result)
    return Outcome(result, Added(parts, counters, made), notices, resolved=resolved)


def _place(
    start: store.Saved, request: JsonObject
) -> tuple[Stream, list[dict[str, Cells]], tuple[Notice, ...]]:
    stream, parts, notices = start.stream, [], dict[str, Notice]()
    descent = Descent(request["max_its"], request.get("eta"))
    for cells, carried, found in batches(Path(request["table"]), stream.columns, start.step["carried"]):
        first = stream.seen - start.stream.seen
        stream, placed = stream.added(cells, descent)
        ours = {"row": first + np.arange(len(placed.novel)), **axis_columns(placed.coordinates)}
        ours |= {"component": placed.component, "log_density": placed.log_density, "p_value": placed.p_value}
        ours |= {"novel": placed.novel.astype(np.int8), "tied": placed.tied.astype(np.int8)}
        parts.append(with_carried(ours, carried))
        notices |= {notice.code: notice for notice in found}
    return stream, parts, (*notices.values(), *_category_notice(start.stream, stream))


def _category_notice(before: Stream, after: Stream) -> tuple[Notice, ...]:
    new = [
        f"{name}={level[:40]}"
        for name, known in before.columns.levels.items()
        for level in after.columns.levels[name][len(known) :]
    ]
    hint = "Categories are matched exactly. If these are other spellings of known ones, correct the source."
    return (Notice("new_categories", f"First seen in this batch: {listing(new)}.", hint),) if new else ()


def _repeat_notice(earlier: JsonObject, batch: JsonObject) -> Notice:
    if not batch or any(earlier.get(key) != value for key, value in batch.items()):
        message = f"This batch id was counted at step {earlier['step']}, for a different file."
        raise InputError("batch_id_reused", message, "Give each batch an id of its own.")
    message = f"This batch was counted at step {earlier['step']}. It is placed again, not counted."
    return Notice("duplicate_batch", message, "Nothing needs doing.")


def _tie_notice(count: int) -> tuple[Notice, ...]:
    message = (
        f"For {count} records the affinity cannot tell the best landmarks apart, so they share positions."
    )
    hint = "Such records are marked `tied`. Unless they are duplicates, use `balanced` with a within weight."
    return (Notice("tied_records", message, hint),) if count else ()


def _batch_summary(parts: list[dict[str, Cells]]) -> JsonObject:
    novel, tied, chance = (
        np.concatenate([part[name] for part in parts]) for name in ("novel", "tied", "p_value")
    )
    worst = np.argsort(chance, kind="stable")[: min(PREVIEW, np.count_nonzero(novel))]
    counts = {"n_records": len(novel), "n_novel": np.count_nonzero(novel), "n_tied": np.count_nonzero(tied)}
    return counts | {"most_novel_rows": worst.tolist()}


def _counters(step: JsonObject) -> JsonObject:
    identity = {
        "step": step["step"],
        "generation": step["generation"],
        "atlas_sha256": step["sha256"]["atlas.npy"],
    }
    return identity | dict(step["counters"])


def _write_added(added: Added, request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder is not None:
        write_columns(outputs.path("placements.csv", "placements"), added.parts)
        outputs.json("counters.json", added.counters, key="counters")
    if added.change is not None:
        store.stage(Path(request["state"]), added.change, outputs)


def _status(request: JsonObject) -> Outcome[None]:
    stream, step = _open(request)
    result = status_of(stream, step)
    return Outcome(result, None, warnings_of(stream, result), resolved={"at_step": step["step"]})


def _extend(request: JsonObject) -> Outcome[Generation]:
    stream, step = _open(request, with_recent=True)
    cells, _, notices = all_records(Path(request["table"]), stream.columns, step["carried"])
    with threadpool_limits(1):
        grown = stream.extended(cells, None)
    added = len(grown.atlas.coordinates) - len(stream.atlas.coordinates)
    return _generation("extend", step, grown, {"n_added": added}, notices)


def _refresh(request: JsonObject) -> Outcome[Generation]:
    stream, step = _open(request, with_recent=True)
    model = as_mixture(inline_or_file(request["model"], "model")[0]) if "model" in request else None
    held_out, notices = None, tuple[Notice, ...]()
    if "reference" in request:
        held_out, _, notices = all_records(Path(request["reference"]), (model or stream.model).columns)
    with threadpool_limits(1):
        after, report = refreshed(stream, model, held_out, np.random.default_rng(request["seed"]))
    if report["alignment_residual_rms"] > 0.25 * report["atlas_spread"]:
        message = "The new atlas differs from the old by over a quarter of its spread, even after alignment."
        notices += (Notice("geometry_changed", message, "Do not draw earlier placements on it."),)
    if report["reference"] == "recent_arrivals":
        message = (
            "The arrivals since the alarm are now the reference, so what had drifted counts as ordinary."
        )
        notices += (Notice("reference_replaced", message, "To choose it yourself, give --reference FILE."),)
    return _generation("refresh", step, after, report, notices)


def _generation(
    name: str, step: JsonObject, stream: Stream, report: JsonObject, notices: tuple[Notice, ...]
) -> Outcome[Generation]:
    made = store.change(name, step, stream)
    result = status_of(stream, made.step) | report
    product, notices = Generation(made, [atlas_columns(stream)]), notices + warnings_of(stream, result)
    return Outcome(result, product, notices, resolved={"at_step": step["step"]})


def _plot(request: JsonObject) -> Outcome[Picture]:
    stream, step = _open(request, with_recent="runs" not in request)
    picture = picture_of(stream, step, [Path(run) for run in request.get("runs", ())], request.get("label"))
    result = status_of(stream, step) | {"n_plotted": len(picture.novel)}
    return Outcome(result, picture, warnings_of(stream, result), resolved={"at_step": step["step"]})


def _write_plots(picture: Picture, request: JsonObject, outputs: Outputs) -> None:
    plot_atlas(picture, outputs.path("atlas.png", "atlas_plot"))
    plot_drift(picture.stream, outputs.path("drift.png", "drift_plot"))


ADD = Operation("add", dict, _add, _write_added, lambda run: check_add(run, _add), _lock, "hvis-")
STATUS = Operation("status", dict, _status, lambda *_: None, check_status, schema_prefix="hvis-")
EXTEND = Operation(
    "extend", dict, _extend, write_generation, lambda run: check_generation(run, _extend), _lock, "hvis-"
)
REFRESH = Operation(
    "refresh", dict, _refresh, write_generation, lambda run: check_generation(run, _refresh), _lock, "hvis-"
)
PLOT = Operation("plot", dict, _plot, _write_plots, check_status, schema_prefix="hvis-")
