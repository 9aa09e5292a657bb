"""What an axis's declarations add to its marginal: its prior, the range of an angle, a stored factor."""

import math
import re
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import DeclaredPrior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import normal_cdf
from posterior_skills.posterior.statements.hdi import Intervals, merged
from posterior_skills.posterior.statements.marginal import Marginal, MarginalStatus, PointMass, Turn
from posterior_skills.posterior.statements.sampled import SampledAxis

# Draws are compared with a prior by Kuiper's statistic, which sees a change of width as well as a shift.
_COMPARED_LEVELS = (np.arange(200) + 0.5) / 200
_KUIPER_CRITICAL_VALUE = 2.3  # Over √n. Chance exceeds it once in a thousand times.
_NEGLIGIBLE_DISTANCE = 0.02  # That of a normal 4% narrower than its prior.
_MAX_DISTANCE = 0.1  # That of one 19% narrower, which is never called the same, however few the draws.
_TOUCHING = 1e-9  # Of a turn.
# MontePython starts a label with the factor that the stored values lack: 10^{-9}, 10^{+4} or 100~.
SCALE_IN_LABEL = re.compile(r"10\^\{(?P<power>[-+]\d+)\}|1(?P<zeros>0+)~")


def compared_with_prior(marginal: Marginal, sampled: SampledAxis) -> Marginal:
    """The marginal, marked if its draws cannot be told from the prior that the source declares."""
    prior = sampled.axis.prior
    if prior is None:
        return marginal
    values = sampled.draws.quantiles(_COMPARED_LEVELS)
    if sampled.axis.period and prior.low is not None:
        values = np.sort(prior.low + (values - prior.low) % sampled.axis.period)
    gaps = _prior_probabilities(prior, values) - _COMPARED_LEVELS
    allowed = max(_KUIPER_CRITICAL_VALUE / math.sqrt(sampled.effective_size), _NEGLIGIBLE_DISTANCE)
    if not max(gaps.max(), 0) - min(gaps.min(), 0) <= min(allowed, _MAX_DISTANCE):
        return marginal
    marginal = replace(marginal, matched_prior=prior, undeclared_edge=False, modes=1)
    if prior.family == "normal":
        return marginal
    return replace(marginal, status=MarginalStatus.UNCONSTRAINED, limit=None)


def _prior_probabilities(prior: DeclaredPrior, values: Floats) -> Floats:
    """The prior's distribution function; NaN if the declaration gives none."""
    low = -math.inf if prior.low is None else prior.low
    high = math.inf if prior.high is None else prior.high
    points = np.concatenate([[low], np.clip(values, low, high), [high]])
    with np.errstate(all="ignore"):
        if prior.family == "normal":
            scores = (points - (prior.mean or 0.0)) / (prior.std or math.nan)
            points = np.array([normal_cdf(score) for score in scores.tolist()])
        elif prior.family == "log_uniform":
            points = np.log(points)
        return np.asarray((points[1:-1] - points[0]) / (points[-1] - points[0]))


def with_scale(marginal: Marginal, posterior: AnyPosterior, column: int) -> Marginal:
    """The marginal with the factor that its stored values lack, and the priors that its width rests on."""
    if inputs := posterior.axes[column].prior_limited_by:
        marginal = replace(marginal, prior_limited_by=inputs)
    if not (power := stored_power(posterior, column)):
        return marginal
    return replace(
        marginal, power=power, remainder=marginal.remainder and replace(marginal.remainder, power=power)
    )


def stored_power(posterior: AnyPosterior, column: int) -> int:
    """The power of ten that MontePython took out of an axis's values; 0 for any other axis.

    In other programs' labels a factor is part of the quantity, as in ``10^{9}A_s``, and is left there.
    """
    found = SCALE_IN_LABEL.match(posterior.axes[column].label or "")
    if not found or not any(step.get("sampler") == "montepython" for step in posterior.provenance.receipts):
        return 0
    return int(found["power"]) if found["power"] else len(found["zeros"])


def label_without_scale(label: str) -> str:
    """The label of the quantity itself, for an axis whose marginal has a `power`."""
    return SCALE_IN_LABEL.sub("", label, count=1)


def in_declared_range(marginal: Marginal, posterior: AnyPosterior, column: int) -> Marginal:
    """The marginal of an angle with its numbers inside its bounds.

    Without bounds its centre lies in the turn that the draws were written in, and intervals stay whole.
    """
    axis = posterior.axes[column]
    if not axis.period or not math.isfinite(marginal.median):
        return marginal
    start, is_declared = axis.bounds[0], math.isfinite(axis.bounds[0])
    if not is_declared:
        if not isinstance(posterior, SamplePosterior):
            return marginal
        start = -axis.period / 2 if (posterior.samples[:, column] < 0).any() else 0.0
    return _turned(marginal, Turn(start, axis.period), is_declared)


def _turned(marginal: Marginal, turn: Turn, is_declared: bool) -> Marginal:
    median = turn.named(marginal.median)

    def placed(value: float) -> float:
        return turn.wrapped(value) if is_declared else value + (median - marginal.median)

    arcs = _whole_arcs(list(marginal.hdi), turn.period)
    if is_declared:
        regions = [piece for arc in arcs for piece in _pieces_in_turn(arc, turn)]
    else:
        regions = [_about_its_middle(arc, turn) for arc in arcs]
    masses = [PointMass(turn.named(value), probability) for value, probability in marginal.point_masses]
    return replace(
        marginal,
        percentiles=np.array([placed(value) for value in marginal.percentiles.tolist()]),
        median=median,
        interval=(placed(marginal.interval[0]), placed(marginal.interval[1])),
        hdi=tuple(merged(regions)),
        modes=min(marginal.modes, len(arcs)),
        point_masses=tuple(sorted(masses)),
        remainder=marginal.remainder and _turned(marginal.remainder, turn, is_declared),
        turn=turn,
        unwrapped=marginal,
    )


def _whole_arcs(regions: Intervals, period: float) -> Intervals:
    """A mode opposite the circular mean is cut in two when the turn is laid out on a line. This joins it."""
    if len(regions) < 2:
        return regions
    (first_low, first_high), *inner, (last_low, last_high) = regions
    if first_low + period - last_high > _TOUCHING * period:
        return regions
    return [*inner, (last_low, first_high + period)]


def _about_its_middle(arc: tuple[float, float], turn: Turn) -> tuple[float, float]:
    low, high = arc
    shift = turn.period * round((turn.wrapped((low + high) / 2) - (low + high) / 2) / turn.period)
    return low + shift, high + shift


def _pieces_in_turn(arc: tuple[float, float], turn: Turn) -> Intervals:
    low, high = map(turn.wrapped, arc)
    return [(low, high)] if low <= high else [(turn.start, high), (low, turn.start + turn.period)]
