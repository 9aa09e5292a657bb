"""ArviZ's groups as netCDF and Zarr store them, and the conventions by which xarray encodes their numbers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.approximate import Marks, refuse_other_draws
from posterior_skills.io.samplers.labelled import SAMPLE_DIMENSIONS, STATISTICS, Variable, run_of_variables
from posterior_skills.posterior.samples import SamplePosterior

_UNCHAINED = "sample"  # The dimension of draws that have no chains, such as a variational fit's.


class StoredArray(NamedTuple):
    """An array as it is stored, before its attributes are applied."""

    dimensions: Sequence[str]
    attributes: Mapping[str, Any]
    values: NDArray[Any]


class StoredGroup(NamedTuple):
    """A group's attributes, and for each of its arrays a function that reads it."""

    attributes: Mapping[str, Any]
    arrays: Mapping[str, Callable[[], StoredArray]]


def run_of_groups(
    posterior: StoredGroup, statistics: StoredGroup | None, groups: Collection[str], origin: str
) -> SamplePosterior:
    """The run in the groups ``posterior`` and ``sample_stats``. `groups` names all that the file has."""
    statistics = statistics or StoredGroup({}, {})
    variables = list(_variables(posterior, posterior.arrays))
    chains = variables[0].values.shape[variables[0].dimensions.index("chain")] if variables else 0
    marks = Marks(
        {key: text(value) for key, value in posterior.attributes.items()},
        groups,
        statistics.arrays.keys() - {*SAMPLE_DIMENSIONS, _UNCHAINED},
        0 if _UNCHAINED in posterior.arrays and "chain" not in posterior.arrays else chains,
    )
    used = [name for name in STATISTICS if name in statistics.arrays]
    return run_of_variables(variables, _variables(statistics, used), marks, origin)


def refuse_without_posterior(groups: Collection[str], origin: object) -> None:
    """Refuse a file or a store that has groups, none of which is the posterior."""
    if groups and "posterior" not in groups:
        for name in groups:
            refuse_other_draws(name, origin)
        message = f"{origin} has no group 'posterior', only {listing(groups)}."
        raise InputError("no_parameters", message, "Sample the posterior first.")


def text(value: Any) -> str:
    """An attribute or a label, which may be stored as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def unpacked(values: NDArray[Any], attributes: Mapping[str, Any]) -> Floats:
    """The numbers that stored ones stand for, by the CF conventions, with NaN for those that are missing.

    >>> unpacked(np.array([4, -1]), {"scale_factor": 0.5, "add_offset": 10, "_FillValue": -1})
    array([12., nan])
    """
    missing = np.zeros(values.shape, dtype=bool)
    for key in ("_FillValue", "missing_value"):
        if key in attributes:
            missing |= np.isin(values, attributes[key])
    if values.dtype.kind == "i" and text(attributes.get("_Unsigned", "")).lower() == "true":
        values = values.astype(f"u{values.dtype.itemsize}")
    numbers = values.astype(np.float64, copy=False)
    if "scale_factor" in attributes or "add_offset" in attributes:
        scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
        numbers = numbers * np.asarray(scale).item() + np.asarray(offset).item()
    return np.where(missing, np.nan, numbers) if missing.any() else numbers


def _variables(group: StoredGroup, names: Iterable[str]) -> Iterator[Variable]:
    """Those of these arrays that hold numbers for each draw."""

    @cache
    def coordinates(dimension: str) -> list[str]:
        labels = group.arrays[dimension]().values.tolist() if dimension in group.arrays else []
        # Text may be stored as rows of single characters.
        return [text(b"".join(label) if isinstance(label, list) else label) for label in labels]

    for name in names:
        array = group.arrays[name]()
        dimensions, values = list(array.dimensions), array.values
        if values.dtype.kind not in "fiub" or name in dimensions:
            continue
        if "chain" not in dimensions and "chain" not in group.arrays:
            dimensions = ["chain", *("draw" if each == _UNCHAINED else each for each in dimensions)]
            values = values[None]
        if set(SAMPLE_DIMENSIONS) <= set(dimensions):
            labels = {each: coordinates(each) for each in dimensions if each not in SAMPLE_DIMENSIONS}
            unit = text(array.attributes.get("units", ""))
            yield Variable(name, dimensions, unpacked(values, array.attributes), labels, unit)
