"""Known answers for the summarization skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.summary.operation import SUMMARIZE


def _chain(path: Path, sampler: str, x: Floats, **more: Floats) -> list[Path]:
    """A CosmoSIS file whose posterior is N(0, 1), with an evidence of 1."""
    columns = {"test--x": x, "prior": np.zeros(len(x)), "post": -(x**2 + np.log(2 * np.pi)) / 2, **more}
    header = "\t".join(columns) + f"\nsampler={sampler}\nn_varied=1"
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter="\t", header=header, comments="#")
    return [path]


def self_test(folder: Path) -> Iterator[Check]:
    """Three samplers give one posterior only if each gets its own weights."""
    draws, even = np.random.default_rng(0).standard_normal(4000), np.linspace(-6, 6, 2401)
    chain = _chain(folder / "mcmc.txt", "metropolis", draws)
    result = call(SUMMARIZE, files=chain, out=folder / "out")
    yield close("mcmc_has_equal_weights", result["parameters"][0]["std"], draws.std())
    yield close("hdi", result["parameters"][0]["hdi"], [[-0.9945, 0.9945]], atol=0.08)
    yield equal("converged_is_ok", result["trust"], "ok")
    result = call(SUMMARIZE, files=_chain(folder / "grid.txt", "grid", even), evidence=True)
    yield close("grid_is_weighted_by_its_posterior", result["parameters"][0]["std"], 1, rtol=1e-6)
    yield close("grid_evidence", result["evidence"]["logz"], 0, atol=1e-6)
    nested = _chain(folder / "nested.txt", "nautilus", even, log_weight=-(even**2) / 2)
    yield close(
        "nested_has_its_own_weights", call(SUMMARIZE, files=nested)["parameters"][0]["std"], 1, rtol=1e-6
    )
    drifting = _chain(folder / "drift.txt", "metropolis", draws + np.linspace(0, 20, len(draws)))
    yield equal("drifting_is_unreliable", call(SUMMARIZE, files=drifting)["trust"], "unreliable")
    yield refuses("burn_in_not_applicable", SUMMARIZE, files=nested, burn_in=100)
