"""Checks of past streaming runs: the atlas did not move, counts add up, and the reply matches the state."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, close, equal, holds, skipped
from posterior_skills.contract.operation import Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.documents.jsonio import plain, read_json
from posterior_skills.hvis import store
from posterior_skills.hvis.layout import align
from posterior_skills.hvis.report import axis_columns, environment, status_of
from posterior_skills.tables import read_table

LEVEL = "recomputed"


def check_status(run: Run) -> Iterator[Check]:
    """The reply is what the step that the call read gives."""
    yield from _matches(run, _before(run))


def check_add(run: Run, compute: Callable[[JsonObject], Outcome[Any]]) -> Iterator[Check]:
    """The atlas is the same before and after, and each counter grew by what the placements show."""
    before, repeat = _before(run), "counted_at" in run.request
    after = before if repeat else store.load(Path(run.request["state"]), before.step["step"] + 1)
    placements, claimed = read_table(run.folder / "placements.csv"), read_json(run.folder / "counters.json")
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
        again = compute(run.request).product
        yield equal("counters", claimed, plain(again.counters), LEVEL)
        names = [*axis_columns(after.stream.atlas.coordinates), "component", "log_density", "p_value"]
        for name in names if count else ():
            found = np.concatenate([part[name] for part in again.parts])
            yield close(f"placed_{name}", placements.numbers(name), found, rtol=1e-6, atol=2e-3, level=LEVEL)
        yield _other_machine()


def check_generation(run: Run) -> Iterator[Check]:
    """`atlas.csv` and the reply describe the stored generation, which follows from the one before."""
    first = run.operation == "init"
    after = store.load(Path(run.request["state"]), 0 if first else run.request["at_step"] + 1)
    atlas, written = after.stream.atlas.coordinates, read_table(run.folder / "atlas.csv")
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
    if run.result["environment"] != environment():
        yield _other_machine()


def _before(run: Run) -> store.Saved:
    return store.load(Path(run.request["state"]), run.request["at_step"])


def _matches(run: Run, saved: store.Saved) -> Iterator[Check]:
    found = plain(status_of(*saved))
    yield close("drift_score", run.result["drift_score"], found["drift_score"], atol=1e-9, level=LEVEL)
    for name in sorted(found.keys() - {"drift_score", "environment"}):
        yield equal(name, run.result[name], found[name], LEVEL)


def _other_machine() -> Check:
    return skipped(
        "replay", "The run used another release, NumPy or processor, whose rounding differs.", "replayed"
    )
