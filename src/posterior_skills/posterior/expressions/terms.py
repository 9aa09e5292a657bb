"""A parsed expression, as terms that may share their parts, and its value in each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.expressions.functions import FUNCTIONS

_NUMBERS_PER_BLOCK = 1 << 22  # Rows are taken in blocks, so that all the terms' values fit in 32 MB,
_MIN_ROWS_PER_BLOCK = 256  # unless the cost of each NumPy call would then dominate.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormulaTerm:
    """One number for each draw: a constant, a column, or a function of other terms.

    Attributes
    ----------
    number, column, function
        Exactly one is set. `function` is a key of `FUNCTIONS`, and takes the `operands`.
    is_condition
        Whether it is true or false.
    unit, period
        Those that follow from its columns; empty and None if they are unknown.
    turn_start
        Where the values of a periodic axis start, if they lie in one turn.
    """

    number: float | None = None
    column: int | None = None
    function: str | None = None
    operands: tuple["FormulaTerm", ...] = ()
    is_condition: bool = False
    unit: str = ""
    period: float | None = None
    turn_start: float | None = None


class Formula:
    """Some terms with all their parts, in an order in which they can be computed.

    Attributes
    ----------
    results, steps
        The terms that were asked for, and every term after its operands.
    inputs
        The columns that they read, in ascending order.
    """

    def __init__(self, results: Sequence[FormulaTerm]) -> None:
        self.results = tuple(results)
        done: dict[FormulaTerm, None] = {}
        pending = list(results)
        while pending:  # Not by recursion: a long sum is as deep as it has terms.
            if waiting := [operand for operand in pending[-1].operands if operand not in done]:
                pending += waiting
            else:
                done[pending.pop()] = None
        self.steps = tuple(done)
        self.inputs = sorted({term.column for term in done if term.column is not None})

    def values_of_steps(self, value_of: Callable[[int], Any]) -> dict[FormulaTerm, Any]:
        """The value of every term, given that of each column."""
        values: dict[FormulaTerm, Any] = {}
        with np.errstate(all="ignore"):
            for term in self.steps:
                if term.function is not None:
                    values[term] = FUNCTIONS[term.function].apply(*map(values.get, term.operands))
                else:
                    values[term] = np.float64(term.number) if term.column is None else value_of(term.column)
        return values

    def evaluate(self, column_values: Callable[[int], Floats], rows: int) -> Floats:
        """The results in each of so many rows, (results, rows). What has no value is NaN."""
        columns = {column: np.asarray(column_values(column), dtype=float) for column in self.inputs}
        found = np.empty((len(self.results), rows))
        block_rows = max(_NUMBERS_PER_BLOCK // len(self.steps), _MIN_ROWS_PER_BLOCK)
        for start in range(0, rows, block_rows):
            block = slice(start, start + block_rows)
            values = self.values_of_steps({key: each[block] for key, each in columns.items()}.__getitem__)
            for index, term in enumerate(self.results):
                found[index, block] = values[term]
        return found
