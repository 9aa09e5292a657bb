"""Figures of a summary. Only `selection` loads without matplotlib."""
