"""The evidence of tables that hold derived columns without marking them. Each has log Z = 0."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills import summarize_results
from posterior_skills.errors import InputError

A, B = np.random.default_rng(0).standard_normal((2, 4000))
POST = stats.norm.logpdf(A) + stats.norm.logpdf(B)


def evidence(table, **options):
    return summarize_results(table, estimate_evidence=True, assume_normalised=True, **options).evidence


@pytest.mark.parametrize("method", ["auto", "laplace"])
@pytest.mark.parametrize("digits", [17, 6])
@pytest.mark.parametrize(
    "derive", [lambda a, b: np.exp(a / 3), lambda a, b: 1 / b, lambda a, b: a * b**2, lambda a, b: a - 2 * b]
)
def test_a_derived_column_is_not_integrated_over(derive, digits, method):
    columns = {"a": A, "b": B + 20, "c": derive(A, B + 20), "post": POST}
    table = {name: [float(f"{value:.{digits}g}") for value in column] for name, column in columns.items()}
    with pytest.raises(InputError, match=r"c'? is derived") as caught:
        evidence(table, evidence_method=method)
    assert caught.value.code == "evidence_unsupported"
    found = evidence(table, evidence_method=method, column_roles="c=ignore")
    assert abs(found.logz) < 5 * found.logz_err


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-5])
def test_a_thin_ridge_of_the_posterior_is_no_derived_column(width):
    found = evidence({"a": 50 + A, "b": 50 + A + width * B, "post": POST - np.log(width)})
    assert abs(found.logz) < 5 * found.logz_err
