"""Tables in npy, npz and FITS files."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError
from posterior_skills.io.files import decoding, open_bytes
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.objects import object_table
from posterior_skills.io.tables.table import Table, require_size

_NPY_VERSION_1 = b"\x93NUMPY\x01\x00"
_BYTES_PER_PIECE = 2**23


def iter_numpy(path: Path, types: ColumnTypes) -> Iterator[Table]:
    """Successive pieces of an npy file whose rows lie one after another, or else the whole file."""
    with open_bytes(path) as stream, decoding(path, "an npy file"):
        if stream.read(len(_NPY_VERSION_1)) == _NPY_VERSION_1:
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
            row_bytes = dtype.itemsize * math.prod(shape[1:])
            if len(shape) in (1, 2) and shape[0] and row_bytes and not by_column and not dtype.hasobject:
                require_size(1, math.prod(shape[1:]), path)
                step = max(_BYTES_PER_PIECE // row_bytes, 1)
                for start in range(0, shape[0], step):
                    count = min(step, shape[0] - start)
                    piece = np.frombuffer(bytearray(stream.read(count * row_bytes)), dtype)
                    yield object_table(piece.reshape(count, *shape[1:]), types, str(path))
                return
    yield object_table(read_numpy(path), types, str(path))


def read_fits(path: Path, types: ColumnTypes) -> Table:
    """The first table in a FITS file, or else its first image."""
    from astropy.io import fits
    from astropy.table import Table as AstropyTable

    with open_bytes(path) as stream, decoding(path, "FITS"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with fits.open(stream, memmap=False) as units:
            tables = [unit for unit in units if isinstance(unit, fits.BinTableHDU | fits.TableHDU)]
            candidates = [unit for unit in tables or units if unit.size] or tables
            if not candidates:
                raise InputError("not_a_table", f"{path} holds no table or image.", "Give a FITS table.")
            require_size(candidates[0].size // np.float64().nbytes, 1, path)
            content = AstropyTable.read(candidates[0]) if tables else candidates[0].data
            return object_table(content, types, str(path))
