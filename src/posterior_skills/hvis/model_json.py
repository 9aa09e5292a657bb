"""Mixtures from outside: the JSON form, and scikit-learn's `GaussianMixture`."""

from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.hvis.columns import MOST_LEVELS, Columns
from posterior_skills.hvis.fields import Block, CategoricalField, CountFields, GaussianFields
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.vector_field import VectorField
from posterior_skills.io.jsonio import plain
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.names import made_up_names


def as_mixture(model: Any) -> Mixture:
    """A `Mixture` from itself, from its JSON form or from a fitted scikit-learn `GaussianMixture`."""
    if isinstance(model, Mixture):
        return model
    if hasattr(model, "covariances_"):
        model = _from_scikit_learn(model)
    if not isinstance(model, dict):
        hint = "Give a fitted GaussianMixture, a model's JSON as a dict, or the result of fit_mixture."
        raise InputTypeError("bad_model", f"The model is a {type(model).__name__}, or is not fitted.", hint)
    document = plain(model)
    check_schema(document, "hvis-model", "The model")
    return _from_json(document)


def _from_scikit_learn(model: Any) -> JsonObject:
    components, width = model.means_.shape
    names = list(getattr(model, "feature_names_in_", made_up_names(width)))
    if model.covariance_type in ("full", "tied"):
        matrices = np.broadcast_to(model.covariances_, (components, width, width))
        fields = [{"kind": "vector", "names": names, "means": model.means_, "covariances": matrices}]
    else:
        variances = np.broadcast_to(model.covariances_.reshape(components, -1), (components, width))
        fields = [
            {"kind": "numeric", "name": name, "means": mean, "variances": variance}
            for name, mean, variance in zip(names, model.means_.T, variances.T, strict=True)
        ]
    return {"schema_version": 1, "weights": model.weights_, "fields": fields}


def _from_json(document: JsonObject) -> Mixture:
    """Build a mixture from a document that fits its schema."""
    fields, weights = document["fields"], _array(document, "weights", (None,), positive=True)
    weights = weights if abs(weights.sum() - 1) < 1e-12 else weights / weights.sum()
    names = tuple(name for field in fields for name in field.get("names") or [field["name"]])
    if len(set(names)) < len(names):
        raise InputError("bad_model", "The model names a column twice.", "Give each column one field.")
    blocks: list[Block] = []
    if normal := [field for field in fields if field["kind"] == "numeric"]:
        means = np.column_stack([_array(field, "means", weights.shape) for field in normal])
        variances = np.column_stack([_array(field, "variances", weights.shape, True) for field in normal])
        origin = np.array([f.get("origin", mean) for f, mean in zip(normal, weights @ means, strict=True)])
        floor = np.array([field.get("floor", 1e-6 * min(field["variances"])) for field in normal])
        columns = np.array([names.index(field["name"]) for field in normal])
        blocks.append(GaussianFields(columns, means, variances, origin, floor))
    if counts := [field for field in fields if field["kind"] == "count"]:
        rates = np.column_stack([_array(field, "rates", weights.shape, True) for field in counts])
        blocks.append(CountFields(np.array([names.index(field["name"]) for field in counts]), rates))
    blocks += [_categorical(f, names, len(weights)) for f in fields if f["kind"] == "categorical"]
    blocks += [_vector(field, names, weights) for field in fields if field["kind"] == "vector"]
    levels = {field["name"]: tuple(field["levels"]) for field in fields if field["kind"] == "categorical"}
    return Mixture(Columns(names, levels), weights, tuple(blocks))


def _categorical(field: JsonObject, names: tuple[str, ...], components: int) -> CategoricalField:
    given = _array(field, "probabilities", (components, len(field["levels"])))
    other = _array(field, "other", (components,)) if "other" in field else np.zeros(components)
    table = np.column_stack([other, given, np.zeros((components, MOST_LEVELS - given.shape[1]))])
    if (table < 0).any() or np.abs(table.sum(axis=1) - 1).max() > 1e-3:
        message = (
            f"The probabilities of {field['name']!r} are negative, or do not sum to 1 in each component."
        )
        raise InputError("bad_model", message, "Give one row per component, with one entry per level.")
    return CategoricalField(np.array([names.index(field["name"])]), table, field.get("unseen", 1e-6))


def _vector(field: JsonObject, names: tuple[str, ...], weights: Floats) -> VectorField:
    shape = len(weights), len(field["names"])
    means, covariances = _array(field, "means", shape), _array(field, "covariances", (*shape, shape[1]))
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    scales = np.sqrt(np.maximum(variances, 1e-150))
    correlations = covariances / scales[:, None] / scales[:, :, None]
    if np.abs(correlations - correlations.mT).max() > 1e-5 or np.linalg.eigvalsh(correlations).min() < 1e-14:
        message = "A covariance of the model is not symmetric and positive definite."
        raise InputError("bad_model", message, "Refit it with more regularisation.")
    origin, floor = field.get("origin", weights @ means), field.get("floor", 1e-6 * variances.min(axis=0))
    columns = np.array([names.index(name) for name in field["names"]])
    return VectorField(columns, means, covariances, np.array(origin), np.array(floor))


def _array(field: JsonObject, key: str, shape: tuple[int | None, ...], positive: bool = False) -> Floats:
    what = f"The model's {key}" + (f" of {field['name']!r}" if "name" in field else "")
    array = to_floats(field.get(key, []), what)
    require_shape(array, shape, what, "Give one entry for each component, as in weights.")
    require_finite(array, what)
    if positive and array.min() <= 0:
        raise InputError("bad_model", f"{what} include {array.min():g}.", "Give numbers above 0.")
    return array


def mixture_to_json(model: Mixture) -> JsonObject:
    """The JSON form of a mixture, with its fields in column order."""
    fields: dict[int, JsonObject] = {}
    for block in model.blocks:
        names = [model.columns.names[column] for column in block.columns]
        fields |= zip(block.columns.tolist(), _fields_json(block, names, model.columns), strict=False)
    ordered = [fields[column] for column in sorted(fields)]
    return dict(plain({"schema_version": 1, "weights": model.weights, "fields": ordered}))


def _fields_json(block: Block, names: list[str], columns: Columns) -> list[JsonObject]:
    if isinstance(block, GaussianFields):
        keys = "name", "means", "variances", "origin", "floor"
        parts = zip(names, block.means.T, block.variances.T, block.origin, block.floor, strict=True)
        return [{"kind": "numeric", **dict(zip(keys, part, strict=True))} for part in parts]
    if isinstance(block, CategoricalField):
        levels, table = columns.levels[names[0]], block.probabilities
        shares = {
            "probabilities": table[:, 1 : 1 + len(levels)],
            "other": table[:, 0],
            "unseen": block.unseen,
        }
        return [{"kind": "categorical", "name": names[0], "levels": list(levels), **shares}]
    if isinstance(block, VectorField):
        arrays = {key: getattr(block, key) for key in ("means", "covariances", "origin", "floor")}
        return [{"kind": "vector", "names": names, **arrays}]
    rates = block.moments()[0].T
    return [{"kind": "count", "name": name, "rates": rate} for name, rate in zip(names, rates, strict=True)]
