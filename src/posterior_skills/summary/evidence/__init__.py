"""The Bayesian evidence of a run."""
