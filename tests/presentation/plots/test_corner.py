"""The corner plot."""

import numpy as np
import pytest

from posterior_skills import summarize_results
from posterior_skills.presentation.plots import corner
from posterior_skills.presentation.plots.overlays import corner_content


def marked_points(summary, max_points):
    lines = corner.corner_figure(corner_content(summary), max_points=max_points).axes[0].lines
    return sum(len(line.get_xdata()) for line in lines)


def test_max_points_marks_that_share_of_the_draws_outside_the_outer_contour():
    summary = summarize_results(np.random.default_rng(0).standard_normal((20_000, 2)))
    assert marked_points(summary, None) == marked_points(summary, 0) == 0
    for count in (4000, 20_000):  # Five binomial errors.
        assert marked_points(summary, count) == pytest.approx(0.05 * count, abs=5 * (0.05 * count) ** 0.5)
    assert marked_points(summary, 10**9) == marked_points(summary, 20_000)
    with pytest.raises(ValueError, match="max_points"):
        marked_points(summary, -1)
