"""The named affinities S(i, j), on the log scale, between records and fixed landmarks."""

from typing import Protocol

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.balanced import Balanced, overlap_floor, root_posteriors
from posterior_skills.hvis.fields import CountFields, GaussianFields
from posterior_skills.hvis.mixture import Mixture, Reading
from posterior_skills.hvis.settings import Settings


class Affinity(Protocol):
    """Scales are frozen when one is built, so a record's scores cannot depend on its batch."""

    def scores(self, reading: Reading) -> Floats:
        """S against every landmark, of shape (n, L)."""


def build_affinity(model: Mixture, landmarks: Reading, settings: Settings) -> Affinity:
    """The affinity that the settings name."""
    name = settings.affinity
    if name == "auto":
        one_vector = model.field_of_column.max() == 0 and len(model.columns.names) > 1
        name = "bhattacharyya" if one_vector else "local"
    if name == "balanced":
        return Balanced(model, landmarks, settings)
    if name == "local":
        return Local(model, landmarks, settings)
    return Fisher(model, landmarks) if name == "fisher" else JointOverlap(name, model, landmarks)


class JointOverlap:
    """log Σ_k a_ik b_jk, from the joint posterior z and the joint evidence ℓ.

    "coassign" has a = b = z, "bhattacharyya" has a = b = √z, and "likelihood" has a = exp(ℓ − max ℓ), b = z.
    """

    def __init__(self, name: str, model: Mixture, landmarks: Reading) -> None:
        self._model = model
        self._name, self._power = name, 0.5 if name == "bhattacharyya" else 1.0
        self._theirs = landmarks.posterior**self._power

    def scores(self, reading: Reading) -> Floats:
        if self._name == "likelihood":
            joint = self._model.evidence(reading.records).sum(axis=2)
            ours = np.exp(np.maximum(joint - joint.max(axis=0), -300.0))
        else:
            ours = reading.posterior**self._power
        return np.asarray(np.log(ours.T @ self._theirs))


class Local:
    """As plain "balanced", with s_f = Σ_k √(z^f_ik z^f_jk) exp(−min(δ_fk, 80) / 8).

    δ_fk is a squared Mahalanobis distance per coordinate, under the landmarks' covariance weighted by
    z^f_k. A scalar field's coordinate is its value, and any other field's are its K evidences.
    """

    def __init__(self, model: Mixture, landmarks: Reading, settings: Settings) -> None:
        self._model, self._weights = model, settings.weights_of_fields(model)
        self._floor = overlap_floor(settings, len(self._weights))
        self._roots = root_posteriors(model, landmarks.records)
        self._points = self._coordinates(landmarks)
        self._whiteners = [
            [_whitener(points, roots**2) for roots in self._roots[:, field].T]
            for field, points in enumerate(self._points)
        ]

    def scores(self, reading: Reading) -> Floats:
        roots, points = root_posteriors(self._model, reading.records), self._coordinates(reading)
        scores = np.zeros((len(roots), len(self._roots)))
        for field in np.flatnonzero(self._weights):
            overlap, centre = np.zeros_like(scores), np.median(self._points[field], axis=0)
            for component, whitener in enumerate(self._whiteners[field]):
                ours, theirs = (points[field] - centre) @ whitener, (self._points[field] - centre) @ whitener
                closeness = np.exp(np.minimum(_squared_distances(ours, theirs), 80) / -8)
                overlap += roots[:, field, component, None] * closeness * self._roots[:, field, component]
            scores += self._weights[field] * np.log(np.maximum(overlap, self._floor))
        return scores

    def _coordinates(self, reading: Reading) -> list[Floats]:
        model = self._model
        values = dict(zip(model.numeric, model.filled(reading.records, reading.posterior).T, strict=True))
        points = list(np.maximum(model.evidence(reading.records), -1e100).transpose(2, 1, 0))
        for block in model.blocks:
            if isinstance(block, GaussianFields | CountFields):
                for column in block.columns:
                    points[model.field_of_column[column]] = values[column][:, None]
        return points


def _whitener(points: Floats, weights: Floats) -> Floats:
    """W such that ‖(t − t')W‖² is δ."""
    width = points.shape[1]
    if weights.sum() <= width:
        weights = np.ones(len(points))
    centred = points - weights @ points / weights.sum()
    covariance = (weights * centred.T) @ centred / weights.sum()
    covariance += (1e-4 * np.trace(covariance) / width + 1e-8) * np.eye(width)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T / np.sqrt(width))


class Fisher:
    """−½ min(‖v_i − v_j‖², 1400), where v is (z_k, z_k T(x)) centred and over its landmark RMS.

    T is (x, x², 1, 1) for each numeric column, and the one-hot vector for each categorical one.
    """

    def __init__(self, model: Mixture, landmarks: Reading) -> None:
        self._model = model
        self._known = [np.flatnonzero(field.probabilities.any(axis=0)) for field in model.categorical]
        means, variances = (moment[:, model.numeric] for moment in model.moments)
        shares = [
            field.probabilities[:, known] for field, known in zip(model.categorical, self._known, strict=True)
        ]
        self._expected = model.weights[:, None] * np.hstack(
            [np.ones((len(means), 1)), means, variances + means**2, *shares]
        )
        vectors = self._vectors(landmarks)
        # T's constants repeat z_k twice for each numeric column, so z_k is kept once and weighted.
        repeats = np.ones_like(self._expected)
        repeats[:, 0] += 2 * len(model.numeric)
        self._factors = np.sqrt(repeats.ravel() / ((vectors**2).mean(axis=0) + 1e-8))
        self._theirs = vectors * self._factors

    def scores(self, reading: Reading) -> Floats:
        return -0.5 * np.minimum(
            _squared_distances(self._vectors(reading) * self._factors, self._theirs), 1400
        )

    def _vectors(self, reading: Reading) -> Floats:
        model = self._model
        values = np.clip(model.filled(reading.records, reading.posterior), -1e50, 1e50)
        hot = [
            reading.records[:, f.columns] == known
            for f, known in zip(model.categorical, self._known, strict=True)
        ]
        statistics = np.hstack([np.ones((len(values), 1)), values, values**2, *hot])
        vectors = reading.posterior.T[:, :, None] * statistics[:, None] - self._expected
        return np.asarray(vectors.reshape(len(values), -1))


def _squared_distances(ours: Floats, theirs: Floats) -> Floats:
    if ours.shape[1] == 1:
        return (ours - theirs.T) ** 2
    return np.asarray(
        np.maximum((ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T, 0)
    )
