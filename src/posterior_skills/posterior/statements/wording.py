"""The one statement to quote for a parameter, and the warnings that go with it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.discrete import MAX_LISTED_VALUES
from posterior_skills.posterior.statements.marginal import Marginal, MarginalStatus
from posterior_skills.posterior.statements.rounding import (
    TEXT,
    Notation,
    Rounding,
    SeparateRounding,
    exact,
    percent,
    share,
)

# All were chosen by eye.
_MAX_ERROR_RATIO = 30  # Between the two sides of a median. Beyond it, the ends of the interval read better.
_MAX_RESOLVED_FEATURES = 1e4  # An interval's width over its narrowest feature, if they share a rounding.
_MIN_LISTED_PROBABILITY = 0.02
_VALUE_DIGITS, _STEP_DIGITS = 6, 4


class Statement(NamedTuple):
    """A statement about a parameter. `str` gives it as one line.

    Attributes
    ----------
    text
        Such as ``1.20 ± 0.31`` or ``< 0.090``.
    meaning
        What the numbers are, such as ``95% limit``; empty if there are none.
    regions
        The ranges that it says the parameter lies in. That of a limit starts where the density does.
    """

    text: str
    meaning: str = ""
    regions: tuple[tuple[float, float], ...] = ()

    def __str__(self) -> str:
        return f"{self.text} ({self.meaning})" if self.meaning else self.text


def state(marginal: Marginal, mass: float, notation: Notation = TEXT) -> Statement:
    """The statement for a marginal whose intervals hold the probability `mass`."""
    if not marginal.has_intervals:
        return _without_spread(marginal, notation)
    if marginal.status is MarginalStatus.DISCRETE:
        return _probabilities(marginal, mass, notation)
    statement = _constraint(marginal, mass, notation)
    remarks = [statement.meaning, *_remarks(marginal)]
    return statement._replace(meaning="; ".join(remark for remark in remarks if remark))


def _without_spread(marginal: Marginal, notation: Notation) -> Statement:
    if marginal.status in (MarginalStatus.MISSING, MarginalStatus.POINT):
        return Statement(notation.word.format("unknown"))
    value = exact(marginal.median, notation, marginal.power)
    if marginal.status is MarginalStatus.FIXED:
        return Statement(value, "fixed")
    if marginal.unresolved == "never_moved":
        return Statement(notation.word.format("unknown"), f"it never moved from {value}")
    return Statement(value, "roughly: its digits were lost in storage, so its error is unknown")


def _probabilities(marginal: Marginal, mass: float, notation: Notation) -> Statement:
    """The likeliest values with their probabilities, and then what is left."""
    rounding = rounding_of(marginal)
    by_probability = sorted(marginal.point_masses, key=lambda each: -each.probability)
    listed = by_probability
    if len(listed) > MAX_LISTED_VALUES:  # Which of many rare values come first is chance.
        listed = [each for each in listed[:MAX_LISTED_VALUES] if each.probability >= _MIN_LISTED_PROBABILITY]
    parts = [
        f"P({rounding.number(value, notation)}) = {share(probability, notation)}"
        for value, probability in sorted(listed)
    ]
    if unlisted := sum(each.probability for each in by_probability[len(listed) :]):
        parts.append(f"P({notation.word.format('other')}) = {share(unlisted, notation)}")
    if marginal.remainder is None:
        return Statement(notation.comma.join(parts))
    rest = state(marginal.remainder, mass, notation)
    parts.append(notation.otherwise.format(rest.text))
    return rest._replace(text=notation.comma.join(parts))


def _constraint(marginal: Marginal, mass: float, notation: Notation) -> Statement:
    if marginal.status is MarginalStatus.UNCONSTRAINED:
        return Statement(notation.word.format("unconstrained"))
    rounding, line = rounding_of(marginal), marginal.on_line
    if marginal.limit is not None and marginal.density:
        number, meaning = rounding.number(marginal.limit, notation), f"{percent(marginal.limit_level)} limit"
        if marginal.status is MarginalStatus.UPPER_LIMIT:
            return Statement(f"< {number}", meaning, ((marginal.density.low, marginal.limit),))
        return Statement(f"> {number}", meaning, ((marginal.limit, marginal.density.high),))
    if marginal.steps or marginal.modes > 1:
        held = share(marginal.steps.hdi_mass) if marginal.steps else percent(mass)
        return Statement(rounding.intervals(marginal.hdi, notation), f"{held} HDI", line.hdi)
    if isinstance(rounding, Rounding):
        low, high = line.interval
        text = rounding.with_errors(marginal.median, high - line.median, line.median - low, notation)
    else:
        median = rounding.number(marginal.median, notation)
        text = notation.within.format(median, rounding.intervals([marginal.interval], notation))
    return Statement(text, f"median, {percent(mass)} equal-tailed", (line.interval,))


def _remarks(marginal: Marginal) -> Iterator[str]:
    """What else a reader must know in order to take the numbers rightly."""
    if marginal.steps and marginal.steps.size:
        yield f"in steps of {exact(marginal.steps.size, TEXT, marginal.power, _STEP_DIGITS)}"
    for value, probability in marginal.point_masses:
        if math.isinf(value):
            yield f"{share(probability)} of draws are {exact(value)}"
    if marginal.matched_prior:
        yield f"the same as its {marginal.matched_prior.family.replace('_', '-')} prior"
    if marginal.prior_limited_by and marginal.status is not MarginalStatus.UNCONSTRAINED:
        yield f"its width depends on the prior of {', '.join(marginal.prior_limited_by)}"


def rounding_of(marginal: Marginal) -> Rounding | SeparateRounding:
    """How all a marginal's numbers are rounded: alike, to its narrowest feature, where that is readable."""
    line = marginal.on_line
    if marginal.steps or marginal.status is MarginalStatus.DISCRETE:
        return SeparateRounding([each.value for each in marginal.point_masses], _VALUE_DIGITS, marginal.power)
    low, high = line.interval
    errors = [line.median - low, high - line.median]
    smallest_error = min([*errors, *((end - start) / 2 for start, end in line.hdi if end > start)])
    is_finite = math.isfinite(low) and math.isfinite(high)
    is_lopsided = marginal.modes <= 1 and max(errors) > _MAX_ERROR_RATIO * min(errors)
    if not is_finite or is_lopsided or not high - low < _MAX_RESOLVED_FEATURES * smallest_error:
        ends = [end for region in marginal.hdi for end in region] if marginal.modes > 1 else []
        min_digits = 2 if low < high else _VALUE_DIGITS
        return SeparateRounding([*marginal.interval, marginal.median, *ends], min_digits, marginal.power)
    size = max(*map(abs, marginal.interval), abs(marginal.limit or 0))
    return Rounding.for_error(size, smallest_error, marginal.power)


def prior_caveats(names: Sequence[str], axes: Sequence[AxisSpec]) -> Iterator[Notice]:
    """The warning about derived parameters that inherit their width from a prior."""
    limited = {
        name: axis.prior_limited_by for name, axis in zip(names, axes, strict=True) if axis.prior_limited_by
    }
    if limited:
        inputs = dict.fromkeys(name for names in limited.values() for name in names)
        message = (
            f"The width of {listing(limited)} depends on the prior, or its bounds, of {listing(inputs)}."
        )
        yield Notice(
            "prior_bounded", message, "State that prior with it, and do not quote it as a detection."
        )


def caveats(
    names: Sequence[str], axes: Sequence[AxisSpec], marginals: Sequence[Marginal]
) -> Iterator[Notice]:
    """Warnings about the parameters whose mean and standard deviation would mislead."""
    by_name = dict(zip(names, marginals, strict=True))
    if bounded := [name for name, marginal in by_name.items() if marginal.is_prior_bounded]:
        message = f"The posterior of {listing(bounded)} runs into its prior's bounds."
        hint = "Quote the limit, or that it is unconstrained: the mean depends on those bounds."
        yield Notice("prior_bounded", message, hint)
    yield from prior_caveats(names, axes)
    named_axes = zip(names, axes, strict=True)
    if dominated := [
        name for name, axis in named_axes if axis.prior_dominated or by_name[name].matched_prior
    ]:
        message = f"The prior, not the data, sets the width of {listing(dominated)}."
        yield Notice("prior_dominated", message, "Do not quote that as a measurement.")
    if abrupt := [name for name, marginal in by_name.items() if marginal.undeclared_edge]:
        message = (
            f"The posterior of {listing(abrupt)} ends abruptly, probably at a prior bound that the file "
            "omits."
        )
        example = f'{{"{abrupt[0]}": [LOW, HIGH]}}'
        hint = (
            f"Do not quote it as a detection. To get a limit, add --bounds '{example}', with null for "
            "an open side."
        )
        yield Notice("undeclared_bound", message, hint)
    if split := [name for name, marginal in by_name.items() if marginal.modes > 1 or marginal.has_minor_mode]:
        message = f"The posterior of {listing(split)} has several modes."
        yield Notice("multimodal", message, "Quote the HDI: the mean may lie between the modes.")
