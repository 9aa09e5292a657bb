"""Rank tests of how the columns of x depend on theta: not at all, or all alike.

Each test projects a function of a column's ranks on an orthonormal basis of functions of theta's ranks. The
sum of squares is a chi-square under independence, and is reported as a z-score. Variables are rows here:
theta is (d, n) and x is (m, n).
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats

FALSE_ALARMS = 0.02  # The expected number of irrelevant columns that each kind of test keeps.
MIN_SIMULATIONS = 200  # With fewer, the tests would miss informative columns.
MIN_DROPPED = 4  # A few idle columns cost a network less than one wrongly dropped.
MAX_PAIRED_COLUMNS, MAX_PAIRED_PARAMETERS = 300, 12  # The number of products grows as the square.
HARMONICS = (2, 3, 4, 6, 8)  # Half-periods over a parameter's range.
HALF_PERIOD = 0.907  # The frequency that gives one: π / √12, since standardised ranks span √12.

CLEAR_DEPENDENCE_Z = 5
STRONG_DEPENDENCE_Z = 8
MANY_COLUMNS, DECISIVE_DEPENDENCE_Z = 128, 12
PRODUCT_MARGIN_Z, CORRELATION_MARGIN_Z = 0.5, 1  # Added to the thresholds of those two tests.
WEAK_DEPENDENCE_Z = (2, 6)  # If both groups' median scores lie in this range, no gap separates them.

MIN_PRODUCT_VARIANCE = 1e-3  # The product of two equal yes-or-no columns can be constant.
MIN_BASIS_EIGENVALUE = 1e-3  # A combination of functions with less variance is redundant.
MIN_TRIAL_SIMULATIONS = 100
TRIAL_CELLS, MIN_TRIAL_SUBSAMPLE = 200_000, 500  # How much of x the test for repeated trials reads.
UNLIKE_TRIALS_Z, SHUFFLED_MARGIN_Z = 4.5, 2


class _Bases(NamedTuple):
    """Functions of theta. A small basis has more power, and a large one finds more kinds of dependence."""

    linear: Floats
    quadratic: Floats
    with_products: Floats
    with_harmonics: Floats


def depends_on(values: Floats, causes: Floats) -> bool:
    """Whether any row of values (m, n) clearly depends on causes (d, n)."""
    return bool(_dependence_scores(_ranks(values), _bases(causes)).max() > CLEAR_DEPENDENCE_Z)


def informative_columns(theta: Floats, x: Floats) -> Booleans:
    """Which of the varying columns of x to keep.

    A column is kept if its level or spread depends on theta, if its product with another does, or if it
    is correlated with a strongly informative one, whose noise it may then cancel.
    """
    columns, count = x.shape
    everything = np.ones(columns, bool)
    if columns <= MIN_DROPPED or count < MIN_SIMULATIONS:
        return everything
    bases, ranks = _bases(theta), _ranks(x)
    scores = _dependence_scores(ranks, bases)
    kept: Booleans = scores > _threshold(tests=columns * 2 * len(bases))
    if (~kept).sum() >= MIN_DROPPED and columns <= MAX_PAIRED_COLUMNS:
        product_scores = _product_scores(ranks, bases.quadratic)
        kept |= product_scores > _threshold(tests=columns * columns) + PRODUCT_MARGIN_Z
        scores = np.maximum(scores, product_scores)
    strong = ranks[scores > STRONG_DEPENDENCE_Z]
    if len(strong):
        correlation_scores = np.abs(ranks @ strong.T).max(axis=1) / count**0.5
        kept |= correlation_scores > _threshold(tests=columns * len(strong)) + CORRELATION_MARGIN_Z
    if not kept.any() or (~kept).sum() < MIN_DROPPED:
        return everything
    weak_from, weak_to = WEAK_DEPENDENCE_Z
    if np.median(scores[~kept]) > weak_from and np.median(scores[kept]) < weak_to:
        return everything  # Every column probably informs a little.
    if columns > MANY_COLUMNS and np.median(scores[kept]) < DECISIVE_DEPENDENCE_Z:
        return everything  # Where a few only just pass, many more lie just below.
    return kept


def are_repeated_trials(theta: Floats, x: Floats) -> bool:
    """Whether the columns of x all have the same distribution at each theta."""
    x = x[:, : max(MIN_TRIAL_SUBSAMPLE, TRIAL_CELLS // len(x))]
    columns, count = x.shape
    if columns < 2 or count < MIN_TRIAL_SIMULATIONS:
        return False
    basis = np.concatenate([np.ones((1, count), np.float32), _bases(theta[:, :count]).with_products])
    joint_ranks, observed = _ranks(x.reshape(1, -1)).reshape(x.shape), ~np.isnan(x)
    # Shuffling each simulation's trials shows how large the statistic comes out by chance.
    order = np.random.default_rng(0).random(x.shape).argsort(axis=0)
    shuffled = np.take_along_axis(joint_ranks, order, axis=0), np.take_along_axis(observed, order, axis=0)
    unlikeness = _unlikeness(joint_ranks, observed, basis)
    return unlikeness <= UNLIKE_TRIALS_Z or unlikeness <= _unlikeness(*shuffled, basis) + SHUFFLED_MARGIN_Z


def _unlikeness(ranks: Floats, observed: Booleans, basis: Floats) -> float:
    """Among repeated trials, a column's departure from their mean is unrelated to theta."""
    scores = []
    for moment in (ranks, ranks**2):
        means = (moment * observed).sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
        departures = (moment - means.astype(np.float32)) * observed
        variances = departures**2 @ basis.T**2 + 1e-9
        chi_square = ((departures @ basis.T) ** 2 / variances).sum(axis=1)
        scores.append(_z_score(chi_square, len(basis)).max())
    return float(max(scores))


def _dependence_scores(ranks: Floats, bases: _Bases) -> Floats:
    """For each variable, the strongest sign that its level or spread follows one of the bases."""
    scores = []
    for moment in (ranks, _standardised(ranks**2)):
        for basis in bases:
            chi_square = ((moment @ basis.T) ** 2).sum(axis=1) / ranks.shape[1]
            scores.append(_z_score(chi_square, len(basis)))
    strongest: Floats = np.max(scores, axis=0)
    return strongest


def _product_scores(ranks: Floats, basis: Floats) -> Floats:
    """For each variable, the strongest sign that its product with another follows the basis."""
    count, squares = ranks.shape[1], ranks**2
    variances = squares @ squares.T / count - (ranks @ ranks.T / count) ** 2
    projections = sum(((ranks * function) @ ranks.T) ** 2 for function in basis)
    chi_square = projections / (count * (variances + MIN_PRODUCT_VARIANCE))
    np.fill_diagonal(chi_square, 0)
    return _z_score(chi_square.max(axis=1), len(basis))


def _bases(theta: Floats) -> _Bases:
    ranks = _ranks(theta)
    squares = ranks**2
    first, second = np.triu_indices(min(len(ranks), MAX_PAIRED_PARAMETERS), 1)
    products = [ranks[first] * ranks[second], (squares[first] - 1) * (squares[second] - 1)]
    harmonics = [wave(order * HALF_PERIOD * ranks) for order in HARMONICS for wave in (np.sin, np.cos)]
    return _Bases(
        linear=_orthonormal([ranks]),
        quadratic=_orthonormal([ranks, squares]),
        with_products=_orthonormal([ranks, squares, *products]),
        with_harmonics=_orthonormal([ranks, squares, *harmonics]),
    )


def _standardised(variables: Floats) -> Floats:
    centred = variables - variables.mean(axis=1, keepdims=True)
    scaled: Floats = centred / (centred.std(axis=1, keepdims=True) + 1e-9)
    return scaled


def _ranks(variables: Floats) -> Floats:
    """Each variable's mid-ranks, standardised. A gap gets the middle one."""
    ranks = np.empty(variables.shape, np.float32)
    for row, values in zip(ranks, variables, strict=True):
        observed = np.flatnonzero(~np.isnan(values))
        present = values[observed]
        order = present.argsort()
        ordered = present[order]
        ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered))
        counts = np.diff(ends, prepend=0)
        row[:] = len(ordered) / 2
        row[observed[order]] = np.repeat(ends - counts / 2, counts)
        row -= row.mean()
        row /= row.std() + 1e-9
    return ranks


def _orthonormal(groups: list[Floats]) -> Floats:
    """Uncorrelated variables of unit variance with the same span, less any that are nearly redundant."""
    variables = _standardised(np.concatenate(groups))
    eigenvalues, eigenvectors = np.linalg.eigh(variables @ variables.T / variables.shape[1])
    kept = eigenvalues > MIN_BASIS_EIGENVALUE
    basis: Floats = (eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])).T @ variables
    return basis


def _z_score(chi_square: Floats, freedom: int) -> Floats:
    """A chi-square as a normal deviate (Wilson and Hilferty 1931)."""
    variance = 2 / (9 * freedom)
    deviate: Floats = (np.cbrt(chi_square / freedom) - 1 + variance) / variance**0.5
    return deviate


def _threshold(tests: int) -> float:
    """Bonferroni's, as a z-score."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / tests)
