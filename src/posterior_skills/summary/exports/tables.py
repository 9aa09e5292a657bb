"""A summary as a Markdown or LaTeX table, rounded to the uncertainties."""

import math
from collections.abc import Callable
from dataclasses import replace

from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.declared import label_without_scale
from posterior_skills.posterior.statements.marginal import MarginalStatus
from posterior_skills.posterior.statements.rounding import LATEX, TEXT, Notation, exact, percent, with_error
from posterior_skills.posterior.statements.wording import rounding_of, state
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.labels import (
    display_name,
    latex_text,
    latex_unit,
    markdown_text,
    one_line,
    safe_maths,
)


def markdown(summary: SummaryData) -> str:
    """The table, then how the run was read and its verdict."""
    header, *rows = _table(summary, TEXT, _markdown_name)
    table = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([*table, "", *(f"- {markdown_text(note)}" for note in _notes(summary)), ""])


def _markdown_name(name: str, axis: AxisSpec) -> str:
    label = f" ({axis.label})" if axis.label and axis.label != name else ""
    return markdown_text(display_name(name, axis) + label)


def latex(summary: SummaryData) -> str:
    """The table as a ``tabular``. The notes are comments, but a verdict other than ok is printed."""
    header, *rows = _table(summary, LATEX, latex_name)
    lines = [f"% {one_line(note)}" for note in _notes(summary)]
    lines += [rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}", r"\hline"]
    lines += [" & ".join(map(latex_text, header)) + r" \\", r"\hline"]
    for name, *cells in rows:
        lines.append(" & ".join([name, *(f"${cell}$" if cell else "" for cell in cells)]) + r" \\")
    lines.append(r"\hline")
    if summary.trust != "ok":
        lines.append(rf"\multicolumn{{{len(header)}}}{{l}}{{This run is {summary.trust}.}} \\")
    lines.append(r"\end{tabular}")
    return "\n".join(lines) + "\n"


def latex_name(name: str, axis: AxisSpec) -> str:
    """A parameter's label, or else its name, with its unit."""
    label = safe_maths(axis.label)
    if axis.space != "linear":
        return f"${label}$" if label else latex_text(display_name(name, axis))
    symbol = f"${label}$" if label else latex_text(name)
    return f"{symbol} {{[}}{latex_unit(axis.unit)}{{]}}" if axis.unit else symbol


def _table(
    summary: SummaryData, notation: Notation, name_of: Callable[[str, AxisSpec], str]
) -> list[list[str]]:
    """The header and a row per parameter, without the columns that are empty."""
    titles = {
        "moments": "Mean and SD",
        "median": "Median",
        "equal_tailed": f"{percent(summary.hdi_mass)} equal-tailed",
        "hdi": f"{percent(summary.hdi_mass)} HDI",
        "limit": f"{percent(summary.options.limit_mass)} limit",
        "fixed": "Fixed at",
        "best": "Best point",
        "rhat": "R-hat",
        "ess": "ESS",
        "remark": "Statement",
    }
    rows = [_cells(summary, index, notation) for index in range(len(summary.columns))]
    used = [column for column in titles if any(column in row for row in rows)]
    table = [["Parameter", *(titles[column] for column in used)]]
    for name, axis, marginal, row in zip(
        summary.short_names, summary.axes, summary.marginals, rows, strict=True
    ):
        if marginal.power and axis.label:  # The cells carry the factor.
            axis = replace(axis, label=label_without_scale(axis.label))
        table.append([name_of(name, axis), *(row.get(column, "") for column in used)])
    return table


def _cells(summary: SummaryData, index: int, notation: Notation) -> dict[str, str]:
    """The cells that apply to one parameter."""
    marginal, cells = summary.marginals[index], {}
    statement = state(marginal, summary.hdi_mass, notation)
    if marginal.has_intervals:
        rounding = rounding_of(marginal)
        if not marginal.infinite_share:
            cells["moments"] = with_error(summary.mean[index], summary.std[index], notation, marginal.power)
        cells["median"] = rounding.number(marginal.median, notation)
        cells["equal_tailed"] = rounding.intervals([marginal.interval], notation)
        cells["hdi"] = rounding.intervals(marginal.hdi, notation) if marginal.hdi else ""
    if marginal.is_prior_bounded:
        cells["limit"] = statement.text
    if marginal.status is MarginalStatus.FIXED:
        cells["fixed"] = statement.text
    elif marginal.status is MarginalStatus.DISCRETE:
        cells["remark"] = statement.text
    elif marginal.unresolved or marginal.infinite_share or marginal.matched_prior:
        cells["remark"] = _in_words(str(state(marginal, summary.hdi_mass)), notation)
    if marginal.status is MarginalStatus.POINT and math.isfinite(summary.map[index]):
        cells["best"] = exact(summary.map[index], notation, marginal.power)
    if math.isfinite(rhat := summary.diagnostics.rhat[index]):
        cells["rhat"] = f"{rhat:.3f}"
    if math.isfinite(ess := summary.effective_size_of(index)):
        cells["ess"] = f"{ess:.0f}"
    return cells


def _in_words(text: str, notation: Notation) -> str:
    """Plain text for a cell, which in LaTeX is set as mathematics."""
    return rf"\mbox{{{latex_text(text)}}}" if notation is LATEX else text


def _notes(summary: SummaryData) -> list[str]:
    reading = summary.reading
    notes = [
        f"Trust: {summary.trust}. Sampler: {reading['sampler']}. Weights: {reading['weighting']}. "
        f"Burn-in: {reading['burn_in']['steps']} steps per chain. Rows kept: {summary.n_samples}."
    ]
    if evidence := summary.evidence:
        value = with_error(evidence.logz, evidence.logz_err or 0.0)
        notes.append(f"log Z = {value} ({evidence.method}; {evidence.trust}).")
    notes += [f"{each.statement}." for each in summary.probabilities]
    return [*notes, *(f"{notice.message} {notice.hint}" for notice in summary.warnings)]
