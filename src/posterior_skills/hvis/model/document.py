"""A mixture to and from its JSON form, which ``schemas/hvis-model.json`` describes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError
from posterior_skills.hvis.model.columns import MAX_LEVELS, OTHER_CODE, RecordColumns
from posterior_skills.hvis.model.fields import CategoricalField, CountFields, FieldBlock, GaussianFields
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.model.vector_field import VectorField

_DEFAULT_FLOOR_RATIO = 1e-6  # Of the variance floor to the narrowest component's variance.
_DEFAULT_UNSEEN_PROBABILITY = 1e-6
_PROBABILITY_TOLERANCE = 1e-3  # Probabilities that were typed in may have been rounded...
_SYMMETRY_TOLERANCE = 1e-5  # ...and covariances fitted in single precision.
_MIN_EIGENVALUE = 1e-14  # Of a correlation matrix. Any less is rounding noise.
_MIN_VARIANCE = 1e-150  # So that a product of two cannot underflow.
_NORMALISED = 1e-12  # Weights that sum to 1 this closely are kept to the last bit.


def mixture_from_document(document: JsonObject) -> FieldMixture:
    """The mixture in a document that fits its schema."""
    fields = document["fields"]
    weights = _array(document, "weights", (None,), positive=True)
    if abs(weights.sum() - 1) >= _NORMALISED:
        weights = weights / weights.sum()
    names = tuple(name for field in fields for name in column_names(field))
    if len(set(names)) < len(names):
        raise InputError("bad_model", "The model names a column twice.", "Give each column one field.")

    def of_kind(kind: str) -> list[JsonObject]:
        return [field for field in fields if field["kind"] == kind]

    # Stored sufficient statistics follow this order of the blocks.
    blocks: list[FieldBlock] = []
    if normals := of_kind("numeric"):
        blocks.append(_gaussian_fields(normals, names, weights))
    if counts := of_kind("count"):
        rates = np.column_stack([_array(field, "rates", weights.shape, positive=True) for field in counts])
        blocks.append(CountFields(_positions(counts, names), rates))
    blocks += [_categorical_field(field, names, len(weights)) for field in of_kind("categorical")]
    blocks += [_vector_field(field, names, weights) for field in of_kind("vector")]
    levels = {field["name"]: tuple(field["levels"]) for field in of_kind("categorical")}
    return FieldMixture(RecordColumns(names, levels), weights, tuple(blocks))


def column_names(field: JsonObject) -> list[str]:
    """The columns of one field of a document."""
    return list(field["names"]) if field["kind"] == "vector" else [field["name"]]


def _positions(fields: Sequence[JsonObject], names: tuple[str, ...]) -> Integers:
    return np.array([names.index(name) for field in fields for name in column_names(field)])


def _gaussian_fields(fields: Sequence[JsonObject], names: tuple[str, ...], weights: Floats) -> GaussianFields:
    means = np.column_stack([_array(field, "means", weights.shape) for field in fields])
    variances = np.column_stack(
        [_array(field, "variances", weights.shape, positive=True) for field in fields]
    )
    origin = [field.get("origin", mean) for field, mean in zip(fields, weights @ means, strict=True)]
    floor = [field.get("floor", _DEFAULT_FLOOR_RATIO * min(field["variances"])) for field in fields]
    return GaussianFields(_positions(fields, names), means, variances, np.array(origin), np.array(floor))


def _categorical_field(field: JsonObject, names: tuple[str, ...], components: int) -> CategoricalField:
    level_count = len(field["levels"])
    table = np.zeros((components, MAX_LEVELS + 1))
    table[:, 1 : 1 + level_count] = _array(field, "probabilities", (components, level_count))
    if "other" in field:
        table[:, OTHER_CODE] = _array(field, "other", (components,))
    if (table < 0).any() or np.abs(table.sum(axis=1) - 1).max() > _PROBABILITY_TOLERANCE:
        raise InputError(
            "bad_model",
            f"The probabilities of {field['name']!r} are negative, or do not sum to 1 in each component.",
            "Give one row per component, with one entry per level.",
        )
    unseen = field.get("unseen", _DEFAULT_UNSEEN_PROBABILITY)
    return CategoricalField(_positions([field], names), table, unseen)


def _vector_field(field: JsonObject, names: tuple[str, ...], weights: Floats) -> VectorField:
    components, width = len(weights), len(field["names"])
    means = _array(field, "means", (components, width))
    covariances = _array(field, "covariances", (components, width, width))
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    scales = np.sqrt(np.maximum(variances, _MIN_VARIANCE))
    correlations = covariances / scales[:, None] / scales[:, :, None]
    is_symmetric = np.abs(correlations - correlations.mT).max() <= _SYMMETRY_TOLERANCE
    if not is_symmetric or np.linalg.eigvalsh(correlations).min() < _MIN_EIGENVALUE:
        message = "A covariance of the model is not symmetric and positive definite."
        raise InputError("bad_model", message, "Refit it with more regularisation.")
    origin = field.get("origin", weights @ means)
    floor = field.get("floor", _DEFAULT_FLOOR_RATIO * variances.min(axis=0))
    return VectorField(_positions([field], names), means, covariances, np.array(origin), np.array(floor))


def _array(field: JsonObject, key: str, shape: tuple[int | None, ...], *, positive: bool = False) -> Floats:
    subject = f"The model's {key}"
    if "name" in field:
        subject += f" of {field['name']!r}"
    array = to_floats(field.get(key, []), subject)
    require_shape(array, shape, subject, "Give one entry for each component, as in weights.")
    require_finite(array, subject)
    if positive and array.min() <= 0:
        raise InputError("bad_model", f"{subject} include {array.min():g}.", "Give numbers above 0.")
    return array


def mixture_document(model: FieldMixture) -> JsonObject:
    """The JSON form of a mixture, with its fields in column order."""
    by_first_column: dict[int, JsonObject] = {}
    for block in model.blocks:
        # A vector field has one entry for all its columns, so the two lengths may differ.
        by_first_column |= zip(block.columns.tolist(), _field_entries(block, model.columns), strict=False)
    fields = [by_first_column[column] for column in sorted(by_first_column)]
    return {"schema_version": 1, "weights": model.weights.tolist(), "fields": fields}


def _field_entries(block: FieldBlock, columns: RecordColumns) -> list[JsonObject]:
    names = [columns.names[column] for column in block.columns]
    if isinstance(block, GaussianFields):
        return [_numeric_entry(block, index, name) for index, name in enumerate(names)]
    if isinstance(block, CategoricalField):
        return [_categorical_entry(block, names[0], columns.levels[names[0]])]
    if isinstance(block, VectorField):
        return [_vector_entry(block, names)]
    rates = block.moments().means.T.tolist()
    return [{"kind": "count", "name": name, "rates": rate} for name, rate in zip(names, rates, strict=True)]


def _numeric_entry(block: GaussianFields, index: int, name: str) -> JsonObject:
    return {
        "kind": "numeric",
        "name": name,
        "means": block.means[:, index].tolist(),
        "variances": block.variances[:, index].tolist(),
        "origin": block.origin[index].item(),
        "floor": block.variance_floor[index].item(),
    }


def _categorical_entry(block: CategoricalField, name: str, levels: tuple[str, ...]) -> JsonObject:
    return {
        "kind": "categorical",
        "name": name,
        "levels": list(levels),
        "probabilities": block.probabilities[:, 1 : 1 + len(levels)].tolist(),
        "other": block.probabilities[:, OTHER_CODE].tolist(),
        "unseen": block.unseen_probability,
    }


def _vector_entry(block: VectorField, names: list[str]) -> JsonObject:
    return {
        "kind": "vector",
        "names": names,
        "means": block.means.tolist(),
        "covariances": block.covariances.tolist(),
        "origin": block.origin.tolist(),
        "floor": block.variance_floor.tolist(),
    }


def scikit_learn_document(fitted: Any, names: Sequence[str]) -> JsonObject:
    """The JSON form of a scikit-learn `GaussianMixture`. Full or tied covariances make one vector field."""
    components, width = fitted.means_.shape
    if fitted.covariance_type in ("full", "tied"):
        matrices = np.broadcast_to(fitted.covariances_, (components, width, width))
        fields = [{"kind": "vector", "names": list(names), "means": fitted.means_, "covariances": matrices}]
    else:
        variances = np.broadcast_to(fitted.covariances_.reshape(components, -1), (components, width))
        fields = [
            {"kind": "numeric", "name": name, "means": mean, "variances": variance}
            for name, mean, variance in zip(names, fitted.means_.T, variances.T, strict=True)
        ]
    return {"schema_version": 1, "weights": fitted.weights_, "fields": fields}
