"""The objects of ArviZ and xarray: InferenceData, DataTree, Dataset and DataArray."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Integers
from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError, listing
from posterior_skills.io.objects.nested import is_ultranest_result
from posterior_skills.io.samplers.approximate import Marks, refuse_other_draws
from posterior_skills.io.samplers.labelled import SAMPLE_DIMENSIONS, STATISTICS, Variable, run_of_variables
from posterior_skills.io.samplers.names import flattened_name
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior

# Other names for the two dimensions. ArviZ stacks both into one that it calls sample.
_CHAIN_NAMES = ("chain", "chains", "walker", "walkers")
_DRAW_NAMES = ("draw", "draws", "sample", "samples", "__sample__", "step", "steps", "iteration")
_UNNAMED = "unnamed"


def as_table_if_flat(source: Any) -> Any:
    """Draws that ArviZ or xarray has flattened, as a plain frame or dict. Anything else stays as it is."""
    if type(source).__name__ == "Dataset" and hasattr(source, "to_dataframe"):
        is_flat = len(source.sizes) == 1 and "draw" not in source.coords
        return source.to_dataframe() if is_flat and not source.attrs else source
    if isinstance(source, dict) and isinstance(source.get("posterior"), dict):
        if is_ultranest_result(source):  # Its entry "posterior" is a summary.
            return source
        diverging = source.get("sample_stats", {}).get("diverging")
        return {**source["posterior"], **({} if diverging is None else {"diverging": diverging})}
    is_frame = type(source).__name__ == "DataFrame" and hasattr(source, "iloc")
    if is_frame and {"chain", "draw"} <= set(source.columns):
        names = {key: name for key in source.columns if (name := flattened_name(key))}
        return source[list(names)].set_axis(list(names.values()), axis=1)
    return source


def read(source: Any, weights: Any = None) -> SamplePosterior:
    """The group ``posterior`` with its ``sample_stats``, or a Dataset or DataArray of draws.

    `weights` are the caller's own, along the dimensions of the draws.
    """
    groups = _groups(source)
    posterior, statistics = groups["posterior"], groups.get("sample_stats")
    is_unnamed = not hasattr(posterior, "data_vars") and posterior.name is None
    if not hasattr(posterior, "data_vars"):
        name = _UNNAMED if is_unnamed else str(posterior.name)
        posterior = posterior.to_dataset(name=name, promote_attrs=True)
    if weights is not None:
        posterior = _with_weights(posterior, weights)
    marks = _marks(posterior, groups)
    whole, is_ensemble = posterior, not posterior.sizes.keys().isdisjoint(("walker", "walkers"))
    posterior, chain = _by_chain_and_draw(posterior)
    by_draw: list[Variable] = []
    if statistics is not None and any(name in statistics for name in STATISTICS):
        statistics = _by_chain_and_draw(_of_same_draws(statistics, whole))[0]
        by_draw += _variables(statistics, [name for name in STATISTICS if name in statistics])
    by_draw += _variables(posterior, [name for name in STATISTICS if name in posterior.coords])
    origin = f"The {type(source).__name__}"
    run = run_of_variables(_variables(posterior, list(posterior.data_vars)), by_draw, marks, origin)
    if chain is not None:
        run = replace(run, chain=chain)
    if is_ensemble:
        run = replace(run, sampling=Sampling.ENSEMBLE, origin=replace(run.origin, warmed_up=False))
    return _named_by_coordinates(run) if is_unnamed else run


def _marks(posterior: Any, groups: dict[str, Any]) -> Marks:
    statistics = getattr(groups.get("sample_stats"), "data_vars", ())
    if "chain" in {*posterior.coords, *posterior.sizes}:
        chains = len(np.unique(posterior["chain"]))
    else:
        chains = 0 if "sample" in posterior.sizes else 1
    return Marks(posterior.attrs, groups, list(map(str, statistics)), chains)


def _of_same_draws(statistics: Any, posterior: Any) -> Any:
    """The statistics of the draws that are left in the posterior, where the coordinates tell which."""
    shared = [name for name in SAMPLE_DIMENSIONS if name in posterior.indexes and name in statistics.indexes]
    kept = {
        name: posterior[name].values
        for name in shared
        if name in posterior.sizes and name in statistics.sizes
    }
    if all(np.isin(labels, statistics[name].values).all() for name, labels in kept.items()):
        return statistics.sel(kept)
    return statistics


def _with_weights(dataset: Any, weights: Any) -> Any:
    """The weights as a coordinate, which follows the draws wherever they are moved."""
    names = (*_CHAIN_NAMES, _draw_dimension(dataset))
    sizes = {name: dataset.sizes[name] for name in names if name in dataset.sizes}
    if set(getattr(weights, "dims", ())) == set(sizes):
        weights = weights.reindex_like(dataset).transpose(*sizes)
    given = to_floats(np.asarray(weights) * 1 if hasattr(weights, "dims") else weights, "weights")
    if given.shape not in (tuple(sizes.values()), (math.prod(sizes.values()),)):
        message = f"weights has shape {given.shape}, but the draws have {sizes}."
        raise InputError("wrong_shape", message, "Give one weight for each draw, in that order.")
    return dataset.assign_coords({GIVEN_WEIGHTS: (tuple(sizes), given.reshape(tuple(sizes.values())))})


def _draw_dimension(dataset: Any) -> str | None:
    """The dimension of the draws, which may be one that they were stacked into."""
    if "draw" in dataset.coords and len(dataset["draw"].dims) == 1:
        return str(dataset["draw"].dims[0])
    return next((name for name in _DRAW_NAMES if name in dataset.sizes), None)


def _groups(source: Any) -> dict[str, Any]:
    """The groups by name. Draws that are in none are the posterior."""
    if type(source).__name__ in ("Dataset", "DataArray") or not hasattr(source, "groups"):
        return {"posterior": source}
    is_tree = hasattr(source, "children")
    groups = {name: source[name] for name in (source.children if is_tree else source.groups())}
    if is_tree:
        groups = {name: node.to_dataset() for name, node in groups.items()}
    if "posterior" in groups:
        return groups
    if is_tree and source.data_vars:
        refuse_other_draws(source.name or "", "the DataTree")
        return {"posterior": source.to_dataset()}
    message = f"The {type(source).__name__} has no group 'posterior', only {listing(groups) or 'nothing'}."
    raise InputError("no_parameters", message, "Sample the posterior first, or pass the group that is meant.")


def _by_chain_and_draw(dataset: Any) -> tuple[Any, Integers | None]:
    """The dataset with just those two dimensions of draws, and each draw's chain if they were stacked."""
    draw_name = _draw_dimension(dataset)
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
