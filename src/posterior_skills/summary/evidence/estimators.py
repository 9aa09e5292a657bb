"""The estimators of log Z from a run's rows. Each takes the log posterior to be normalised."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import listing
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.stats.chains import chain_rows
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, softmax
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.quantiles import weighted_quantiles
from posterior_skills.stats.weights import normalised_weights
from posterior_skills.summary.evidence.averages import (
    LogEvidence,
    cholesky_factor,
    from_inverse_evidences,
    unsupported,
)
from posterior_skills.summary.evidence.derived import refuse_derived_columns
from posterior_skills.summary.evidence.harmonic import learned_harmonic_mean
from posterior_skills.summary.evidence.slices import ContinuousSlice, continuous_slice

_MIN_DRAWS_FACTOR = 20  # Each half of the draws then has ten times the d + 2 that a component needs.


def learned_harmonic(posterior: SamplePosterior, rng: np.random.Generator) -> LogEvidence:
    """The learned harmonic mean."""
    order = _time_order(posterior, rng)
    part = _integrated_slice(posterior, order)
    columns, rows = part.columns, part.rows
    if not columns:
        return part.whole(LogEvidence(float(np.median(_logpost(posterior)[rows])), 0.0))
    needed = _MIN_DRAWS_FACTOR * (len(columns) + 2)
    if len(rows) < needed:
        draws = "draws" if len(rows) == len(order) else "draws with the same discrete values"
        raise unsupported(
            f"{len(rows)} {draws} are too few", f"Make at least {needed}, and better thousands."
        )
    sizes = posterior.diagnostics.ess_bulk[columns]
    size = posterior.effective_size() if np.isnan(sizes).any() else float(np.median(sizes))
    estimate = learned_harmonic_mean(
        axes=[posterior.axes[column] for column in columns],
        points=posterior.columns[columns].T[rows],
        logpost=_logpost(posterior)[rows],
        weights=normalised_weights(posterior.weights, len(order))[rows],
        effective_size=size * part.probability,
        rng=rng,
    )
    return part.whole(estimate)


def laplace(posterior: SamplePosterior, rng: np.random.Generator) -> LogEvidence:
    """Z = L(θ̂) π(θ̂) (2π)^(d/2) |Σ|^(1/2), with the error that the sampling of Σ alone would give."""
    part = _integrated_slice(posterior, _time_order(posterior, rng))
    size, log_volume = len(part.columns), 0.0
    if size:
        points = posterior.columns[part.columns].T[part.rows]
        weights = None if posterior.weights is None else posterior.weights[part.rows]
        cov = covariance(points, weights, mean_and_std(points, weights)[0])
        log_volume = np.log(np.diagonal(cholesky_factor(cov))).sum() + size * HALF_LOG_TWO_PI
    error = np.sqrt(size / 2 / (posterior.effective_size() * part.probability))
    return part.whole(LogEvidence(float(_logpost(posterior)[part.rows].max() + log_volume), float(error)))


def trimmed_harmonic_mean(posterior: SamplePosterior, trim: float, rng: np.random.Generator) -> LogEvidence:
    """The harmonic mean of the likelihood, without the fraction `trim` of draws where it is lowest."""
    order = _time_order(posterior, rng)
    loglike, weights = _loglike(posterior)[order], normalised_weights(posterior.weights, len(order))[order]
    kept = np.isfinite(loglike)
    kept &= loglike >= weighted_quantiles(loglike[kept], weights[kept], [trim])
    return from_inverse_evidences(-loglike[kept], weights[kept])


def mean_likelihood(posterior: SamplePosterior) -> LogEvidence:
    """The mean of the likelihood over all the draws from the prior, those of weight zero too."""
    loglike = _loglike(posterior.whole_run)
    log_total, shares = softmax(loglike)
    effective_terms = float(1 / (shares @ shares))
    relative_variance = max(1 / effective_terms - 1 / len(loglike), 0)
    return LogEvidence(float(log_total - np.log(len(loglike))), relative_variance**0.5, effective_terms)


def grid_sum(posterior: SamplePosterior) -> LogEvidence:
    """The sum over cells, cut at the prior's bounds. Its error is how far every other node alone is off."""
    log_volumes, at_even_nodes = np.zeros(len(posterior.samples)), []
    for column in _sampled_columns(posterior):
        nodes = np.unique(posterior.whole_run.samples[:, column])
        node_of_row = np.searchsorted(nodes, posterior.samples[:, column])
        widths = np.diff(np.clip(cell_edges(nodes), *posterior.axes[column].bounds))
        log_volumes += np.log(widths)[node_of_row]
        at_even_nodes.append(node_of_row % 2 == 0)
    logz, shares = softmax(_logpost(posterior) + log_volumes)
    errors = [2 * shares[rows].sum() - 1 for rows in at_even_nodes]
    return LogEvidence(float(logz), float(np.linalg.norm(errors)))


def _integrated_slice(posterior: SamplePosterior, order: Integers) -> ContinuousSlice:
    """The continuous parameters, none of which may follow from the others, and the rows to use."""
    part = continuous_slice(posterior, _sampled_columns(posterior), order)
    if len(part.rows) > len(part.columns):  # Fewer draws always lie in a plane, and are refused as too few.
        refuse_derived_columns(
            [posterior.names[column] for column in part.columns],
            posterior.columns[part.columns].T[part.rows],
            _logpost(posterior)[part.rows],
            normalised_weights(posterior.weights, len(order))[part.rows],
        )
    return part


def _sampled_columns(posterior: SamplePosterior) -> list[int]:
    """The parameters that the evidence integrates over."""
    sampled = [column for column, axis in enumerate(posterior.whole_run.axes) if not axis.derived]
    # Loading marks an axis with missing or infinite values as derived.
    if incomplete := [posterior.axes[column].name for column in sampled if posterior.axes[column].derived]:
        raise unsupported(
            f"{listing(incomplete)} has missing or infinite values", "Leave that column out if it is derived."
        )
    if unresolved := [posterior.axes[column].name for column in sampled if posterior.axes[column].unresolved]:
        hint = "Sample until every parameter moves, and store the draws with more digits."
        raise unsupported(f"the draws do not show the spread of {listing(unresolved)}", hint)
    varied = [column for column in sampled if posterior.std[column] > 0]
    if not varied:
        raise unsupported("no sampled parameter varies", "Run the sampler for longer.")
    return varied


def _logpost(posterior: SamplePosterior) -> Floats:
    if posterior.logpost is None:
        raise unsupported("the file has no log posterior", "Add a column of log likelihood plus log prior.")
    return posterior.logpost


def _loglike(posterior: SamplePosterior) -> Floats:
    if posterior.loglike is None:
        raise unsupported("the file has no log likelihood", "Add a `prior` or a `like` column.")
    loglike = np.nan_to_num(posterior.loglike, nan=-np.inf, neginf=-np.inf)
    if np.isneginf(loglike).all():
        raise unsupported("no row has a finite log likelihood", "Check the `prior` and `like` columns.")
    return np.asarray(loglike)


def _time_order(posterior: SamplePosterior, rng: np.random.Generator) -> Integers:
    """An order in which distant rows are independent: by step for chains, else shuffled."""
    if posterior.chain is None:
        return rng.permutation(len(posterior.samples))
    progress = np.empty(len(posterior.samples))
    for rows in chain_rows(posterior.chain, len(progress)):
        progress[rows] = np.arange(len(rows)) / len(rows)
    return np.argsort(progress, kind="stable")
