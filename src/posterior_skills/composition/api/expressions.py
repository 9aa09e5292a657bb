"""The steps of ``adapt`` that take expressions: deriving axes, and then reweighting."""

from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.composition.adapt.declaration import Declaration, declare
from posterior_skills.composition.adapt.naming import Renaming
from posterior_skills.composition.adapt.reweighted_priors import measured_inputs
from posterior_skills.composition.adapt.reweighting import log_weight_of, reweight
from posterior_skills.composition.api.requests import AdaptRequest
from posterior_skills.posterior.expressions.definitions import Definition, definitions_in, expression_list
from posterior_skills.posterior.expressions.derive import defined_terms, derive
from posterior_skills.posterior.expressions.priors import with_prior_influence
from posterior_skills.posterior.expressions.scope import NameScope
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.statements.wording import prior_caveats


class Evaluated(NamedTuple):
    """The posterior, and the positions of the derived axes that no other expression uses."""

    posterior: AnyPosterior
    wanted_columns: list[int]


def with_expressions(
    posterior: AnyPosterior,
    request: AdaptRequest,
    declarations: Sequence[Declaration],
    renamings: Sequence[Renaming],
) -> Evaluated:
    """Declare and rename, derive, and reweight. Axes also go by the names that they had in the input."""
    definitions, log_weights = definitions_in(request.derive), expression_list(request.reweight)
    input_names, derived_names = posterior.names, [definition.name for definition in definitions]
    posterior = declare(
        posterior, [each for each in declarations if each.name not in derived_names], renamings
    )
    old_names = {old: new for old, new in zip(input_names, posterior.names, strict=True) if old != new}
    if log_weights and not _uses_definitions(
        log_weights, definitions, NameScope(posterior, old_names=old_names)
    ):
        # Then derived axes inherit the bounds of a cut, and a Gaussian is reweighted before it is drawn from.
        (posterior, _), log_weights = _reweighted(posterior, log_weights, old_names), []
    posterior, inputs, used = derive(posterior, definitions, NameScope(posterior, old_names=old_names))
    posterior = declare(posterior, [each for each in declarations if each.name in derived_names], ())
    unused = [column for column in inputs if column not in used]
    if log_weights:
        before = posterior
        posterior, weighed = _reweighted(posterior, log_weights, old_names)
        unused = [column for column in unused if column not in weighed]
        measured = measured_inputs(before, posterior, weighed)
        inputs = {column: columns for column, columns in inputs.items() if column not in measured}
    if inputs:
        posterior = with_prior_influence(posterior, inputs)  # Only now, since the weight may constrain them.
        axes = [posterior.axes[column] for column in inputs]
        caveats = prior_caveats([axis.name for axis in axes], axes)
        posterior = posterior.annotated(notices=(*posterior.notices, *caveats))
    return Evaluated(posterior, unused)


def _uses_definitions(log_weights: list[str], definitions: list[Definition], scope: NameScope) -> bool:
    return bool(definitions) and not defined_terms(definitions, scope).isdisjoint(
        log_weight_of(log_weights, scope).steps
    )


def _reweighted(
    posterior: AnyPosterior, log_weights: list[str], old_names: dict[str, str]
) -> tuple[AnyPosterior, list[int]]:
    """The posterior times the weights, and the columns that those read."""
    scope = NameScope(posterior, old_names=old_names)
    log_weight = log_weight_of(log_weights, scope)
    posterior = posterior.annotated(notices=(*posterior.notices, *scope.notices(log_weight)))
    return reweight(posterior, log_weight, log_weights), log_weight.inputs
