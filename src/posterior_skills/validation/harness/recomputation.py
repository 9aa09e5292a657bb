"""Reading the simulations and the draws of an attempt whose model is affine, and checking its fit on them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.approximation.api.simulations import load_simulations
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.contract.checks import Check, equal, skipped
from posterior_skills.contract.findings import Findings, any_failed, guarded
from posterior_skills.io.files import confined
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.strict_json import read_strict_json, require_small
from posterior_skills.validation.harness.affine import ClaimedFit, check_losses, replay_training
from posterior_skills.validation.harness.draws import check_conditioned_mean, check_draws
from posterior_skills.validation.harness.layout import PAIRS, SAMPLES
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.traces.trace import Trace

_SEED_OFFSET = 2  # The harness records only the simulator's seed, and draws with that seed plus two.


def is_affine(trace: Trace) -> bool:
    """Whether the parameters are those of an affine map."""
    return trace.before.keys() == trace.after.keys() == {("weights",), ("bias",)}


def recompute_affine(logs: Path, trace: Trace, scope: Scope) -> Findings:
    """Recompute the losses and test the draws, and then replay the training."""
    with confined(scope.given):
        require_small(logs / PAIRS)
        _, theta, x, _ = load_simulations(logs / PAIRS).pairs.succeeded()
        simulator_seed = read_json(logs / PAIRS).get("seed")
        fit = ClaimedFit.of(trace, theta, x)
        checks = [*check_losses(fit), *_check_samples_file(logs / SAMPLES, fit, simulator_seed)]
    yield from checks
    if not scope.allows("replayed"):
        yield scope.not_wanted("replay", "replayed")
    elif not any_failed(checks):
        yield from guarded("replay_parameters", replay_training(fit), "replayed")


def _check_samples_file(path: Path, fit: ClaimedFit, simulator_seed: Any) -> Iterator[Check]:
    if not os.path.lexists(path):
        yield skipped("samples", f"The attempt has no {path.name}.", "recomputed")
        return
    document = read_strict_json(path)
    observation = to_floats(document["observation"], "observation")
    draws = to_floats(document["samples"], "samples")
    require_shape(observation, (fit.x.shape[1],), "observation", "It must fit the simulation pairs.")
    require_shape(draws, (None, fit.theta.shape[1]), "samples", "They must fit the simulation pairs.")
    require_finite(np.append(draws, observation), "samples and observation")
    yield equal("sample_count", document.get("sample_count", len(draws)), len(draws), "recomputed")
    yield from check_conditioned_mean(fit, observation)
    seeds = [fit.fields.get("seed"), document.get("seed")]
    if type(simulator_seed) is int:
        seeds.append(simulator_seed + _SEED_OFFSET)
    yield from check_draws(
        fit, observation, draws, [seed for seed in seeds if type(seed) is int and seed >= 0]
    )
