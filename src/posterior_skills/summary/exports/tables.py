"""A summary as a Markdown or LaTeX table, rounded to the uncertainties."""

import math
from collections.abc import Callable

from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.summary import rounding
from posterior_skills.summary.exports.labels import latex_text, markdown_text, one_line, safe_maths
from posterior_skills.summary.marginal import LIMIT_LEVEL
from posterior_skills.summary.result import ResultsSummary


def display_name(name: str, axis: AxisSpec) -> str:
    """A parameter's name with its space and unit, such as ``log(rate / (kg/s))``."""
    if axis.space == "linear":
        return f"{name} [{axis.unit}]" if axis.unit else name
    return f"{axis.space}({name} / ({axis.unit}))" if axis.unit else f"{axis.space}({name})"


def _cells(summary: ResultsSummary, index: int, notation: rounding.Notation) -> dict[str, str]:
    marginal, diagnostics, mass = (
        summary.marginals[index],
        summary.diagnostics,
        rounding.percent(summary.hdi_mass),
    )
    cells = dict.fromkeys(("Mean and SD", "Median", f"{mass} equal-tailed", f"{mass} HDI"), "")
    if marginal.density:
        precision = rounding.precision_of(marginal)
        values = (
            rounding.with_error(summary.mean[index], summary.std[index], notation),
            precision.scaled(precision.digits(marginal.median), notation.bare_scaled),
            rounding.intervals([marginal.interval], precision, notation),
            rounding.intervals(marginal.hdi, precision, notation),
        )
        cells = dict(zip(cells, values, strict=True))
    limited = marginal.limit is not None or marginal.status == "unconstrained"
    best, rhat = summary.map[index], diagnostics.rhat[index]
    ess = min(diagnostics.ess_bulk[index], diagnostics.ess_tail[index])
    return cells | {
        f"{rounding.percent(LIMIT_LEVEL)} limit": rounding.constraint(marginal, summary.hdi_mass, notation)[0]
        if limited
        else "",
        "Fixed at": rounding.exact(marginal.median, notation) if marginal.status == "fixed" else "",
        "Best point": rounding.exact(best, notation)
        if marginal.status == "point" and math.isfinite(best)
        else "",
        "R-hat": f"{rhat:.3f}" if math.isfinite(rhat) else "",
        "ESS": f"{ess:.0f}" if math.isfinite(ess) else "",
    }


def _rows(
    summary: ResultsSummary, notation: rounding.Notation, name: Callable[[str, AxisSpec], str]
) -> list[list[str]]:
    """The header and a row per parameter, without the columns that are empty."""
    cells = [_cells(summary, index, notation) for index in range(len(summary.columns))]
    titles = [title for title in cells[0] if any(row[title] for row in cells)]
    names = map(name, summary.short_names, summary.axes)
    return [
        ["Parameter", *titles],
        *([first, *(row[title] for title in titles)] for first, row in zip(names, cells, strict=True)),
    ]


def _notes(summary: ResultsSummary) -> list[str]:
    reading = summary.reading
    notes = [
        f"Trust: {summary.trust}. Sampler: {reading['sampler']}. Weights: {reading['weighting']}. "
        f"Burn-in: {reading['burn_in']['steps']} steps per chain. Rows kept: {summary.n_samples}."
    ]
    if evidence := summary.evidence:
        value = rounding.with_error(evidence.logz, evidence.logz_err or 0.0)
        notes.append(f"log Z = {value} ({evidence.method}; {evidence.trust}).")
    return [*notes, *(f"{notice.message} {notice.hint}" for notice in summary.warnings)]


def markdown(summary: ResultsSummary) -> str:
    """The table, then how the run was read and its verdict."""

    def name(short: str, axis: AxisSpec) -> str:
        label = f" ({axis.label})" if axis.label and axis.label != short else ""
        return markdown_text(display_name(short, axis) + label)

    header, *rows = _rows(summary, rounding.TEXT, name)
    table = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([*table, "", *(f"- {markdown_text(note)}" for note in _notes(summary)), ""])


def latex(summary: ResultsSummary) -> str:
    """The table as a ``tabular``. The notes are comments, but a verdict other than ok is printed."""

    def name(short: str, axis: AxisSpec) -> str:
        if label := safe_maths(axis.label):
            return f"${label}$" + (
                latex_text(f" [{axis.unit}]") if axis.unit and axis.space == "linear" else ""
            )
        return latex_text(display_name(short, axis))

    header, *rows = _rows(summary, rounding.LATEX, name)
    body = [" & ".join([first, *(cell and f"${cell}$" for cell in cells)]) + r" \\" for first, *cells in rows]
    verdict = [rf"\multicolumn{{{len(header)}}}{{l}}{{This run is {summary.trust}.}} \\"] * (
        summary.trust != "ok"
    )
    lines = [
        *(f"% {one_line(note)}" for note in _notes(summary)),
        rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}",
        r"\hline",
        " & ".join(map(latex_text, header)) + r" \\",
        r"\hline",
        *body,
        r"\hline",
        *verdict,
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
