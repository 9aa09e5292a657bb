"""What CosmoSIS's importance sampler reweighted. It copies no weights from a grid or from prior draws."""

import math

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.origin import Sampling
from posterior_skills.stats.distances import ks_from_uniform
from posterior_skills.stats.grids import find_grid
from posterior_skills.stats.order.dependence import is_serially_dependent
from posterior_skills.stats.order.walkers import interleaved_walkers

_MIN_ROWS = 50  # Fewer show nothing, and are too few for a good verdict anyway.
_MAX_UNIFORM_DISTANCE = 2.2  # Kolmogorov's statistic times √n, which uniform draws pass once in 8,000 times.
# The log density of draws from a normal has the standard deviation √(d/2). Prior draws spread far wider.
_MAX_POSTERIOR_SPREAD = 5.0
_NORMAL_DECILE_RANGE = 2.56  # From the 10th to the 90th percentile, in standard deviations.


def original_sampling(sampled: Floats, log_posterior: Floats, log_prior: Floats | None) -> Sampling | None:
    """How unweighted rows, (n, d), came about, by their original densities. None if that cannot be told."""
    if find_grid(sampled):
        return Sampling.GRID
    if len(sampled) < _MIN_ROWS or is_serially_dependent(sampled.T) or interleaved_walkers(sampled.T):
        return Sampling.MCMC
    # The rows are independent: draws from the prior, or a chain that was thinned.
    finite = log_posterior[np.isfinite(log_posterior)]
    spread = np.ptp(np.quantile(finite, (0.1, 0.9))) / _NORMAL_DECILE_RANGE if len(finite) else math.inf
    if spread > _MAX_POSTERIOR_SPREAD * math.sqrt(sampled.shape[1] / 2):
        return Sampling.PRIOR
    if log_prior is None or np.ptp(log_prior):
        return None
    return Sampling.PRIOR if all(map(_is_uniform, sampled.T)) else Sampling.MCMC


def _is_uniform(values: Floats) -> bool:
    if not np.ptp(values):
        return True
    levels = (values - values.min()) / np.ptp(values)
    return ks_from_uniform(levels) < _MAX_UNIFORM_DISTANCE / math.sqrt(len(values))
