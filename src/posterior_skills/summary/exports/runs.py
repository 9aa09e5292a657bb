"""A table for a paper: a column for each run, a statement in each cell, and no diagnostics."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import AxisLookup, match_axes, short_names
from posterior_skills.posterior.statements.declared import label_without_scale
from posterior_skills.posterior.statements.rounding import LATEX, TEXT, Notation, percent
from posterior_skills.posterior.statements.wording import Statement, state
from posterior_skills.posterior.vectors import in_reading_order
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.labels import display_name, latex_text, markdown_text
from posterior_skills.presentation.plots.appearance import Appearance, GivenLabel
from posterior_skills.presentation.plots.overlays import require_same_units
from posterior_skills.summary.exports.tables import latex_name

_ADVICE = {"doubtful": "quote it with its caveats", "unreliable": "do not quote its numbers"}


class _Row(NamedTuple):
    """A parameter, and its position in each summary that has it, by the number of the run."""

    axis: AxisSpec
    positions: dict[int, int]


class RunTable:
    """The parameters of several summaries side by side. They are matched as overlays are.

    Parameters
    ----------
    summaries, labels
        The runs, whose intervals all hold the same probability, and the heading of each.
    parameters
        The names that the caller chose, which give the order of the rows. By default, scalars come first.
    """

    def __init__(
        self,
        summaries: Sequence[SummaryData],
        labels: Sequence[str],
        appearance: Appearance,
        parameters: Sequence[str] | None = None,
    ) -> None:
        self._summaries, self._labels = summaries, [GivenLabel.of_run(label) for label in labels]
        self._rows = _ordered(_matched_rows(summaries), parameters)
        keys = [row.axis.name for row in self._rows]
        self._names, self._given = short_names(keys), appearance.labels_of(keys)
        self._usual = f"median, {percent(summaries[0].hdi_mass)} equal-tailed"

    @property
    def verdicts(self) -> list[str]:
        """That of each run."""
        return [summary.trust for summary in self._summaries]

    def unmatched_runs(self) -> list[int]:
        """The runs after the first that share no row with any other."""
        shared = {run for row in self._rows if len(row.positions) > 1 for run in row.positions}
        return [run for run in range(1, len(self._summaries)) if run not in shared]

    def markdown(self) -> str:
        """The table, and below it what its numbers are and which runs are not ok."""
        header = ["Parameter", *self._headings(GivenLabel.markdown, "**({})**")]
        lines = [header, ["---", *[":---:"] * len(self._summaries)]]
        for index, row in enumerate(self._rows):
            given = self._given.get(index)
            name = given.markdown() if given else markdown_text(display_name(self._names[index], row.axis))
            lines.append([name, *(_markdown_cell(cell) for cell in self._statements(row, TEXT))])
        notes = [self._key(), *self._verdict_notes(GivenLabel.markdown)]
        return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", " ".join(notes), ""])

    def latex(self) -> str:
        """The same as a ``tabular`` that needs no package."""
        width = len(self._summaries) + 1
        header = ["Parameter", *self._headings(GivenLabel.latex, r"\textbf{{({})}}")]
        lines = [
            r"{\renewcommand{\arraystretch}{1.3}",
            rf"\begin{{tabular}}{{l{'c' * (width - 1)}}}",
            r"\hline",
        ]
        lines += [" & ".join(header) + r" \\", r"\hline"]
        for index, row in enumerate(self._rows):
            name = (
                self._given[index].latex()
                if index in self._given
                else latex_name(self._names[index], row.axis)
            )
            lines.append(" & ".join([name, *map(_latex_cell, self._statements(row, LATEX))]) + r" \\")
        lines.append(r"\hline")
        for note in (latex_text(self._key()), *self._verdict_notes(GivenLabel.latex)):
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {note}}} \\")
        return "\n".join([*lines, r"\end{tabular}}", ""])

    def _headings(self, spelt: Callable[[GivenLabel], str], mark: str) -> list[str]:
        return [
            spelt(label) + ("" if summary.trust == "ok" else " " + mark.format(summary.trust))
            for label, summary in zip(self._labels, self._summaries, strict=True)
        ]

    def _statements(self, row: _Row, notation: Notation) -> list[Statement | None]:
        """Each run's statement, without the meaning that the key gives; None if it lacks the parameter."""
        statements: list[Statement | None] = [None] * len(self._summaries)
        for run, position in row.positions.items():
            summary = self._summaries[run]
            statement = state(summary.marginals[position], summary.hdi_mass, notation)
            remarks = [each for each in statement.meaning.split("; ") if each and each != self._usual]
            if summary.axes[position].prior_dominated and not summary.marginals[position].matched_prior:
                remarks.append("set by its prior")
            statements[run] = statement._replace(meaning="; ".join(remarks))
        return statements

    def _key(self) -> str:
        return f"Medians and {percent(self._summaries[0].hdi_mass)} equal-tailed intervals, unless marked."

    def _verdict_notes(self, spelt: Callable[[GivenLabel], str]) -> list[str]:
        return [
            f"{spelt(label)} is {summary.trust}: {_ADVICE[summary.trust]}."
            for label, summary in zip(self._labels, self._summaries, strict=True)
            if summary.trust != "ok"
        ]


def _markdown_cell(statement: Statement | None) -> str:
    return "—" if statement is None else str(statement)


def _latex_cell(statement: Statement | None) -> str:
    if statement is None:
        return "---"
    return f"${statement.text}$" + (f" ({latex_text(statement.meaning)})" if statement.meaning else "")


def _matched_rows(summaries: Sequence[SummaryData]) -> list[_Row]:
    """The whole posteriors are matched, since a selection would change the positions of unnamed axes."""
    keys, rows = list[str](), dict[int, _Row]()
    for run, summary in enumerate(summaries):
        names = summary.posterior.names
        place_of: dict[int, int] = {}
        if keys:
            match = match_axes(keys, names)
            place_of = dict(zip(match.second, match.first, strict=True))
        for column, name in enumerate(names):
            if place_of.setdefault(column, len(keys)) == len(keys):
                keys.append(name)
        for position, column in enumerate(summary.columns):
            axis = summary.axes[position]
            if summary.marginals[position].power and axis.label:  # The cells carry the factor.
                axis = replace(axis, label=label_without_scale(axis.label))
            known, positions = rows.get(place_of[column], _Row(axis, {}))
            require_same_units(known, axis)
            merged = replace(known, label=known.label or axis.label, unit=known.unit or axis.unit)
            rows[place_of[column]] = _Row(merged, positions | {run: position})
    return list(rows.values())


def _ordered(rows: list[_Row], parameters: Sequence[str] | None) -> list[_Row]:
    keys = [row.axis.name for row in rows]
    if parameters is None:
        return [rows[index] for index in in_reading_order(keys)]
    lookup = AxisLookup(keys)
    named = [index for name in parameters for index in lookup.find(name)]
    return [rows[index] for index in dict.fromkeys([*named, *range(len(rows))])]
