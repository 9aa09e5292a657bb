"""A Gaussian times the exponential of a quadratic, which is a Gaussian again."""

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.posterior.expressions.polynomial import quadratic_forms
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.trust import Trust, doubtful, worst
from posterior_skills.stats.covariance import square_root
from posterior_skills.stats.lognormal import Moments

_MAX_PRECISION_GAIN = 1e12  # Beyond this in one direction, rounding would show in the others.
_MIN_PRECISION = 1e-12  # Relative to the old. With less, a direction is flat but for rounding.
_MAX_EXTRAPOLATION = 3  # Standard deviations. Draws show little of the shape farther out.


def reweighted_gaussian(
    gaussian: GaussianPosterior, log_weight: Formula, receipt: JsonObject
) -> GaussianPosterior | None:
    """With x = m + Lu and a log weight c + bᵀu + uᵀAu, u has the precision I − 2A. None for any other."""
    inputs, (mean, cov) = log_weight.inputs, gaussian.normal
    forms = quadratic_forms(log_weight.results, inputs, mean)
    if forms is None or any(gaussian.axes[column].link for column in inputs):
        return None
    (form,), root = forms, square_root(cov)
    with np.errstate(all="ignore"):
        curvature = np.zeros_like(cov) if form.matrix is None else root[inputs].T @ form.matrix @ root[inputs]
        gradient = root[inputs].T @ form.gradient
    if not max(np.abs(curvature).max(), np.abs(gradient).max()) < _MAX_PRECISION_GAIN:
        return None
    precisions, directions = np.linalg.eigh(np.eye(len(mean)) - 2 * curvature)
    if precisions[0] < _MIN_PRECISION:
        message = "The weight grows as fast as the Gaussian falls, so their product cannot be normalised."
        raise InputError("invalid_weights", message, "Check the sign and the width in the log weight.")
    shift = directions @ (directions.T @ gradient / precisions)
    new_root = root @ directions / np.sqrt(precisions)
    log_mean = form.constant + (gradient @ shift - np.log(precisions).sum()) / 2
    provenance = gaussian.provenance.after(receipt | {"log_mean_weight": float(log_mean)})
    if doubt := _judge_extrapolation(gaussian, float(np.linalg.norm(shift))):
        provenance = provenance._replace(trust=worst([doubt, provenance.trust]))
    normal = Moments(mean + root @ shift, new_root @ new_root.T)
    return GaussianPosterior.from_normal(gaussian.axes, normal, provenance).annotated(
        notices=gaussian.notices
    )


def _judge_extrapolation(gaussian: GaussianPosterior, distance: float) -> Trust | None:
    was_fitted = any(receipt["operation"] == "to_gaussian" for receipt in gaussian.provenance.receipts)
    if not was_fitted or distance <= _MAX_EXTRAPOLATION:
        return None
    message = f"The weight moves the Gaussian by {distance:.1f}σ, beyond the draws that it was fitted to."
    return doubtful("extrapolated", message, "Sample again with the new prior or likelihood.")
