"""The stored prior and proposal. A part that a prior lacks has no keys."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.api.model_format.parts import (
    NamedArrays,
    attributes,
    has_part,
    network_arrays,
    stored,
    stored_network,
)
from posterior_skills.approximation.neural.heads import ClassifierHead
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.proposal import Proposal, SuccessModel
from posterior_skills.approximation.priors.conditionals import Conditional, Term
from posterior_skills.approximation.priors.constraints import Constraints
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.margins import Margin
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.region import Ellipsoids, Region
from posterior_skills.approximation.priors.tables import DensityTable
from posterior_skills.stats.location_scale import LocationScale


def _as_named(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_PRIOR = _as_named("logarithmic normal centre scale low high correlation")
_TABLE = _as_named("knots log_heights")
_CELLS = _as_named("values cells")
_CONSTRAINTS = _as_named("free simplex totals equalities tolerances inequalities")
_REGRESSION = _as_named("location log_scale")
_ELLIPSOIDS = _as_named("centres whitening")
# A margin's family is stored as its place here, so new ones go last.
_FAMILIES = (
    *("empirical", "discrete", "spike_and_slab", "periodic", "gaussian", "lognormal", "gamma"),
    *("inverse_gamma", "beta", "cauchy", "student_t", "laplace"),
)
_BASE_AT = "posterior.design.prior"
_SUPPORT_AT = "posterior.design.support"
_CORRECTION_AT = "posterior.design.correction"
_TARGET_PRIOR_AT = "posterior.design.target"
_SUCCESS_AT = "posterior.design.success"


def proposal_arrays(proposal: Proposal) -> NamedArrays:
    """The arrays of a proposal, by their keys."""
    arrays = prior_arrays(proposal.base, _BASE_AT) | stored(proposal.support, _PRIOR, _SUPPORT_AT)
    if proposal.correction is not None:
        arrays |= network_arrays(proposal.correction, _CORRECTION_AT)
    if proposal.target_prior is not None:
        arrays |= prior_arrays(proposal.target_prior, _TARGET_PRIOR_AT)
    if proposal.success is not None:
        arrays |= network_arrays(proposal.success.network, _SUCCESS_AT)
        arrays[f"{_SUCCESS_AT}.log_rate"] = np.array([proposal.success.log_rate])
    return arrays


def stored_proposal(arrays: NamedArrays) -> Proposal:
    """The proposal in a model's arrays."""
    base, success = stored_prior(arrays, _BASE_AT), _classifier(arrays, _SUCCESS_AT)
    return Proposal(
        base=base,
        support=base.within(arrays[f"{_SUPPORT_AT}.low"], arrays[f"{_SUPPORT_AT}.high"]),
        correction=_classifier(arrays, _CORRECTION_AT),
        target_prior=stored_prior(arrays, _TARGET_PRIOR_AT) if has_part(arrays, _TARGET_PRIOR_AT) else None,
        success=None if success is None else SuccessModel(success, arrays[f"{_SUCCESS_AT}.log_rate"].item()),
    )


def prior_arrays(prior: Prior, prefix: str) -> NamedArrays:
    """The arrays of a prior, by their keys."""
    arrays = stored(prior, _PRIOR, prefix)
    for row, margin in prior.margins.items():
        arrays |= _margin_arrays(margin, f"{prefix}.margins.{row}")
    if prior.circular:
        arrays[f"{prefix}.circular"] = np.array(prior.circular)
    if prior.constraints is not None:
        arrays |= stored(prior.constraints, _CONSTRAINTS, f"{prefix}.constraints")
    for index, conditional in enumerate(prior.conditionals):
        arrays |= _conditional_arrays(conditional, f"{prefix}.conditionals.{index}")
    if prior.tilt is not None:
        arrays |= network_arrays(prior.tilt, f"{prefix}.tilt")
    if prior.region is not None:
        arrays[f"{prefix}.region.box"] = prior.region.box
        arrays[f"{prefix}.region.log_mass"] = np.array([prior.region.log_mass])
        for index, ellipsoids in enumerate(prior.region.rounds):
            arrays |= stored(ellipsoids, _ELLIPSOIDS, f"{prefix}.region.rounds.{index}")
    return arrays


def stored_prior(arrays: NamedArrays, prefix: str) -> Prior:
    """The prior under a prefix."""
    margins_at = {row: f"{prefix}.margins.{row}" for row in range(len(arrays[f"{prefix}.scale"]))}
    constraints_at, region_at = f"{prefix}.constraints", f"{prefix}.region"
    return Prior(
        **attributes(arrays, _PRIOR, prefix),
        margins={row: _margin(arrays, at) for row, at in margins_at.items() if has_part(arrays, at)},
        circular=tuple(int(row) for row in arrays.get(f"{prefix}.circular", ())),
        constraints=Constraints(**attributes(arrays, _CONSTRAINTS, constraints_at))
        if has_part(arrays, constraints_at)
        else None,
        conditionals=tuple(_conditional(arrays, at) for at in _numbered(arrays, f"{prefix}.conditionals")),
        tilt=_classifier(arrays, f"{prefix}.tilt"),
        region=_region(arrays, region_at) if has_part(arrays, region_at) else None,
    )


def _numbered(arrays: NamedArrays, prefix: str) -> Iterator[str]:
    index = 0
    while has_part(arrays, f"{prefix}.{index}"):
        yield f"{prefix}.{index}"
        index += 1


def _classifier(arrays: NamedArrays, prefix: str) -> Network | None:
    return stored_network(ClassifierHead(), arrays, prefix) if has_part(arrays, prefix) else None


def _link(numbers: Floats) -> Link:
    kind, *rest = numbers.tolist()
    return Link(LinkKind(kind), *rest)


def _margin_arrays(margin: Margin, prefix: str) -> NamedArrays:
    arrays = stored(margin.table, _TABLE, prefix) | stored(margin, _CELLS, prefix)
    arrays[f"{prefix}.family"] = np.array([_FAMILIES.index(margin.family)])
    arrays[f"{prefix}.step"] = np.array([margin.step])
    if margin.link is not None:
        arrays[f"{prefix}.link"] = np.array(margin.link, float)
    return arrays


def _margin(arrays: NamedArrays, prefix: str) -> Margin:
    return Margin(
        _FAMILIES[arrays[f"{prefix}.family"].item()],
        DensityTable(**attributes(arrays, _TABLE, prefix)),
        _link(arrays[f"{prefix}.link"]) if f"{prefix}.link" in arrays else None,
        arrays[f"{prefix}.step"].item(),
        **attributes(arrays, _CELLS, prefix),
    )


def _conditional_arrays(conditional: Conditional, prefix: str) -> NamedArrays:
    """The child is the first of the terms."""
    terms = [(term.row, term.power, *term.link) for term in (conditional.child, *conditional.terms)]
    arrays = stored(conditional.regression, _REGRESSION, prefix) | {f"{prefix}.terms": np.array(terms, float)}
    if conditional.noise is not None:
        arrays |= stored(conditional.noise, _TABLE, f"{prefix}.noise")
    return arrays


def _conditional(arrays: NamedArrays, prefix: str) -> Conditional:
    child, *terms = (Term(int(each[0]), _link(each[2:]), int(each[1])) for each in arrays[f"{prefix}.terms"])
    noise_at = f"{prefix}.noise"
    noise = DensityTable(**attributes(arrays, _TABLE, noise_at)) if has_part(arrays, noise_at) else None
    return Conditional(child, tuple(terms), LocationScale(**attributes(arrays, _REGRESSION, prefix)), noise)


def _region(arrays: NamedArrays, prefix: str) -> Region:
    rounds = (
        Ellipsoids(**attributes(arrays, _ELLIPSOIDS, at)) for at in _numbered(arrays, f"{prefix}.rounds")
    )
    return Region(tuple(rounds), arrays[f"{prefix}.box"], arrays[f"{prefix}.log_mass"].item())
