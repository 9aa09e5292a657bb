"""A prior as callers state it, in the form of the schema ``prior``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.prior_entry import read_entry
from posterior_skills.approximation.api.prior_spellings import respelt
from posterior_skills.approximation.api.round_file import ROUND_KIND, in_round
from posterior_skills.approximation.priors.kinds import is_whole_turn, turn_start
from posterior_skills.approximation.priors.prior import AxisPrior, Prior, independent_prior, normal_prior
from posterior_skills.approximation.priors.simulations import Simulations
from posterior_skills.approximation.priors.stated import StatedPrior
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.jsonio import inline_or_file, plain
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.covariance import check_covariance, standardise

MIN_EIGENVALUE = 1e-10  # Of the correlation matrix. Below it, a direction counts as fixed.
WHOLE_FIELDS = ("kind", "values", "probabilities")  # In one prior for all axes, these are not split by axis.


def apply_prior(source: Any, simulations: Simulations) -> tuple[Simulations, StatedPrior, tuple[Notice, ...]]:
    """Read a prior from a dict, a list, a JSON file or None, together with the axes' own bounds.

    Returns
    -------
    simulations
        With the prior's periods, each angle in its turn, and only the rows that a round admits.
    prior
        What was said of it.
    notices
        Of the rows that were set aside.
    """
    document, origin = inline_or_file(plain(source), "prior") if source is not None else ({}, "prior")
    if isinstance(document, dict) and document.get("kind") == ROUND_KIND:
        return in_round(document, origin, simulations)
    document = _checked(document, origin)
    joint = _joint_normal(document, simulations.axes) if "covariance" in document else None
    if joint is not None:
        document = {field: document[field] for field in ("low", "high") if field in document}
    entries = zip(_entries(document, simulations.axes), simulations.axes, simulations.theta.T, strict=True)
    axes, priors = zip(*(read_entry(*each) for each in entries), strict=True)
    low, high = np.array([axis.bounds for axis in axes]).T
    if joint is not None:
        return simulations._replace(axes=axes), StatedPrior(low, high, _cut(joint, axes, low, high)), ()

    known, theta = {column: prior for column, prior in enumerate(priors) if prior}, simulations.theta
    for column, prior in known.items():
        low[column], high[column] = prior.low, prior.high
    angles = [column for column, axis in enumerate(axes) if _is_turn(axis, known.get(column))]
    if angles:
        theta = theta.copy()
        for column in angles:
            theta[:, column] = _in_turn(theta[:, column], axes[column])
    density = independent_prior(priors) if len(known) == len(axes) else None
    return simulations._replace(axes=axes, theta=theta), StatedPrior(low, high, density, known), ()


def _checked(document: Any, origin: str) -> Any:
    """The document with the schema's spellings. An object of entries by name becomes a list."""
    if isinstance(document, dict) and document and all(isinstance(each, dict) for each in document.values()):
        document = [entry | {"name": name} for name, entry in document.items()]
    if isinstance(document, list):
        document = [respelt(entry, f"{origin}[{index}]") or {} for index, entry in enumerate(document)]
        for index, entry in enumerate(document):
            check_schema(entry, "prior-axis", f"{origin}[{index}]")
        return document
    document = respelt(document, origin)
    check_schema(document, "prior", origin)
    return document


def _entries(document: Any, axes: Sequence[AxisSpec]) -> list[JsonObject]:
    """An entry for each axis, empty where nothing is said."""
    if isinstance(document, dict):
        by_axis = {
            field: _vector(document, field, len(axes)) for field in document if field not in WHOLE_FIELDS
        }
        shared = {field: document[field] for field in WHOLE_FIELDS if field in document}
        return [
            shared | plain({field: each[index] for field, each in by_axis.items()})
            for index in range(len(axes))
        ]
    names, given = [axis.name for axis in axes], [entry["name"] for entry in document if "name" in entry]
    if not given:
        if len(document) != len(axes):
            message = f"The prior has {len(document)} entries, for the {len(axes)} columns {listing(names)}."
            raise InputError("wrong_shape", message, "Give one for each column, or give each entry a name.")
        return list(document)
    if len(set(given)) < len(document) or not set(given) <= set(names):
        message = (
            f"The prior's {len(document)} entries name {listing(given)}, and theta has {listing(names)}."
        )
        raise InputError(
            "invalid_prior", message, "Name every entry after a different parameter, or name none."
        )
    by_name = dict(zip(given, document, strict=True))
    return [by_name.get(name, {}) for name in names]


def _vector(document: JsonObject, field: str, size: int) -> Floats:
    """A field with one number for each axis, or one for all; NaN where null or absent."""
    values = to_floats(document.get(field), f"prior.{field}")
    if values.ndim == 0:
        return np.full(size, values)
    require_shape(
        values, (size,), f"prior.{field}", f"Give one entry for each of the {size} columns of theta."
    )
    return values


def _joint_normal(document: JsonObject, axes: Sequence[AxisSpec]) -> Prior:
    size, logarithmic = len(axes), document["kind"] == "lognormal"
    mean_field = "log_mean" if logarithmic else "mean"
    mean, covariance = (
        _vector(document, mean_field, size),
        to_floats(document["covariance"], "prior.covariance"),
    )
    require_finite(mean, f"prior.{mean_field}")
    require_shape(covariance, (size, size), "prior.covariance", "Give a row and a column for each axis.")
    require_finite(covariance, "The prior's spread")
    scale, correlation = standardise(check_covariance(covariance, [axis.name for axis in axes]).cov)
    if scale.min() <= 0 or np.linalg.eigvalsh(correlation).min() < MIN_EIGENVALUE:
        hint = "Give positive spreads, and leave fixed parameters out of theta."
        raise InputError("invalid_prior", "The prior has no spread in some direction.", hint)
    return normal_prior(mean, scale, correlation, logarithmic)


def _cut(joint: Prior, axes: Sequence[AxisSpec], low: Floats, high: Floats) -> Prior:
    if negative := [
        axis.name for axis, start, end in zip(axes, joint.low, high, strict=True) if end <= start
    ]:
        message = f"The prior of {listing(negative)} is log-normal, but ends at or below zero."
        raise InputError("invalid_prior", message, "Give a positive high.")
    return joint.within(low, high)


def _is_turn(axis: AxisSpec, prior: AxisPrior | None) -> bool:
    """Whether an axis is an angle that is given in one turn, and not on a line or on an arc."""
    if axis.period is None:
        return False
    if np.isfinite(axis.bounds).all():
        return is_whole_turn(*axis.bounds, axis.period)
    return prior is None


def _in_turn(draws: Floats, axis: AxisSpec) -> Floats:
    """Angles outside their turn are brought into it. Without bounds, any one turn may be theirs."""
    assert axis.period is not None
    if not np.isfinite(axis.bounds).any() and np.ptp(draws) <= axis.period:
        return draws
    start = turn_start(draws, *axis.bounds, axis.period)
    end = min(axis.bounds[1], start + axis.period)
    return np.where((draws >= start) & (draws <= end), draws, start + (draws - start) % (end - start))
