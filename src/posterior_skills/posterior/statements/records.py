"""A parameter's statement as the fields that every skill's reply gives it."""

import math

from posterior_skills.aliases import JsonObject
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.statements.axes import describe_axes
from posterior_skills.posterior.statements.marginal import DEFAULT_INTERVAL_MASS, Marginal, MarginalStatus
from posterior_skills.posterior.statements.wording import state

STATEMENT_FIELDS = ("constraint", "probabilities", "infinite_share", "scale")
_MAX_PROBABILITIES = 20  # More would crowd other parameters out of a reply.


def marginals_for_reply(posterior: AnyPosterior) -> list[Marginal]:
    """The marginals of all the axes, as a summary with its default options has them."""
    return describe_axes(posterior, exact_densities=False)


def statement_fields(marginal: Marginal, mass: float = DEFAULT_INTERVAL_MASS) -> JsonObject:
    """``constraint``, and those of the other `STATEMENT_FIELDS` that apply."""
    fields: JsonObject = {"constraint": str(state(marginal, mass))}
    finite = [each for each in marginal.point_masses if math.isfinite(each.value)]
    if finite and (marginal.status is MarginalStatus.DISCRETE or len(finite) <= _MAX_PROBABILITIES):
        likeliest = sorted(finite, key=lambda each: -each.probability)[:_MAX_PROBABILITIES]
        fields["probabilities"] = [each._asdict() for each in sorted(likeliest)]
    if marginal.infinite_share:
        fields["infinite_share"] = marginal.infinite_share
    if marginal.power:
        fields["scale"] = 10.0**marginal.power
    return fields
