"""The one type of table and its loader, for records, simulations, observations and plain draws."""

from posterior_skills.io.tables.load import iter_table, load_table
from posterior_skills.io.tables.table import Column, Table

__all__ = ["Column", "Table", "iter_table", "load_table"]
