"""The non-centred form of a hierarchical prior, in which each child is replaced by its noise.

Where the data say little, the posterior of a scale and its children is a funnel, whose neck no Gaussian
proposal enters. In this form it is nearly round (Papaspiliopoulos, Roberts and Sköld 2007).
"""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.prior import Prior


@dataclass(frozen=True)
class NonCentred:
    """A `stats.smc.Reparametrisation` of a prior's points."""

    prior: Prior

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        """Points (d, n) with noise in place of each child, and the log Jacobian up to a constant."""
        values = self.prior.values_of(self.prior.to_scores(points))
        slopes, mapped, log_jacobian = self.prior.log_slopes(values), points.copy(), np.zeros(len(values))
        for conditional in self.prior.conditionals:
            mapped[conditional.child.row], log_slope = conditional.noise_of(values)
            log_jacobian += log_slope - slopes[:, conditional.child.row]
        return mapped, log_jacobian

    def inverse(self, mapped: Floats) -> Floats:
        """The points that `forward` takes to these."""
        children = [conditional.child.row for conditional in self.prior.conditionals]
        scores = self.prior.with_children(self.prior.to_scores(mapped), mapped[children])
        points = mapped.copy()
        points[children] = self.prior.from_scores(scores)[children]
        return points
