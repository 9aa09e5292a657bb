"""The weights that a sampler wrote."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.weights import are_whole, from_logarithms

GIVEN_WEIGHTS = "the given weights"  # What a caller's array of weights is called, as a column and in replies.
_PRINTING_ERROR = 1e-3  # Of the largest weight: what few digits in a log weight can do to it.
_MAX_TEMPERATURE = 1e6  # No sampler runs so hot, and the new weights would all underflow.


class Weighting(NamedTuple):
    """Weights, where they come from, and the logarithm of a factor that was taken out of them."""

    description: str = "equal"
    weights: Floats | None = None
    log_scale: float = 0.0


def checked_weights(weights: Floats, origin: str) -> Floats:
    """A copy of weights, none of which may be negative."""
    if (negative := np.flatnonzero(weights < 0)).size:
        message = f"{origin} has the negative weight {weights[negative[0]]:g} in row {negative[0] + 1}."
        hint = "Exponentiate log weights, or declare the column a log_weight or a parameter: --column-roles."
        raise InputError("invalid_weights", message, hint)
    return np.array(weights, dtype=np.float64)


def describe_weights(weights: Floats) -> str:
    """What a chain's column of weights holds."""
    return "multiplicity" if are_whole(weights) else "weight"


def cooled(run: SamplePosterior, temperature: float | None, origin: str) -> SamplePosterior:
    """Reweight draws from the posterior to the power 1/`temperature` back to the posterior."""
    if temperature == 1:
        return run
    if (
        temperature is None
        or not 0 < temperature < _MAX_TEMPERATURE
        or run.logpost is None
        or run.weights is None
    ):
        message = f"The temperature of {origin} is given as {temperature}."
        raise InputError("invalid_metadata", message, "It must be a positive number, beside a log posterior.")
    with np.errstate(all="ignore"):
        factors, scale = from_logarithms(run.logpost * (temperature - 1))
        weights, logpost = run.weights * factors, run.logpost * temperature
    weighting = f"{run.origin.weighting}, cooled from temperature {temperature:g}"
    message = f"The chain ran at temperature {temperature:g}, and was reweighted to the posterior."
    notice = Notice("tempered_chain", message, "This costs effective draws; see the effective sample size.")
    return replace(
        run,
        weights=weights,
        logpost=logpost,
        origin=replace(run.origin, weighting=weighting, log_weight_scale=scale),
        notices=(*run.notices, notice),
    )


def require_agreement(columns: Mapping[str, Floats]) -> None:
    """Refuse two columns of weights that differ by more than a factor."""
    with np.errstate(all="ignore"):
        scaled = [each / np.max(each, where=np.isfinite(each), initial=0.0) for each in columns.values()]
    if not np.allclose(scaled[0], scaled[1], atol=_PRINTING_ERROR, equal_nan=True):
        first, second = columns
        message = f"The columns {first!r} and {second!r} give different weights."
        hint = (
            f"Say what one of them is, as in --column-roles '{first}=parameter' or '{first}=ignore'. "
            "If they are to be multiplied, name the earlier one old_weight or old_log_weight."
        )
        raise InputError("ambiguous_weights", message, hint)
