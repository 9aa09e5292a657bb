"""A function of a posterior's draws."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError


def interval_levels(level: float) -> list[float]:
    """The two quantiles of an equal-tailed interval of this probability."""
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError("invalid_level", f"The level is {level!r}.", "Give a probability, such as 0.9.")
    return [(1 - float(level)) / 2, (1 + float(level)) / 2]


@dataclass(frozen=True, eq=False)
class DerivedQuantity:
    """Draws of a derived quantity, (n,) or (n, k), and whether the prior set the posterior's width."""

    samples: Floats
    prior_dominated: bool | None

    def credible_interval(self, level: float) -> tuple[Floats, Floats]:
        """The equal-tailed interval of each column, from linearly interpolated quantiles."""
        low, high = np.quantile(self.samples, interval_levels(level), axis=0)
        return low, high

    def require_prior_dominance(self) -> bool:
        """`prior_dominated`, or RuntimeError if it is unknown."""
        if self.prior_dominated is None:
            raise RuntimeError(
                "Whether the prior dominates is unknown. Pass prior_dominated to the posterior."
            )
        return self.prior_dominated
