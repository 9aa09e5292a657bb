"""Bounds and periods that a caller knows and the files do not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.posterior.axes import closed_bounds
from posterior_skills.posterior.kinds import Posterior
from posterior_skills.posterior.names import find
from posterior_skills.posterior.run import SamplerRun

Content = TypeVar("Content", bound=Posterior | SamplerRun)


def declared(
    content: Content,
    bounds: Mapping[str, Sequence[float | None]],
    periods: Mapping[str, float],
    delimiter: str,
) -> Content:
    """The run or posterior with these bounds and periods, by parameter, in place of its own."""
    if not bounds and not periods:
        return content
    axes = list(content.axes)
    keys = [axis.name for axis in axes]
    for index, (name, limits) in zip(find(bounds, keys, delimiter), bounds.items(), strict=True):
        require_shape(
            to_floats(limits, f"The bounds of {name!r}"), (2,), f"The bounds of {name!r}", "Give [low, high]."
        )
        axes[index] = replace(axes[index], bounds=closed_bounds(limits))
    for index, period in zip(find(periods, keys, delimiter), periods.values(), strict=True):
        axes[index] = replace(axes[index], period=float(np.asarray(to_floats(period, "A period")).item()))
    return replace(content, axes=tuple(axes))
