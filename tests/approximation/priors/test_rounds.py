"""The region that is cut about posterior draws."""

import numpy as np
import pytest

from posterior_skills.approximation.priors.prior import independent_prior, uniform_axis
from posterior_skills.approximation.priors.rounds import cut_prior, share_at_rim

CUBE, SD = independent_prior([uniform_axis(-1, 1)] * 4), 0.002


@pytest.fixture
def cut(rng):
    """About a main mode, a mode of 20 draws, and 40 strays."""
    centres = np.repeat([[0.5] * 4, [-0.5] * 4], [9940, 20], axis=0)
    theta = np.vstack([rng.normal(centres, SD), rng.uniform(-1, 1, (40, 4))])
    return cut_prior(CUBE, theta, np.repeat([0.0, -6, -20], [9940, 20, 40]), 1.5, rng)


def test_a_faint_mode_is_kept_and_strays_are_not(cut, rng):
    for centre in (0.5, -0.5):
        assert cut.admits(rng.normal(centre, SD, (2000, 4))).mean() > 0.995
    assert cut.region.log_mass < np.log(1e-6)


def test_the_cut_prior_is_normalised_and_only_a_shifted_posterior_lies_at_its_rim(cut, rng):
    assert cut.sample(4000, rng).mass_in_box == pytest.approx(1, abs=0.15)
    shifted = rng.normal([0.5 + 6 * SD, 0.5, 0.5, 0.5], SD, (4000, 4))
    assert share_at_rim(cut, shifted[cut.admits(shifted)]) > 0.15
    assert share_at_rim(cut, rng.normal(0.5, SD, (4000, 4))) < 0.002
