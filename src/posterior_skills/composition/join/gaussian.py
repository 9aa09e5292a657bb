"""Joining Gaussians, which is exact."""

from collections.abc import Sequence

import numpy as np

from posterior_skills.composition.join.independence import joined_provenance
from posterior_skills.errors import InputError
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.stats.lognormal import Moments

MAX_AXES = 20_000  # Their covariance takes 3.2 GB.


def join_gaussians(blocks: Sequence[GaussianPosterior], assume_independent: bool) -> GaussianPosterior:
    """Stack the means, and put the covariances on the block diagonal."""
    provenance = joined_provenance(blocks, assume_independent)
    axes = tuple(axis for block in blocks for axis in block.axes)
    if len(axes) > MAX_AXES:
        message = f"The joined posterior would have {len(axes):,} axes, over {MAX_AXES:,}."
        raise InputError("too_large", message, "Keep only the axes that are needed, with --parameters.")
    moments = _stacked([Moments(block.mean, block.cov) for block in blocks])
    normal = _stacked([block.normal for block in blocks]) if any(axis.link for axis in axes) else moments
    return GaussianPosterior(axes, *moments, normal, provenance)


def _stacked(blocks: Sequence[Moments]) -> Moments:
    mean = np.concatenate([block.mean for block in blocks])
    cov, start = np.zeros((len(mean), len(mean))), 0
    for block in blocks:
        stop = start + len(block.mean)
        cov[start:stop, start:stop] = block.cov
        start = stop
    return Moments(mean, cov)
