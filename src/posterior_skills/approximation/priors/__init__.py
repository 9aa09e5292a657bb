"""Priors, stated or inferred from draws, and the simulations that were drawn from them."""
