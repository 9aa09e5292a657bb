"""Opening out funnels, where one parameter sets the width of others. No mixture of normals follows those far.

Each parameter whose width depends on earlier ones is replaced by its standardised residual. The map is
triangular, so its Jacobian is the product of the widths.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.summary.laws import Empirical, Normal

_KNOTS = np.linspace(-3, 3, 13)
_LOG_NOISE = 1.11  # The standard deviation of log |z| for a normal z.
_SIGNIFICANCE = 5.0


class _Rescaling(NamedTuple):
    """A parameter's centre is linear in the `earlier` ones, and its log width in their normal scores."""

    column: int
    earlier: Integers
    centre: Floats
    log_width: Floats


class Straightening(NamedTuple):
    """The map: each parameter's quantiles at `_KNOTS`, (d, knots), and the parameters that it changes."""

    quantiles: Floats
    steps: list[_Rescaling]

    def features(self, points: Floats) -> tuple[Floats, Floats]:
        """The points on a common scale, and their normal scores; each with a last column of ones."""
        middle, ones = len(_KNOTS) // 2, np.ones(len(points))
        spans = self.quantiles[:, -1] - self.quantiles[:, 0]
        scaled = (points - self.quantiles[:, middle]) / np.where(spans > 0, spans, 1)
        scores = [
            np.interp(values, knots, _KNOTS) for values, knots in zip(points.T, self.quantiles, strict=True)
        ]
        return np.column_stack([scaled, ones]), np.column_stack([*scores, ones])

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """The mapped points, and the log of |d old / d new| at each."""
        (scaled, scores), mapped, log_jacobian = self.features(points), points.copy(), np.zeros(len(points))
        for column, earlier, centre, log_width in self.steps:
            widths = scores[:, earlier] @ log_width
            mapped[:, column] = (points[:, column] - scaled[:, earlier] @ centre) * np.exp(-widths)
            log_jacobian += widths
        return mapped, log_jacobian


def find_funnels(points: Floats, weights: Floats, size: float) -> Straightening:
    """The map for draws, (n, d), worth `size` independent ones. It is empty if no width clearly varies."""
    levels = np.cumsum(Normal(0, 1, None).masses(np.concatenate([[-np.inf], _KNOTS])))
    found = Straightening(
        np.array([Empirical.of(values, weights).quantile(levels) for values in points.T]), []
    )
    scaled, scores = found.features(points)
    shares = weights / weights.sum()
    sizes = np.log(np.abs(scaled[:, :-1]) + 1e-12)
    influence = (scores[:, :-1].T * shares) @ (sizes - shares @ sizes)
    np.fill_diagonal(influence, 0)
    order = np.argsort(-np.square(influence).sum(axis=1), kind="stable")
    for place, column in enumerate(order.tolist()):
        earlier = np.append(order[:place], -1)
        centre, log_width = _fit(points[:, column], scaled[:, earlier], scores[:, earlier], shares, size)
        if log_width[:-1].any():
            found.steps.append(_Rescaling(column, earlier, centre, log_width))
    return found


def _fit(
    values: Floats, scaled: Floats, scores: Floats, shares: Floats, size: float
) -> tuple[Floats, Floats]:
    log_width = np.zeros(scores.shape[1])
    for _ in range(4):
        centre = _least_squares(scaled, values, shares * np.exp(-2 * scores @ log_width))
        sizes = np.log(np.abs(values - scaled @ centre) + 1e-12 * np.ptp(values))
        clear = np.abs(_least_squares(scores, sizes, shares)) > _SIGNIFICANCE * _LOG_NOISE / np.sqrt(size)
        clear[-1], log_width = True, np.zeros(len(clear))
        log_width[clear] = _least_squares(scores[:, clear], sizes, shares)
        if not clear[:-1].any():
            break
    return centre, log_width


def _least_squares(design: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = design.T * (weights / weights.sum())
    return np.asarray(np.linalg.lstsq(weighted @ design, weighted @ values, rcond=1e-12)[0])
