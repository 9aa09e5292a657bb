"""Simulator pairs and an observation, as callers give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.documents.arrays import read_array, read_numpy, require_finite, require_shape, to_floats
from posterior_skills.documents.axes import AxisSpec, axis_from_json, require_distinct
from posterior_skills.documents.jsonio import inline_or_file
from posterior_skills.documents.schemas import check_schema
from posterior_skills.errors import InputError, listing


class Simulations(NamedTuple):
    """Parameters `theta` (n, d), all finite, and outputs `x` (n, dx), not finite where one failed."""

    axes: tuple[AxisSpec, ...]
    theta: Floats
    x: Floats

    def succeeded(self) -> "Simulations":
        """The pairs whose output is finite."""
        valid = np.isfinite(self.x).all(axis=1)
        if not valid.any():
            message = f"All {len(self.x)} simulations have NaN or infinity in x."
            raise InputError("no_valid_simulations", message, "Drop the columns that always fail.")
        return self._replace(theta=self.theta[valid], x=self.x[valid])


def read_simulations(source: str | Mapping[str, Any]) -> Simulations:
    """Pairs from an npz file, a JSON file or a mapping, with `theta`, `x` and optionally `axes`."""
    folder = Path(source).parent if isinstance(source, str) else Path()
    if isinstance(source, str) and source.lower().endswith((".npz", ".npy")):
        arrays = read_numpy(Path(source))
        content, origin = arrays if isinstance(arrays, dict) else {}, source
    else:
        content, origin = inline_or_file(source, "simulations")
    if not isinstance(content, Mapping) or not {"theta", "x"} <= content.keys():
        found = (
            f"has {listing(content) or 'no named arrays'}" if isinstance(content, Mapping) else "is no object"
        )
        hint = "Give the arrays 'theta' and 'x', each with a row per simulation."
        raise InputError("invalid_document", f"{origin} {found}.", hint)
    arrays_left_out: dict[str, Any] = {
        key: [] if hasattr(value, "shape") else value for key, value in content.items()
    }
    check_schema(arrays_left_out, "simulations", origin)
    theta, x = (_rows(read_array(content[name], name, folder), name) for name in ("theta", "x"))
    require_shape(x, (len(theta), None), "x", f"Give one row for each of the {len(theta)} rows of theta.")
    require_finite(theta, "theta")
    return Simulations(_axes(content, theta.shape[1]), theta, x)


def _rows(array: Floats, name: str) -> Floats:
    array = array[:, None] if array.ndim == 1 else array
    require_shape(array, (None, None), name, "Give a row of numbers per simulation; flatten deeper arrays.")
    return array


def _axes(content: Mapping[str, Any], size: int) -> tuple[AxisSpec, ...]:
    if "axes" not in content:
        return tuple(AxisSpec(f"theta_{index}") for index in range(size))
    axes = tuple(map(axis_from_json, content["axes"]))
    require_distinct(axes)
    if len(axes) != size:
        message = f"axes has {len(axes)} entries, but theta has {size} columns."
        raise InputError("wrong_shape", message, "Give one axis for each column of theta.")
    return axes


def read_observation(source: Any, size: int) -> Floats:
    """One observation of `size` numbers, from a list or a JSON or npy file."""
    if isinstance(source, str) and source.lower().endswith(".npy"):
        content = read_numpy(Path(source))
    else:
        content, _ = inline_or_file(source, "observation")
    if isinstance(content, dict):
        content = content.get("observation", content)
    observation = np.atleast_1d(to_floats(content, "observation"))
    if observation.shape not in ((size,), (1, size)):
        message = f"The observation has shape {observation.shape}, but a row of x has shape ({size},)."
        raise InputError("wrong_shape", message, f"Give one observation of {size} numbers.")
    require_finite(observation.reshape(size), "observation")
    return observation.reshape(size)
