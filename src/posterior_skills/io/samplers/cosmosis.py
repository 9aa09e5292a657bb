"""CosmoSIS text output: names on the first line, ``#key=value`` around the rows, and its ini files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.draws_table import APPENDING_SAMPLERS
from posterior_skills.io.samplers.names import cosmosis_names
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.samplers.text import Rows, read_rows
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.io.tables.table import Table, require_unique
from posterior_skills.posterior.samples import SamplePosterior


def read(path: Path, delimiter: str | None, columns: ColumnOptions) -> SamplePosterior:
    """The run in a CosmoSIS file."""
    run = run_from_table(load(path, delimiter), columns)
    return replace(run, origin=replace(run.origin, format="cosmosis"))


def load(path: Path, delimiter: str | None = None) -> Table:
    """The columns of a CosmoSIS file, with its settings as their metadata."""
    first_line = first_bytes(path, 2**12).lstrip(b"\xef\xbb\xbf \r\n").splitlines()[:1] or [b""]
    delimiter = delimiter or next((mark for mark in "\t;," if mark.encode() in first_line[0]), None)
    delimiter = None if delimiter is None or delimiter.isspace() else delimiter
    rows = read_rows(
        path, delimiter, has_header=not first_line[0].startswith(b"#") and b"--" in first_line[0]
    )
    names = rows.header or (rows.comments[0].text.split(delimiter) if rows.comments else [])
    if len(names) != rows.values.shape[1]:
        message = (
            f"The first line of {path} names {len(names)} columns, but its rows have {rows.values.shape[1]}."
        )
        raise InputError(
            "names_disagree", message, "A CosmoSIS file starts with # and the name of each column."
        )
    names = _marking_old(cosmosis_names([name.strip(' \t#"').lower() for name in names]))
    require_unique(names, path)
    settings = settings_of({"comments": [comment.text for comment in rows.comments]})
    table = Table(dict(zip(names, rows.values.T, strict=True)), meta=settings, notices=rows.notices)
    return _up_to_last_set(table, rows, path) if settings.get("sampler") in APPENDING_SAMPLERS else table


def _marking_old(names: list[str]) -> list[str]:
    """The importance sampler may copy a column of the original chain ahead of its own of the same name."""
    last = {name: index for index, name in enumerate(names)}
    return [name if last[name] == index else f"old_{name}" for index, name in enumerate(names)]


def _up_to_last_set(table: Table, rows: Rows, path: Path) -> Table:
    """Leave out rows after the last ``nsample``, which belong to a set that is still being written."""
    ends = [comment.row for comment in rows.comments if comment.text.lstrip().startswith("nsample=")]
    count = table.meta.get("nsample", 0)
    hint = "Let the sampler finish, and copy the whole file."
    if ends and count <= (ends[-1] or len(table)):
        return table.rows(slice(ends[-1] or None))
    if ends:
        message = f"{path} gives nsample={count}, but has only {ends[-1] or len(table)} rows."
    else:
        message = f"{path} does not end with nsample, so the run is unfinished or the file cut short."
        weights = table.columns.get("weight")
        # Each set of MultiNest's weights sums to 1.
        if (
            table.meta["sampler"] == "multinest"
            and weights is not None
            and np.nansum(weights) > 1.5
            and np.nanmax(weights) < 1
        ):
            raise InputError("unfinished_run", f"{message} It holds several sets of draws.", hint)
    return replace(table, notices=(*table.notices, Notice("unfinished_run", message, hint)))
