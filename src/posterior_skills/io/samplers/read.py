"""From the paths that a user gives to one run."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.files import reading
from posterior_skills.io.samplers.detect import FORMATS, TABLE_FORMATS, detect
from posterior_skills.io.samplers.exported import with_record_beside
from posterior_skills.io.samplers.layouts import split_group
from posterior_skills.io.samplers.merge import merged
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.paths import chain_files, other_chain
from posterior_skills.io.samplers.runs import (
    checked_run,
    refuse_table_options,
    with_weights,
    with_weights_as_given,
)
from posterior_skills.io.tables.load import refuse_delimiter
from posterior_skills.io.tables.table import require_unique
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior

# Their files may hold several runs, of which a path such as event.h5/analysis names one.
_GROUPED_FORMATS = ("emcee", "hdf5_table", "pesummary")


def read_run(
    paths: Sequence[Path],
    format: str | None = None,
    delimiter: str | None = None,
    columns: ColumnOptions | None = None,
) -> SamplePosterior:
    """Read the files of one sampler run.

    Parameters
    ----------
    paths
        The chains of the run, the root name that they share, or a folder that holds just this run.
    format
        One of `FORMATS`. By default it is told from the files.
    delimiter, columns
        How to split and understand the columns, where the files are tables.
    """
    if format is not None and format not in FORMATS:
        hint = f"Use one of {listing(FORMATS, most=len(FORMATS))}, or leave it out."
        raise InputError("unknown_format", f"There is no format {format!r}.", hint)
    files, columns = chain_files(paths), columns or ColumnOptions()
    if len(files) > 1 and not isinstance(columns.weights, str | None):
        unweighted = read_run(files, format, delimiter, replace(columns, weights=None))
        return with_weights_as_given(unweighted, columns.weights)
    run = merged([_read_file(path, format, delimiter, columns) for path in files], files)
    run = with_record_beside(run, files[0])
    is_lone_chain = len(files) == 1 and run.sampling is Sampling.MCMC and run.chain is None
    if is_lone_chain and files == list(paths) and (other := other_chain(files[0])):
        message = f"Only {files[0].name} was read, but {other.name} lies beside it."
        hint = "If they are chains of one run, give them all, or their root name, so that they are compared."
        run = replace(run, notices=(*run.notices, Notice("other_chains", message, hint)))
    return run


def _read_file(
    path: Path, format: str | None, delimiter: str | None, columns: ColumnOptions
) -> SamplePosterior:
    file, group = split_group(path)
    with reading(file):
        format = format or detect(file)
        if group is not None and format not in _GROUPED_FORMATS:
            message = f"{path} names a part of {file.name}, but a file in the {format} format is read whole."
            raise InputError("file_not_found", message, f"Give {file}.")
        reader = import_module(f"{__package__}.{format}")
        if format in TABLE_FORMATS:
            return checked_run(reader.read(path, delimiter, columns), str(path))
        refuse_delimiter(delimiter, f"{path} is in the {format} format, which fixes its own")
        refuse_table_options(columns, f"{path} is in the {format} format")
        return checked_run(with_weights(reader.read(path), columns.weights), str(path))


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

    from posterior_skills.io.samplers.settings import settings_of

    path = Path(path)
    with reading(split_group(path)[0]):
        format = detect(path)
        if format not in TABLE_FORMATS:
            hint = "Give the file to load_posterior or summarize_results, which read every format."
            raise InputError("wrong_format", f"{path} is in the {format} format, not a results table.", hint)
        table = import_module(f"{__package__}.{format}").load(path, None if delimiter == "\t" else delimiter)
    names = [name.lower() for name in table.columns]
    require_unique(names, f"Once its names are in lower case, {path}")
    meta = settings_of(table.meta)
    if table.units:
        meta["units"] = {name.lower(): unit for name, unit in table.units.items()}
    if table.notices:
        meta["notices"] = [list(notice) for notice in table.notices]
    return AstropyTable(list(table.columns.values()), names=names, meta=meta)
