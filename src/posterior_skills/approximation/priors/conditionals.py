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

    def noise_of(self, values: Floats) -> tuple[Floats, Floats]:
        """The noise in each row of free values (n, d), and log (d noise / d child's value)."""
        location, log_scale = self.regression.at(regressors(self.terms, values))
        noise = (self.child(values) - location) * np.exp(-log_scale)
        return noise, self.child.link.log_slope(values[:, self.child.row]) - log_scale

    def child_of(self, values: Floats, noise: Floats) -> Floats:
        """The child's free value, given the others in each row (n, d) and the noise."""
        location, log_scale = self.regression.at(regressors(self.terms, values))
        return self.child.link.inverse(location + np.exp(log_scale) * noise)

    def log_density(self, values: Floats) -> Floats:
        """Of the child's free value given the others, at each of the rows (n, d)."""
        noise, log_slope = self.noise_of(values)
        if self.noise is None:
            return log_slope - 0.5 * noise**2 - HALF_LOG_TWO_PI
        return log_slope + self.noise.log_density(noise)

    def sample_noise(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws of the noise."""
        return rng.standard_normal(count) if self.noise is None else self.noise.quantiles(rng.random(count))
