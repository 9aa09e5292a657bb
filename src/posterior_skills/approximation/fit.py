"""The ``fit`` operation."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine import (
    DEFAULT_STEPS,
    AffineFit,
    AffineMap,
    draw_normal,
    train_affine,
)
from posterior_skills.approximation.simulations import read_observation, read_simulations
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.requests import resolve_request
from posterior_skills.documents.jsonio import plain
from posterior_skills.documents.outputs import Outputs
from posterior_skills.documents.posterior import Provenance, SamplePosterior, source_id
from posterior_skills.documents.posterior_file import write_posterior
from posterior_skills.documents.trust import Trust, doubtful, trust_to_json, unreliable, worst


class Fitted(NamedTuple):
    """The draws for one observation, and the trace of the training behind them."""

    posterior: SamplePosterior
    observation: Floats
    trace: JsonObject


def _compute(request: JsonObject) -> Outcome[Fitted]:
    given = read_simulations(request["simulations"])
    axes, theta, x = given.succeeded()
    observation = read_observation(request["observation"], x.shape[1])
    fit = train_affine(theta, x, request.get("learning_rate"), request.get("steps", DEFAULT_STEPS))
    variance = request.get("sample_variance")
    mean, cov = fit.after(observation), fit.residual_cov if variance is None else variance * np.eye(len(axes))
    samples = draw_normal(mean, cov, request["sample_count"], np.random.default_rng(request["seed"]))
    trust = worst(_findings(fit, observation))
    receipt = {"operation": "fit", "model": "affine", "simulations": len(x)}
    provenance = Provenance(trust, (receipt,), (source_id([], theta[:1000], x[:1000], observation),))
    trace = _trace(fit, mean, cov, request)
    result = {
        "model": "affine",
        **trust_to_json(trust),
        "n_simulations": len(x),
        "n_failed": len(given.x) - len(x),
        "sample_count": len(samples),
        **{key: trace[key] for key in ("steps", "loss_before", "loss_after", "optimizer_state_changed")},
        "parameters": [
            {"name": axis.name, "mean": centre, "std": spread}
            for axis, centre, spread in zip(axes, mean, np.sqrt(np.diagonal(cov)), strict=True)
        ],
    }
    fitted = Fitted(SamplePosterior(axes, samples, provenance=provenance), observation, trace)
    return Outcome(result, fitted, trust.reasons, resolved={"steps": fit.steps})


def _findings(fit: AffineFit, observation: Floats) -> Iterator[Trust]:
    hint = "Raise the steps, or leave the learning rate out so that it is chosen for you."
    remaining = np.abs(fit.after(observation) - fit.optimum(observation))
    if not fit.changed:
        yield unreliable("not_trained", "No parameter moved, so the draws ignore the observation.", hint)
    elif fit.learning_rate > fit.stable_rate and not fit.whitened:
        message = (
            f"Gradient descent diverges at rate {fit.learning_rate:g}; it needs under {fit.stable_rate:.3g}."
        )
        yield unreliable("diverged", message, "Lower the learning rate, or leave it out.")
    elif (remaining > 0.1 * np.sqrt(np.diagonal(fit.residual_cov))).any():
        yield unreliable("not_converged", f"After {fit.steps} steps the mean is still moving.", hint)
    message = "The affine model is right only if the posterior is normal, with a mean linear in x."
    yield doubtful("affine_model", message, "Treat the draws as a rough approximation.")


def _trace(fit: AffineFit, mean: Floats, cov: Floats, request: JsonObject) -> JsonObject:
    def parameters(state: AffineMap) -> JsonObject:
        return {"weights": state.weights, "bias": state.bias}

    return {
        "schema_version": 1,
        "model": "affine",
        "optimizer": "whitened_gradient_descent" if fit.whitened else "gradient_descent",
        "learning_rate": fit.learning_rate,
        "steps": fit.steps,
        "seed": request["seed"],
        "loss_before": fit.loss_before,
        "loss_after": fit.loss_after,
        "params_before": parameters(fit.before),
        "params_after": parameters(fit.after),
        "optimizer_state_changed": fit.changed,
        "conditioned_mean": mean,
        "sample_variance": request.get("sample_variance", np.diagonal(cov)),
        "sample_covariance": cov,
    }


def _samples_json(fitted: Fitted) -> JsonObject:
    samples = fitted.posterior.samples
    return {
        "schema_version": 1,
        "seed": fitted.trace["seed"],
        "sample_count": len(samples),
        "observation": fitted.observation,
        "samples": samples,
    }


def _write(fitted: Fitted, request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder:
        write_posterior(fitted.posterior, outputs)
        outputs.json("training_trace.json", fitted.trace, key="trace")
    if "samples_output" in request:
        outputs.json(Path(request["samples_output"]), _samples_json(fitted), key="samples_output")
    if "trace_output" in request:
        outputs.json(Path(request["trace_output"]), fitted.trace, key="trace_output")


FIT = Operation("fit", _compute, _write)


def fit_affine_posterior(
    simulations: Mapping[str, Any],
    observation: Any,
    learning_rate: float | None = None,
    steps: int | None = None,
    sample_count: int | None = None,
    sample_variance: float | None = None,
    seed: int | None = None,
) -> JsonObject:
    """Fit the affine model and draw from it. An argument that is None has its default in ``fit``.

    Returns
    -------
    dict
        ``schema_version``, ``seed``, ``sample_count``, ``observation``, ``samples`` and ``trace``,
        as plain JSON.
    """
    options = {
        "learning_rate": learning_rate,
        "steps": steps,
        "sample_count": sample_count,
        "sample_variance": sample_variance,
        "seed": seed,
    }
    given = plain({name: value for name, value in options.items() if value is not None})
    request = resolve_request(
        {"simulations": {}, "observation": [], "model": "affine", **given}, FIT.input_schema
    )
    fitted = _compute(request | {"simulations": simulations, "observation": observation}).product
    return dict(plain(_samples_json(fitted) | {"trace": fitted.trace}))
