"""Figures of a summary. Only `selection` and `overlays` load without matplotlib."""
