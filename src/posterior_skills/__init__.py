"""Agent skills for Bayesian posteriors."""

__version__ = "0.1.0"
