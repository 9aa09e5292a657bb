"""Known answers for the schema adaptation and joining skills."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.api.export_checks import export_test
from posterior_skills.composition.api.export_operation import EXPORT
from posterior_skills.composition.operations import ADAPT, COMBINE, JOIN, TENSION
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.io.jsonio import read_json

_DRAWS = 2500
_MAX_CHANCE_CORRELATION = 5 / math.sqrt(_DRAWS)  # Five standard errors.
_DRAWS_ERROR = 3 / math.sqrt(_DRAWS)


def _gaussian(axes: list[JsonObject], mean: list[float], cov: list[list[float]]) -> JsonObject:
    return {"schema_version": 1, "kind": "gaussian", "axes": axes, "mean": mean, "cov": cov}


def adaptation_test(folder: Path) -> Iterator[Check]:
    """exp(N(0, 1)) has mean √e, variance e(e − 1) and a 90% interval of exp(∓1.645)."""
    log_rate, depth = {"name": "rate", "space": "log"}, {"name": "depth", "unit": "km"}
    posterior = _gaussian([log_rate, depth], [0, 2], [[1, 0.5], [0.5, 4]])
    target = {"axes": [depth, {"name": "rate"}]}
    result = call(ADAPT, posterior=posterior, to=target, transformation_model="joint_log_normal", out=folder)
    sqrt_e = math.sqrt(math.e)
    yield close("lognormal_mean", result["axes"][1]["mean"], sqrt_e)
    yield close("lognormal_cov", result["cov"], [[4, sqrt_e / 2], [sqrt_e / 2, math.e * (math.e - 1)]])
    yield close("lognormal_interval", result["axes"][1]["interval_90"], [0.193041, 5.180252], rtol=1e-5)
    back = call(ADAPT, posterior=folder / "posterior.json", to={"axes": [log_rate, depth]})
    yield close("round_trip", back["cov"], posterior["cov"])
    metres = {"axes": [{"name": "depth", "unit": "m"}]}
    yield close("units", call(ADAPT, posterior=posterior, to=metres, convert_units=True)["cov"], [[4e6]])
    draws = {"kind": "samples", "axes": [{"name": "sfh--tau"}], "samples": [[1], [100]], "weights": [1, 3]}
    logged = call(ADAPT, posterior=draws, to={"axes": [{"name": "tau", "space": "log10"}]})
    yield close("weighted_draws", logged["axes"][0]["mean"], 1.5)
    result = call(
        ADAPT, posterior=posterior, derive=["twice = 2*depth"], reweight=["-(depth - 6)^2/8"], to="twice"
    )
    yield close("derived_and_reweighted", [result["axes"][0]["mean"], result["cov"][0][0]], [8, 8])
    yield close(
        "reweighted_draws", call(ADAPT, posterior=draws, reweight=["-log(tau)"])["axes"][0]["mean"], 4 / 1.03
    )
    yield refuses("missing_axis", ADAPT, posterior=posterior, to={"axes": [{"name": "onset"}]})
    yield from export_test(EXPORT, folder)


def joining_test(folder: Path) -> Iterator[Check]:
    """Known answers of ``join``, ``combine`` and ``tension``."""
    yield from _join_test(folder)
    yield from _combine_test()
    yield from _tension_test()


def _normal_draws(mean: float, std: float) -> JsonObject:
    noise = np.random.default_rng(0).standard_normal(_DRAWS)
    values = mean + std * (noise - noise.mean()) / noise.std()
    return {"kind": "samples", "axes": [{"name": "x"}], "samples": values[:, None]}


def _combine_test() -> Iterator[Check]:
    """N(0, 1) and N(2, 1) give N(1, 1/2), and an axis with a slope of 1/2 on that one follows it."""
    site = _gaussian([{"name": "x"}, {"name": "y"}], [0, 0], [[1, 0.5], [0.5, 1]])
    result = call(COMBINE, posteriors=[site, _gaussian([{"name": "x"}], [2], [[1]])])
    yield close("combined_mean", [axis["mean"] for axis in result["axes"]], [1, 0.5])
    yield close("combined_cov", result["cov"], [[0.5, 0.25], [0.25, 0.875]])
    (axis,) = call(COMBINE, posteriors=[_normal_draws(0, 1), _gaussian([{"name": "x"}], [1], [[1]])])["axes"]
    yield close("reweighted_draws", [axis["mean"], axis["std"]], [0.5, math.sqrt(0.5)], atol=_DRAWS_ERROR)
    yield refuses("shared_lineage", COMBINE, posteriors=[site, site])


def _tension_test() -> Iterator[Check]:
    """0 ± 3 and 10 ± 4 are 2σ apart."""
    far = _gaussian([{"name": "x"}], [10], [[16]])
    yield close(
        "gaussian_tension",
        call(TENSION, first=_gaussian([{"name": "x"}], [0], [[9]]), second=far)["sigma"],
        2,
    )
    yield close(
        "tension_of_draws",
        call(TENSION, first=far, second=_normal_draws(0, 3))["sigma"],
        2,
        atol=_DRAWS_ERROR,
    )


def _join_test(folder: Path) -> Iterator[Check]:
    """Blocks keep their own moments, and gain no correlation."""
    site = _gaussian([{"name": "x"}, {"name": "y"}], [1, 2], [[1, 0.5], [0.5, 2]])
    onset = _gaussian([{"name": "onset"}], [3], [[9]])
    result = call(JOIN, posteriors=[site, onset])
    yield equal("order", [axis["name"] for axis in result["axes"]], ["x", "y", "onset"])
    yield close("block_diagonal", result["cov"], [[1, 0.5, 0], [0.5, 2, 0], [0, 0, 9]])
    ascending = np.arange(_DRAWS)[:, None]
    blocks = [{"kind": "samples", "axes": [{"name": name}], "samples": ascending} for name in "ab"]
    call(JOIN, posteriors=blocks, out=folder)
    paired = call(ADAPT, posterior=folder / "posterior.json", to={"axes": [{"name": "b"}]})
    yield close("draws_keep_their_mean", paired["axes"][0]["mean"], (_DRAWS - 1) / 2)
    samples = np.array(read_json(folder / "posterior.json")["samples"])
    yield close(
        "sorted_draws_stay_uncorrelated", np.corrcoef(samples.T)[0, 1], 0, atol=_MAX_CHANCE_CORRELATION
    )
    yield refuses("duplicate_axis", JOIN, posteriors=[onset, onset])
