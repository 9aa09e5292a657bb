"""The files of one summary, as ``--out`` receives them."""

from typing import Any, NamedTuple

from posterior_skills.errors import Notice
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData, is_point_list
from posterior_skills.summary.api.loading import LoadOptions, summary_of
from posterior_skills.summary.api.publishing import Publication, plan_publication
from posterior_skills.summary.exports.document import summary_json
from posterior_skills.summary.exports.tables import latex, markdown
from posterior_skills.summary.plots.selection import PlotOptions

SUMMARY_NAME = "summary.json"


class SummaryFiles(NamedTuple):
    """A summary, which of the optional files it gets, and the warnings about its plots."""

    summary: SummaryData
    fits: bool
    publication: Publication
    notices: tuple[Notice, ...]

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
        self.publication.stage(outputs)


def plan_files(summary: SummaryData, source: Any, fits: bool, plots: PlotOptions | None) -> SummaryFiles:
    """Settle the plots and the table. `source` is what was summarised, and names it in a legend."""
    publication = plan_publication(summary, source, plots)
    return SummaryFiles(summary, fits, publication, publication.notices)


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
