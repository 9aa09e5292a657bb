"""Known answers for the streaming skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.hvis.operations import ADD, STATUS
from posterior_skills.hvis.placement import place_in_atlas
from posterior_skills.hvis.starting import INIT


def self_test(folder: Path) -> Iterator[Check]:
    """A placement with a known optimum, and a stream of two clusters that shifts by 2 sd in one field."""
    rng = np.random.default_rng(0)
    atlas, target = rng.normal(size=(12, 2)), np.array([0.3, -0.2])
    kernel = 1 / (1 + ((atlas - target) ** 2).sum(axis=1))
    yield close(
        "placement_finds_zero_kl", place_in_atlas([kernel / kernel.sum()], atlas)[0], target, atol=1e-5
    )
    for name, count, shift in ("table", 600, 0), ("same", 250, 0), ("moved", 250, 2):
        np.save(
            folder / name,
            rng.normal(size=(count, 3)) + [12, 0, 0] * rng.integers(2, size=(count, 1)) + [0, 0, shift],
        )
    state = folder / "state"
    started = call(INIT, table=folder / "table.npy", state=state, landmarks=150)
    yield equal("two_components", started["n_components"], 2)
    yield equal("no_false_alarm", call(ADD, table=folder / "same.npy", state=state)["drifted"], False)
    for _ in range(2):
        moved = call(ADD, table=folder / "moved.npy", state=state, batch_id="moved")
    yield equal("field_is_named", moved["drifted_fields"], ["x2"])
    yield close("shift_costs_two_nats", moved["drift_score"], 2.0, atol=0.6)
    yield equal("atlas_unmoved", moved["atlas_sha256"], started["atlas_sha256"])
    yield equal("retry_counts_once", call(STATUS, state=state)["n_seen"], 500)
    yield refuses("state_exists", INIT, table=folder / "table.npy", state=state)
