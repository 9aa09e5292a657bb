"""A summary with derived quantities and probabilities."""

from dataclasses import replace
from typing import Any

from posterior_skills.posterior.declarations import declared_axes
from posterior_skills.posterior.expressions.definitions import definitions_in
from posterior_skills.posterior.expressions.derive import derive, is_derived_already
from posterior_skills.posterior.expressions.parser import parse
from posterior_skills.posterior.expressions.priors import with_prior_influence
from posterior_skills.posterior.expressions.probability import probabilities
from posterior_skills.posterior.expressions.scope import NameScope
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import AxisLookup
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.verdict import judged
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData


def summary_with_expressions(
    source: AnyPosterior, options: SummaryOptions, bounds: dict[str, Any], periods: dict[str, float]
) -> SummaryData:
    """The summary of a loaded posterior. `bounds` and `periods` are those of the derived quantities."""
    posterior, derived = with_derived_axes(source, options, bounds, periods)
    scope = _scope(posterior, options)
    found, notices = probabilities(
        posterior, options.probabilities, scope, options.limit_mass, options.skip_missing, source
    )
    summary = summarise(posterior, options, derived)
    return replace(summary, probabilities=found, notices=(*summary.notices, *notices))


def with_derived_axes(
    source: AnyPosterior, options: SummaryOptions, bounds: dict[str, Any], periods: dict[str, float]
) -> tuple[AnyPosterior, list[int]]:
    """The posterior with the quantities that the options define, and their positions."""
    definitions = definitions_in(options.derive)
    posterior, inputs, _ = derive(source, definitions, _scope(source, options), options.skip_missing)
    if inputs:
        if bounds or periods:
            posterior = _declared(posterior, bounds, periods, options.section_mark)
        posterior = with_prior_influence(posterior, inputs)
    return posterior, list(inputs)


def shared_inputs(first: AnyPosterior, other: AnyPosterior, options: SummaryOptions) -> set[int]:
    """The first posterior's inputs to those formulas that the other has been given too."""
    scope = _scope(first, options)
    shared = (each for each in definitions_in(options.derive) if is_derived_already(other, each))
    return set(
        Formula([term for each in shared for term in parse(each.text, scope, each.start).terms]).inputs
    )


def _scope(posterior: AnyPosterior, options: SummaryOptions) -> NameScope:
    return NameScope(posterior, options.section_mark, is_one_of_many=options.skip_missing)


def _declared(
    posterior: AnyPosterior, bounds: dict[str, Any], periods: dict[str, float], mark: str
) -> AnyPosterior:
    lookup = AxisLookup(posterior.names, mark)  # A catalogue may have left a definition out.
    bounds, periods = ({key: each[key] for key in each if lookup.find(key)} for each in (bounds, periods))
    declared = replace(posterior, axes=declared_axes(posterior.axes, bounds, periods, mark))
    return judged(declared.checked()) if isinstance(declared, SamplePosterior) else declared
