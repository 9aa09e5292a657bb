"""CosmoSIS text output: names on the first line, ``#key=value`` around the rows, and its ini files."""

from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.draws_table import APPENDING_SAMPLERS
from posterior_skills.io.samplers.names import cosmosis_names
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.samplers.text import NumericText, read_numeric_text
from posterior_skills.io.tables.load import checked_delimiter
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.samples import SamplePosterior


def read(path: Path, delimiter: str | None, columns: ColumnOptions) -> SamplePosterior:
    """The run in a CosmoSIS file."""
    run = run_from_table(load(path, delimiter), columns)
    return replace(run, origin=replace(run.origin, format="cosmosis"))


def load(path: Path, delimiter: str | None = None) -> Table:
    """The columns of a CosmoSIS file, with its settings as their metadata."""
    first_line = next(iter(first_bytes(path).removeprefix(BOM_UTF8).lstrip().splitlines()), b"")
    delimiter = checked_delimiter(delimiter) or next(
        (mark for mark in "\t;," if mark.encode() in first_line), None
    )
    if delimiter is not None and delimiter.isspace():
        delimiter = None
    # A spreadsheet may have taken the # from before the names.
    has_bare_header = not first_line.startswith(b"#") and b"--" in first_line
    rows = read_numeric_text(path, delimiter, has_header=has_bare_header)
    names = rows.header or (rows.comments[0].text.split(delimiter) if rows.comments else [])
    names = _marking_old(cosmosis_names([name.strip(' \t#"').lower() for name in names]))
    settings = settings_of({"comments": [comment.text for comment in rows.comments]})
    table = rows.table(names, path, "A CosmoSIS file starts with # and the name of each column.")
    table = replace(table, meta=settings)
    return _up_to_last_set(table, rows, path) if settings.get("sampler") in APPENDING_SAMPLERS else table


def _marking_old(names: list[str]) -> list[str]:
    """The importance sampler may copy a column of the original chain ahead of its own of the same name."""
    last = {name: index for index, name in enumerate(names)}
    return [name if last[name] == index else f"old_{name}" for index, name in enumerate(names)]


def _up_to_last_set(table: Table, rows: NumericText, path: Path) -> Table:
    """Leave out rows after the last ``nsample``, which belong to a set that is still being written."""
    ends = [comment.row for comment in rows.comments if comment.text.lstrip().startswith("nsample=")]
    if ends:
        end = ends[-1] or len(table)  # Row 0 means that it is in the header.
        if table.meta.get("nsample", 0) <= end:
            return table.rows(slice(end))
    elif table.meta["sampler"] == "multinest" and _holds_several_sets(table.columns.get("weight")):
        message = f"{path} holds several sets of draws, and does not end with the nsample of the last."
        raise InputError("unfinished_run", message, "Let the sampler finish, and copy the whole file.")
    return replace(table, meta={**table.meta, "complete": False})


def _holds_several_sets(weights: Floats | None) -> bool:
    """Each set of MultiNest's weights sums to 1, so a sum nearer 2 than 1 is of several."""
    return weights is not None and bool(np.nanmax(weights, initial=0) < 1 and np.nansum(weights) > 1.5)
