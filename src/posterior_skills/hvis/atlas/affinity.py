"""The named affinities S(i, j), on the log scale, between records and fixed landmarks."""

from typing import Protocol

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.balanced import BalancedAffinity
from posterior_skills.hvis.atlas.overlap import BHATTACHARYYA_DIVISOR, min_overlap, root_responsibilities
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.model.columns import MAX_MAGNITUDE
from posterior_skills.hvis.model.fields import CountFields, GaussianFields
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords

# The caps and ridges are part of the affinities' definitions.
_MAX_LOCAL_DISTANCE = 80  # So that distance costs one field at most 10 nats.
_MAX_FISHER_DISTANCE = 1400  # exp(−700) is about the smallest normal float.
_RELATIVE_RIDGE, _ABSOLUTE_RIDGE = 1e-4, 1e-8
_MIN_LOG_RATIO = -300.0  # Keeps products clear of subnormal numbers, which are slow.
_MAX_FISHER_VALUE = 1e50  # Its fourth power is finite.


class Affinity(Protocol):
    """Scales are fixed when one is built, so a record's scores cannot depend on its batch."""

    def scores(self, scored: ScoredRecords) -> Floats:
        """S against every landmark, of shape (n, L)."""


def build_affinity(model: FieldMixture, landmarks: ScoredRecords, settings: AtlasSettings) -> Affinity:
    """The affinity that the settings name."""
    name = settings.affinity
    if name == "auto":
        is_one_vector = model.field_count == 1 and len(model.columns.names) > 1
        name = "bhattacharyya" if is_one_vector else "local"
    if name == "balanced":
        return BalancedAffinity(model, landmarks, settings)
    if name == "local":
        return LocalAffinity(model, landmarks, settings)
    if name == "fisher":
        return FisherAffinity(model, landmarks)
    if name == "likelihood":
        return LikelihoodAffinity(model, landmarks)
    return ResponsibilityAffinity(landmarks, power=0.5 if name == "bhattacharyya" else 1.0)


class ResponsibilityAffinity:
    """log Σ_k (z_ik z_jk)^power: "coassign" for the power 1, and "bhattacharyya" for ½."""

    def __init__(self, landmarks: ScoredRecords, power: float) -> None:
        self._power = power
        self._landmark_factors = landmarks.responsibilities**power

    def scores(self, scored: ScoredRecords) -> Floats:
        return np.asarray(np.log((scored.responsibilities**self._power).T @ self._landmark_factors))


class LikelihoodAffinity:
    """log Σ_k exp(ℓ_ik − max ℓ_i) z_jk, where ℓ_ik is record i's log likelihood under component k."""

    def __init__(self, model: FieldMixture, landmarks: ScoredRecords) -> None:
        self._model = model
        self._landmark_responsibilities = landmarks.responsibilities

    def scores(self, scored: ScoredRecords) -> Floats:
        log_likelihood = self._model.field_log_likelihoods(scored.records).sum(axis=2)
        ratios = np.exp(np.maximum(log_likelihood - log_likelihood.max(axis=0), _MIN_LOG_RATIO))
        return np.asarray(np.log(ratios.T @ self._landmark_responsibilities))


class LocalAffinity:
    """Σ_f w_f max(log s_f, −c), with s_f = Σ_k √(z^f_ik z^f_jk) exp(−δ_fk / 8).

    δ_fk is a squared Mahalanobis distance per coordinate, under the landmarks' covariance weighted by
    z^f_k. A scalar field's coordinate is its value, and any other field's are its K log likelihoods.
    """

    def __init__(self, model: FieldMixture, landmarks: ScoredRecords, settings: AtlasSettings) -> None:
        self._model = model
        self._field_weights = settings.weights_of_fields(model)
        self._min_overlap = min_overlap(model, settings)
        self._landmark_roots = root_responsibilities(model, landmarks.records)
        self._landmark_points = self._coordinates(landmarks)
        self._whiteners = [
            [_whitener(points, roots**2) for roots in self._landmark_roots[:, field].T]
            for field, points in enumerate(self._landmark_points)
        ]

    def scores(self, scored: ScoredRecords) -> Floats:
        roots, points = root_responsibilities(self._model, scored.records), self._coordinates(scored)
        scores = np.zeros((len(roots), len(self._landmark_roots)))
        for field in np.flatnonzero(self._field_weights).tolist():
            overlap = self._overlap(field, points[field], roots[:, field])
            scores += self._field_weights[field] * np.log(np.maximum(overlap, self._min_overlap))
        return scores

    def _overlap(self, field: int, points: Floats, roots: Floats) -> Floats:
        """s_f, of shape (n, L)."""
        centre = np.median(self._landmark_points[field], axis=0)  # A large offset would cost precision.
        points, landmark_points = points - centre, self._landmark_points[field] - centre
        overlap = np.zeros((len(points), len(landmark_points)))
        for component, whitener in enumerate(self._whiteners[field]):
            distances = _squared_distances(points @ whitener, landmark_points @ whitener)
            closeness = np.exp(np.minimum(distances, _MAX_LOCAL_DISTANCE) / -BHATTACHARYYA_DIVISOR)
            overlap += roots[:, component, None] * closeness * self._landmark_roots[:, field, component]
        return overlap

    def _coordinates(self, scored: ScoredRecords) -> list[Floats]:
        """For each field, an array of shape (n, its coordinates)."""
        model = self._model
        imputed = model.imputed(scored.records, scored.responsibilities)
        values_of_column = dict(zip(model.numeric_columns, imputed.T, strict=True))
        log_likelihoods = np.maximum(model.field_log_likelihoods(scored.records), -MAX_MAGNITUDE)
        points = list(log_likelihoods.transpose(2, 1, 0))
        for block in model.blocks:
            if isinstance(block, GaussianFields | CountFields):
                for column in block.columns:
                    points[model.field_of_column[column]] = values_of_column[column][:, None]
        return points


def _whitener(points: Floats, weights: Floats) -> Floats:
    """W such that ‖(a − b)W‖² is the squared Mahalanobis distance per coordinate."""
    width = points.shape[1]
    if weights.sum() <= width:  # Too few landmarks in this component for a covariance of its own.
        weights = np.ones(len(points))
    centred = points - weights @ points / weights.sum()
    covariance = (weights * centred.T) @ centred / weights.sum()
    covariance += (_RELATIVE_RIDGE * np.trace(covariance) / width + _ABSOLUTE_RIDGE) * np.eye(width)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T / np.sqrt(width))


class FisherAffinity:
    """−½ ‖v_i − v_j‖², where the Fisher vector v is (z_k, z_k T(x)), centred and over its landmark RMS.

    The sufficient statistic T is (x, x², 1, 1) for a numeric column, and one-hot for a categorical one.
    """

    def __init__(self, model: FieldMixture, landmarks: ScoredRecords) -> None:
        self._model = model
        means, variances = model.numeric_moments
        probabilities = [field.probabilities[:, field.known_codes] for field in model.categorical_fields]
        expected_statistics = np.hstack(
            [np.ones((len(means), 1)), means, variances + means**2, *probabilities]
        )
        self._expected = model.weights[:, None] * expected_statistics
        vectors = self._centred_vectors(landmarks)
        # T's constants repeat z_k twice for each numeric column, so z_k is kept once and weighted.
        repeats = np.ones_like(self._expected)
        repeats[:, 0] += 2 * len(model.numeric_columns)
        self._scales = np.sqrt(repeats.ravel() / ((vectors**2).mean(axis=0) + _ABSOLUTE_RIDGE))
        self._landmark_vectors = vectors * self._scales

    def scores(self, scored: ScoredRecords) -> Floats:
        distances = _squared_distances(self._centred_vectors(scored) * self._scales, self._landmark_vectors)
        return -0.5 * np.minimum(distances, _MAX_FISHER_DISTANCE)

    def _centred_vectors(self, scored: ScoredRecords) -> Floats:
        model, records = self._model, scored.records
        values = np.clip(
            model.imputed(records, scored.responsibilities), -_MAX_FISHER_VALUE, _MAX_FISHER_VALUE
        )
        one_hot = [records[:, field.columns] == field.known_codes for field in model.categorical_fields]
        statistics = np.hstack([np.ones((len(values), 1)), values, values**2, *one_hot])
        vectors = scored.responsibilities.T[:, :, None] * statistics[:, None] - self._expected
        return np.asarray(vectors.reshape(len(values), -1))


def _squared_distances(points: Floats, others: Floats) -> Floats:
    """Between each of (n, d) points and each of (m, d) others."""
    if points.shape[1] == 1:
        return (points - others.T) ** 2
    squares = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.asarray(np.maximum(squares, 0))
