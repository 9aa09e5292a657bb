"""Observations as callers give them, laid out as the simulations' outputs were."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.observation_arrays import Observations, array_observations
from posterior_skills.approximation.api.requests import ModelName
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.containers import has_named_columns, length, read_content
from posterior_skills.io.files import is_path

OBSERVATION_KEYS = ("observation", "observations")


def load_observations(
    source: Any, layout: OutputLayout, model: ModelName, single: bool = False
) -> Observations:
    """Observations that this kind of model can all use. `single` allows only one."""
    found = _judged(read_rows(source, layout, is_catalog=False), layout, model)
    if single and len(found.values) > 1:
        message = f"There are {len(found.values)} observations, each of the shape {layout.shape} of x."
        raise InputError("wrong_shape", message, "Give one; `sample` takes several.")
    if found.faults:
        row = min(found.faults)
        code, message, hint = found.faults[row]
        if len(found.values) > 1:
            message, hint = (
                f"In observation {row}: {message}",
                f"{hint} With --catalog, a bad row fails alone.",
            )
        raise InputError(code, message, hint)
    return found


def load_catalog_rows(source: Any, layout: OutputLayout, model: ModelName) -> Observations:
    """Every row of a source, with the fault of each that cannot be used."""
    return _judged(read_rows(source, layout, is_catalog=True), layout, model)


def read_rows(source: Any, layout: OutputLayout, is_catalog: bool) -> Observations:
    """The rows of a source in this layout, with only the faults of their form."""
    content = read_content(source) if is_path(source) else source
    if isinstance(content, Mapping):
        key = next(
            (key for key in OBSERVATION_KEYS if key in content and key not in (layout.names or ())), None
        )
        if key is not None:
            value = [content[key]] if isinstance(content[key], str) else content[key]  # It names no file.
            return _with_columns_beside(read_rows(value, layout, is_catalog), content, key)
    if (
        getattr(content, "ndim", None) == 1
        and hasattr(content, "iloc")
        and content.index.inferred_type == "string"
    ):
        content = content.to_dict()  # A series names its entries.
    if is_path(content) or has_named_columns(content):
        from posterior_skills.approximation.api.observation_tables import table_observations

        return table_observations(content, layout, keep_empty_rows=is_catalog)
    return array_observations(content, layout, numbers_are_rows=is_catalog)


def _with_columns_beside(found: Observations, content: Mapping[str, Any], key: str) -> Observations:
    """Carry the other entries that have a value for each observation."""
    count = len(found.values)
    beside = {name: value for name, value in content.items() if name != key and length(value) == count}
    carried = {
        str(name): np.asarray(value).astype(str).tolist()
        for name, value in beside.items()
        if all(length(cell) is None for cell in value)
    }
    return found._replace(carried={**carried, **found.carried})


def _judged(found: Observations, layout: OutputLayout, model: ModelName) -> Observations:
    """Add the faults of rows that are empty or infinite, or have gaps that the model cannot take."""
    faults = dict(found.faults)
    for row in np.flatnonzero(~np.isfinite(found.values).all(axis=1)).tolist():
        if row not in faults and (fault := _fault(found.values[row], layout, model)):
            faults[row] = fault
    return found._replace(faults=faults)


def _fault(values: Floats, layout: OutputLayout, model: ModelName) -> Notice | None:
    def named(is_concerned: Booleans) -> str:
        places = np.flatnonzero(is_concerned).tolist()
        return listing([layout.names[place] if layout.names else [place] for place in places], most=5)

    if np.isinf(values).any():
        message = f"The observation is infinite at {named(np.isinf(values))}."
        return Notice(
            "not_finite", message, "Give a number there, or null or an empty cell if it is missing."
        )
    if np.isnan(values).all():
        return Notice("not_finite", "Every entry of the observation is missing.", "Give at least one number.")
    if model == "affine":
        message = (
            f"The observation lacks {named(np.isnan(values))}, and the model 'affine' needs every entry."
        )
        return Notice("not_finite", message, "Fit the model 'auto', which takes missing entries.")
    return None
