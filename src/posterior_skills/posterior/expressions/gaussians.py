"""Expressions of a Gaussian: exactly where they are linear, and otherwise through draws."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.expressions.functions import COMPARISONS, LOGIC
from posterior_skills.posterior.expressions.polynomial import QuadraticForm, quadratic_forms
from posterior_skills.posterior.expressions.terms import Formula, FormulaTerm
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.gaussian_draws import draws_from_noise, standardised
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.verdict import judged
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.lognormal import Moments

_SEED = 0  # The same request must give the same numbers.
_MAX_DRAWS = 100_000  # The ends of a 68% interval are then right to 0.5% of a standard deviation.
_MIN_DRAWS, _MAX_NUMBERS = 10_000, 10**7  # A Gaussian of many axes gets fewer.
_MIN_DRAWS_PER_AXIS = 20  # With fewer, matching the moments would distort the shape.
_OFF_CENTRE = 1e-9  # Standard deviations. At the very centre, a draw would give x == mean a probability.
_MIN_EIGENVALUE = 1e-10  # A direction of the correlation matrix with less has no width.
_PARALLEL = 1e-12  # A correlation this near to 1 is 1 but for rounding.
_CANCELLED = 1e-15  # Relative: a few times the precision of a float.


def as_draws(gaussian: GaussianPosterior) -> SamplePosterior:
    """Draws with the normal's own mean and covariance. The first is at its centre, and so the best."""
    size = len(gaussian.axes)
    count = min(max(_MAX_NUMBERS // size, _MIN_DRAWS), _MAX_DRAWS)
    noise: Floats = np.random.default_rng(_SEED).standard_normal((count - 1, size))
    if count >= _MIN_DRAWS_PER_AXIS * size:
        noise = standardised(noise) * math.sqrt(count / (count - 1))  # The centre adds no variance.
    message = f"The Gaussian has no exact answer, so it was replaced by {count} draws."
    notice = Notice("gaussian_sampled", message, "Expect a small Monte Carlo error in the last digit.")
    noise = np.vstack([_OFF_CENTRE * noise[0], noise])
    draws = draws_from_noise(gaussian, noise, notice)
    logpost = _log_density(gaussian, gaussian.from_standard(noise))  # Of angles before they were wrapped.
    provenance = gaussian.provenance.after({"operation": "draw", "sample_count": count})
    return judged(replace(draws, logpost=logpost, provenance=provenance))


def _log_density(gaussian: GaussianPosterior, samples: Floats) -> Floats | None:
    """Over the axes that vary and are not derived, up to a constant. None if those are singular."""
    columns = [
        index for index, axis in enumerate(gaussian.axes) if not axis.derived and gaussian.std[index] > 0
    ]
    if not columns:
        return None
    sampled, values, log_jacobian = gaussian.marginal(columns), samples[:, columns], np.zeros(len(samples))
    std, correlation = standardise(sampled.normal.cov)
    variances, directions = np.linalg.eigh(correlation)
    if variances[0] < _MIN_EIGENVALUE:
        return None
    with np.errstate(all="ignore"):
        for index, axis in enumerate(sampled.axes):
            if axis.link:
                values[:, index] = np.log(values[:, index] - axis.link.offset)
                log_jacobian += values[:, index]
        scores = (values - sampled.normal.mean) / std @ (directions / np.sqrt(variances))
    density: Floats = -np.square(scores).sum(axis=1) / 2 - log_jacobian
    return density if np.isfinite(density).all() else None


def _linear_forms(
    gaussian: GaussianPosterior, terms: Sequence[FormulaTerm], inputs: list[int]
) -> list[QuadraticForm] | None:
    forms = quadratic_forms(terms, inputs, gaussian.mean)
    return None if forms is None or any(form.matrix is not None for form in forms) else forms


def with_linear_axes(
    gaussian: GaussianPosterior, axes: Sequence[AxisSpec], formula: Formula
) -> GaussianPosterior | None:
    """The Gaussian with the formula's results as further axes; None unless those are normal too."""
    inputs = formula.inputs
    forms = _linear_forms(gaussian, formula.results, inputs)
    if forms is None or any(gaussian.axes[column].link for column in inputs):
        return None
    mean, cov = gaussian.normal
    gradients = np.array([form.gradient for form in forms])
    with np.errstate(all="ignore"):
        with_old = gradients @ cov[inputs]
        among_new = with_old[:, inputs] @ gradients.T
        among_new = (among_new + among_new.T) / 2
        uncorrelated = np.square(gradients) @ np.diagonal(cov)[inputs]
    if not np.isfinite(among_new).all():
        return None
    # Where the terms cancel, what is left of a variance is rounding, and may be negative.
    is_fixed = np.diagonal(among_new) <= _CANCELLED * uncorrelated
    with_old[is_fixed] = among_new[is_fixed] = among_new[:, is_fixed] = 0
    normal = Moments(
        np.concatenate([mean, [form.constant for form in forms]]),
        np.block([[cov, with_old.T], [with_old, among_new]]),
    )
    extended = GaussianPosterior.from_normal((*gaussian.axes, *axes), normal, gaussian.provenance)
    return extended.annotated(notices=gaussian.notices)


def exact_shares(gaussian: GaussianPosterior, condition: Formula) -> tuple[float, float] | None:
    """The probabilities that a condition holds and that it fails, if it is about one linear combination.

    Its comparisons then cut that line into stretches, in each of which it holds or fails throughout.
    """
    inputs = condition.inputs
    comparisons = [term for term in condition.steps if term.function in COMPARISONS]
    if any(
        term.is_condition and term.function not in (None, *COMPARISONS, *LOGIC) for term in condition.steps
    ):
        return None
    forms = _linear_forms(
        gaussian, [FormulaTerm(function="-", operands=term.operands) for term in comparisons], inputs
    )
    has_link = any(gaussian.axes[column].link for column in inputs)
    if not forms or (has_link and len(inputs) > 1):
        return None
    direction, cov = forms[0].gradient, gaussian.cov[np.ix_(inputs, inputs)]
    with np.errstate(all="ignore"):
        # The change of the inputs over one standard deviation of the combination.
        step = cov @ direction / np.sqrt(direction @ cov @ direction)
        slopes = np.array([form.gradient @ step for form in forms])
        cuts = np.unique([-form.constant for form in forms] / slopes)
        widths = np.sqrt([form.gradient @ cov @ form.gradient for form in forms])
    if not (np.isfinite(cuts).all() and (abs(slopes) >= (1 - _PARALLEL) * widths).all()):
        return None
    inner = np.concatenate(
        [[cuts[0] - 1 - abs(cuts[0])], (cuts[1:] + cuts[:-1]) / 2, [cuts[-1] + 1 + abs(cuts[-1])]]
    )
    points = dict(zip(inputs, gaussian.mean[inputs, None] + step[:, None] * inner, strict=True))
    (holds,) = condition.evaluate(points.__getitem__, len(inner))
    if has_link:
        cuts = _lognormal_scores(gaussian, inputs[0], cuts * step[0]) * np.sign(step[0])
    masses = np.array([_normal_mass(low, high) for low, high in pairwise([-math.inf, *cuts, math.inf])])
    return float(masses[holds == 1].sum()), float(masses[holds == 0].sum())


def _lognormal_scores(gaussian: GaussianPosterior, column: int, from_mean: Floats) -> Floats:
    """Where values of a log-normal axis lie in its underlying normal, in standard deviations."""
    link, (mean, cov) = gaussian.axes[column].link, gaussian.normal
    with np.errstate(divide="ignore"):
        logarithms = np.log(np.maximum(gaussian.mean[column] + from_mean - (link.offset if link else 0), 0))
    return np.asarray((logarithms - mean[column]) / np.sqrt(cov[column, column]))


def _normal_mass(low: float, high: float) -> float:
    """Taken in the nearer tail, so that a small probability keeps its digits."""
    if high < 0:
        low, high = -high, -low
    return (math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))) / 2
