"""The steps of ``adapt`` that take expressions: deriving axes, and then reweighting."""

from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.composition.adapt.declaration import Declaration, declare
from posterior_skills.composition.adapt.naming import Renaming
from posterior_skills.composition.adapt.reweighted_priors import measured_inputs
from posterior_skills.composition.adapt.reweighting import log_weight_of, reweight
from posterior_skills.composition.api.requests import AdaptRequest
from posterior_skills.posterior.expressions.definitions import definitions_in, expression_list
from posterior_skills.posterior.expressions.derive import derive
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
    posterior, inputs, used = derive(posterior, definitions, NameScope(posterior, old_names=old_names))
    posterior = declare(posterior, [each for each in declarations if each.name in derived_names], ())
    unused = [column for column in inputs if column not in used]
    if log_weights:
        scope = NameScope(posterior, old_names=old_names)
        log_weight = log_weight_of(log_weights, scope)
        posterior = posterior.annotated(notices=(*posterior.notices, *scope.notices(log_weight)))
        before, posterior = posterior, reweight(posterior, log_weight, log_weights)
        unused = [column for column in unused if column not in log_weight.inputs]
        measured = measured_inputs(before, posterior, log_weight.inputs)
        inputs = {column: columns for column, columns in inputs.items() if column not in measured}
    if inputs:
        posterior = with_prior_influence(posterior, inputs)  # Only now, since the weight may constrain them.
        axes = [posterior.axes[column] for column in inputs]
        caveats = prior_caveats([axis.name for axis in axes], axes)
        posterior = posterior.annotated(notices=(*posterior.notices, *caveats))
    return Evaluated(posterior, unused)
