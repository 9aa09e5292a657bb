"""Whether draws were stored with enough digits to show their spread."""

from decimal import Decimal

import numpy as np

from posterior_skills.aliases import Booleans, Floats

_ROWS_TO_LOOK_AT, _COLUMNS_TO_LOOK_AT = 64, 16
_MAX_FEW_VALUES = 12  # A column with more among those rows has several values to a standard deviation.
_MAX_PRINTED_DIGITS = 10  # A number printed with more has lost nothing that a sampler could resolve.
_MIN_PRINTED_DIGITS = 4  # With fewer throughout, the numbers are scores or counts, and were not rounded.
_SINGLE_DIGITS = 7
# Rounding to steps of q adds q²/12 to the variance: 4% to the width at q = σ, and without limit beyond.
_MAX_STEP = 1.0
_MIN_STEPS_IN_WEIGHT = 10


def lost_precision(columns: Floats, std: Floats) -> Booleans:
    """Which of the columns, (d, n), were rounded so coarsely that their spread is not known.

    The digits that were kept are told from the table as a whole. A constant column counts if it needs nearly
    all of them: 0.5 is a fixed value, but 3.52475 among numbers of six digits may only seem to be one.

    >>> other = np.array([0.123456, -1.23456, 0.654321])
    >>> columns = np.array([other, [2459000.0] * 3, [0.5] * 3, [1.0, 2.0, 2.0]])
    >>> lost_precision(columns, columns.std(axis=1)).tolist()
    [False, True, False, False]
    """
    sample = np.sort(columns[:, :: max(columns.shape[1] // _ROWS_TO_LOOK_AT, 1)], axis=1)
    distinct = (sample[:, 1:] != sample[:, :-1]).sum(axis=1) + 1
    is_finite = np.isfinite(sample).all(axis=1) & np.isfinite(std)
    is_suspect = is_finite & (distinct <= min(_MAX_FEW_VALUES, max(sample.shape[1] // 2, 2)))
    lost = np.zeros(len(columns), dtype=bool)
    if not is_suspect.any():
        return lost
    varied = np.flatnonzero(is_finite & (std > 0))
    most_varied = varied[np.argsort(-distinct[varied], kind="stable")[:_COLUMNS_TO_LOOK_AT]]
    digits, decimals = _digits_and_decimals(sample[most_varied].ravel())
    for index in np.flatnonzero(is_suspect):
        values, spread = np.unique(sample[index]), float(std[index])
        lost[index] = _lost_in_single(values, spread) or _lost_in_print(values, spread, digits, decimals)
    return lost


def _digits_and_decimals(values: Floats) -> tuple[int, int]:
    """The most significant digits and decimal places that any of the values needs to be written."""
    spelt = [Decimal(str(value)).normalize().as_tuple() for value in values]
    digits = max((len(each.digits) for each in spelt), default=0)
    return digits, max((-int(each.exponent) for each in spelt), default=0)


def _lost_in_single(values: Floats, std: float) -> bool:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if (single != values).any():
        return False
    step = float(np.spacing(np.abs(single).max()))
    if std > 0:
        return step > _MAX_STEP * std
    # Whole numbers that single precision holds exactly are as likely to be doubles.
    is_exact_count = float(values[0]).is_integer() and step <= 1
    return not is_exact_count and _digits_and_decimals(single)[0] >= _SINGLE_DIGITS


def _lost_in_print(values: Floats, std: float, digits: int, decimals: int) -> bool:
    size = float(np.abs(values).max())
    if not _MIN_PRINTED_DIGITS <= digits <= _MAX_PRINTED_DIGITS or decimals <= 0 or not size:
        return False
    own_digits = _digits_and_decimals(values)[0]
    if own_digits > digits:  # This column was printed in a format of its own.
        return False
    last_place = int(np.floor(np.log10(size))) - digits + 1
    if std > 0:
        return bool(10.0 ** max(last_place, -decimals) > _MAX_STEP * std)
    has_lost_its_fraction = last_place >= -1 and own_digits > 1
    # Few posteriors are narrower than a part in ten million, so a constant with more digits is one.
    needs_all_digits = digits <= _SINGLE_DIGITS and own_digits >= max(digits - 1, _MIN_PRINTED_DIGITS + 1)
    return has_lost_its_fraction or needs_all_digits


def share_rounded_away(weights: Floats) -> float:
    """At most how much weight was lost where weights were printed to a few decimal places, and became 0.

    >>> weights = np.geomspace(1, 1e-2, 5000) / 1075
    >>> share_rounded_away(weights), share_rounded_away(weights.round(3)) > 0.05
    (0.0, True)
    """
    zeros, positive = np.count_nonzero(weights == 0), weights[weights > 0]
    if not zeros or not positive.size:
        return 0.0
    step, total = positive.min(), float(positive.sum())
    is_decimal_place = step < 1 and abs(np.log10(step) - round(np.log10(step))) < 1e-6
    if not is_decimal_place or not np.allclose(np.rint(positive / step) * step, positive, rtol=1e-6, atol=0):
        return 0.0
    most = float(zeros * step / 2 / total)
    # Weights that summed to 1 show their loss, unless they are so coarse that rounding up hides it.
    is_fine = np.square(positive).sum() / total > _MIN_STEPS_IN_WEIGHT * step
    if abs(1 - total) < 1e-9 or (is_fine and 1 / 2 < total < 2):
        return min(most, abs(1 - total))
    return most


def rounding_step(values: Floats) -> float:
    """The step to which the largest of a column's values seem to be rounded, as text or as floats.

    >>> rounding_step(np.array([12.3456, 0.123456, 98.7654]))
    0.0001
    """
    sample = values[:: max(len(values) // _ROWS_TO_LOOK_AT, 1)]
    largest = float(np.abs(sample).max())
    with np.errstate(over="ignore"):
        if (sample.astype(np.float32) == sample).all():
            return float(np.spacing(np.float32(largest)))
    digits, _ = _digits_and_decimals(sample)
    return max(10.0 ** (Decimal(largest).adjusted() + 1 - digits), float(np.spacing(largest)))
