"""A state of 0.1.0 is read whole, and what is then written is read back as it was."""

import json
from pathlib import Path

import numpy as np
import pytest

from posterior_skills.hvis.state import stored
from posterior_skills.io.jsonio import plain

STATES = Path(__file__).parents[2] / "released" / "v0_1_0" / "stored" / "states"


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_same_arrays(written, original):
    assert list(written) == list(original)
    for name, array in original.items():
        np.testing.assert_array_equal(written[name], array, strict=True, err_msg=name)


@pytest.mark.parametrize(
    "path", sorted(STATES.glob("*/steps/*.json")), ids=lambda path: path.parts[-3] + path.stem
)
def test_a_released_state_is_migrated_without_loss(path):
    step = stored.StoredStep(read_json(path), dict(np.load(path.with_suffix(".npz"))))
    folder = path.parents[1] / "generations" / str(step.document["generation"])
    generation = stored.StoredGeneration(
        read_json(folder / "generation.json"),
        read_json(folder / "model.json"),
        np.load(folder / "atlas.npy"),
        dict(np.load(folder / "arrays.npz")),
    )
    call, recent = stored.step_from_stored(step.document), stored.recent_records(step.arrays)
    stream = stored.stream_from_stored(generation, step, recent)
    new_generation, new_step = stored.generation_to_stored(stream), stored.step_to_stored(call, stream)
    assert new_step.document["counters"] == step.document["counters"]
    assert new_generation.model == generation.model
    for name, array in generation.arrays.items():
        renamed = f"indicator_{name}" if name in ("quantity", "low", "high") else name
        np.testing.assert_array_equal(new_generation.arrays[renamed], array, err_msg=name)
    np.testing.assert_array_equal(new_step.arrays["block_counts"], step.arrays["blocks"][:-1])
    np.testing.assert_array_equal(new_step.arrays["pending"].sum(axis=0), step.arrays["pending"])

    again = stored.stream_from_stored(
        new_generation, new_step._replace(document=plain(new_step.document)), recent
    )
    assert stored.step_to_stored(call, again).document == new_step.document
    assert_same_arrays(stored.step_to_stored(call, again).arrays, new_step.arrays)
    assert_same_arrays(stored.generation_to_stored(again).arrays, new_generation.arrays)
