"""How far a fitted posterior can be trusted, and how two posteriors differ.

A threshold that is given no derivation or source was chosen empirically.
"""
