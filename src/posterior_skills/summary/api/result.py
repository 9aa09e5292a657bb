"""`ResultsSummary`: the numbers of a summary, with the methods that export, write and plot them."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posterior_skills.aliases import JsonObject
from posterior_skills.figures import render
from posterior_skills.io.jsonio import plain
from posterior_skills.io.outputs import staged
from posterior_skills.posterior.axes import UNBOUNDED
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.evidence import DEFAULT_TRIM, Evidence, EvidenceOptions
from posterior_skills.presentation.plots.overlays import Truths, corner_content
from posterior_skills.summary.api.files import overlay_summary
from posterior_skills.summary.api.loading import (
    LoadOptions,
    evidence_of,
    load_judged,
    unless_usual,
    with_parameter_columns,
)
from posterior_skills.summary.api.options import unused_trim
from posterior_skills.summary.api.paper import plot_posterior
from posterior_skills.summary.api.publishing import appearance_of, require_same_inputs
from posterior_skills.summary.exports.document import summary_json
from posterior_skills.summary.exports.tables import latex, markdown

if TYPE_CHECKING:
    from astropy.io.fits import HDUList
    from matplotlib.figure import Figure


@dataclass(kw_only=True, eq=False, repr=False)
class ResultsSummary(SummaryData):
    """The summary of D parameters, from N kept rows, at P percentiles. `summarize_results` makes one.

    Attributes
    ----------
    posterior, columns
        The whole posterior, and the positions in it of the parameters that were summarised. Any function
        that takes a posterior takes the summary for it.
    trust, trust_reasons, warnings
        ``ok``, ``doubtful`` or ``unreliable``; why; and those reasons with all other warnings.
    parameter_keys, parameter_sections, parameter_names
        ``sfh--tau``, ``sfh`` and ``tau``.
    short_names
        The keys of `hdi_intervals`, `pdf_1d` and `pdf_2d`: the names, or the whole keys where names collide.
    map, map_index, map_basis
        The best point (D,), its row, and whether it maximises the ``posterior`` or, where the source has
        nothing else, the ``likelihood``. NaN and None if it has neither.
    mean, std, covariance, correlation
        Weighted, without bias correction.
    percentiles, percentiles_values, percentiles_logpost
        The levels as fractions, their values (D, P), and the log posterior of the draws there (D, P).
    marginals
        For each parameter: its status, median, equal-tailed interval, HDI, any one-sided limit, and the
        `point_masses` of discrete or infinite values.
    pdf_1d
        By short name: ``grid``, ``hist_pdf`` and ``kde_pdf``.
    pdf_2d
        By pair of short names: ``xgrid``, ``ygrid``, and ``pdf`` and ``enclosed_fraction`` of shape (ny, nx).
    evidence
        log Z with its error and its own verdict, if that was asked for.
    probabilities
        For each condition: its ``probability``, ``error``, ``statement``, ``trust`` and any ``limit``.
    diagnostics
        R-hat, effective sample sizes and Monte Carlo errors, in the order of `parameter_keys`.
    reading, load_options
        The format, sampler, weighting and burn-in that were used, and what the caller said about them.
    """

    load_options: LoadOptions = field(default_factory=LoadOptions)

    @classmethod
    def extending(cls, data: SummaryData, **changes: Any) -> ResultsSummary:
        """The summary with these numbers, and some fields set or replaced."""
        return cls(**{each.name: getattr(data, each.name) for each in fields(data)} | changes)

    def estimate_evidence_from_table(
        self,
        table: Any,
        *,
        logpost_key: str | None = None,
        logprior_key: str = "prior",
        loglike_key: str | None = None,
        method: str = "laplace",
        hme_trim_frac: float = DEFAULT_TRIM,
        parameter_prefix: str = SECTION_MARK,
        weights: Any = None,
        assume_normalised: bool = False,
        seed: int = 0,
    ) -> Evidence:
        """Estimate the evidence from a table, with this summary's bounds and burn-in, as `evidence`.

        Parameters
        ----------
        table
            The run that was summarised, in any form that `summarize_results` takes.
        logpost_key, logprior_key, loglike_key, parameter_prefix, weights
            As `summarize_results` explains them. One that is left out is as it was for this summary.
        method, hme_trim_frac, assume_normalised, seed
            As it explains `evidence_method` and the others.
        """
        options = EvidenceOptions(
            method=method, assume_normalised=assume_normalised, trim=hme_trim_frac, seed=seed
        )
        earlier, axes = self.load_options, [axis for axis in self.posterior.axes if not axis.derived]
        loading = replace(
            earlier,
            burn_in=self.reading["burn_in"]["steps"],
            bounds={axis.name: axis.bounds for axis in axes if axis.bounds != UNBOUNDED},
            periods={axis.name: axis.period for axis in axes if axis.period},
            weights=earlier.weights if weights is None else weights,
            format=None,
            delimiter=None,
            posterior_key=unless_usual(logpost_key or self.posterior_key, "post"),
            logprior_key=unless_usual(logprior_key, "prior") or earlier.logprior_key,
            loglike_key=loglike_key or earlier.loglike_key,
            parameter_prefix=unless_usual(parameter_prefix, SECTION_MARK) or earlier.parameter_prefix,
        )
        loading = with_parameter_columns(table, loading, self.options)
        self.evidence = evidence_of(load_judged(table, loading), options)
        self.notices += unused_trim(options)
        return self.evidence

    def to_json_dict(self) -> JsonObject:
        """Everything but the per-row arrays, as strict JSON."""
        return dict(plain(summary_json(self)))

    def write_json(self, path: Path | str, *, overwrite: bool = True, indent: int | None = 2) -> str:
        """Write `to_json_dict`, and return the path."""
        target = _writable(path, overwrite)
        with staged() as outputs:
            outputs.write(target, json.dumps(self.to_json_dict(), indent=indent, default=str).encode())
        return str(path)

    def to_fits(self) -> HDUList:
        """The summary as FITS header-data units."""
        from posterior_skills.summary.exports.fits import summary_fits

        return summary_fits(self)

    def write_fits(self, path: Path | str, *, overwrite: bool = True) -> str:
        """Write `to_fits`, and return the path."""
        target = _writable(path, overwrite)
        with staged() as outputs:
            self.to_fits().writeto(outputs.path(target))
        return str(path)

    def to_markdown(self) -> str:
        """A table rounded to the uncertainties, with the verdict."""
        return markdown(self)

    def to_latex(self) -> str:
        """The same table as a ``tabular``, which needs no package."""
        return latex(self)

    def plot(self, kind: str = "corner", **options: Any) -> Figure:
        """A matplotlib figure of this summary, of the kinds and with the options of `plot_posterior`."""
        return plot_posterior(self, kind, **options)

    def plot_1d_pdfs(self, outdir: Path | str, *, show: bool = False, dpi: int = 200) -> list[str]:
        """Write ``pdf1d_<name>.png`` for each parameter that varies, and return the paths."""
        from posterior_skills.summary.plots.densities import marginal_figures

        return _save_all(marginal_figures(self), outdir, dpi, show)

    def plot_2d_pdfs(
        self,
        outdir: Path | str,
        *,
        levels: Sequence[float] = (0.68, 0.95),
        show: bool = False,
        dpi: int = 200,
    ) -> list[str]:
        """Write ``pdf2d_<x>__<y>.png`` for each pair in `pdf_2d`, and return the paths."""
        from posterior_skills.summary.plots.densities import joint_figures

        appearance = appearance_of(contour_levels=levels)
        shown = corner_content(self, appearance=appearance) if self.varying else self
        return _save_all(joint_figures(shown), outdir, dpi, show)

    def corner_plot(
        self,
        outpath: Path | str | None = None,
        *,
        bins: int = 50,
        max_points: int | None = None,
        dpi: int = 200,
        show: bool = False,
        others: Sequence[Any] = (),
        labels: Sequence[str] = (),
        truths: Truths | None = None,
        **appearance: Any,
    ) -> str | Figure:
        """Write a corner plot and return the path; or, without a path, return the figure.

        Parameters
        ----------
        outpath, dpi, show
            The file, whose suffix gives its type; its resolution; and whether to open it in a window too.
        bins
            The resolution of the contours. A smoothed density is traced on twice as many cells.
        max_points
            Take at most this many draws of each posterior, in proportion to their weights, and mark those
            outside its 95% contour. By default none are marked. The contours always rest on every draw.
        others, labels
            Summaries or any other posteriors to overlay, and a legend entry for this one and each of them.
            Axes match by name; those without names match by position, with a Python warning.
        truths
            Values to mark: in the order of `parameter_keys`, or by name, where a vector takes a list.
        **appearance
            ``colours``, ``ranges``, ``contour_levels`` and ``axis_labels``, as for `plot_posterior`.
        """
        from posterior_skills.presentation.plots.corner import corner_figure

        overlays = [overlay_summary(other, self.options) for other in others]
        for overlay in overlays:
            require_same_inputs(self, overlay.posterior)
        look = appearance_of(**appearance)
        look.require_known([each.posterior.names for each in (self, *overlays)])
        content = corner_content(self, overlays, labels, truths, look)
        for notice in content.notices:
            warnings.warn(f"{notice.message} {notice.hint}", stacklevel=2)
        figure = corner_figure(content, bins, max_points)
        return figure if outpath is None else _save(figure, Path(outpath), dpi, show)

    def plot_traces(self, outpath: Path | str, *, show: bool = False, dpi: int = 200) -> str:
        """Write each parameter against the step, with the burn-in shaded, and return the path."""
        from posterior_skills.summary.plots.traces import trace_figure

        return _save(trace_figure(corner_content(self)), Path(outpath), dpi, show)


def _writable(path: Path | str, overwrite: bool) -> Path:
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists. Choose another path, or pass overwrite=True.")
    return Path(path)


def _save(figure: Figure, path: Path, dpi: int, show: bool) -> str:
    with staged() as outputs:
        render(figure, outputs.path(path), dpi)
    if show:
        from posterior_skills.presentation.plots.style import show_in_window

        show_in_window(figure)
    return str(path)


def _save_all(figures: Iterable[tuple[str, Figure]], folder: Path | str, dpi: int, show: bool) -> list[str]:
    return [_save(figure, Path(folder, f"{name}.png"), dpi, show) for name, figure in figures]
