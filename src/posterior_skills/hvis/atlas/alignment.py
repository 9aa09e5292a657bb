"""Align one layout onto another."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.model.fields import TINY


class LayoutAlignment(NamedTuple):
    """A layout moved onto an older one, the factor it was scaled by, and the RMS distance that remains."""

    points: Floats
    scale: float
    residual: float


def align(new: Floats, old: Floats) -> LayoutAlignment:
    """Rotate, reflect, scale and shift `new` as near to `old` as it goes (similarity Procrustes).

    >>> old = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 1.0]])
    >>> moved = align(4 * old[:, ::-1] + 7, old)
    >>> round(moved.scale, 9), round(moved.residual, 9)
    (0.25, 0.0)
    """
    centred = new - new.mean(axis=0)
    left, singular_values, right = np.linalg.svd(centred.T @ (old - old.mean(axis=0)))
    scale = float(singular_values.sum() / max((centred**2).sum(), TINY))
    points = scale * centred @ left @ right + old.mean(axis=0)
    residual = float(np.sqrt(((points - old) ** 2).sum(axis=1).mean()))
    return LayoutAlignment(points, scale, residual)
