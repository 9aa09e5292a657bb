"""The parameters of the simulations that most resemble an output. That needs no order among its entries."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats

MAX_SIMULATIONS = 9000
COUNT = 7
MIN_LIKENESS = 0.55  # Relative to the nearest one's.
SAME = 1 - 1e-5  # A simulation this similar is the output itself, as it is in training, and is passed over.


@dataclass(frozen=True)
class SimulationBank:
    """Simulations: their leading principal components at unit length (k, n), and their points (n, d)."""

    directions: Floats
    points: Floats

    def __call__(self, components: Floats) -> Floats:
        """For components (k, n): the nearest one's theta, and averages over a few and over many."""
        similarities = _unit_length(components).T @ self.directions
        rows, nearest = np.arange(len(similarities))[:, None], similarities.argmax(axis=1)[:, None]
        similarities[rows, nearest] *= similarities[rows, nearest] <= SAME
        magnitudes = np.abs(similarities)
        nearest, likeness = np.empty((len(rows), COUNT), int), np.empty((len(rows), COUNT), np.float32)
        for rank in range(COUNT):
            nearest[:, rank] = similarities.argmax(axis=1)
            likeness[:, rank] = similarities[rows[:, 0], nearest[:, rank]]
            similarities[rows[:, 0], nearest[:, rank]] = -1
        points = self.points[nearest]
        median = np.median(points, axis=1)
        offsets = points - median[:, None]
        scatter = np.median(np.abs(offsets), axis=1)
        # The mean of those that agree, since a few may resemble the output by chance.
        few = median + offsets.clip(-2 * scatter[:, None], 2 * scatter[:, None]).mean(axis=1)
        # The mean of all that are at all alike, in either sign, for a signal whose phase theta does not set.
        magnitudes -= MIN_LIKENESS * likeness[:, :1]
        weights = np.maximum(magnitudes, 0, out=magnitudes)
        many = weights @ self.points / (weights @ np.ones_like(self.points[:, :1]) + 1e-12)
        return np.hstack([points[:, 0], few, many, np.log(scatter + 1e-3), likeness[:, [0, -1]]])


def fit_neighbours(points: Floats, components: Floats) -> SimulationBank:
    """Keep simulations with points (d, n) and principal components (k, n)."""
    kept = slice(MAX_SIMULATIONS)
    return SimulationBank(_unit_length(components[:, kept]), np.ascontiguousarray(points[:, kept].T))


def _unit_length(components: Floats) -> Floats:
    unit: Floats = components / (np.linalg.norm(components, axis=0) + np.float32(1e-12))
    return unit
