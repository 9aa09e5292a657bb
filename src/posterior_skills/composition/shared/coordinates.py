"""Putting the axes that posteriors share into one unit and space, with the maps of ``adapt``."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.composition.adapt.adaptation import apply_maps
from posterior_skills.composition.adapt.gaussian import MODEL
from posterior_skills.composition.adapt.matching import positional_maps
from posterior_skills.composition.adapt.spaces import LOG_OF_BASE, AxisMap
from posterior_skills.composition.adapt.units import conversion
from posterior_skills.composition.shared.draws import as_draws
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior

_SAME_PERIOD = 1e-3  # Relative, so that 6.283 passes for 2π.


def with_common_declarations(
    posteriors: Sequence[AnyPosterior], names: Sequence[str]
) -> tuple[list[AnyPosterior], list[Notice]]:
    """The posteriors with the unit and period that any of them declares for these axes. No number changes."""
    axes = [{axis.name: axis for axis in posterior.axes} for posterior in posteriors]
    assumed = []
    for name in names:
        holders = [own for own in axes if name in own]
        unit = _declared_unit([own[name] for own in holders])
        for own in holders:
            if unit and not own[name].unit:
                own[name] = replace(own[name], unit=unit)
                assumed.append(f"{name} in {unit}")
        periods = _periods([own[name] for own in holders])
        for own, period in zip(holders, periods, strict=True):
            own[name] = replace(own[name], period=period)
    declared = [
        replace(posterior, axes=tuple(own.values())) for posterior, own in zip(posteriors, axes, strict=True)
    ]
    message = f"An input states no unit, and was taken to have another's: {listing(dict.fromkeys(assumed))}."
    notice = Notice("unit_assumed", message, "If it has not, declare its unit with `adapt --source`.")
    return declared, [notice] if assumed else []


def _declared_unit(axes: Sequence[AxisSpec]) -> str:
    """The unit for those that state none."""
    name, units = axes[0].name, list(dict.fromkeys(axis.unit for axis in axes if axis.unit))
    conversions = {conversion(unit, units[0]) for unit in units}
    if None in conversions:
        message = f"The inputs give {name!r} the units {listing(units)}, which are not known to convert."
        raise InputError(
            "unit_mismatch", message, "If they are different quantities, rename one with `adapt`."
        )
    if len(conversions) > 1 and not all(axis.unit for axis in axes):
        message = f"One input states no unit for {name!r}, and the others have {listing(units)}."
        raise InputError("unit_mismatch", message, "Declare its unit with `adapt --source`.")
    return units[0] if units else ""


def _periods(axes: Sequence[AxisSpec]) -> list[float | None]:
    """Each axis's period in its own unit, if any of them has one."""
    stated = next((axis for axis in axes if axis.period), None)
    if stated is None or stated.period is None:
        return [None] * len(axes)
    periods: list[float | None] = []
    for axis in axes:
        period = stated.period * axis_map(stated, axis).units.factor
        if axis.period and not math.isclose(axis.period, period, rel_tol=_SAME_PERIOD):
            message = f"The inputs give {axis.name!r} the periods {period:g} and {axis.period:g}."
            raise InputError("periodic_axis", message, "Declare each one's unit with `adapt --source`.")
        periods.append(period)
    return periods


def first_axes(posteriors: Sequence[AnyPosterior]) -> dict[str, AxisSpec]:
    """Each axis as the first posterior to have it declares it."""
    return {axis.name: axis for posterior in reversed(posteriors) for axis in posterior.axes}


def common_axes(posteriors: Sequence[AnyPosterior], names: Sequence[str]) -> dict[str, AxisSpec]:
    """The unit and space to work in: the first input's, or linear if the spaces differ by more than a factor.

    So the order of the inputs changes the coordinates by a factor and an offset at most.
    """
    spaces: dict[str, set[str]] = {name: set() for name in names}
    for posterior in posteriors:
        for axis in posterior.axes:
            spaces.get(axis.name, set()).add(axis.space)
    first = first_axes(posteriors)
    return {
        name: AxisSpec(
            name,
            first[name].unit,
            first[name].space if len(found) == 1 or found <= LOG_OF_BASE.keys() else "linear",
        )
        for name, found in spaces.items()
    }


def axis_map(source: AxisSpec, target: AxisSpec) -> AxisMap:
    """The map of one axis to another's unit and space."""
    return positional_maps([source], [0], [AxisSpec(source.name, target.unit, target.space)], True)[0]


def converted(
    posterior: AnyPosterior, targets: Mapping[str, AxisSpec], rng: np.random.Generator
) -> AnyPosterior:
    """The posterior with the axes of these names in the unit and space given.

    A Gaussian stays one where that is exact: going from log to linear space, it becomes log-normal.
    """
    maps = [
        axis_map(axis, targets.get(axis.name, axis))._replace(column=column)
        for column, axis in enumerate(posterior.axes)
    ]
    if all(each.source == each.target for each in maps):
        return posterior
    if isinstance(posterior, GaussianPosterior) and not all(map(_is_exact_for_gaussian, maps)):
        return converted(as_draws(posterior, rng), targets, rng)
    try:
        return apply_maps(posterior, maps, MODEL)[0]  # type: ignore[type-var]
    except InputError as error:
        if error.code not in ("overflow", "underflow"):
            raise
        hint = "Inputs in different spaces meet in linear space. Put them all in log space, with `adapt`."
        raise InputError(error.code, error.message, hint) from error


def _is_exact_for_gaussian(mapping: AxisMap) -> bool:
    source, target = mapping.source, mapping.target
    if mapping.affine():
        return True
    if source.link:
        return target.space in LOG_OF_BASE and not source.link.offset
    return source.space in LOG_OF_BASE and target.space == "linear"
