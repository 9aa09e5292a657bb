"""A catalogue from Python, and the recipe for its rows, which the command shares."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, SkillError
from posterior_skills.io.files import recording
from posterior_skills.io.outputs import Outputs, staged
from posterior_skills.io.tables import Table
from posterior_skills.presentation.catalog.files import stage_csv
from posterior_skills.presentation.catalog.making import make_catalog
from posterior_skills.presentation.catalog.rows import CatalogRow, row_or_failure
from posterior_skills.presentation.catalog.table import Catalog
from posterior_skills.presentation.density.options import (
    DEFAULT_PERCENTILES,
    SummaryOptions,
)
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.evidence import EvidenceOptions
from posterior_skills.summary.api.entries import FITS_NAME, CatalogEntry, catalog_entries
from posterior_skills.summary.api.loading import LoadOptions, evidence_of, summary_of
from posterior_skills.summary.api.options import as_list, evidence_options, expressions, given, levels, refuse


def summarize_catalog(
    sources: Any = (),
    *,
    list_file: Path | str | None = None,
    parameters: Sequence[str] | None = None,
    percentiles: Sequence[float] = DEFAULT_PERCENTILES,
    hdi_mass: float | None = None,
    limit_level: float | None = None,
    derive: str | Sequence[str] | Mapping[str, str] | None = None,
    probability: str | Sequence[str] | None = None,
    burn_in: float | str = "auto",
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    periods: Mapping[str, float] | None = None,
    format: str | None = None,
    column_roles: str | Mapping[str, str] | None = None,
    estimate_evidence: bool = False,
    evidence_method: str | None = None,
    assume_normalised: bool = False,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Path | str | None = None,
    fits: bool = False,
) -> Table:
    """Summarise many posteriors one by one, as ``summarize --each`` does, and return a row for each.

    A source that cannot be summarised gets a row whose ``status`` is ``failed``. Filter on that and on
    ``trust`` before using the numbers; the table's ``notices`` say if there is any need.

    Parameters
    ----------
    sources
        A folder, which stands for its entries; a list of anything that `load_posterior` takes; or a dict of
        such things by name. The column ``file`` has that name, a relative path, or a place in the list.
    list_file
        A file of further paths, relative to itself: one on each line, or a table with a column ``file``.
    parameters, derive, probability, bounds, periods
        For every posterior, as `summarize_results` explains them. One that lacks a name gets blank cells.
    percentiles, hdi_mass, limit_level, burn_in, format, column_roles
        For every posterior, likewise.
    estimate_evidence, evidence_method, assume_normalised, seed
        Likewise. A posterior that supports no evidence keeps its other numbers.
    workers
        How many processes to use; by default only this one.
    scheduler
        In place of those, the address of a Dask scheduler whose workers see the same files.
    out, fits
        A folder for ``catalog.csv``, in which an interrupted call resumes, and whether to add FITS.

    Examples
    --------
    >>> catalog = summarize_catalog({"near": {"z": [0.25, 0.75, 0.5]}, "far": {"z": [2.0, 4.0, 3.0]}})
    >>> catalog.columns["file"].tolist(), catalog.numbers("z_p50").tolist()
    (['near', 'far'], [0.5, 3.0])
    """
    folder = None if out is None else Path(out)
    if folder is None:
        refuse(given(fits=fits), "without a folder to write to", "Give out.")
    evidence, unused = evidence_options(estimate_evidence or None, evidence_method, assume_normalised, seed)
    for notice in unused:
        warnings.warn(f"{notice.message} {notice.hint}", stacklevel=2)
    recipe = RowRecipe(
        LoadOptions(
            burn_in=burn_in, bounds=bounds, periods=periods, format=format, column_roles=column_roles
        ),
        SummaryOptions(
            parameters=as_list(parameters),
            percentiles=percentiles,
            bins_1d=None,
            skip_missing=True,
            **levels(hdi_mass, limit_level),
            **expressions(derive, probability),
        ),
        evidence,
    )
    if workers is None and scheduler is None:
        workers = 1  # Starting processes inside another program is for that program to choose.
    with recording() as inputs:
        entries = catalog_entries(sources, list_file, folder)
        catalog = make_catalog(entries, recipe, workers=workers, scheduler=scheduler, journal_folder=folder)
    require_some_row(catalog)
    if folder is not None:
        with staged(folder, inputs) as outputs:
            stage_catalog(catalog, fits, outputs)
    return catalog.as_table()


@dataclass(frozen=True, eq=False)
class RowRecipe:
    """How each posterior is summarised. It is sent to the workers, whether here or on a cluster."""

    loading: LoadOptions
    options: SummaryOptions
    evidence: EvidenceOptions | None

    def make_row(self, entry: CatalogEntry) -> CatalogRow:
        """The row of one posterior."""
        with recording() as hashes:
            row = row_or_failure(entry.name, lambda: self._summary(entry.source))
        messages = row.text.messages
        if entry.folder is not None:
            messages = messages.replace(f"{entry.folder}{os.sep}", "")
        inputs = {str(path): sha256 for path, sha256 in hashes.items()}
        return row._replace(text=row.text._replace(messages=messages), inputs=inputs)

    def _summary(self, source: Any) -> SummaryData:
        summary = summary_of(source, self.loading, self.options)
        if self.evidence is None:
            return summary
        try:
            return replace(summary, evidence=evidence_of(summary.posterior, self.evidence))
        except SkillError as error:
            return replace(summary, notices=(*summary.notices, error.notice))

    def settings(self) -> list[Any]:
        """All that a row depends on, apart from its files."""
        return [vars(part) for part in (self.loading, self.options, self.evidence) if part is not None]


def require_some_row(catalog: Catalog) -> None:
    """An expression that no file can read is a fault of the request, and not of the files."""
    failures = catalog.failures
    if len(failures) == len(catalog.rows) and all(row.codes == "invalid_expression" for row in failures):
        raise InputError(
            "invalid_expression", failures[0].messages, "No row could be made: mend it and repeat."
        )


def stage_catalog(catalog: Catalog, fits: bool, outputs: Outputs) -> None:
    """Write the catalogue as CSV, and as FITS too if that is wanted."""
    stage_csv(catalog, outputs)
    if fits:
        from posterior_skills.summary.exports.fits import catalog_fits

        catalog_fits(catalog.header, catalog.cells()).writeto(outputs.path(FITS_NAME, key="fits"))
