"""The estimators of log Z from a run's rows. Each takes the log posterior to be normalised."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.chains import chain_rows
from posterior_skills.stats.moments import covariance
from posterior_skills.summary.evidence.harmonic import (
    Estimate,
    cholesky_factor,
    harmonic_mean,
    learned_harmonic_mean,
)
from posterior_skills.summary.evidence.mixture import log_sum_exp
from posterior_skills.summary.laws import Cells, Empirical


def unsupported(cause: str, hint: str) -> InputError:
    """The refusal to give an evidence."""
    return InputError("evidence_unsupported", f"No evidence can be given: {cause}.", hint)


def sampled_columns(draws: SamplePosterior) -> list[int]:
    """The parameters that the evidence integrates over."""
    declared = [index for index, axis in enumerate(draws.whole_run.axes) if not axis.derived]
    if gappy := [draws.whole_run.axes[index].name for index in declared if draws.axes[index].derived]:
        raise unsupported(f"{listing(gappy)} has missing values", "Leave that column out if it is derived.")
    if not (varied := [index for index in declared if draws.std[index] > 0]):
        raise unsupported("no sampled parameter varies", "Run the sampler for longer.")
    return varied


def _logpost(draws: SamplePosterior) -> Floats:
    if draws.logpost is None:
        raise unsupported("the file has no log posterior", "Add a column of log likelihood plus log prior.")
    return draws.logpost


def _weights(draws: SamplePosterior) -> Floats:
    given = draws.weights
    return np.ones(len(draws.samples)) if given is None else given / given.max()


def _by_time(draws: SamplePosterior, rng: np.random.Generator) -> Integers:
    """An order in which distant rows are independent: by step for chains, else shuffled."""
    if draws.chain is None:
        return rng.permutation(len(draws.samples))
    progress = np.empty(len(draws.samples))
    for rows in chain_rows(draws.chain, len(progress)):
        progress[rows] = np.arange(len(rows)) / len(rows)
    return np.argsort(progress, kind="stable")


def learned(draws: SamplePosterior, rng: np.random.Generator) -> Estimate:
    """The learned harmonic mean."""
    columns, order = sampled_columns(draws), _by_time(draws, rng)
    if len(order) < (needed := 20 * (len(columns) + 2)):
        raise unsupported(f"{len(order)} draws are too few", f"Make at least {needed}, and better thousands.")
    sizes = draws.diagnostics.ess_bulk[columns]
    size = draws.effective_size() if np.isnan(sizes).any() else float(np.median(sizes))
    axes, points = [draws.axes[index] for index in columns], draws.columns[columns].T[order]
    return learned_harmonic_mean(
        axes, points, _logpost(draws)[order], _weights(draws)[order], max(size, 8), rng
    )


def laplace(draws: SamplePosterior) -> Estimate:
    """Z = L(θ̂) π(θ̂) (2π)^(d/2) |Σ|^(1/2), with the error that the sampling of Σ alone would give."""
    columns = sampled_columns(draws)
    factor = cholesky_factor(covariance(draws.columns[columns].T, draws.weights, draws.mean[columns]))
    logz = _logpost(draws).max() + np.log(np.diagonal(factor) * np.sqrt(2 * np.pi)).sum()
    return Estimate(float(logz), float(np.sqrt(len(columns) / 2 / draws.effective_size())))


def _loglike(draws: SamplePosterior) -> Floats:
    if draws.loglike is None:
        raise unsupported("the file has no log likelihood", "Add a `prior` or a `like` column.")
    return np.asarray(np.nan_to_num(draws.loglike, nan=-np.inf, neginf=-np.inf))


def trimmed_harmonic_mean(draws: SamplePosterior, trim: float, rng: np.random.Generator) -> Estimate:
    """The harmonic mean of the likelihood, without the fraction `trim` of draws where it is lowest."""
    order = _by_time(draws, rng)
    loglike, weights = _loglike(draws)[order], _weights(draws)[order]
    kept = np.isfinite(loglike)
    kept &= loglike >= Empirical.of(loglike[kept], weights[kept]).quantile(np.array([trim]))
    return harmonic_mean(-loglike[kept], weights[kept])


def mean_likelihood(draws: SamplePosterior) -> Estimate:
    """The mean of the likelihood over all the draws from the prior, those of weight zero too."""
    loglike = _loglike(draws.whole_run)
    inverse = harmonic_mean(loglike, np.ones(len(loglike)))
    return Estimate(
        -inverse.logz, float(np.sqrt(max(1 / inverse.support - 1 / len(loglike), 0))), inverse.support
    )


def grid_sum(draws: SamplePosterior) -> Estimate:
    """The sum over cells, cut at the prior's bounds. Its error is how far every other node alone is off."""
    logpost, volumes, parities = _logpost(draws), np.zeros(len(draws.samples)), []
    for index in sampled_columns(draws):
        nodes = np.unique(draws.whole_run.samples[:, index])
        cell = np.searchsorted(nodes, draws.samples[:, index])
        volumes += np.log(np.diff(np.clip(Cells(nodes, nodes).edges, *draws.axes[index].bounds)))[cell]
        parities.append(cell % 2 == 0)
    logz = float(log_sum_exp(logpost + volumes))
    shares = np.exp(logpost + volumes - logz)
    return Estimate(logz, float(np.linalg.norm([2 * shares[even].sum() - 1 for even in parities])))
