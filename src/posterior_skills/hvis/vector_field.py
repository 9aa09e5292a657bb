"""A vector-valued normal field: several columns with a full covariance, which count as one field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.fields import LOG_TAU, PRIOR_RECORDS


@dataclass(frozen=True)
class VectorField:
    """Means of shape (K, m) and covariances of shape (K, m, m). Missing entries are integrated out.

    Statistics are taken about ``origin``, and ``floor`` is added to each fitted variance.
    """

    columns: Integers
    means: Floats
    covariances: Floats
    origin: Floats
    floor: Floats

    def evidence(self, x: Floats) -> Floats:
        return self.joint(x)[:, :, None]

    def design(self, x: Floats) -> Floats:
        return x

    def joint(self, design: Floats) -> Floats:
        evidence = np.zeros((len(self.means), len(design)))
        for rows, seen in _patterns(design):
            roots = np.linalg.cholesky(self.covariances[:, seen][:, :, seen])
            centred = design[rows][:, seen] - self.means[:, None, seen]
            white = centred @ np.linalg.inv(roots).mT
            log_volume = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
            evidence[:, rows] = -0.5 * ((white**2).sum(axis=2) + seen.sum() * LOG_TAU) - log_volume
        return evidence

    def totals(self, design: Floats, posterior: Floats) -> Floats:
        """Count, sum and sum of outer products, with missing entries at their conditional moments."""
        components, width = self.means.shape
        sums, products = np.zeros((components, width)), np.zeros((components, width, width))
        for rows, seen in _patterns(design):
            across = self.covariances[:, seen]
            slopes = np.linalg.solve(across[:, :, seen], across)
            filled = (design[rows][:, seen] - self.means[:, None, seen]) @ slopes
            filled += (self.means - self.origin)[:, None]
            weights = posterior[:, rows, None]
            sums += (weights * filled).sum(axis=1)
            products += (weights * filled).mT @ filled
            products += weights.sum(axis=1, keepdims=True) * (self.covariances - across.mT @ slopes)
        return np.hstack([posterior.sum(axis=1, keepdims=True), sums, products.reshape(components, -1)])

    def fitted(self, totals: Floats) -> Self:
        width = len(self.columns)
        counts, sums, products = np.hsplit(totals, [1, 1 + width])
        means = sums / (counts + 1e-9)
        scatter = products.reshape(-1, width, width) - means[:, :, None] * sums[:, None]
        pooled = np.diag(np.maximum(np.diagonal(scatter.sum(axis=0)), 0.0)) / max(counts.sum(), 1e-9)
        covariances = (scatter + PRIOR_RECORDS * pooled) / (counts[:, :, None] + PRIOR_RECORDS)
        covariances = (covariances + covariances.mT) / 2 + np.diag(self.floor)
        return replace(self, means=means + self.origin, covariances=covariances)

    def moments(self) -> tuple[Floats, Floats]:
        return self.means, np.diagonal(self.covariances, axis1=1, axis2=2)

    def entropy(self) -> Floats:
        """Each column's entropy given the others."""
        precisions = np.diagonal(np.linalg.inv(self.covariances), axis1=1, axis2=2)
        return np.asarray(0.5 * (1 + LOG_TAU - np.log(precisions)))


def _patterns(x: Floats) -> Iterator[tuple[Integers, Booleans]]:
    """The rows that share each pattern of present columns."""
    present = ~np.isnan(x)
    complete = present.all(axis=1)
    yield np.flatnonzero(complete), np.ones(x.shape[1], bool)
    rest = np.flatnonzero(~complete)
    patterns, which = np.unique(present[rest], axis=0, return_inverse=True)
    for index, seen in enumerate(patterns):
        yield rest[which.ravel() == index], seen
