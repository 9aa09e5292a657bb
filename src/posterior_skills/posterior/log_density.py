"""A log density that does not fit its rows gives no best point and no evidence."""

from dataclasses import replace

import numpy as np

from posterior_skills.errors import Notice
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.density_fit import density_agreement

_SIGNIFICANCE = 3.5  # Standard errors of a rank correlation.
_OPPOSITE = -0.5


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
