"""A burn-in must not hide a mode that the chains left."""

import numpy as np
import pytest

from posterior_skills import load_posterior


def reasons(log_share=None, returns=False):
    """Of four chains, two spend their first 300 steps at 8 before they join the rest at 0."""
    draws = np.random.default_rng(0).standard_normal((4, 2000))
    in_second = np.zeros(draws.shape, dtype=bool)
    in_second[:2, :300], in_second[3, 1500:1515] = True, returns
    table = {"x": (draws + 8 * in_second).ravel(), "chain": np.repeat(np.arange(4), 2000)}
    if log_share is not None:
        table["post"] = (log_share * in_second - draws**2 / 2).ravel()
    return [reason.code for reason in load_posterior(table).provenance.trust.reasons]


@pytest.mark.parametrize("sign", [{"log_share": -0.5}, {"returns": True}])
def test_a_probable_place_is_no_transient(sign):
    assert "mode_in_burn_in" in reasons(**sign)


def test_an_improbable_place_is_one():
    assert reasons(log_share=-20) == []
