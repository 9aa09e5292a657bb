"""Mixtures and coordinates from outside."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.hvis.model.columns import MAX_MAGNITUDE
from posterior_skills.hvis.model.document import mixture_from_document, scikit_learn_document
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.io.jsonio import plain, read_json
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.names import made_up_names


def load_mixture(source: Any) -> FieldMixture:
    """A mixture from itself, its JSON form, a file of that, or a fitted scikit-learn `GaussianMixture`."""
    if isinstance(source, FieldMixture):
        return source
    if isinstance(source, str | os.PathLike):
        source = read_json(Path(source))
    elif hasattr(source, "covariances_"):
        names = getattr(source, "feature_names_in_", made_up_names(source.means_.shape[1]))
        source = scikit_learn_document(source, list(names))
    if not isinstance(source, dict):
        hint = "Give a fitted GaussianMixture, a model's JSON as a dict, or the result of fit_mixture."
        raise InputTypeError("bad_model", f"The model is a {type(source).__name__}, or is not fitted.", hint)
    document = plain(source)
    check_schema(document, "hvis-model", "The model")
    return mixture_from_document(document)


def float_array(values: Any, name: str) -> Floats:
    """A copy of an array as floats, with NaN where it is masked."""
    try:
        if hasattr(values, "filled"):
            return np.array(values.astype(float).filled(np.nan))
        if isinstance(values, list | tuple) and any(hasattr(row, "filled") for row in values):
            return np.array([float_array(row, name) for row in values])
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        message = f"{name} is not a rectangular array of numbers."
        raise InputError("not_numeric", message, "Give rows of numbers, all of one length.") from None


def checked_coordinates(values: Any, name: str, shape: tuple[int, int] | None = None) -> Floats:
    """A copy of a matrix of finite numbers, which must have `shape` if that is given."""
    points = float_array(values, name)
    hint = f"Give finite numbers of shape {shape or '(landmarks, dimensions)'}."
    is_matrix = points.ndim == 2 and points.size > 0
    if not (is_matrix if shape is None else points.shape == shape):
        raise InputError("bad_coordinates", f"{name} has shape {points.shape}.", hint)
    if not (np.abs(points) < MAX_MAGNITUDE).all():
        raise InputError("bad_coordinates", f"{name} has values that are missing or not finite.", hint)
    return points
