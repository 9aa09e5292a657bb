"""Parameters whose location and scale follow other parameters, as in a hierarchical prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.links import Link
from posterior_skills.approximation.priors.tables import DensityTable
from posterior_skills.stats.location_scale import LocationScale
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI


class Term(NamedTuple):
    """A regressor: a power of the linked free value of this index."""

    row: int
    link: Link
    power: int = 1

    def __call__(self, values: Floats) -> Floats:
        return self.link.forward(values[:, self.row]) ** self.power


def regressors(terms: Sequence[Term], values: Floats) -> Floats:
    """A row of ones, and then each term at the free values (n, d)."""
    return np.stack([np.ones(len(values)), *(term(values) for term in terms)])


@dataclass(frozen=True, eq=False)
class Conditional:
    """child = location + scale × noise, where the location and the log scale are linear in the terms.

    Attributes
    ----------
    noise
        None if it is standard normal.
    """

    child: Term
    terms: tuple[Term, ...]
    regression: LocationScale
    noise: DensityTable | None = None

    def log_density(self, values: Floats) -> Floats:
        """Of the child's free value given the others, at each of the rows (n, d)."""
        location, log_scale = self.regression.at(regressors(self.terms, values))
        scores = (self.child(values) - location) * np.exp(-log_scale)
        log_noise = (
            -0.5 * scores**2 - HALF_LOG_TWO_PI if self.noise is None else self.noise.log_density(scores)
        )
        return log_noise - log_scale + self.child.link.log_slope(values[:, self.child.row])

    def sample(self, values: Floats, rng: np.random.Generator) -> Floats:
        """The child's free value for each of the rows (n, d)."""
        location, log_scale = self.regression.at(regressors(self.terms, values))
        count = len(values)
        noise = rng.standard_normal(count) if self.noise is None else self.noise.quantiles(rng.random(count))
        return self.child.link.inverse(location + np.exp(log_scale) * noise)
