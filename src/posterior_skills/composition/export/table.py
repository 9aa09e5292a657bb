"""A CSV file with one header line and nothing but numbers below it, which any program reads as it is."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.composition.export.plan import (
    ROOT,
    ExportFile,
    ExportPlan,
    distinct_names,
    weights_as_they_are,
)
from posterior_skills.composition.export.rows import by_chain
from posterior_skills.composition.export.text import text_rows
from posterior_skills.errors import Notice
from posterior_skills.posterior.export_names import CSV_COLUMNS, RECORD_ENDING, verdict_column
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.labels import one_line

_NAME = f"{ROOT}.csv"


def plan_table(posterior: SamplePosterior) -> ExportPlan:
    """The export of every row with its weight."""
    posterior, lengths = by_chain(posterior)
    reserved = [*CSV_COLUMNS, *map(verdict_column, VERDICTS)]
    columns = distinct_names(posterior.names, lambda name: one_line(name).strip() or "_", reserved)
    notices: tuple[Notice, ...] = ()
    if posterior.weights is not None and np.ptp(posterior.weights):
        message = f"The rows have unequal weights, in the column {CSV_COLUMNS.weight!r}."
        notices = (Notice("weighted_rows", message, "Use them in every mean, quantile and histogram."),)
    files = partial(_files, posterior, columns, lengths)
    return ExportPlan(posterior, columns, _NAME, files, weights_as_they_are(posterior), len(lengths), notices)


def _files(
    posterior: SamplePosterior, columns: Sequence[str], lengths: list[int], record: str
) -> Iterator[ExportFile]:
    size = len(posterior.samples)
    counts: dict[str, NDArray[Any]] = {}
    if posterior.chain is not None:
        counts[CSV_COLUMNS.chain] = posterior.chain
        counts[CSV_COLUMNS.draw] = np.concatenate([np.arange(length) for length in lengths])
    if posterior.divergent is not None:
        counts[CSV_COLUMNS.divergent] = posterior.divergent
    if posterior.trust and posterior.trust != "ok":
        counts[verdict_column(posterior.trust)] = np.ones(size)
    optional = {
        CSV_COLUMNS.weight: np.ones(size) if posterior.weights is None else posterior.weights,
        CSV_COLUMNS.logpost: posterior.logpost,
        CSV_COLUMNS.loglike: posterior.loglike,
    }
    leading = counts | {name: values for name, values in optional.items() if values is not None}
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*leading, *columns])
    rows = text_rows([*leading.values(), posterior.samples], b",", whole_columns=len(counts))
    yield ExportFile(_NAME, "csv", [header.getvalue().encode(errors="replace"), *rows])
    yield ExportFile(ROOT + RECORD_ENDING, "record", [record.encode(), b"\n"])
