"""Figures of a summary. Importing any module here imports matplotlib."""
