"""Expressions over a posterior's axes: derived quantities, probabilities and log weights.

The validator replays strangers' requests, so no text is ever run as Python. `parser` reads it into `terms`,
which can only apply the `functions` listed here to numbers and columns.
"""
