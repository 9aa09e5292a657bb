"""The factors of the posterior: networks for p(theta | x) or p(x | theta), and the emulator."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.neural.bins import SeriesSteps
from posterior_skills.approximation.neural.features import Encoding
from posterior_skills.approximation.neural.network import Network


class ExpertRole(StrEnum):
    """Which conditional density a network estimates. The values are stored in ``model.json``."""

    POSTERIOR = "posterior"
    LIKELIHOOD = "likelihood"


def inputs_and_targets(
    role: ExpertRole, encoding: Encoding, points: Floats, encoded: Floats
) -> tuple[Floats, Floats]:
    """What a network is given and what it scores, for pairs of standardised theta (d, n) and encoded x.

    A series of m steps gives m such examples, one after another.
    """
    if role is ExpertRole.POSTERIOR:
        return encoded, points
    if encoding is not Encoding.SERIES:
        return points, encoded
    length = encoded.shape[1]
    # Each array goes from (m, n) to one row (1, n × m), in which a series' steps are neighbours.
    steps = SeriesSteps(*encoded.mT.reshape(len(encoded), 1, -1))
    context = [steps.previous, steps.before_previous, steps.position, steps.nearness_to_start]
    inputs = np.concatenate([points.repeat(length, axis=1), *context])
    return inputs, np.stack([steps.low_edge, steps.high_edge])


@dataclass(frozen=True)
class Expert:
    """A network for p(theta | x) or p(x | theta), and the encoding of x that it was trained on."""

    name: str
    role: ExpertRole
    encoding: Encoding
    network: Network

    def log_density(self, points: Floats, encoded: Floats) -> Floats:
        """Score k points for each of n encoded xs. The points are (n, d, k), and the result is (n, k)."""
        if self.role is ExpertRole.POSTERIOR:
            return self.network.mixtures(encoded).log_density(points)
        count, dimension, per_x = points.shape
        flat_points = points.swapaxes(0, 1).reshape(dimension, -1)
        factors = [encoded]
        if self.encoding is Encoding.SERIES:  # One step at a time, which bounds the memory.
            factors = [encoded[:, step : step + 1] for step in range(encoded.shape[1])]
        total = np.zeros(count * per_x)
        for factor in factors:
            examples = inputs_and_targets(
                self.role, self.encoding, flat_points, factor.repeat(per_x, axis=-1)
            )
            total += self.network.log_density(*examples)
        return total.reshape(count, per_x)


@dataclass(frozen=True)
class EmulatorExpert:
    """The emulator's likelihood, with the interface of an `Expert`."""

    emulator: Emulator
    name: ClassVar = "emulator"
    role: ClassVar = ExpertRole.LIKELIHOOD
    encoding: ClassVar = Encoding.VALUES

    def log_density(self, points: Floats, encoded: Floats) -> Floats:
        """Score k points for each of n xs. The points are (n, d, k), and the result is (n, k)."""
        return self.emulator.log_likelihood(points, self.emulator.project(encoded.T))


AnyExpert: TypeAlias = Expert | EmulatorExpert
