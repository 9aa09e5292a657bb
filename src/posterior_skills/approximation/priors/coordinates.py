"""The map between parameters and the standardised points that networks and the sampler work with.

Throughout this capability `theta` is in the user's units and in rows, (n, D), and `points` are standardised
and in columns, (..., d, n). Between them lie two steps. The free values, (n, d), are what exact constraints
leave of theta. The scores, (d, n), are those values standardised one by one. The points are the scores,
standardised again if a round has cut the prior to a small region.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.priors.constraints import Constraints
from posterior_skills.approximation.priors.links import MAX_EXPONENT, Link, LinkKind
from posterior_skills.approximation.priors.margins import Margin, scattered
from posterior_skills.approximation.priors.region import Region, turned

MAX_SCORE = 1e12  # Its square fits in float32.
CELL_CLEARANCE = 1e-3  # Of a cell's width. A point any nearer its edge might cross it in float32.


@dataclass(frozen=True, kw_only=True)
class Coordinates:
    """A free value's score is (t − centre) / scale, where t is it or its logarithm, unless it has a margin.

    Attributes
    ----------
    logarithmic, centre, scale
        For each free value, (d,).
    low, high
        The bounds of theta, (D,), infinite where open.
    margins
        By the index of the free value.
    circular
        The free values that are angles and fill a whole turn, so that their two bounds meet.
    """

    logarithmic: Booleans
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    margins: Mapping[int, Margin] = field(default_factory=dict)
    circular: tuple[int, ...] = ()
    constraints: Constraints | None = None
    region: Region | None = None

    @property
    def dimension(self) -> int:
        """How many axes the points have: fewer than theta, if constraints fix some."""
        return len(self.scale)

    @property
    def free(self) -> Integers:
        """The column of theta that each axis of the points stands for."""
        return np.arange(self.dimension) if self.constraints is None else self.constraints.free

    @property
    def discrete(self) -> Booleans:
        """Which axes of the points take only separate values."""
        return np.array([row in self.margins and self.margins[row].discrete for row in range(self.dimension)])

    @cached_property
    def cell_margins(self) -> dict[int, Margin]:
        """The margins in which some value has a probability of its own."""
        return {row: margin for row, margin in self.margins.items() if margin.has_cells}

    @property
    def periodic(self) -> Booleans:
        """The axes of the points along which the two ends of the box meet."""
        if self.region is None:
            return self.score_periods > 0
        return np.asarray((self.score_periods > 0) & (self.region.box == self.score_box).all(axis=1))

    @cached_property
    def score_box(self) -> Floats:
        """The range of the scores, (d, 2)."""
        bounds = np.stack([self.low, self.high])[:, self.free]
        if self.constraints is not None:
            bounds[:, self.constraints.are_shares] = [[0], [1]]
        box = ((log_transformed(bounds, self.logarithmic) - self.centre) / self.scale).T
        for row, margin in self.margins.items():
            box[row] = margin.score_range(*bounds[:, row])
        return box

    @cached_property
    def score_periods(self) -> Floats:
        """The length of a turn in each score, (d,); zero unless it is circular."""
        return np.where(np.isin(range(self.dimension), self.circular), np.diff(self.score_box)[:, 0], 0)

    @cached_property
    def box(self) -> Floats:
        """The range of the points, (d, 2). Constraints or a region may allow only a part of it."""
        box = (
            self.score_box
            if self.region is None
            else (self.region.box - self.region.centre) / self.region.scale
        )
        with np.errstate(over="ignore"):  # A bound that far away is as good as none.
            return box.astype(np.float32)

    def link(self, row: int) -> Link:
        """From a continuous free value to its score."""
        kind = LinkKind.LOG if self.logarithmic[row] else LinkKind.LINEAR
        own = self.margins[row].link if row in self.margins else None
        return own or Link(kind, centre=self.centre[row], scale=self.scale[row])

    def free_values(self, theta: Floats) -> Floats:
        """From theta (n, D) to (n, d)."""
        return theta if self.constraints is None else self.constraints.reduce(theta)

    def scores_of(self, values: Floats, place: Floats | float = 0.5) -> Floats:
        """From free values (n, d) to scores (d, n), at this share of the way through any cell."""
        with np.errstate(over="ignore"):
            scores = ((log_transformed(values, self.logarithmic) - self.centre) / self.scale).T
        for (row, margin), share in zip(self.margins.items(), self._places(place, len(values)), strict=True):
            low, high = margin.cell(values[:, row])
            scores[row] = low + share * (high - low)
        return _into(self.score_box, scores, self.score_periods)

    def _places(self, place: Floats | float, count: int) -> Floats:
        return np.broadcast_to(place, (count, len(self.margins))).T.clip(CELL_CLEARANCE, 1 - CELL_CLEARANCE)

    def values_of(self, scores: Floats) -> Floats:
        """From scores (d, n) to free values (n, d)."""
        values: Floats = scores.T * self.scale + self.centre
        values[:, self.logarithmic] = np.exp(values[:, self.logarithmic].clip(-MAX_EXPONENT, MAX_EXPONENT))
        for row, margin in self.margins.items():
            values[:, row] = margin.to_theta(scores[row].astype(float))
        return values

    def log_slopes(self, values: Floats) -> Floats:
        """log (d score / d value) for each of the free values (n, d)."""
        slopes = np.tile(-np.log(self.scale), (len(values), 1))
        slopes[:, self.logarithmic] -= np.log(values[:, self.logarithmic].clip(np.finfo(float).tiny, None))
        for row, margin in self.margins.items():
            slopes[:, row] = margin.log_slope(values[:, row])
        return slopes

    def to_scores(self, points: Floats) -> Floats:
        """From points (..., d, n) to scores."""
        if self.region is None:
            return points
        return _into(self.score_box, self.region.centre + self.region.scale * points, self.score_periods)

    def from_scores(self, scores: Floats) -> Floats:
        """From scores (d, n) to points, in float32."""
        if self.region is not None:
            scores = (
                _into(self.region.box, scores, self.score_periods) - self.region.centre
            ) / self.region.scale
        return np.ascontiguousarray(scores.clip(-MAX_SCORE, MAX_SCORE), np.float32)

    def to_points(self, theta: Floats, place: Floats | float | None = None) -> Floats:
        """From theta (n, D) to points (d, n), in float32.

        A value that has a cell is put at the share `place` of the way through it. By default the rows are
        scattered evenly through their cells, and in the same way in every call.
        """
        if place is None:
            place = scattered(len(theta), len(self.margins)) if self.margins else 0.5
        return self.from_scores(self.scores_of(self.free_values(theta), place))

    def _unclipped_theta(self, scores: Floats) -> Floats:
        values = self.values_of(scores)
        return values if self.constraints is None else self.constraints.complete(values)

    def to_theta(self, points: Floats) -> Floats:
        """From points (d, n) to theta (n, D); rounding never takes it out of its bounds."""
        return self._unclipped_theta(self.to_scores(points)).clip(self.low, self.high)

    def log_jacobian(self, theta: Floats) -> Floats:
        """What turns a log density of points into one of theta; along a discrete axis, a probability."""
        jacobian: Floats = self.log_slopes(self.free_values(theta)).sum(axis=1)
        if self.constraints is not None:
            jacobian += self.constraints.log_jacobian(theta)
        return jacobian if self.region is None else jacobian - np.log(self.region.scale).sum()

    def contains(self, points: Floats) -> Booleans:
        """Which points (..., d, n) lie in the support."""
        inside: Booleans = np.all((points >= self.box[:, :1]) & (points <= self.box[:, 1:]), axis=-2)
        if self.constraints is None and self.region is None:
            return inside
        return inside & self._allowed(self.to_scores(as_columns(points))).reshape(inside.shape)

    def _allowed(self, scores: Floats) -> Booleans:
        allowed = np.ones(scores.shape[1], bool)
        if self.constraints is not None:
            theta = self._unclipped_theta(scores)
            allowed &= self.constraints.allow(theta)
            # The box holds only the free values to their bounds, and not those of a simplex.
            others = np.setdiff1d(range(len(self.low)), self.free[~self.constraints.are_shares])
            excess = np.abs(theta - theta.clip(self.low, self.high)) - self.constraints.tolerances
            allowed &= (excess[:, others] <= 0).all(axis=1)
        if self.region is not None:
            allowed &= self.region.radii(self.cell_centres(scores), self.score_periods) <= 1
        return allowed

    def cell_centres(self, scores: Floats) -> Floats:
        """Scores (d, n), with each that lies in a cell moved to the middle of it."""
        centres = scores.astype(float)
        for row, margin in self.cell_margins.items():
            centres[row] = margin.cell(margin.to_theta(centres[row])).mean(axis=0)
        return centres

    def admits(self, theta: Floats) -> Booleans:
        """Which rows of theta (n, D) lie in the support."""
        values = self.free_values(theta)
        admitted: Booleans = self.contains(self.to_points(theta, 0.5))
        for row, margin in self.margins.items():
            admitted &= margin.admits(values[:, row])
        if self.constraints is not None:
            admitted &= self.constraints.hold(theta)
        # A margin's scores end with its table, so they do not show a value beyond a bound. An angle has none.
        bounded = self.free[[row for row in self.margins if row not in self.circular]]
        inside = (theta >= self.low) & (theta <= self.high)
        return admitted & inside[:, bounded].all(axis=1) & (values[:, self.logarithmic] > 0).all(axis=1)

    def by_parameter(self, points: Floats) -> Floats:
        """Points (..., d, n) as (..., D, n), with an axis for each parameter that keeps its order."""
        if self.dimension == len(self.low):
            return points
        return _by_columns(lambda columns: self.to_theta(columns).T, points)

    def wrap(self, points: Floats) -> Floats:
        """Points (..., d, n), with each angle brought into the box."""
        return _into(self.box, points, np.where(self.periodic, np.diff(self.box)[:, 0], 0))

    def snap(self, points: Floats) -> Floats:
        """Points (..., d, n) as a function of theta alone: all in one cell become the same.

        The room that a point mass's cell takes is closed up, so what is smooth in theta stays smooth.
        """
        if not self.cell_margins:
            return points
        snapped, scores = points.copy(), self.to_scores(points)
        for row, margin in self.cell_margins.items():
            along = margin.snapped(scores[..., row, :].astype(float).ravel())
            if self.region is not None:
                along = (along - margin.snapped(self.region.centre[row])) / self.region.scale[row]
            snapped[..., row, :] = along.reshape(snapped[..., row, :].shape)
        return snapped

    def inputs(self, points: Floats) -> Floats:
        """What a network is told of points (..., d, n): `snap`, with indicators and circles."""
        is_split = self.region is not None and self.region.has_local_coordinates
        if not (self.cell_margins or self.periodic.any() or is_split):
            return points
        return _by_columns(self._inputs, points)

    def _inputs(self, points: Floats) -> Floats:
        scores, periodic = self.to_scores(points), self.periodic
        phases = 2 * np.pi * points[periodic] / np.diff(self.box[periodic])
        # On a circle of radius √2, both coordinates have unit variance.
        rows = [self.snap(points)[~periodic], 2**0.5 * np.cos(phases), 2**0.5 * np.sin(phases)]
        rows += [margin.indicators(scores[row].astype(float)) for row, margin in self.cell_margins.items()]
        if self.region is not None and self.region.has_local_coordinates:
            rows.append(
                self.region.rounds[-1].local_coordinates(self.cell_centres(scores), self.score_periods)
            )
        return np.concatenate(rows, dtype=np.float32)


def as_columns(points: Floats) -> Floats:
    """Points (..., d, n) side by side, (d, N)."""
    return np.moveaxis(points, -2, 0).reshape(points.shape[-2], -1)


def _by_columns(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """Apply to points (..., d, n) a function from (d, N) to (m, N)."""
    found = function(as_columns(points))
    return np.moveaxis(found.reshape(len(found), *points.shape[:-2], points.shape[-1]), 0, -2)


def _into(box: Floats, scores: Floats, periods: Floats) -> Floats:
    """Add whole turns to each angle, to bring it as near the middle of the box as they can."""
    if not periods.any():
        return scores
    middle = np.where(periods[:, None] > 0, box, 0).mean(axis=1, keepdims=True)
    return np.asarray(middle + turned(scores - middle, periods))


def log_transformed(theta: Floats, logarithmic: Booleans) -> Floats:
    """A copy of theta (n, d) with the logarithm taken of the marked columns; −∞ where not positive."""
    transformed = theta.astype(float)
    with np.errstate(divide="ignore"):
        transformed[:, logarithmic] = np.log(transformed[:, logarithmic].clip(0, None))
    return transformed
