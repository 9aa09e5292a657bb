"""A log density that does not fit its rows gives no best point and no evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import Notice
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.density_fit import density_agreement, lacks_factor

_SIGNIFICANCE = 3.5  # Standard errors of a rank correlation.
_OPPOSITE = -0.5
_SAME_WEIGHTS = 1e-3  # Nats. Log weights that differ by less are the same but for rounding.


def with_fitting_density(posterior: SamplePosterior) -> SamplePosterior:
    """The draws with their log density negated if its sign is wrong, or dropped if it fits neither way."""
    density = posterior.loglike if posterior.logpost is None else posterior.logpost
    # Other rows are weighted by the density itself, or are not spread as the posterior is.
    is_equally_weighted = posterior.sampling is Sampling.INDEPENDENT and posterior.weights is None
    if density is None or not (posterior.sampling.is_markov or is_equally_weighted):
        return posterior
    sampled = [not axis.derived for axis in posterior.axes]
    found = density_agreement(posterior.columns if all(sampled) else posterior.columns[sampled], density)
    if found is None:
        return posterior
    agreement, rows = found
    if agreement > _SIGNIFICANCE / np.sqrt(rows):
        return posterior
    origin = replace(posterior.origin, normalised=False)
    if agreement < _OPPOSITE and posterior.logpost is not None:
        message = "The log posterior is lowest where the draws are densest, so its sign was changed."
        notice = Notice("log_density_negated", message, "Check what that column holds.")
        logpost = -posterior.logpost
    else:
        message = (
            "The log density is no higher where the draws are dense, so it gives no best point or evidence."
        )
        notice = Notice("log_density_dropped", message, "Check that it is in the same order as the draws.")
        logpost = None
    cut = posterior.cut
    if cut is not None:
        whole = None if logpost is None or cut.run.logpost is None else -cut.run.logpost
        cut = cut._replace(run=replace(cut.run, logpost=whole, loglike=None))
    notices = (*posterior.notices, notice)
    return replace(posterior, logpost=logpost, loglike=None, origin=origin, cut=cut, notices=notices)


def with_density_of_weights(
    posterior: SamplePosterior, read_own: Callable[[], AnyPosterior | None], are_from_source: bool
) -> SamplePosterior:
    """Draws with a caller's weights, and without a log density that those have made stale.

    The weights may turn the rows into the posterior that the density describes, or away from it, and only the
    draws can tell which. Where they are too few, a column of the source is taken to belong with it.
    `read_own` gives the source with its own weights.
    """
    density = posterior.loglike if posterior.logpost is None else posterior.logpost
    if density is None or posterior.weights is None:
        return posterior
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.log(posterior.weights) - np.log(_own_weights(posterior, read_own()))
        if np.ptp(log_ratio) < _SAME_WEIGHTS:
            return posterior
    sampled = [not axis.derived and std > 0 for axis, std in zip(posterior.axes, posterior.std, strict=True)]
    is_stale = lacks_factor(posterior.columns[sampled], posterior.weights, density, log_ratio)
    if is_stale is None:
        is_stale = not are_from_source
    if not is_stale:
        return posterior
    message = (
        "The log density does not fit the weights that were given, so it gives no best point or evidence."
    )
    hint = "For a new prior or likelihood, use adapt_posterior(reweight=...), which the density follows."
    notices = (*posterior.notices, Notice("log_density_dropped", message, hint))
    cut = posterior.cut and posterior.cut._replace(run=replace(posterior.cut.run, logpost=None, loglike=None))
    origin = replace(posterior.origin, normalised=False)
    return posterior.annotated(logpost=None, loglike=None, origin=origin, cut=cut, notices=notices)


def _own_weights(posterior: SamplePosterior, own: AnyPosterior | None) -> Floats:
    """What the kept rows weighed in their source; all alike if it does not say."""
    weights: Floats = np.ones(len(posterior.whole_run.samples))
    if isinstance(own, SamplePosterior) and own.weights is not None:
        if len(own.weights) == len(weights):
            weights = own.weights
        elif own.cut is not None and len(own.cut.run.samples) == len(weights):
            weights[own.cut.rows] = own.weights
    return weights if posterior.cut is None else weights[posterior.cut.rows]
