"""Recomputing and replaying the affine fit that a trace claims, with the code that ``fit`` uses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import AffineFit, AffineMap, train_affine
from posterior_skills.arrays import require_shape
from posterior_skills.contract.checks import Check, close, skipped
from posterior_skills.contract.findings import Findings
from posterior_skills.errors import Notice
from posterior_skills.validation.traces.parameters import Leaves, is_number
from posterior_skills.validation.traces.trace import Trace

TOLERANCE = 1e-9  # Far above rounding, yet enough to tell the harness's 120 steps from 119.
MAX_STEPS = 1_000_000
MAX_COLUMNS = 2000  # A replay factorises a square matrix of this size.
# Bounds on the rounding error of a residual, relative to the root mean square of theta.
_ZERO_RESIDUAL = 1e-10  # A residual below this is as good as zero.
_RESIDUAL_ROUNDING = 1e-14


@dataclass(frozen=True)
class ClaimedFit:
    """A fit as its trace claims it, with its simulations.

    Attributes
    ----------
    theta, x
        The parameters (n, d) and the data (n, dx) of the simulations.
    before, after
        The map from x to the posterior mean, at the start and at the end of training.
    fields
        The whole trace.
    """

    theta: Floats
    x: Floats
    before: AffineMap
    after: AffineMap
    fields: JsonObject

    @classmethod
    def of(cls, trace: Trace, theta: Floats, x: Floats) -> "ClaimedFit":
        """The fit in a trace whose parameters are ``weights`` and ``bias``."""

        def affine_map(leaves: Leaves) -> AffineMap:
            weights, bias = leaves[("weights",)], leaves[("bias",)]
            hint = "They must fit the simulation pairs."
            require_shape(weights, (theta.shape[1], x.shape[1]), "weights", hint)
            require_shape(bias, (theta.shape[1],), "bias", hint)
            return AffineMap(weights, bias)

        return cls(theta, x, affine_map(trace.before), affine_map(trace.after), trace.fields)

    @property
    def made_by_our_fit(self) -> bool:
        """Whether the trace has the fields by which ``fit`` marks its own."""
        return self.fields.get("model") == "affine" and "loss_history" in self.fields


def check_losses(fit: ClaimedFit) -> Iterator[Check]:
    """Check that each loss is the mean squared error of its map."""
    scale = math.sqrt(np.mean(fit.theta**2))
    for name, model in (("loss_before", fit.before), ("loss_after", fit.after)):
        loss = model.loss(fit.theta, fit.x)
        # An error e in the residuals moves the loss by about e·√loss, which matters where it is small.
        tolerance = (_ZERO_RESIDUAL * scale) ** 2 + _RESIDUAL_ROUNDING * scale * math.sqrt(loss)
        yield close(name, fit.fields[name], loss, atol=tolerance, level="recomputed")


def replay_training(fit: ClaimedFit) -> Findings:
    """Train again from the recorded start, and compare the outcome with the trace."""
    if not (is_number(fit.fields.get("learning_rate")) and is_number(fit.fields.get("steps"))):
        yield skipped("replay", "The trace does not give both learning_rate and steps.", "replayed")
        return
    rate, steps = fit.fields["learning_rate"], fit.fields["steps"]
    if steps > MAX_STEPS or fit.x.shape[1] > MAX_COLUMNS:
        why = f"A replay takes at most {MAX_STEPS:,} steps and {MAX_COLUMNS} columns of x."
        yield skipped("replay", why, "replayed")
        return
    chooses_own_rate = fit.fields.get("optimizer") == "whitened_gradient_descent"
    replayed = train_affine(fit.theta, fit.x, None if chooses_own_rate else rate, int(steps), fit.before)
    yield _check_parameters(fit, replayed.after)
    yield close("replay_learning_rate", rate, replayed.learning_rate, level="replayed")
    if fit.made_by_our_fit:
        yield _check_history(fit.fields["loss_history"]["affine"], replayed)
    if fit.before.matrix.any():
        message = "Training did not start from zero, and a start can be chosen to give any end."
        yield Notice("chosen_start", message, "Judge it by the fall of its loss, not by where it ended.")


def _check_parameters(fit: ClaimedFit, replayed: AffineMap) -> Check:
    """Each weight is judged by what it adds to the prediction, so the units of x do not matter."""
    input_size = np.append(np.sqrt(np.mean(fit.x**2, axis=0)), 1.0)  # The bias multiplies 1.
    input_size = np.maximum(input_size, 1e-300)  # A column of zeros must not divide by zero.
    largest_term = np.abs(replayed.matrix * input_size).max(axis=1, keepdims=True)
    tolerance = TOLERANCE * largest_term / input_size
    return close("replay_parameters", fit.after.matrix, replayed.matrix, atol=tolerance, level="replayed")


def _check_history(history: JsonObject, replayed: AffineFit) -> Check:
    steps, losses = zip(*replayed.history, strict=True)
    check = close("replay_history", history["step"], steps, level="replayed")
    if check.status == "failed":
        return check
    tolerance = TOLERANCE * replayed.loss_before
    return close("replay_history", history["loss"], losses, atol=tolerance, level="replayed")
