"""One posterior as a row of a catalogue."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from posterior_skills.contract.reply import refusal
from posterior_skills.errors import Notice
from posterior_skills.presentation.density.summary import SummaryData

DONE, FAILED = "done", "failed"


class RowSource(Protocol):
    """What a row is made from."""

    @property
    def position(self) -> int:
        """Its row, from 0."""

    @property
    def name(self) -> str:
        """What the column ``file`` calls it."""

    @property
    def resume_key(self) -> str | None:
        """What a later call knows it by. None if it may have changed by then without any sign."""


class RowText(NamedTuple):
    """The columns of text, under their names in the catalogue."""

    file: str
    status: str
    trust: str
    codes: str
    messages: str
    sampler: str
    weighting: str


class CatalogRow(NamedTuple):
    """The text, the numbers with their columns' names, and the SHA-256 of each file read for them."""

    text: RowText
    columns: tuple[str, ...]
    numbers: Sequence[float]
    inputs: dict[str, str]


def row_or_failure(name: str, summarise: Callable[[], SummaryData]) -> CatalogRow:
    """The row of what a call returns, or else of why it failed: one bad source must not cost the others."""
    try:
        return _summary_row(name, summarise())
    except ModuleNotFoundError:  # It would fail every row alike.
        raise
    except Exception as error:
        return failed_row(name, refusal(None, error).errors)


def _summary_row(name: str, summary: SummaryData) -> CatalogRow:
    codes, messages = _codes_and_messages(summary.warnings)
    reading, numbers = summary.reading, _numbers(summary)
    text = RowText(name, DONE, summary.trust, codes, messages, reading["sampler"], reading["weighting"])
    return CatalogRow(text, tuple(numbers), list(map(float, numbers.values())), {})


def failed_row(name: str, errors: Sequence[Notice]) -> CatalogRow:
    """The row of a source that could not be summarised."""
    codes, messages = _codes_and_messages(errors)
    text = RowText(name, FAILED, trust="", codes=codes, messages=messages, sampler="", weighting="")
    return CatalogRow(text, (), [], {})


def _codes_and_messages(notices: Iterable[Notice]) -> tuple[str, str]:
    codes, sentences = [], []
    for notice in notices:
        codes.append(notice.code)
        sentences.append(notice.message)
        if notice.code != "file_not_found":  # Its hint names the working directory, which is private.
            sentences.append(notice.hint)
    return " ".join(dict.fromkeys(codes)), " ".join(sentences)


def percentile_name(level: float) -> str:
    """What follows a parameter's name in the column of a percentile, such as ``p05``."""
    return f"p{100 * level:02g}"


def _numbers(summary: SummaryData) -> dict[str, float]:
    numbers = {
        "n_samples": summary.n_samples,
        "burn_in": summary.reading["burn_in"]["steps"],
        "ess": summary.diagnostics.ess or math.nan,
        "rhat": np.fmax.reduce(summary.diagnostics.rhat, initial=math.nan),
    }
    if summary.evidence:
        numbers["logz"] = summary.evidence.logz
        numbers["logz_err"] = summary.evidence.logz_err or math.nan
    percentile_names = list(map(percentile_name, summary.percentiles))
    for index, (key, marginal) in enumerate(zip(summary.parameter_keys, summary.marginals, strict=True)):
        cells = {"mean": summary.mean[index], "std": summary.std[index], "map": summary.map[index]}
        cells.update(zip(percentile_names, marginal.percentiles.tolist(), strict=True))
        if marginal.hdi:
            (low, _), (_, high) = marginal.hdi[0], marginal.hdi[-1]
            cells.update(hdi_low=low, hdi_high=high, hdi_pieces=len(marginal.hdi))
        if marginal.infinite_share:
            cells["infinite_share"] = marginal.infinite_share
        if marginal.limit is not None:
            cells[marginal.status.value] = marginal.limit
        numbers |= {f"{key}_{name}": value for name, value in cells.items()}
    for found in summary.probabilities:
        name = f"P({' '.join(found.expression.split())})"
        numbers |= {name: found.probability, f"{name}_error": found.error}
        if found.limit is not None:
            numbers[f"{name}_limit"] = found.limit
    return numbers
