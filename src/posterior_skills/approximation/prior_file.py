"""A prior as callers state it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.design import Stated
from posterior_skills.approximation.priors import Prior, normal_prior, uniform_prior
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.covariance import check_covariance


def read_prior(source: Any, axes: Sequence[AxisSpec]) -> Stated:
    """What is known of the prior from JSON, a JSON file or None, together with the axes' own bounds."""
    low, high = np.array([axis.bounds for axis in axes]).T
    if source is None:
        return Stated(low, high)
    document, origin = inline_or_file(source, "prior")
    check_schema(document, "prior", origin)
    low, high = (
        np.fmax(low, _vector(document, "low", len(axes))),
        np.fmin(high, _vector(document, "high", len(axes))),
    )
    if document.get("kind") in ("lognormal", "loguniform"):
        low = np.maximum(low, 0)
    if not (low < high).all():
        index = int(np.argmin(low < high))
        message = f"The prior of {axes[index].name!r} runs from {low[index]:g} to {high[index]:g}."
        raise InputError("invalid_prior", message, "Give each low below its high.")
    density = _density(document, low, high, [axis.name for axis in axes]) if "kind" in document else None
    return Stated(low, high, density and density.within(low, high))


def _vector(document: JsonObject, field: str, size: int) -> Floats:
    """A field with one number for each axis, or one for all; NaN where null or absent."""
    values = to_floats(document.get(field), f"prior.{field}")
    values = values if values.ndim else np.full(size, values)
    require_shape(
        values, (size,), f"prior.{field}", f"Give one entry for each of the {size} columns of theta."
    )
    return values


def _density(document: JsonObject, low: Floats, high: Floats, names: list[str]) -> Prior:
    kind, size = document["kind"], len(names)
    logarithmic = kind.startswith("log")
    if kind.endswith("uniform"):
        if not np.isfinite([low, high]).all() or (logarithmic and low.min() <= 0):
            needs = "finite and positive" if logarithmic else "finite"
            raise InputError(
                "invalid_prior", f"A {kind} prior needs {needs} bounds.", "Give low and high for every axis."
            )
        return uniform_prior(low, high, logarithmic)
    centre, spread = ("log_mean", "log_sd") if logarithmic else ("mean", "sd")
    mean = _vector(document, centre, size)
    require_finite(mean, f"prior.{centre}")
    if "covariance" in document:
        covariance = to_floats(document["covariance"], "prior.covariance")
        require_shape(covariance, (size, size), "prior.covariance", "Give a row and a column for each axis.")
    else:
        covariance = np.diag(_vector(document, spread, size).clip(0, 1e150) ** 2)
    require_finite(covariance, "The prior's spread")
    covariance = check_covariance(covariance, names)[0]
    scale = np.sqrt(np.diag(covariance))
    if scale.min() <= 0 or np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < 1e-10:
        message = "The prior has no spread in some direction."
        raise InputError(
            "invalid_prior", message, "Give positive spreads, and leave fixed parameters out of theta."
        )
    return normal_prior(mean, covariance, logarithmic)
