"""Turning an axis's polynomials into the few functions that the outputs really depend on."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.basis import MAX_DEGREE, fit_basis

NO_ROTATION = np.empty((0, 0))
HARMONICS = 2  # Of a whole turn over the range. The polynomials can represent no more exactly.
MIN_NONLINEAR_SHARE = 0.1  # Of the terms. With fewer beyond an axis's first function, little can be saved.
MAX_APERIODIC_SHARE = 0.02  # A straight line has a quarter of its variance outside those harmonics.


def principal_functions(points: Floats, terms: Integers, coefficients: Floats, axis: int) -> Floats:
    """The rotation that puts the most into the first functions, as in a higher-order SVD of the coefficients.

    If they are nearly harmonics, as for a phase, they are made exactly so, and the two ends of the range
    agree. An axis that needs cosines is not rotated.
    """
    highest = terms[:, axis].max()
    if highest > MAX_DEGREE or (terms[:, axis] > 1).mean() < MIN_NONLINEAR_SHARE:
        return NO_ROTATION
    _, others = np.unique(np.delete(terms, axis, axis=1), axis=0, return_inverse=True)
    unfolded = np.zeros((MAX_DEGREE + 1, others.max() + 1, len(coefficients)))
    unfolded[terms[:, axis], others.ravel()] = coefficients.T
    varying = unfolded[1:].reshape(MAX_DEGREE, -1)
    scatter = varying @ varying.T
    harmonics = _harmonics(points[axis])
    if len(harmonics):
        periodic = harmonics[: 2 * HARMONICS]
        if np.trace(periodic @ scatter @ periodic.T) > (1 - MAX_APERIODIC_SHARE) * np.trace(scatter):
            return harmonics
    return np.linalg.eigh(scatter[:highest, :highest]).eigenvectors.T[::-1]


def _harmonics(values: Floats) -> Floats:
    """The rotation whose first functions are those sines and cosines; none for an axis with few values."""
    basis = fit_basis(values, MAX_DEGREE + 1)
    if len(basis) <= MAX_DEGREE:
        return NO_ROTATION
    angles = 2 * np.pi * (values - basis.ends[0]) / np.ptp(basis.ends)
    waves = np.array([wave(order * angles) for order in range(1, HARMONICS + 1) for wave in (np.cos, np.sin)])
    return np.linalg.qr(basis(values)[1:].astype(float) @ waves.T, mode="complete").Q.T
