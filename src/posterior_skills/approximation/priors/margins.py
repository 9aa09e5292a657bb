"""One axis of any shape: a continuum, whole numbers, listed values, or point masses beside a continuum.

Networks and the sampler need a continuous coordinate, the score. A value with a probability of its own is
given a cell of scores, over which that probability is spread evenly (dequantisation; Theis et al. 2016,
arXiv:1511.01844). Every score in the cell maps back to exactly that value.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.tables import DensityTable

# A point mass's cell is as dense as the continuum beside it, unless its width would then leave this range.
MIN_CELL_WIDTH, MAX_CELL_WIDTH = 0.1, 3.0
VALUE_TOLERANCE = 1e-5  # Relative. A listed value may have been written with six digits.
MAX_INDICATORS = 12  # With more values than this, their order is taken to mean something.
MAX_SNAPPED_SCORE = 8.0  # A point mass may lie where the link is infinite.
SCATTER_SEED = 0x5CA77E2ED  # Not one that callers choose: the places must be independent of their draws.
MIN_PROBABILITY = 1e-300


@dataclass(frozen=True, eq=False)
class Margin:
    """The scores of one parameter, and their density.

    Attributes
    ----------
    family
        What replies call it.
    link
        From the continuum to its scores, before the cells of smaller values push those up. None if there
        is no continuum.
    step
        If not zero, the continuum stands for this step's multiples, each with the cell that rounds to it.
    values, cells
        The values that have a probability of their own, ascending, (k,), and their cells' edges, (k, 2).
    """

    family: str
    table: DensityTable
    link: Link | None = None
    step: float = 0.0
    values: Floats = field(default_factory=lambda: np.empty(0))
    cells: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def discrete(self) -> bool:
        """Whether it takes only separate values."""
        return self.link is None or self.step > 0

    @property
    def has_cells(self) -> bool:
        """Whether any value has a probability of its own."""
        return self.step > 0 or len(self.values) > 0

    @cached_property
    def _pushed(self) -> Floats:
        """The total width of the first 0, 1, ... k cells."""
        return np.append(0, np.diff(self.cells)[:, 0].cumsum())

    @property
    def _continuum(self) -> tuple[float, float]:
        """The range of the link's scores."""
        return float(self.table.knots[0]), float(self.table.knots[-1] - self._pushed[-1])

    def _nearest(self, theta: Floats) -> Integers:
        return np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, theta)

    def _is_listed(self, theta: Floats) -> Booleans:
        if not len(self.values):
            return np.zeros(theta.shape, bool)
        nearest = self.values[self._nearest(theta)]
        if self.link is None:
            return np.isclose(theta, nearest, rtol=VALUE_TOLERANCE, atol=0)
        with np.errstate(over="ignore"):
            listed: Booleans = (theta == nearest) | (theta == nearest.astype(np.float32))
        return listed

    def admits(self, theta: Floats) -> Booleans:
        """Which values it can take, bounds aside."""
        if self.link is None:
            return self._is_listed(theta)
        return theta % self.step == 0 if self.step else np.ones(theta.shape, bool)

    def cell(self, theta: Floats) -> Floats:
        """The lowest and highest score of each value, (2, n). They are equal in a continuum."""
        if self.link is None:
            return np.asarray(self.cells[self._nearest(theta)].T)
        edges = self.link.forward(np.stack([theta - self.step / 2, theta + self.step / 2]))
        edges = edges.clip(*self._continuum) + self._pushed[np.searchsorted(self.values, theta)]
        listed = self._is_listed(theta)
        edges[:, listed] = self.cells[self._nearest(theta[listed])].T
        return np.asarray(edges)

    def score_range(self, low: float, high: float) -> tuple[float, float]:
        """The scores of the values from `low` to `high`."""
        if self.link is None:
            kept = self.cells[(self.values >= low) & (self.values <= high)]
            return (kept.min(), kept.max()) if len(kept) else (0.0, 0.0)
        if self.link.kind is LinkKind.ANGLE:
            return self.table.knots[0], self.table.knots[-1]
        bounds = np.array([low, high])
        if self.step:
            bounds = np.array([np.ceil(low / self.step), np.floor(high / self.step)]) * self.step
        edges = self.cell(bounds)
        return edges[0, 0], edges[1, 1]

    def _locate(self, scores: Floats) -> tuple[Integers, Booleans]:
        """How many cells start at or below each score, and whether it lies in the last of them."""
        started = np.searchsorted(self.cells[:, 0], scores, side="right")
        return started, scores <= np.append(-np.inf, self.cells[:, 1])[started]

    def to_theta(self, scores: Floats) -> Floats:
        """The value at each score."""
        scores = scores.clip(self.table.knots[0], self.table.knots[-1])
        started, in_cell = self._locate(scores)
        if self.link is None:
            return self.values[started - 1]
        theta = self.link.inverse(scores - self._pushed[started])
        if self.step:
            theta = np.round(theta / self.step) * self.step + 0.0  # Adding zero turns −0 into 0.
        theta[in_cell] = self.values[started[in_cell] - 1]
        return theta

    def log_slope(self, theta: Floats) -> Floats:
        """log (d score / d theta). For a value with a cell, its log width, which gives probabilities."""
        low, high = self.cell(theta)
        log_widths: Floats = np.log((high - low).clip(MIN_PROBABILITY, None))
        return (
            log_widths if self.link is None else np.where(high > low, log_widths, self.link.log_slope(theta))
        )

    def snapped(self, scores: Floats) -> Floats:
        """A coordinate that depends only on the value, and in which cells take no room."""
        if self.link is None:
            return np.asarray(self.cell(self.to_theta(scores)).mean(axis=0))
        linked = self.link.forward(self.to_theta(scores)) + self._pushed[-1] / 2
        return np.asarray(linked.clip(-MAX_SNAPPED_SCORE, MAX_SNAPPED_SCORE))

    def indicators(self, scores: Floats) -> Floats:
        """For each category or point mass, whether each score lies in its cell, (k, n)."""
        count = len(self.values)
        if count > MAX_INDICATORS or (self.link is None and count == 2):
            return np.empty((0, len(scores)))
        started, in_cell = self._locate(scores.clip(self.table.knots[0], self.table.knots[-1]))
        return np.asarray((started == np.arange(1, count + 1)[:, None]) & in_cell, float)

    def standardised(self) -> "Margin":
        """The same distribution, with scores of mean 0 and variance 1."""
        mean, sd = self.table.moments()
        link = self.link and self.link.rescaled(mean, sd)
        return replace(self, table=self.table.rescaled(mean, sd), link=link, cells=(self.cells - mean) / sd)


def scattered(*shape: int) -> Floats:
    """Places in cells, uniform between 0 and 1, and the same in every call."""
    return np.random.default_rng(SCATTER_SEED).random(shape)


def listed_margin(values: Floats, probabilities: Floats, family: str = "discrete") -> Margin:
    """Ascending values with positive probabilities. Their cells are equal, and touch."""
    cells = np.arange(len(values), dtype=float)[:, None] + [0, 1]
    table = DensityTable.normalised(cells.ravel(), np.log(probabilities).repeat(2))
    return Margin(family, table, values=values, cells=cells).standardised()


def with_point_masses(continuum: Margin, values: Floats, probabilities: Floats) -> Margin:
    """Add ascending values to a margin that has none, which keeps the probability that they leave."""
    assert continuum.link is not None
    knots, log_share = continuum.table.knots, np.log1p(-probabilities.sum())
    places = continuum.link.forward(values - continuum.step / 2).clip(knots[0], knots[-1])
    beside = continuum.table.log_density(places) + log_share
    widths = np.exp((np.log(probabilities) - beside).clip(np.log(MIN_CELL_WIDTH), np.log(MAX_CELL_WIDTH)))
    pushed = np.append(0, widths.cumsum())
    cells = np.column_stack([places + pushed[:-1], places + pushed[1:]])
    # Each cell is a step up or down from the continuum and back, which takes four knots.
    at, inside = np.searchsorted(knots, places).repeat(4), np.log(probabilities / widths)
    moved = knots + pushed[np.searchsorted(places, knots, side="right")]
    steps = np.column_stack([beside, inside, inside, beside]).ravel()
    table = DensityTable(
        np.maximum.accumulate(np.insert(moved, at, cells.repeat(2))),
        np.insert(continuum.table.log_heights + log_share, at, steps),
    )
    return Margin("spike_and_slab", table, continuum.link, continuum.step, values, cells).standardised()
