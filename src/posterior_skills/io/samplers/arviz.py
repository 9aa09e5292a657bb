"""ArviZ's netCDF files: each variable of the group ``posterior`` has the dimensions (chain, draw, ...)."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.hdf5 import content, members, open_hdf5, text
from posterior_skills.io.tables.table import require_size
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.run import Kind, SamplerRun

_ENSEMBLES = ("emcee", "zeus")


def read(path: Path) -> SamplerRun:
    """The posterior group of a file, or the file itself if it is such a dataset."""
    with open_hdf5(path) as file:
        groups = members(file)
        posterior = groups.get("posterior", file)
        library = text(posterior.attrs.get("inference_library", "unknown")).lower()[:40]
        axes, blocks = _variables(members(posterior), path)
        if not blocks:
            message = f"{path} has no posterior variables with the dimensions chain and draw."
            raise InputError("no_parameters", message, "Save the InferenceData after sampling the posterior.")
        chains, draws = blocks[0].shape[:2]
        values = np.concatenate(blocks, axis=2).reshape(chains * draws, len(axes))
        statistics = members(groups.get("sample_stats"))
        diverging = _by_chain(statistics["diverging"], path) if "diverging" in statistics else None
        # Gradient samplers store lp on the unconstrained scale, where it is no density over these axes.
        lp = _by_chain(statistics["lp"], path) if library in _ENSEMBLES and "lp" in statistics else None
        logpost = None if lp is None else lp.reshape(chains * draws)
    return SamplerRun(
        format="arviz",
        sampler=library,
        kind=Kind.ENSEMBLE if library in _ENSEMBLES else Kind.MCMC,
        weighting="equal",
        axes=tuple(axes),
        values=values,
        chain=np.repeat(np.arange(chains), draws),
        logpost=logpost,
        warmed_up=library not in _ENSEMBLES,
        divergences=None if diverging is None else int(np.count_nonzero(diverging > 0)),
    )


def _dimensions(dataset: Any) -> list[str]:
    scales = [dimension[0].name.rpartition("/")[2] if len(dimension) else "" for dimension in dataset.dims]
    return scales if any(scales) else ["chain", "draw", *scales[2:]][: len(scales)]


def _by_chain(dataset: Any, path: Path) -> Floats | None:
    """A variable as (chains, draws, elements), or None if it is not one of the draws."""
    if getattr(dataset, "dtype", np.dtype("O")).kind not in "fiub":
        return None
    names = _dimensions(dataset)
    if not {"chain", "draw"} <= set(names):
        return None
    stored = content(dataset, path)
    array = stored.astype(np.float64, copy=False)
    if "_FillValue" in dataset.attrs:
        array[stored == dataset.attrs["_FillValue"]] = np.nan
    array = np.moveaxis(array, (names.index("chain"), names.index("draw")), (0, 1))
    shaped: Floats = array.reshape(*array.shape[:2], math.prod(array.shape[2:]))
    return shaped


def _variables(datasets: dict[str, Any], path: Path) -> tuple[list[AxisSpec], list[Floats]]:
    axes, blocks = list[AxisSpec](), list[Floats]()
    for name, dataset in datasets.items():
        block = _by_chain(dataset, path)
        if block is None:
            continue
        require_size(block.shape[0] * block.shape[1], len(axes) + block.shape[2], path)
        labels = [
            _labels(datasets.get(dimension), size, path)
            for dimension, size in zip(_dimensions(dataset), dataset.shape, strict=True)
            if dimension not in ("chain", "draw")
        ]
        # The file does not mark deterministic variables, but only those can be other than finite.
        for parts, finite in zip(
            product(*labels), np.ravel(np.isfinite(block).all(axis=(0, 1))), strict=True
        ):
            axes.append(AxisSpec(f"{name}[{', '.join(parts)}]" if parts else name, derived=not finite))
        blocks.append(block)
    return axes, blocks


def _labels(coordinate: Any, size: int, path: Path) -> list[str]:
    """A dimension's coordinates, or its indices where those are absent or repeat."""
    if coordinate is not None and "not a netCDF variable" not in text(coordinate.attrs.get("NAME", "")):
        stored = content(coordinate, path).tolist()
        labels = [text(b"".join(item) if isinstance(item, list) else item) for item in stored]
        if len(set(labels)) == len(labels) == size:
            return labels
    return [str(index) for index in range(size)]
