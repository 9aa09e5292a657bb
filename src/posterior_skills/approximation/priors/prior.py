"""A prior: a density over the standardised coordinates that it gives to the parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.priors.conditionals import Conditional
from posterior_skills.approximation.priors.coordinates import (
    MAX_SCORE,
    Coordinates,
    as_columns,
    log_transformed,
)
from posterior_skills.approximation.priors.margins import Margin
from posterior_skills.approximation.priors.region import UNIFORM_WIDTH
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI
from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.smc import sample_density

REFERENCE_DRAWS = 20_000  # Enough to stand for a prior: its distribution functions are then right to 1%.
MAX_REJECTION_ROUNDS = 20
PILOT_DRAWS, MIN_ACCEPTANCE = 2000, 0.08  # A region that accepts more is filled within that many rounds.
FAMILY_NAMES = {  # By (logarithmic, normal).
    (False, False): "uniform",
    (False, True): "gaussian",
    (True, False): "loguniform",
    (True, True): "lognormal",
}


class PriorSample(NamedTuple):
    """Standardised draws (d, n), and the integral of `Prior.log_density`'s density over the support."""

    points: Floats
    mass_in_box: float


@dataclass(frozen=True, kw_only=True)
class Prior(Coordinates):
    """Each score is uniform or normal, unless it has a margin or a conditional; all are cut to the support.

    Attributes
    ----------
    normal, correlation
        Which scores are normal, (d,), and the correlations among those.
    conditionals
        Each gives the density of one free value, and depends on no later one's.
    tilt
        In a round, the classifier that the first fit learned. Its odds multiply the density.
    """

    normal: Booleans
    correlation: Floats
    conditionals: tuple[Conditional, ...] = ()
    tilt: Network | None = None

    @property
    def families(self) -> list[str]:
        """The name of each parameter's distribution."""
        names = [
            FAMILY_NAMES[bool(log), bool(each)]
            for log, each in zip(self.logarithmic, self.normal, strict=True)
        ]
        for row in self.circular:
            names[row] = "periodic"
        for row, margin in self.margins.items():
            names[row] = margin.family
        for conditional in self.conditionals:
            names[conditional.child.row] = "conditional"
        by_column = dict(zip(self.free.tolist(), names, strict=True))
        if self.constraints is not None:
            by_column |= dict.fromkeys(np.flatnonzero(self.constraints.simplex >= 0).tolist(), "simplex")
        return [by_column.get(column, "derived") for column in range(len(self.low))]

    @property
    def noncentred(self) -> "NonCentred | None":
        """The second form in which a sampler should move, if there are conditionals."""
        return NonCentred(self) if self.conditionals else None

    @property
    def _own_margins(self) -> dict[int, Margin]:
        """The margins that give their axes a density, and not just coordinates."""
        children = {conditional.child.row for conditional in self.conditionals}
        return {row: margin for row, margin in self.margins.items() if row not in children}

    def log_density(self, points: Floats) -> Floats:
        """The density of points (..., d, n), as if there were no box. A region's is normalised."""
        scores = self.to_scores(points)
        whitening = np.linalg.inv(np.linalg.cholesky(self.correlation)).astype(np.float32)
        log_peak = np.log(np.diag(whitening)).sum() - len(whitening) * HALF_LOG_TWO_PI
        uniform = (~self.normal).sum() - len(self._own_margins) - len(self.conditionals)
        log_peak -= uniform * math.log(UNIFORM_WIDTH)
        squared_radii = ((whitening @ scores[..., self.normal, :]) ** 2).sum(axis=-2)
        density: Floats = float(log_peak) - 0.5 * squared_radii
        for row, margin in self._own_margins.items():
            density = density + margin.table.log_density(scores[..., row, :].astype(float))
        if self.conditionals or self.tilt is not None:
            density = density + self._log_dependence(as_columns(scores)).reshape(density.shape)
        if self.region is not None:
            density = density + (np.log(self.region.scale).sum() - self.region.log_mass)
        return density

    def _log_dependence(self, scores: Floats) -> Floats:
        density = np.zeros(scores.shape[1])
        if self.conditionals:
            values = self.values_of(scores)
            slopes = self.log_slopes(values)
            for conditional in self.conditionals:
                density += conditional.log_density(values) - slopes[:, conditional.child.row]
        if self.tilt is not None:
            density += self.tilt.outputs(replace(self, region=None).inputs(scores.astype(np.float32)))[0]
        return density

    def log_density_of_theta(self, theta: Floats) -> Floats:
        """The density in the user's units, as if there were no box."""
        return self.log_density(self.to_points(theta, 0.5)) + self.log_jacobian(theta)

    def sample(self, count: int, rng: np.random.Generator) -> PriorSample:
        """`count` draws, or fewer if the support holds little of the density."""
        if self.region is None:
            return self._sample_by_rejection(count, rng)
        if self.tilt is None and self._sample_by_rejection(PILOT_DRAWS, rng, 1).mass_in_box > MIN_ACCEPTANCE:
            points, share = self._sample_by_rejection(count, rng)
            return PriorSample(points, share / math.exp(self.region.log_mass))
        return self._sample_region(count, rng)

    def _sample_by_rejection(
        self, count: int, rng: np.random.Generator, most: int = MAX_REJECTION_ROUNDS
    ) -> PriorSample:
        rounds: list[Floats] = []
        accepted = 0
        while accepted < count and len(rounds) < most:
            scores = self._sample_uncut(count, rng)
            points = scores if self.region is None else self.from_scores(scores)
            rounds.append(points[:, self.contains(points)].astype(np.float32))
            accepted += rounds[-1].shape[1]
        return PriorSample(np.concatenate(rounds, axis=1)[:, :count], accepted / (count * len(rounds)))

    def _sample_uncut(self, count: int, rng: np.random.Generator) -> Floats:
        scores = rng.uniform(-UNIFORM_WIDTH / 2, UNIFORM_WIDTH / 2, (self.dimension, count))
        noise = rng.standard_normal((len(self.correlation), count))
        scores[self.normal] = np.linalg.cholesky(self.correlation) @ noise
        for row, margin in self._own_margins.items():
            scores[row] = margin.table.quantiles(rng.random(count))
        if not self.conditionals:
            return scores
        return self.with_children(
            scores, np.array([each.sample_noise(count, rng) for each in self.conditionals])
        )

    def with_children(self, scores: Floats, noise: Floats) -> Floats:
        """Scores (d, n) in which each conditional's child is the one that its row of noise gives."""
        values, scores = self.values_of(scores), scores.astype(float)
        for conditional, own_noise in zip(self.conditionals, noise, strict=True):
            row = conditional.child.row
            values[:, row] = conditional.child_of(values, own_noise)
            # By the link alone, so that a value beyond a margin's table falls outside the box.
            scores[row] = self.link(row).forward(values[:, row]).clip(-MAX_SCORE, MAX_SCORE)
        return scores

    def _sample_region(self, count: int, rng: np.random.Generator) -> PriorSample:
        """A region may hold too little of the prior for rejection, so the sampler starts from its shape."""
        assert self.region is not None
        shape, scale = self.region.rounds[-1].mixture(), self.region.scale.T
        means = self.from_scores(shape.means.T).T
        start = GaussianMixture(shape.log_weights, means, shape.precision_factors * scale).astype(np.float32)

        def log_density(points: Floats) -> Floats:
            return np.where(self.contains(points), self.log_density(points), -np.inf)

        drawn = sample_density(log_density, start, self.box, count, rng, self.noncentred)
        log_mass = self.log_density(drawn.points[:, :1])[0] - drawn.log_density[0]
        return PriorSample(drawn.points[:, self.contains(drawn.points)], math.exp(log_mass))

    def within(self, low: Floats, high: Floats) -> "Prior":
        """The same coordinates and density, cut to a smaller box."""
        low, high = np.maximum(self.low, low), np.minimum(self.high, high)
        uncut = ((low == self.low) & (high == self.high))[self.free]
        return replace(self, low=low, high=high, circular=tuple(row for row in self.circular if uncut[row]))


@dataclass(frozen=True)
class NonCentred:
    """The `Reparametrisation` of a prior's points in which each conditional's child is replaced by its noise.

    Where the data say little, a scale and its children form a funnel, whose neck no Gaussian proposal enters.
    In this form it is nearly round (Papaspiliopoulos, Roberts and Sköld 2007).
    """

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


class AxisPrior(NamedTuple):
    """The prior of one free value alone. The fields are those of `Prior`."""

    low: float
    high: float
    margin: Margin | None = None
    logarithmic: bool = False
    normal: bool = False
    centre: float = 0.0
    scale: float = 1.0
    circular: bool = False

    def log_density(self, values: Floats) -> Floats:
        """At each of the values (n,)."""
        return independent_prior([self]).log_density_of_theta(values[:, None])


def independent_prior(axes: Sequence[AxisPrior]) -> Prior:
    """The product of these priors."""
    normal = np.array([axis.normal for axis in axes], bool)
    return Prior(
        logarithmic=np.array([axis.logarithmic for axis in axes], bool),
        normal=normal,
        centre=np.array([axis.centre for axis in axes], float),
        scale=np.array([axis.scale for axis in axes], float),
        low=np.array([axis.low for axis in axes], float),
        high=np.array([axis.high for axis in axes], float),
        correlation=np.eye(normal.sum()),
        margins={row: axis.margin for row, axis in enumerate(axes) if axis.margin is not None},
        circular=tuple(row for row, axis in enumerate(axes) if axis.circular),
    )


def uniform_axis(low: float, high: float, logarithmic: bool = False) -> AxisPrior:
    """Uniform between two bounds, in the value or in its logarithm."""
    ends = log_transformed(np.array([[low], [high]]), np.array([logarithmic]))
    return AxisPrior(
        low, high, None, logarithmic, False, float(ends.mean()), float(np.ptp(ends)) / UNIFORM_WIDTH
    )


def normal_prior(mean: Floats, scale: Floats, correlation: Floats, logarithmic: bool = False) -> Prior:
    """Normal in theta or in its logarithm. It takes no covariance, which small units would round to zero."""
    low = 0.0 if logarithmic else -math.inf
    axes = [
        AxisPrior(low, math.inf, None, logarithmic, True, *each) for each in zip(mean, scale, strict=True)
    ]
    return replace(independent_prior(axes), correlation=correlation)
