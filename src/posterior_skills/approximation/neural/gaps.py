"""Missing entries of x: the numbers that stand for them, the values that fill them, and their patterns."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.priors.simulations import FLOAT32_ROUNDING
from posterior_skills.stats.principal import noise_edges, principal_components

MIN_PLACEHOLDERS = 3  # A value that occurs less often is an outlier.
MAX_PLACEHOLDER_VALUES = 3
MIN_DISTINCT_FOR_SIGN = 10
SCANNED_COLUMNS = 128
MAX_FILLING_RANK, FILLING_STEPS = 24, 8
MAX_EXAMPLES, NEIGHBOURS, COVERED_SHARE = 600, 3, 0.995
MIN_PATTERN_COUNT, MAX_PATTERNS, MAX_COUNT_CLASSES = 30, 16, 12


@dataclass(frozen=True)
class Placeholders:
    """Numbers such as −9999 that a simulator writes where it has no result.

    Attributes
    ----------
    values
        Shape (v,).
    replacements
        What each is read as in each column, (v, dx). That is NaN, or the value itself where it lies among the
        column's others. Where one column has several, such as for "too high" and "too low", each is moved to
        just outside the others, so that they can still be told apart.
    """

    values: Floats
    replacements: Floats

    def __call__(self, x: Floats) -> Floats:
        """Rows of x (n, dx) with their replacements."""
        replaced = x
        for value, replacements in zip(self.values, self.replacements, strict=True):
            # An observation may have passed through single precision.
            slack = FLOAT32_ROUNDING * abs(value)
            found = (x >= value - slack) & (x <= value + slack)
            replaced = np.where(found & (replacements != value), replacements, replaced)
        return replaced


NO_PLACEHOLDERS = Placeholders(np.empty(0), np.empty((0, 0)))


def find_placeholders(x: Floats) -> Placeholders:
    """Values of x (n, dx) that repeat exactly, at an end of some column and detached from the rest of it."""
    ends = np.stack([np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)])
    # The ends that many columns share are the likeliest, and then the largest.
    values, first, repeats = np.unique(ends, return_index=True, return_counts=True)
    suspects = first[np.lexsort((-np.abs(values), -repeats))][:SCANNED_COLUMNS] % x.shape[1]
    found = {value for column in np.unique(suspects) for value in _detached_values(x[:, column])}
    counts = {value: np.count_nonzero(x == value) for value in found}
    commonest = sorted(found, key=lambda value: (-counts[value], value))[:MAX_PLACEHOLDER_VALUES]
    values = np.sort([value for value in commonest if counts[value] >= MIN_PLACEHOLDERS])
    return Placeholders(values, _replacements(x, values)) if len(values) else NO_PLACEHOLDERS


def _replacements(x: Floats, values: Floats) -> Floats:
    real = ~np.isin(x, values)
    low = np.fmin.reduce(x, axis=0, where=real, initial=np.nan).astype(float)
    high = np.fmax.reduce(x, axis=0, where=real, initial=np.nan).astype(float)
    values = values[:, None]
    detached = _are_detached(values, low, high) & ~(low == high) | np.isnan(low)
    occurs = detached & np.stack([(x == value).any(axis=0) for value in values[:, 0]])
    below, above = values < low, values > high
    # The k-th from the others goes k half ranges beyond them.
    steps = np.where(below, -(occurs & below)[::-1].cumsum(axis=0)[::-1], (occurs & above).cumsum(axis=0))
    moved = np.where(below, low, high) + steps * (high - low) / 2
    are_several = occurs & (occurs.sum(axis=0) > 1)
    return np.where(are_several, moved, np.where(detached, np.nan, values))


def _are_detached(values: Floats, low: Floats, high: Floats) -> Booleans:
    """Further from a range than that is wide; or −1 or less, where all of the range is positive or zero."""
    detached: Booleans = np.maximum(low - values, values - high) > high - low
    return detached | ((low >= 0) & (values <= -1))


def _detached_values(column: Floats) -> list[float]:
    """The few values that lie further from all the others than those do from each other."""
    distinct, repeats = np.unique(column[~np.isnan(column)], return_counts=True)
    distinct = distinct.astype(float)
    for count in range(MAX_PLACEHOLDER_VALUES, 0, -1):
        for below in range(count + 1):
            rest = distinct[below : len(distinct) - (count - below)]
            if len(rest) < max(2, count + 1):
                continue
            outer = np.flatnonzero((distinct < rest[0]) | (distinct > rest[-1]))
            detached = _are_detached(distinct[outer], rest[0], rest[-1])
            # Among a few values, such as −1, 0 and 1, a negative one is nothing odd.
            is_plain = (
                len(rest) < MIN_DISTINCT_FOR_SIGN and rest[0] - distinct[0] <= rest[-1] - rest[0] and below
            )
            if detached.all() and not is_plain and (count == 1 or repeats[outer].min() > 1):
                return list(distinct[outer])
    return []


@dataclass(frozen=True)
class Imputer:
    """Fills gaps with their expectation under probabilistic PCA, given the rest of the simulation.

    Attributes
    ----------
    directions, gains
        The leading components (k, m), and the share of each one's variance that is not noise.
    """

    directions: Floats
    gains: Floats

    def __call__(self, columns: Floats) -> Floats:
        """Centred columns (m, n), with no NaN left."""
        incomplete = np.flatnonzero(np.isnan(columns).any(axis=0))
        if not len(incomplete):
            return columns
        gaps, filled = np.isnan(columns[:, incomplete]), np.nan_to_num(columns[:, incomplete])
        for _ in range(FILLING_STEPS):
            np.copyto(filled, (self.directions.T * self.gains) @ (self.directions @ filled), where=gaps)
        columns = columns.copy()
        columns[:, incomplete] = filled
        return columns


def fit_imputer(columns: Floats) -> Imputer:
    """Fit to centred columns (m, n) of like spread, which may have gaps themselves."""
    size, count = columns.shape
    imputer = Imputer(np.empty((0, size), np.float32), np.empty(0, np.float32))
    for _ in range(2 if np.isnan(columns).any() else 1):
        filled = imputer(columns)
        directions, variances = principal_components(filled, min(MAX_FILLING_RANK, (size + 1) // 2))
        rest = float(np.einsum("ij,ij->", filled, filled)) / count - variances.sum()
        noise = max(rest, 0) / max(size - len(variances), 1)
        kept = variances > noise * noise_edges(size, count)[1]
        imputer = Imputer(directions[kept], (1 - noise / variances[kept]).astype(np.float32))
    return imputer


@dataclass(frozen=True)
class GapPatterns:
    """Which entries the simulations lack, and a class for each way of lacking them.

    Attributes
    ----------
    columns
        Those that are missing often enough for a network to learn what that means.
    examples, reach
        The patterns of some simulations, (k, m), and how many entries nearly any of them differs in from its
        nearest neighbours. A pattern that is further from theirs is new.
    patterns
        The commonest patterns over those columns, (p, m). Each is a class.
    count_edges
        The other patterns are classed by how many gaps they have.
    """

    columns: Integers
    examples: Booleans
    reach: int
    patterns: Booleans
    count_edges: Floats

    def cover(self, gaps: Booleans) -> bool:
        """Whether one output (dx,) has no gaps, or such as the networks were trained on."""
        if not gaps.any():
            return True
        if gaps[self.columns].sum() < gaps.sum():
            return False
        return bool(
            _neighbour_distances(gaps[None, self.columns], self.examples, NEIGHBOURS - 1)[0] <= self.reach
        )

    def indicators(self, x: Floats) -> Floats:
        """One where an entry is missing; shape (m, n)."""
        return np.isnan(x[:, self.columns]).T.astype(np.float32)

    def classes(self, x: Floats) -> Floats:
        """A one in the row of each simulation's class; shape (classes, n)."""
        gaps = np.isnan(x[:, self.columns])
        classes = len(self.patterns) + np.searchsorted(self.count_edges, gaps.sum(axis=1))
        for index, pattern in enumerate(self.patterns):
            classes[(gaps == pattern).all(axis=1)] = index
        return np.eye(len(self.patterns) + len(self.count_edges) + 1, dtype=np.float32)[:, classes]


def fit_gap_patterns(x: Floats) -> GapPatterns:
    """Describe the gaps in x (n, dx). There may be none."""
    gaps = np.isnan(x)
    columns = np.flatnonzero(gaps.sum(axis=0) >= min(MIN_PATTERN_COUNT, len(x) / 10))
    gaps = gaps[:, columns]
    if not len(columns):
        return NO_GAPS
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, first, repeats = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    commonest = np.argsort(-repeats, kind="stable")[:MAX_PATTERNS]
    counts, examples = gaps.sum(axis=1), gaps[:MAX_EXAMPLES]
    levels = np.arange(1, MAX_COUNT_CLASSES) / MAX_COUNT_CLASSES
    return GapPatterns(
        columns,
        examples=examples,
        reach=int(np.quantile(_neighbour_distances(examples, examples, NEIGHBOURS), COVERED_SHARE)),
        patterns=gaps[first[commonest[repeats[commonest] >= MIN_PATTERN_COUNT]]],
        count_edges=np.unique(np.floor(np.quantile(counts, levels))) + 0.5,
    )


def _neighbour_distances(patterns: Booleans, examples: Booleans, rank: int) -> Floats:
    """In how many entries each pattern differs from the example of this rank in nearness, from zero."""
    ours, theirs = patterns.astype(np.float32), examples.astype(np.float32)
    distances = ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - 2 * ours @ theirs.T
    return np.asarray(np.sort(distances, axis=1)[:, min(rank, len(examples) - 1)])


NO_GAPS = GapPatterns(np.empty(0, int), np.empty((0, 0), bool), 0, np.empty((0, 0), bool), np.empty(0))
