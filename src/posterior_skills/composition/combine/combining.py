"""Combining any posteriors, two at a time, in an order of their own."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.combine.exact import exact_product
from posterior_skills.composition.combine.inputs import Inputs, Part, prepared_inputs
from posterior_skills.composition.combine.product import Product, no_overlap
from posterior_skills.composition.combine.verdict import (
    judge_hidden_tension,
    judge_left_out,
    judge_priors,
    judge_tension,
    overall_tension,
    prior_notices,
)
from posterior_skills.composition.join.independence import merged_provenance
from posterior_skills.composition.shared.coordinates import converted
from posterior_skills.composition.shared.independence import related_pairs
from posterior_skills.composition.shared.matching import no_shared_axes
from posterior_skills.composition.shared.redundancy import Dependence, on_axes, shared_axes
from posterior_skills.composition.tension.measure import Tension, measure_tension
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.trust import Trust, worst

_TENSION_OF_INTEREST = 1.5  # Below this many sigma, a rough figure settles the verdict.
_NARROWED = 0.8  # Of a width: about what lets `fit` say that the prior does not dominate.


class _Step(NamedTuple):
    """The product of two parts, the tension between them, and the record of how it was made."""

    part: Part
    tension: Tension
    label: str
    record: JsonObject
    left_out: dict[str, str]
    findings: Trust


def combine(
    posteriors: Sequence[AnyPosterior], parameters: Sequence[str] | None, assume_independent: bool, seed: int
) -> AnyPosterior:
    """The posterior given the data of all the inputs. Its last receipt says how it was made."""
    inputs = prepared_inputs(posteriors, parameters, seed)
    ready = [part.posterior for part in inputs.parts]
    related = related_pairs(ready)
    if related and not assume_independent:
        message = (
            f"Inputs {listing(related)} descend from the same posterior, so their data would count twice."
        )
        hint = (
            "Leave one out. For separate measurements with the very same numbers, add --assume-independent."
        )
        raise InputError("shared_lineage", message, hint)
    rng = np.random.default_rng(seed)
    steps = _steps(inputs.parts, rng)
    result = steps[-1].part.posterior
    choices = {name: choice for name, choice in steps[-1].part.priors.items() if choice.removed}
    findings = [
        judge_tension([step.tension for step in steps], [step.label for step in steps]),
        *(step.findings for step in steps),
        *judge_priors(choices, result, rng),
        result.provenance.trust,
    ]
    provenance = merged_provenance(ready)
    provenance = provenance._replace(trust=worst([*findings, provenance.trust]))
    result = on_axes(result.annotated(provenance=provenance), list(inputs.wanted))
    result = converted(result, inputs.wanted, rng)
    receipt = _receipt(inputs, steps) | {"assumed_independent_despite_lineage": list(map(list, related))}
    notices: list[Notice] = [*inputs.notices, *prior_notices(choices, ready)]
    notices += (notice for posterior in posteriors for notice in posterior.notices)
    return result.annotated(
        provenance=result.provenance.after(receipt), notices=tuple(dict.fromkeys(notices))
    )


def _steps(parts: Sequence[Part], rng: np.random.Generator) -> list[_Step]:
    """Draws come first, the narrowest leading, so that the others can reweight its rows."""
    waiting = sorted(parts, key=lambda part: _precedence(part, parts))
    product, steps = waiting.pop(0), []
    while waiting:
        linked = (index for index, part in enumerate(waiting) if product.priors.keys() & part.priors.keys())
        if (index := next(linked, None)) is None:
            posteriors = [product.posterior, *(part.posterior for part in waiting)]
            raise no_shared_axes(posteriors, f"The other inputs and {product.label} share")
        steps.append(_step(product, waiting.pop(index), rng))
        product = steps[-1].part
    return steps


def _precedence(part: Part, parts: Sequence[Part]) -> tuple[bool, int, tuple[str, ...]]:
    """Whether it is a Gaussian, how often another input is narrower on a shared axis, and its content."""
    own = dict(zip(part.posterior.names, part.posterior.std, strict=True))
    narrower = sum(
        bool(std < own[name])
        for other in parts
        for name, std in zip(other.posterior.names, other.posterior.std, strict=True)
        if name in part.priors
    )
    return isinstance(part.posterior, GaussianPosterior), narrower, part.posterior.provenance.lineage


def _step(first: Part, second: Part, rng: np.random.Generator) -> _Step:
    sides = (first.posterior, second.posterior)
    shared = shared_axes(*sides, [name for name in first.priors if name in second.priors], rng)
    label = f"{first.label} and {second.label}".capitalize()
    if shared.conflicting:
        raise no_overlap(f"{label} hold {listing(shared.conflicting)} fixed at different values.")
    if not (names := shared.informative):
        message = f"{label} share only {listing(shared.left_out)}, which are fixed or have missing values."
        raise InputError("no_shared_axes", message, "To put different quantities side by side, use `join`.")
    choices, removed = zip(*(first.priors[name].merged(second.priors[name]) for name in names), strict=True)
    product = Product(sides, names, [choice.kept for choice in choices], removed, rng)
    tension = measure_tension(*sides, names, names, rng, _TENSION_OF_INTEREST)
    numbers = first.numbers + second.numbers
    posterior, method = _multiplied(product, (first, second), shared.dependence)
    record = {"inputs": list(numbers), **method, "sigma": tension.significance.sigma}
    priors = second.priors | first.priors | dict(zip(names, choices, strict=True))
    owners = [int(prior.number in second.numbers) for prior in removed]
    findings = worst([judge_left_out(shared.left_out), judge_hidden_tension(tension, removed, owners)])
    part = Part(_without_stale_marks(posterior, sides), numbers, priors)
    return _Step(part, tension, label, record, shared.left_out, findings)


def _multiplied(
    product: Product, parts: Sequence[Part], dependence: Sequence[Dependence]
) -> tuple[AnyPosterior, JsonObject]:
    """The product, and the record of its method."""
    if (exact := exact_product(product)) is not None:
        return exact, {"method": "exact"}
    from posterior_skills.composition.combine.sampled import sampled_product

    has_density = [side.has_density(product.names) for side in dependence]
    attempt = sampled_product(product, has_density, [part.label for part in parts])
    record: JsonObject = {"method": "new_draws", "density_error": attempt.density_error}
    if attempt.reweighted is not None:
        record |= {"method": "reweighted", "reweighted": list(parts[attempt.reweighted].numbers)}
    return attempt.posterior, record


def _without_stale_marks(product: AnyPosterior, sides: Sequence[AnyPosterior]) -> AnyPosterior:
    """The prior no longer sets the width of an axis that the other input has narrowed."""
    before = {name: std for side in sides for name, std in zip(side.names, side.std, strict=True)}
    axes = tuple(
        replace(axis, prior_dominated=False if axis.prior_dominated is False else None, prior_limited_by=())
        if std < _NARROWED * before[axis.name]
        else axis
        for axis, std in zip(product.axes, product.std, strict=True)
    )
    return product.annotated(axes=axes)


def _receipt(inputs: Inputs, steps: Sequence[_Step]) -> JsonObject:
    left_out = dict.fromkeys(inputs.statistics, "fit_statistic")
    for step in steps:
        left_out |= step.left_out
    tension = overall_tension([step.tension for step in steps])
    choices = steps[-1].part.priors
    return {
        "operation": "combine",
        "tension_sigma": tension.sigma,
        "tension_is_lower_limit": tension.is_lower_limit,
        "priors": [
            {
                "axis": name,
                "kept": choice.kept.statement(),
                "divided_out": [prior.statement() for prior in choice.removed],
            }
            for name, choice in choices.items()
            if choice.removed
        ],
        "left_out": [{"axis": name, "reason": reason} for name, reason in left_out.items()],
        "steps": [step.record for step in steps],
    }
