"""Regression of a location and a scale."""

import numpy as np

from posterior_skills.stats.location_scale import select_location_scale


def test_the_few_regressors_that_matter_are_found_among_many_and_their_copies():
    rng = np.random.default_rng(0)
    regressors = np.vstack([np.ones(4000), rng.normal(size=(30, 4000))])
    regressors[30] = regressors[3]
    values = 0.8 * regressors[3] + 0.3 * np.exp(1.5 * regressors[7]) * rng.normal(size=4000)
    location, log_scale = select_location_scale(regressors, values)
    assert (np.count_nonzero(location), np.flatnonzero(log_scale).tolist()) == (2, [0, 7])
    np.testing.assert_allclose([location[3] + location[30], log_scale[7]], [0.8, 1.5], atol=0.06)
