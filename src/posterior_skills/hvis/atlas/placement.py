"""Place points in a frozen atlas. Each minimises its own KL(p‖q(y)), and no point sees another.

Up to a constant that is f(y) = (α+1)/2 Σ_j p_j log(1 + ‖y − a_j‖²/α) + log Z(y): an attraction to the point's
neighbours, and a repulsion from all landmarks. As in `normaliser`, points are stored as (d, n).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.atlas.normaliser import (
    BoundingBox,
    ExactNormaliser,
    Normaliser,
    SecondOrder,
    bounding_box,
    kernel_derivatives,
    squared_lengths,
)
from posterior_skills.hvis.atlas.settings import check_optimiser
from posterior_skills.hvis.atlas.spline import MAX_SPLINE_ERROR, SplineNormaliser

NEIGHBOURS_PER_CHUNK = 30_000
"""How many pairs of a point and a neighbour to place at a time, so that the arrays stay in the cache."""
_LANDMARK_STARTS = 8  # f has a minimum near each cluster of neighbours. The count was chosen empirically.
_MIN_GAIN = 1e-13  # Below this gain in f, rounding would decide whether a step is taken.
_RADIUS_GROWTH, _RADIUS_SHRINKAGE = 2, 4  # The usual factors for a trust region.
_MIN_RADIUS = 1e-100
_MIN_EIGENVALUE, _MIN_EIGENVALUE_RATIO = 1e-12, 1e-9  # They keep the damped Hessian safe to invert.


@dataclass(frozen=True, eq=False)
class PlacementOptions:
    """How a point is optimised.

    Attributes
    ----------
    max_its
        The most steps. 0 leaves it at its barycentre.
    eta, momentum
        Without `eta`, steps are damped Newton steps. With it, they are v ← momentum × v − eta × ∇f.
    tol
        It stops when no entry of its gradient is larger.
    """

    max_its: int = 250
    eta: float | None = None
    momentum: float = 0.8
    tol: float = 1e-7

    def __post_init__(self) -> None:
        check_optimiser(self.max_its, self.eta, self.momentum, self.tol)


class _Attractors(NamedTuple):
    """The coordinates of each of n points' m neighbours, (d, n, m), and their probabilities, (n, m)."""

    coordinates: Floats
    probabilities: Floats

    def take(self, points: Integers) -> "_Attractors":
        return _Attractors(self.coordinates.take(points, axis=1), self.probabilities.take(points, axis=0))


class _Attraction(NamedTuple):
    """y − a and 1 + ‖y − a‖²/α for each neighbour, and the attraction that they give."""

    offsets: Floats
    remoteness: Floats
    value: Floats


class _Candidates(NamedTuple):
    """A position for each point, (d, n), and f there."""

    points: Floats
    values: Floats

    def improved_by(self, points: Floats, values: Floats) -> "_Candidates":
        return _Candidates(
            np.where(values < self.values, points, self.points), np.minimum(values, self.values)
        )


@dataclass(frozen=True, eq=False)
class Placer:
    """Minimises f over an (L, d) atlas, with log Z from spline coefficients if there are any."""

    atlas: Floats
    alpha: float
    spline: Floats | None = None

    def place(self, neighbours: Integers, probabilities: Floats, options: PlacementOptions) -> Floats:
        """Coordinates (n, d) for points with these landmarks, best first, and probabilities, each (n, m)."""
        attractors = _Attractors(np.ascontiguousarray(self.atlas.T).take(neighbours, axis=1), probabilities)
        centres = np.vecdot(attractors.coordinates, probabilities)
        if options.max_its == 0:
            return np.ascontiguousarray(centres.T)
        barycentres = _Candidates(centres, self._value(centres, attractors, self._normaliser))
        start = barycentres
        for rank in range(min(_LANDMARK_STARTS, probabilities.shape[1])):
            landmarks = np.ascontiguousarray(attractors.coordinates[:, :, rank])
            start = start.improved_by(landmarks, self._value(landmarks, attractors, self._normaliser))
        if options.eta is None:
            found = self._newton(start.points, attractors, options)
        else:
            found = self._gradient_descent(start.points, attractors, options.eta, options)
        if self.spline is not None:
            self._undo_false_gains(found, barycentres, attractors)
        return np.ascontiguousarray(found.points.T)

    def place_dense(self, rows: Floats, options: PlacementOptions) -> Floats:
        """Coordinates (n, d) for points with probabilities over all the landmarks, (n, L)."""
        placed = np.empty((len(rows), self.atlas.shape[1]))
        # A row is padded to a power of two set by its own zeros, so that its sums do not depend on its batch.
        padded_widths = 2 ** np.ceil(np.log2(np.count_nonzero(rows, axis=1))).astype(int)
        widths = np.minimum(padded_widths, len(self.atlas))
        for width in np.unique(widths):
            members = np.flatnonzero(widths == width)
            chunk_count = min(1 + len(members) * width // NEIGHBOURS_PER_CHUNK, len(members))
            for chunk in np.array_split(members, chunk_count):
                neighbours = np.argsort(-rows[chunk], axis=1, kind="stable")[:, :width]
                kept = np.take_along_axis(rows[chunk], neighbours, axis=1)
                placed[chunk] = self.place(neighbours, kept / kept.sum(axis=1, keepdims=True), options)
        return placed

    @cached_property
    def _box(self) -> BoundingBox:
        return bounding_box(self.atlas)

    @cached_property
    def _normaliser(self) -> Normaliser:
        if self.spline is None:
            return ExactNormaliser(self.atlas, self.alpha)
        return SplineNormaliser(self._box.low, self.alpha, self.spline)

    def _attraction(self, points: Floats, attractors: _Attractors) -> _Attraction:
        offsets = points[:, :, None] - attractors.coordinates
        remoteness = 1 + squared_lengths(offsets) / self.alpha
        value = (self.alpha + 1) / 2 * np.vecdot(attractors.probabilities, np.log(remoteness))
        return _Attraction(offsets, remoteness, value)

    def _value(self, points: Floats, attractors: _Attractors, normaliser: Normaliser) -> Floats:
        return np.asarray(self._attraction(points, attractors).value + normaliser.value(points))

    def _expand(self, points: Floats, attractors: _Attractors) -> SecondOrder:
        attraction, log_z = self._attraction(points, attractors), self._normaliser.expand(points)
        gradient, hessian = kernel_derivatives(
            attraction.offsets,
            1 / attraction.remoteness,
            attractors.probabilities,
            scale=(self.alpha + 1) / self.alpha,
            curvature=2 / self.alpha,
        )
        return SecondOrder(attraction.value + log_z.value, gradient + log_z.gradient, hessian + log_z.hessian)

    def _newton(self, points: Floats, attractors: _Attractors, options: PlacementOptions) -> _Candidates:
        """Trust-region steps, of which only those that lower f are taken. Each point stops by itself."""
        current = self._expand(points, attractors)
        found = _Candidates(points.copy(), current.value.copy())
        active = np.arange(points.shape[1])
        radius: Floats = np.full(len(active), np.sqrt(self.alpha))  # The kernel's width.
        for _ in range(options.max_its):
            trial = np.clip(points + _damped_step(current, radius), self._box.low, self._box.high)
            step = trial - points
            predicted_gain = -sum(step * current.gradient)  # Axis by axis, whatever the batch's size.
            is_steep = np.abs(current.gradient).max(axis=0) > options.tol
            moving = np.flatnonzero((predicted_gain > _MIN_GAIN) & is_steep)
            if not len(moving):
                break
            if len(moving) < len(active):
                active, radius = active[moving], radius[moving]
                points, trial = points.take(moving, axis=1), trial.take(moving, axis=1)
                step = step.take(moving, axis=1)
                current, attractors = current.take(moving), attractors.take(moving)
            proposed, length = self._expand(trial, attractors), np.sqrt(squared_lengths(step))
            accepted = proposed.value < current.value
            radius = np.where(
                accepted, np.maximum(radius, _RADIUS_GROWTH * length), length / _RADIUS_SHRINKAGE
            )
            points, current = np.where(accepted, trial, points), proposed.where(accepted, current)
            found.points[:, active], found.values[active] = points, current.value
        return found

    def _gradient_descent(
        self, points: Floats, attractors: _Attractors, rate: float, options: PlacementOptions
    ) -> _Candidates:
        """Steps with momentum, which may overshoot, so the best point visited is kept."""
        current, velocity = self._expand(points, attractors), np.zeros_like(points)
        best, moving = _Candidates(points.copy(), current.value), np.ones(points.shape[1], bool)
        for _ in range(options.max_its):
            moving &= np.abs(current.gradient).max(axis=0) > options.tol
            if not moving.any():
                break
            velocity = np.where(moving, options.momentum * velocity - rate * current.gradient, 0.0)
            points = np.clip(points + velocity, self._box.low, self._box.high)
            current = self._expand(points, attractors)
            best = best.improved_by(points, current.value)
        return best

    def _undo_false_gains(
        self, found: _Candidates, barycentres: _Candidates, attractors: _Attractors
    ) -> None:
        """Check exactly each gain that could be the spline's error, and move back a point that has lost."""
        doubtful = np.flatnonzero(barycentres.values - found.values < 2 * MAX_SPLINE_ERROR)
        exact, attractors = ExactNormaliser(self.atlas, self.alpha), attractors.take(doubtful)
        at_found = self._value(found.points[:, doubtful], attractors, exact)
        at_barycentre = self._value(barycentres.points[:, doubtful], attractors, exact)
        worse = doubtful[at_found > at_barycentre]
        found.points[:, worse] = barycentres.points[:, worse]


def _damped_step(current: SecondOrder, radius: Floats) -> Floats:
    """−(H + μI)⁻¹g, with the least μ ≥ 0 that lifts every eigenvalue to ‖g‖ / radius, to bound the step."""
    gradient, hessian = current.gradient, current.hessian
    floor = np.sqrt(squared_lengths(gradient)) / np.maximum(radius, _MIN_RADIUS)
    floor = np.maximum(floor, _MIN_EIGENVALUE)
    floor = np.maximum(floor, _MIN_EIGENVALUE_RATIO * np.abs(hessian).max(axis=(0, 1)))
    if len(gradient) == 2:
        return _damped_step_in_plane(gradient, hessian, floor)
    damping = np.maximum(floor - np.linalg.eigvalsh(hessian.T)[:, 0], 0)
    damped = hessian.T + damping[:, None, None] * np.eye(len(gradient))
    return np.asarray(-np.linalg.solve(damped, gradient.T[:, :, None])[:, :, 0].T)


def _damped_step_in_plane(gradient: Floats, hessian: Floats, floor: Floats) -> Floats:
    """The same in closed form, which spares a LAPACK call for each point."""
    (xx, xy), (_, yy) = hessian
    along_x, along_y = gradient
    # The eigenvalues are (xx + yy)/2 ± half_gap.
    half_gap = np.sqrt(((xx - yy) / 2) ** 2 + xy**2)
    damping = np.maximum(floor - (xx + yy) / 2 + half_gap, 0)
    xx, yy = xx + damping, yy + damping
    determinant = xx * yy - xy**2
    return np.asarray(np.array([xy * along_y - yy * along_x, xy * along_x - xx * along_y]) / determinant)
