"""The files of one summary, as ``--out`` receives them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.errors import Notice
from posterior_skills.figures import render
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.files import is_path
from posterior_skills.io.outputs import Outputs
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData, is_point_list
from posterior_skills.summary.api.loading import LoadOptions, first_part, summary_of
from posterior_skills.summary.exports.document import summary_json
from posterior_skills.summary.exports.tables import latex, markdown
from posterior_skills.summary.plots.selection import PlotOptions, PlotPlan, plan_plots, planned_figures

SUMMARY_NAME = "summary.json"


class SummaryFiles(NamedTuple):
    """A summary, which of the optional files it gets, and the warnings about its plots."""

    summary: SummaryData
    fits: bool = False
    plots: PlotPlan | None = None
    plot_format: str = "png"
    notices: tuple[Notice, ...] = ()

    def stage(self, outputs: Outputs) -> None:
        """Write them all."""
        summary = self.summary
        outputs.json(SUMMARY_NAME, summary_json(summary), key="summary")
        if not is_point_list(summary.posterior):
            write_posterior(summary.posterior, outputs)
        outputs.write("summary.md", markdown(summary).encode(errors="replace"), key="markdown")
        outputs.write("summary.tex", latex(summary).encode(errors="replace"), key="latex")
        if self.fits:
            from posterior_skills.summary.exports.fits import summary_fits

            summary_fits(summary).writeto(outputs.path("summary.fits", key="fits"))
        if self.plots:
            for name, figure in planned_figures(self.plots):
                render(figure, outputs.path(f"{name}.{self.plot_format}", key=name))


def plan_files(summary: SummaryData, source: Any, fits: bool, plots: PlotOptions | None) -> SummaryFiles:
    """Read any overlays and settle the plots. `source` is what was summarised, and names it in a legend."""
    if plots is None:
        return SummaryFiles(summary, fits)
    overlays = [overlay_summary(overlay, summary.options) for overlay in plots.overlays]
    if overlays and not plots.labels:
        plots = replace(plots, labels=_default_labels([source, *plots.overlays]))
    plan = plan_plots(summary, overlays, plots)
    notices = list(plan.notices)
    for number, (overlay, overlaid) in enumerate(zip(plots.overlays, overlays, strict=True), start=1):
        path = _path_of(overlay)
        prefix = f"In the overlay {path.name if path else number}: "
        notices += [reason._replace(message=prefix + reason.message) for reason in overlaid.trust_reasons]
    return SummaryFiles(summary, fits, plan, plots.format, tuple(notices))


def overlay_summary(source: Any, beneath: SummaryOptions) -> SummaryData:
    """What a corner plot needs of a further posterior. A summary is used as it is."""
    if isinstance(source, SummaryData):
        return source
    options = SummaryOptions(
        percentiles=(),
        hdi_mass=beneath.hdi_mass,
        limit_level=beneath.limit_level,
        derive=beneath.derive,
        skip_missing=True,
        bins_1d=None,
        smooth_1d=beneath.smooth_1d,
        smooth_2d=beneath.smooth_2d,
    )
    return summary_of(source, LoadOptions(), options)


def _path_of(source: Any) -> Path | None:
    first = first_part(source)
    return Path(first) if is_path(first) else None


def _default_labels(sources: Sequence[Any]) -> list[str]:
    """The files' names, or their folders' where those are the same; none if neither tells them apart."""
    paths = [(_path_of(source) or Path("posterior")).absolute() for source in sources]
    for labels in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(labels)) == len(labels):
            return labels
    return []
