"""Checks of past streaming runs: the atlas did not move, counts add up, and the reply matches the state."""

import io
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, close, equal, holds, skipped
from posterior_skills.contract.operation import Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.hvis import store
from posterior_skills.hvis.layout import align
from posterior_skills.hvis.normaliser import spline_coefficients
from posterior_skills.hvis.report import axis_columns, environment, status_of
from posterior_skills.io.jsonio import parse_json, plain, read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.spreadsheet import inert
from posterior_skills.io.tables import load_table

LEVEL = "recomputed"
# t-SNE is chaotic, so another machine's layout differs, and with it these.
AXES = tuple(axis_columns(np.empty((0, 10))))
HASHED = ("sha256", "atlas_sha256", "layout", "spline")
ALIGNMENT = ("alignment_residual_rms", "alignment_scale")


def check_status(run: Run) -> Iterator[Check]:
    """The reply is what the step that the call read gives."""
    yield from _matches(run, _before(run))


def check_add(run: Run, compute: Callable[[JsonObject], Outcome[Any]]) -> Iterator[Check]:
    """The atlas is the same before and after, and each counter grew by what the placements show."""
    before, repeat = _before(run), "counted_at" in run.request
    after = before if repeat else store.load(Path(run.request["state"]), before.step["step"] + 1)
    placements, claimed = load_table(run.folder / "placements.csv"), read_json(run.folder / "counters.json")
    count, novel = len(placements), int(placements.numbers("novel").sum()) if len(placements) else 0
    yield equal("atlas_unmoved", after.step["sha256"], before.step["sha256"], LEVEL)
    yield equal("records_placed", run.result["batch"]["n_records"], count, LEVEL)
    yield equal("records_novel", run.result["batch"]["n_novel"], novel, LEVEL)
    yield equal("seen_adds_up", after.stream.seen, before.stream.seen + count * (not repeat), LEVEL)
    yield equal("novel_adds_up", after.stream.novel, before.stream.novel + novel * (not repeat), LEVEL)
    for side, saved in ("before", before), ("after", after):
        stated = {name: claimed[side][name] for name in saved.step["counters"]}
        yield equal(f"counters_{side}", stated, store.counters_of(saved.stream), LEVEL)
    yield from _matches(run, after)
    if run.result["environment"] != environment():
        outcome = compute(run.request)
        yield from _agree("counters", claimed, plain(outcome.product.counters), ())
        yield from _loose_replay(run, outcome, "placements.csv", ())


def check_generation(run: Run, compute: Callable[[JsonObject], Outcome[Any]]) -> Iterator[Check]:
    """`atlas.csv` and the reply describe the stored generation, which follows from the one before."""
    first = run.operation == "init"
    after = store.load(Path(run.request["state"]), 0 if first else run.request["at_step"] + 1)
    atlas, written = after.stream.atlas.coordinates, load_table(run.folder / "atlas.csv")
    yield close("atlas_file", written.matrix(list(axis_columns(atlas))), atlas, level=LEVEL)
    yield from _matches(run, after)
    if not first:
        before = _before(run).stream
        old = before.atlas.coordinates
        yield equal("nothing_counted", after.stream.seen, before.seen, LEVEL)
        if run.operation == "extend":
            yield holds("atlas_unmoved", np.array_equal(atlas[: len(old)], old), "A landmark moved.", LEVEL)
            yield equal("landmarks_add_up", run.result["n_added"], len(atlas) - len(old), LEVEL)
        else:
            stated = [run.result["alignment_residual_rms"], run.result["atlas_spread"]]
            yield close("alignment", stated, [align(atlas, old).residual, old.std()], rtol=1e-6, level=LEVEL)
    layout = _before(run).step["layout"] if run.operation == "extend" else after.step["sha256"]["atlas.npy"]
    yield equal("layout", after.step["layout"], layout, LEVEL)
    if run.result["environment"] != environment():
        spline = spline_coefficients(atlas, after.stream.atlas.reservoir.settings.alpha)
        yield close("spline", after.stream.atlas.spline, spline, atol=1e-4, level=LEVEL)
        unstable = HASHED if run.operation == "extend" else (*HASHED, *AXES, *ALIGNMENT)
        yield from _loose_replay(run, compute(run.request), "atlas.csv", unstable)


def _before(run: Run) -> store.Saved:
    return store.load(Path(run.request["state"]), run.request["at_step"])


def _matches(run: Run, saved: store.Saved) -> Iterator[Check]:
    found = plain(status_of(*saved))
    yield close("drift_score", run.result["drift_score"], found["drift_score"], atol=1e-9, level=LEVEL)
    for name in sorted(found.keys() - {"drift_score", "environment"}):
        yield equal(name, run.result[name], found[name], LEVEL)


def _loose_replay(run: Run, outcome: Outcome[Any], table: str, unstable: Collection[str]) -> Iterator[Check]:
    """Stand in for the replay where rounding differs: compare loosely all but what is named ``unstable``."""
    yield from _agree("result", run.result, plain(outcome.result), {"environment", *unstable})
    parts, change = outcome.product.parts, outcome.product.change
    text = [name for name, cells in parts[0].items() if cells.dtype.kind not in "fiu"]
    written = load_table(run.folder / table, text=text).columns
    for name in parts[0].keys() - set(unstable) if len(parts[0]["row"]) else ():
        found = np.concatenate([part.get(name, np.full(len(part["row"]), "")) for part in parts])
        if name in text:
            same = [str(inert(cell)).strip() for cell in found.tolist()] == written[name].tolist()
            yield holds("carried_column", same, f"{name!r} in {table} is not the input's.", LEVEL)
        else:
            slack = 1e-3 if name in AXES else 1e-9
            yield close(f"{table}: {name}", written[name], found, rtol=1e-5, atol=slack, level=LEVEL)
    for name, content in change.files.items() if change else ():
        path = Path(run.request["state"]) / name
        if path.suffix == ".json":
            yield from _agree(name, read_json(path), parse_json(content, name), unstable)
        elif path.suffix == ".npz":
            yield from _agree(name, read_numpy(path), dict(np.load(io.BytesIO(content))), unstable)
    why = "The run used another release, NumPy or processor, whose rounding differs."
    yield skipped("replay", why, "replayed")


def _agree(name: str, claimed: Any, found: Any, unstable: Collection[str]) -> Iterator[Check]:
    """One check for a whole document: its first failure, if any."""
    failures = (check for check in _leaves(name, claimed, found, unstable) if check.status == "failed")
    yield next(failures, holds(name, True, "", LEVEL))


def _leaves(name: str, claimed: Any, found: Any, unstable: Collection[str]) -> Iterator[Check]:
    if isinstance(found, dict) and isinstance(claimed, dict) and claimed.keys() == found.keys():
        for key in sorted(found.keys() - set(unstable)):
            yield from _leaves(f"{name}.{key}", claimed[key], found[key], unstable)
    elif isinstance(found, list) and isinstance(claimed, list) and len(claimed) == len(found):
        for index, pair in enumerate(zip(claimed, found, strict=True)):
            yield from _leaves(f"{name}[{index}]", pair[0], pair[1], unstable)
    elif isinstance(found, float | np.ndarray):
        yield close(name, claimed, found, rtol=1e-5, atol=2e-6, level=LEVEL)
    else:
        yield equal(name, claimed, found, LEVEL)
