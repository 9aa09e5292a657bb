"""The region to which rounds of simulation cut a prior: for each round, a union of ellipsoids."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.mixtures import GaussianMixture

MAX_LOCAL_COORDINATES = 64  # More inputs than this would cost a network more than they tell it.
UNIFORM_WIDTH = 12**0.5  # Of a uniform distribution of unit variance.


def turned(offsets: Floats, periods: Floats) -> Floats:
    """Offsets (..., d, n) by the shorter way round, on the axes whose period (d,) is not zero."""
    if not periods.any():
        return offsets
    turns = np.round(offsets / np.where(periods > 0, periods, np.inf)[:, None])
    return offsets - (turns * periods[:, None]).astype(offsets.dtype)


class Ellipsoids(NamedTuple):
    """A score z lies in the k-th if |whitening[k] (z − centres[k])| ≤ 1. The shapes are (K, d), (K, d, d)."""

    centres: Floats
    whitening: Floats

    def radii(self, scores: Floats, periods: Floats) -> Floats:
        """The radius of scores (d, n) in each ellipsoid, (K, n)."""
        offsets = turned(scores - self.centres[..., None], periods)
        return np.asarray(np.linalg.norm(self.whitening @ offsets, axis=1))

    def local_coordinates(self, scores: Floats, periods: Floats) -> Floats:
        """For each ellipsoid, whether it is the nearest to each score, and if so where in it the score lies.

        The shape is (K (d + 1), n), and the spread about one. Modes that lie far apart are specks in
        coordinates that span them all, and only in these can a network resolve them.
        """
        whitened = self.whitening @ turned(scores - self.centres[..., None], periods)
        is_nearest = np.arange(len(whitened))[:, None] == np.square(whitened).sum(axis=1).argmin(axis=0)
        local = whitened.clip(-1, 1) * (len(scores) + 2) ** 0.5 * is_nearest[:, None]
        return np.concatenate([is_nearest, *local])

    def extent(self) -> Floats:
        """The box that holds them all, (d, 2)."""
        reach = np.linalg.norm(np.linalg.inv(self.whitening), axis=2)
        return np.column_stack([(self.centres - reach).min(axis=0), (self.centres + reach).max(axis=0)])

    def mixture(self) -> GaussianMixture:
        """Gaussians with the volumes and covariances of uniform distributions in them."""
        log_volumes = -np.linalg.slogdet(self.whitening)[1]
        weights = np.exp(log_volumes - log_volumes.max())
        roots = np.linalg.inv(self.whitening)
        covariances = roots @ roots.mT / (self.centres.shape[1] + 2)
        return GaussianMixture.from_covariances(weights / weights.sum(), self.centres, covariances)


@dataclass(frozen=True, eq=False)
class Region:
    """The scores that lie inside every round's ellipsoids.

    Each round's region lies inside the last one's, so that all earlier simulations in it follow the same
    density as the new ones (Deistler, Gonçalves and Macke 2022, arXiv:2210.04815).

    Attributes
    ----------
    box
        Scores that enclose it, (d, 2). For an angle they may run past the end of the turn.
    log_mass
        The logarithm of the integral of the uncut prior's density over it.
    """

    rounds: tuple[Ellipsoids, ...]
    box: Floats
    log_mass: float = 0.0

    @property
    def has_local_coordinates(self) -> bool:
        """Whether networks are given those of the last round's ellipsoids."""
        count, dimension = self.rounds[-1].centres.shape
        return bool(count > 1 and count * (dimension + 1) <= MAX_LOCAL_COORDINATES)

    @property
    def scale(self) -> Floats:
        """Scores are divided by this, (d, 1), so that they have about unit spread in the region."""
        return np.asarray(np.minimum(1, np.diff(self.box) / UNIFORM_WIDTH))

    @property
    def centre(self) -> Floats:
        """And first this is subtracted, (d, 1)."""
        clearance = self.scale * UNIFORM_WIDTH / 2
        centre: Floats = np.clip(0, self.box[:, :1] + clearance, self.box[:, 1:] - clearance)
        return centre

    def radii(self, scores: Floats, periods: Floats) -> Floats:
        """How near the edge each of the scores (d, n) lies: 1 on it, and less inside."""
        return np.asarray(np.max([each.radii(scores, periods).min(axis=0) for each in self.rounds], axis=0))
