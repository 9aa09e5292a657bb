"""Storing an object's arrays under a common prefix, and the objects that occur in several places."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.approximation.neural.heads import (
    Head,
)
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.scaling import Scaling

NamedArrays: TypeAlias = dict[str, NDArray[Any]]

# The last part of a key, and the attribute that it holds.
SCALING = {
    "kept": "kept",
    "origin": "origin",
    "knee": "softening",
    "mean": "mean",
    "sd": "sd",
    "step": "grid_step",
    "least": "minimum",
    "most": "maximum",
}
_NETWORK = {"whitening": "whitening", "line": "regression"}


def network_arrays(network: Network, prefix: str) -> NamedArrays:
    """The arrays of a network, by their keys."""
    layers = {f"{prefix}.layers.{depth}": layer for depth, layer in enumerate(network.layers)}
    return layers | stored(network, _NETWORK, prefix)


def stored(part: object, table: Mapping[str, str], prefix: str) -> NamedArrays:
    """The attributes that a table names, by their keys."""
    return {f"{prefix}.{key}": np.asarray(getattr(part, attribute)) for key, attribute in table.items()}


def stored_network(head: Head, arrays: NamedArrays, prefix: str) -> Network:
    """The network under a prefix."""
    count = count_parts(arrays, f"{prefix}.layers")
    layers = tuple(arrays[f"{prefix}.layers.{depth}"] for depth in range(count))
    return Network(head, layers, **attributes(arrays, _NETWORK, prefix))


def stored_scaling(arrays: NamedArrays, prefix: str) -> Scaling:
    """The scaling under a prefix."""
    return Scaling(**attributes(arrays, SCALING, prefix))


def has_part(arrays: NamedArrays, prefix: str) -> bool:
    """Whether anything is stored under a prefix."""
    return any(key.startswith(f"{prefix}.") for key in arrays)


def count_parts(arrays: NamedArrays, prefix: str) -> int:
    """How many numbered parts are stored under a prefix."""
    return len(
        {key.removeprefix(f"{prefix}.").split(".")[0] for key in arrays if key.startswith(f"{prefix}.")}
    )


def attributes(arrays: NamedArrays, table: Mapping[str, str], prefix: str) -> dict[str, Any]:
    """The arrays that a table names, by their attributes. One without axes is a plain number."""
    found = {attribute: arrays[f"{prefix}.{key}"] for key, attribute in table.items()}
    return {attribute: array if array.ndim else array.item() for attribute, array in found.items()}
