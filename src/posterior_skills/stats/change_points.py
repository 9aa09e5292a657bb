"""The step of binary segmentation: where a series most plainly changes its mean."""

import numpy as np

from posterior_skills.aliases import Floats


def best_cut(values: Floats, min_rows: int) -> tuple[float, int]:
    """The most that one cut lowers the sum of squares of (n, d) values, and the row that it comes before.

    Each side keeps at least `min_rows`. Too short a series gives (0, 0).

    >>> best_cut(np.repeat([0.0, 1.0], 4)[:, None], 2)
    (2.0, 4)
    """
    count = len(values)
    sizes = np.arange(min_rows, count - min_rows + 1)
    if not len(sizes):
        return 0.0, 0
    sums = np.cumsum(values - values.mean(axis=0), axis=0)[sizes - 1]
    gains = (sums**2).sum(axis=1) * count / (sizes * (count - sizes))
    return float(gains.max()), int(sizes[gains.argmax()])
