"""Telling draws of a variational or Laplace fit from a sampler's, by the marks that each package leaves."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from posterior_skills.errors import InputError
from posterior_skills.posterior.trust import Trust, doubtful

# Groups that pymc-extras adds to a Laplace fit, to deterministic ADVI and to Pathfinder.
_FIT_GROUPS = frozenset(("fit", "optimizer_result", "pathfinder", "pathfinder_paths"))
# Stan's log density of the approximation, and the diagnostics of an optimiser.
_FIT_STATISTICS = re.compile(r"(?:log_g|log_q|lp_approx)_*|(?:paths_)?(?:elbo|lbfgs).*")
_METHOD_KEYS = ("method", "inference_method", "algorithm")
_FIT_METHODS = re.compile(r"variational|advi|svgd|\bs?vi\b|pathfinder|laplace|meanfield|fullrank")
_OTHER_DRAWS = re.compile(r"(?:^|[/_])(?:priors?|predictive|predictions)(?:$|[/_])")


class Marks(NamedTuple):
    """What surrounds the draws in ArviZ's scheme.

    Attributes
    ----------
    attributes
        Those of the posterior.
    groups, statistics
        The names of all groups, and of all that is in ``sample_stats``.
    chains
        How many chains there are; 0 if the draws lie along a dimension ``sample``, with no trace of a chain.
    """

    attributes: Mapping[str, Any]
    groups: Collection[str]
    statistics: Collection[str]
    chains: int


def approximate_draws(source: str) -> Trust:
    """The doubt on draws from an approximation; `source` completes "The draws come from ..."."""
    message = f"The draws come from {source}, which may be far from the posterior, and is often too narrow."
    return doubtful("approximate_draws", message, "Check them against a run of MCMC.")


def judge_marks(marks: Marks, library: str) -> Trust | None:
    """The doubt that the marks call for, if any. Draws without a library's marks are taken as MCMC."""
    methods = " ".join(str(marks.attributes.get(key, "")) for key in _METHOD_KEYS).lower()
    # cmdstanpy's draws_xr states the number of draws of a sampler, and not that of a Laplace fit.
    is_stan_laplace = marks.attributes.keys() == {"stan_version", "model"}
    if (
        _FIT_METHODS.search(methods)
        or not _FIT_GROUPS.isdisjoint(marks.groups)
        or any(map(_FIT_STATISTICS.fullmatch, marks.statistics))
        or is_stan_laplace
    ):
        return approximate_draws("a variational or Laplace approximation")
    if library == "numpyro" and not marks.chains:
        return approximate_draws("NumPyro's variational approximation")
    # PyMC's MCMC records its time and tuning, and its SMC writes statistics and runs two chains or more.
    was_sampled = marks.statistics or not marks.attributes.keys().isdisjoint(
        ("sampling_time", "tuning_steps")
    )
    if library in ("pymc", "pymc3") and marks.chains == 1 and not was_sampled:
        return approximate_draws("none of PyMC's samplers, but from a variational fit (or else the prior)")
    return None


def refuse_other_draws(group: str, origin: object) -> None:
    """Refuse a group whose name says that it holds draws from a prior, or predictions."""
    if _OTHER_DRAWS.search(group.lower()):
        message = f"The group {group!r} of {origin} holds prior or predictive draws, which are no posterior."
        raise InputError("no_posterior_sample", message, "Sample the posterior, and give that.")
