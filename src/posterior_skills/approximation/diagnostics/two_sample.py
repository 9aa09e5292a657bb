"""Two-sample statistics: a classifier's accuracy (C2ST) and the maximum mean discrepancy (MMD)."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.neural.scaling import fit_scaling, varying_columns
from posterior_skills.approximation.neural.training import train_classifier
from posterior_skills.approximation.priors.simulations import Split
from posterior_skills.parallel import one_blas_thread

FOLDS = 5
BLOCKS = 100  # Stretches of neighbouring draws, which are dealt to the folds whole.
CLASSIFIER_STEPS = 500
MAX_C2ST_DRAWS = 10_000  # From each side.
WHITENING_RIDGE = 1e-6  # Axes may be exact functions of each other.
MIN_SQUARED_BANDWIDTH = 1e-6  # The median distance is zero if most draws are copies of one.
MAX_MMD_DRAWS = 1500  # From each side. The kernel matrix grows as the square.


def thinned_rows(size: int, count: int, rng: np.random.Generator) -> Integers:
    """At most `count` of `size` rows, chosen at random and left in their order."""
    return np.sort(rng.choice(size, min(count, size), replace=False))


def _thinned(draws: Floats, count: int, rng: np.random.Generator) -> Floats:
    return draws[thinned_rows(len(draws), count, rng)]


@one_blas_thread()
def c2st(first: Floats, second: Floats, rng: np.random.Generator) -> float:
    """The cross-validated accuracy of a network that tells draws (n, d) from draws (m, d).

    It is 0.5 if they cannot be told apart and 1 if they never overlap (Lopez-Paz and Oquab 2017). Both are
    thinned to the same size, which must be at least `BLOCKS`.
    """
    count = min(len(first), len(second), MAX_C2ST_DRAWS)
    draws = np.vstack([_thinned(first, count, rng), _thinned(second, count, rng)])
    if not len(varying_columns(draws)):
        return 0.5
    points, blocks = _whitened(draws), _blocks(draws, rng)
    labels, correct = np.repeat(np.array([1, -1], np.float32), count), 0
    for fold in range(FOLDS):
        tested = blocks % FOLDS == fold
        for_stopping = blocks % (2 * FOLDS) == (fold + 1) % FOLDS  # Half of the next fold.
        split = Split(rng.permutation(np.flatnonzero(~tested & ~for_stopping)), np.flatnonzero(for_stopping))
        if not tested.any():
            continue
        if not len(split.training) or not len(split.held_out):  # Nearly all rows are copies of a few.
            split = Split(np.arange(len(labels)), np.arange(len(labels)))
        classifier = train_classifier(points, labels, split, CLASSIFIER_STEPS, rng)
        (log_odds,) = classifier.outputs(points[:, tested])
        correct += int(((log_odds > 0) == (labels[tested] > 0)).sum())
    return correct / len(labels)


def _whitened(draws: Floats) -> Floats:
    """Rows (n, d) as scaled and decorrelated columns (m, n), constant axes left out."""
    points = fit_scaling(draws, varying_columns(draws))(draws)
    root = np.linalg.cholesky(
        points @ points.T.astype(float) / len(draws) + WHITENING_RIDGE * np.eye(len(points))
    )
    return np.linalg.solve(root, points).astype(np.float32, order="C")


def _blocks(draws: Floats, rng: np.random.Generator) -> Integers:
    """A block for each row of two stacked sets of equal size.

    Neighbouring rows share a block, and so do copies. Else a classifier would recognise a chain's draws in
    the test fold from their near twins in training.
    """
    half = len(draws) // 2
    by_position = rng.permutation(BLOCKS)[np.tile(np.arange(half) * BLOCKS // half, 2)]
    _, first_rows, which = np.unique(draws, axis=0, return_index=True, return_inverse=True)
    first_copy = first_rows[which.ravel()]
    return by_position[first_copy]


def mmd_squared(first: Floats, second: Floats, rng: np.random.Generator) -> float:
    """The unbiased squared maximum mean discrepancy (Gretton et al. 2012), which may be slightly negative.

    The kernel is exp(−r² / 2ℓ²) on axes of unit pooled spread, with ℓ the median distance between draws.
    """
    first, second = _thinned(first, MAX_MMD_DRAWS, rng), _thinned(second, MAX_MMD_DRAWS, rng)
    pooled, count = np.vstack([first, second]), len(first)
    pooled = (pooled - pooled.mean(axis=0)) / (pooled.std(axis=0) + 1e-300)
    half_norms = (pooled**2).sum(axis=1) / 2
    exponents = pooled @ pooled.T  # Becomes −r² / 2, in place.
    exponents -= half_norms
    exponents -= half_norms[:, None]
    off_diagonal = exponents[::3, 1::3]  # A ninth of the pairs is enough for their median.
    exponents /= max(-2 * float(np.median(off_diagonal)), MIN_SQUARED_BANDWIDTH)
    kernel = np.exp(exponents, out=exponents)
    within = _off_diagonal_mean(kernel[:count, :count]) + _off_diagonal_mean(kernel[count:, count:])
    return float(within - 2 * kernel[:count, count:].mean())


def _off_diagonal_mean(kernel: Floats) -> float:
    return float((kernel.sum() - kernel.trace()) / (len(kernel) * (len(kernel) - 1)))
