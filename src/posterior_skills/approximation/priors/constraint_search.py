"""Finding the linear constraints that draws obey."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.priors.constraints import Constraints
from posterior_skills.stats.moments import mean_and_std

SEARCHED_ROWS, SPARE_ROWS = 2000, 10  # The second is how many more rows than columns an equality needs.
# An equality must hold to within so many times the rounding of its terms, and to this share of the spread.
ROUNDING_MARGIN, MAX_RESIDUAL = 4, 2e-3
MAX_WRITTEN_DIGITS, DOUBLE_ROUNDING = 12, 1e-13
SINGLE_DIGITS, SINGLE_ROUNDING = 6, float(np.finfo(np.float32).eps)  # Text of more digits may hold float32.
PLAIN_DECIMALS = (0, 3, 6)  # Coefficients are rounded to the fewest of these that keep the equality.

MAX_PAIRED_COLUMNS, MIN_EDGE_ROWS = 12, 200
# An edge is sharp if this share of the draws lies within so many interquartile ranges of it. The last draws
# of a normal reach over ten times as deep.
EDGE_SHARE, MAX_EDGE_DEPTH = 0.01, 0.05
MIN_EXCLUDED_SHARE, MIN_EXCLUDED_DRAWS = 0.01, 20  # Of the shuffled draws, that an inequality must exclude.


def find_equalities(theta: Floats) -> Constraints | None:
    """The columns of draws (n, D) that are linear functions of earlier ones, if there are any."""
    rows, size = theta[:SEARCHED_ROWS], theta.shape[1]
    if size < 2 or len(rows) < size + SPARE_ROWS:
        return None
    mean, sd = mean_and_std(rows, None)
    if not sd.all():  # A column nearly always has one value.
        return None
    scaled, found, free = (rows - mean) / sd, Constraints.none(size), [0]
    # The diagonal of R is what each column adds to the earlier ones, so most searches end here.
    if np.abs(np.diagonal(np.linalg.qr(scaled, mode="r"))).min() > MAX_RESIDUAL * len(rows) ** 0.5:
        return None
    rounding = np.array([_rounding(column) for column in rows.T])
    for column in range(1, size):
        slopes = np.linalg.lstsq(scaled[:, free], scaled[:, column])[0]
        equality = np.zeros(size + 1)
        equality[free] = np.where(np.abs(slopes) > MAX_RESIDUAL, slopes, 0) / sd[free] * sd[column]
        equality[-1] = mean[column] - equality[:-1] @ mean
        allowed = ROUNDING_MARGIN * (rounding[column] + np.abs(equality[:-1]) @ rounding)
        allowed = min(allowed, MAX_RESIDUAL * sd[column])
        for candidate in [*(equality.round(decimals) for decimals in PLAIN_DECIMALS), equality]:
            if np.abs(theta @ candidate[:-1] + candidate[-1] - theta[:, column]).max() <= allowed:
                found.equalities[column], found.tolerances[column] = candidate, MAX_RESIDUAL * sd[column]
                break
        else:
            free.append(column)
    return _with_simplices(replace(found, free=np.array(free)), theta) if len(free) < size else None


def _rounding(values: Floats) -> float:
    """How far the values may have been moved by being written with few digits, or as float32."""
    largest = float(np.abs(values).max())
    decades = 10.0 ** np.floor(np.log10(np.abs(values).clip(largest * DOUBLE_ROUNDING, None)))
    mantissas = values / decades
    for digits in range(MAX_WRITTEN_DIGITS):
        if np.abs(mantissas - mantissas.round(digits)).max() < DOUBLE_ROUNDING:
            written = float(decades.max()) * 10.0**-digits
            return written if digits < SINGLE_DIGITS else max(written, largest * SINGLE_ROUNDING)
    with np.errstate(over="ignore"):
        return largest * (SINGLE_ROUNDING if (values == values.astype(np.float32)).all() else DOUBLE_ROUNDING)


def _with_simplices(found: Constraints, theta: Floats) -> Constraints:
    """Three or more continuous parts that are never negative and have a fixed sum are a simplex."""
    simplex, tolerances, totals = found.simplex.copy(), found.tolerances.copy(), list[float]()
    for column, equality in enumerate(found.equalities):
        others = np.flatnonzero(equality[:-1])
        parts = np.append(others, column)
        is_sum = len(others) > 1 and (equality[others] == -1).all() and (simplex[parts] < 0).all()
        if is_sum and theta[:, parts].min() >= 0 and (theta[:, parts] % 1).any():
            simplex[parts], tolerances[parts] = len(totals), MAX_RESIDUAL * equality[-1]
            totals.append(equality[-1])
    return replace(found, simplex=simplex, totals=np.array(totals), tolerances=tolerances)


def find_inequalities(theta: Floats, eligible: Booleans, rng: np.random.Generator) -> Floats:
    """Rows for `Constraints.inequalities`: the straight edges, in pairs of columns, at which draws stop.

    Such are an order, and the sides of a triangle. An edge counts if the draws crowd right up to it, and
    many would lie beyond it if the columns were independent.
    """
    columns, size = np.flatnonzero(eligible), theta.shape[1]
    found: list[Floats] = []
    if len(theta) >= MIN_EDGE_ROWS and len(columns) <= MAX_PAIRED_COLUMNS:
        shuffled = np.column_stack([rng.permuted(theta, axis=0), np.ones(len(theta))])
        needed = max(MIN_EXCLUDED_SHARE * len(theta), MIN_EXCLUDED_DRAWS)
        for edge in _sharp_edges(theta, columns.tolist()):
            beyond = shuffled @ edge > 0
            if beyond.sum() >= needed:
                found.append(edge)
                shuffled = shuffled[~beyond]
    return np.array(found).reshape(-1, size + 1)


def _sharp_edges(theta: Floats, columns: list[int]) -> Iterator[Floats]:
    """Orders first, since they are exact; then a bound on the total; then the long sides of convex hulls."""
    from scipy.spatial import ConvexHull

    (mean, sd), identity = mean_and_std(theta, None), np.eye(theta.shape[1])
    scaled, pairs = (theta - mean) / sd, list(combinations(columns, 2))
    directions = [sign * (identity[one] - identity[other]) for one, other in pairs for sign in (1, -1)]
    for direction in directions:
        if (theta @ direction).max() <= 0:
            yield from _if_sharp(theta, direction, 0.0)
    if len(columns) > 2:
        yield from _if_sharp(theta, identity[columns].sum(axis=0))
    for pair in pairs:
        hull = ConvexHull(scaled[:, pair], qhull_options="QJ")  # The option lets the draws lie on one line.
        lengths = np.linalg.norm(np.diff(hull.points[hull.simplices], axis=1)[:, 0], axis=1)
        # A side that is shorter than the spread of the draws says little about the direction of an edge.
        for side in np.argsort(-lengths)[: (lengths > 1).sum()]:
            yield from _if_sharp(theta, hull.equations[side, :2] / sd[list(pair)] @ identity[list(pair)])


def _if_sharp(theta: Floats, direction: Floats, limit: float | None = None) -> Iterator[Floats]:
    """The inequality direction · theta ≤ limit, which by default is as tight as the draws allow."""
    along = theta @ direction
    limit = float(along.max()) if limit is None else limit
    inner, lower_quartile, upper_quartile = np.quantile(along, [1 - EDGE_SHARE, 0.25, 0.75])
    spread = upper_quartile - lower_quartile
    if limit - inner < MAX_EDGE_DEPTH * spread:
        yield np.append(direction, -limit) / spread
