"""The reference: how ordinary records score under a model that was not fitted to them."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.calibration import ReferenceContext, calibrate
from posterior_skills.hvis.drift.indicators import WatchedQuantities, watched_quantities
from posterior_skills.hvis.drift.score import winsorised_mean
from posterior_skills.hvis.model.em import FINAL_TOLERANCE, run_em
from posterior_skills.hvis.model.fields import TINY_COUNT
from posterior_skills.hvis.model.mixture import DENSITY_DECIMALS, FieldMixture
from posterior_skills.hvis.novelty.order import dependence_gap, dependence_time, folds
from posterior_skills.hvis.novelty.scoring import NoveltyScale

MIN_REFERENCE, MAX_REFERENCE = 4, 10_000

# Refits start from the model, so a few steps do. These were chosen empirically.
_REFIT_STEPS = 20
_FOLD_STEPS, _FOLD_TOLERANCE = 6, 1e-3
# Thinning, chosen empirically: smaller components do not set its rate, and it must leave this many records.
_MIN_COMPONENT_RECORDS, _MIN_THINNED_RECORDS = 10, 30
# It takes a G statistic this many standard deviations above its mean, plus a margin for a χ²'s long tail.
_G_DEVIATIONS, _G_MARGIN = 5, 5


@dataclass(frozen=True, eq=False)
class DriftReference:
    """Ordinary records, and how they score.

    Attributes
    ----------
    records
        The encoded records, in the order of their table. Those of a feed follow each other without gaps.
    log_densities
        Their held-out adjusted log densities, in ascending order.
    score_level
        The mean log density that the drift score is measured from.
    alarm
        What windows of records are tested by.
    novelty
        What single records are judged by.
    """

    records: Floats
    log_densities: Floats
    score_level: float
    alarm: Alarm
    novelty: NoveltyScale


def held_out_reference(model: FieldMixture, records: Floats, context: ReferenceContext) -> DriftReference:
    """The reference from records that the model was not fitted to."""
    watched = _watched(model, _of_allowed_size(records))
    return _reference(
        model, [watched], watched.adjusted_log_density, dependence_gap(watched.records), context
    )


def cross_fitted_reference(
    model: FieldMixture, records: Floats, context: ReferenceContext, rng: np.random.Generator
) -> DriftReference:
    """The reference from records that the model may have been fitted to, wholly or in part.

    A record's optimism is how much higher its log density is under a refit that saw it than under one that
    did not. The model has the share λ of that optimism: 1 if it was fitted to just these records, and 0 if
    to others. On average a refit gains (1 − λ)/2 of the optimism over the model, which gives λ.
    """
    records = _of_allowed_size(records)
    features = model.features(model.without_sentinels(records))
    refit = run_em(model, features, _REFIT_STEPS, FINAL_TOLERANCE).model
    as_given, in_sample = _watched(model, records), _watched(refit, records)
    gap = dependence_gap(records)
    out_of_fold = _out_of_fold(refit, records, gap, rng)

    has_sentinel = model.sentinels(records).any(axis=1)
    density = as_given.adjusted_log_density
    optimism = in_sample.adjusted_log_density - out_of_fold.adjusted_log_density
    optimism[has_sentinel] = 0.0
    gain = (in_sample.adjusted_log_density - density)[~has_sentinel].sum()
    share = float(np.clip(1 - 2 * gain / max(optimism[~has_sentinel].sum(), TINY_COUNT), 0, 1))

    without_optimism = WatchedQuantities(
        records,
        residuals=as_given.residuals + out_of_fold.residuals - in_sample.residuals,
        adjusted_log_density=np.round(density - optimism, DENSITY_DECIMALS),
        component=out_of_fold.component if share > 0.5 else as_given.component,
    )
    corrected = np.round(density - share * optimism, DENSITY_DECIMALS)
    return _reference(model, [as_given, without_optimism], corrected, gap, context)


def in_model_proportions(model: FieldMixture, records: Floats, rng: np.random.Generator) -> Floats:
    """Thin records to the model's weights if they are plainly no random sample, such as a quota of each."""
    responsibilities = model.score(records).responsibilities
    found, expected = responsibilities.sum(axis=1) + TINY_COUNT, len(records) * model.weights
    # For a random sample G is about χ² with K degrees of freedom, so of mean K and variance 2K.
    g_statistic, freedom = 2 * found @ np.log(found / expected), len(found)
    if g_statistic < freedom + _G_DEVIATIONS * np.sqrt(2 * freedom) + _G_MARGIN:
        return records
    shortfall = expected / found
    is_sizeable = found >= min(_MIN_COMPONENT_RECORDS, found.max())
    chance_to_stay = (shortfall / shortfall[is_sizeable].max()) @ responsibilities
    thinned: Floats = records[rng.random(len(records)) < chance_to_stay]
    return thinned if len(thinned) >= _MIN_THINNED_RECORDS else records


def _watched(model: FieldMixture, records: Floats) -> WatchedQuantities:
    return watched_quantities(model, model.score(records))


def _of_allowed_size(records: Floats) -> Floats:
    """Refuse too few records, and cut down too many: a feed to its latest, and any others evenly."""
    if len(records) < MIN_REFERENCE:
        message = f"The reference has {len(records)} records."
        raise InputError("too_few_records", message, "Give a few hundred ordinary records, or more.")
    if len(records) > MAX_REFERENCE and dependence_time(records[-MAX_REFERENCE:]) > 1:
        return records[-MAX_REFERENCE:]
    rows = np.linspace(0, len(records) - 1, min(len(records), MAX_REFERENCE)).astype(int)
    return records.take(rows, axis=0)


def _out_of_fold(
    model: FieldMixture, records: Floats, gap: int, rng: np.random.Generator
) -> WatchedQuantities:
    """Score each record under a refit to the other folds."""
    features = model.features(model.without_sentinels(records))
    residuals = np.empty_like(records)
    density, component = np.empty(len(records)), np.empty(len(records), int)
    for rows, left_out in folds(len(records), gap, rng):
        other_folds = [np.delete(part, left_out, axis=0) for part in features]
        fold = _watched(run_em(model, other_folds, _FOLD_STEPS, _FOLD_TOLERANCE).model, records[rows])
        residuals[rows] = fold.residuals
        density[rows] = fold.adjusted_log_density
        component[rows] = fold.component
    return WatchedQuantities(records, residuals, density, component)


def _reference(
    model: FieldMixture,
    scorings: list[WatchedQuantities],
    log_densities: Floats,
    gap: int,
    context: ReferenceContext,
) -> DriftReference:
    """`scorings` are the same records under each assumption about what the model has seen."""
    records = scorings[0].records
    novelty = NoveltyScale.of(model, records, log_densities, gap)
    # A stretch that a feed's folds leave out can fit far worse than the next records will.
    level = winsorised_mean(scorings[0].adjusted_log_density if gap else novelty.log_densities)
    alarm = calibrate(model, scorings, log_densities, context)
    return DriftReference(records, novelty.log_densities, level, alarm, novelty)
