"""Whether files hold a sampler's draws, for the operations that take plain records too."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from posterior_skills.io.files import open_bytes
from posterior_skills.io.samplers.contents import has_sampler_columns
from posterior_skills.io.samplers.detect import declared_format
from posterior_skills.io.samplers.paths import chain_files
from posterior_skills.io.signatures import NUMPY, is_json, is_json_lines
from posterior_skills.io.tables import iter_table
from posterior_skills.io.tables.streams import first_bytes

_ROWS_TO_LOOK_AT = 200


def files_hold_draws(paths: Sequence[Path]) -> bool:
    """Whether the first of the files says so. A guess from the pattern of its numbers does not count."""
    path = chain_files(paths)[0]
    format = declared_format(path)
    if format == "hdf5_table":
        from posterior_skills.io.samplers.hdf5_table import load

        return has_sampler_columns(load(path))
    if format not in (None, "table"):
        return True
    head = first_bytes(path)
    if head.startswith(NUMPY[0]):
        return _npy_dimensions(path) == 3 or _first_rows_are_draws(path)
    if head.startswith(NUMPY) or (is_json(path, head) and not is_json_lines(path, head)):
        from posterior_skills.io.jsonio import read_json
        from posterior_skills.io.numpy_files import read_numpy
        from posterior_skills.io.samplers.arrays import holds_matrix_of_draws

        content = read_numpy(path) if head.startswith(NUMPY) else read_json(path)
        if isinstance(content, dict) and holds_matrix_of_draws(content):
            return True
    return _first_rows_are_draws(path)


def _npy_dimensions(path: Path) -> int | None:
    """None for a header that only the table's loader can read, or explain."""
    with open_bytes(path) as stream:
        try:
            np.lib.format.read_magic(stream)
            return len(np.lib.format.read_array_header_1_0(stream)[0])
        except Exception:  # A damaged header can raise any kind.
            return None


def _first_rows_are_draws(path: Path) -> bool:
    with closing(iter_table(path, _ROWS_TO_LOOK_AT)) as chunks:
        return has_sampler_columns(next(chunks))
