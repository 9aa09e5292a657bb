"""A Gaussian block as draws."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.covariance import standardise


def drawn(block: GaussianPosterior, noise: Floats) -> SamplePosterior:
    """The draws that these standard normal numbers, (n, d), stand for, with their log density."""
    samples = block.from_standard(noise)
    axes = tuple(sampled_axis(axis, values) for axis, values in zip(block.axes, samples.T, strict=True))
    return SamplePosterior(axes, samples, logpost=_log_density(block, noise, samples))


def sampled_axis(axis: AxisSpec, values: Floats) -> AxisSpec:
    """A normal does not respect bounds, so those that its draws break are dropped."""
    return replace(axis, link=None, bounds=UNBOUNDED if outside(axis, values).size else axis.bounds)


def _log_density(block: GaussianPosterior, noise: Floats, samples: Floats) -> Floats | None:
    """None if the Gaussian is singular, or if derived axes mean that it is no density of the sampled ones."""
    std, correlation = standardise(block.normal.cov)
    sign, log_determinant = np.linalg.slogdet(correlation)
    if sign <= 0 or any(axis.derived for axis in block.axes):
        return None
    log_normaliser = (len(std) * np.log(2 * np.pi) + log_determinant) / 2 + np.log(std).sum()
    density = -np.square(noise).sum(axis=1) / 2 - log_normaliser
    with np.errstate(divide="ignore"):
        for axis, values in zip(block.axes, samples.T, strict=True):
            if axis.link:  # The Jacobian of the exponential.
                density -= np.log(values - axis.link.offset)
    return np.asarray(density) if np.isfinite(density).all() else None
