"""Applying a function to terms: across vectors, with the checks and the unit and period that follow."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.expressions.angles import about_zero, require_within_turn, round_the_circle
from posterior_skills.posterior.expressions.functions import COMPARISONS, FUNCTIONS, LOGIC
from posterior_skills.posterior.expressions.terms import FormulaTerm

_OF_LIKE_QUANTITIES = frozenset(
    ["+", "-", "%", "negative", "abs", "min", "max", "sum", "mean", "median", "sd", "hypot", "clip", "where"]
)
_TAKE_RADIANS = ("sin", "cos", "tan")
_GIVE_RADIANS = ("arcsin", "arccos", "arctan", "arctan2", "radians")
_DEGREES = re.compile(r"deg(rees?)?|°|arc(min|sec)\w*|mas", re.IGNORECASE)


class Operand(NamedTuple):
    """One term, or a term for each element of a vector, with what follows the vector's name in each key."""

    terms: tuple[FormulaTerm, ...]
    indices: tuple[str, ...] | None = None


def constant(number: float) -> Operand:
    """A number."""
    return Operand((FormulaTerm(number=number),))


def applied(function: str, operands: Sequence[Operand]) -> Operand:
    """A function of these. Vectors go element by element, unless one alone is given to such as ``sum``."""
    if FUNCTIONS[function].most is None and len(operands) == 1:
        if operands[0].indices is None:
            message = f"{function} works within each draw, and needs a vector or several arguments"
            raise InputError("invalid_expression", message, "Write a statistic of the posterior as a number.")
        return Operand((_term(function, operands[0].terms),))
    vectors = [operand.indices for operand in operands if operand.indices is not None]
    if not vectors:
        return Operand((_term(function, tuple(operand.terms[0] for operand in operands)),))
    if others := [indices for indices in vectors if _bare(indices) != _bare(vectors[0])]:
        message = f"One vector has the elements {listing(vectors[0], 3)}, and another {listing(others[0], 3)}"
        raise InputError("invalid_expression", message, "Name single elements.")
    size = len(vectors[0])
    by_operand = [each.terms * size if each.indices is None else each.terms for each in operands]
    return Operand(tuple(_term(function, terms) for terms in zip(*by_operand, strict=True)), vectors[0])


def _bare(indices: Sequence[str]) -> list[str]:
    """So that ``[1]``, ``.1`` and ``_1`` are one index."""
    return [re.sub(r"[\W_]+", " ", index).strip() for index in indices]


def _term(function: str, operands: tuple[FormulaTerm, ...]) -> FormulaTerm:
    _require_conditions(function, operands)
    require_within_turn(function, operands)
    operands = round_the_circle(function, operands)
    values = operands[1:] if function == "where" else operands
    is_condition = function in COMPARISONS or function in LOGIC
    is_condition |= function == "where" and all(value.is_condition for value in values)
    if all(operand.number is not None for operand in operands):
        with np.errstate(all="ignore"):
            number = FUNCTIONS[function].apply(*(np.float64(operand.number) for operand in operands))
        return FormulaTerm(number=float(number), is_condition=is_condition)
    if function in _TAKE_RADIANS:
        _require_radians(function, operands[0])
    unit, period = _unit(function, values), _period(function, operands)
    term = FormulaTerm(
        function=function, operands=operands, is_condition=is_condition, unit=unit, period=period
    )
    if function == "-" and period and all(operand.period for operand in operands):
        return about_zero(term)  # From 359° to 1° is 2°.
    return term


def _require_conditions(function: str, operands: Sequence[FormulaTerm]) -> None:
    if function == "where":
        operands = operands[:1]
    elif function not in LOGIC:
        return
    if not all(operand.is_condition for operand in operands):
        message = f"{function!r} needs a condition, and is given a number"
        raise InputError("invalid_expression", message, "Write each comparison out, as in 'a > 0 and b > 0'.")


def _require_radians(function: str, angle: FormulaTerm) -> None:
    """A turn in radians is a multiple of π, and so never a whole number such as 360 or 24."""
    has_whole_period = angle.period is not None and math.isclose(angle.period, round(angle.period))
    if has_whole_period or _DEGREES.fullmatch(angle.unit):
        found = f"has the period {angle.period:g}" if has_whole_period else f"is in {angle.unit}"
        message = f"{function} takes radians, and its argument {found}"
        raise InputError("unit_mismatch", message, f"Convert it, as in {function}(radians(x)) for degrees.")


def _unit(function: str, operands: Sequence[FormulaTerm]) -> str:
    """A number beside a quantity is in its unit. A factor may be meant to convert it, so it leaves none."""
    if function in _GIVE_RADIANS:
        return "rad"
    if function == "degrees":
        return "deg"
    if function not in _OF_LIKE_QUANTITIES and function not in COMPARISONS:
        return ""
    units = [operand.unit for operand in operands if operand.number is None]
    declared = {"".join(unit.split()): unit for unit in units if unit}
    if len(declared) > 1:
        message = f"{function!r} is given quantities in {listing(declared.values())}"
        hint = "Write the factor between them, even if it is 1, or convert one with `adapt --convert-units`."
        raise InputError("unit_mismatch", message, hint)
    return units[0] if declared and all(units) and function not in COMPARISONS else ""


def _period(function: str, operands: Sequence[FormulaTerm]) -> float | None:
    """The period of a result that is plainly an angle."""
    first, last = operands[0], operands[-1]
    period: float | None = None
    if function == "arctan2":
        period = 2 * math.pi
    elif function == "wrap" or (function == "%" and first.period):
        period = last.number
    elif function in ("+", "-", "negative"):
        period = _common_period(operands)
    elif function in ("degrees", "radians") and first.period:
        period = float(FUNCTIONS[function].apply(first.period))
    elif function == "*" and first.number and last.period:
        period = last.period * abs(first.number)
    elif function == "*" and last.number and first.period:
        period = first.period * abs(last.number)
    elif function == "/" and last.number and first.period:
        period = first.period / abs(last.number)
    # Half the sum of two angles is meant as their mean, which is not to be folded into half a turn.
    if function in ("*", "/") and any(_is_sum_of_angles(operand) for operand in operands):
        return None
    return period if period and 0 < period < math.inf else None


def _common_period(operands: Sequence[FormulaTerm]) -> float | None:
    """That of angles alike, shifted by no more than a turn: an epoch plus a phase is a time."""
    periods = {operand.period for operand in operands if operand.number is None}
    period = periods.pop()
    if periods or period is None:
        return None
    return period if all(abs(operand.number or 0) <= period for operand in operands) else None


def _is_sum_of_angles(term: FormulaTerm) -> bool:
    return term.function == "+" and all(operand.period for operand in term.operands)
