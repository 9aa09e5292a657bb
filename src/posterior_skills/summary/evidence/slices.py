"""Discrete parameters in the evidence.

They have no density to integrate. But for any of their values k, Z = Z(k) / P(k), where Z(k) integrates the
other parameters at k, and P(k) is the share of the draws that have it. The likeliest k gives the least error.
"""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Integers
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.sampled import SampledAxis
from posterior_skills.posterior.statements.ties import discrete_values, point_masses
from posterior_skills.stats.quantiles import empirical_distributions
from posterior_skills.stats.weights import normalised_weights
from posterior_skills.summary.evidence.averages import LogEvidence, from_inverse_evidences, unsupported


class ContinuousSlice(NamedTuple):
    """The continuous parameters, the rows at the likeliest discrete values, and −log P of those values."""

    columns: list[int]
    rows: Integers
    correction: LogEvidence = LogEvidence(0.0, 0.0)

    @property
    def probability(self) -> float:
        """The share of the posterior in the slice."""
        return math.exp(-self.correction.logz)

    def whole(self, of_slice: LogEvidence) -> LogEvidence:
        """The evidence of the whole posterior, from that of the slice."""
        return LogEvidence(
            of_slice.logz + self.correction.logz,
            math.hypot(of_slice.error, self.correction.error),
            min(of_slice.effective_terms, self.correction.effective_terms),
        )


def continuous_slice(posterior: SamplePosterior, columns: list[int], order: Integers) -> ContinuousSlice:
    """The slice of these parameters, with its rows in the given order. It is all if none is discrete."""
    discrete = [column for column in columns if _is_discrete(posterior, column)]
    if not discrete:
        return ContinuousSlice(columns, order)
    weights = normalised_weights(posterior.weights, len(order))[order]
    labels = np.unique(posterior.columns[discrete].T[order], axis=0, return_inverse=True)[1].ravel()
    is_inside = labels == np.bincount(labels, weights).argmax()
    correction = from_inverse_evidences(np.where(is_inside, 0.0, -np.inf), weights)
    return ContinuousSlice(
        [column for column in columns if column not in discrete], order[is_inside], correction
    )


def _is_discrete(posterior: SamplePosterior, column: int) -> bool:
    """Whether the parameter is a count or a label. Other equal draws leave the evidence open."""
    axis = posterior.axes[column]
    (draws,) = empirical_distributions(posterior.columns[column][None], posterior.weights)
    sampled = SampledAxis(draws, axis, posterior.effective_size(), posterior.columns[column], posterior.chain)
    if discrete := discrete_values(sampled):
        if discrete.are_counts:  # In steps of 1, a probability and a density are the same number.
            return True
        cause = (
            f"{axis.name!r} has only {len(discrete.values)} values, and the log posterior could be their "
            "probability or, if they were rounded, a density"
        )
        raise unsupported(cause, "Number a discrete parameter's values 0, 1, 2, or store more digits.")
    if masses := point_masses(sampled):
        cause = f"{axis.name!r} has a point mass at {masses[0].value:g} beside a continuum"
        raise unsupported(cause, "Run the model with that value fixed and with it free, and weigh the two.")
    return False
