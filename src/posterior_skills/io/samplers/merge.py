"""Several files as the chains of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.run import Kind, SamplerRun


@dataclass(frozen=True, eq=False, kw_only=True)
class ScaledRun(SamplerRun):
    """A run whose true weights are `weights` times ``exp(log_scale)``, which other files must share."""

    log_scale: float = 0.0


def merged(runs: Sequence[SamplerRun], paths: Sequence[Path]) -> SamplerRun:
    """One run from the runs in several files."""
    first = runs[0]
    if len(runs) == 1:
        return first
    for run, path in zip(runs[1:], paths[1:], strict=True):
        _require_alike(first, run, f"{paths[0]} and {path}")
    if first.kind in (Kind.NESTED, Kind.GRID):
        message = (
            f"{listing(map(str, paths), most=3)} are separate {first.kind} runs, each with its own weights."
        )
        raise InputError("cannot_merge", message, "Summarise each alone, and compare the results.")
    _require_no_copies(runs, paths)
    derived = {axis.name for run in runs for axis in run.axes if axis.derived}
    divergences = [run.divergences for run in runs if run.divergences is not None]
    parts: dict[str, Any] = {field.name: getattr(first, field.name) for field in fields(SamplerRun)}
    parts |= {
        name: _joined([getattr(run, name) for run in runs]) for name in ("logpost", "loglike", "logprior")
    }
    parts |= {
        "axes": tuple(replace(axis, derived=axis.name in derived) for axis in first.axes),
        "values": _values(runs),
        "weights": _weights(runs),
        "chain": _chains(runs) if first.kind in (Kind.MCMC, Kind.ENSEMBLE) else None,
        "normalised": all(run.normalised for run in runs),
        "log_z": None,
        "log_z_error": None,
        "warmed_up": all(run.warmed_up for run in runs),
        "warmup_rows": sum(run.warmup_rows for run in runs),
        "adaptation_rows": _adaptation(runs),
        "divergences": sum(divergences) if divergences else None,
        "doubts": tuple(dict.fromkeys(doubt for run in runs for doubt in run.doubts)),
        "notices": tuple(dict.fromkeys(notice for run in runs for notice in run.notices)),
    }
    return SamplerRun(**parts)


def _require_alike(first: SamplerRun, other: SamplerRun, both: str) -> None:
    names, other_names = ({axis.name for axis in run.axes} for run in (first, other))
    bounds = {axis.name: (axis.bounds, axis.unit) for axis in first.axes}
    if (first.format, first.sampler, first.kind) != (other.format, other.sampler, other.kind):
        cause = " against ".join(f"{run.sampler} ({run.format}, {run.kind})" for run in (first, other))
    elif names != other_names:
        cause = f"only one has the columns {listing(sorted(names ^ other_names))}"
    elif (first.weights is None) != (other.weights is None):
        cause = "only one has weights"
    elif moved := [axis.name for axis in other.axes if (axis.bounds, axis.unit) != bounds[axis.name]]:
        cause = f"they give {listing(moved)} different bounds or units"
    else:
        return
    hint = "Give only the chains of one run. To summarise each file alone, use --each."
    raise InputError("chains_disagree", f"{both} are not chains of one run: {cause}.", hint)


def _require_no_copies(runs: Sequence[SamplerRun], paths: Sequence[Path]) -> None:
    """Copies would fake agreement. A handful of rows can be equal by design, so those pass."""
    seen: dict[bytes, int] = {}
    for index, run in enumerate(runs):
        earlier = seen.setdefault(run.values[-1].tobytes(), index)
        if earlier != index and len(run.values) > 20 and np.array_equal(run.values, runs[earlier].values):
            message = f"{paths[index]} holds the same draws as {paths[earlier]}."
            raise InputError("duplicate_file", message, "Leave out the copy, or rerun it with another seed.")


def _values(runs: Sequence[SamplerRun]) -> Floats:
    """All rows, in the first file's order of columns."""
    axes = runs[0].axes
    values = np.empty((sum(len(run.values) for run in runs), len(axes)), order="F")
    start = 0
    for run in runs:
        place = {axis.name: index for index, axis in enumerate(run.axes)}
        ordered = run.values if run.axes == axes else run.values[:, [place[axis.name] for axis in axes]]
        for block in np.array_split(
            ordered, 1 + ordered.size // 2**15
        ):  # Transposing is faster in the cache.
            values[start : start + len(block)] = block
            start += len(block)
    return values


def _joined(columns: Sequence[Floats | None]) -> Floats | None:
    present = [column for column in columns if column is not None]
    return np.concatenate(present) if len(present) == len(columns) else None


def _weights(runs: Sequence[SamplerRun]) -> Floats | None:
    scales = [run.log_scale if isinstance(run, ScaledRun) else 0.0 for run in runs]
    factors = np.exp(np.array(scales) - max(scales))
    return _joined(
        [None if run.weights is None else run.weights * f for run, f in zip(runs, factors, strict=True)]
    )


def _chain_count(run: SamplerRun) -> int:
    return 1 if run.chain is None else int(run.chain.max()) + 1


def _chains(runs: Sequence[SamplerRun]) -> Integers:
    labels, offset = [], 0
    for run in runs:
        labels.append(np.full(len(run.values), offset) if run.chain is None else run.chain + offset)
        offset += _chain_count(run)
    return np.concatenate(labels)


def _adaptation(runs: Sequence[SamplerRun]) -> tuple[int, ...]:
    rows = tuple(count for run in runs for count in run.adaptation_rows or (0,) * _chain_count(run))
    return rows if any(rows) else ()
