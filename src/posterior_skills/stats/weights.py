"""The weights of draws. They may be on any scale, and None stands for equal weights."""

import numpy as np

from posterior_skills.aliases import Floats, Integers

_LOWEST_LOG_WEIGHT = -1e300  # Stands in for the largest log weight when none is finite.
_MAX_MULTIPLICITY = 1e9  # Beyond this, any float is within rounding of a whole number.


def normalised_weights(weights: Floats | None, size: int) -> Floats:
    """The weights of `size` draws, scaled to sum to 1.

    >>> normalised_weights(np.array([1e308, 1e308]), 2), normalised_weights(None, 4)
    (array([0.5, 0.5]), array([0.25, 0.25, 0.25, 0.25]))
    """
    if weights is None:
        return np.full(size, 1 / size)
    scaled = weights / weights.max()  # First, so that the sum cannot overflow.
    scaled /= scaled.sum()
    return np.asarray(scaled)


def kish_size(weights: Floats) -> float:
    """Kish's effective sample size, (Σw)² / Σw².

    >>> kish_size(np.array([1.0, 1.0, 0.0]))
    2.0
    """
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / np.square(scaled).sum())


def from_logarithms(logarithms: Floats) -> tuple[Floats, float]:
    """Weights whose largest is 1, and the logarithm of the factor that was taken out."""
    scale = float(np.max(logarithms, where=np.isfinite(logarithms), initial=_LOWEST_LOG_WEIGHT))
    with np.errstate(over="ignore"):
        return np.exp(logarithms - scale), scale


def are_whole(values: Floats) -> bool:
    """Whether these could be counts."""
    return bool(np.all(values == np.rint(values), where=np.isfinite(values)))


def as_multiplicities(weights: Floats) -> Integers | None:
    """The weights as repeat counts, if that is what they are; they may have been normalised.

    >>> as_multiplicities(np.array([0.25, 0.75])), as_multiplicities(np.array([0.4, 0.6]))
    (array([1, 3]), None)
    """
    for unit in (1.0, float(weights.min())):
        if weights.max() < _MAX_MULTIPLICITY * unit:
            counts = np.round(weights / unit)
            if np.allclose(weights / unit, counts, rtol=1e-6, atol=0):
                return counts.astype(np.int64)
    return None
