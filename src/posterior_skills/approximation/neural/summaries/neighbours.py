"""The parameters of the simulations that most resemble an output. That needs no order among its entries."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, Integers

MAX_SIMULATIONS = 9000
COUNT, GROUP_SIZE = 7, 20
BLOCK = 64  # Outputs at once, so that their similarities stay in the processor's cache.
MIN_LIKENESS = 0.55  # Relative to the nearest one's.
SAME = 1 - 1e-5  # A simulation this similar is the output itself, as it is in training, and is passed over.


@dataclass(frozen=True)
class SimulationBank:
    """Simulations: their leading principal components at unit length (k, n), and their points (n, d)."""

    directions: Floats
    points: Floats

    def __call__(self, components: Floats) -> Floats:
        """For components (k, n): the nearest one's theta, and averages over a few and over many."""
        firsts = range(0, components.shape[1], BLOCK)
        return np.concatenate([self._block(components[:, first : first + BLOCK]) for first in firsts])

    def _block(self, components: Floats) -> Floats:
        similarities = _unit_length(components).T @ self.directions
        rows, nearest = np.arange(len(similarities))[:, None], _largest(similarities, COUNT + 1)
        is_itself = similarities[rows, nearest[:, :1]] > SAME
        similarities[rows, nearest[:, :1]] *= ~is_itself
        nearest = np.take_along_axis(nearest, np.arange(COUNT) + is_itself, axis=1)
        likeness, magnitudes = similarities[rows, nearest], np.abs(similarities, out=similarities)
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


def _largest(values: Floats, count: int) -> Integers:
    """The columns of each row's largest values, in falling order, found through the maxima of groups."""
    size = min(GROUP_SIZE, values.shape[1] // count)
    groups = values.shape[1] // size
    maxima = values[:, : size * groups].reshape(len(values), size, groups).max(axis=1)
    best = np.argpartition(maxima, -count, axis=1)[:, -count:]
    columns = (best[:, :, None] + groups * np.arange(size)).reshape(len(values), -1)
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1)[:, :count]
    return np.take_along_axis(columns, order, axis=1)


def _unit_length(components: Floats) -> Floats:
    unit: Floats = components / (np.linalg.norm(components, axis=0) + np.float32(1e-12))
    return unit
