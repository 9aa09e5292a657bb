"""What the HDF5 formats share: opening a file, and taking only what lies inside it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from posterior_skills.errors import InputError, listing
from posterior_skills.io.files import decoding, open_bytes, reading
from posterior_skills.io.tables.table import require_size

_MAX_LISTED = 40


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """An HDF5 file. It is opened as a stream, which takes no lock that a running sampler would trip over."""
    with reading(path), open_bytes(path) as stream, decoding(path, "HDF5"), h5py.File(stream, "r") as file:
        yield file


def members(group: Any) -> dict[str, Any]:
    """The groups and datasets in a group, without links, which may lead to files that no receipt records."""
    if not isinstance(group, h5py.Group):
        return {}
    if isinstance(group, h5py.File):
        group = group["/"]  # h5py 3.11 keeps the order of creation for the root group, but not for the file.
    return {name: group[name] for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)}


def content(dataset: Any, path: Path, rows: int | None = None) -> Any:
    """A dataset, or its first rows."""
    if dataset.is_virtual or dataset.external:
        message = f"{path} keeps {dataset.name} in other files."
        raise InputError("unsupported_format", message, "Save a copy that holds its own data.")
    if not dataset.shape:
        return dataset[()]
    require_size((dataset.shape[0] if rows is None else rows) * math.prod(dataset.shape[1:]), 1, path)
    try:
        return dataset[:rows]
    except OSError:
        _require_filters(dataset, path)
        raise


def _require_filters(dataset: Any, path: Path) -> None:
    """A file is not damaged because it was compressed with a plug-in."""
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if code > h5py.h5z.FILTER_RESERVED and code != h5py.h5z.FILTER_LZF:
            label = name.decode(errors="replace") or code
            message = f"{path} is compressed with the HDF5 filter {label!r:.60}, which is not installed."
            hint = (
                "Save it again with zlib or no compression, or set HDF5_PLUGIN_PATH to that filter's folder."
            )
            raise InputError("unsupported_format", message, hint)


def emcee_groups(file: Any) -> dict[str, Any]:
    """The groups that emcee's backend wrote."""
    return {
        name: item
        for name, item in members(file).items()
        if "iteration" in item.attrs and "chain" in members(item)
    }


def is_nautilus_checkpoint(file: Any) -> bool:
    """Whether nautilus wrote the file."""
    return "sampler" in members(file) and "shell_log_v" in file["sampler"].attrs


def pesummary_analyses(file: Any) -> dict[str, Any]:
    """The group of each analysis that PESummary wrote, by its label."""
    top = members(file)
    # The first versions had one group of draws, with the analyses inside it.
    inside = members(top.get("posterior_samples"))
    early = {name: item for name, item in inside.items() if "parameter_names" in members(item)}
    return early or {
        name: item
        for name, item in top.items()
        if members(item).keys() & {"posterior_samples", "mcmc_chains"}
    }


def member_at(file: Any, name: str | None, path: Path) -> Any:
    """The group or dataset at a name such as ``runs/first``; without a name, the file."""
    item = file
    for part in name.split("/") if name else ():
        inside = members(item)
        if part not in inside:
            raise ambiguous_group(path, [each.name.strip("/") for each in inside.values()], "groups", name)
        item = inside[part]
    return item


def ambiguous_group(path: Path, names: Sequence[str], kind: str, asked: str | None = None) -> InputError:
    """The error that lists what there is to choose from."""
    choices = listing(names, most=_MAX_LISTED) or "none"
    lacks = f"has no {asked!r} among its {kind}" if asked else f"holds several {kind}"
    hint = f"Name one after the file, as in '{path}/{names[0] if names else 'group'}'."
    return InputError("ambiguous_group", f"{path} {lacks}: {choices}.", hint)


def hdf5_format(path: Path) -> str:
    """Which program wrote an HDF5 file."""
    with open_hdf5(path) as file:
        top = members(file)
        _refuse_point_store(file, top, path)
        if is_nautilus_checkpoint(file):
            return "nautilus"
        if "search_parameter_keys" in top:
            return "bilby"
        if pesummary_analyses(file):
            return "pesummary"
        if emcee_groups(file):
            return "emcee"
        is_arviz = any(map(_has_dimension_of_draws, (file, *top.values()))) or any(
            getattr(item, "ndim", 0) > 1 for item in members(top.get("posterior")).values()
        )
    return "arviz" if is_arviz else "hdf5_table"


def _has_dimension_of_draws(group: Any) -> bool:
    if not isinstance(group, h5py.Group):
        return False
    names = [name for name in ("draw", "sample") if isinstance(group.get(name, getlink=True), h5py.HardLink)]
    return any(getattr(group[name], "is_scale", False) for name in names)


def _refuse_point_store(file: Any, top: dict[str, Any], path: Path) -> None:
    """What UltraNest keeps in order to resume looks like draws, and is none."""
    if ("points" in top and "ncalls" in file.attrs) or "nodes_parent_id" in top:
        message = f"{path} is UltraNest's store of points for resuming, which have no weights."
        raise InputError("no_posterior_sample", message, "Give the folder of the finished run.")
