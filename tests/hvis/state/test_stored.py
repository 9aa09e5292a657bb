"""The stored form holds that of 0.1.0, key for key and array for array."""

import json
from dataclasses import replace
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
def test_a_released_state_is_written_back_as_it_was_read(path):
    step = stored.StoredStep(read_json(path), dict(np.load(path.with_suffix(".npz"))))
    folder = path.parents[1] / "generations" / str(step.document["generation"])
    generation = stored.StoredGeneration(
        read_json(folder / "generation.json"),
        read_json(folder / "model.json"),
        np.load(folder / "atlas.npy"),
        dict(np.load(folder / "arrays.npz")),
    )
    stream = replace(stored.stream_from_stored(generation, step), recent=stored.recent_records(step.arrays))

    step_again = stored.step_to_stored(stored.step_from_stored(step.document), stream)
    retention = {"keep_steps": 32, "oldest_step": 0, "checkpoints_from": step.document["step"] + 1}
    assert plain(step_again.document) == step.document | {"retention": retention}
    assert_same_arrays(step_again.arrays, step.arrays)
    generation_again = stored.generation_to_stored(stream)
    assert (generation_again.document, generation_again.model) == (generation.document, generation.model)
    assert_same_arrays(generation_again.arrays, generation.arrays)
