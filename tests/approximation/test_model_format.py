"""A stored model keeps the keys of version 1, whatever the code calls them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import fit_posterior, read_model
from posterior_skills.approximation.api.model_format.model import model_arrays, model_from_stored, model_json
from posterior_skills.io.jsonio import plain

STORED = Path(__file__).parents[1] / "released" / "v0_1_0" / "stored"
MODELS = sorted(path.parent.relative_to(STORED).as_posix() for path in STORED.rglob("model.npz"))

PRIOR = "logarithmic normal centre scale low high correlation"
SCALING = "kept origin knee mean sd step least most"
NETWORK = "layers.0 layers.1 layers.2 layers.3 whitening line"


def keys(parts):
    return {f"{part}.{name}" for part, names in parts.items() for name in names.split()}


def test_the_released_models_cover_both_kinds_and_the_optional_parts():
    seen = {key for model in MODELS for key in np.load(STORED / model / "model.npz")}
    assert seen >= keys(
        {
            "posterior.mean": "weights bias",
            "posterior.design.correction": NETWORK,
            "posterior.features.series": SCALING,
        }
    )


@pytest.mark.parametrize("folder", MODELS)
def test_a_released_model_is_written_back_as_it_was_read(folder):
    model, stored = read_model(STORED / folder), np.load(STORED / folder / "model.npz")
    arrays = model_arrays(model)
    assert list(arrays) == list(stored)
    for key, array in arrays.items():
        np.testing.assert_array_equal(array, stored[key], strict=True)
    document = json.loads((STORED / folder / "model.json").read_text(encoding="utf-8"))
    assert plain(model_json(model)) | {"arrays": document["arrays"]} == document | {"schema_version": 2}


def test_a_fresh_model_with_a_prior_of_its_own_keeps_version_1s_keys_and_survives_the_round_trip(rng):
    theta = rng.uniform(-1, 1, (300, 1))
    prior = {"kind": "gaussian", "mean": 0, "sd": 0.2}
    model = fit_posterior({"theta": theta, "x": theta**2}, [0.1], prior=prior, steps=3, sample_count=1).model
    expected = {
        "posterior.design.prior": PRIOR,
        "posterior.design.support": PRIOR,
        "posterior.design.target": PRIOR,
        "posterior.features": "summary",
        "posterior.features.scaling": SCALING,
        "posterior.experts.0.network": NETWORK,
        "posterior": "powers",
        "neighbourhood": "whitening bank distances constant constants",
        "neighbourhood.scaling": SCALING,
    }
    arrays = model_arrays(model)
    further_experts = {
        key for key in arrays if key.startswith("posterior.experts.") and ".experts.0." not in key
    }
    added = ("posterior.emulator.", "posterior.features.imputer.", "held_out.")
    assert {key for key in arrays.keys() - further_experts if not key.startswith(added)} == keys(expected) | {
        "prior_quantiles"
    }
    again, grid = model_from_stored(plain(model_json(model)), arrays), np.linspace(-0.9, 0.9, 9)[:, None]
    np.testing.assert_array_equal(
        again.estimator.log_density(grid, np.array([0.1])), model.estimator.log_density(grid, np.array([0.1]))
    )


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"schema_version": 3}, "newer_format"),
        ({"columns": 1}, "malformed_model"),
        ({"model": "affine"}, "malformed_model"),
        ({"arrays": {"file": "model.npz", "sha256": "0" * 64}}, "hash_mismatch"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(change, code, cli):
    folder = STORED / "models" / "series"
    shutil.copy(folder / "model.npz", "model.npz")
    Path("model.json").write_text(
        json.dumps(json.loads((folder / "model.json").read_text(encoding="utf-8")) | change)
    )
    assert cli("sample", "model.json", "--observation", [0, 0]).error["code"] == code
