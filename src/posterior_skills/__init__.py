"""Agent skills for Bayesian posteriors. Every skill's Python API is importable from here."""

from typing import Any

from posterior_skills import catalog

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    return catalog.exported(name)


def __dir__() -> list[str]:
    return sorted([*globals(), *catalog.exports()])
