"""Plain tables of draws: delimited text, JSON, npy, npz and FITS."""

from dataclasses import replace
from pathlib import Path

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.samplers.arrays import holds_arrays, table_of_arrays
from posterior_skills.io.samplers.exported import read_exported_table
from posterior_skills.io.samplers.names import with_arviz_names, with_cosmosis_names
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.signatures import NUMPY, is_json, is_json_lines, refuse_foreign
from posterior_skills.io.tables import Table, load_table
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.load import refuse_delimiter
from posterior_skills.io.tables.records import json_table
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.posterior.samples import SamplePosterior

_IDENTIFIERS = ("id", "name", "label")  # Read as text, so that they are no parameters even if all digits.


def read(path: Path, delimiter: str | None, columns: ColumnOptions) -> SamplePosterior:
    """The run in a plain table."""
    has_options = delimiter or columns.weights is not None or columns.for_tables_only()
    if not has_options and (exported := read_exported_table(path)):
        return exported
    table = load(path, delimiter)
    if not len(table):
        raise InputError("no_rows", f"{path} holds no rows.", "Check that the sampler has written its draws.")
    run = run_from_table(table, columns)
    if table.named or path.suffix == ".npy":
        return run
    message = f"{path.name} has no header, so every column was taken as a parameter, and rows weigh the same."
    hint = "Add a header. If the first columns are weight and minus log posterior, give the format 'getdist'."
    return replace(run, notices=(*run.notices, Notice("no_names", message, hint)))


def load(path: Path, delimiter: str | None = None) -> Table:
    """The columns of a plain table. Arrays with an axis of chains get a column for it."""
    head = first_bytes(path)
    refuse_foreign(path, head)
    if head.startswith(NUMPY):
        refuse_delimiter(delimiter, f"{path} holds arrays")
        table = table_of_arrays(read_numpy(path), path.name)
    elif is_json(path, head) and not is_json_lines(path, head):
        refuse_delimiter(delimiter, f"{path} holds JSON")
        table = _json_draws(path)
    else:
        table = load_table(path, text=_IDENTIFIERS, delimiter=delimiter)
    return with_cosmosis_names(with_arviz_names(table))


def _json_draws(path: Path) -> Table:
    content = read_json(path)
    is_array = isinstance(content, list) and not any(isinstance(row, dict) for row in content)
    if is_array or (isinstance(content, dict) and holds_arrays(content)):
        return table_of_arrays(content, path.name)
    return json_table(content, path, ColumnTypes(text=_IDENTIFIERS))
