"""Missing entries of x: the numbers that stand for them, the values that fill them, and their patterns."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.stats.principal import noise_edges, principal_components

MIN_PLACEHOLDERS = 3  # A value that occurs less often is an outlier.
MAX_PLACEHOLDER_VALUES = 3
MIN_DISTINCT_FOR_SIGN = 10  # Among so many values, none negative, one repeated negative value stands apart.
SCANNED_COLUMNS = 64
MAX_FILLING_RANK, FILLING_STEPS = 24, 8
MIN_PATTERN_COUNT, MAX_PATTERNS, MAX_COUNT_CLASSES = 30, 16, 12


@dataclass(frozen=True)
class Placeholders:
    """Numbers such as −9999 that a simulator writes where it has no result.

    One counts as such only outside the range, `low` to `high`, of the real values of its column.
    """

    values: Floats
    low: Floats
    high: Floats

    def __call__(self, x: Floats) -> Floats:
        """Rows of x (n, dx) with NaN in their place."""
        if not len(self.values):
            return x
        # Single precision, since an observation may have passed through it.
        with np.errstate(over="ignore"):
            found = np.isin(x.astype(np.float32), self.values.astype(np.float32))
        return np.where(found & ((x < self.low) | (x > self.high)), np.nan, x)


NO_PLACEHOLDERS = Placeholders(np.empty(0), np.empty(0), np.empty(0))


def find_placeholders(x: Floats) -> Placeholders:
    """Values of x (n, dx) that repeat exactly, at an end of some column and detached from the rest of it."""
    ends = np.stack([np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)])
    # The ends that many columns share are the likeliest, and then the largest.
    values, first, repeats = np.unique(ends, return_index=True, return_counts=True)
    suspects = first[np.lexsort((-np.abs(values), -repeats))][: 2 * SCANNED_COLUMNS] % x.shape[1]
    found: set[float] = set()
    for column in np.unique(suspects):
        found.update(_detached_values(x[:, column]))
    values = np.array(sorted(value for value in found if np.count_nonzero(x == value) >= MIN_PLACEHOLDERS))
    if not len(values):
        return NO_PLACEHOLDERS
    real = ~np.isin(x, values)
    low = np.fmin.reduce(x, axis=0, where=real, initial=np.inf)
    return Placeholders(values, low, np.fmax.reduce(x, axis=0, where=real, initial=-np.inf))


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
            distances = np.maximum(rest[0] - distinct[outer], distinct[outer] - rest[-1])
            detached = distances > rest[-1] - rest[0]
            if rest[0] >= 0 and len(rest) >= MIN_DISTINCT_FOR_SIGN and below == 1:
                detached |= distinct[outer] <= -1
            if detached.all() and (count == 1 or repeats[outer].min() > 1):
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
    most
        The most gaps that any but a rare simulation has.
    patterns
        The commonest patterns over those columns, (p, m). Each is a class.
    count_edges
        The other patterns are classed by how many gaps they have.
    """

    columns: Integers
    most: int
    patterns: Booleans
    count_edges: Floats

    def cover(self, gaps: Booleans) -> Booleans:
        """Which rows (n, dx) have no gaps, or only such as the networks were trained on."""
        counts = gaps.sum(axis=1)
        covered: Booleans = (gaps[:, self.columns].sum(axis=1) == counts) & (counts <= self.most)
        return covered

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
    counts = gaps.sum(axis=1)
    levels = np.arange(1, MAX_COUNT_CLASSES) / MAX_COUNT_CLASSES
    return GapPatterns(
        columns,
        most=int(counts.max()),
        patterns=gaps[first[commonest[repeats[commonest] >= MIN_PATTERN_COUNT]]],
        count_edges=np.unique(np.floor(np.quantile(counts, levels))) + 0.5,
    )


NO_GAPS = GapPatterns(np.empty(0, int), 0, np.empty((0, 0), bool), np.empty(0))
