"""Sorting draws, which quantiles and rank statistics both start with."""

import numpy as np

from posterior_skills.aliases import Floats, Integers


def sort_rows(rows: Floats) -> tuple[Floats, Integers]:
    """Each row in ascending order with NaN last, and where its values lie in the flattened input.

    NumPy sorts values several times faster than it sorts indices, so each index rides along in the last bits
    of its value. The few values that this misplaces are then put right, by a sort that is quick on ordered
    input.

    >>> sort_rows(np.array([[3.0, 1.0], [1.0 + 2e-16, 1.0]]))[1]
    array([[1, 0],
           [3, 2]])
    """
    # Measured from one of the values, the keys have as many digits as possible to tell them apart.
    with np.errstate(over="ignore", invalid="ignore"):
        keys = np.subtract(rows, rows[:, :1], order="C", dtype=np.float64)
    if not np.isfinite(keys).all():
        order = flat_order(np.argsort(rows))
        return rows.take(order), order
    order = keys.view(np.int64)  # The same memory, so sorting the keys sorts this too.
    index_bits = (1 << rows.size.bit_length()) - 1
    order &= ~index_bits
    order |= np.arange(rows.size).reshape(rows.shape)
    keys.sort()
    order &= index_bits
    ascending = rows.take(order)
    if (ascending[:, 1:] < ascending[:, :-1]).any():
        mending = flat_order(np.argsort(ascending, kind="stable"))
        return ascending.take(mending), order.take(mending)
    return ascending, order


def flat_order(order: Integers) -> Integers:
    """Turn positions within each row into positions in the flattened array, in place."""
    order[1:] += np.arange(1, len(order))[:, None] * order.shape[1]
    return order
