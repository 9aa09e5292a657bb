"""MultiNest's own files: ``root.txt``, ``rootdead-birth.txt`` and ``rootpost_equal_weights.dat``."""

import math
import re
from dataclasses import replace
from pathlib import Path

from posterior_skills.io.samplers.births import read_births
from posterior_skills.io.samplers.getdist import weighted_rows
from posterior_skills.io.samplers.paths import side_file, unpacked_name
from posterior_skills.io.samplers.sides import described_axes, side_text
from posterior_skills.io.tables.numbers import from_fortran, to_number
from posterior_skills.io.tables.rows import read_rows
from posterior_skills.posterior.run import Kind, SamplerRun

# The first such line is plain nested sampling's, which the weights belong to; importance sampling's follows.
_EVIDENCE = re.compile(r"Global (?:Log-)?Evidence\s*:\s*(\S+)\s*\+/-\s*(\S+)")


def read(path: Path) -> SamplerRun:
    """The run in one of MultiNest's files, with the evidence in ``rootstats.dat`` if that is there."""
    name = unpacked_name(path)
    root = re.sub(r"(dead-birth|post_equal_weights)?\.\w+$", "", name)
    if name.endswith("dead-birth.txt"):
        run = read_births(path, root, "multinest", dead_extras=2, live_extras=1)
    elif name.endswith("post_equal_weights.dat"):
        run = _resampled_run(path, root)
    else:
        run = weighted_run(path, root, "multinest")
    evidence = stated_evidence(side_file(path, "stats.dat", stems=[root]), _EVIDENCE)
    return replace(run, log_z=evidence[0], log_z_error=evidence[1]) if evidence else run


def weighted_run(path: Path, root: str, format: str) -> SamplerRun:
    """A file like GetDist's, except that its second column is −2 ln L."""
    rows = read_rows(path)
    run = weighted_rows(rows, path, [root, root.rstrip("_-.")])
    loglike = rows.values[:, 1] / -2
    return replace(
        run,
        format=format,
        sampler=format,
        kind=Kind.NESTED,
        weighting="weight",
        logpost=None,
        loglike=loglike,
    )


def _resampled_run(path: Path, root: str) -> SamplerRun:
    rows = read_rows(path)
    axes, notices = described_axes(path, rows.values.shape[1] - 1, [root, root.rstrip("_-.")])
    return SamplerRun(
        format="multinest",
        sampler="multinest",
        kind=Kind.NESTED,
        weighting="equal",
        axes=axes,
        values=rows.values[:, :-1],
        loglike=rows.values[:, -1].copy(),
        notices=(*rows.notices, *notices),
    )


def stated_evidence(path: Path | None, pattern: re.Pattern[str]) -> tuple[float, float | None] | None:
    """The log evidence and its error in a file of statistics."""
    found = pattern.search(side_text(path)) if path else None
    log_z, error = (to_number(from_fortran(word)) for word in found.groups()) if found else (None, None)
    if log_z is None or not math.isfinite(log_z):
        return None
    return log_z, error if error is not None and math.isfinite(error) else None
