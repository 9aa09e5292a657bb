"""How two sets of draws differ: a classifier test, a kernel distance, and each margin."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.networks.training import Split, train_classifier
from posterior_skills.approximation.scaling import fit_scaling, varying_columns
from posterior_skills.parallel import one_blas_thread

FOLDS = 5
BLOCKS = 100
CLASSIFIER_STEPS = 500
MOST_CLASSIFIED = 10_000
MOST_PAIRED = 1500


def _thin(draws: Floats, count: int, rng: np.random.Generator) -> Floats:
    """At most `count` random rows, in their order."""
    return draws[np.sort(rng.choice(len(draws), min(count, len(draws)), replace=False))]


def _whitened(draws: Floats) -> Floats:
    """Rows (n, d) as tamed and decorrelated columns (m, n), constant axes left out."""
    points = fit_scaling(draws, varying_columns(draws))(draws)
    root = np.linalg.cholesky(points @ points.T.astype(float) / len(draws) + 1e-6 * np.eye(len(points)))
    return np.linalg.solve(root, points).astype(np.float32, order="C")


def _blocks(draws: Floats, rng: np.random.Generator) -> Integers:
    """A block for each row of two stacked sets of equal size.

    Neighbouring rows share a block, and so do copies. Else a classifier would recognise a chain's draws in
    the test fold from their near twins in training.
    """
    half = len(draws) // 2
    blocks = rng.permutation(BLOCKS)[np.tile(np.arange(half) * BLOCKS // half, 2)]
    _, first, which = np.unique(draws, axis=0, return_index=True, return_inverse=True)
    return blocks[first[which.ravel()]]


@one_blas_thread()
def c2st(first: Floats, second: Floats, rng: np.random.Generator) -> float:
    """The cross-validated accuracy of a network that tells draws (n, d) from draws (m, d).

    It is 0.5 if they cannot be told apart and 1 if they never overlap (Lopez-Paz and Oquab 2017). Both are
    thinned to the same size, of at least `BLOCKS` rows.
    """
    count = min(len(first), len(second), MOST_CLASSIFIED)
    draws = np.vstack([_thin(first, count, rng), _thin(second, count, rng)])
    if not len(varying_columns(draws)):
        return 0.5
    points, blocks, right = _whitened(draws), _blocks(draws, rng), 0.0
    signs = np.repeat(np.array([1, -1], np.float32), count)
    for fold in range(FOLDS):
        tested, stopping = blocks % FOLDS == fold, blocks % (2 * FOLDS) == (fold + 1) % FOLDS
        split = Split(rng.permutation(np.flatnonzero(~tested & ~stopping)), np.flatnonzero(stopping))
        if not tested.any():
            continue
        if not len(split.training) or not len(split.held_out):  # Nearly all rows are copies of a few.
            split = Split(np.arange(len(signs)), np.arange(len(signs)))
        odds = train_classifier(points, signs, split, CLASSIFIER_STEPS, rng).outputs(points[:, tested])[0]
        right += ((odds > 0) == (signs[tested] > 0)).sum()
    return float(right / len(signs))


def mmd_squared(first: Floats, second: Floats, rng: np.random.Generator) -> float:
    """The unbiased squared maximum mean discrepancy (Gretton et al. 2012), which may be slightly negative.

    The kernel is exp(−r² / 2ℓ²) on axes of unit pooled spread, with ℓ the median distance between draws.
    """
    first, second = _thin(first, MOST_PAIRED, rng), _thin(second, MOST_PAIRED, rng)
    pooled, split = np.vstack([first, second]), len(first)
    pooled = (pooled - pooled.mean(axis=0)) / (pooled.std(axis=0) + 1e-300)
    norms = (pooled**2).sum(axis=1)
    kernel = pooled @ pooled.T
    kernel -= norms / 2
    kernel -= norms[:, None] / 2
    kernel /= max(-2 * float(np.median(kernel[::3, 1::3])), 1e-6)
    np.exp(kernel, out=kernel)
    within = sum(
        (k.sum() - k.trace()) / (len(k) * (len(k) - 1))
        for k in (kernel[:split, :split], kernel[split:, split:])
    )
    return float(within - 2 * kernel[:split, split:].mean())


def ks_distances(first: Floats, second: Floats) -> Floats:
    """For each column, the largest gap between the two empirical distribution functions.

    >>> ks_distances(np.array([[0.0], [1.0]]), np.array([[1.0], [2.0]])).tolist()
    [0.5]
    """
    distances = []
    for pair in zip(np.sort(first.T), np.sort(second.T), strict=True):
        below = [np.searchsorted(column, np.concatenate(pair), "right") / len(column) for column in pair]
        distances.append(np.abs(below[0] - below[1]).max())
    return np.array(distances)
