"""The table reader that every skill shares: delimited text, JSON Lines, npy, npz and FITS, gzipped or not."""

from posterior_skills.io.tables.read import iter_table, read_table
from posterior_skills.io.tables.table import Column, Table

__all__ = ["Column", "Table", "iter_table", "read_table"]
