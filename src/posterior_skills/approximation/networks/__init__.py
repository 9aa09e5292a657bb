"""Conditional density networks in NumPy: their layers, heads, gradients and optimiser."""
