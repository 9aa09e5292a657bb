"""A vector-valued normal field: several columns with a full covariance, which count as one field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.fields import LOG_TWO_PI, PRIOR_RECORDS, TINY_COUNT, ColumnMoments
from posterior_skills.stats.mixtures import GaussianMixture, weighted_moments


@dataclass(frozen=True, eq=False)
class VectorField:
    """A normal field of m columns. Missing entries are integrated out.

    Its features are x − origin. Its statistics are the count, the m sums and the m² sums of products of
    those, side by side.

    Attributes
    ----------
    means, covariances
        Of shapes (K, m) and (K, m, m).
    origin
        The value about which statistics are taken, so that a large offset costs no precision.
    variance_floor
        Added to each fitted variance.
    """

    columns: Integers
    means: Floats
    covariances: Floats
    origin: Floats
    variance_floor: Floats

    def field_log_likelihoods(self, values: Floats) -> Floats:
        return self.log_likelihood(self.features(values))[:, :, None]

    def features(self, values: Floats) -> Floats:
        return values - self.origin

    def log_likelihood(self, features: Floats) -> Floats:
        unit_weights, means = np.ones(len(self.means)), self.means - self.origin
        logs = np.zeros((len(self.means), len(features)))
        for rows, present in _missing_patterns(features):
            covariances = self.covariances[:, present][:, :, present]
            marginal = GaussianMixture.from_covariances(unit_weights, means[:, present], covariances)
            logs[:, rows] = marginal.log_terms(features[rows][:, present].T)
        return logs

    def statistics(self, features: Floats, responsibilities: Floats) -> Floats:
        """Missing entries count with their mean and covariance given the entries that are present."""
        components, width = self.means.shape
        means = self.means - self.origin
        sums, products = np.zeros((components, width)), np.zeros((components, width, width))
        for rows, present in _missing_patterns(features):
            cross_covariances = self.covariances[:, present]
            slopes = np.linalg.solve(cross_covariances[:, :, present], cross_covariances)
            imputed = (features[rows][:, present] - means[:, None, present]) @ slopes + means[:, None]
            conditional_covariances = self.covariances - cross_covariances.mT @ slopes
            found = weighted_moments(imputed.mT, responsibilities[:, rows])
            outer_means = found.means[:, :, None] * found.means[:, None]
            sums += found.sizes[:, None] * found.means
            products += found.scatters + found.sizes[:, None, None] * (outer_means + conditional_covariances)
        return np.column_stack([responsibilities.sum(axis=1), sums, products.reshape(components, -1)])

    def maximised(self, statistics: Floats) -> Self:
        width = len(self.columns)
        counts, sums, products = np.hsplit(statistics, [1, 1 + width])
        means = sums / (counts + TINY_COUNT)
        scatter = products.reshape(-1, width, width) - means[:, :, None] * sums[:, None]
        pooled_variances = np.maximum(np.diagonal(scatter.sum(axis=0)), 0.0) / max(counts.sum(), TINY_COUNT)
        covariances = (scatter + PRIOR_RECORDS * np.diag(pooled_variances)) / (
            counts[:, :, None] + PRIOR_RECORDS
        )
        covariances = (covariances + covariances.mT) / 2 + np.diag(self.variance_floor)
        return replace(self, means=means + self.origin, covariances=covariances)

    def moments(self) -> ColumnMoments:
        return ColumnMoments(self.means, np.diagonal(self.covariances, axis1=1, axis2=2))

    def entropy(self) -> Floats:
        """Each column's entropy given the others."""
        precisions = np.diagonal(np.linalg.inv(self.covariances), axis1=1, axis2=2)
        return np.asarray(0.5 * (1 + LOG_TWO_PI - np.log(precisions)))


class _MissingPattern(NamedTuple):
    """Some rows, and the columns that are present in all of them."""

    rows: Integers
    present: Booleans


def _missing_patterns(values: Floats) -> Iterator[_MissingPattern]:
    """Group the rows. Complete ones are set aside first, since finding distinct rows is slow."""
    present = ~np.isnan(values)
    is_complete = present.all(axis=1)
    yield _MissingPattern(np.flatnonzero(is_complete), np.ones(values.shape[1], bool))
    incomplete = np.flatnonzero(~is_complete)
    patterns, pattern_of_row = np.unique(present[incomplete], axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        yield _MissingPattern(incomplete[pattern_of_row.ravel() == index], pattern)
