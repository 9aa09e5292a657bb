"""Combining independent measurements: the product of their likelihoods, and one prior."""
