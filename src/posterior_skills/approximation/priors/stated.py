"""What the caller said of the prior."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.prior import AxisPrior, Prior


class EarlierRounds(NamedTuple):
    """What a round's prior keeps of the fits before it.

    Attributes
    ----------
    prior_quantiles
        Those of the prior before any cut, (D, k).
    doubts
        The codes of the faults that may have made a region miss some of the posterior.
    """

    prior_quantiles: Floats
    doubts: tuple[str, ...] = ()


class StatedPrior(NamedTuple):
    """What the caller said of the prior.

    Attributes
    ----------
    low, high
        Its bounds, infinite where open.
    density
        The whole prior, if every axis has one.
    axes
        The priors of single columns of theta, where they were given.
    """

    low: Floats
    high: Floats
    density: Prior | None = None
    axes: Mapping[int, AxisPrior] = MappingProxyType({})
    earlier: EarlierRounds | None = None

    @property
    def continuous_columns(self) -> frozenset[int]:
        """The columns that were given a prior in which no value has a probability of its own."""
        if self.density is not None:
            return frozenset(range(len(self.low))) - {
                self.density.free[row] for row in self.density.cell_margins
            }
        return frozenset(
            column for column, axis in self.axes.items() if not (axis.margin and axis.margin.has_cells)
        )
