"""ArviZ's netCDF files."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.io.samplers.hdf5 import content, members, open_hdf5, text
from posterior_skills.io.samplers.labelled import SAMPLE_DIMENSIONS, STATISTICS, Variable, run_of_variables
from posterior_skills.io.samplers.settings import sampler_name
from posterior_skills.posterior.samples import SamplePosterior


def read(path: Path) -> SamplePosterior:
    """The posterior group of a file, or the file itself if it is such a dataset."""
    with open_hdf5(path) as file:
        groups = members(file)
        posterior = groups.get("posterior", file)
        library = sampler_name(text(posterior.attrs.get("inference_library", "unknown")))
        statistics = _variables(groups.get("sample_stats"), path, only=STATISTICS)
        return run_of_variables(_variables(posterior, path), statistics, library, str(path))


def _variables(group: Any, path: Path, only: Container[str] | None = None) -> Iterator[Variable]:
    """The datasets that hold numbers for each draw."""
    datasets = members(group)
    for name, dataset in datasets.items():
        is_numeric = hasattr(dataset, "dtype") and dataset.dtype.kind in "fiub"
        if not is_numeric or (only is not None and name not in only):
            continue
        dimensions = _dimensions(dataset)
        if set(SAMPLE_DIMENSIONS) <= set(dimensions):
            others = [dimension for dimension in dimensions if dimension not in SAMPLE_DIMENSIONS]
            coordinates = {dimension: _coordinates(datasets.get(dimension), path) for dimension in others}
            unit = text(dataset.attrs.get("units", ""))
            yield Variable(name, dimensions, _values(dataset, path), coordinates, unit)


def _dimensions(dataset: Any) -> list[str]:
    """The names of a dataset's dimension scales. Without any, it is taken to start with (chain, draw)."""
    names = [scales[0].name.rpartition("/")[2] if len(scales) else "" for scales in dataset.dims]
    if any(names):
        return names
    return [*SAMPLE_DIMENSIONS, *names[2:]][: len(names)]


def _values(dataset: Any, path: Path) -> Any:
    stored = content(dataset, path)
    values = stored.astype(np.float64, copy=False)
    if "_FillValue" in dataset.attrs:
        values[stored == dataset.attrs["_FillValue"]] = np.nan
    return values


def _coordinates(dataset: Any, path: Path) -> list[str]:
    if dataset is None or "not a netCDF variable" in text(dataset.attrs.get("NAME", "")):
        return []
    # Text may be stored as rows of single characters.
    return [
        text(b"".join(item) if isinstance(item, list) else item) for item in content(dataset, path).tolist()
    ]
