"""Reducing draws to a Gaussian, with a measure of what that loses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import UNBOUNDED, unwrapped
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, unreliable, worst
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.distances import ks_from_uniform
from posterior_skills.stats.moments import covariance
from posterior_skills.stats.weights import normalised_weights

# The largest error in a probability that each verdict allows. Both were chosen by judgement.
DOUBTFUL_DISTANCE = 0.03
UNRELIABLE_DISTANCE = 0.15
_KOLMOGOROV_99 = 1.63  # √n times the distance exceeds this in 1% of samples of n from the right distribution.
_MIN_EIGENVALUE = 1e-10  # A direction of the correlation matrix with less is rounding, and has no width.


class _Distances(NamedTuple):
    """Kolmogorov-Smirnov distances between draws and a Gaussian: by axis, and in the Mahalanobis radius."""

    by_axis: dict[str, float]
    radial: float


def to_gaussian(posterior: AnyPosterior) -> GaussianPosterior:
    """The normal with the draws' mean and covariance.

    Its last receipt gives Kolmogorov-Smirnov distances, the largest error in a probability, between it and
    the draws: along each axis, and in the Mahalanobis radius, which also sees shapes that no axis shows.
    """
    if isinstance(posterior, GaussianPosterior):
        return posterior
    _require_no_missing_values(posterior)
    values = unwrapped(posterior.axes, posterior.samples, posterior.weights)
    axes = [replace(axis, bounds=UNBOUNDED) for axis in posterior.axes]
    cov = covariance(values, posterior.weights, posterior.mean)
    gaussian = GaussianPosterior.checked(axes, posterior.mean.copy(), cov, posterior.provenance)
    distances = _distances(values, posterior.weights, gaussian)
    receipt = {
        "operation": "to_gaussian",
        "effective_sample_size": posterior.effective_size(),
        "approximation_error": max(distances.radial, *distances.by_axis.values()),
        "radial_distance": distances.radial,
        "axis_distances": [{"axis": name, "distance": value} for name, value in distances.by_axis.items()],
    }
    trust = worst([posterior.provenance.trust, _judge_shape(distances, _distance_if_normal(posterior))])
    provenance = gaussian.provenance.after(receipt)._replace(trust=trust)
    return replace(gaussian, provenance=provenance, notices=posterior.notices)


def _require_no_missing_values(posterior: SamplePosterior) -> None:
    columns = zip(posterior.axes, posterior.samples.T, strict=True)
    if incomplete := [
        axis.name for axis, values in columns if axis.derived and not np.isfinite(values).all()
    ]:
        message = f"{listing(incomplete)} has missing values, which a Gaussian cannot express."
        raise InputError("missing_values", message, "Leave that axis out with --parameters.")


def _distances(values: Floats, weights: Floats | None, gaussian: GaussianPosterior) -> _Distances:
    from scipy.special import chdtr, ndtr

    std, correlation = standardise(gaussian.cov)
    scores = values - gaussian.mean
    scores /= np.where(std > 0, std, 1)
    by_axis = {
        name: ks_from_uniform(ndtr(column), weights) if width else 0.0
        for name, column, width in zip(gaussian.names, scores.T, std, strict=True)
    }
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    has_width = eigenvalues > _MIN_EIGENVALUE
    if not has_width.any():
        return _Distances(by_axis, radial=0.0)
    whitened = scores @ (eigenvectors[:, has_width] / np.sqrt(eigenvalues[has_width]))
    squared_radii = np.square(whitened, out=whitened).sum(axis=1)  # Chi-squared, if the draws are normal.
    return _Distances(by_axis, radial=ks_from_uniform(chdtr(has_width.sum(), squared_radii), weights))


def _distance_if_normal(posterior: SamplePosterior) -> float:
    """The distance that these draws could show if the posterior were as good as normal."""
    if posterior.sampling is not Sampling.GRID:
        return max(DOUBTFUL_DISTANCE, _KOLMOGOROV_99 / np.sqrt(posterior.effective_size()))
    # A grid has no sampling noise, but its distribution function rises in steps.
    shares, largest_step = normalised_weights(posterior.weights, len(posterior.samples)), 0.0
    for values in posterior.samples.T:
        nodes, node_of_row = np.unique(values, return_inverse=True)
        if len(nodes) > 1:
            largest_step = max(largest_step, np.bincount(node_of_row, shares).max())
    return DOUBTFUL_DISTANCE + largest_step


def _judge_shape(distances: _Distances, allowed: float) -> Trust:
    name, distance = max(distances.by_axis.items(), key=lambda item: item[1])
    where = f"along {name!r}"
    if distances.radial >= distance:
        distance, where = distances.radial, "in the joint shape"
    if distance <= allowed:
        return Trust()
    finding = unreliable if distance > UNRELIABLE_DISTANCE else doubtful
    message = f"The draws are not normal: the Gaussian misstates a probability by {distance:.2g} {where}."
    return finding("not_gaussian", message, "Keep the draws, or adapt a skewed axis to log space first.")
