"""From the paths that a user gives to one run."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.files import reading
from posterior_skills.io.samplers.detect import FORMATS, detect
from posterior_skills.io.samplers.doubts import with_doubts
from posterior_skills.io.samplers.merge import merged
from posterior_skills.io.samplers.paths import chain_files, other_chain
from posterior_skills.io.tables.table import require_unique
from posterior_skills.posterior.axes import require_distinct
from posterior_skills.posterior.run import Kind, SamplerRun


def read_run(paths: Sequence[Path], format: str | None = None) -> SamplerRun:
    """Read the files of one sampler run.

    Parameters
    ----------
    paths
        The chains of the run, the root name that they share, or a folder that holds just this run.
    format
        One of `FORMATS`. By default it is told from the files.
    """
    if format is not None and format not in FORMATS:
        hint = f"Use one of {listing(FORMATS, most=len(FORMATS))}, or leave it out."
        raise InputError("unknown_format", f"There is no format {format!r}.", hint)
    given = [Path(path) for path in paths]
    files = chain_files(given)
    run = merged([_read_file(path, format) for path in files], files)
    is_lone_chain = files == given[:1] == given and run.kind is Kind.MCMC and run.chain is None
    if is_lone_chain and (other := other_chain(files[0])):
        message = f"Only {files[0].name} was read, but {other.name} lies beside it."
        hint = "If they are chains of one run, give them all, or their root name, so that they are compared."
        run = replace(run, notices=(*run.notices, Notice("other_chains", message, hint)))
    return run


def _read_file(path: Path, format: str | None) -> SamplerRun:
    with reading(path):
        run: SamplerRun = import_module(f"{__package__}.{format or detect(path)}").read(path)
    if not run.axes:
        raise InputError("no_parameters", f"{path} holds no parameters.", "Give a file of posterior draws.")
    if not len(run.values):
        raise InputError("no_rows", f"{path} holds no draws yet.", "Let the sampler run past its warm-up.")
    require_distinct(run.axes, f"Give each parameter of {path} a name of its own.")
    return with_doubts(run)


def read_results_file(path: Path | str, *, delimiter: str = "\t") -> Any:
    """Read a CosmoSIS results file, or a plain table, as an Astropy table with lower-cased column names.

    Parameters
    ----------
    path
        The file.
    delimiter
        The character between cells. With the default, any other usual one is recognised too.

    Returns
    -------
    astropy.table.Table
        Its ``meta`` keeps what decides the weights, such as ``sampler``, ``walkers`` and ``nsample``, with
        the ``bounds`` and ``log_z``, and nothing that names a user, host or folder.
    """
    from astropy.table import Table as AstropyTable

    from posterior_skills.io.samplers import cosmosis, table
    from posterior_skills.io.samplers.settings import settings_of

    path, chosen = Path(path), None if delimiter == "\t" else delimiter
    with reading(path):
        format = detect(path)
        if format not in ("cosmosis", "table"):
            hint = "Give the file to summarize_results_file, which reads every format."
            raise InputError("wrong_format", f"{path} is in the {format} format, not a results table.", hint)
        found = (cosmosis if format == "cosmosis" else table).load(path, chosen)
    names = [name.lower() for name in found.columns]
    require_unique(names, f"Once its names are in lower case, {path}")
    units = {name.lower(): unit for name, unit in found.units.items()}
    meta = settings_of(found.meta) | ({"units": units} if units else {})
    if found.notices:
        meta["notices"] = [list(notice) for notice in found.notices]
    return AstropyTable(list(found.columns.values()), names=names, meta=meta)
