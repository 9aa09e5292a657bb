"""Adapting a Gaussian posterior. All the work is done on its underlying normal."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.composition.matching import mapped_axis
from posterior_skills.composition.receipt import AdaptationReceipt, make_receipt
from posterior_skills.composition.spaces import LOG_BASES, AxisMap
from posterior_skills.composition.units import Conversion
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import LogNormal
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.stats.lognormal import Moments, take_logarithm

MODEL = "joint_log_normal"


class _Route(NamedTuple):
    """How an underlying coordinate changes: a linear map, perhaps a fitted logarithm, then a factor."""

    first: Conversion
    fitted: bool = False
    factor: float = 1.0
    link: LogNormal | None = None


def adapt_gaussian(
    posterior: GaussianPosterior, maps: Sequence[AxisMap], model: str | None
) -> tuple[GaussianPosterior, AdaptationReceipt | None]:
    """The posterior on the maps' target axes."""
    names, routes = [each.target.name for each in maps], [_route(each) for each in maps]
    fitted = np.flatnonzero([route.fitted for route in routes])
    exponentiated = [index for index, route in enumerate(routes) if route.link and maps[index].changes_space]
    modelled = [names[index] for index in sorted([*fitted, *exponentiated])]
    if model != MODEL and (modelled or (model is not None and any(each.changes_space for each in maps))):
        raise _model_error(model, modelled)
    columns = np.array([each.column for each in maps])
    normal = Moments(posterior.normal.mean[columns], posterior.normal.cov.take(columns, 0).take(columns, 1))
    normal = _scaled(normal, [route.first for route in routes], names)
    if fitted.size:
        normal = _scaled(
            take_logarithm(normal, fitted, names), [Conversion(route.factor) for route in routes], names
        )
    axes = [mapped_axis(each) for each in maps]
    axes = [
        replace(axis, link=route.link) if route.link else axis
        for axis, route in zip(axes, routes, strict=True)
    ]
    adapted = GaussianPosterior.from_normal(axes, normal, posterior.provenance)
    variances = np.diagonal(normal.cov)[exponentiated].tolist()
    error = None if fitted.size else max(map(_mass_below_zero, variances), default=0.0)
    return adapted, make_receipt(
        maps, MODEL if modelled else None, error, _assumption(modelled, fitted.size > 0)
    )


def _route(mapping: AxisMap) -> _Route:
    source, target, (factor, offset) = mapping.source, mapping.target, mapping.units
    if source.link:
        offset += factor * source.link.offset
        if target.space == "linear":
            return _Route(Conversion(1.0, math.log(factor)), link=LogNormal(offset))
        if target.space in LOG_BASES and abs(offset) <= 1e-12 * abs(mapping.units.offset):
            base = LOG_BASES[target.space]
            return _Route(Conversion(1 / base, math.log(factor) / base))
    elif affine := mapping.affine():
        return _Route(affine)
    elif source.space in LOG_BASES and target.space == "linear":
        return _Route(Conversion(LOG_BASES[source.space], math.log(factor)), link=LogNormal(offset))
    elif source.space == "linear" and target.space in LOG_BASES:
        return _Route(mapping.units, fitted=True, factor=1 / LOG_BASES[target.space])
    kind = "shifted log-normal" if source.link and target.space != "logit" else source.space
    message = (
        f"A Gaussian's axis {source.name!r} has no exact form going from {kind} to {target.space} space."
    )
    raise InputError("needs_draws", message, "Adapt draws instead: they can be put in any space.")


def _model_error(model: str | None, modelled: Sequence[str]) -> InputError:
    hint = (
        f"Give --transformation-model {MODEL} (transformation_model in Python) if that holds, or adapt draws."
    )
    if model is not None:
        return InputError("unknown_model", f"The transformation model {model!r} is not supported.", hint)
    message = (
        f"Moments alone do not say how {listing(modelled)} changes between linear and log space; "
        f"{MODEL} assumes that the logs are jointly normal with the other axes."
    )
    return InputError("model_required", message, hint)


def _scaled(normal: Moments, changes: Sequence[Conversion], names: Sequence[str]) -> Moments:
    factors, offsets = np.array(changes).T
    if (factors == 1).all():
        return Moments(normal.mean + offsets, normal.cov)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        mean, cov = normal.mean * factors + offsets, normal.cov * np.outer(factors, factors)
    variances = np.diagonal(cov)
    underflow = (variances < np.finfo(float).tiny) & (np.diagonal(normal.cov) > 0)
    for code, lost in (("overflow", ~np.isfinite(mean) | ~np.isfinite(variances)), ("underflow", underflow)):
        if lost.any():
            message = (
                f"In its new unit, {listing(np.array(names)[lost].tolist())} would {code} a finite float."
            )
            raise InputError(code, message, "Choose a unit nearer its size.")
    return Moments(mean, cov)


def _mass_below_zero(log_variance: float) -> float:
    """Φ(−1 / √(exp σ² − 1)): where a normal with a log-normal's mean and variance is plainly wrong."""
    spread = math.sqrt(math.expm1(min(log_variance, 700)))
    return math.erfc(1 / spread / math.sqrt(2)) / 2 if spread else 0.0


def _assumption(modelled: Sequence[str], fitted: bool) -> str:
    if not modelled:
        return "Nothing is assumed: the change is exact for the underlying normal."
    assumed = (
        f"The logs of {listing(modelled)} are jointly normal with the other axes; the result is exact if so."
    )
    if fitted:
        return f"{assumed} Moments cannot show whether that holds, so the error is unknown."
    return f"{assumed} The error is the mass below zero if the new mean and cov are read as a normal."
