"""Which of a reader's notices count against the run's verdict."""

from dataclasses import replace

from posterior_skills.posterior.run import Kind, SamplerRun
from posterior_skills.posterior.trust import doubtful

_ALWAYS = ("approximate_draws", "fixed_parameters", "no_walkers", "unknown_sampler")


def with_doubts(run: SamplerRun) -> SamplerRun:
    """The run with those notices moved to its doubts.

    Diagnostics can judge a Markov chain that stopped early; any other run then lacks part of its posterior.
    """
    codes = _ALWAYS if run.kind in (Kind.MCMC, Kind.ENSEMBLE) else (*_ALWAYS, "unfinished_run")
    doubts = [doubtful(*notice) for notice in run.notices if notice.code in codes]
    notices = tuple(notice for notice in run.notices if notice.code not in codes)
    return replace(run, notices=notices, doubts=(*run.doubts, *doubts))
