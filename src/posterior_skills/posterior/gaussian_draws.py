"""Draws that stand in for a Gaussian."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import UNBOUNDED, outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.samples import SamplePosterior


def standardised(noise: Floats) -> Floats:
    """Standard normal numbers, (n, d), adjusted to have exactly that mean and covariance."""
    centred = noise - noise.mean(axis=0)
    return np.asarray(centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ centred / len(noise))).T)


def draws_from_noise(gaussian: GaussianPosterior, noise: Floats, notice: Notice) -> SamplePosterior:
    """The draws that these standard normal numbers give. Bounds that they cross go, unless they wrap."""
    samples = np.asfortranarray(gaussian.from_standard(noise))
    for axis, values in zip(gaussian.axes, samples.T, strict=True):
        low, high = axis.bounds
        if axis.period and np.isfinite(low) and np.isclose(high - low, axis.period):
            values[:] = np.minimum(low + (values - low) % axis.period, high)
    crossed = [
        axis.name for axis, values in zip(gaussian.axes, samples.T, strict=True) if outside(axis, values).size
    ]
    axes = tuple(
        replace(axis, link=None, bounds=UNBOUNDED if axis.name in crossed else axis.bounds)
        for axis in gaussian.axes
    )
    notices = (*gaussian.notices, notice)
    if crossed:
        message = f"The Gaussian reaches beyond the bounds of {listing(crossed)}, and was drawn from uncut."
        notices += (Notice("bounds_ignored", message, "Cut it with `adapt --reweight`."),)
    return SamplePosterior(axes, samples, ess=len(noise), provenance=gaussian.provenance, notices=notices)
