"""One posterior as a row of a catalogue."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.reply import refusal
from posterior_skills.errors import Notice, SkillError
from posterior_skills.io.files import recording
from posterior_skills.summary.request import requested_evidence, requested_summary
from posterior_skills.summary.result import ResultsSummary

TEXT_COLUMNS = ("file", "status", "trust", "codes", "messages", "sampler", "weighting")


class Row(NamedTuple):
    """The cells of `TEXT_COLUMNS`, named numbers, and the SHA-256 of each file that was read for them."""

    text: Sequence[str]
    names: Sequence[str]
    numbers: Sequence[float]
    inputs: dict[str, str]


def summarise_batch(paths: Sequence[Path], folder: Path, request: JsonObject) -> list[Row]:
    """A row for each path. This is what a worker runs, whether a process here or on a cluster."""
    return [_row(path, folder, request) for path in paths]


def _row(path: Path, folder: Path, request: JsonObject) -> Row:
    numbers: dict[str, float] = {}
    with recording() as inputs:
        try:
            summary = _summary(path, request)
            notices, numbers = summary.warnings, dict(_numbers(summary))
            verdict, reading = (
                ("done", summary.trust),
                (summary.reading["sampler"], summary.reading["weighting"]),
            )
        except ModuleNotFoundError:
            raise
        except Exception as error:  # One bad file must not cost the other rows.
            notices, verdict, reading = refusal(None, error).errors, ("failed", ""), ("", "")
    codes = " ".join(dict.fromkeys(notice.code for notice in notices))
    messages = " ".join(map(_wording, notices)).replace(os.path.join(folder, ""), "")  # noqa: PTH118
    text = (path.relative_to(folder).as_posix(), *verdict, codes, messages, *reading)
    return Row(
        text,
        tuple(numbers),
        list(map(float, numbers.values())),
        {str(key): sha for key, sha in inputs.items()},
    )


def _wording(notice: Notice) -> str:
    # This hint names the working directory, which is no part of a catalogue.
    return notice.message if notice.code == "file_not_found" else f"{notice.message} {notice.hint}"


def _summary(path: Path, request: JsonObject) -> ResultsSummary:
    summary = requested_summary([path], request, densities=False)
    try:
        summary.evidence = requested_evidence(summary, request)
    except SkillError as error:
        summary.notices += (error.notice,)
    return summary


def _numbers(summary: ResultsSummary) -> Iterator[tuple[str, float]]:
    diagnostics = summary.diagnostics
    yield "n_samples", summary.n_samples
    yield "burn_in", summary.reading["burn_in"]["steps"]
    yield "ess", diagnostics.ess or math.nan
    yield "rhat", np.fmax.reduce(diagnostics.rhat)
    if summary.evidence:
        yield "logz", summary.evidence.logz
        yield "logz_err", summary.evidence.logz_err or math.nan
    levels = [f"p{100 * level:02g}" for level in summary.percentiles]
    for index, (key, marginal) in enumerate(zip(summary.parameter_keys, summary.marginals, strict=True)):
        cells = {name: getattr(summary, name)[index] for name in ("mean", "std", "map")}
        cells |= dict(zip(levels, marginal.percentiles, strict=True))
        if marginal.hdi:
            cells |= {
                "hdi_low": marginal.hdi[0][0],
                "hdi_high": marginal.hdi[-1][1],
                "hdi_pieces": len(marginal.hdi),
            }
        if marginal.limit is not None:
            cells[marginal.status] = marginal.limit
        yield from ((f"{key}_{name}", value) for name, value in cells.items())
