"""The posterior probability of a condition, with its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputError, MissingNameError, Notice
from posterior_skills.posterior.expressions.gaussians import as_draws, exact_shares
from posterior_skills.posterior.expressions.parser import parse, placed
from posterior_skills.posterior.expressions.scope import NameScope, column_values, values_in
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.grid_cells import boundary_share
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.rounding import percent, with_error
from posterior_skills.posterior.trust import Trust, doubtful, worst
from posterior_skills.stats.diagnostics import WeightedColumns, error_of_sum
from posterior_skills.stats.weights import normalised_weights

_ONE_SIGMA = 0.6827
_MIN_EFFECTIVE_HITS = 10  # With fewer on the rarer side, the error is over a third of it, and uncertain too.
_MAX_UNDEFINED_SHARE = 0.05  # As for the missing values of a parameter.
_NEARLY_ONE = 0.9999  # Beyond this, a probability reads better as 1 less the rest.


@dataclass(frozen=True)
class EventProbability:
    """The probability that a condition holds.

    Attributes
    ----------
    expression, statement
        The condition as it was given, and the rounded answer to quote.
    probability, error
        The error is that of Monte Carlo, or of a grid's cells; 0 if the answer is exact.
    limit
        If no draw satisfies the condition, an upper limit; if every draw does, a lower one.
    undefined_share
        The part of the posterior in which the condition has no value, and which is left out.
    trust, trust_reasons
        The posterior's verdict or a worse one, and what counts against this probability alone.
    """

    expression: str
    statement: str
    probability: float
    error: float
    limit: float | None = None
    undefined_share: float | None = None
    trust: str = "ok"
    trust_reasons: tuple[Notice, ...] = ()

    def to_json(self) -> JsonObject:
        """The fields that apply. The reasons are among a reply's warnings."""
        return {
            key: value for key, value in vars(self).items() if value is not None and key != "trust_reasons"
        }


def probabilities(
    posterior: AnyPosterior,
    conditions: Sequence[str],
    scope: NameScope,
    limit_level: float,
    skip_missing: bool,
    source: AnyPosterior,
) -> tuple[list[EventProbability], list[Notice]]:
    """The probability of each condition, and the warnings. `skip_missing` is as for `derive`.

    `source` is the posterior before any axis was derived, which may have replaced a Gaussian by draws.
    """
    formulas, notices = [], []
    for text in conditions:
        try:
            formulas.append((text, _condition(text, scope)))
        except MissingNameError as error:
            if not skip_missing:
                raise
            notices.append(Notice(error.code, error.message, "That probability was left out."))
    found, draws = [], posterior
    exact = posterior if isinstance(posterior, GaussianPosterior) else source
    for text, formula in formulas:
        has_inputs = all(0 <= column < len(exact.axes) for column in formula.inputs)
        if isinstance(exact, GaussianPosterior) and has_inputs and (shares := exact_shares(exact, formula)):
            found.append(_judged(_exact(text, *shares), posterior))
            continue
        if isinstance(draws, GaussianPosterior):
            draws = as_draws(draws)
        found.append(_judged(_from_draws(text, formula, draws, limit_level), posterior))
    notices += [reason for each in found for reason in each.trust_reasons]
    notices += scope.notices(Formula([formula.results[0] for _, formula in formulas]))
    return found, notices


def _condition(text: str, scope: NameScope) -> Formula:
    operand = parse(text, scope)
    formula = Formula(operand.terms)
    if not operand.terms[0].is_condition:
        cause, hint = "A probability needs a condition, and this is a number", "Compare it, as in 'w > -1'."
    elif len(operand.terms) > 1:
        cause, hint = "This is a condition for each element of a vector", "Put it in all(...) or any(...)."
    elif not formula.inputs:
        cause, hint = "The condition names no parameter", "Name one, as in 'w > -1'."
    else:
        return formula
    raise InputError("invalid_expression", placed(cause, text, 0), hint)


def _judged(found: EventProbability, posterior: AnyPosterior) -> EventProbability:
    return replace(found, trust=worst([Trust(found.trust), posterior.provenance.trust]).verdict)


def _exact(text: str, holds: float, fails: float) -> EventProbability:
    number = f"1 - {fails:.3g}" if fails and holds > _NEARLY_ONE else f"{holds:.4g}"
    return EventProbability(text, f"P({text}) = {number} (exact for the Gaussian)", min(holds, 1.0), 0.0)


def _from_draws(text: str, formula: Formula, posterior: SamplePosterior, level: float) -> EventProbability:
    if posterior.sampling is Sampling.POINTS:
        message = "The rows are an optimiser's path or a list of points, which give no probability."
        raise InputError("no_posterior_sample", message, "Use the output of a sampler.")
    (outcomes,) = values_in(posterior, formula)
    shares = normalised_weights(posterior.weights, len(outcomes))
    holds, fails = (math.fsum(shares[outcomes == side].tolist()) for side in (1, 0))
    defined = holds + fails
    if not defined:
        hint = "Look for the root or logarithm of a negative number, or an input that has no values."
        raise InputError(
            "undefined_expression", f"{text!r:.200} is neither true nor false in any draw.", hint
        )
    if posterior.sampling is Sampling.GRID:
        inputs = [column_values(posterior, column) for column in formula.inputs]
        # The boundary lies anywhere between two nodes that differ, and so may move by a quarter of the pair.
        error = boundary_share(posterior, outcomes, inputs, shares) / 4 / defined
        found = _estimate(text, holds / defined, fails / defined, error, "error from the grid's cells")
    elif holds and fails:
        error = _monte_carlo_error(posterior, outcomes, holds / defined, shares / defined)
        found = _estimate(text, holds / defined, fails / defined, error, "Monte Carlo error")
    else:
        found = _limit(text, bool(holds), posterior.effective_size() * defined, level)
    is_undefined = np.isnan(outcomes)
    return _in_part(found, float(shares[is_undefined].sum())) if is_undefined.any() else found


def _estimate(text: str, holds: float, fails: float, error: float, meaning: str) -> EventProbability:
    if not error:
        return EventProbability(text, f"P({text}) = {holds:.4g} (in the cells of the grid)", holds, error)
    number = f"1 - {with_error(fails, error)}" if holds > _NEARLY_ONE else with_error(holds, error)
    hits = (min(holds, fails) / error) ** 2
    if hits >= _MIN_EFFECTIVE_HITS:
        return EventProbability(text, f"P({text}) = {number} ({meaning})", holds, error)
    message = (
        f"Too few draws or cells lie on the rarer side of {text!r:.200} to give more than its magnitude."
    )
    trust = doubtful("probability_imprecise", message, "Sample for longer, or quote it as rough.")
    statement = f"P({text}) = {number} (rough; {meaning})"
    return EventProbability(text, statement, holds, error, trust=trust.verdict, trust_reasons=trust.reasons)


def _limit(text: str, always_holds: bool, size: float, level: float) -> EventProbability:
    """The probability at which so many independent draws would all miss, once in 1/(1 − level) times."""
    bound, error = (-math.expm1(math.log1p(-each) / size) for each in (level, _ONE_SIGMA))
    meaning = f"{percent(level)} limit: {'every' if always_holds else 'no'} draw satisfies it"
    if not always_holds:
        return EventProbability(text, f"P({text}) < {bound:.2g} ({meaning})", 0.0, error, bound)
    digits = 1 - math.floor(math.log10(bound))
    return EventProbability(text, f"P({text}) > {1 - bound:.{digits}f} ({meaning})", 1.0, error, 1 - bound)


def _in_part(found: EventProbability, undefined: float) -> EventProbability:
    """The probability of a condition that has no value in this share of the posterior."""
    share = f"{100 * undefined:.2g}%"
    message = f"{found.expression!r:.200} is neither true nor false in {share} of the posterior."
    hint = (
        "The probability is that among the other draws. To count those, add a case such as 'x > 0 and ...'."
    )
    verdict = "doubtful" if undefined > _MAX_UNDEFINED_SHARE else found.trust
    return replace(
        found,
        statement=f"{found.statement[:-1]}; leaving out the {share} where it is undefined)",
        undefined_share=undefined,
        trust=verdict,
        trust_reasons=(*found.trust_reasons, Notice("probability_undefined", message, hint)),
    )


def _monte_carlo_error(posterior: SamplePosterior, outcomes: Floats, holds: float, shares: Floats) -> float:
    """By the delta method for a ratio of sums, whose terms are each draw's weight times its deviation."""
    if posterior.chain is None:
        # The rarer side is counted, since 1 less a tiny probability has lost its digits.
        rarer = outcomes if holds < 0.5 else 1 - outcomes
        mean = np.array([shares[rarer == 1].sum()])
        draws = WeightedColumns(rarer[None], posterior.weights, mean, np.sqrt(mean * (1 - mean)))
        return float(posterior.diagnose(draws).mcse_mean[0])
    # The weights go inside the series, since an event may lie where they are largest.
    error = error_of_sum(np.nan_to_num(shares * (outcomes - holds)), posterior.chain)
    return max(error, math.sqrt(holds * (1 - holds) / posterior.distinct_size))
