"""Bring columns of any scale, skew or tail to about unit spread."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, Integers

FARTHEST = 50.0


@dataclass(frozen=True)
class Scaling:
    """Each kept column becomes (asinh((x − origin) / knee) − mean) / sd.

    A small knee makes that a logarithm and a large one a straight line, and it is defined for any x.

    Attributes
    ----------
    kept
        Indices of the columns in use. Every other array has one entry for each.
    step
        The spacing of a column that takes evenly spaced values, such as counts; else 0.
    least, most
        The extremes among the rows that it was fitted to.
    """

    kept: Integers
    origin: Floats
    knee: Floats
    mean: Floats
    sd: Floats
    step: Floats
    least: Floats
    most: Floats

    def scaled(self, values: Floats) -> Floats:
        """From values of the kept columns (n, m) to float32 (m, n)."""
        with np.errstate(over="ignore"):
            scaled = (np.arcsinh((values - self.origin) / self.knee) - self.mean) / self.sd
        return np.ascontiguousarray(scaled.clip(-FARTHEST, FARTHEST).T, np.float32)

    def __call__(self, x: Floats) -> Floats:
        return self.scaled(x[:, self.kept])


def _bend(ordered: Floats) -> tuple[float, float]:
    """The origin and knee for one sorted column: a logarithm if it is skewed, and tame tails if heavy."""
    ranks = (np.array([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1]) * (len(ordered) - 1)).round().astype(int)
    least, low, lower, median, upper, high, most = ordered[ranks]
    if least >= 0 and high - median > 2 * (median - low) and least < 0.5 * max(median, high / 10):
        smallest = ordered[ordered > 0][0]
        return 0.0, max(smallest if least > 0 else 2 * smallest, 1e-12 * high)
    spread = upper - lower or np.median(np.abs(ordered[ordered != median] - median))
    if high - low > 12 * spread:
        return median, spread
    return median, (high - low or spread) * (1 if most - least > 5 * (high - low) else 100)


def _step(ordered: Floats) -> float:
    """The spacing of a sorted column's values if they lie on a grid and repeat, else 0."""
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 0]
    multiples = gaps[gaps < 100 * gaps.min()] / gaps.min()
    on_grid = len(gaps) < 0.7 * len(ordered) and np.abs(multiples - multiples.round()).max() < 0.02
    return float(gaps.min()) if on_grid and len(multiples) > 0.5 * len(gaps) else 0.0


def _describe(column: Floats) -> tuple[float, ...]:
    ordered = np.sort(column, axis=None).astype(float)
    origin, knee = _bend(ordered)
    bent = np.arcsinh(((ordered - origin).clip(-1e200 * knee, 1e200 * knee)) / knee)
    return origin, knee, bent.mean(), bent.std(), _step(ordered), ordered[0], ordered[-1]


def varying_columns(x: Floats) -> Integers:
    """The indices of the columns of x (n, dx) that are not constant."""
    return np.flatnonzero(x.min(axis=0) < x.max(axis=0))


def fit_scaling(x: Floats, kept: Integers, alike: bool = False) -> Scaling:
    """Fit to the kept columns of x (n, dx), none constant; with `alike`, one scaling for them all."""
    columns = [_describe(x[:, kept])] * len(kept) if alike else [_describe(x[:, index]) for index in kept]
    return Scaling(kept, *np.array(columns).reshape(-1, 7).T)
