"""Independent rows are no walkers, however they are distributed."""

import numpy as np
import pytest

from posterior_skills.stats.order.walkers import concatenated_walkers, interleaved_walkers, restarts

ROWS = {
    "wide": lambda rng: rng.standard_normal((300, 1200)),
    "heavy tails": lambda rng: rng.standard_cauchy((10, 3000)),
    "skewed": lambda rng: rng.lognormal(0, 3, (10, 3000)),
    "shrinking": lambda rng: rng.standard_normal((3, 3000)) * np.geomspace(1, 1e-2, 3000),
}


@pytest.mark.parametrize("kind", ROWS)
def test_none_are_found(kind):
    for seed in range(20):
        columns = ROWS[kind](np.random.default_rng(seed))
        assert (interleaved_walkers(columns), concatenated_walkers(columns)) == (None, None)
        assert not restarts(columns).size
