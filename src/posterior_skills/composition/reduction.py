"""Reducing draws to a Gaussian, with a measure of what that loses."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import UNBOUNDED, unwrapped
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, judge_sample_size, unreliable, worst
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.moments import covariance, mean_and_std

DOUBTFUL_DISTANCE = 0.03
UNRELIABLE_DISTANCE = 0.15


def to_gaussian(posterior: AnyPosterior) -> GaussianPosterior:
    """The normal with the draws' mean and covariance.

    Its last receipt gives Kolmogorov distances, the largest error in a probability, between it and the draws:
    along each axis, and in the Mahalanobis radius, which also sees shapes that no single axis shows.
    """
    if isinstance(posterior, GaussianPosterior):
        return posterior
    if gappy := [
        axis.name
        for axis, values in zip(posterior.axes, posterior.samples.T, strict=True)
        if np.isnan(values).any()
    ]:
        message = f"{listing(gappy)} has missing values, which a Gaussian cannot express."
        raise InputError("missing_values", message, "Drop that axis with `adapt --to` first.")
    values = unwrapped(posterior.axes, posterior.samples, posterior.weights)
    mean = mean_and_std(values, posterior.weights)[0]
    axes = [replace(axis, bounds=UNBOUNDED) for axis in posterior.axes]
    gaussian = GaussianPosterior.checked(
        axes, mean, covariance(values, posterior.weights, mean), posterior.provenance
    )
    by_axis, radial = _distances(posterior, values - mean, gaussian.cov)
    size = posterior.effective_size()
    receipt = {
        "operation": "to_gaussian",
        "effective_sample_size": size,
        "approximation_error": max(radial, *by_axis.values()),
        "radial_distance": radial,
        "axis_distances": [{"axis": name, "distance": distance} for name, distance in by_axis.items()],
    }
    enough = (
        judge_sample_size(size, "effective sample size", "Make more draws.")
        if posterior.ess is None
        else None
    )
    trust = worst([posterior.provenance.trust, _judge(by_axis, radial, size), enough])
    return replace(gaussian, provenance=gaussian.provenance.after(receipt)._replace(trust=trust))


def _distances(posterior: SamplePosterior, offsets: Floats, cov: Floats) -> tuple[dict[str, float], float]:
    from scipy.special import chdtr, ndtr

    std, correlation = standardise(cov)
    scores = offsets / np.where(std > 0, std, 1)
    by_axis = {
        axis.name: _kolmogorov(ndtr(column), posterior.weights) if width else 0.0
        for axis, column, width in zip(posterior.axes, scores.T, std, strict=True)
    }
    values, vectors = np.linalg.eigh(correlation)
    kept = values > 1e-10
    radii = np.square(scores @ (vectors[:, kept] / np.sqrt(values[kept]))).sum(axis=1)
    return by_axis, _kolmogorov(chdtr(kept.sum(), radii), posterior.weights) if kept.any() else 0.0


def _kolmogorov(levels: Floats, weights: Floats | None) -> float:
    """The distance between the uniform law and these weighted values of a distribution function."""
    order = np.argsort(levels)
    shares = np.ones(len(levels)) if weights is None else weights[order] / weights.max()
    upper = np.cumsum(shares) / shares.sum()
    return float(max((upper - levels[order]).max(), (levels[order] - upper + shares / shares.sum()).max()))


def _judge(by_axis: dict[str, float], radial: float, size: float) -> Trust:
    name = max(by_axis, key=by_axis.__getitem__)
    distance, where = max((by_axis[name], f"along {name!r}"), (radial, "in the joint shape"))
    noise = 1.63 / np.sqrt(size)  # Exceeded by 1% of truly normal samples.
    if distance <= max(DOUBTFUL_DISTANCE, noise):
        return Trust()
    finding = unreliable if distance > UNRELIABLE_DISTANCE else doubtful
    message = f"The draws are not normal: the Gaussian misstates a probability by {distance:.2g} {where}."
    return finding("not_gaussian", message, "Keep the draws, or adapt a skewed axis to log space first.")
