"""The operations."""

from posterior_skills.approximation.fit import FIT

__all__ = ["FIT"]
