"""Principal components of many variables."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

EXACT_UP_TO = 600  # Variables. Beyond them, a full decomposition costs more than a randomised one.
POWER_ITERATIONS, SPARE_DIRECTIONS = 2, 16


class PrincipalComponents(NamedTuple):
    """Orthonormal `directions` (k, m), and the mean square along each, largest first."""

    directions: Floats
    variances: Floats


def principal_components(variables: Floats, count: int) -> PrincipalComponents:
    """Up to `count` leading components of centred variables (m, n), in their own precision.

    Many variables are first projected on a random subspace that power iterations turn toward the leading
    directions (Halko, Martinsson and Tropp 2011, arXiv:0909.4061). Its seed is fixed.

    >>> principal_components(np.array([[3.0, -3.0], [4.0, -4.0]]), 1).variances.round(6).tolist()
    [25.0]
    """
    size, samples = variables.shape
    subspace = None
    if size > max(EXACT_UP_TO, count + SPARE_DIRECTIONS):
        shape = (min(count + SPARE_DIRECTIONS, samples), size)
        subspace = np.random.default_rng(0).standard_normal(shape).astype(variables.dtype)
        for _ in range(POWER_ITERATIONS):
            subspace = np.linalg.qr(variables @ (subspace @ variables).T).Q.T
        variables = subspace @ variables
    variances, vectors = np.linalg.eigh((variables @ variables.T).astype(float) / samples)
    directions = vectors.T[::-1][:count].astype(variables.dtype)
    if subspace is not None:
        directions = directions @ subspace
    return PrincipalComponents(directions, variances[::-1][:count].clip(0, None))


def noise_edges(variables: int, samples: int) -> tuple[float, float]:
    """The least and greatest variance among the components of unit white noise (Marchenko and Pastur)."""
    ratio = (variables / samples) ** 0.5
    return max(1 - ratio, 0) ** 2, (1 + ratio) ** 2
