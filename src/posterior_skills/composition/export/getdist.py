"""GetDist's files: a text file for each chain, with names, ranges and properties beside them."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from posterior_skills.composition.export.plan import (
    ROOT,
    ExportFile,
    ExportPlan,
    distinct_names,
    weights_as_they_are,
)
from posterior_skills.composition.export.rows import by_chain
from posterior_skills.composition.export.text import text_rows
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.export_names import INCOMPLETE_ENDING, RECORD_KEY
from posterior_skills.posterior.names import SECTION_MARK, short_names, standard_spelling
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.labels import display_name, one_line

CHAIN_FILE = re.compile(rf"{ROOT}(_\d+)?\.txt")  # GetDist takes every such file for a chain of the run.
_NOT_IN_NAMES = re.compile(r"[\s*?#]")
_COSMOSIS_BOOKKEEPING = ("prior", "like", "post")  # Beside section--name keys, these read as no parameters.
_NOT_IN_MATHS = re.compile(r'[\\$#^~!"`]')
_ESCAPED_IN_MATHS = re.compile(r"[ _%{}]")
_TURN_ROUNDING = 1e-6  # Of a period. Bounds such as 0 to 6.283185 are one turn.


def plan_getdist(posterior: SamplePosterior) -> ExportPlan:
    """The export of every row with its weight."""
    posterior, lengths = by_chain(posterior)
    posterior = _within_turns(posterior)
    has_sections = any(SECTION_MARK in name for name in posterior.names)
    names = distinct_names(posterior.names, _allowed_name, _COSMOSIS_BOOKKEEPING if has_sections else ())
    # One value that is not finite makes GetDist's table of constraints fail for every parameter.
    is_finite = np.ravel(np.isfinite(posterior.samples).all(axis=0))
    columns = [name if finite else None for name, finite in zip(names, is_finite, strict=True)]
    notices: tuple[Notice, ...] = ()
    if incomplete := [name for name, finite in zip(posterior.names, is_finite, strict=True) if not finite]:
        message = f"GetDist cannot analyse the missing or infinite values of {listing(incomplete)}"
        if not is_finite.any():
            raise InputError("missing_values", f"{message}.", "Export to CSV or ArviZ.")
        hint = f"They are in {ROOT}{INCOMPLETE_ENDING}, row for row. CSV and ArviZ keep them in place."
        notices = (Notice("left_out", f"{message}, so the chains leave those parameters out.", hint),)
    files = partial(_files, posterior, columns, lengths)
    return ExportPlan(posterior, columns, ROOT, files, weights_as_they_are(posterior), len(lengths), notices)


def _allowed_name(name: str) -> str:
    spelt = standard_spelling(name) if " " in name else name
    return _NOT_IN_NAMES.sub("_", one_line(spelt))


def _turn_start(axis: AxisSpec, lowest: float) -> float | None:
    """Where the range of an angle starts; None for any other axis, or if its bounds are less than a turn."""
    low, high = axis.bounds
    if not axis.period or high - low < axis.period * (1 - _TURN_ROUNDING):
        return None
    if math.isfinite(low):
        return low
    if math.isfinite(high):
        return high - axis.period
    return -axis.period / 2 if lowest < 0 else 0.0


def _within_turns(posterior: SamplePosterior) -> SamplePosterior:
    """GetDist knows an angle only by a range of one turn, in which its draws must lie."""
    samples = posterior.samples
    for index, axis in enumerate(posterior.axes):
        values = samples[:, index]
        if (
            axis.period
            and np.isfinite(values).all()
            and (start := _turn_start(axis, values.min())) is not None
        ):
            beyond = (values < start) | (values > start + axis.period)
            if beyond.any():
                samples = samples.copy() if samples is posterior.samples else samples
                samples[beyond, index] = start + (values[beyond] - start) % axis.period
    return posterior if samples is posterior.samples else replace(posterior, samples=samples)


def _files(
    posterior: SamplePosterior, columns: Sequence[str | None], lengths: list[int], record: str
) -> Iterator[ExportFile]:
    names = {index: name for index, name in enumerate(columns) if name is not None}
    size, samples = len(posterior.samples), posterior.samples
    if len(names) < len(columns):
        stream = io.BytesIO()
        np.save(stream, np.delete(samples, list(names), axis=1))
        yield ExportFile(ROOT + INCOMPLETE_ENDING, "incomplete", [stream.getvalue()])
        samples = samples[:, list(names)]
    weights = np.ones(size) if posterior.weights is None else posterior.weights
    density = posterior.loglike if posterior.logpost is None else posterior.logpost
    minus_density = np.zeros(size) if density is None else -density
    for number, (end, length) in enumerate(zip(np.cumsum(lengths), lengths, strict=True), start=1):
        rows = slice(end - length, end)
        text = text_rows([weights[rows], minus_density[rows], samples[rows]], b" ")
        yield ExportFile(f"{ROOT}_{number}.txt" if len(lengths) > 1 else f"{ROOT}.txt", None, text)
    for ending, lines in (
        ("paramnames", _paramnames(posterior, names)),
        ("ranges", _ranges(posterior, names)),
        ("properties.ini", _properties(posterior, record)),
    ):
        content = "".join(f"{line}\n" for line in lines).encode(errors="replace")
        yield ExportFile(f"{ROOT}.{ending}", ending.removesuffix(".ini"), [content])


def _paramnames(posterior: SamplePosterior, names: dict[int, str]) -> Iterator[str]:
    short = short_names(posterior.names)
    for index, name in names.items():
        axis = posterior.axes[index]
        yield f"{name}{'*' if axis.derived else ''}\t{_label(short[index], axis)}"


def _label(name: str, axis: AxisSpec) -> str:
    """GetDist typesets a label, or else the name, as mathematics, which a name such as a_b_c breaks."""
    if not axis.label or axis.label == axis.name:
        return _upright(display_name(name, axis))
    # GetDist reads ! as a backslash, and # as the start of a comment.
    label = re.sub(r"\\?[!#$]", "", one_line(axis.label))
    return rf"{label}\ {_upright(f'[{axis.unit}]')}" if axis.unit and axis.space == "linear" else label


def _upright(text: str) -> str:
    escaped = _ESCAPED_IN_MATHS.sub(r"\\\g<0>", _NOT_IN_MATHS.sub(" ", one_line(text).replace("&", " and ")))
    return rf"\mathrm{{{escaped}}}"


def _ranges(posterior: SamplePosterior, names: dict[int, str]) -> Iterator[str]:
    for index, name in names.items():
        axis = posterior.axes[index]
        start = _turn_start(axis, posterior.samples[:, index].min()) if axis.period else None
        if axis.period and start is not None:
            yield f"{name} {float(start)!r} {float(start + axis.period)!r} periodic"
        elif axis.bounds != UNBOUNDED:
            low, high = (repr(float(end)) if math.isfinite(end) else "N" for end in axis.bounds)
            yield f"{name} {low} {high}"


def _properties(posterior: SamplePosterior, record: str) -> Iterator[str]:
    yield "burn_removed = T"
    if posterior.sampling.is_markov:
        yield "sampler = mcmc"
    else:
        yield f"sampler = {'nested' if posterior.sampling is Sampling.NESTED else 'uncorrelated'}"
    if posterior.trust:
        yield f"trust = {posterior.trust}"
    if posterior.trust not in (None, "ok"):
        yield f"label = {ROOT} ({posterior.trust})"  # GetDist puts it in the legend of a plot.
    yield f"{RECORD_KEY} = {record}"
