"""What the names in an expression stand for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.expressions.algebra import Operand, applied, constant
from posterior_skills.posterior.expressions.angles import in_its_turn
from posterior_skills.posterior.expressions.functions import CONSTANTS
from posterior_skills.posterior.expressions.terms import Formula, FormulaTerm
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import SECTION_MARK, AxisLookup, element_indices, split_key
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.declared import stored_power

MAX_TERMS = 50_000  # With vectors written out. It bounds the time that one request can take.
PLAIN_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*(?:\[[^\[\]]*\])*")

_LOGPOST, _LOGLIKE = -1, -2  # The columns that stand for a run's log densities.
_STARRING_FORMATS = ("getdist", "polychord", "multinest")  # Their files write a derived axis as omegam*.
_MAX_CASED_LENGTH = 2  # In symbols this short, letter case tells quantities apart: h0 and H0, m and M.
_QUANTITY_OF = {"log": "exp({})", "log10": "10^{}", "logit": "expit({})"}


def column_values(posterior: SamplePosterior, column: int) -> Floats:
    """A term's column in each row."""
    if column >= 0:
        return posterior.samples[:, column]
    density = posterior.logpost if column == _LOGPOST else posterior.loglike
    return np.full(len(posterior.samples), np.nan) if density is None else density


def values_in(posterior: SamplePosterior, formula: Formula) -> Floats:
    """A formula's results in each draw, (results, draws)."""
    return formula.evaluate(lambda column: column_values(posterior, column), len(posterior.samples))


class NameScope:
    """The axes of a posterior, the quantities defined so far, and constants.

    Parameters
    ----------
    posterior
        Its axes are found as `AxisLookup` finds them, and each stands for the number that is stated for it.
    section_mark
        What parts a key into a section and a short name.
    old_names
        Further names for some axes, with the key of each.
    is_one_of_many
        Whether the expressions are for many posteriors. One that lacks ``e`` then gets no constant for it.
    """

    def __init__(
        self,
        posterior: AnyPosterior,
        section_mark: str = SECTION_MARK,
        old_names: Mapping[str, str] | None = None,
        is_one_of_many: bool = False,
    ) -> None:
        self._posterior, self._mark, self._old_names = posterior, section_mark, old_names or {}
        self._constants = {key: value for key, value in CONSTANTS.items() if key != "e" or not is_one_of_many}
        self._keys = posterior.names
        self._terms: dict[int, FormulaTerm] = {}
        self._lookup = AxisLookup(self._keys, section_mark, ignore_case=False)
        self._term_count = 0
        self._other_case: dict[str, str] = {}
        self._has_used_e = False

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def define(self, terms: Mapping[str, FormulaTerm]) -> None:
        """Let later expressions use these."""
        self._terms.update(enumerate(terms.values(), len(self._keys)))
        self._keys = [*self._keys, *terms]
        self._lookup = AxisLookup(self._keys, self._mark, ignore_case=False)
        vars(self).pop("unusual_names", None)

    def counted(self, operand: Operand) -> Operand:
        """The operand, unless it takes the request beyond the limit of its size."""
        self._term_count += len(operand.terms)
        if self._term_count > MAX_TERMS:
            message = f"With their vectors written out, the expressions have over {MAX_TERMS} terms"
            raise InputError("too_large", message, "Name single elements, or make several calls.")
        return operand

    @cached_property
    def unusual_names(self) -> list[str]:
        """The keys and short names that hold spaces, operators or the like; the longest first."""
        names = {*self._keys, *(split_key(key, self._mark)[1] for key in self._keys), *self._old_names}
        unusual = (name for name in names if not PLAIN_NAME.fullmatch(name.removesuffix("*")))
        return sorted(unusual, key=lambda name: (-len(name), name))

    def starred_name(self, name: str) -> str | None:
        """What to look up for this name followed by a star, if a file may write an axis so."""
        if f"{name}*" in self._keys:
            return f"{name}*"
        axes, receipts = self._posterior.axes, self._posterior.provenance.receipts
        if not any(receipt.get("format") in _STARRING_FORMATS for receipt in receipts):
            return None
        found = self._positions(name)
        return name if len(found) == 1 and found[0] < len(axes) and axes[found[0]].derived else None

    def has(self, name: str) -> bool:
        """Whether a name, in this letter case, stands for anything."""
        return bool(self._positions(name)) or name in self._constants

    def resolve(self, name: str, is_quoted: bool = False) -> Operand:
        """What a name stands for. An axis comes before a constant, which a quoted name never is."""
        if found := self._positions(name):
            return self._operand(name, found, self._lookup)
        if not is_quoted and name in self._constants:
            self._has_used_e |= name == "e"
            return constant(self._constants[name])
        if not is_quoted and (density := self._log_density(name)):
            return density
        any_case = AxisLookup(self._keys, self._mark)
        found = any_case.require(name)
        keys = [self._keys[index] for index in found]
        if len(name) <= _MAX_CASED_LENGTH or self._is_lone_subscript(name, found, any_case):
            message = f"There is no parameter {name!r}, and {listing(keys)} may be another quantity."
            raise MissingNameError("missing_parameter", message, "If that is meant, write it so.")
        self._other_case[name] = listing(keys, most=2)
        return self._operand(name, found, any_case)

    def _positions(self, name: str) -> list[int]:
        for spelling in _spellings(self._old_names.get(name, name) if name not in self._keys else name):
            found = self._lookup.find(spelling)
            if found and not self._is_lone_subscript(spelling, found, self._lookup):
                return found
        return [self._keys.index(f"{name}*")] if f"{name}*" in self._keys else []

    def _is_lone_subscript(self, name: str, found: Sequence[int], lookup: AxisLookup) -> bool:
        """``sigma_8`` is no vector ``sigma``."""
        is_subscripted = len(found) == 1 and element_indices(self._keys[found[0]]).startswith("_")
        return is_subscripted and "*" not in name and lookup.is_group(name)

    def _operand(self, name: str, found: Sequence[int], lookup: AxisLookup) -> Operand:
        terms = tuple(map(self._term, found))
        if len(found) == 1 and not lookup.is_group(name):
            return Operand(terms)
        keys = [self._keys[index] for index in found]
        indices = tuple(map(element_indices, keys))
        if len(set(indices) - {""}) < len(keys):  # A pattern may span several vectors, or none.
            indices = tuple(f"[{key}]" for key in keys)
        return Operand(terms, indices)

    def _term(self, position: int) -> FormulaTerm:
        if position not in self._terms:
            axis = self._posterior.axes[position]
            unit = axis.unit if axis.space == "linear" else ""
            term = FormulaTerm(
                column=position, is_condition=self._is_flag(position), unit=unit, period=axis.period
            )
            if axis.period:
                term = in_its_turn(term, self._posterior, position)
            if power := stored_power(self._posterior, position):
                term = FormulaTerm(function="*", operands=(term, FormulaTerm(number=10.0**power)), unit=unit)
            self._terms[position] = term
        return self._terms[position]

    def _is_flag(self, column: int) -> bool:
        if not isinstance(self._posterior, SamplePosterior):
            return False
        values = self._posterior.samples[:, column]
        return not np.count_nonzero((values != 0) & (values != 1) & ~np.isnan(values))

    def _log_density(self, name: str) -> Operand | None:
        """The run's log densities, under our names and CosmoSIS's."""
        posterior, kind = self._posterior, name.removeprefix("log")
        if kind not in ("post", "like", "prior"):
            return None
        needed = {"post": [_LOGPOST], "like": [_LOGLIKE], "prior": [_LOGPOST, _LOGLIKE]}[kind]
        if not isinstance(posterior, SamplePosterior) or any(
            np.isnan(column_values(posterior, column)).all() for column in needed
        ):
            message = f"The posterior has no parameter {name!r}, and does not give that log density."
            raise MissingNameError("missing_parameter", message, "Write it out from the parameters.")
        operands = [Operand((FormulaTerm(column=column),)) for column in needed]
        return applied("-", operands) if kind == "prior" else operands[0]

    def notices(self, formula: Formula) -> Iterator[Notice]:
        """How names were taken in a formula of this scope, wherever another reading is possible."""
        if self._other_case:
            pairs = "; ".join(f"{name!r} as {keys}" for name, keys in self._other_case.items())
            message = f"Names were taken in another letter case: {pairs}."
            yield Notice("matched_by_case", message, "Check that they are the same quantities.")
        readings = [text for column in formula.inputs if column >= 0 and (text := self._reading(column))]
        if self._has_used_e:  # It may have been meant for an eccentricity that has another name.
            readings.insert(0, "'e' is Euler's number, and no parameter")
        if readings:
            more = f"; and {len(readings) - 4} more" if len(readings) > 4 else ""
            message = f"In the expressions, {'; '.join(readings[:4])}{more}."
            yield Notice("expression_inputs", message, "Check that they were written for those numbers.")

    def _reading(self, column: int) -> str | None:
        axis = self._posterior.axes[column]
        in_unit = f" in {axis.unit}" if axis.unit else ""
        if axis.space != "linear":
            quantity = _QUANTITY_OF[axis.space].format(axis.name)
            return f"{axis.name!r} is the stored {axis.space}, and the quantity{in_unit} is {quantity}"
        if power := stored_power(self._posterior, column):
            return f"{axis.name!r} includes its factor of 1e{power}"
        if axis.period:
            start = self._term(column).turn_start
            turn = "as stored" if start is None else f"from {start:g} to {start + axis.period:g}"
            return f"{axis.name!r} is an angle of period {axis.period:g}{in_unit}, {turn}"
        return f"{axis.name!r} is{in_unit}" if axis.unit else None


def _spellings(name: str) -> Iterator[str]:
    """A name, and then its indices as a key has them: ``theta['a']``, ``Z[1][2]`` and ``Z[1,:]``."""
    yield name
    if "[" in name:
        unquoted = re.sub(r"""(["'])(.*?)\1""", r"\2", name).replace("][", ",")
        yield re.sub(r"(?<=[\[,]) *: *(?=[,\]])", "*", unquoted)
