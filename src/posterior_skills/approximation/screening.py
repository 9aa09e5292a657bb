"""Rank tests of how the columns of x depend on theta: not at all, or all alike."""

from statistics import NormalDist

import numpy as np

from posterior_skills.aliases import Booleans, Floats

FALSE_ALARMS = 0.02  # Expected irrelevant columns kept, per test.
FEWEST_DROPPED = 4  # A few idle columns cost a network less than one wrongly dropped.
MOST_PAIRED = 300


def _standardised(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    scaled: Floats = centred / (centred.std(axis=1, keepdims=True) + 1e-9)
    return scaled


def _ranks(rows: Floats) -> Floats:
    """Each row's mid-ranks, standardised."""
    ranks = np.empty(rows.shape, np.float32)
    for rank, row in zip(ranks, rows, strict=True):
        _, which, counts = np.unique(row, return_inverse=True, return_counts=True)
        rank[:] = (np.cumsum(counts) - counts / 2)[which]
    return _standardised(ranks)


def _orthonormal(rows: Floats) -> Floats:
    """Uncorrelated rows of unit variance with the same span."""
    rows = _standardised(rows)
    power, directions = np.linalg.eigh(rows @ rows.T / rows.shape[1])
    kept = power > 1e-3
    basis: Floats = (directions[:, kept] / np.sqrt(power[kept])).T @ rows
    return basis


def _surprise(chi_square: Floats, freedom: int) -> Floats:
    """A chi-square as a normal deviate (Wilson and Hilferty 1931)."""
    variance = 2 / (9 * freedom)
    deviate: Floats = (np.cbrt(chi_square / freedom) - 1 + variance) / variance**0.5
    return deviate


def _threshold(tests: int) -> float:
    return -NormalDist().inv_cdf(FALSE_ALARMS / tests)


def _theta_bases(theta: Floats) -> list[Floats]:
    """Functions of theta: straight lines, then parabolas too, then waves and products of pairs too."""
    ranks = _ranks(theta)
    first, second = np.triu_indices(min(len(ranks), 12), 1)
    waves = [wave(order * 0.907 * ranks) for order in (2, 3, 4, 6, 8) for wave in (np.sin, np.cos)]
    products = [ranks[first] * ranks[second], (ranks[first] ** 2 - 1) * (ranks[second] ** 2 - 1)]
    families = [ranks], [ranks, ranks**2], [ranks, ranks**2, *products], [ranks, ranks**2, *waves]
    return [_orthonormal(np.concatenate(family)) for family in families]


def _dependence(ranks: Floats, bases: list[Floats]) -> Floats:
    """For each row of ranks, the strongest sign that its level or spread follows one of the bases."""
    surprises = [
        _surprise(((feature @ basis.T) ** 2).sum(axis=1) / ranks.shape[1], len(basis))
        for feature in (ranks, _standardised(ranks**2))
        for basis in bases
    ]
    strongest: Floats = np.max(surprises, axis=0)
    return strongest


def depends_on(values: Floats, causes: Floats) -> bool:
    """Whether any row of values (m, n) clearly depends on causes (d, n)."""
    return bool(_dependence(_ranks(values), _theta_bases(causes)).max() > 5)


def informative_columns(theta: Floats, x: Floats) -> Booleans:
    """Test each varying column of x (m, n) for dependence on theta (d, n).

    A column is kept if its level or spread depends on theta, if its product with another does, or if it
    is correlated with a clearly informative one, whose noise it may then cancel.
    """
    columns, count = x.shape
    if columns <= FEWEST_DROPPED or count < 200:
        return np.ones(columns, bool)
    bases, ranks = _theta_bases(theta), _ranks(x)
    surprise = _dependence(ranks, bases)
    kept: Booleans = surprise > _threshold(columns * 2 * len(bases))
    if (~kept).sum() >= FEWEST_DROPPED and columns <= MOST_PAIRED:
        paired = _pair_surprise(ranks, bases[1])
        kept |= paired > _threshold(columns * columns) + 0.5
        surprise = np.maximum(surprise, paired)
    clear = ranks[surprise > 8]
    if len(clear):
        kept |= np.abs(ranks @ clear.T).max(axis=1) > count**0.5 * (_threshold(columns * len(clear)) + 1)
    if not kept.any() or (~kept).sum() < FEWEST_DROPPED:
        return np.ones(columns, bool)
    # With no gap between the two groups, every column probably informs a little.
    faint = np.median(surprise[~kept]) > 2 and np.median(surprise[kept]) < 6
    return kept | faint


def are_repeats(theta: Floats, x: Floats) -> bool:
    """Whether the columns of x (m, n) all have the same distribution at each theta, as repeated trials do."""
    x = x[:, : max(500, 200_000 // len(x))]
    count = x.shape[1]
    if len(x) < 2 or count < 100:
        return False
    basis = np.concatenate([np.ones((1, count), np.float32), _theta_bases(theta[:, :count])[2]])
    ranks = _ranks(x.reshape(1, -1)).reshape(x.shape)
    for feature in (ranks, ranks**2):
        offsets = feature - feature.mean(axis=0)
        chi_square = ((offsets @ basis.T) ** 2 / (offsets**2 @ basis.T**2 + 1e-9)).sum(axis=1)
        if _surprise(chi_square, len(basis)).max() > 4.5:
            return False
    return True


def _pair_surprise(ranks: Floats, basis: Floats) -> Floats:
    """For each column, the strongest sign that its product with another depends on theta."""
    count, squares = ranks.shape[1], ranks**2
    variances = squares @ squares.T / count - (ranks @ ranks.T / count) ** 2
    chi_square = sum(((ranks * function) @ ranks.T) ** 2 for function in basis) / (count * (variances + 1e-3))
    np.fill_diagonal(chi_square, 0)
    return _surprise(chi_square.max(axis=1), len(basis))
