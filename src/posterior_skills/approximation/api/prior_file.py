"""A prior as callers state it, in the form of the schema ``prior``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.priors.prior import Prior, StatedPrior, normal_prior, uniform_prior
from posterior_skills.approximation.priors.simulations import MAX_MAGNITUDE
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import inline_or_file, plain
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.covariance import check_covariance

LOGARITHMIC_KINDS = ("loguniform", "lognormal")
UNIFORM_KINDS = ("uniform", "loguniform")
MIN_EIGENVALUE = 1e-10  # Of the correlation matrix. Below it, a direction counts as fixed.


def read_prior(source: Any, axes: Sequence[AxisSpec]) -> StatedPrior:
    """What is known of the prior from a dict, a JSON file or None, together with the axes' own bounds."""
    low, high = np.array([axis.bounds for axis in axes]).T
    if source is None:
        return StatedPrior(low, high)
    document, origin = inline_or_file(plain(source), "prior")
    check_schema(document, "prior", origin)
    low = np.fmax(low, _vector(document, "low", len(axes)))
    high = np.fmin(high, _vector(document, "high", len(axes)))
    kind = document.get("kind")
    if kind in LOGARITHMIC_KINDS:
        low = np.maximum(low, 0)
    if len(empty := np.flatnonzero(low >= high)):
        index = empty[0]
        message = f"The prior of {axes[index].name!r} runs from {low[index]:g} to {high[index]:g}."
        raise InputError("invalid_prior", message, "Give each low below its high.")
    if kind is None:
        return StatedPrior(low, high)
    density = _uniform(kind, low, high) if kind in UNIFORM_KINDS else _normal(document, axes)
    return StatedPrior(low, high, density.within(low, high))


def _vector(document: JsonObject, field: str, size: int) -> Floats:
    """A field with one number for each axis, or one for all; NaN where null or absent."""
    values = to_floats(document.get(field), f"prior.{field}")
    if values.ndim == 0:
        return np.full(size, values)
    require_shape(
        values, (size,), f"prior.{field}", f"Give one entry for each of the {size} columns of theta."
    )
    return values


def _uniform(kind: str, low: Floats, high: Floats) -> Prior:
    logarithmic = kind in LOGARITHMIC_KINDS
    if not np.isfinite([low, high]).all() or (logarithmic and low.min() <= 0):
        needs = "finite and positive" if logarithmic else "finite"
        message = f"A {kind} prior needs {needs} bounds."
        raise InputError("invalid_prior", message, "Give low and high for every axis.")
    return uniform_prior(low, high, logarithmic)


def _normal(document: JsonObject, axes: Sequence[AxisSpec]) -> Prior:
    size, logarithmic = len(axes), document["kind"] in LOGARITHMIC_KINDS
    mean_field, sd_field = ("log_mean", "log_sd") if logarithmic else ("mean", "sd")
    mean = _vector(document, mean_field, size)
    require_finite(mean, f"prior.{mean_field}")
    if "covariance" in document:
        covariance = to_floats(document["covariance"], "prior.covariance")
        require_shape(covariance, (size, size), "prior.covariance", "Give a row and a column for each axis.")
    else:
        covariance = np.diag(_vector(document, sd_field, size).clip(0, MAX_MAGNITUDE) ** 2)
    require_finite(covariance, "The prior's spread")
    covariance, _ = check_covariance(covariance, [axis.name for axis in axes])
    scale = np.sqrt(np.diag(covariance))
    if scale.min() <= 0 or np.linalg.eigvalsh(covariance / np.outer(scale, scale)).min() < MIN_EIGENVALUE:
        hint = "Give positive spreads, and leave fixed parameters out of theta."
        raise InputError("invalid_prior", "The prior has no spread in some direction.", hint)
    return normal_prior(mean, covariance, logarithmic)
