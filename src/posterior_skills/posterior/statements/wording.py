"""The one statement to quote for a parameter, and the warnings that go with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.marginal import LIMIT_LEVEL, Marginal, MarginalStatus
from posterior_skills.posterior.statements.rounding import TEXT, Notation, Rounding, exact, percent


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
    density = marginal.density
    if marginal.status is MarginalStatus.FIXED:
        return Statement(exact(marginal.median, notation), "fixed")
    if density is None:
        return Statement(notation.word.format("unknown"))
    if marginal.status is MarginalStatus.UNCONSTRAINED:
        return Statement(notation.word.format("unconstrained"))
    rounding = rounding_of(marginal)
    if marginal.limit is not None:
        number, meaning = rounding.number(marginal.limit, notation), f"{percent(LIMIT_LEVEL)} limit"
        if marginal.status is MarginalStatus.UPPER_LIMIT:
            return Statement(f"< {number}", meaning, ((density.low, marginal.limit),))
        return Statement(f"> {number}", meaning, ((marginal.limit, density.high),))
    if len(marginal.hdi) > 1:
        return Statement(rounding.intervals(marginal.hdi, notation), f"{percent(mass)} HDI", marginal.hdi)
    (low, high), median = marginal.interval, marginal.median
    text = rounding.with_errors(median, high - median, median - low, notation)
    return Statement(text, f"median, {percent(mass)} equal-tailed", (marginal.interval,))


def rounding_of(marginal: Marginal) -> Rounding:
    """The rounding of all a marginal's intervals: that of the narrowest feature in any of them."""
    low, high = marginal.interval
    errors = [marginal.median - low, high - marginal.median]
    errors += [(end - start) / 2 for start, end in marginal.hdi]
    smallest_error = min((error for error in errors if error > 0), default=1.0)
    return Rounding.for_error(max(abs(low), abs(high), abs(marginal.limit or 0)), smallest_error)


def caveats(
    names: Sequence[str], axes: Sequence[AxisSpec], marginals: Sequence[Marginal]
) -> Iterator[Notice]:
    """Warnings about the parameters whose mean and standard deviation would mislead."""
    by_name = dict(zip(names, marginals, strict=True))
    if bounded := [name for name, marginal in by_name.items() if marginal.is_prior_bounded]:
        message = f"The posterior of {listing(bounded)} runs into its prior's bounds."
        hint = "Quote the limit, or that it is unconstrained: the mean depends on those bounds."
        yield Notice("prior_bounded", message, hint)
    if dominated := [name for name, axis in zip(names, axes, strict=True) if axis.prior_dominated]:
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
    if split := [name for name, marginal in by_name.items() if len(marginal.hdi) > 1]:
        message = f"The posterior of {listing(split)} has several modes."
        yield Notice("multimodal", message, "Quote the HDI: the mean may lie between the modes.")
