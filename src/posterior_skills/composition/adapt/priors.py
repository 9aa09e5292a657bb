"""A declared prior in the coordinate that its axis is mapped to."""

from collections.abc import Callable

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.adapt.units import Conversion
from posterior_skills.posterior.axes import DeclaredPrior


def mapped_prior(
    prior: DeclaredPrior | None,
    mapping: Callable[[Floats], Floats],
    affine: Conversion | None,
    spaces: tuple[str, str],
) -> DeclaredPrior | None:
    """The same prior after an increasing map between these spaces; None if no family expresses it there."""
    if prior is None:
        return None
    low, high, mean = (
        None if value is None else float(mapping(np.array(value)))
        for value in (prior.low, prior.high, prior.mean)
    )
    family = _mapped_family(prior.family, affine, *spaces)
    if family is None or not np.isfinite([value for value in (low, high, mean) if value is not None]).all():
        return None
    std = prior.std * affine.factor if prior.std and affine else None
    return DeclaredPrior(family, low, high, mean, std)


def _mapped_family(family: str, affine: Conversion | None, old: str, new: str) -> str | None:
    if affine:
        return None if family == "log_uniform" and affine.offset else family
    if family == "log_uniform" and old == "linear" and new in ("log", "log10"):
        return "uniform"
    if family == "uniform" and old in ("log", "log10") and new == "linear":
        return "log_uniform"
    return None
