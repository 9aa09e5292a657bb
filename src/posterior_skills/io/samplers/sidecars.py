"""Axes, and the ``.paramnames`` and ``.ranges`` files that describe them for several formats."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import decoding
from posterior_skills.io.samplers.paths import sidecar
from posterior_skills.io.tables.numbers import from_fortran, to_number
from posterior_skills.io.tables.streams import open_text
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, DeclaredPrior, closed_bounds
from posterior_skills.posterior.names import made_up_names

_BARE_EXCLAMATION = re.compile(r"(?<!\\)!")
_MAX_SIDECAR = 2**25


def described_axis(
    name: str,
    limits: Any = None,
    *,
    label: Any = None,
    unit: str = "",
    derived: bool = False,
    periodic: bool = False,
    prior: DeclaredPrior | None = None,
) -> AxisSpec:
    """An axis as a file describes it. Limits with equal ends mark a fixed value, and bound nothing."""
    try:
        low, high = UNBOUNDED if limits is None else closed_bounds(limits)
    except (TypeError, ValueError, OverflowError):
        message = f"The bounds of {name!r} are given as {limits!r:.60}."
        raise InputError("invalid_axis", message, "Give two numbers, the lower first.") from None
    return AxisSpec(
        name,
        unit,
        bounds=UNBOUNDED if low == high else (low, high),
        label=(label.strip().strip("$") or None) if isinstance(label, str) else None,
        period=high - low if periodic and 0 < high - low < math.inf else None,
        derived=derived,
        prior=prior,
    )


def declared_prior(
    family: str | None, limits: Sequence[float | None], mean: float | None = None, std: float | None = None
) -> DeclaredPrior | None:
    """A prior of one of the families of `DeclaredPrior`; None if it is of another, or is not a proper one."""
    low, high = (limit if limit is not None and math.isfinite(limit) else None for limit in limits)
    if family == "normal":
        is_proper = mean is not None and math.isfinite(mean) and std is not None and 0 < std < math.inf
        return DeclaredPrior(family, low, high, mean, std) if is_proper else None
    if family is None or low is None or high is None or low >= high:
        return None
    return None if family == "log_uniform" and low <= 0 else DeclaredPrior(family, low, high)


def sidecar_text(path: Path) -> str:
    """The text of a small file beside a chain."""
    with open_text(path, errors="replace") as stream:
        text = stream.read(_MAX_SIDECAR)
    if len(text) == _MAX_SIDECAR:
        message = f"{path} holds more than {_MAX_SIDECAR:,} characters."
        raise InputError("too_large", message, "Check that it is the sidecar file that its name says.")
    return text


def _entries(path: Path | None) -> list[str]:
    lines = map(str.strip, sidecar_text(path).split("\n")) if path else ()
    return [line for line in lines if line and not line.startswith("#")]


def described_axes(
    path: Path, count: int, stems: Sequence[str] | None = None
) -> tuple[tuple[AxisSpec, ...], tuple[Notice, ...]]:
    """The axes of a chain's `count` parameter columns, from the sidecar files of its root name."""
    names_file = sidecar(path, ".paramnames", stems=stems)
    ranges = _ranges(sidecar(path, ".ranges", stems=stems))
    entries = list(map(_name_and_label, _entries(names_file)))
    notices: tuple[Notice, ...] = ()
    if names_file is None and stems and (names_file := sidecar(path, "params.json", stems=stems)):
        entries = [(name, "") for name in _listed_names(names_file)]
        names_file = names_file if entries else None
    if names_file is None:
        entries = [(name, "") for name in made_up_names(count)]
        message = "No .paramnames file lies beside the chain, so its parameters are named x0, x1, ..."
        notices = (Notice("no_names", message, "Add one, with a name and a LaTeX label on each line."),)
    elif len(entries) != count:
        message = f"{names_file} names {len(entries)} parameters, but {path.name} has columns for {count}."
        hint = "Name every parameter column. If the file has no sampler's columns, give the format 'table'."
        raise InputError("names_disagree", message, hint)
    axes = []
    for marked, label in entries:
        name = marked.removesuffix("*")
        limits, periodic = ranges.get(name, (None, False))
        # GetDist lets a comment follow the label, and CosmoMC writes ! for a backslash.
        label = _BARE_EXCLAMATION.sub(r"\\", label.partition("#")[0])
        axes.append(described_axis(name, limits, label=label, derived=name != marked, periodic=periodic))
    return tuple(axes), notices


def _listed_names(path: Path) -> list[str]:
    """PyMultiNest's list of names. A file of that name may hold other settings instead."""
    with decoding(path, "JSON"):
        names = json.loads(sidecar_text(path))
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []


def _name_and_label(line: str) -> tuple[str, str]:
    name, *label = line.split(maxsplit=1)
    return name, label[0] if label else ""


def _ranges(path: Path | None) -> dict[str, tuple[list[float | None], bool]]:
    ranges = {}
    for line in _entries(path):
        name, *words = line.partition("#")[0].split()
        limits = [to_number(from_fortran(word)) for word in words[:2]]
        if len(limits) < 2 or not all(map(_is_limit, words[:2])):
            message = f"{path} has the line {line!r:.80}."
            raise InputError("malformed_ranges", message, "Write a name and two limits, with N for none.")
        is_periodic = len(words) > 2 and words[2].upper() in ("T", "TRUE", "PERIODIC")
        ranges[name.removesuffix("*")] = (limits, is_periodic)
    return ranges


def _is_limit(word: str) -> bool:
    return word.upper() in ("N", "NONE") or to_number(from_fortran(word)) is not None
