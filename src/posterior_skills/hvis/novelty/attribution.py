"""Which column makes a record improbable."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.model.vector_field import VectorField
from posterior_skills.stats.logspace import softmax

_MIN_LOG_LIKELIHOOD = -1e9  # Below this, subtracting one field's term from the sum would lose the others.


def least_likely_columns(model: FieldMixture, records: Floats) -> Integers:
    """For each record, the column whose value is least likely given the record's other fields.

    That is the field with the lowest log p(x_f | x_−f) plus its entropy, which cancels the field's unit.
    The components are weighed by the other fields alone, since a wild value would choose the widest.
    """
    logs = np.maximum(model.field_log_likelihoods(records), _MIN_LOG_LIKELIHOOD)
    log_joint = logs.sum(axis=2) + np.log(model.weights)[:, None]
    log_density, responsibilities = softmax(log_joint)
    without_field = (log_joint[:, :, None] - logs).reshape(len(logs), -1)
    log_density_of_others, weights = softmax(without_field)
    entropy = np.einsum("knf,kf->nf", weights.reshape(logs.shape), _field_entropies(model))
    by_field = log_density[:, None] - log_density_of_others.reshape(entropy.shape) + entropy
    by_column = np.where(np.isnan(records), np.inf, by_field[:, model.field_of_column])
    columns = by_column.argmin(axis=1)
    for block in model.blocks:
        if isinstance(block, VectorField):
            rows = np.isin(columns, block.columns)
            component = responsibilities.argmax(axis=0)[rows]
            columns[rows] = _farthest_entries(block, records[rows][:, block.columns], component)
    return np.asarray(columns)


def _field_entropies(model: FieldMixture) -> Floats:
    """Of shape (K, fields)."""
    parts = []
    for block in model.blocks:
        if isinstance(block, VectorField):
            parts.append(0.5 * np.linalg.slogdet(2 * np.pi * np.e * block.covariances).logabsdet[:, None])
        else:
            parts.append(block.entropy())
    return np.hstack(parts)


def _farthest_entries(field: VectorField, values: Floats, component: Integers) -> Integers:
    """The column that lies most standard deviations from what the vector's other entries predict."""
    deviations = np.empty_like(values)
    for index in np.unique(component):
        rows, precision = component == index, np.linalg.inv(field.covariances[index])
        residuals = np.nan_to_num(values[rows] - field.means[index])
        deviations[rows] = np.abs(residuals @ precision) / np.sqrt(np.diagonal(precision))
    return np.asarray(field.columns[np.where(np.isnan(values), -1.0, deviations).argmax(axis=1)])
