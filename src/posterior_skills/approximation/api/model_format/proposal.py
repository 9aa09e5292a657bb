"""The stored prior and proposal."""

from posterior_skills.approximation.api.model_format.parts import (
    NamedArrays,
    attributes,
    has_part,
    network_arrays,
    stored,
    stored_network,
)
from posterior_skills.approximation.neural.heads import (
    ClassifierHead,
)
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.approximation.priors.prior import Prior

_PRIOR = {
    "logarithmic": "logarithmic",
    "normal": "normal",
    "centre": "centre",
    "scale": "scale",
    "low": "low",
    "high": "high",
    "correlation": "correlation",
}
_BASE_AT = "posterior.design.prior"
_SUPPORT_AT = "posterior.design.support"
_CORRECTION_AT = "posterior.design.correction"
_TARGET_PRIOR_AT = "posterior.design.target"


def proposal_arrays(proposal: Proposal) -> NamedArrays:
    """The arrays of a proposal, by their keys."""
    arrays = stored(proposal.base, _PRIOR, _BASE_AT) | stored(proposal.support, _PRIOR, _SUPPORT_AT)
    if proposal.correction is not None:
        arrays |= network_arrays(proposal.correction, _CORRECTION_AT)
    if proposal.target_prior is not None:
        arrays |= stored(proposal.target_prior, _PRIOR, _TARGET_PRIOR_AT)
    return arrays


def stored_proposal(arrays: NamedArrays) -> Proposal:
    """The proposal in a model's arrays."""
    return Proposal(
        base=_prior(arrays, _BASE_AT),
        support=_prior(arrays, _SUPPORT_AT),
        correction=stored_network(ClassifierHead(), arrays, _CORRECTION_AT)
        if has_part(arrays, _CORRECTION_AT)
        else None,
        target_prior=_prior(arrays, _TARGET_PRIOR_AT) if has_part(arrays, _TARGET_PRIOR_AT) else None,
    )


def _prior(arrays: NamedArrays, prefix: str) -> Prior:
    return Prior(**attributes(arrays, _PRIOR, prefix))
