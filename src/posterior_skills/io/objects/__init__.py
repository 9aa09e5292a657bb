"""Runs from other packages' objects, which are recognised without importing those packages."""
