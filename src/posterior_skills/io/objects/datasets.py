"""The objects of ArviZ and xarray: InferenceData, DataTree, Dataset and DataArray."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.labelled import SAMPLE_DIMENSIONS, STATISTICS, Variable, run_of_variables
from posterior_skills.io.samplers.settings import sampler_name
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.samples import SamplePosterior

# Other names for the two dimensions. ArviZ stacks both into one that it calls sample.
_CHAIN_NAMES = ("chain", "chains", "walker", "walkers")
_DRAW_NAMES = ("draw", "draws", "sample", "samples", "__sample__", "step", "steps", "iteration")
_UNNAMED = "unnamed"


def as_frame_if_flat(source: Any) -> Any:
    """A Dataset along one dimension that is not of draws is a table; anything else is returned as it is."""
    if type(source).__name__ != "Dataset" or not hasattr(source, "to_dataframe"):
        return source
    is_flat = len(source.sizes) == 1 and not set(source.sizes) & set(_DRAW_NAMES)
    return source.to_dataframe() if is_flat else source


def read(source: Any) -> SamplePosterior:
    """The group ``posterior`` with its ``sample_stats``, or a Dataset or DataArray of draws."""
    posterior, statistics = _groups(source)
    is_unnamed = not hasattr(posterior, "data_vars") and posterior.name is None
    if not hasattr(posterior, "data_vars"):
        posterior = posterior.to_dataset(
            name=_UNNAMED if is_unnamed else str(posterior.name), promote_attrs=True
        )
    library = sampler_name(str(posterior.attrs.get("inference_library", "unknown")))
    posterior, chain = _by_chain_and_draw(posterior)
    by_draw = list(_variables(posterior, [name for name in STATISTICS if name in posterior.coords]))
    if statistics is not None:
        statistics = _by_chain_and_draw(statistics)[0]
        by_draw += _variables(statistics, [name for name in STATISTICS if name in statistics])
    origin = f"The {type(source).__name__}"
    run = run_of_variables(_variables(posterior, list(posterior.data_vars)), by_draw, library, origin)
    if chain is not None:
        run = replace(run, chain=chain)
    return _named_by_coordinates(run) if is_unnamed else run


def _groups(source: Any) -> tuple[Any, Any]:
    if type(source).__name__ in ("Dataset", "DataArray") or not hasattr(source, "groups"):
        return source, None
    is_tree = hasattr(source, "children")
    groups = {name: source[name] for name in (source.children if is_tree else source.groups())}
    if is_tree:
        groups = {name: node.to_dataset() for name, node in groups.items()}
    if "posterior" in groups:
        return groups["posterior"], groups.get("sample_stats")
    if is_tree and source.data_vars:
        return source.to_dataset(), None
    message = f"The {type(source).__name__} has no group 'posterior', only {listing(groups) or 'nothing'}."
    raise InputError("no_parameters", message, "Sample the posterior first, or pass the group that is meant.")


def _by_chain_and_draw(dataset: Any) -> tuple[Any, Integers | None]:
    """The dataset with just those two dimensions of draws, and each draw's chain if they were stacked."""
    draw_name = next((name for name in _DRAW_NAMES if name in dataset.sizes), None)
    chain_name = next((name for name in _CHAIN_NAMES if name in dataset.sizes), None)
    if draw_name is None:
        message = f"The dimensions are {listing(dataset.sizes) or 'none'}, and none of them is of draws."
        raise InputError("wrong_shape", message, "Rename the dimensions of the draws to chain and draw.")
    chain = None
    if chain_name is None and "chain" in dataset.coords and dataset["chain"].dims == (draw_name,):
        labels = np.unique(dataset["chain"].values, return_inverse=True)[1]
        steps = dataset["draw"].values if "draw" in dataset.coords else np.arange(len(labels))
        order = np.lexsort((steps, labels))
        dataset, chain = dataset.isel({draw_name: order}), labels[order]
    names = {draw_name, *SAMPLE_DIMENSIONS, *([chain_name] if chain_name else [])}
    dataset = dataset.drop_vars([name for name in names if name in dataset.coords])
    renames = {
        old: new for old, new in ((draw_name, "draw"), (chain_name, "chain")) if old not in (new, None)
    }
    return dataset.rename_dims(renames), chain


def _variables(dataset: Any, names: list[Any]) -> Iterator[Variable]:
    """Those that hold numbers for each draw. A dataset without chains is one chain."""
    for name in names:
        array = dataset[name]
        if "chain" not in dataset.sizes:
            array = array.expand_dims("chain")
        if array.dtype.kind in "fiub" and set(SAMPLE_DIMENSIONS) <= set(array.dims):
            coordinates = {
                str(dimension): [str(label) for label in array[dimension].values.tolist()]
                for dimension in array.dims
                if dimension in array.coords
            }
            dimensions, unit = list(map(str, array.dims)), str(array.attrs.get("units", ""))
            yield Variable(str(name), dimensions, np.asarray(array.values), coordinates, unit)


def _named_by_coordinates(run: SamplePosterior) -> SamplePosterior:
    """The elements of an array without a name are known by their coordinates alone, or only numbered."""
    labels = [name.removeprefix(_UNNAMED).strip("[]") for name in run.names]
    if not all(labels) or all(label.replace(", ", "").isdigit() for label in labels):
        labels = made_up_names(len(labels))
    return replace(
        run, axes=tuple(replace(axis, name=name) for axis, name in zip(run.axes, labels, strict=True))
    )
