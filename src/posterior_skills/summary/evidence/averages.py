"""What the estimators share: their result, their refusal, and the average of a ratio over the draws."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.weights import kish_size

_BLOCKS = 20  # Few enough to be longer than the autocorrelation time, and enough to give an error to 16%.
_MIN_EIGENVALUE = 1e-11  # Of a correlation matrix. Below this it is singular but for rounding.


class LogEvidence(NamedTuple):
    """An estimate of log Z, its standard error, and the effective number of terms in its average."""

    logz: float
    error: float
    effective_terms: float = np.inf


def unsupported(cause: str, hint: str) -> InputError:
    """The refusal to give an evidence."""
    return InputError("evidence_unsupported", f"No evidence can be given: {cause}.", hint)


def from_inverse_evidences(log_terms: Floats, weights: Floats) -> LogEvidence:
    """log Z, where 1/Z is the weighted mean of exp(log_terms).

    The error is from the means of successive blocks, so it allows for correlation between neighbours.
    """
    largest = log_terms.max()
    if not np.isfinite(largest):
        raise unsupported("the two halves of the draws do not overlap", "Run the sampler until it converges.")
    terms = weights * np.exp(log_terms - largest)
    mean = terms.sum() / weights.sum()
    residuals = np.array([block.sum() for block in np.array_split(terms - mean * weights, _BLOCKS)])
    error = np.sqrt(residuals @ residuals * _BLOCKS / (_BLOCKS - 1)) / terms.sum()
    return LogEvidence(float(-largest - np.log(mean)), float(error), kish_size(terms))


def cholesky_factor(cov: Floats) -> Floats:
    """The lower factor of a covariance, which must have full rank for there to be a density."""
    std, correlation = standardise(cov)
    if np.linalg.eigvalsh(correlation)[0] < _MIN_EIGENVALUE:
        cause = "the draws do not fill their parameter space, so they are too few or some column is derived"
        raise unsupported(cause, "Leave derived columns out, or make more draws.")
    return np.asarray(np.linalg.cholesky(correlation) * std[:, None])
