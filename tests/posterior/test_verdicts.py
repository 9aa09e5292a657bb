"""Each reason for a verdict is given for a faulty run, and not for the same run without the fault."""

import numpy as np
import pytest
from processes import autoregressive

from posterior_skills import AxisSpec, SamplePosterior, load_posterior
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.preparation import prepare


def judge(chains, sampling=Sampling.MCMC, burn_in="auto", **origin):
    x = np.concatenate(chains)
    chain = np.repeat(np.arange(len(chains)), [len(each) for each in chains])
    fields = {"logpost": -(x**2) / 2, "chain": chain, "origin": Origin(format="table", **origin)}
    return prepare(SamplePosterior((AxisSpec("x"),), x[:, None], sampling=sampling, **fields), burn_in)


def offset_chains(rng, shift):
    return judge(rng.standard_normal((4, 2000)) + np.array([[shift], [0], [0], [0]]))


def independent(rng, count):
    return load_posterior(
        {"kind": "samples", "axes": [{"name": "x"}], "samples": rng.normal(size=(count, 1))}
    )


def lost_walker(rng, distance):
    walkers = rng.standard_normal((200, 400))
    walkers[17] += distance
    return judge(walkers, Sampling.ENSEMBLE)


def kept_transient(rng, burn_in):
    chains = rng.standard_normal((4, 5000))
    chains[:, :3] = 100
    return judge(chains, burn_in=burn_in)


def grid(step, end, **options):
    x = np.arange(-6, end + step / 2, step)
    return load_posterior({"x": x, "post": -(x**2) / 2}, **options)


# The code, its verdict, a run made from a setting, and the faulty and the healthy setting.
CASES = [
    ("not_converged", "unreliable", offset_chains, 3, 0),
    ("not_converged", "doubtful", offset_chains, 0.45, 0),
    ("low_ess", "unreliable", independent, 49, 400),
    ("low_ess", "doubtful", independent, 399, 400),
    ("low_ess", "doubtful", lambda rng, steps: judge(rng.standard_normal((1, steps))), 250, 4000),
    ("chain_too_short", "unreliable", lambda rng, steps: judge(rng.standard_normal((4, steps))), 3, 2000),
    ("stuck_chain", "unreliable", lambda rng, step: judge(1 + step * rng.standard_normal((4, 2000))), 0, 1),
    ("stuck_chain", "unreliable", lost_walker, 30, 0),
    (
        "short_chain",
        "doubtful",
        lambda rng, steps: judge([rng.standard_normal(8000), rng.standard_normal(steps)]),
        10,
        4000,
    ),
    (
        "ensemble_too_short",
        "doubtful",
        lambda rng, steps: judge(autoregressive(rng, (100, steps), 0.85), Sampling.ENSEMBLE),
        300,
        2000,
    ),
    ("divergences", "doubtful", lambda rng, n: judge(rng.standard_normal((4, 2000)), divergences=n), 1, 0),
    (
        "divergences",
        "unreliable",
        lambda rng, n: judge(rng.standard_normal((4, 2000)), divergences=n),
        3000,
        0,
    ),
    ("burn_in_too_short", "doubtful", kept_transient, 0, 10),
    ("coarse_grid", "unreliable", lambda rng, step: grid(step, 6), 3, 0.5),
    ("coarse_grid", "doubtful", lambda rng, step: grid(step, 6), 1.5, 0.5),
    ("grid_cut_off", "doubtful", lambda rng, end: grid(0.1, end), 1, 4),
    ("grid_cut_off", "doubtful", lambda rng, high: grid(0.1, 1, bounds={"x": (None, high)}), 9, 1),
]


@pytest.mark.parametrize(
    ("code", "verdict", "run", "faulty", "healthy"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES]
)
def test_a_reason_is_given_for_its_fault_alone(code, verdict, run, faulty, healthy):
    rng = np.random.default_rng(0)
    flagged, clean = run(rng, faulty), run(rng, healthy)
    assert (flagged.trust, code in [reason.code for reason in flagged.provenance.trust.reasons]) == (
        verdict,
        True,
    )
    assert (clean.trust, clean.provenance.trust.reasons) == ("ok", ())


def test_a_stored_verdict_is_passed_on_even_without_its_reasons():
    document = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [0], "cov": [[1]]}
    assert [notice.code for notice in load_posterior(document | {"trust": "doubtful"}).warnings] == [
        "untrusted_input"
    ]
    assert load_posterior(document | {"trust": "ok"}).warnings == ()


def test_a_bound_that_the_draws_pass_is_ignored_aloud():
    x = np.random.default_rng(0).standard_normal(2000)
    passed, kept = (load_posterior({"x": x}, bounds={"x": (low, None)}) for low in (0, -9))
    assert ([notice.code for notice in passed.notices], passed.axes[0].bounds[0]) == (
        ["bounds_ignored"],
        -np.inf,
    )
    assert (kept.notices, kept.axes[0].bounds[0]) == ((), -9)
