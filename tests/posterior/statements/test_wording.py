"""How a parameter is stated, straight from a posterior, and the warnings that go with it."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills import load_posterior
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.axes import describe_axes
from posterior_skills.posterior.statements.rounding import LATEX, with_error
from posterior_skills.posterior.statements.wording import caveats, state

LEVELS = np.random.default_rng(0).permutation(np.arange(20_000) + 0.5) / 20_000
NORMAL = stats.norm.ppf(LEVELS)
EXPONENTIAL = stats.expon.ppf(LEVELS)


def described(values, bounds=(None, None)):
    posterior = load_posterior({"x": values}, bounds={"x": bounds}, burn_in=0)
    return describe_axes(posterior)[0]


@pytest.mark.parametrize(
    ("values", "bounds", "text", "codes"),
    [
        (5 + NORMAL / 2, (0, None), "5.00 ± 0.50 (median, 68% equal-tailed)", []),
        (EXPONENTIAL, (0, None), "< 3.00 (95% limit)", ["prior_bounded"]),
        (-EXPONENTIAL, (None, 0), "> -3.00 (95% limit)", ["prior_bounded"]),
        (EXPONENTIAL, (None, None), "0.69 +1.14 -0.52 (median, 68% equal-tailed)", ["undeclared_bound"]),
        (LEVELS, (0, 1), "unconstrained", ["prior_bounded"]),
        (0 * LEVELS + 7, (None, None), "7 (fixed)", []),
    ],
)
def test_each_shape_has_its_statement_and_only_its_own_warning(values, bounds, text, codes):
    marginal = described(values, bounds)
    assert str(state(marginal, 0.68)) == text
    assert [notice.code for notice in caveats(["x"], [AxisSpec("x")], [marginal])] == codes


def test_two_modes_are_stated_as_two_intervals():
    marginal = described(np.append(NORMAL - 10, NORMAL + 10))
    statement = state(marginal, 0.68, LATEX)
    assert (statement.meaning, statement.text.count(r"\cup")) == ("68% HDI", 1)
    assert np.allclose(statement.regions, [[-10.99, -9.01], [9.01, 10.99]], atol=0.05)
    assert [notice.code for notice in caveats(["x"], [AxisSpec("x")], [marginal])] == ["multimodal"]


def test_a_width_that_the_prior_sets_is_pointed_out():
    axes = [AxisSpec("x", prior_dominated=True)]
    assert [notice.code for notice in caveats(["x"], axes, [described(NORMAL)])] == ["prior_dominated"]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (2.1e-9, 3e-11, "(2.100 ± 0.030)e-9"),
        (-0.0004, 0.0996, "0.00 ± 0.10"),
        (2459000.51234, 1.2e-4, "2459000.51234 ± 0.00012"),
        (3.2e10, 4.5e9, "(3.20 ± 0.45)e10"),
    ],
)
def test_numbers_are_rounded_to_their_uncertainty(value, error, text):
    assert with_error(value, error) == text
