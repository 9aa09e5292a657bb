"""The draws of one parameter, and the quantiles that every kind of marginal needs."""

from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.distributions import GridDistribution, NormalDistribution
from posterior_skills.posterior.statements.hdi import Intervals
from posterior_skills.posterior.statements.marginal import (
    BinnedDensity,
    Marginal,
    MarginalStatus,
    ProbabilityLevels,
)
from posterior_skills.stats.quantiles import EmpiricalDistribution

_NEAR_BOUND = 0.1  # Of a density's range, which is extended to a bound that is this near. Chosen empirically.
NO_POSITIONS = np.empty(0, dtype=np.intp)  # For draws of which no percentile's row will be asked.


class SampledAxis(NamedTuple):
    """The draws of one parameter.

    Attributes
    ----------
    draws
        Sorted, with their weights, and without missing values.
    effective_size
        How many independent draws they are worth.
    column, chain
        The value and the chain of every row, in the order of the rows.
    """

    draws: EmpiricalDistribution
    axis: AxisSpec
    effective_size: float
    column: Floats
    chain: Integers | None

    def marginal_fields(self, levels: ProbabilityLevels) -> dict[str, Any]:
        """The fields of a `Marginal` that only draws have."""
        rows = self.draws.quantile_positions(levels.percentiles)
        return {"effective_size": self.effective_size, "percentile_rows": rows}

    def part(self, is_kept: Booleans) -> "SampledAxis":
        """The distribution given that a draw is among some of the sorted ones."""
        cumulative = np.concatenate([[0], np.cumsum(np.diff(self.draws.cumulative)[is_kept])])
        share = float(cumulative[-1])
        draws = EmpiricalDistribution(self.draws.values[is_kept], cumulative / share, NO_POSITIONS)
        return self._replace(draws=draws, effective_size=max(self.effective_size * share, 1.0))


class KeyQuantiles(NamedTuple):
    """All the quantiles that a marginal needs, found in one search."""

    far_low: float
    low_tail: float
    lower_quartile: float
    upper_quartile: float
    high_tail: float
    far_high: float
    interval_low: float
    median: float
    interval_high: float
    lower_limit: float
    upper_limit: float
    percentiles: Floats
    limit_level: float

    @classmethod
    def of(
        cls,
        distribution: EmpiricalDistribution | GridDistribution | NormalDistribution,
        levels: ProbabilityLevels,
    ) -> "KeyQuantiles":
        """Those of a distribution, with the requested percentiles and interval."""
        fixed = {
            "far_low": 1e-4,
            "low_tail": 0.01,
            "lower_quartile": 0.25,
            "upper_quartile": 0.75,
            "high_tail": 0.99,
            "far_high": 1 - 1e-4,
            "interval_low": (1 - levels.interval_mass) / 2,
            "median": 0.5,
            "interval_high": (1 + levels.interval_mass) / 2,
            "lower_limit": 1 - levels.limit_level,
            "upper_limit": levels.limit_level,
        }
        values = distribution.quantiles(np.concatenate([list(fixed.values()), levels.percentiles]))
        named = dict(zip(fixed, values[: len(fixed)].tolist(), strict=True))
        return cls(**named, percentiles=values[len(fixed) :], limit_level=levels.limit_level)

    def density_range(
        self, bounds: tuple[float, float], extremes: tuple[float, float]
    ) -> tuple[float, float]:
        """A range with nearly all the probability, out to any bound near it."""
        if self.low_tail < self.high_tail:
            margin = (self.high_tail - self.low_tail) / 2  # Heavier tails would leave the peak no bins.
            low, high = max(self.far_low, self.low_tail - margin), min(self.far_high, self.high_tail + margin)
        else:  # Nearly all the draws are equal.
            low, high = extremes
        near, (lower_bound, upper_bound) = _NEAR_BOUND * (high - low), bounds
        if low - lower_bound <= near:
            low = lower_bound
        if upper_bound - high <= near:
            high = upper_bound
        return low, high

    def marginal(
        self, status: MarginalStatus, regions: Intervals, density: BinnedDensity | None, **fields: Any
    ) -> Marginal:
        """The marginal with these quantiles, and the limit that its status calls for."""
        fields.setdefault("modes", len(regions))
        fields["limit_level"] = self.limit_level
        limit = None
        if status is MarginalStatus.LOWER_LIMIT:
            limit = self.lower_limit
        elif status is MarginalStatus.UPPER_LIMIT:
            limit = self.upper_limit
        interval = (self.interval_low, self.interval_high)
        return Marginal(
            status, self.percentiles, self.median, interval, tuple(regions), limit, density, **fields
        )
