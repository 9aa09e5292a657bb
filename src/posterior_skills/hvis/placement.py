"""Place points in a frozen atlas. Each minimises its own KL(p‖q(y)), and no point sees another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.hvis.normaliser import (
    ExactNormaliser,
    SplineNormaliser,
    Taylor,
    bounds,
    kernel_sums,
    squared_lengths,
)
from posterior_skills.hvis.settings import check_descent

STARTS = 8
SPLINE_DOUBT = 0.02
"""A gain in KL below this could be the spline's error, so it is checked against the exact sum."""


class Descent(NamedTuple):
    """How far and by what method a point is optimised. See `place_in_atlas`."""

    max_its: int = 250
    eta: float | None = None
    momentum: float = 0.8
    tol: float = 1e-7


def place_in_atlas(
    p_rows: Any,
    atlas: Any,
    *,
    alpha: float = 1.0,
    max_its: int = 250,
    eta: float | None = None,
    momentum: float = 0.8,
    tol: float = 1e-7,
) -> Floats:
    """Place each row's point in a frozen atlas, by minimising its own KL(p‖q(y)).

    Here q_j ∝ (1 + ‖y − a_j‖²/α)^(−(α+1)/2). A point starts at the best of its barycentre Σ p_j a_j and
    its eight likeliest landmarks, never ends at a higher KL than that, and stays within 3% of the
    atlas's extent from its bounding box.

    Parameters
    ----------
    p_rows
        Probabilities over the L landmarks, of shape (n, L). Each row sums to 1.
    atlas
        The landmarks' coordinates, of shape (L, d).
    alpha
        The kernel's degrees of freedom.
    max_its
        The most steps that a point takes. 0 returns the barycentre.
    eta, momentum
        Without ``eta``, steps are damped Newton steps. With it, they are v ← momentum × v − eta × ∇KL,
        and the best point visited is returned.
    tol
        A point stops when no entry of its gradient is larger.

    Returns
    -------
    Coordinates, of shape (n, d).

    Examples
    --------
    >>> place_in_atlas([[0.5, 0.5, 0.0]], [[0.0, 0.0], [1.0, 0.0], [0.5, 9.0]]).round(2)[:, 0]
    array([0.5])
    """
    check_descent(alpha, max_its, eta, momentum, tol)
    points = as_coordinates(atlas, "atlas")
    rows = np.asarray(p_rows, float)
    if not rows.size:
        return np.empty((0, points.shape[1]))
    if rows.shape[1:] != (len(points),) or not (rows >= 0).all() or np.abs(rows.sum(axis=1) - 1).max() > 1e-4:
        raise InputError(
            "bad_rows",
            f"p_rows, of shape {rows.shape}, is not a matrix of probabilities over {len(points)} landmarks.",
            "Give shape (n, landmarks), with entries of at least 0 that sum to 1 in each row.",
        )
    placer, descent = Placer(points, alpha), Descent(max_its, eta, momentum, tol)
    widths, placed = np.count_nonzero(rows, axis=1), np.empty((len(rows), points.shape[1]))
    # A row is padded to a width set by its own zeros, so that its sums do not depend on its batch.
    widths = np.minimum(2 ** np.ceil(np.log2(widths)).astype(int), len(points))
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        for part in np.array_split(alike, min(1 + len(alike) * width // 30_000, len(alike))):
            order = np.argsort(-rows[part], axis=1, kind="stable")[:, :width]
            shares = np.take_along_axis(rows[part], order, axis=1)
            placed[part] = placer.place(order, shares / shares.sum(axis=1, keepdims=True), descent)
    return placed


def as_coordinates(values: Any, name: str, shape: tuple[int, int] | None = None) -> Floats:
    """A read-only copy of a finite matrix."""
    points = np.array(values, float)
    fits = points.ndim == 2 and points.size > 0 if shape is None else points.shape == shape
    if not fits or not (np.abs(points) < 1e100).all():
        raise InputError(
            "bad_coordinates",
            f"{name} has shape {points.shape}{' and values that are not finite' * fits}.",
            f"Give finite numbers of shape {shape or '(landmarks, dimensions)'}.",
        )
    points.flags.writeable = False
    return points


class _Rows(NamedTuple):
    """The landmarks that attract each of n points, (d, n, m), and their probabilities, (n, m)."""

    anchors: Floats
    shares: Floats

    def take(self, which: Integers) -> "_Rows":
        return _Rows(self.anchors.take(which, axis=1), self.shares.take(which, axis=0))


@dataclass(frozen=True)
class Placer:
    """Minimises f(y) = (α+1)/2 Σ p_j log(1 + ‖y − a_j‖²/α) + log Z(y) over an (L, d) atlas."""

    atlas: Floats
    alpha: float
    spline: Floats | None = None

    def place(self, neighbours: Integers, shares: Floats, descent: Descent) -> Floats:
        """Place n points, given their landmarks (best first) and probabilities, each of shape (n, m)."""
        rows = _Rows(np.ascontiguousarray(self.atlas.T).take(neighbours, axis=1), shares)
        centres = np.vecdot(rows.anchors, shares)
        if descent.max_its == 0:
            return np.ascontiguousarray(centres.T)
        centre_values = self._value(centres, rows, self._normaliser)
        points, lowest = centres, centre_values
        for rank in range(min(STARTS, shares.shape[1])):
            start = np.ascontiguousarray(rows.anchors[:, :, rank])
            values = self._value(start, rows, self._normaliser)
            points, lowest = np.where(values < lowest, start, points), np.minimum(values, lowest)
        descend = self._newton if descent.eta is None else self._momentum
        points, values = descend(points.copy(), rows, descent)
        if self.spline is not None:
            doubtful = np.flatnonzero(centre_values - values < SPLINE_DOUBT)
            exact, few = ExactNormaliser(self.atlas, self.alpha), rows.take(doubtful)
            rise = self._value(points[:, doubtful], few, exact) > self._value(
                centres[:, doubtful], few, exact
            )
            points[:, doubtful[rise]] = centres[:, doubtful[rise]]
        return np.ascontiguousarray(points.T)

    @cached_property
    def _normaliser(self) -> ExactNormaliser | SplineNormaliser:
        if self.spline is None:
            return ExactNormaliser(self.atlas, self.alpha)
        return SplineNormaliser(self._bounds[0], self.alpha, self.spline)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return bounds(self.atlas)

    def _value(self, points: Floats, rows: _Rows, normaliser: ExactNormaliser | SplineNormaliser) -> Floats:
        return np.asarray(self._attraction(points, rows)[2] + normaliser.value(points))

    def _attraction(self, points: Floats, rows: _Rows) -> tuple[Floats, Floats, Floats]:
        gaps = points[:, :, None] - rows.anchors
        far = 1 + squared_lengths(gaps) / self.alpha
        return gaps, far, (self.alpha + 1) / 2 * np.vecdot(rows.shares, np.log(far))

    def _expand(self, points: Floats, rows: _Rows) -> Taylor:
        gaps, far, value = self._attraction(points, rows)
        gradient, hessian = kernel_sums(
            gaps, 1 / far, rows.shares, (self.alpha + 1) / self.alpha, 2 / self.alpha
        )
        log_z = self._normaliser(points)
        return Taylor(value + log_z.value, gradient + log_z.gradient, hessian + log_z.hessian)

    def _newton(self, points: Floats, rows: _Rows, descent: Descent) -> tuple[Floats, Floats]:
        """Trust-region steps, of which only decreases are taken. Each point stops by itself."""
        here = self._expand(points, rows)
        placed, values, active = points.copy(), here.value.copy(), np.arange(points.shape[1])
        radius: Floats = np.full(len(active), np.sqrt(self.alpha))
        for _ in range(descent.max_its):
            trial = np.clip(points + _damped_step(here, radius), *self._bounds)
            step = trial - points
            # Below this gain, rounding would decide whether the step is taken.
            worthwhile = -sum(step * here.gradient) > 1e-13
            going = np.flatnonzero(worthwhile & (np.abs(here.gradient).max(axis=0) > descent.tol))
            if not len(going):
                break
            if len(going) < len(active):
                active = active[going]
                radius, step = radius[going], step.take(going, -1)
                points, trial = points.take(going, -1), trial.take(going, -1)
                here, rows = Taylor(*(part.take(going, -1) for part in here)), rows.take(going)
            there, length = self._expand(trial, rows), np.sqrt(squared_lengths(step))
            better = there.value < here.value
            radius = np.where(better, np.maximum(radius, 2 * length), length / 4)
            points = np.where(better, trial, points)
            here = Taylor(*(np.where(better, new, old) for new, old in zip(there, here, strict=True)))
            placed[:, active], values[active] = points, here.value
        return placed, values

    def _momentum(self, points: Floats, rows: _Rows, descent: Descent) -> tuple[Floats, Floats]:
        here, velocity = self._expand(points, rows), np.zeros_like(points)
        best, lowest, going = points, here.value, np.ones(points.shape[1], bool)
        for _ in range(descent.max_its):
            going &= np.abs(here.gradient).max(axis=0) > descent.tol
            if not going.any():
                break
            velocity = going * (descent.momentum * velocity - (descent.eta or 0.0) * here.gradient)
            points = np.clip(points + velocity, *self._bounds)
            here = self._expand(points, rows)
            best, lowest = np.where(here.value < lowest, points, best), np.minimum(here.value, lowest)
        return best, lowest


def _damped_step(here: Taylor, radius: Floats) -> Floats:
    """−(H + μI)⁻¹g, with μ ≥ 0 just large enough to keep the step within the radius."""
    gradient, hessian = here.gradient, here.hessian
    needed = np.maximum(np.sqrt(squared_lengths(gradient)) / np.maximum(radius, 1e-100), 1e-12)
    needed = np.maximum(needed, 1e-9 * np.abs(hessian).max(axis=(0, 1)))
    if len(gradient) != 2:
        shift = np.maximum(needed - np.linalg.eigvalsh(hessian.T)[:, 0], 0)
        shifted = hessian.T + shift[:, None, None] * np.eye(len(gradient))
        return np.asarray(-np.linalg.solve(shifted, gradient.T[:, :, None])[:, :, 0].T)
    (first, cross), (_, second) = hessian
    shift = np.maximum(needed - (first + second) / 2 + np.sqrt(((first - second) / 2) ** 2 + cross**2), 0)
    first, second = first + shift, second + shift
    turned = np.array([cross * gradient[1] - second * gradient[0], cross * gradient[0] - first * gradient[1]])
    return np.asarray(turned / (first * second - cross**2))
