"""The chosen statistics of x, with a robust linear estimate of theta from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.network import with_ones
from posterior_skills.approximation.neural.regression import ridge
from posterior_skills.approximation.neural.summaries.groups import GridStatistics, ScaledGrid
from posterior_skills.approximation.neural.summaries.neighbours import SimulationBank, fit_neighbours
from posterior_skills.approximation.neural.summaries.reduction import Reduction, fit_reduction
from posterior_skills.approximation.neural.summaries.selection import (
    Standardisation,
    fit_standardisation,
    promising_groups,
    select_groups,
)
from posterior_skills.stats.principal import noise_edges, principal_components

# The groups that need no layout.
LINEAR, COMPONENTS, NEIGHBOURS, GAPS = "linear", "components", "neighbours", "gaps"
MAX_COMPONENTS, MIN_COMPONENTS, LEADING_COMPONENTS = 192, 8, 24
SELECTION_ROWS, SELECTION_CELLS, MIN_SELECTION_ROWS = 3000, 2_000_000, 1600
BLOCK_CELLS, MAX_BLOCK_ROWS = 130_000, 400  # Of x at once, so that its levels of smoothing stay in the cache.
GLIMPSE_ROWS = 300
GAP_BLOCKS = 12  # The share of gaps is counted in so many stretches of x.


@dataclass(frozen=True)
class Summariser:
    """How to compute the groups of statistics in `names`.

    Attributes
    ----------
    components
        The principal directions (k, m) of the scaled columns, largest first.
    linear
        The least-squares map from those components and a one to theta.
    """

    names: tuple[str, ...]
    grid: ScaledGrid
    components: Floats
    linear: Floats
    neighbours: SimulationBank
    standardisation: Standardisation
    reduction: Reduction

    @property
    def led_by_peaks(self) -> bool:
        """Whether the best group is one of peaks or tones. The entries of x are then not repeated trials."""
        kind, _, subject = self.names[0].partition(":")
        return kind.startswith(("maxima", "minima", "tones")) and subject.isdigit()

    @property
    def uses_spectrum(self) -> bool:
        """Whether the power by frequency, or the autoregression that it implies, tells of theta."""
        return any(name.startswith(("bands:", "autoregression:")) for name in self.names)

    def __call__(self, x: Floats, columns_of: Callable[[Floats], Floats]) -> Floats:
        """The standardised statistics (m, n) of rows of x, given the function that scales and fills them."""
        return self.reduced(np.vstack(self.groups(x, columns_of)))

    def reduced(self, statistics: Floats) -> Floats:
        """The same, from the groups stacked. The count of entries sets the width, so it is passed on."""
        statistics = self.standardisation(statistics)
        passed_on = statistics[len(statistics) - (GAPS in self.names) :]
        return np.vstack([self.reduction(statistics), passed_on])

    def groups(self, x: Floats, columns_of: Callable[[Floats], Floats]) -> list[Floats]:
        """Each group, (statistics, n)."""
        size = int(np.clip(BLOCK_CELLS // x.shape[1], 8, MAX_BLOCK_ROWS))
        blocks = [self._block(x[first : first + size], columns_of) for first in range(0, len(x), size)]
        return [np.concatenate(group).T for group in zip(*blocks, strict=True)]

    def _block(self, x: Floats, columns_of: Callable[[Floats], Floats]) -> list[Floats]:
        groups: dict[str, Floats] = {}
        if {LINEAR, COMPONENTS, NEIGHBOURS} & set(self.names):
            components = self.components @ columns_of(x)
            groups[LINEAR] = (self.linear @ with_ones(components)).T
            groups[COMPONENTS] = components[:LEADING_COMPONENTS].T
            if NEIGHBOURS in self.names:
                groups[NEIGHBOURS] = self.neighbours(components[: len(self.neighbours.directions)])
        if GAPS in self.names:
            groups[GAPS] = _gap_shares(x)
        if on_grid := [name for name in self.names if name not in groups]:
            statistics = GridStatistics(self.grid, x, on_grid)
            groups |= {name: statistics[name] for name in on_grid}
        return [groups[name] for name in self.names]


def _gap_shares(x: Floats) -> Floats:
    gaps = np.isnan(x)
    shares = [part.mean(axis=1) for part in np.array_split(gaps, min(GAP_BLOCKS, x.shape[1]), axis=1)]
    return np.column_stack([*shares, np.log1p((~gaps).sum(axis=1))])


def fit_summariser(
    points: Floats,
    x: Floats,
    columns: Floats,
    grid: ScaledGrid,
    columns_of: Callable[[Floats], Floats],
    has_gaps: bool,
) -> tuple[Summariser, Floats]:
    """Fit to standardised theta (d, n), rows of x (n, dx), and their scaled and filled columns (m, n).

    The statistics of those rows are returned too, as they would be had the regression not seen them.
    """
    count = points.shape[1]
    directions, variances = principal_components(columns, min(MAX_COMPONENTS, max(count // 8, 1)))
    components = directions @ columns
    # Neighbours are found on the components that rise above the noise.
    noise = max(len(columns) - variances.sum(), 0) / max(len(columns) - len(variances), 1) or variances[-1]
    informative = max(np.count_nonzero(variances > noise * noise_edges(*columns.shape)[1]), MIN_COMPONENTS)
    regression = ridge(components, points)
    summariser = Summariser(
        names=(LINEAR, COMPONENTS, NEIGHBOURS, *grid.group_names()),
        grid=grid,
        components=directions,
        linear=regression.coefficients.astype(np.float32),
        neighbours=fit_neighbours(points, components[:informative]),
        standardisation=Standardisation(np.empty(0), np.empty(0)),
        reduction=Reduction(np.empty(0), np.empty(0), np.empty(0)),
    )
    rows = slice(int(np.clip(SELECTION_CELLS // x.shape[1], MIN_SELECTION_ROWS, SELECTION_ROWS)))
    groups = _named_groups(summariser, summariser.names, x[rows], columns_of)
    groups[LINEAR] = (points - regression.residuals)[:, rows]  # As it would be for new simulations.
    names = select_groups(points[:, rows], groups)
    glimpsed = _named_groups(summariser, grid.view_group_names(), x[:GLIMPSE_ROWS], columns_of)
    if promising := promising_groups(points[:, rows], [groups[name] for name in names], glimpsed):
        groups = {name: groups[name] for name in names} | _named_groups(
            summariser, promising, x[rows], columns_of
        )
        names = select_groups(points[:, rows], groups)
    summariser = _only(summariser, [*names, GAPS] if has_gaps else names)
    groups = _named_groups(summariser, summariser.names, x, columns_of)
    standardisation = fit_standardisation(np.vstack(list(groups.values())))
    if LINEAR in groups:
        groups[LINEAR] = points - regression.residuals
    statistics = np.vstack(list(groups.values()))
    reduction = fit_reduction(points, standardisation(statistics))
    summariser = replace(summariser, standardisation=standardisation, reduction=reduction)
    return summariser, summariser.reduced(statistics)


def _named_groups(
    summariser: Summariser, names: Sequence[str], x: Floats, columns_of: Callable[[Floats], Floats]
) -> dict[str, Floats]:
    return dict(zip(names, replace(summariser, names=tuple(names)).groups(x, columns_of), strict=True))


def _only(summariser: Summariser, names: Sequence[str]) -> Summariser:
    """Without the simulations, if no chosen group needs them."""
    neighbours = summariser.neighbours
    if NEIGHBOURS not in names:
        neighbours = SimulationBank(neighbours.directions[:0, :0], neighbours.points[:0])
    return replace(summariser, names=tuple(names), neighbours=neighbours)
