"""Pairs of points that lie close together, found without comparing every pair."""

import numpy as np

from posterior_skills.aliases import Floats, Integers

MAX_LEAF = 64


def close_pairs(points: Floats, count: int) -> Integers:
    """Up to `count` pairs (2, k) of the points (d, n), closest first.

    The points are halved along their widest axis again and again, as in a k-d tree, and compared within the
    leaves. So a few of the very closest pairs are missed, and so are a few points.

    >>> close_pairs(np.array([[0.0, 5.0, 9.0, 5.1]]), 1).tolist()
    [[1], [3]]
    """
    halvings = max(int(np.ceil(np.log2(points.shape[1] / MAX_LEAF))), 0)
    size = points.shape[1] >> halvings
    leaves = np.arange(size << halvings)[None]
    for _ in range(halvings):
        members = points[:, leaves]
        along = members[members.std(axis=2).argmax(axis=0), np.arange(len(leaves))]
        leaves = np.take_along_axis(leaves, along.argsort(axis=1), axis=1).reshape(2 * len(leaves), -1)
    members = points[:, leaves].transpose(1, 2, 0)
    members = members - members.mean(axis=1, keepdims=True)
    squares, (first, second) = (members**2).sum(axis=2), np.triu_indices(size, 1)
    distances = (
        squares[:, first] + squares[:, second] - 2 * (members @ members.mT)[:, first, second]
    ).ravel()
    nearest = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
    leaf, pair = np.divmod(nearest[distances[nearest].argsort()], len(first))
    return np.stack([leaves[leaf, first[pair]], leaves[leaf, second[pair]]])
