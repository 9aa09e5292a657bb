"""Further axes that are functions of a posterior's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.expressions.bounds import derived_bounds
from posterior_skills.posterior.expressions.definitions import Definition
from posterior_skills.posterior.expressions.gaussians import as_draws, with_linear_axes
from posterior_skills.posterior.expressions.parser import parse
from posterior_skills.posterior.expressions.scope import NameScope, values_in
from posterior_skills.posterior.expressions.terms import Formula, FormulaTerm
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import AxisLookup
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.verdict import judged
from posterior_skills.stats.pareto import pareto_shape
from posterior_skills.stats.weights import normalised_weights

MAX_DERIVED_AXES = 5000
_MAX_NUMBERS = 10**9
_MAX_TAIL_SHAPE = 0.7  # Well over 0.5, where a variance ceases to exist, since the estimate scatters.
_DRAWS_FOR_TAIL = 20_000
_OWN_IS_GIVEN = "Its own parameter of that name is given, and not the formula. Check that they are the same."


class Derivation(NamedTuple):
    """A posterior with derived axes at its end.

    Attributes
    ----------
    inputs
        By the position of each new axis, the columns that it was computed from.
    intermediate
        The positions of those that a later definition uses.
    """

    posterior: AnyPosterior
    inputs: dict[int, list[int]]
    intermediate: frozenset[int] = frozenset()


def derive(
    posterior: AnyPosterior, definitions: Sequence[Definition], scope: NameScope, skip_missing: bool = False
) -> Derivation:
    """The posterior with an axis for each definition, or for each element of one that gives a vector.

    Draws keep their weights, chains and burn-in, and are judged again. With `skip_missing`, a definition
    that does not fit this posterior's names is left out with a warning.
    """
    if skip_missing:
        definitions = [each for each in definitions if not is_derived_already(posterior, each)]
    terms, records, skipped = _parsed(definitions, scope, skip_missing)
    if not terms:
        return Derivation(posterior.annotated(notices=(*posterior.notices, *skipped)), {})
    formula = Formula(list(terms.values()))
    axes = [AxisSpec(name, term.unit, period=term.period, derived=True) for name, term in terms.items()]
    if isinstance(posterior, GaussianPosterior):
        extended = with_linear_axes(posterior, axes, formula) or _with_columns(
            as_draws(posterior), axes, formula
        )
    else:
        extended = _with_columns(posterior, axes, formula)
    notices = (*extended.notices, *skipped, *scope.notices(formula))
    provenance = extended.provenance.after({"operation": "derive", "definitions": records})
    by_column = dict(enumerate(formula.results, len(posterior.axes)))
    used = {operand for term in formula.steps for operand in term.operands}
    return Derivation(
        extended.annotated(provenance=provenance, notices=notices),
        {column: Formula([term]).inputs for column, term in by_column.items()},
        frozenset(column for column, term in by_column.items() if term in used and term.column is None),
    )


def _record(definition: Definition) -> dict[str, str]:
    return {"name": definition.name, "expression": definition.expression}


def defined_terms(definitions: Sequence[Definition], scope: NameScope) -> set[FormulaTerm]:
    """The terms that the definitions give. The scope then knows their names."""
    return set(_parsed(definitions, scope, skip_missing=False)[0].values())


def is_derived_already(posterior: AnyPosterior, definition: Definition) -> bool:
    """Whether the posterior has this quantity from the same formula."""
    receipts = (each for each in posterior.provenance.receipts if each.get("operation") == "derive")
    was_derived = any(_record(definition) in receipt.get("definitions", ()) for receipt in receipts)
    return was_derived and bool(AxisLookup(posterior.names, ignore_case=False).find(definition.name))


def _parsed(
    definitions: Sequence[Definition], scope: NameScope, skip_missing: bool
) -> tuple[dict[str, FormulaTerm], list[dict[str, str]], list[Notice]]:
    """The term of each new axis, the definitions for the receipt, and why any were left out."""
    terms: dict[str, FormulaTerm] = {}
    records, skipped = [], []
    for definition in definitions:
        try:
            operand = parse(definition.text, scope, definition.start)
        except MissingNameError as error:
            if not skip_missing:
                raise
            hint = _OWN_IS_GIVEN if definition.name in scope else f"{definition.name!r} was left out."
            skipped.append(Notice(error.code, error.message, hint))
            continue
        names = [definition.name + index for index in operand.indices or [""]]
        if taken := [name for name in names if name in scope]:
            message = f"There is a parameter {listing(taken)} already."
            if not skip_missing:
                raise InputError("duplicate_axis", message, "Give the derived quantity another name.")
            skipped.append(Notice("duplicate_axis", message, _OWN_IS_GIVEN))
            continue
        if len(terms) + len(names) > MAX_DERIVED_AXES:
            message = f"The definitions give over {MAX_DERIVED_AXES} axes."
            raise InputError("too_large", message, "Derive from fewer elements.")
        defined = dict(zip(names, operand.terms, strict=True))
        scope.define(defined)
        terms |= defined
        records.append(_record(definition))
    return terms, records, skipped


def _with_columns(posterior: SamplePosterior, axes: Sequence[AxisSpec], formula: Formula) -> SamplePosterior:
    if len(axes) * len(posterior.whole_run.samples) > _MAX_NUMBERS:
        message = f"{len(axes)} derived axes would hold over {_MAX_NUMBERS:.0e} numbers."
        raise InputError("too_large", message, "Derive from fewer elements.")
    # The burn-in gets its values too, which trace plots show.
    of_run = values_in(posterior.whole_run, formula)
    values = of_run if posterior.cut is None else of_run[:, posterior.cut.rows]
    if empty := [axis.name for axis, column in zip(axes, values, strict=True) if np.isnan(column).all()]:
        hint = "Look for the root or logarithm of a negative number, 0/0, or an input that has no values."
        raise InputError("undefined_expression", f"{listing(empty)} is not a number in any draw.", hint)
    axes = [
        replace(axis, bounds=derived_bounds(posterior, Formula([term]), column))
        for axis, term, column in zip(axes, formula.results, values, strict=True)
    ]
    extended = posterior.with_columns(axes, values)
    cut = posterior.cut
    if cut is not None:
        is_whole = cut.run.samples is posterior.samples
        samples = extended.samples if is_whole else np.concatenate([cut.run.samples.T, of_run]).T
        cut = cut._replace(run=replace(cut.run, axes=(*cut.run.axes, *axes), samples=samples))
    notices = (*posterior.notices, *_value_notices(posterior, axes, values))
    return judged(extended.annotated(cut=cut, notices=notices))


def _value_notices(posterior: SamplePosterior, axes: Sequence[AxisSpec], values: Floats) -> Iterator[Notice]:
    """Where new columns lack values, or lack moments."""
    shares = normalised_weights(posterior.weights, len(posterior.samples))
    by_name = {axis.name: column for axis, column in zip(axes, values, strict=True)}
    missing = {
        name: shares[gaps].sum() for name, column in by_name.items() if (gaps := np.isnan(column)).any()
    }
    if missing:
        gaps_by_name = listing(f"{name} ({100 * share:.2g}%)" for name, share in missing.items())
        message = f"Part of the posterior gives no number for {gaps_by_name}."
        yield Notice("missing_values", message, "Their statistics hold only for the rows that have a value.")
    if infinite := [name for name, column in by_name.items() if np.isinf(column).any()]:
        message = (
            f"Some draws of {listing(infinite)} are infinite, so there is no mean or standard deviation."
        )
        yield Notice("infinite_values", message, "Quote quantiles, in which those draws count.")
    if posterior.sampling in (Sampling.GRID, Sampling.POINTS):
        return
    rows = shares.cumsum().searchsorted(np.arange(0.5, _DRAWS_FOR_TAIL) / _DRAWS_FOR_TAIL)
    if heavy := [name for name, column in by_name.items() if _has_heavy_tail(column[rows])]:
        message = f"The tails of {listing(heavy)} are too heavy for a mean or a standard deviation."
        yield Notice("heavy_tails", message, "Quote the constraint, which rests on quantiles.")


def _has_heavy_tail(values: Floats) -> bool:
    """As a ratio has whose denominator comes near zero."""
    values = np.sort(values[np.isfinite(values)])
    values = values[values != np.roll(values, 1)]  # A draw that weighs more counts once.
    if not values.size:
        return False
    with np.errstate(all="ignore"):
        return bool(pareto_shape(np.abs(values - values[len(values) // 2])) > _MAX_TAIL_SHAPE)
