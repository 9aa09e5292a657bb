"""MultiNest's own files: ``root.txt``, ``rootdead-birth.txt`` and ``rootpost_equal_weights.dat``."""

import re
from dataclasses import replace
from pathlib import Path

from posterior_skills.io.samplers.births import read_births
from posterior_skills.io.samplers.getdist import weighted_rows
from posterior_skills.io.samplers.paths import nested_stems, sidecar, unpacked_name
from posterior_skills.io.samplers.sidecars import described_axes, sidecar_text
from posterior_skills.io.samplers.text import read_numeric_text
from posterior_skills.io.tables.numbers import finite_number, from_fortran
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior

# The first such line is plain nested sampling's, which the weights belong to; importance sampling's follows.
_EVIDENCE = re.compile(r"Global (?:Log-)?Evidence\s*:\s*(\S+)\s*\+/-\s*(\S+)")


def read(path: Path) -> SamplePosterior:
    """The run in one of MultiNest's files, with the evidence in ``rootstats.dat`` if that is there."""
    name = unpacked_name(path)
    root = re.sub(r"(dead-birth|post_equal_weights)?\.\w+$", "", name)
    if name.endswith("dead-birth.txt"):
        run = read_births(path, root, "multinest", dead_extras=2, live_extras=1)
    elif name.endswith("post_equal_weights.dat"):
        run = _resampled_run(path, root)
    else:
        run = weighted_run(path, root, "multinest")
    return with_stated_evidence(run, sidecar(path, "stats.dat", stems=[root]), _EVIDENCE)


def weighted_run(path: Path, root: str, format: str) -> SamplePosterior:
    """A file like GetDist's, except that its second column is −2 ln L."""
    rows = read_numeric_text(path)
    run = weighted_rows(rows, path, nested_stems(root))
    loglike = rows.values[:, 1] / -2
    return replace(
        run,
        sampling=Sampling.NESTED,
        origin=Origin(format=format, sampler=format, weighting="weight"),
        logpost=None,
        loglike=loglike,
    )


def _resampled_run(path: Path, root: str) -> SamplePosterior:
    rows = read_numeric_text(path)
    axes, notices = described_axes(path, rows.values.shape[1] - 1, nested_stems(root))
    return SamplePosterior(
        sampling=Sampling.NESTED,
        axes=axes,
        samples=rows.values[:, :-1],
        loglike=rows.values[:, -1].copy(),
        notices=(*rows.notices, *notices),
        origin=Origin(format="multinest", sampler="multinest"),
    )


def with_stated_evidence(
    run: SamplePosterior, path: Path | None, pattern: re.Pattern[str]
) -> SamplePosterior:
    """The run with the log evidence and its error from a file of statistics, if that has them."""
    found = pattern.search(sidecar_text(path)) if path else None
    if found is None:
        return run
    log_z, error = (finite_number(from_fortran(word)) for word in found.groups())
    return run if log_z is None else replace(run, origin=replace(run.origin, log_z=log_z, log_z_error=error))
