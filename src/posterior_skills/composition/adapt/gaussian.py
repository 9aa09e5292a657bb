"""Adapting a Gaussian posterior. All the work is done on its underlying normal."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.composition.adapt.receipt import AdaptationReceipt, make_receipt
from posterior_skills.composition.adapt.spaces import LOG_OF_BASE, AxisMap
from posterior_skills.composition.adapt.units import Conversion
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import LogNormal
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.stats.lognormal import Moments, take_logarithm

MODEL = "joint_log_normal"
_MODEL_HINT = (
    f"Give --transformation-model {MODEL} (transformation_model in Python) if that holds, or adapt draws."
)
_OFFSET_ROUNDING = 1e-12  # Relative. What is left when one unit's offset cancels another's.
_MAX_EXPONENT = 700  # exp() overflows a float at about 709.


class _NormalChange(NamedTuple):
    """What happens to one coordinate of the underlying normal.

    Attributes
    ----------
    affine
        The map that is applied first.
    log_of_base
        If set, a log-normal is then fitted to the moments, and the coordinate becomes its logarithm to the
        base that has this natural logarithm.
    link
        If set, the new axis is the exponential of the coordinate.
    """

    affine: Conversion
    log_of_base: float | None = None
    link: LogNormal | None = None


def adapt_gaussian(
    posterior: GaussianPosterior, maps: Sequence[AxisMap], model: str | None
) -> tuple[GaussianPosterior, AdaptationReceipt | None]:
    """The posterior on the maps' target axes, and the receipt if any number changed."""
    changes = [_normal_change(each) for each in maps]
    fitted = [index for index, change in enumerate(changes) if change.log_of_base]
    exponentiated = [
        index for index, change in enumerate(changes) if change.link and maps[index].changes_space
    ]
    modelled = [maps[index].target.name for index in sorted([*fitted, *exponentiated])]
    if any(each.changes_space for each in maps):
        require_known_model(model)
    if modelled and model is None:
        message = (
            f"Moments alone do not say how {listing(modelled)} changes between linear and log space; "
            f"{MODEL} assumes that the logs are jointly normal with the other axes."
        )
        raise InputError("model_required", message, _MODEL_HINT)
    normal = _changed_normal(posterior.normal, maps, changes, fitted)
    axes = [
        replace(each.mapped_axis(), link=change.link) if change.link else each.mapped_axis()
        for each, change in zip(maps, changes, strict=True)
    ]
    adapted = GaussianPosterior.from_normal(axes, normal, posterior.provenance)
    error = None  # Unknown, if a log-normal was fitted to moments.
    if not fitted:
        error = max((_mass_below_zero(normal.cov[index, index]) for index in exponentiated), default=0.0)
    assumption = _assumption(modelled, is_fitted=bool(fitted))
    return adapted, make_receipt(maps, MODEL if modelled else None, error, assumption)


def require_known_model(model: str | None) -> None:
    """Refuse a transformation model other than the one there is."""
    if model not in (None, MODEL):
        raise InputError(
            "unknown_model", f"The transformation model {model!r} is not supported.", _MODEL_HINT
        )


def _normal_change(mapping: AxisMap) -> _NormalChange:
    source, target, units = mapping.source, mapping.target, mapping.units
    if source.link:
        return _change_of_log_normal(mapping, source.link)
    if affine := mapping.affine():
        return _NormalChange(affine)
    if source.space in LOG_OF_BASE and target.space == "linear":
        to_natural_log = Conversion(LOG_OF_BASE[source.space], math.log(units.factor))
        return _NormalChange(to_natural_log, link=LogNormal(units.offset))
    if source.space == "linear" and target.space in LOG_OF_BASE:
        return _NormalChange(units, log_of_base=LOG_OF_BASE[target.space])
    raise _needs_draws(mapping, source.space)


def _change_of_log_normal(mapping: AxisMap, link: LogNormal) -> _NormalChange:
    """For an axis exp(z) + offset, a unit's factor shifts z. Only without an offset is its log normal."""
    space, units = mapping.target.space, mapping.units
    shift, offset = math.log(units.factor), units.offset + units.factor * link.offset
    if space == "linear":
        return _NormalChange(Conversion(1.0, shift), link=LogNormal(offset))
    if space not in LOG_OF_BASE:
        raise _needs_draws(mapping, "linear")
    if abs(offset) > _OFFSET_ROUNDING * abs(units.offset):
        raise _needs_draws(mapping, "shifted log-normal")
    return _NormalChange(Conversion(1 / LOG_OF_BASE[space], shift / LOG_OF_BASE[space]))


def _needs_draws(mapping: AxisMap, start: str) -> InputError:
    name, space = mapping.source.name, mapping.target.space
    message = f"A Gaussian's axis {name!r} has no exact form going from {start} to {space} space."
    return InputError("needs_draws", message, "Adapt draws instead: they can be put in any space.")


def _changed_normal(
    normal: Moments, maps: Sequence[AxisMap], changes: Sequence[_NormalChange], fitted: list[int]
) -> Moments:
    names, columns = [each.target.name for each in maps], np.array([each.column for each in maps])
    selected = Moments(normal.mean[columns], normal.cov.take(columns, axis=0).take(columns, axis=1))
    changed = _scaled(selected, [change.affine for change in changes], names)
    if not fitted:
        return changed
    natural_logs = take_logarithm(changed, np.array(fitted), names)
    return _scaled(natural_logs, [Conversion(1 / (change.log_of_base or 1.0)) for change in changes], names)


def _scaled(normal: Moments, conversions: Sequence[Conversion], names: Sequence[str]) -> Moments:
    factors, offsets = np.array(conversions).T
    if (factors == 1).all():
        return Moments(normal.mean + offsets, normal.cov)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        mean, cov = normal.mean * factors + offsets, normal.cov * np.outer(factors, factors)
    variances = np.diagonal(cov)
    overflows = ~np.isfinite(mean) | ~np.isfinite(variances)
    underflows = (variances < np.finfo(float).tiny) & (np.diagonal(normal.cov) > 0)
    for code, lost in (("overflow", overflows), ("underflow", underflows)):
        if lost.any():
            culprits = listing(names[index] for index in np.flatnonzero(lost).tolist())
            message = f"In its new unit, {culprits} would {code} a finite float."
            raise InputError(code, message, "Choose a unit nearer its size.")
    return Moments(mean, cov)


def _mass_below_zero(log_variance: float) -> float:
    """Φ(−1 / √(exp σ² − 1)): where a normal with a log-normal's mean and variance is plainly wrong."""
    std_over_mean = math.sqrt(math.expm1(min(log_variance, _MAX_EXPONENT)))
    return math.erfc(1 / std_over_mean / math.sqrt(2)) / 2 if std_over_mean else 0.0


def _assumption(modelled: Sequence[str], is_fitted: bool) -> str:
    if not modelled:
        return "Nothing is assumed: the change is exact for the underlying normal."
    assumed = (
        f"The logs of {listing(modelled)} are jointly normal with the other axes; the result is exact if so."
    )
    if is_fitted:
        return f"{assumed} Moments cannot show whether that holds, so the error is unknown."
    return f"{assumed} The error is the mass below zero if the new mean and cov are read as a normal."
