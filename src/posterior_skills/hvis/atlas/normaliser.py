"""log Z(y) = log Σ_j w(y, a_j) over the landmarks a_j, with its gradient and Hessian.

The kernel is w = u^((α+1)/2), with the closeness u = 1 / (1 + ‖y − a‖²/α). Points are stored one axis to a
row, as (d, n), so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

_BOX_MARGIN = 0.03  # As a share of the atlas's longest side. A stored spline starts from the box's corner.
_PAIRS_PER_CHUNK = 16_000  # Of a point and a landmark, so that temporaries stay in the cache.


class SecondOrder(NamedTuple):
    """A function at n points: values (n,), gradients (d, n) and Hessians (d, d, n)."""

    value: Floats
    gradient: Floats
    hessian: Floats

    def take(self, points: Integers) -> "SecondOrder":
        """The same at some of the points."""
        return SecondOrder(*(part.take(points, axis=-1) for part in self))

    def where(self, condition: Booleans, otherwise: "SecondOrder") -> "SecondOrder":
        """These at the points where `condition` holds, and the others elsewhere."""
        return SecondOrder(
            *(np.where(condition, own, other) for own, other in zip(self, otherwise, strict=True))
        )


class Normaliser(Protocol):
    """A way to compute log Z."""

    def value(self, points: Floats) -> Floats:
        """log Z alone."""

    def expand(self, points: Floats) -> SecondOrder:
        """log Z and its derivatives."""


class BoundingBox(NamedTuple):
    """The lowest and highest corner, each of shape (d, 1)."""

    low: Floats
    high: Floats


def bounding_box(atlas: Floats) -> BoundingBox:
    """The box, a little larger than an (L, d) atlas, that no placed point leaves."""
    low, high = atlas.min(axis=0)[:, None], atlas.max(axis=0)[:, None]
    margin = _BOX_MARGIN * (high - low).max()
    return BoundingBox(low - margin, high + margin)


def squared_lengths(vectors: Floats) -> Floats:
    """Sum squares over the first axis, in an order that does not depend on the other axes."""
    total: Floats = vectors[0] * vectors[0]
    for part in vectors[1:]:
        total += part * part
    return total


def kernel_derivatives(
    offsets: Floats, closeness: Floats, weights: Floats, *, scale: float, curvature: float
) -> tuple[Floats, Floats]:
    """The gradient scale × Σ_j c u r and the Hessian scale × Σ_j c u (I − curvature × u r rᵀ).

    Both the attraction and log Z have derivatives of this form. r is `offsets`, of shape (d, n, m); u is
    `closeness` and c is `weights`, each of shape (n, m).
    """
    dimensions, count, _ = offsets.shape
    first_order = weights * closeness
    second_order = offsets * (first_order * closeness)
    diagonal = first_order.sum(axis=1)
    hessian = np.empty((dimensions, dimensions, count))
    for row in range(dimensions):
        for column in range(row + 1):
            entry = -curvature * np.vecdot(second_order[row], offsets[column])
            hessian[row, column] = hessian[column, row] = entry
        hessian[row, row] += diagonal
    return scale * np.vecdot(offsets, first_order), scale * hessian


class _KernelTerms(NamedTuple):
    """For n points and L landmarks: y − a, u, w / Z, and log Z."""

    offsets: Floats
    closeness: Floats
    shares: Floats
    log_total: Floats


@dataclass(frozen=True, eq=False)
class ExactNormaliser:
    """Sums over all of an (L, d) atlas for each point."""

    atlas: Floats
    alpha: float

    def value(self, points: Floats) -> Floats:
        return np.concatenate([self._terms(chunk).log_total for chunk in self._chunks(points)])

    def expand(self, points: Floats) -> SecondOrder:
        chunks = [self._expand_chunk(chunk) for chunk in self._chunks(points)]
        return SecondOrder(*(np.concatenate(parts, axis=-1) for parts in zip(*chunks, strict=True)))

    def _chunks(self, points: Floats) -> list[Floats]:
        return np.array_split(points, 1 + points.shape[1] * len(self.atlas) // _PAIRS_PER_CHUNK, axis=1)

    def _terms(self, points: Floats) -> _KernelTerms:
        power = (self.alpha + 1) / 2
        offsets = points[:, :, None] - np.ascontiguousarray(self.atlas.T)[:, None]
        closeness = self.alpha / (self.alpha + squared_lengths(offsets))
        closest = closeness.max(axis=1, keepdims=True)  # Taken out, since a high power could underflow.
        kernel = closeness / closest
        if self.alpha != 1:
            kernel = kernel**power
        total = kernel.sum(axis=1, keepdims=True)
        log_total = np.log(total) + power * np.log(closest)
        return _KernelTerms(offsets, closeness, kernel / total, log_total[:, 0])

    def _expand_chunk(self, points: Floats) -> SecondOrder:
        terms, alpha = self._terms(points), self.alpha
        gradient, hessian = kernel_derivatives(
            terms.offsets,
            terms.closeness,
            terms.shares,
            scale=-(alpha + 1) / alpha,
            curvature=(alpha + 3) / alpha,
        )
        return SecondOrder(terms.log_total, gradient, hessian - gradient * gradient[:, None])
