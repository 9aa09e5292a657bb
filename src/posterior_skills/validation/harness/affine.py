"""Recomputing and replaying the affine fit in a harness's attempt, with the code that ``fit`` uses."""

import os
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import AffineMap, draw_normal, train_affine
from posterior_skills.approximation.api.simulations import read_simulations
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.contract.checks import Check, close, equal, skipped
from posterior_skills.contract.findings import Findings, any_failed, guarded
from posterior_skills.errors import Notice
from posterior_skills.io.files import confined
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.strict_json import read_strict_json, require_small
from posterior_skills.stats.covariance import check_covariance, standardise
from posterior_skills.validation.harness.normality import worst_departure
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.worker import Worker
from posterior_skills.validation.traces.consistency import Trace
from posterior_skills.validation.traces.parameters import Leaves, is_number

PAIRS, SAMPLES = "simulation_pairs.json", "approximate_posterior_samples.json"
TOLERANCE = 1e-9
MOST_STEPS = 1_000_000
MOST_COLUMNS = 2000
_LEVEL = "recomputed"


class _Evidence(NamedTuple):
    theta: Floats
    x: Floats
    before: AffineMap
    after: AffineMap
    seed: Any


def check_affine(logs: Path, trace: Trace, scope: Scope, worker: Worker) -> Findings:
    """The checks above ``consistent``, or why they cannot run."""
    if not (trace.before.keys() == trace.after.keys() == {("weights",), ("bias",)}):
        yield skipped("recomputation", "The trace is not of a model that the validator knows.", _LEVEL)
    elif not os.path.lexists(logs / PAIRS):
        yield skipped("recomputation", f"The attempt has no {PAIRS} to recompute from.", _LEVEL)
    elif not scope.allows(_LEVEL):
        yield skipped("recomputation", f"--max-level is {scope.max_level}.", _LEVEL)
    else:
        yield from worker.run(
            partial(_stages, logs.absolute(), trace, scope), "recomputation", _LEVEL, scope.time_limit
        )


def _stages(logs: Path, trace: Trace, scope: Scope) -> Findings:
    def stages() -> Findings:
        evidence = _read(logs, trace)
        checks = [*_losses(evidence, trace), *_draws(logs, evidence, trace.fields)]
        yield from checks
        if not scope.allows("replayed"):
            yield skipped("replay", f"--max-level is {scope.max_level}.", "replayed")
        elif not any_failed(checks):
            yield from guarded("replay_parameters", _replay(evidence, trace.fields), "replayed")

    with confined(scope.given):
        yield from stages()


def _read(logs: Path, trace: Trace) -> _Evidence:
    require_small(logs / PAIRS)
    _, theta, x = read_simulations(str(logs / PAIRS)).succeeded()

    def affine(leaves: Leaves) -> AffineMap:
        weights, bias, hint = leaves["weights",], leaves["bias",], "They must fit the simulation pairs."
        require_shape(weights, (theta.shape[1], x.shape[1]), "weights", hint)
        require_shape(bias, (theta.shape[1],), "bias", hint)
        return AffineMap(weights, bias)

    return _Evidence(theta, x, affine(trace.before), affine(trace.after), read_json(logs / PAIRS).get("seed"))


def _losses(evidence: _Evidence, trace: Trace) -> Iterator[Check]:
    noise = 1e-20 * float(np.mean(evidence.theta**2))
    for name, model in (("loss_before", evidence.before), ("loss_after", evidence.after)):
        found = model.loss(evidence.theta, evidence.x)
        # An error e in the residuals moves a small loss by e·√loss, which is more than its own rounding.
        slack = noise + 1e-4 * (noise * found) ** 0.5
        yield close(name, trace.fields[name], found, atol=slack, level=_LEVEL)


def _draws(logs: Path, evidence: _Evidence, fields: JsonObject) -> Iterator[Check]:
    if not os.path.lexists(logs / SAMPLES):
        yield skipped("samples", f"The attempt has no {SAMPLES}.", _LEVEL)
        return
    document = read_strict_json(logs / SAMPLES)
    observation, draws = (to_floats(document[key], key) for key in ("observation", "samples"))
    require_shape(observation, (evidence.x.shape[1],), "observation", "It must fit the simulation pairs.")
    require_shape(draws, (None, evidence.theta.shape[1]), "samples", "They must fit the simulation pairs.")
    require_finite(np.append(draws, observation), "samples and observation")
    yield equal("sample_count", document.get("sample_count", len(draws)), len(draws), _LEVEL)
    mean = evidence.after(observation)
    if "conditioned_mean" in fields:
        terms = np.abs(evidence.after.weights) @ np.abs(observation) + np.abs(evidence.after.bias)
        yield close(
            "conditioned_mean", fields["conditioned_mean"], mean, atol=TOLERANCE * terms, level=_LEVEL
        )
    if "sample_variance" not in fields or len(mean) > MOST_COLUMNS:
        yield skipped("samples", f"It takes a sample_variance, and up to {MOST_COLUMNS} axes.", _LEVEL)
        return
    # The harness records only the simulator's seed, and draws with that seed plus two.
    derived = evidence.seed + 2 if is_number(evidence.seed) else None
    yield from _density(draws, mean, fields, [fields.get("seed"), document.get("seed"), derived])


def _density(draws: Floats, mean: Floats, fields: JsonObject, seeds: list[Any]) -> Iterator[Check]:
    variance = to_floats(fields["sample_variance"], "sample_variance") * np.ones(len(mean))
    cov = to_floats(fields.get("sample_covariance", np.diag(variance)), "sample_covariance")
    require_shape(cov, (len(mean), len(mean)), "sample_covariance", "It must fit the samples.")
    require_finite(cov, "sample_variance")
    cov = check_covariance(cov, [f"theta_{index}" for index in range(len(mean))])[0]
    yield close("sample_variance", variance, np.diagonal(cov), rtol=1e-6, level=_LEVEL)
    feature, size, limit = worst_departure(draws, mean, cov)
    why = f"The samples do not fit the density: their {feature} is off by {size:.3g}, over {limit:.3g}."
    fits = f"Their worst feature, the {feature}, is off by {size:.3g}; chance allows {limit:.3g}."
    yield (
        Check("samples", "passed", fits, _LEVEL) if size <= limit else Check("samples", "failed", why, _LEVEL)
    )
    # The root of a singular covariance, and so its stream, depends on the BLAS.
    if variance.all() and np.linalg.eigvalsh(standardise(cov)[1])[0] > 1e-6:
        ours = fields.get("model") == "affine" and "loss_history" in fields and seeds[0] is not None
        yield from _redraw(
            draws, mean, cov, [seed for seed in seeds if type(seed) is int and seed >= 0], ours
        )


def _redraw(draws: Floats, mean: Floats, cov: Floats, seeds: list[int], ours: bool) -> Iterator[Check]:
    """Another program's seed names no generator. But draws that follow a stream must follow it exactly."""
    std = np.sqrt(np.diagonal(cov))
    slack = 1e-6 * std + TOLERANCE * np.abs(mean)
    for seed in dict.fromkeys(seeds):
        gauss = random.Random(seed).gauss
        streams = [draw_normal(mean, cov, len(draws), np.random.default_rng([seed, 0]))]
        streams += (
            [] if ours else [mean + std * np.reshape([gauss() for _ in range(draws.size)], draws.shape)]
        )
        for stream in streams:
            gaps = np.abs(draws - stream)
            if ours or (gaps <= slack).mean() > 0.7 or (draws.size >= 30 and (gaps <= 0.5 * std).all()):
                yield close("replay_samples", draws, stream, atol=slack, level="replayed")
                return


def _replay(evidence: _Evidence, fields: JsonObject) -> Findings:
    rate, steps = fields.get("learning_rate"), fields.get("steps")
    if not (is_number(rate) and is_number(steps)):
        yield skipped("replay", "The trace does not give both learning_rate and steps.", "replayed")
    elif fields["steps"] > MOST_STEPS or evidence.x.shape[1] > MOST_COLUMNS:
        why = f"A replay takes at most {MOST_STEPS:,} steps and {MOST_COLUMNS} columns of x."
        yield skipped("replay", why, "replayed")
    else:
        whitened = fields.get("optimizer") == "whitened_gradient_descent"
        fit = train_affine(
            evidence.theta, evidence.x, None if whitened else rate, int(fields["steps"]), evidence.before
        )
        # Each weight is judged by what it adds to the prediction, so the units of x do not matter.
        reach = np.append(np.sqrt(np.mean(evidence.x**2, axis=0)), 1.0) + 1e-300
        slack = TOLERANCE * np.abs(fit.after.matrix * reach).max(axis=1, keepdims=True) / reach
        yield close(
            "replay_parameters", evidence.after.matrix, fit.after.matrix, atol=slack, level="replayed"
        )
        yield close("replay_learning_rate", rate, fit.learning_rate, level="replayed")
        if fields.get("model") == "affine" and "loss_history" in fields:
            history = [fields["loss_history"]["affine"][key] for key in ("step", "loss")]
            noise = TOLERANCE * fit.loss_before * np.array([[0], [1]])
            yield close("replay_history", history, np.transpose(fit.history), atol=noise, level="replayed")
        if evidence.before.matrix.any():
            message = "Training did not start from zero, and a start can be chosen to give any end."
            yield Notice("chosen_start", message, "Judge it by the fall of its loss, not by where it ended.")
