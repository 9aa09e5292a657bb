import numpy as np
import pytest

from posterior_skills import summarize_results

PAIR = {"compute_2d": True, "parameter_key_pairs": [("sfh--tau", "dust--av")]}


@pytest.fixture(scope="module")
def table():
    x = np.random.default_rng(0).standard_normal((3, 3000))
    density = -(x**2).sum(axis=0) / 2
    return {
        "sfh--tau": 2 + x[0],
        "dust--tau": x[1] / 10,
        "dust--av": x[2],
        "prior": np.zeros(3000),
        "post": density,
    }


@pytest.fixture(scope="module")
def summary(table):
    info = {"galaxy_id": 7, "galaxy_identifier": "NGC 1275 ☉", "naxis": float("nan")}
    return summarize_results(table, estimate_evidence=True, extra_info=info, **PAIR)
