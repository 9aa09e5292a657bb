"""The hard limits that an expression implies, found by moving one of its inputs in a few draws."""

import math
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.expressions.scope import column_values
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.samples import SamplePosterior

_PROBES = 64
_MAX_STEPS = 200  # Of a formula that is probed. A longer one is a sum over a vector, which has no such limit.
_WAYPOINTS = 32  # Between a draw and a bound.
_SEARCH_ROUNDS = 9  # Each narrows a cut's place by the number of waypoints, in all to 13 digits.
_MAX_CUT_ELSEWHERE = 0.5  # The share of the draws that other cuts may have taken just short of a bound.
_DIGITS = 12  # Of a cut's place, beyond which it is taken for rounding.


class _Probes:
    """A formula of one result, in a few draws."""

    def __init__(self, posterior: SamplePosterior, formula: Formula, is_usable: Booleans) -> None:
        usable = np.flatnonzero(is_usable)
        rows = usable[:: max(len(usable) // _PROBES, 1)]
        self._formula = formula
        self.columns = {column: column_values(posterior, column)[rows] for column in formula.inputs}

    def with_column(self, column: int, values: Floats) -> Floats:
        """The results, (k, draws), with one input set to these values, (k, draws) or (k, 1)."""
        shape = (len(values), len(self.columns[column]))
        moved = self.columns | {column: values}
        results = self._formula.evaluate(
            lambda key: np.broadcast_to(moved[key], shape).ravel(), math.prod(shape)
        )
        return results.reshape(shape)


def derived_bounds(posterior: SamplePosterior, formula: Formula, values: Floats) -> tuple[float, float]:
    """The bounds that a result inherits, such as 0 for ``m/h^2`` where m is not negative.

    It has one where it goes steadily to the same value in every draw as one input goes to its own bound.
    """
    (term,), is_finite = formula.results, np.isfinite(values)
    if term.is_condition or term.period or len(formula.steps) > _MAX_STEPS or not is_finite.any():
        return UNBOUNDED
    probes, (low, high) = _Probes(posterior, formula, is_finite), UNBOUNDED
    lowest, highest = np.nanmin(values), np.nanmax(values)
    for column in (column for column in formula.inputs if column >= 0):
        for bound in filter(math.isfinite, posterior.axes[column].bounds):
            with np.errstate(all="ignore"):
                paths = probes.with_column(column, np.linspace(probes.columns[column], bound, _WAYPOINTS))
                changes, end = np.diff(paths, axis=0), float(paths[-1, 0])
            if not (paths[-1] == end).all():
                continue
            if end <= lowest and (changes <= 0).all():
                low = max(low, end)
            elif end >= highest and (changes >= 0).all():
                high = min(high, end)
    return (low, high) if lowest < highest else UNBOUNDED


def axes_after_cuts(
    posterior: SamplePosterior, log_weight: Formula, is_kept: Booleans
) -> tuple[AxisSpec, ...]:
    """The axes with a bound wherever the log weight falls to −∞ at the same value of one in every draw."""
    axes = list(posterior.axes)
    if is_kept.all() or len(log_weight.steps) > _MAX_STEPS:
        return posterior.axes
    probes = _Probes(posterior, log_weight, is_kept)
    for column in log_weight.inputs:
        values = column_values(posterior, column)
        if column < 0 or axes[column].period or not np.isfinite(values).all():
            continue
        kept, (low, high) = values[is_kept], axes[column].bounds
        if (cut := _cut_between(probes, column, kept.min(), values.min())) is not None:
            low = max(low, min(cut, kept.min()))
        if (cut := _cut_between(probes, column, kept.max(), values.max())) is not None:
            high = min(high, max(cut, kept.max()))
        if low < high:
            axes[column] = replace(axes[column], bounds=(float(low), float(high)))
    return tuple(axes)


def _cut_between(probes: _Probes, column: int, inside: float, outside: float) -> float | None:
    scale = max(abs(inside), abs(outside))
    for _ in range(_SEARCH_ROUNDS):
        waypoints = np.linspace(inside, outside, _WAYPOINTS)
        is_cut = np.isneginf(probes.with_column(column, waypoints[:, None]))
        first = int(is_cut.all(axis=1).argmax())
        if not first or not is_cut[first:].all():
            return None
        inside, outside = waypoints[first - 1], waypoints[first]
    if is_cut[first - 1].mean() > _MAX_CUT_ELSEWHERE:
        return None
    place = round(float(inside + outside) / 2, _DIGITS - math.ceil(math.log10(scale)))
    return place + 0.0  # Never a negative zero.
