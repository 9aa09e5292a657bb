"""Tables from arrays: in npy, npz and FITS files, or in memory."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, InputTypeError, SkillError, listing
from posterior_skills.io.files import open_bytes
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.tables.cells import Types, text_column
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import Column, Table, made_up_names, require_size, require_unique

_NAME_KEYS = ("names", "columns", "labels", "param_names", "parameter_names", "paramnames")


@contextmanager
def decoding(path: Path, kind: str, hint: str = "Copy or write the file again.") -> Iterator[None]:
    """Explain a library's failure on a damaged binary file, which can be an exception of any type."""
    try:
        yield
    except (SkillError, ImportError):
        raise
    except Exception as error:
        message = f"{path} cannot be read as {kind}: {str(error).rstrip('.')[:200]}."
        raise InputError("malformed_file", message, hint) from None


def iter_numpy(path: Path, types: Types) -> Iterator[Table]:
    """Successive pieces of an npy file, or the whole of an npz file."""
    with open_bytes(path) as stream, decoding(path, "an npy file"):
        if stream.read(8) == b"\x93NUMPY\x01\x00":
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
            row_bytes = dtype.itemsize * math.prod(shape[1:])
            if len(shape) in (1, 2) and shape[0] and row_bytes and not by_column and not dtype.hasobject:
                require_size(1, math.prod(shape[1:]), path)
                step = max(2**23 // row_bytes, 1)
                for start in range(0, shape[0], step):
                    count = min(step, shape[0] - start)
                    piece = np.frombuffer(bytearray(stream.read(count * row_bytes)), dtype)
                    yield as_table(piece.reshape(count, *shape[1:]), str(path), types)
                return
    yield as_table(read_numpy(path), str(path), types)


def read_fits(path: Path, types: Types) -> Table:
    """The first table in a FITS file, or else its first image."""
    from astropy.io import fits
    from astropy.table import Table as AstropyTable

    with open_bytes(path) as stream, decoding(path, "FITS"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with fits.open(stream, memmap=False) as units:
            tables = [unit for unit in units if isinstance(unit, fits.BinTableHDU | fits.TableHDU)]
            unit = next((unit for unit in [*tables, *units] if unit.size), None)
            if unit is None and not tables:
                raise InputError("not_a_table", f"{path} holds no table or image.", "Give a FITS table.")
            require_size(unit.size // 8 if unit else 0, 1, path)
            content = AstropyTable.read(unit or tables[0]) if tables else unit.data  # type: ignore[union-attr]
            return as_table(content, str(path), types)


def as_table(source: Any, origin: str = "The table", types: Types | None = None) -> Table:
    """An Astropy table, a DataFrame, an array or a mapping of arrays as a `Table`, sharing its memory."""
    if isinstance(source, Table):
        return source
    types = types or Types()
    fields = getattr(getattr(source, "dtype", None), "names", None)
    if isinstance(source, np.ndarray) and not fields:
        return _unnamed(source, origin, types)
    keys = fields or (source if isinstance(source, Mapping) else getattr(source, "columns", None))
    if keys is None:
        hint = "Give an Astropy table, a DataFrame, a structured array or a dict of arrays."
        raise InputTypeError("not_a_table", f"{origin} is a {type(source).__name__}.", hint)
    require_unique(map(str, keys), origin)
    items = {str(key): source[key] for key in keys}
    given = getattr(source, "meta" if hasattr(source, "colnames") else "attrs", None)
    meta = dict(given) if isinstance(given, Mapping) else {}
    arrays = {name: _array(item, name, origin) for name, item in items.items()}
    meta |= {name: array.item() for name, array in arrays.items() if array.ndim == 0}
    units = {name: str(item.unit) for name, item in items.items() if getattr(item, "unit", None) is not None}
    columns = _columns({name: array for name, array in arrays.items() if array.ndim}, origin, types)
    return Table(columns, meta=meta, units=units)


def _array(item: Any, name: str, origin: str) -> Column:
    try:
        array = np.asarray(getattr(item, "unmasked", item))
    except ValueError:
        message = f"{origin} has rows of different lengths in {name!r}."
        raise InputError("wrong_shape", message, "Give one value for each row.") from None
    mask = getattr(item, "mask", None)
    if isinstance(mask, np.ndarray) and mask.any():
        return (
            np.where(mask, np.nan, array)
            if array.dtype.kind in "fiub"
            else np.where(mask, "", array.astype(str))
        )
    return array


def _unnamed(array: Column, origin: str, types: Types) -> Table:
    if array.ndim not in (1, 2):
        hint = "Give (rows, columns), with one row for each draw or record."
        raise InputError("wrong_shape", f"{origin} holds an array of shape {array.shape}.", hint)
    array = _array(array, "the array", origin)
    matrix = array[:, None] if array.ndim == 1 else array
    require_size(len(matrix), matrix.shape[1], origin)
    named = dict(zip(made_up_names(matrix.shape[1]), matrix.T, strict=True))
    return Table(_columns(named, origin, types), named=False)


def _columns(arrays: dict[str, Column], origin: str, types: Types) -> dict[str, Column]:
    pairs = list(_flat_columns(arrays, origin))
    require_unique((name for name, _ in pairs), origin)
    if len({len(column) for _, column in pairs}) > 1:
        shapes = listing(f"{name}: {array.shape}" for name, array in arrays.items())
        message = f"{origin} has columns of different lengths: {shapes}."
        raise InputError("wrong_shape", message, "Give every array one entry for each row.")
    return {name: _typed(name, column, origin, types) for name, column in pairs}


def _flat_columns(arrays: dict[str, Column], origin: str) -> Iterator[tuple[str, Column]]:
    """Split arrays of several dimensions into columns, named by any list of names beside them."""
    key = next((key for key in _NAME_KEYS if key in arrays and arrays[key].dtype.kind in "US"), "")
    labelled = [name for name, array in arrays.items() if key and array.shape[1:] == arrays[key].shape]
    for name, array in arrays.items():
        require_size(len(array), math.prod(array.shape[1:]), origin)
        if labelled and name == key:
            continue
        if array.dtype.names:
            yield from _flat_columns({field: array[field] for field in array.dtype.names}, origin)
        elif labelled[:1] == [name]:
            yield from zip(arrays[key].astype(str).tolist(), array.T, strict=True)
        elif array.ndim == 1:
            yield name, array
        else:
            for index in np.ndindex(array.shape[1:]):
                yield f"{name}[{','.join(map(str, index))}]", array[(slice(None), *index)]


def _typed(name: str, column: Column, origin: str, types: Types) -> Column:
    if column.dtype.kind == "c":
        hint = "Give its real and imaginary parts as two columns."
        raise InputError("not_numeric", f"{origin} has complex numbers in {name!r}.", hint)
    if column.dtype.kind in "fiu" and not types.is_text(name):
        with np.errstate(invalid="ignore", over="ignore"):
            return column.astype(np.float64, copy=False)
    cells = [_cell(item) for item in column.tolist()]
    if column.dtype.kind in "US" and types.is_text(name) is None:
        return text_column(cells) if not _all_numbers(cells) else np.array(cells, dtype=np.float64)
    return types.convert(name, cells, lambda row: f"Row {row + 1} of {origin}")


def _all_numbers(cells: list[str]) -> bool:
    """Whether text is really measurements. Text of digits alone is taken for codes, and stays text."""
    return all(to_number(cell) is not None for cell in cells) and any("." in cell for cell in cells)


def _cell(item: Any) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, float):
        return "" if math.isnan(item) else repr(float(item)).removesuffix(".0")
    return "" if item is None else str(item)
