"""Known answers for the summarization skill."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI
from posterior_skills.summary.api.paper_selftest import paper_test
from posterior_skills.summary.operations import SUMMARIZE

_SEED = 0
_DRAWS = 10_000
_NORMAL_HDI = 0.9945  # The half-width of the central 68% of a standard normal.
_BEYOND_ONE = 0.158655  # The probability that a standard normal exceeds 1.
_HDI_TOLERANCE = 0.12  # Five times the root mean square error of the worse end, over 20 seeds.


def _write_run(path: Path, sampler: str, x: Floats, **other_columns: Floats) -> list[Path]:
    """A CosmoSIS file whose posterior is N(0, 1), with an evidence of 1."""
    columns = {
        "test--x": x,
        "prior": np.zeros(len(x)),
        "post": -(x**2) / 2 - HALF_LOG_TWO_PI,
        **other_columns,
    }
    header = "\t".join(columns) + f"\nsampler={sampler}\nn_varied=1"
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter="\t", header=header, comments="#")
    return [path]


def self_test(folder: Path) -> Iterator[Check]:
    """Three samplers give one posterior only if each gets its own weights."""
    draws, nodes = np.random.default_rng(_SEED).standard_normal(_DRAWS), np.linspace(-6, 6, 2401)

    chain = _write_run(folder / "mcmc.txt", "metropolis", draws)
    result = call(SUMMARIZE, files=chain, out=folder / "out")
    (parameter,) = result["parameters"]
    yield close("mcmc_has_equal_weights", parameter["std"], draws[result["burn_in"]["steps"] :].std())
    yield close("hdi", parameter["hdi"], [[-_NORMAL_HDI, _NORMAL_HDI]], atol=_HDI_TOLERANCE)
    yield equal("converged_is_ok", result["trust"], "ok")

    result = call(SUMMARIZE, files=chain, derive=["y = exp(x)"], probability=["y > e", "x > 9"])
    above_one, never = result["probabilities"]
    yield close("derived_median", result["parameters"][1]["median"], math.exp(parameter["median"]), rtol=1e-6)
    yield close("probability", above_one["probability"], _BEYOND_ONE, atol=5 * above_one["error"])
    yield close(
        "probability_error", above_one["error"], math.sqrt(_BEYOND_ONE * (1 - _BEYOND_ONE) / _DRAWS), rtol=0.2
    )
    yield close("probability_limit", never["limit"], -math.log(0.05) / _DRAWS, rtol=0.3)
    yield refuses("invalid_expression", SUMMARIZE, files=chain, derive=["y = open('file')"])

    result = call(SUMMARIZE, files=_write_run(folder / "grid.txt", "grid", nodes), evidence=True)
    yield close("grid_is_weighted_by_its_posterior", result["parameters"][0]["std"], 1, rtol=1e-6)
    yield close("grid_evidence", result["evidence"]["logz"], 0, atol=1e-6)

    nested = _write_run(folder / "nested.txt", "nautilus", nodes, log_weight=-(nodes**2) / 2)
    result = call(SUMMARIZE, files=nested)
    yield close("nested_has_its_own_weights", result["parameters"][0]["std"], 1, rtol=1e-6)
    yield refuses("burn_in_not_applicable", SUMMARIZE, files=nested, burn_in=100)

    drifting = _write_run(folder / "drift.txt", "metropolis", draws + np.linspace(0, 20, _DRAWS))
    yield equal("drifting_is_unreliable", call(SUMMARIZE, files=drifting)["trust"], "unreliable")
    yield from paper_test(folder)
