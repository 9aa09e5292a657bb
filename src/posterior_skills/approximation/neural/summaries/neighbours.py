"""The parameters of the simulations that most resemble an output. That needs no order among its entries."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats

MAX_SIMULATIONS = 9000
COUNT, WIDER_REACH = 7, 3
SAME = 1 - 1e-5  # A simulation this similar is the output itself, as it is in training, and is passed over.


@dataclass(frozen=True)
class Neighbours:
    """Simulations: their leading principal components at unit length (k, n), and their points (n, d)."""

    directions: Floats
    points: Floats

    def __call__(self, components: Floats) -> Floats:
        """For components (k, n): the nearest one's theta, and the centre and scatter of the nearest few."""
        similarities = _unit_length(components).T @ self.directions
        rows, nearest, closeness = np.arange(len(similarities)), [], []
        for _ in range(COUNT + 1):
            nearest.append(similarities.argmax(axis=1))
            closeness.append(similarities[rows, nearest[-1]])
            similarities[rows, nearest[-1]] = -1
        chosen = np.arange(COUNT) + (closeness[0] > SAME)[:, None]
        points = self.points[np.take_along_axis(np.transpose(nearest), chosen, axis=1)]
        median = np.median(points, axis=1)
        offsets = points - median[:, None]
        scatter = np.median(np.abs(offsets), axis=1)
        # The mean of those that agree, since a few may resemble the output by chance.
        agreeing = median + offsets.clip(-2 * scatter[:, None], 2 * scatter[:, None]).mean(axis=1)
        likeness = np.take_along_axis(np.transpose(closeness), chosen[:, [0, -1]], axis=1)
        # A wider neighbourhood, weighted by likeness, for outputs that also vary in ways that theta does not set.
        similarities -= likeness[:, 1:] - WIDER_REACH * (likeness[:, :1] - likeness[:, 1:])
        weights = np.maximum(similarities, 0, out=similarities)
        wider = (weights @ self.points + 1e-6 * agreeing) / (weights @ np.ones_like(self.points[:, :1]) + 1e-6)
        return np.hstack([points[:, 0], agreeing, wider, np.log(scatter + 1e-3), likeness])


def fit_neighbours(points: Floats, components: Floats) -> Neighbours:
    """Keep simulations with points (d, n) and principal components (k, n)."""
    kept = slice(MAX_SIMULATIONS)
    return Neighbours(_unit_length(components[:, kept]), np.ascontiguousarray(points[:, kept].T))


def _unit_length(components: Floats) -> Floats:
    unit: Floats = components / (np.linalg.norm(components, axis=0) + np.float32(1e-12))
    return unit
