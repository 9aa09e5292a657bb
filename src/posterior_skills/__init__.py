"""Agent skills for Bayesian posteriors. Every skill's Python API is importable from here."""

from typing import Any

from posterior_skills.contract import registry
from posterior_skills.version import __version__ as __version__


def __getattr__(name: str) -> Any:
    return registry.exported(name)


def __dir__() -> list[str]:
    return sorted([*globals(), *registry.exports()])
