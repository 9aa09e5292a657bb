"""One posterior as a row of a catalogue."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.errors import Notice
from posterior_skills.summary.density.summary import SummaryData

DONE, FAILED = "done", "failed"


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


def summary_row(name: str, summary: SummaryData, inputs: dict[str, str]) -> CatalogRow:
    """The row of a posterior that was summarised."""
    codes, messages = _codes_and_messages(summary.warnings)
    reading, numbers = summary.reading, _numbers(summary)
    text = RowText(name, DONE, summary.trust, codes, messages, reading["sampler"], reading["weighting"])
    return CatalogRow(text, tuple(numbers), list(map(float, numbers.values())), inputs)


def failed_row(name: str, errors: Sequence[Notice], inputs: dict[str, str]) -> CatalogRow:
    """The row of a source that could not be summarised."""
    codes, messages = _codes_and_messages(errors)
    text = RowText(name, FAILED, trust="", codes=codes, messages=messages, sampler="", weighting="")
    return CatalogRow(text, (), [], inputs)


def _codes_and_messages(notices: Iterable[Notice]) -> tuple[str, str]:
    codes, sentences = [], []
    for notice in notices:
        codes.append(notice.code)
        sentences.append(notice.message)
        if notice.code != "file_not_found":  # Its hint names the working directory, which is private.
            sentences.append(notice.hint)
    return " ".join(dict.fromkeys(codes)), " ".join(sentences)


def _numbers(summary: SummaryData) -> dict[str, float]:
    numbers = {
        "n_samples": summary.n_samples,
        "burn_in": summary.reading["burn_in"]["steps"],
        "ess": summary.diagnostics.ess or math.nan,
        "rhat": np.fmax.reduce(summary.diagnostics.rhat),
    }
    if summary.evidence:
        numbers["logz"] = summary.evidence.logz
        numbers["logz_err"] = summary.evidence.logz_err or math.nan
    percentile_names = [f"p{100 * level:02g}" for level in summary.percentiles]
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
    return numbers
