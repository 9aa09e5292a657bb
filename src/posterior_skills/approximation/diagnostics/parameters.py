"""What counts against a fit because of its parameters: their prior, their kind, and the cuts of rounds."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.approximation.priors.kinds import independent_draws, looks_discrete
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS, Prior
from posterior_skills.approximation.priors.rounds import share_at_rim
from posterior_skills.approximation.priors.simulations import TrainingData
from posterior_skills.errors import listing
from posterior_skills.posterior.trust import Trust, doubtful, unreliable

MIN_FRESH_PRIOR_DRAWS = 200
MIN_CONTINUOUS_VALUES = 30  # A finer grid passes for a continuum.
# A normal that loses 1% of its mass to a cut has the first share of its draws at the rim, and one that loses
# a quarter has about the second.
DOUBTFUL_RIM_SHARE, UNRELIABLE_RIM_SHARE = 0.02, 0.15
# An unreliable fit with one of these faults may be too narrow or misplaced. One that is only too wide still
# gives a safe region, and a further round is the cure for it.
MISPLACING_CODES = (
    "overconfident",
    "worse_than_prior",
    "unlike_simulations",
    "poor_fit",
    "sampler_stuck",
    "cut_by_region",
    "not_trained",
)
UNTRUSTED_REGION = "untrusted_region"


def prior_draws(data: TrainingData, proposal: Proposal, rng: np.random.Generator) -> Floats:
    """Fresh draws if the prior has a simple form, since there may be few simulations."""
    prior = proposal.prior
    if prior.tilt is None and prior.region is None:
        prior = proposal.target_prior or prior
        points = prior.sample(REFERENCE_DRAWS, rng).points
        if points.shape[1] >= MIN_FRESH_PRIOR_DRAWS:
            return prior.to_theta(points)
    return data.all_theta[:REFERENCE_DRAWS]


def judge_thetas(data: TrainingData, proposal: Proposal) -> Iterator[Trust]:
    """Findings on whether the draws follow the stated prior, and on where a round's region came from."""
    stated = data.stated_prior
    if proposal.target_prior is not None:
        message = (
            "theta was not drawn from the prior given. The posterior was reweighted to that prior, within "
            "the range of the draws, but its calibration was measured under the draws' own distribution."
        )
        yield doubtful("prior_mismatch", message, "Check the prior, and the order of its axes.")
    if stated.earlier is None:
        hint = "Give them a prior of the kind 'discrete', or none; or simulate from a continuous prior."
        yield from judge_discreteness(data, stated.continuous_columns, hint)
    elif stated.earlier.doubts:
        message = (
            f"This round's region came from an unreliable fit ({listing(stated.earlier.doubts)}), so some of "
            "the posterior may lie outside it."
        )
        yield doubtful(UNTRUSTED_REGION, message, "Mend the earlier fit, and propose again.")


def judge_discreteness(data: TrainingData, continuous: frozenset[int], hint: str) -> Iterator[Trust]:
    """A finding if any of the columns that are treated as continuous takes few values."""
    discrete = [
        data.names[column]
        for column in sorted(continuous)
        if 1 < len(np.unique(data.all_theta[:REFERENCE_DRAWS, column])) < MIN_CONTINUOUS_VALUES
        and looks_discrete(independent_draws(data.all_theta)[:, column])
    ]
    if discrete:
        message = (
            f"The parameters {listing(discrete)} take few distinct values, but are treated as continuous."
        )
        yield doubtful("discrete_parameter", message, hint)


def judge_cut(prior: Prior, theta: Floats) -> Iterator[Trust]:
    """A finding if posterior draws (n, D) pile up where a round cut the prior."""
    if (share := share_at_rim(prior, theta)) > DOUBTFUL_RIM_SHARE:
        message = (
            f"{share:.0%} of the draws lie at the edge of this round's region, so the posterior is cut short."
        )
        hint = "Run `propose` for this observation on the first round's fit; if you did, raise its --margin."
        yield (unreliable if share > UNRELIABLE_RIM_SHARE else doubtful)("cut_by_region", message, hint)


def region_doubts(trust: Trust) -> tuple[str, ...]:
    """The codes for which a region about a posterior with this verdict cannot be trusted to hold it all."""
    harmful = (*MISPLACING_CODES, UNTRUSTED_REGION) if trust.verdict == "unreliable" else (UNTRUSTED_REGION,)
    return tuple(dict.fromkeys(reason.code for reason in trust.reasons if reason.code in harmful))
