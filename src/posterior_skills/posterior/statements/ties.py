"""What equal draws mean: a discrete parameter, rounding, a point mass, or only a chain that stood still."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.statements.marginal import PointMass
from posterior_skills.posterior.statements.sampled import SampledAxis
from posterior_skills.stats.quantiles import EmpiricalDistribution

# All were chosen empirically.
_MIN_DRAWS_PER_VALUE = 3  # On average. With fewer, the values are taken for a continuum.
_MIN_COARSE_PROBABILITY = 0.05  # Of the likeliest value. For a normal, the step is then over σ/8.
_STEP_TOLERANCE = 0.01  # Of a step.
_MAX_STEPS = 2000
_MAX_POINT_MASSES = 6  # Beside a continuum.
_MIN_POINT_PROBABILITY = 0.02
_MIN_POINT_PROMINENCE = 10  # A point mass has this many times the draws of any value of the continuum,
_MIN_POINT_VISITS = 5  # and chains come back to it.
_SCREENED_DRAWS = 2000


class DiscreteValues(NamedTuple):
    """All the values of a parameter, their probabilities, and their common step; 0 if they have none."""

    values: Floats
    probabilities: Floats
    step: float

    @property
    def are_counts(self) -> bool:
        """Whether they are whole numbers in steps of 1."""
        return self.step == 1 and float(self.values[0]).is_integer()


def mostly_repeats(draws: EmpiricalDistribution) -> bool:
    """Whether the same values recur throughout, be it from rounding, discreteness or rejected proposals."""
    values = draws.values
    start = values[:_SCREENED_DRAWS]
    if not (start[1:] == start[:-1]).any() and not _has_long_tie(values):
        return False
    distinct = np.count_nonzero(values[1:] != values[:-1]) + 1
    return bool(len(values) >= _MIN_DRAWS_PER_VALUE * distinct)


def _has_long_tie(values: Floats) -> bool:
    """A quick look at some of the sorted values, which a continuum fails."""
    screened = values[:: max(len(values) // _SCREENED_DRAWS, 1)]
    return bool((screened[1:] == screened[:-1]).any())


def discrete_values(sampled: SampledAxis) -> DiscreteValues | None:
    """The values of finite draws that are discrete, or rounded too coarsely to pass for a continuum."""
    if not mostly_repeats(sampled.draws):
        return None
    values, probabilities = sampled.draws.distinct_values()
    if len(values) < 2 or probabilities.max() < _MIN_COARSE_PROBABILITY:
        return None
    are_whole = bool((values == np.round(values)).all())
    if not are_whole and _visits(sampled, values).sum() < _MIN_DRAWS_PER_VALUE * len(values):
        return None
    step = _common_step(values)
    if not are_whole and not step and point_masses(sampled) and np.median(_visits(sampled, values)) <= 1:
        return None  # The few other draws come from a continuum.
    return DiscreteValues(values, probabilities, step)


def _common_step(values: Floats) -> float:
    gaps = np.diff(values)
    if gaps.sum() > _MAX_STEPS * gaps.min():
        return 0.0
    multiples = gaps / gaps.min()
    if np.abs(multiples - np.round(multiples)).max() > _STEP_TOLERANCE:
        return 0.0
    return float(gaps.sum() / np.round(multiples).sum())


def point_masses(sampled: SampledAxis) -> list[PointMass]:
    """The few values of finite draws that are far commoner than all the others, in ascending order."""
    ordered, run = sampled.draws.values, _MIN_POINT_PROMINENCE - 1
    if not _has_long_tie(ordered) or not (ordered[run:] == ordered[:-run]).any():
        return []
    values, probabilities = sampled.draws.distinct_values()
    counts = np.diff(sampled.draws.values.searchsorted(values), append=len(sampled.draws.values))
    if counts.max() < _MIN_POINT_PROMINENCE or probabilities.max() < _MIN_POINT_PROBABILITY:
        return []
    commonest = np.argsort(-counts, kind="stable")[: _MAX_POINT_MASSES + 1]
    drops = np.flatnonzero(counts[commonest[:-1]] >= _MIN_POINT_PROMINENCE * counts[commonest[1:]])
    if not drops.size:
        return []
    visits = _visits(sampled, values)
    return [
        PointMass(float(values[index]), float(probabilities[index]))
        for index in np.sort(commonest[: drops[-1] + 1])
        if probabilities[index] >= _MIN_POINT_PROBABILITY and visits[index] >= _MIN_POINT_VISITS
    ]


def _visits(sampled: SampledAxis, values: Floats) -> Integers:
    """How often a chain arrives at each of these values. A rejected proposal repeats one without arriving."""
    arrivals = sampled.column
    if sampled.chain is not None:
        in_time = sampled.column[np.argsort(sampled.chain, kind="stable")]
        arrivals = in_time[np.append(True, in_time[1:] != in_time[:-1])]
    arrivals = np.sort(arrivals)
    return arrivals.searchsorted(values, side="right") - arrivals.searchsorted(values)
