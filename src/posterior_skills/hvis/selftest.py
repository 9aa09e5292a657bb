"""Known answers for the streaming skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.hvis.api.functions import place_in_atlas
from posterior_skills.hvis.operations.commands import ACKNOWLEDGE, ADD, INIT, STATUS
from posterior_skills.stats.quantiles import normal_quantiles

_SEED = 0
_TABLE_SIZE, _BATCH_SIZE = 600, 250
_SEPARATION, _SHIFT = 12.0, 2.0  # In standard deviations: between the clusters in x0, and of the drift in x2.
_PERIOD = 48
_SCORE_TOLERANCE = 0.3


def self_test(folder: Path) -> Iterator[Check]:
    """A placement with a known optimum, a stream of two clusters that shifts in one field, and a cycle."""
    rng = np.random.default_rng(_SEED)
    yield _placement_finds_its_optimum(rng)
    table, same, moved, state = (folder / name for name in ("table.npy", "same.npy", "moved.npy", "state"))
    np.save(table, _two_clusters(_TABLE_SIZE, rng))
    np.save(same, _two_clusters(_BATCH_SIZE, rng))
    np.save(moved, _two_clusters(_BATCH_SIZE, rng) + np.array([0, 0, _SHIFT]))

    started = call(INIT, table=table, state=state, landmarks=150)
    yield equal("two_components", started["n_components"], 2)
    yield equal("no_false_alarm", call(ADD, table=same, state=state)["drifted"], False)
    drifted = call(ADD, table=moved, state=state, batch_id="moved")
    yield equal("field_is_named", drifted["drifted_fields"], ["x2"])
    finding = next(found for found in drifted["findings"] if found["fields"])
    yield close("shift_is_measured", finding["after"] - finding["before"], _SHIFT, atol=_SCORE_TOLERANCE)
    # A shift of d standard deviations lowers a normal's mean log density by d²/2.
    yield close("shift_costs_two_nats", drifted["drift_score"], _SHIFT**2 / 2, atol=_SCORE_TOLERANCE)
    yield equal("atlas_unmoved", drifted["atlas_sha256"], started["atlas_sha256"])
    call(ADD, table=moved, state=state, batch_id="moved")
    yield equal("retry_counts_once", call(STATUS, state=state)["n_seen"], 2 * _BATCH_SIZE)
    yield equal("repair_is_seen", call(ADD, table=same, state=state)["drift_ongoing"], False)
    yield equal("acknowledged", call(ACKNOWLEDGE, state=state)["drifted"], False)
    yield refuses("state_exists", INIT, table=table, state=state)
    yield from _cycle_is_learned(folder, rng)


def _cycle_is_learned(folder: Path, rng: np.random.Generator) -> Iterator[Check]:
    """A cycle five times the size of the shift is no drift, and does not hide the shift."""
    steps = np.arange(_TABLE_SIZE + 2 * _BATCH_SIZE)
    series = 5 * _SHIFT * np.sin(2 * np.pi * steps / _PERIOD) + rng.normal(size=len(steps))
    series[-_BATCH_SIZE:] += _SHIFT
    table, same, moved, state = (folder / f"cycle_{name}" for name in ("0.npy", "1.npy", "2.npy", "state"))
    for path, part in zip(
        (table, same, moved), np.split(series[:, None], [_TABLE_SIZE, -_BATCH_SIZE]), strict=True
    ):
        np.save(path, part)
    started = call(INIT, table=table, state=state, landmarks=30, components=2)
    yield close("period", started["dependence"]["periods"], [_PERIOD], rtol=0.01)
    yield equal("cycle_is_no_drift", call(ADD, table=same, state=state)["drifted"], False)
    yield equal("shift_under_cycle", call(ADD, table=moved, state=state)["drifted"], True)


def _placement_finds_its_optimum(rng: np.random.Generator) -> Check:
    """Probabilities that the kernel gives at some point have a KL of zero there."""
    atlas, target = rng.normal(size=(12, 2)), np.array([0.3, -0.2])
    kernel = 1 / (1 + ((atlas - target) ** 2).sum(axis=1))
    placed = place_in_atlas([kernel / kernel.sum()], atlas)[0]
    return close("placement_finds_zero_kl", placed, target, atol=1e-5)


def _two_clusters(count: int, rng: np.random.Generator) -> Floats:
    """Each column holds the normal's quantiles in a random order, so answers hardly depend on the seed."""
    quantiles = normal_quantiles((np.arange(count) + 0.5) / count)
    records = np.column_stack([rng.permutation(quantiles) for _ in range(3)])
    records[::2, 0] += _SEPARATION
    return records
