"""The stored model: which key of ``model.json`` and ``model.npz`` holds what.

The keys are fixed for good. An attribute may be renamed by changing the right-hand side of its table.
Version 2 only adds to version 1, so one reader serves both.
"""
