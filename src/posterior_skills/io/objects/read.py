"""From a Python object to one run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from posterior_skills.errors import Notice
from posterior_skills.io.objects import datasets, nested, samplers
from posterior_skills.io.samplers.arrays import holds_matrix_of_draws, table_of_arrays
from posterior_skills.io.samplers.contents import has_sampler_columns
from posterior_skills.io.samplers.merge import merged
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.roles import Role, role_of
from posterior_skills.io.samplers.runs import (
    checked_run,
    refuse_table_options,
    with_weights,
    with_weights_as_given,
)
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.tables import Table, load_table
from posterior_skills.io.tables.columns import require_aligned
from posterior_skills.io.tables.footers import refuse_frame_footer
from posterior_skills.io.tables.objects import with_named_index
from posterior_skills.posterior.samples import SamplePosterior

# The reader of each package's objects. Subclasses count, so a package built on one of these is read too.
_READERS: dict[str, Callable[[Any], SamplePosterior]] = {
    "arviz": datasets.read,
    "dynesty": samplers.read_dynesty,
    "emcee": samplers.read_ensemble,
    "getdist": samplers.read_getdist,
    "nautilus": nested.read_nautilus,
    "ultranest": nested.read_ultranest,
    "xarray": datasets.read,
    "zeus": samplers.read_ensemble,
}


def read_object(source: Any, columns: ColumnOptions) -> SamplePosterior:
    """The run in another package's object, in a table or array, or in a list of those, a chain each."""
    if isinstance(source, Iterator):
        source = list(source)
    if _is_list_of_chains(source):
        return _read_chains(source, columns)
    origin = f"The {type(source).__name__}"
    require_aligned({"the table": source, "weights": columns.weights})
    source = datasets.as_table_if_flat(source)
    if package := _package_with_reader(source):
        refuse_table_options(columns, f"this object is from {package}")
        run = _read_package(package, source, columns.weights)
    elif "anesthetic" in _packages(source):
        run = samplers.read_anesthetic(source, columns)
    else:
        run = run_from_table(_table(source, origin), columns)
    return checked_run(run, origin)


def _read_package(package: str, source: Any, weights: Any) -> SamplePosterior:
    if _READERS[package] is datasets.read and not isinstance(weights, str):
        run = datasets.read(source, weights)  # It may put the draws in another order.
    else:
        run = with_weights(_READERS[package](source), weights)
    return replace(run, notices=(*run.notices, *_weight_notices(run)))


def object_holds_draws(source: Any) -> bool:
    """Whether an object is a sampler's output, as opposed to plain records."""
    source = datasets.as_table_if_flat(source)
    if _package_with_reader(source) or "anesthetic" in _packages(source):
        return True
    if isinstance(source, Mapping) and holds_matrix_of_draws(source):
        return True
    if isinstance(source, list | tuple):
        # Only dicts name their columns. Nested lists are records with vector fields.
        return bool(source) and isinstance(source[0], Mapping) and has_sampler_columns(load_table(source))
    if _is_plain_array(source):
        return bool(source.ndim == 3)
    is_named = isinstance(source, Mapping) or hasattr(source, "columns") or hasattr(source, "dtype")
    return is_named and has_sampler_columns(load_table(source))


def _packages(source: Any) -> list[str]:
    """Those that define the object's class and its bases."""
    return [kind.__module__.partition(".")[0] for kind in type(source).__mro__]


def _package_with_reader(source: Any) -> str | None:
    if nested.is_ultranest_result(source):
        return "ultranest"
    return next((package for package in _packages(source) if package in _READERS), None)


def _is_plain_array(source: Any) -> bool:
    """Of NumPy, or of a package such as PyTorch or JAX."""
    has_fields = getattr(getattr(source, "dtype", None), "names", None)
    is_table = any(hasattr(source, attribute) for attribute in ("columns", "iloc"))
    return hasattr(source, "__array__") and hasattr(source, "ndim") and not has_fields and not is_table


def _is_list_of_chains(source: Any) -> bool:
    """A list of matrices, tables or other packages' objects, as opposed to a list of rows."""
    return isinstance(source, list | tuple) and bool(source) and all(map(_is_chain, source))


def _is_chain(item: Any) -> bool:
    if isinstance(item, dict):  # A row has single numbers, and perhaps some vectors.
        return bool(item) and all(getattr(value, "ndim", 0) > 0 for value in item.values())
    return getattr(item, "ndim", 0) == 2 or hasattr(item, "columns") or bool(_package_with_reader(item))


def _read_chains(chains: list[Any] | tuple[Any, ...], columns: ColumnOptions) -> SamplePosterior:
    if not isinstance(columns.weights, str | None):
        return with_weights_as_given(_read_chains(chains, replace(columns, weights=None)), columns.weights)
    runs = [read_object(chain, columns) for chain in chains]
    return merged(runs, [f"Chain {index}" for index in range(len(runs))])


def _table(source: Any, origin: str) -> Table:
    is_nested_list = isinstance(source, list | tuple) and not any(isinstance(row, Mapping) for row in source)
    if isinstance(source, Mapping) or is_nested_list or _is_plain_array(source):
        return table_of_arrays(source, origin)
    refuse_frame_footer(source, origin)
    return load_table(with_named_index(source))


def _weight_notices(run: SamplePosterior) -> Iterator[Notice]:
    """These objects hold parameters only, but one that was once a table may have its weights among them."""
    for name in run.names:
        if role_of(name) in (Role.WEIGHT, Role.LOG_WEIGHT):
            hint = f"If it holds the draws' weights, pass weights={name!r}."
            yield Notice("column_role", f"The variable {name!r} was taken as a parameter.", hint)
