"""Whether an observation resembles the simulations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.scaling import Scaling

MOST_CELLS = 200_000
WIDEST_WHITENED = 128
NEIGHBOUR = 3


class Resemblance(NamedTuple):
    """How an observation compares with the simulations.

    Attributes
    ----------
    p_value
        The share of simulations that are at least as isolated, counting the observation itself.
    isolation
        Its distance from its neighbours, over the largest such distance of any simulation.
    beyond
        The columns in which it lies far outside the simulated range.
    changed
        The columns that were constant, and in which it differs.
    """

    p_value: float
    isolation: float
    beyond: list[int]
    changed: list[int]


@dataclass(frozen=True)
class Neighbourhood:
    """A sample of the simulations, scaled and whitened, and how isolated each of them is.

    Attributes
    ----------
    whitening, bank, distances
        Shapes (m, m), or empty if x is too wide; (m, n); and (n,).
    constant, constants
        The indices of the constant columns, and their values.
    """

    scaling: Scaling
    whitening: Floats
    bank: Floats
    distances: Floats
    constant: Integers
    constants: Floats

    def compare(self, observation: Floats) -> Resemblance:
        """Place one observation (dx,) among the simulations."""
        point = self.scaling(observation[None])
        least, most = self.scaling.scaled(np.stack([self.scaling.least, self.scaling.most])).T
        beyond = np.abs(point[:, 0] - (least + most) / 2) > most - least
        offsets = self.bank - (self.whitening @ point if self.whitening.size else point)
        distance = np.sort(np.linalg.norm(offsets, axis=0))[:NEIGHBOUR][-1] * (1 - 1e-3)
        return Resemblance(
            float((1 + (self.distances >= distance).sum()) / (1 + len(self.distances))),
            float(distance / max(self.distances.max(), 0.1)),
            self.scaling.kept[beyond].tolist(),
            self.constant[
                ~np.isclose(observation[self.constant], self.constants, rtol=1e-6, atol=0)
            ].tolist(),
        )


def fit_neighbourhood(scaling: Scaling, x: Floats, order: Integers) -> Neighbourhood:
    """Keep the first rows of x (n, dx) in the given order."""
    bank = scaling(x[order[: int(np.clip(MOST_CELLS // max(len(scaling.kept), 1), 300, 1500))]]).astype(float)
    whitening = np.empty((0, 0))
    if 0 < len(bank) <= min(WIDEST_WHITENED, bank.shape[1] / 5):
        whitening = np.linalg.inv(np.linalg.cholesky(np.cov(bank) + 1e-4 * np.eye(len(bank))))
        bank = whitening @ bank
    squares = bank.T @ bank * -2
    squares += (bank**2).sum(axis=0)
    place = min(NEIGHBOUR, bank.shape[1] - 1)
    squares.partition(place, axis=1)
    distances = np.sqrt((squares[:, place] + (bank**2).sum(axis=0)).clip(0, None))
    constant = np.flatnonzero(x.min(axis=0) == x.max(axis=0))
    return Neighbourhood(scaling, whitening, bank.astype(np.float32), distances, constant, x[0, constant])
