"""Combining independent measurements of the same quantities: the product of their likelihoods, and one prior."""
