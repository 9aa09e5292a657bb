"""What an input shows of the priors that it does not declare."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.priors import Basis
from posterior_skills.composition.shared.polynomials import least_squares, polynomial_terms
from posterior_skills.posterior.axes import AxisSpec, DeclaredPrior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.resampling import systematic_rows
from posterior_skills.stats.weights import normalised_weights

_ROWS, _MIN_ROWS_PER_TERM = 3000, 5
_NEGLIGIBLE = 0.02  # Nats of scatter in a log prior. Counting it twice moves a mean by 0.02 sd at most.
_EXACT_FIT = 0.01  # Of the scatter of an axis's part, for a family to be recognised.
_CHANCE_ERRORS = 3
_WIDE_RANGE = 1.5  # Over a smaller ratio of its ends, a cubic follows a logarithm.
# A fit declares a prior that is flat, so an undeclared one is not. A log weight may be, or hide, a prior.
_LEAVE_PRIOR_UNKNOWN = ("fit", "sample", "reweight")


class KnownPrior(NamedTuple):
    """An axis's prior in its own coordinate, None if flat or unknown, and how that is known."""

    form: DeclaredPrior | None
    basis: Basis


def known_priors(posterior: AnyPosterior, names: Sequence[str]) -> dict[str, KnownPrior]:
    """The prior of each of the posterior's axes that has one of these names."""
    axes = [axis for axis in posterior.axes if axis.name in names]
    measured = {}
    if isinstance(posterior, SamplePosterior) and not all(axis.prior or axis.derived for axis in axes):
        measured = _measured_priors(posterior)
    is_in_doubt = any(step["operation"] in _LEAVE_PRIOR_UNKNOWN for step in posterior.provenance.receipts)
    return {axis.name: _known_prior(axis, measured.get(axis.name), is_in_doubt) for axis in axes}


def _known_prior(axis: AxisSpec, measured: KnownPrior | None, is_in_doubt: bool) -> KnownPrior:
    if axis.prior:
        return KnownPrior(axis.prior, Basis.DECLARED)
    if measured:
        return measured
    # A prior that sets the width cannot be flat without two ends.
    has_ends = axis.period or np.isfinite(axis.bounds).all()
    is_unknown = is_in_doubt or (axis.prior_dominated and not has_ends)
    return KnownPrior(None, Basis.UNKNOWN if is_unknown else Basis.ASSUMED)


def _measured_priors(posterior: SamplePosterior) -> dict[str, KnownPrior]:
    """Fit the log posterior less the log likelihood by a sum of one function of each sampled axis."""
    if posterior.logpost is None or posterior.loglike is None:
        return {}
    weights = normalised_weights(posterior.weights, len(posterior.samples))
    rows = np.unique(systematic_rows(weights, _ROWS, np.random.default_rng(0)))
    log_prior = posterior.logpost[rows] - posterior.loglike[rows]
    columns = {
        axis.name: values[rows]
        for axis, values in zip(posterior.axes, posterior.samples.T, strict=True)
        if not axis.derived and np.ptp(values[rows]) > 0
    }
    if not (columns and log_prior.any() and np.isfinite(log_prior).all()):  # Zero means that none was stored.
        return {}
    if log_prior.std() < _NEGLIGIBLE:
        return dict.fromkeys(columns, KnownPrior(None, Basis.MEASURED))
    bases = [_basis(values) for values in columns.values()]
    terms = np.concatenate([np.ones((1, len(rows))), *bases])
    if len(rows) < _MIN_ROWS_PER_TERM * len(terms):
        return {}
    (coefficients,), (variance,) = least_squares(terms, log_prior[None], normalised_weights(None, len(rows)))
    parts = np.split(coefficients[1:], np.cumsum([len(basis) for basis in bases])[:-1])
    by_chance = _CHANCE_ERRORS * np.sqrt(variance * len(terms) / min(len(rows), posterior.effective_size()))
    found = {}
    for (name, values), basis, part in zip(columns.items(), bases, parts, strict=True):
        if (part @ basis).std() > _NEGLIGIBLE + by_chance:
            found[name] = _recognised(values, part @ basis)
        elif variance < _NEGLIGIBLE**2:
            found[name] = KnownPrior(None, Basis.MEASURED)
    return found


def _basis(values: Floats) -> Floats:
    powers = polynomial_terms(((values - values.mean()) / values.std())[None], 3)[1:]
    if values.max() > _WIDE_RANGE * values.min() > 0:
        return np.concatenate([powers, np.log(values)[None]])
    return powers


def _recognised(values: Floats, log_prior: Floats) -> KnownPrior:
    """The family that a log prior, which is not constant, belongs to."""
    tolerance = _EXACT_FIT * log_prior.std()
    if values.min() > 0 and (log_prior + np.log(values)).std() < tolerance:
        return KnownPrior(DeclaredPrior("log_uniform"), Basis.MEASURED)
    centre, scale = float(values.mean()), float(values.std())
    terms = polynomial_terms(((values - centre) / scale)[None], 2)
    ((_, slope, curvature),), (variance,) = least_squares(
        terms, log_prior[None], normalised_weights(None, len(values))
    )
    if np.sqrt(variance) < tolerance < -curvature:
        mean, std = centre - scale * slope / (2 * curvature), scale / np.sqrt(-2 * curvature)
        return KnownPrior(DeclaredPrior("normal", mean=float(mean), std=float(std)), Basis.MEASURED)
    return KnownPrior(None, Basis.UNKNOWN)
