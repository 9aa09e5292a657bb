"""A catalogue of observations: a row of statistics and a verdict for each, as ``summarize --each`` has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.model import MIN_JUDGED_DRAWS, FittedModel, draw, judge_draws
from posterior_skills.approximation.api.model_format.model import model_arrays, model_json
from posterior_skills.approximation.api.observation_arrays import Observations
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.results import FitResult
from posterior_skills.approximation.api.sample import load_sample_inputs
from posterior_skills.approximation.report import catalog_json, environment
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import Notice
from posterior_skills.io.files import recording
from posterior_skills.io.outputs import staged
from posterior_skills.io.tables import Table
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN
from posterior_skills.posterior.provenance import source_id
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.catalog.files import stage_csv
from posterior_skills.presentation.catalog.making import make_catalog
from posterior_skills.presentation.catalog.rows import CatalogRow, failed_row, row_or_failure
from posterior_skills.presentation.catalog.table import Catalog
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.stats.importance import ImportanceReport, importance_sample

_SUMMARY = SummaryOptions(bins_1d=None)


def sample_catalog(
    model: FittedModel | FitResult | Path | str,
    observations: Any,
    sample_count: int = 10_000,
    seed: int = 0,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Path | str | None = None,
) -> Table:
    """Do what ``sample --catalog`` does, and return a row for each observation, in their order.

    One that cannot be used gets a row whose ``status`` is ``failed``. Filter on that and on ``trust`` before
    using the numbers; the table's ``notices`` say if there is any need.

    Parameters
    ----------
    model, observations, sample_count, seed
        As `sample_posterior` takes them. A table's other columns, such as identifiers, are carried as text.
    workers
        How many processes to use; by default only this one. The rows do not depend on it.
    scheduler
        In place of those, the address of a Dask scheduler.
    out
        A folder for ``catalog.csv``, in which an interrupted call resumes.
    """
    request = python_request(
        SampleRequest,
        "sample.input",
        model=model,
        observation=observations,
        sample_count=sample_count,
        seed=seed,
        catalog=True,
        # Starting processes inside another program is for that program to choose.
        workers=1 if workers is None and scheduler is None else workers,
        scheduler=scheduler,
    )
    folder = None if out is None else Path(out)
    with recording() as inputs:
        made = run_catalog(request, folder)
    if folder is not None:
        with staged(folder, inputs) as outputs:
            stage_csv(made.catalog, outputs)
    return replace(made.catalog.as_table(), notices=made.warnings)


class ObservationEntry(NamedTuple):
    """One observation, its row, and why it cannot be used if it cannot."""

    position: int
    values: Floats
    fault: Notice | None

    @property
    def name(self) -> str:
        """Its row, as ``sample`` numbers observations."""
        return str(self.position)

    @property
    def resume_key(self) -> str | None:
        """A hash of its entries."""
        return None if self.fault else source_id((), self.values)


@dataclass(frozen=True, eq=False)
class ObservationRecipe:
    """How each observation becomes a row. Each has random numbers of its own, whichever worker takes it."""

    model: FittedModel
    count: int
    seed: int

    def make_row(self, entry: ObservationEntry) -> CatalogRow:
        """The row of one observation."""
        if entry.fault:
            return failed_row(entry.name, [entry.fault])
        return row_or_failure(
            entry.name, lambda: summarise(self.posterior(entry.values, entry.position), _SUMMARY)
        )

    def posterior(self, observation: Floats, position: int) -> SamplePosterior:
        """The judged draws for one observation, by importance sampling if that works."""
        count = max(self.count, MIN_JUDGED_DRAWS)
        draws = draw(self.model, observation, count, self.seed, position, importance_sample)
        posterior = judge_draws(self.model, observation, draws, count, "sample").posterior
        if isinstance(draws.report, ImportanceReport):
            sampler, size = "importance", draws.report.effective_size
        else:
            sampler, size = "smc" if draws.report.stages else "direct", draws.report.distinct * count
        return replace(posterior, ess=size, origin=replace(DOCUMENT_ORIGIN, sampler=sampler))

    def settings(self) -> list[Any]:
        """All that a row depends on, apart from its observation."""
        arrays = model_arrays(self.model)
        weights = source_id(list(arrays), *arrays.values())
        return [model_json(self.model), weights, self.count, self.seed, environment()]


class SampledCatalog(NamedTuple):
    """A finished catalogue, and what ``sample`` says of it."""

    catalog: Catalog
    result: JsonObject
    warnings: tuple[Notice, ...]

    @classmethod
    def of(cls, rows: Catalog, model: FittedModel, found: Observations, count: int) -> "SampledCatalog":
        """Add the carried columns and the reply to the rows."""
        catalog = replace(rows, sources="observations").carrying(found.carried)
        warnings = (*model.trust.reasons, *catalog.warnings, *found.notices)
        return cls(catalog, catalog_json(model, catalog, count), warnings)


def observation_entries(found: Observations) -> Sequence[ObservationEntry]:
    """An entry for each observation."""
    return [ObservationEntry(row, values, found.faults.get(row)) for row, values in enumerate(found.values)]


@one_blas_thread()
def run_catalog(request: SampleRequest, journal_folder: Path | None) -> SampledCatalog:
    """Read the observations and make every row. The command and the function both call this."""
    model, found = load_sample_inputs(request)
    rows = make_catalog(
        observation_entries(found),
        ObservationRecipe(model, request.sample_count, request.seed),
        workers=request.workers,
        scheduler=request.scheduler,
        journal_folder=journal_folder,
    )
    return SampledCatalog.of(rows, model, found, request.sample_count)
