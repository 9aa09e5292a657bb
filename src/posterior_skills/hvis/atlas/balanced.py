"""The default affinity: capped agreement on the component, less the distance inside a component."""

from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.overlap import BHATTACHARYYA_DIVISOR, min_overlap, root_responsibilities
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.atlas.shortlist import NearestPoints, OverlapTable, ScoredLandmarks
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords

# These were chosen empirically.
_MIN_CATEGORY_VARIANCE = 0.1  # Keeps the distance finite for a category that is pure in each component.
# A value is clipped this far beyond the landmarks, so that other fields still count.
_MAX_SCALES_OUTSIDE = 10
_TAIL_LEVEL, _TAIL_SDS = 0.998, 3.09  # This share of a normal lies within this many standard deviations.


class BalancedAffinity:
    """S(i, j) = Σ_f w_f [max(log s_f, −c) − λ δ_f / 8], against fixed landmarks.

    s_f is the two records' overlap in field f. δ_f is their squared difference over the field's variance
    inside a component; a category is a one-hot vector. Every scale comes from the model and the landmarks,
    never from the records that are scored.
    """

    def __init__(self, model: FieldMixture, landmarks: ScoredRecords, settings: AtlasSettings) -> None:
        self._model = model
        self._landmark_records = landmarks.records
        self._field_weights = settings.weights_of_fields(model)
        self._min_overlap = min_overlap(model, settings)
        column_weights = self._field_weights[model.field_of_column]
        self._column_factors = np.sqrt(settings.within_weight / BHATTACHARYYA_DIVISOR * column_weights)
        values = model.imputed(model.without_sentinels(landmarks.records), landmarks.responsibilities)
        self._centre = values.mean(axis=0)
        self._scale = _within_component_scale(model, values, landmarks.responsibilities)
        self._low = values.min(axis=0) - _MAX_SCALES_OUTSIDE * self._scale
        self._high = values.max(axis=0) + _MAX_SCALES_OUTSIDE * self._scale
        self._landmark_points = self._coordinates(landmarks)

    def scores(self, scored: ScoredRecords) -> Floats:
        """S against every landmark, of shape (n, L)."""
        points, others = self._coordinates(scored), self._landmark_points
        scores = 2 * points @ others.T - (points**2).sum(axis=1)[:, None] - (others**2).sum(axis=1)
        roots = root_responsibilities(self._model, scored.records)
        for field in np.flatnonzero(self._field_weights):
            overlap = roots[:, field] @ self._landmark_roots[:, field].T
            scores += self._field_weights[field] * np.log(np.maximum(overlap, self._min_overlap))
        return np.asarray(scores)

    @property
    def can_shortlist(self) -> bool:
        """Whether there is a distance to shortlist by, and every field is a scalar that can be tabled."""
        return bool(self._column_factors.any()) and self._model.field_count == len(self._model.columns.names)

    def shortlist(self, scored: ScoredRecords, size: int) -> ScoredLandmarks:
        """The `size` nearest landmarks by δ, and S against each, up to a constant for each record."""
        nearest, squared_distances = self._search.nearest(self._coordinates(scored), size)
        log_overlaps = self._overlap_table.log_overlaps(scored.records, nearest)
        return ScoredLandmarks(nearest, log_overlaps - squared_distances)

    @cached_property
    def _landmark_roots(self) -> Floats:
        return root_responsibilities(self._model, self._landmark_records)

    @cached_property
    def _search(self) -> NearestPoints:
        return NearestPoints(self._landmark_points)

    @cached_property
    def _overlap_table(self) -> OverlapTable:
        return OverlapTable(self._model, self._landmark_records, self._field_weights, self._min_overlap)

    def _coordinates(self, scored: ScoredRecords) -> Floats:
        """Points whose squared distance is Σ_f w_f λ δ_f / 8."""
        model = self._model
        values = np.clip(model.imputed(scored.records, scored.responsibilities), self._low, self._high)
        parts = [(values - self._centre) * (self._column_factors[model.numeric_columns] / self._scale)]
        for field in model.categorical_fields:
            codes, known = scored.records[:, field.columns], field.known_codes
            expected = scored.responsibilities.T @ field.probabilities[:, known]
            one_hot = np.where(np.isnan(codes), expected, codes == known)
            gini_impurity = 1 - model.weights @ (field.probabilities**2).sum(axis=1)
            scale = np.sqrt(max(gini_impurity, _MIN_CATEGORY_VARIANCE))
            parts.append(one_hot * (self._column_factors[field.column] / scale))
        return np.hstack(parts)


def _within_component_scale(model: FieldMixture, values: Floats, responsibilities: Floats) -> Floats:
    """Each numeric column's standard deviation inside a component, or the one its tail implies if wider.

    A column that is nearly always zero has a tiny deviation, and would swamp all the others whenever it is
    not. For a normal column the two agree.
    """
    means, variances = model.numeric_moments
    deviations = np.sort(np.abs(values - responsibilities.T @ means), axis=0)
    from_tail = deviations[int(_TAIL_LEVEL * (len(values) - 1))] / _TAIL_SDS
    return np.asarray(np.maximum(np.sqrt(model.weights @ variances), from_tail))
