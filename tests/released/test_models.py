"""Models that 0.1.0 fitted give the posteriors that they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import read_model, sample_posterior

ANSWERS = json.loads((Path(__file__).parent / "v0_1_0" / "answers.json").read_text(encoding="utf-8"))[
    "models"
]
DRAWS = 6000
# Six standard errors, if only half of the draws are independent.
ERROR = 6 / (DRAWS / 2) ** 0.5

pytestmark = pytest.mark.usefixtures("stored")


def assert_same_posterior(draws, old):
    np.testing.assert_allclose((draws.mean(axis=0) - old["mean"]) / old["std"], 0, atol=ERROR)
    np.testing.assert_allclose(np.atleast_2d(np.corrcoef(draws.T)), old["correlation"], atol=ERROR)
    # Deciles judge the spread: a few draws that wrap round an angle would decide a standard deviation.
    for tenths, decile in enumerate(old["deciles"], start=1):
        np.testing.assert_allclose((draws <= decile).mean(axis=0), tenths / 10, atol=ERROR / 2)


@pytest.mark.parametrize("model", ANSWERS)
def test_a_model_gives_the_same_posterior(cli, model):
    old = ANSWERS[model]
    reply = cli(
        "sample",
        model,
        "--observation",
        old["observation"],
        "--sample-count",
        DRAWS,
        "--seed",
        1,
        "--out",
        "new",
    )
    (report,) = reply.result["observations"]
    assert report["trust"] == old["trust"]
    assert report["resemblance"] == pytest.approx(old["resemblance"], abs=0.02)
    document = json.loads(Path("new/posterior.json").read_text(encoding="utf-8"))
    for was, axis in zip(old["axes"], document["axes"], strict=True):
        # Whether the prior dominates is judged from the draws; the rest is stored.
        assert all(axis[key] == was[key] for key in was.keys() - {"prior_dominated"})
    samples = document["samples"]
    assert_same_posterior(
        np.load(Path("new", samples["file"])) if isinstance(samples, dict) else np.array(samples), old
    )


@pytest.mark.parametrize("model", ["runs/fit_affine", "runs/fit_periodic"])
def test_python_reads_a_model(model):
    old = ANSWERS[model]
    (drawn,) = sample_posterior(
        read_model(f"{model}/model.json"), old["observation"], sample_count=DRAWS, seed=2
    )
    assert_same_posterior(drawn.posterior.samples, old)
