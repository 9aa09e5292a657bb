"""The prior of one axis, from its entry in a checked document."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.priors import families
from posterior_skills.approximation.priors.kinds import frequencies, is_whole_turn, turn_start
from posterior_skills.approximation.priors.margins import VALUE_TOLERANCE
from posterior_skills.approximation.priors.prior import AxisPrior, uniform_axis
from posterior_skills.arrays import require_finite, to_floats
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import AxisSpec

SIGNED_FIELDS = ("mean", "log_mean", "location")  # All other numbers of a family must be positive.
COMMON_FIELDS = ("kind", "name", "low", "high", "period", "values", "probabilities")
MAX_POISSON_MEAN = 1e7  # Its counts are listed.


class _Family(NamedTuple):
    """How to build a continuous family from its bounds and its fields, and where it lives."""

    build: Callable[..., AxisPrior]
    fields: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf


_CONTINUOUS = {
    "uniform": _Family(uniform_axis),
    "loguniform": _Family(lambda low, high: uniform_axis(low, high, logarithmic=True), low=0),
    "gaussian": _Family(families.gaussian, ("mean", "sd")),
    "halfnormal": _Family(lambda low, high, sd: families.gaussian(low, high, 0, sd), ("sd",), 0),
    "lognormal": _Family(families.lognormal, ("log_mean", "log_sd"), 0),
    "gamma": _Family(families.gamma, ("shape", "scale"), 0),
    "inverse_gamma": _Family(families.inverse_gamma, ("shape", "scale"), 0),
    "exponential": _Family(lambda low, high, scale: families.gamma(low, high, 1, scale), ("scale",), 0),
    "beta": _Family(families.beta, ("alpha", "beta"), 0, 1),
    "cauchy": _Family(
        lambda low, high, *rest: families.student_t(low, high, 1, *rest), ("location", "scale")
    ),
    "halfcauchy": _Family(lambda low, high, scale: families.student_t(low, high, 1, 0, scale), ("scale",), 0),
    "student_t": _Family(families.student_t, ("df", "location", "scale")),
    "laplace": _Family(families.laplace, ("location", "scale")),
    "periodic": _Family(uniform_axis),
    "von_mises": _Family(families.von_mises, ("mean", "kappa")),
}
_DISCRETE_FIELDS = {"discrete": (), "bernoulli": ("p",), "poisson": ("mean",)}


def _refuse(axis: AxisSpec, fault: str, hint: str, code: str = "invalid_prior") -> NoReturn:
    raise InputError(code, f"The prior of {axis.name!r} {fault}.", hint)


def read_entry(entry: JsonObject, axis: AxisSpec, draws: Floats) -> tuple[AxisSpec, AxisPrior | None]:
    """The axis with the entry's bounds and period, and its prior if the entry names a kind."""
    entry = {field: value for field, value in entry.items() if value is not None}
    kind = entry.get("kind")
    axis = _bounded(axis, entry.get("low", -math.inf), entry.get("high", math.inf))
    axis = _with_period(axis, entry, draws)
    if kind is None:
        return axis, None
    if kind in _DISCRETE_FIELDS:
        return axis, _discrete(entry, axis, draws)
    family = _CONTINUOUS[kind]
    numbers, slab_axis = _numbers(entry, family.fields, axis), _bounded(axis, family.low, family.high)
    low, high = slab_axis.bounds
    if kind in ("uniform", "loguniform") and (not math.isfinite(high - low) or low == family.low):
        needs = "finite and positive" if kind == "loguniform" else "finite"
        _refuse(axis, f"is {kind}, which needs {needs} bounds", "Give low and high.")
    fills_turn = axis.period is not None and is_whole_turn(low, high, axis.period)
    if kind == "von_mises" and not fills_turn:
        _refuse(axis, "is von Mises, but its bounds are not one period apart", "Give a whole turn.")
    is_turn = fills_turn and kind in ("uniform", "periodic")
    prior = families.periodic(low, high) if is_turn else family.build(low, high, *numbers)
    if "values" not in entry and "probabilities" not in entry:
        return axis, prior
    prior = _with_point_masses(prior, entry, axis)
    return replace(axis, bounds=(prior.low, prior.high)), prior


def _bounded(axis: AxisSpec, low: float, high: float) -> AxisSpec:
    low, high = float(max(axis.bounds[0], low)), float(min(axis.bounds[1], high))
    if low >= high:
        _refuse(axis, f"runs from {low:g} to {high:g}", "Give each low below its high.")
    return replace(axis, bounds=(low, high))


def _with_period(axis: AxisSpec, entry: JsonObject, draws: Floats) -> AxisSpec:
    """An angle's prior gives its axis a period, and the bounds of one turn unless it has bounds."""
    (low, high), period = axis.bounds, entry.get("period", axis.period)
    if period is not None and period <= 0:
        _refuse(axis, f"has the period {period:g}", "Give a positive period.")
    if period and axis.period and not is_whole_turn(0, period, axis.period):
        _refuse(axis, f"has the period {period:g}, but its axis has {axis.period:g}", "Give one period.")
    if entry.get("kind") not in ("periodic", "von_mises"):
        return replace(axis, period=period)
    if period is None and not math.isfinite(high - low) and entry["kind"] == "periodic":
        _refuse(axis, "is periodic, but has no period", "Give the period, or the low and high of one turn.")
    period = float(period or (high - low if math.isfinite(high - low) else math.tau))
    if not math.isfinite(high - low):
        low = turn_start(draws, low, high, period)
        high = low + period
    if high - low > period and not is_whole_turn(low, high, period):
        _refuse(axis, f"runs from {low:g} to {high:g}, which is over one period", "Give at most one turn.")
    return replace(axis, bounds=(low, high), period=period)


def _numbers(entry: JsonObject, fields: tuple[str, ...], axis: AxisSpec) -> list[float]:
    """The family's own numbers. A rate may stand for a scale, and a location is zero unless given."""
    given = {field: value for field, value in entry.items() if field not in COMMON_FIELDS}
    for field, value in given.items():
        if field not in SIGNED_FIELDS and value <= 0:
            fault = "no spread" if field in ("sd", "log_sd", "scale") else f"{field} = {value:g}"
            _refuse(
                axis, f"has {fault}", f"Give a positive {field}, and leave fixed parameters out of theta."
            )
    if entry["kind"] in ("gamma", "exponential") and "rate" in given and "scale" not in given:
        given["scale"] = 1 / given.pop("rate")
    if "location" in fields:
        given.setdefault("location", 0.0)
    if given.keys() != set(fields):
        fault = f"is {entry['kind']}, which takes {listing(fields) or 'no numbers of its own'}"
        hint = "`schema prior` prints the format."
        _refuse(axis, f"{fault}, but it has {listing(given) or 'none'}", hint, "invalid_document")
    return [float(given[field]) for field in fields]


def _listed(entry: JsonObject, axis: AxisSpec) -> tuple[Floats, Floats]:
    """Ascending values, and their probabilities. Probabilities alone are those of 0, 1, 2 and so on."""
    values = to_floats(entry.get("values", list(range(len(entry.get("probabilities", ()))))), "prior.values")
    probabilities = to_floats(entry.get("probabilities", [1] * len(values)), "prior.probabilities")
    require_finite(values, "prior.values")
    if len(probabilities) != len(values) or len(np.unique(values)) != len(values):
        fault = f"has {len(np.unique(values))} distinct values and {len(probabilities)} probabilities"
        _refuse(axis, fault, "Give each value once, with one probability.")
    order = np.argsort(values)
    order = order[probabilities[order] > 0]
    return values[order], probabilities[order]


def _with_point_masses(slab: AxisPrior, entry: JsonObject, axis: AxisSpec) -> AxisPrior:
    values, probabilities = _listed(entry, axis)
    if "values" not in entry or not 0 < probabilities.sum() < 1:
        hint = "Give values, and probabilities whose sum is under 1; or use the kind 'discrete'."
        _refuse(axis, "has point masses that leave its continuum no probability", hint)
    return families.spike_and_slab(slab, values, probabilities)


def _discrete(entry: JsonObject, axis: AxisSpec, draws: Floats) -> AxisPrior:
    numbers, (low, high) = _numbers(entry, _DISCRETE_FIELDS[entry["kind"]], axis), axis.bounds
    if entry["kind"] == "bernoulli":
        values, weights = np.array([0.0, 1.0]), np.array([1 - numbers[0], numbers[0]])
    elif entry["kind"] == "poisson":
        if numbers[0] <= 0 or numbers[0] > MAX_POISSON_MEAN:
            _refuse(axis, f"has mean = {numbers[0]:g}", f"Give a positive mean up to {MAX_POISSON_MEAN:g}.")
        values, weights = families.poisson_probabilities(numbers[0])
    elif "values" in entry or "probabilities" in entry:
        values, weights = _listed(entry, axis)
    elif math.isfinite(high - low) and (draws % 1 == 0).all() and math.ceil(low) < math.floor(high):
        return families.whole_numbers(low, high)
    else:
        return _as_drawn(draws[(draws >= low) & (draws <= high)], axis)
    slack = VALUE_TOLERANCE * np.abs(values)
    kept = (values >= low - slack) & (values <= high + slack) & (weights > 0)
    if kept.sum() < 2:
        _refuse(axis, "allows fewer than two values", "Leave fixed parameters out of theta.")
    return families.listed(values[kept], weights[kept])


def _as_drawn(draws: Floats, axis: AxisSpec) -> AxisPrior:
    values, counts = np.unique(draws, return_counts=True)
    if not 2 <= len(values) <= len(draws) / 2:
        fault = f"is discrete, but its {len(draws)} draws have {len(values)} values"
        _refuse(axis, fault, "Give its values, or another kind.")
    return frequencies(values, counts)
