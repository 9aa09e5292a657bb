"""Any small, odd set of simulations gives finite draws that pass their own checks, or a clean refusal."""

import numpy as np
import pytest

from posterior_skills.approximation.fit import FIT
from posterior_skills.contract.receipts import read_receipt
from posterior_skills.contract.selftest import call
from posterior_skills.errors import InputError
from posterior_skills.io.documents import read_posterior


def odd_columns(base, count, rng):
    """Columns made from `base` (n,) in ways that break naive scalings."""
    noise = rng.normal(size=len(base))
    kinds = [
        base + noise,
        base,
        np.round(base + noise),
        (base + noise > 1.5) * 1.0,
        np.exp(8 * (base + noise).clip(-9, 9)),
        np.maximum(base + noise, 0),
        1e12 + noise,
        1e-40 * noise,
        np.where(noise > 2, 1e300, base),
        rng.standard_cauchy(len(base)) ** 3,
        0 * base,
    ]
    return np.column_stack([kinds[index] for index in rng.integers(len(kinds), size=count)])


@pytest.mark.parametrize("seed", range(16))
def test_odd_simulations_never_crash(seed, tmp_path):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=rng.choice([1, 3, 20, 35, 250]))
    theta, x = odd_columns(base, rng.integers(1, 3), rng), odd_columns(base, rng.choice([1, 2, 6, 30]), rng)
    observation = x[0] * rng.choice([1, 1, -1e3])
    x[rng.random(len(x)) < rng.choice([0, 0, 0.3]), 0] = np.nan
    options = {
        "model": rng.choice(["auto", "auto", "affine"]),
        "steps": 5,
        "sample_count": rng.choice([1, 200]),
    }
    options |= {"prior": {"low": float(np.quantile(theta, 0.1))}} if rng.random() < 0.3 else {}
    try:
        call(FIT, simulations={"theta": theta, "x": x}, observation=observation, **options, out=tmp_path)
    except InputError:
        assert not list(tmp_path.iterdir())
        return
    assert np.isfinite(read_posterior(tmp_path / "posterior.json").samples).all()
    checks = FIT.checks(read_receipt(tmp_path).located(FIT.input_schema))
    assert [check for check in checks if check.status != "passed"] == []
