"""The default affinity: capped agreement of field posteriors, less the distance inside a component."""

from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.mixture import Mixture, Reading, softmax
from posterior_skills.hvis.settings import Settings
from posterior_skills.hvis.shortlist import Knots, Lattice

LEAST_IMPURITY = 0.1
"""The least variance of a one-hot category inside a component, which keeps a pure one's distance finite."""


def root_posteriors(model: Mixture, records: Floats) -> Floats:
    """√z^f_k, of shape (n, fields, K): the prior's for a missing value, uniform for an unseen category."""
    logs = model.evidence(records) + np.log(model.weights)[:, None, None]
    for field in model.categorical:
        unseen = field.is_unseen(records[:, field.columns]) > 0
        logs[:, unseen, model.field_of_column[field.columns[0]]] = 0.0
    return np.ascontiguousarray(np.sqrt(softmax(logs)[0]).transpose(1, 2, 0))


def overlap_floor(settings: Settings, fields: int) -> float:
    """The least overlap that a field can have. The cap is off when there is only one field."""
    return (
        1e-300
        if settings.evidence_cap is None or fields == 1
        else max(np.exp(-settings.evidence_cap), 1e-300)
    )


class Balanced:
    """S(i, j) = Σ_f w_f [max(log s_f, −c) − λ δ_f / 8], against fixed landmarks.

    s_f is the overlap of the two records' posteriors from field f alone. δ_f is their squared
    difference over the field's variance inside a component; a category is a one-hot vector. Every
    scale comes from the model and the landmarks, never from the records that are scored.
    """

    def __init__(self, model: Mixture, landmarks: Reading, settings: Settings) -> None:
        self._model = model
        self._weights = settings.weights_of_fields(model)
        self._floor = overlap_floor(settings, len(self._weights))
        self._records = landmarks.records
        self._strength = np.sqrt(settings.within_weight / 8 * self._weights[model.field_of_column])
        values = model.filled(model.tamed(landmarks.records), landmarks.posterior)
        self._centre, self._scale = values.mean(axis=0), _within_scale(model, values, landmarks.posterior)
        self._low, self._high = values.min(axis=0) - 10 * self._scale, values.max(axis=0) + 10 * self._scale
        self._points = self._coordinates(landmarks)

    def scores(self, reading: Reading) -> Floats:
        """S against every landmark, of shape (n, L)."""
        points = self._coordinates(reading)
        scores = (
            2 * points @ self._points.T - (points**2).sum(axis=1)[:, None] - (self._points**2).sum(axis=1)
        )
        roots = root_posteriors(self._model, reading.records)
        for field in np.flatnonzero(self._weights):
            overlap = np.maximum(roots[:, field] @ self._roots[:, field].T, self._floor)
            scores += self._weights[field] * np.log(overlap)
        return np.asarray(scores)

    @property
    def has_shortlist(self) -> bool:
        """Whether there is a distance to shortlist by, and every field is a scalar that can be tabled."""
        return bool(self._strength.any()) and len(self._weights) == self._records.shape[1]

    def shortlist(self, reading: Reading, size: int) -> tuple[Integers, Floats]:
        """The ``size`` nearest landmarks by δ, and S against each up to a constant. ."""
        lattice, knots, table, theirs = self._tables
        nearest, squares = lattice.nearest(self._coordinates(reading), size)
        places = theirs.take(nearest, axis=0)
        places += (knots.codes(reading.records) * (knots.count + 1))[:, None]
        return nearest, np.einsum("nlf->nl", table.take(places)) * self._table_unit - squares

    @cached_property
    def _roots(self) -> Floats:
        return root_posteriors(self._model, self._records)

    @cached_property
    def _table_unit(self) -> float:
        return float(-np.log(self._floor) * self._weights.sum() / 2.0**30)

    @cached_property
    def _tables(self) -> tuple[Lattice, Knots, Integers, Integers]:
        """The table holds each column's capped log overlap between knots, as integers for exact sums."""
        knots, fields = Knots(self._model, self._records), self._model.field_of_column
        roots = root_posteriors(self._model, knots.records())
        table = np.empty((len(fields), knots.count + 1, knots.count + 1), np.int32)
        for column, field in enumerate(fields):
            overlap = np.maximum(roots[:, field] @ roots[:, field].T, self._floor)
            table[column] = np.rint(np.log(overlap) * (self._weights[field] / self._table_unit))
        theirs = knots.codes(self._records) + table[0].size * np.arange(len(fields))
        return Lattice(self._points), knots, table.ravel(), theirs

    def _coordinates(self, reading: Reading) -> Floats:
        """Points whose squared distance is Σ_f w_f λ δ_f / 8."""
        model = self._model
        values = np.clip(model.filled(reading.records, reading.posterior), self._low, self._high)
        parts = [(values - self._centre) * (self._strength[model.numeric] / self._scale)]
        for field in model.categorical:
            codes, known = reading.records[:, field.columns], np.flatnonzero(field.probabilities.any(axis=0))
            expected = reading.posterior.T @ field.probabilities[:, known]
            variance = max(1 - model.weights @ (field.probabilities**2).sum(axis=1), LEAST_IMPURITY)
            hot = np.where(np.isnan(codes), expected, codes == known)
            parts.append(hot * (self._strength[field.columns] / np.sqrt(variance)))
        return np.hstack(parts)


def _within_scale(model: Mixture, values: Floats, posterior: Floats) -> Floats:
    """Each numeric column's standard deviation inside a component, or its tail's if that is wider.

    A column that is nearly always zero has a tiny deviation, and would swamp all the others
    whenever it is not. For a normal column the two agree: 99.8% of it lies within 3.09 deviations.
    """
    means, variances = (moment[:, model.numeric] for moment in model.moments)
    ordered = np.sort(np.abs(values - posterior.T @ means), axis=0)
    tail = ordered[int(0.998 * (len(values) - 1))] / 3.09
    return np.asarray(np.maximum(np.sqrt(model.weights @ variances), tail))
