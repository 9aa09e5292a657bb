"""What a log weight does to all that a posterior says of its priors and bounds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from posterior_skills.posterior.axes import AxisSpec, outside
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.weights import normalised_weights

_NARROWED = 0.5**0.5  # A quantity that the weight narrows to this owes it most of its precision.
# A normal that ends 2σ from its mean, and so lacks 2% of its mass, has this share within σ/10 of that end.
_EDGE_WIDTH, _MAX_SHARE_AT_EDGE = 0.1, 0.006


def measured_inputs(old: AnyPosterior, new: AnyPosterior, inputs: Sequence[int]) -> list[int]:
    """The inputs of a log weight that owe it most of their precision."""
    return [column for column in inputs if column >= 0 and new.std[column] < _NARROWED * old.std[column]]


def without_old_priors(old: AnyPosterior, new: AnyPosterior, inputs: Sequence[int]) -> tuple[AxisSpec, ...]:
    """The new axes. The weight may be a new prior of its inputs, or through a derived input of any axis."""
    reaches_all = any(column < 0 or new.axes[column].derived for column in inputs)
    axes = [
        replace(axis, prior=None) if reaches_all or column in inputs else axis
        for column, axis in enumerate(new.axes)
    ]
    for column in measured_inputs(old, new, inputs):
        axes[column] = replace(axes[column], prior_dominated=None, prior_limited_by=())
    return tuple(axes)


def within_bounds_of(gaussian: GaussianPosterior, draws: SamplePosterior) -> SamplePosterior:
    """A Gaussian's draws with its bounds again, if the weight has cut all those that crossed them."""
    if any(outside(axis, values).size for axis, values in zip(gaussian.axes, draws.samples.T, strict=True)):
        return draws
    axes = tuple(
        replace(new, bounds=(max(old.bounds[0], new.bounds[0]), min(old.bounds[1], new.bounds[1])))
        for old, new in zip(gaussian.axes, draws.axes, strict=True)
    )
    notices = tuple(notice for notice in draws.notices if notice.code != "bounds_ignored")
    return draws.annotated(axes=axes, notices=notices)


def widened_priors(old: SamplePosterior, new: SamplePosterior, log_weight: Formula) -> Iterator[Trust]:
    """A doubt wherever a uniform prior goes beyond a bound, or an old such prior, that stops the draws."""
    for column, ranges in _uniform_ranges(log_weight).items():
        lows, highs = zip(*ranges, strict=True)
        axis, values = old.axes[column], old.samples[:, column]
        if axis.period:
            continue
        low, high = max(axis.bounds[0], *lows), min(axis.bounds[1], *highs)
        shares = normalised_weights(new.weights, len(new.samples))
        for end, is_widened in (
            (low, min(lows) < low <= values.min()),
            (high, max(highs) > high >= values.max()),
        ):
            at_edge = abs(new.samples[:, column] - end) < _EDGE_WIDTH * new.std[column]
            if is_widened and shares[at_edge].sum() > _MAX_SHARE_AT_EDGE:
                message = f"The new prior of {axis.name!r} goes beyond {end:.6g}, where the draws end."
                yield doubtful("extrapolated", message, "Weights cannot widen a prior: sample again with it.")


def _uniform_ranges(log_weight: Formula) -> dict[int, list[tuple[float, float]]]:
    """By axis, the ranges of its uniform densities in the log weight."""
    ranges = defaultdict(list)
    for term in log_weight.steps:
        if term.function == "uniform_logpdf":
            quantity, low, high = term.operands
            if quantity.column is None or quantity.column < 0 or low.number is None or high.number is None:
                continue
            ranges[quantity.column].append((low.number, high.number))
    return ranges
