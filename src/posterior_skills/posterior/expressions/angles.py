"""Angles in expressions: the turn that each is taken in, and distances round the circle."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.errors import InputError
from posterior_skills.posterior.expressions.functions import COMPARISONS
from posterior_skills.posterior.expressions.terms import FormulaTerm
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior

_REACH = 8  # Standard deviations. A Gaussian has less than 1e-15 beyond.
_ROUNDING = 1e-3  # Of a turn. 6.284 is meant as 2π.


def in_its_turn(angle: FormulaTerm, posterior: AnyPosterior, column: int) -> FormulaTerm:
    """A periodic axis's term, wrapped where it crosses an end of the turn that a summary states it in."""
    period, start = angle.period or 0.0, posterior.axes[column].bounds[0]
    if isinstance(posterior, SamplePosterior):
        low, high = (extreme.reduce(posterior.samples[:, column]) for extreme in (np.fmin, np.fmax))
    else:
        low, high = posterior.mean[column] + _REACH * posterior.std[column] * np.array([-1, 1])
    if not math.isfinite(start):
        start = -period / 2 if low < 0 and low + high < period else 0.0
    if not (low <= start + period and high >= start):
        return angle  # It is counted through many turns, as an epoch is.
    if start - _ROUNDING * period <= low and high <= start + (1 + _ROUNDING) * period:
        return replace(angle, turn_start=start)
    origin = FormulaTerm(number=start)
    within = FormulaTerm(function="%", operands=(_less(angle, origin), FormulaTerm(number=period)))
    return FormulaTerm(
        function="+", operands=(within, origin), unit=angle.unit, period=period, turn_start=start
    )


def about_zero(angle: FormulaTerm) -> FormulaTerm:
    """The angle within half a turn of zero; any other quantity as it is."""
    if angle.period is None:
        return angle
    operands = (angle, FormulaTerm(number=angle.period))
    return FormulaTerm(function="wrap", operands=operands, unit=angle.unit, period=angle.period)


def round_the_circle(function: str, operands: tuple[FormulaTerm, ...]) -> tuple[FormulaTerm, ...]:
    """The operands of a function that measures a distance, with that of an angle taken the short way."""
    if function in ("abs", "square", "hypot") or (function == "^" and operands[1].number == 2):
        return tuple(map(about_zero, operands))
    if function == "normal_logpdf" and (period := operands[0].period or operands[1].period):
        distance = about_zero(replace(_less(*operands[:2]), period=period))
        return distance, FormulaTerm(number=0.0), operands[2]
    return operands


def require_within_turn(function: str, operands: Sequence[FormulaTerm]) -> None:
    """Refuse to compare an angle with a number that it equals only in another turn."""
    if function not in COMPARISONS and function != "uniform_logpdf":
        return
    numbers = [each.number for each in operands if each.number is not None and math.isfinite(each.number)]
    for angle in operands:
        if angle.period is None or angle.turn_start is None:
            continue
        start, period = angle.turn_start, angle.period
        if beyond := [each for each in numbers if not -_ROUNDING <= (each - start) / period <= 1 + _ROUNDING]:
            message = (
                f"This angle runs from {start:g} to {start + period:g}, and so never reaches {beyond[0]:g}"
            )
            hint = "For the angles within d of a direction a, write 'abs(x - a) < d'."
            raise InputError("invalid_expression", message, hint)


def _less(first: FormulaTerm, second: FormulaTerm) -> FormulaTerm:
    return FormulaTerm(function="-", operands=(first, second))
