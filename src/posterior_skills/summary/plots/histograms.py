"""The histograms of a rank plot."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.weights import normalised_weights


def rank_shares(values: Floats, weights: Floats | None, chain: Integers, bins: int) -> Floats:
    """The share of each chain's weight in each bin of rank, (chains, bins). Chains count from 0.

    Equal values share the ranks that they span, so a discrete parameter that has mixed is flat too.

    >>> rank_shares(np.array([1.0, 2, 3, 4]), None, np.array([0, 0, 0, 1]), bins=2).round(2)
    array([[0.67, 0.33],
           [0.  , 1.  ]])
    """
    count, present = int(chain.max()) + 1, ~np.isnan(values)
    order = np.flatnonzero(present)[np.argsort(values[present])]
    ascending, shares = values[order], normalised_weights(weights, len(values))[order]
    ends = np.append(np.flatnonzero(ascending[1:] != ascending[:-1]) + 1, len(order))
    cumulative = np.concatenate([[0], np.cumsum(shares)[ends - 1]])
    # Each edge of a bin cuts through one run of equal values, of which this much lies below it.
    edges = np.interp(np.linspace(0, cumulative[-1], bins + 1), cumulative, np.arange(len(cumulative)))
    whole = np.minimum(edges.astype(int), len(ends) - 1)
    starts, labels = np.append(0, ends[:-1]), chain[order]
    below, total, done = [], np.zeros(count), 0
    for run, part in zip(whole, edges - whole, strict=True):
        start, end = starts[run], ends[run]
        total, done = total + np.bincount(labels[done:start], shares[done:start], count), start
        below.append(total + part * np.bincount(labels[start:end], shares[start:end], count))
    masses = np.diff(below, axis=0).T
    return np.asarray(masses / np.maximum(masses.sum(axis=1, keepdims=True), np.finfo(float).tiny))
