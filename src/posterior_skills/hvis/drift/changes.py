"""The size of a change, in terms that an operator knows."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.summary import ReferenceSummary, without_strays
from posterior_skills.hvis.model.mixture import FieldMixture

_CONTRADICTION = 2.0  # Standard errors.
_MIN_RECORDS = 3  # Fewer have no spread or correlation worth stating.


class Change(NamedTuple):
    """What is measured, its value in the reference and in the changed records, and the difference's error."""

    measure: str
    before: float
    after: float
    error: float


def share_change(alarm: Alarm, indicator: int, flags: Booleans) -> Change:
    """That of an indicator's share."""
    before, after, effects = (
        float(alarm.shares.shares[indicator]),
        float(flags.mean()),
        alarm.shares.design_effects,
    )
    effect = float(effects[-1].whole[indicator]) if effects else 1.0
    # A share of 0 or 1 still has an error, so it is taken with one more record of each kind.
    padded = (flags.sum() + 1) / (len(flags) + 2)
    sizes = _Sizes.of(alarm.shares.size, len(flags), effect)
    return Change("share", before, after, sizes.error(before * (1 - before), padded * (1 - padded)))


def field_change(summary: ReferenceSummary, column: int, values: Floats) -> Change | None:
    """That of a field's mean or of its standard deviation, whichever is greater. None if it has no values."""
    mean = float(summary.mean[column])
    return _level_or_spread(summary, column, values - mean, float(summary.sd[column]))


def swing_change(summary: ReferenceSummary, column: int, raw: Floats, adjusted: Floats) -> Change | None:
    """That of a cyclic field as it was recorded, from what the reference has at the same phases.

    A dead sensor is far from its cycle, and would otherwise seem noisy. None if only the phase has changed.
    """
    present = ~np.isnan(without_strays(adjusted))
    raw, cycle, sd = raw[present], (raw - adjusted)[present], float(summary.sd[column])
    error = _Sizes.of(summary.size, len(raw), float(summary.design_effect[column])).error(sd**2, sd**2)
    level = Change("mean", float(summary.mean[column] + cycle.mean()), float(raw.mean()), error)
    spread = Change("sd", math.hypot(sd, cycle.std()), float(raw.std()), error)
    change = max(level, spread, key=lambda each: abs(each.after - each.before))
    return change if abs(change.after - change.before) > _CONTRADICTION * error else None


def residual_change(
    summary: ReferenceSummary, model: FieldMixture, column: int, values: Floats, components: Integers
) -> Change | None:
    """The same within components, for a change that is small beside the distances between them.

    Residuals also move when another field sends records to other components. So there is none if the field as
    a whole is measured well enough to show such a change, and is nearer to having none.
    """
    means, variances = model.moments
    sd, whole_sd = math.sqrt(model.weights @ variances[:, column]), float(summary.sd[column])
    change = _level_or_spread(summary, column, values - means[components, column], sd)
    if change is None or not whole_sd:
        return change
    present = without_strays(values)
    present = present[~np.isnan(present)]
    error = _Sizes.of(summary.size, len(present), float(summary.design_effect[column])).error(
        whole_sd**2, whole_sd**2
    )
    implied, found = change.after - change.before, present.mean() - summary.mean[column]
    if change.measure == "sd":
        implied = math.sqrt(max(whole_sd**2 + change.after**2 - change.before**2, 0)) - whole_sd
        found, error = present.std() - whole_sd, error / math.sqrt(2)
    return None if abs(found - implied) > max(abs(found), _CONTRADICTION * error) else change


def pair_change(alarm: Alarm, pair: int, records: Floats) -> Change | None:
    """That of a pair's correlation, unless one has shifted against the other by more than their scatter."""
    summary, columns = alarm.summary, alarm.indicators.pairs[pair]
    both = np.column_stack([without_strays(records[:, column]) for column in columns.tolist()])
    both = both[~np.isnan(both).any(axis=1)] - summary.mean[columns]
    if len(both) < _MIN_RECORDS or not np.ptp(both, axis=0).all():
        return None
    before, (first_sd, second_sd) = float(summary.correlations[pair]), summary.sd[columns].tolist()
    sizes = _Sizes.of(summary.size, len(both), float(summary.design_effect[columns].min()))
    offsets = both[:, 0] - before * first_sd / second_sd * both[:, 1]
    if abs(offsets.mean()) > offsets.std():
        mean = float(summary.mean[columns[0]])
        error = sizes.error(first_sd**2 * max(1 - before**2, 0), float(offsets.var()))
        return Change("offset", mean, mean + float(offsets.mean()), error)
    after = float(np.corrcoef((both / summary.sd[columns]).T)[0, 1])
    return Change("correlation", before, after, sizes.error((1 - before**2) ** 2, (1 - after**2) ** 2))


class _Sizes(NamedTuple):
    """The effective sizes of the reference and of the changed records."""

    before: float
    after: float

    @classmethod
    def of(cls, before: int, after: int, design_effect: float) -> "_Sizes":
        return cls(max(before / design_effect, 1), max(after / design_effect, 1))

    def error(self, variance_before: float, variance_after: float) -> float:
        return math.sqrt(variance_before / self.before + variance_after / self.after)


def _level_or_spread(summary: ReferenceSummary, column: int, deviations: Floats, sd: float) -> Change | None:
    deviations = without_strays(deviations)
    deviations = deviations[~np.isnan(deviations)]
    if not len(deviations):
        return None
    effect = float(summary.design_effect[column])
    sizes = _Sizes.of(summary.size, len(deviations), effect)
    mean, shift = float(summary.mean[column]), float(deviations.mean())
    spread = float(deviations.std(ddof=1)) if len(deviations) >= _MIN_RECORDS else sd
    # A few dependent records scatter less than their field does, so their spread would understate the error.
    level = Change("mean", mean, mean + shift, sizes.error(sd**2, max(spread, sd if effect > 1 else 0) ** 2))
    # The two parts of the squared Wasserstein distance between normals are the shift's and the spread's.
    if abs(shift) >= abs(spread - sd):
        return level
    return Change("sd", sd, spread, sizes.error(sd**2 / 2, spread**2 / 2))
