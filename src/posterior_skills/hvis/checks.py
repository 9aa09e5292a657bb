"""Checks of past streaming runs: the atlas did not move, counts add up, and the reply matches the state."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.contract.checks import Check, close, equal, holds, skipped
from posterior_skills.contract.comparison import Tolerance, agrees
from posterior_skills.contract.operation import Outcome
from posterior_skills.contract.receipts import Run, as_in_release
from posterior_skills.hvis.atlas.alignment import align
from posterior_skills.hvis.atlas.settings import MAX_DIMENSIONS
from posterior_skills.hvis.atlas.spline import spline_coefficients
from posterior_skills.hvis.operations.add import compute_add
from posterior_skills.hvis.operations.folder import (
    ATLAS_FILE,
    SavedStream,
    StateChange,
    current_retention,
    load_stream,
)
from posterior_skills.hvis.operations.init import compute_init
from posterior_skills.hvis.operations.products import StreamProduct, axis_names
from posterior_skills.hvis.operations.pruning import expired
from posterior_skills.hvis.operations.requests import (
    AddRequest,
    ExtendRequest,
    InitRequest,
    RefreshRequest,
    StatusRequest,
)
from posterior_skills.hvis.operations.results import StreamStatus
from posterior_skills.hvis.operations.update import compute_acknowledge, compute_extend, compute_refresh
from posterior_skills.hvis.report import environment_fingerprint, status_json
from posterior_skills.hvis.state.stored import counters_of
from posterior_skills.io.jsonio import parse_json, plain, read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.spreadsheet import inert
from posterior_skills.io.tables import Table, load_table

_RECOMPUTED = "recomputed"
# The fields of a reply that put the alarm's state into words, which a later release may do differently.
_INTERPRETED = ("drifted_components", "drifted_fields", "findings")

_AXES = axis_names(MAX_DIMENSIONS)
# Any change in the last bit changes a hash. The spline is checked on its own, against the stored atlas.
_FOLLOWS_ROUNDING = ("sha256", "atlas_sha256", "layout", "spline")
# t-SNE is chaotic, so another machine's layout differs altogether.
_FOLLOWS_LAYOUT = (*_FOLLOWS_ROUNDING, *_AXES, "alignment_residual_rms", "alignment_scale")

# What another machine's rounding may change. Stored log densities have six decimals, of which the last may
# round the other way; a placement stops anywhere within its optimiser's tolerance; the spline is float32.
_RELATIVE_ERROR, _DENSITY_ERROR, _PLACEMENT_ERROR, _SPLINE_ERROR = 1e-5, 2e-6, 1e-3, 1e-4
_ALIGNMENT_ERROR, _ZERO = 1e-6, 1e-9


def pruned_files(run: Run) -> list[Path]:
    """The files in a run's receipt that are gone, and that its stream says it no longer keeps."""
    folder = Path(run.request["state"])
    absent = [path for path in run.listed_files() if path.is_relative_to(folder) and not path.exists()]
    return expired(folder, absent, current_retention(folder).oldest_step) if absent else []


def check_view(run: Run) -> Iterator[Check]:
    """The reply of status or plot is what the step that it read gives."""
    if _has_steps(run, made=0):
        yield from _reply_matches(run, _before(run))
    if pruned_files(run):
        yield from _no_replay()


def check_acknowledge(run: Run) -> Iterator[Check]:
    """Nothing was counted or learned, and the reply is what the new step gives."""
    if _has_steps(run, made=1):
        before, after = _before(run), _after(run)
        yield equal("atlas_unmoved", after.step.sha256, before.step.sha256)
        yield equal("nothing_counted", counters_of(after.stream), counters_of(before.stream))
        yield from _reply_matches(run, after)
    if pruned_files(run):
        yield from _no_replay()
    elif _is_from_elsewhere(run):
        yield from _loose_replay(run, compute_acknowledge(StatusRequest(**run.request)), unstable=())


def check_add(run: Run) -> Iterator[Check]:
    """The atlas is the same before and after, and each counter grew by what the placements show."""
    request = AddRequest(**run.request)
    is_repeat = request.counted_at is not None
    placements, counters = load_table(run.folder / "placements.csv"), read_json(run.folder / "counters.json")
    placed = len(placements)
    novel = int(placements.numbers("novel").sum()) if placed else 0
    yield equal("records_placed", run.result["batch"]["n_records"], placed)
    yield equal("records_novel", run.result["batch"]["n_novel"], novel)
    if _has_steps(run, made=0 if is_repeat else 1):
        before = _before(run)
        after = before if is_repeat else _after(run)
        yield equal("atlas_unmoved", after.step.sha256, before.step.sha256)
        old, new = counters_of(before.stream), counters_of(after.stream)
        for side, found in (("before", old), ("after", new)):
            yield equal(f"counters_{side}", {name: counters[side][name] for name in found}, found)
        reply_checks = _reply_matches(run, after)
    else:
        old, new = counters["before"], counters["after"]
        reply_checks = (equal(name, run.result[name], found) for name, found in new.items())
    yield equal("seen_adds_up", new["n_seen"], old["n_seen"] + (0 if is_repeat else placed))
    yield equal("novel_adds_up", new["n_novel"], old["n_novel"] + (0 if is_repeat else novel))
    yield from reply_checks
    if pruned_files(run):
        yield from _no_replay()
    elif _is_from_elsewhere(run):
        yield from _loose_replay(run, compute_add(request), unstable=())


def check_init(run: Run) -> Iterator[Check]:
    """``atlas.csv`` and the reply describe the first generation."""
    after = load_stream(Path(run.request["state"]), 0)
    yield from _generation_matches(run, after, layout=after.step.sha256[ATLAS_FILE])
    if _is_from_elsewhere(run):
        yield _spline_fits_atlas(after)
        yield from _loose_replay(run, compute_init(InitRequest(**run.request)), _FOLLOWS_LAYOUT)


def check_extend(run: Run) -> Iterator[Check]:
    """The old landmarks are where they were, and the new ones follow them."""
    if not _has_steps(run, made=1):
        yield from _pruned_generation(run)
        return
    before, after = _before(run), _after(run)
    old, new = before.stream.atlas.coordinates, after.stream.atlas.coordinates
    yield equal("nothing_counted", after.stream.seen_count, before.stream.seen_count)
    yield holds("atlas_unmoved", np.array_equal(new[: len(old)], old), "A landmark moved.")
    yield equal("landmarks_add_up", run.result["n_added"], len(new) - len(old))
    yield from _generation_matches(run, after, layout=before.step.layout)
    if pruned_files(run):
        yield from _no_replay()
    elif _is_from_elsewhere(run):
        yield _spline_fits_atlas(after)
        yield from _loose_replay(run, compute_extend(ExtendRequest(**run.request)), _FOLLOWS_ROUNDING)


def check_refresh(run: Run) -> Iterator[Check]:
    """The map moved as far as the reply says."""
    if not _has_steps(run, made=1):
        yield from _pruned_generation(run)
        return
    before, after = _before(run), _after(run)
    old, new = before.stream.atlas.coordinates, after.stream.atlas.coordinates
    yield equal("nothing_counted", after.stream.seen_count, before.stream.seen_count)
    stated = [run.result["alignment_residual_rms"], run.result["atlas_spread"]]
    yield close("alignment", stated, [align(new, old).residual, old.std()], rtol=_ALIGNMENT_ERROR, atol=_ZERO)
    yield from _generation_matches(run, after, layout=after.step.sha256[ATLAS_FILE])
    if pruned_files(run):
        yield from _no_replay()
    elif _is_from_elsewhere(run):
        yield _spline_fits_atlas(after)
        yield from _loose_replay(run, compute_refresh(RefreshRequest(**run.request)), _FOLLOWS_LAYOUT)


def _has_steps(run: Run, made: int) -> bool:
    """Whether pruning has spared the step that a run started from, and the `made` steps that it wrote."""
    if not pruned_files(run):
        return True
    retention, start = current_retention(Path(run.request["state"])), run.request["at_step"]
    return retention.keeps(start) and retention.keeps(start + made)


def _pruned_generation(run: Run) -> Iterator[Check]:
    yield equal("n_landmarks", run.result["n_landmarks"], len(load_table(run.folder / "atlas.csv")))
    yield from _no_replay()


def _no_replay() -> Iterator[Check]:
    why = "The stream no longer keeps the steps that the run read."
    yield skipped("recomputation", why, _RECOMPUTED)
    yield skipped("replay", why, "replayed")


def _before(run: Run) -> SavedStream:
    return load_stream(Path(run.request["state"]), run.request["at_step"])


def _after(run: Run) -> SavedStream:
    return load_stream(Path(run.request["state"]), run.request["at_step"] + 1)


def _is_from_elsewhere(run: Run) -> bool:
    return bool(run.result["environment"] != environment_fingerprint())


def _generation_matches(run: Run, after: SavedStream, layout: str) -> Iterator[Check]:
    written = load_table(run.folder / "atlas.csv").matrix(axis_names(after.stream.dimensions))
    yield close("atlas_file", written, after.stream.atlas.coordinates)
    yield equal("layout", after.step.layout, layout)
    yield from _reply_matches(run, after)


def _reply_matches(run: Run, saved: SavedStream) -> Iterator[Check]:
    found = as_in_release(plain(status_json(StreamStatus.of(saved))), run)
    yield close("drift_score", run.result["drift_score"], found["drift_score"], atol=_ZERO)
    for name in sorted(found.keys() - {"drift_score", *_INTERPRETED}):
        yield equal(name, run.result[name], found[name])
    for name in _INTERPRETED:
        yield equal(name, run.result[name], found[name], _RECOMPUTED)


def _spline_fits_atlas(saved: SavedStream) -> Check:
    atlas = saved.stream.atlas
    found = spline_coefficients(atlas.coordinates, atlas.landmarks.settings.alpha)
    return close("spline", atlas.spline, found, atol=_SPLINE_ERROR, level=_RECOMPUTED)


def _loose_replay(
    run: Run, outcome: Outcome[StreamProduct[Any]], unstable: Collection[str]
) -> Iterator[Check]:
    """Stand in for the replay where rounding differs: compare loosely all but the `unstable` fields."""
    # `agrees` allows the relative error on a number's size plus its column's, so it is given half.
    tolerance = Tolerance(_RELATIVE_ERROR / 2, _DENSITY_ERROR, ignored=("environment", *unstable))
    product = outcome.product
    yield agrees("result", run.result, plain(outcome.result), tolerance, _RECOMPUTED)
    for name, document in product.documents.items():
        yield agrees(name, read_json(run.folder / f"{name}.json"), plain(document), tolerance, _RECOMPUTED)
    for name, table in product.tables.items():
        yield from _table_agrees(run.folder / f"{name}.csv", table, unstable)
    if product.change is not None:
        yield from _state_agrees(Path(run.request["state"]), product.change, tolerance)
    why = "The run used another release, NumPy or processor, whose rounding differs."
    yield skipped("replay", why, "replayed")


def _table_agrees(path: Path, found: Table, unstable: Collection[str]) -> Iterator[Check]:
    if not len(found):
        return
    text = [name for name, cells in found.columns.items() if cells.dtype.kind not in "fiu"]
    written = load_table(path, text=text).columns
    for name, cells in found.columns.items():
        if name in text:
            as_written = [str(inert(cell)).strip() for cell in cells.tolist()]
            why = f"{name!r} in {path.name} is not the input's."
            yield holds("carried_column", as_written == written[name].tolist(), why, _RECOMPUTED)
        elif name not in unstable:
            error = _PLACEMENT_ERROR if name in _AXES else _ZERO
            subject = f"{path.name}: {name}"
            yield close(subject, written[name], cells, rtol=_RELATIVE_ERROR, atol=error, level=_RECOMPUTED)


def _state_agrees(folder: Path, change: StateChange, tolerance: Tolerance) -> Iterator[Check]:
    """The atlas's own file is left out: ``atlas.csv`` has been compared with it, and with the replay."""
    for name, content in change.files.items():
        path = folder / name
        if path.suffix == ".json":
            yield agrees(name, read_json(path), parse_json(content, name), tolerance, _RECOMPUTED)
        elif path.suffix == ".npz":
            yield agrees(name, read_numpy(path), dict(np.load(io.BytesIO(content))), tolerance, _RECOMPUTED)
