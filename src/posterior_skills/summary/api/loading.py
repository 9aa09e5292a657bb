"""From a source to its summary. The command, the functions and each row of a catalogue all start here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import MissingNameError, Notice, listing
from posterior_skills.io.documents import is_document, names_document
from posterior_skills.io.files import is_path, reading
from posterior_skills.io.load import load_posterior
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import SECTION_MARK, AxisLookup, select_axes
from posterior_skills.posterior.preparation import prepare
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.verdict import judged
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.evidence import Evidence, EvidenceOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class LoadOptions:
    """The keywords of `load_posterior` that a summary passes on."""

    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    bounds: Mapping[str, Sequence[float | None]] | None = None
    periods: Mapping[str, float] | None = None
    weights: Any = None
    format: str | None = None
    delimiter: str | None = None
    posterior_key: str | None = None
    logprior_key: str | None = None
    loglike_key: str | None = None
    parameter_columns: Sequence[str] | None = None
    parameter_prefix: str | None = None


def unless_usual(value: str | None, usual: str) -> str | None:
    """BESTA's defaults name columns that a source need not have, so they are not demanded of the loader."""
    return None if value == usual else value


def summary_of(source: Any, loading: LoadOptions, options: SummaryOptions) -> SummaryData:
    """Load a source and summarise it, without the evidence."""
    if not (options.derive or options.probabilities):
        return summarise(_loaded(source, loading, options.skip_missing), options)
    from posterior_skills.summary.api.expressions import summary_with_expressions

    names = derived_names(options)
    bounds, derived_bounds = _parted(loading.bounds, names.__contains__)
    periods, derived_periods = _parted(loading.periods, names.__contains__)
    posterior = _loaded(source, replace(loading, bounds=bounds, periods=periods), options.skip_missing)
    return summary_with_expressions(posterior, options, derived_bounds, derived_periods)


def derived_names(options: SummaryOptions) -> list[str]:
    """The names that the options define."""
    if not options.derive:
        return []
    from posterior_skills.posterior.expressions.definitions import definitions_in

    return [definition.name for definition in definitions_in(options.derive)]


def _parted(by_name: Any, is_set_aside: Callable[[str], bool]) -> tuple[Any, dict[str, Any]]:
    """Bounds or periods without some names, and those. The loader refuses what is no mapping."""
    if not isinstance(by_name, Mapping):
        return by_name, {}
    aside = {name: value for name, value in by_name.items() if is_set_aside(name)}
    return {name: value for name, value in by_name.items() if name not in aside}, aside


def _loaded(source: Any, options: LoadOptions, skip_missing: bool) -> AnyPosterior:
    """With `skip_missing`, bounds and periods may name parameters that this posterior lacks."""
    try:
        return load_judged(source, options)
    except MissingNameError:
        if not skip_missing or not (options.bounds or options.periods):
            raise
    lookup = AxisLookup(load_judged(source, replace(options, bounds=None, periods=None)).names)
    bounds, unused_bounds = _parted(options.bounds, lambda name: not lookup.find(name))
    periods, unused_periods = _parted(options.periods, lambda name: not lookup.find(name))
    posterior = load_judged(source, replace(options, bounds=bounds, periods=periods))
    message = f"There is no parameter {listing(unused_bounds | unused_periods)} to give bounds or a period."
    notice = Notice("missing_parameter", message, "They were left out.")
    return posterior.annotated(notices=(*posterior.notices, notice))


def evidence_of(posterior: AnyPosterior, options: EvidenceOptions) -> Evidence:
    """The evidence. Its estimators are loaded only by a call that wants it."""
    from posterior_skills.summary.evidence.estimate import estimate_evidence

    return estimate_evidence(posterior, options)


def load_judged(source: Any, options: LoadOptions) -> AnyPosterior:
    """The posterior, with a verdict that rests on its draws and not only on what a document says of them."""
    if options.parameter_prefix is not None and not _is_table(source, options.format):
        options = _with_whole_keys(source, options)
    posterior = load_posterior(source, **vars(options), allow_points=True)
    if not isinstance(posterior, SamplePosterior):
        return posterior
    if posterior.cut is not None and is_path(first_part(source)):
        return posterior  # A run's files were judged as they were read.
    if posterior.cut is None and _has_missing_values(posterior):
        return prepare(posterior)  # A document keeps no warning of them, so they are counted again.
    return judged(posterior)


def _has_missing_values(posterior: SamplePosterior) -> bool:
    derived = (column for column, axis in enumerate(posterior.axes) if axis.derived)
    return any(np.isnan(posterior.samples[:, column]).any() for column in derived)


def _with_whole_keys(source: Any, options: LoadOptions) -> LoadOptions:
    """The loader takes a prefix only for a table. For another source it still gives the short names."""
    mark, options = options.parameter_prefix or "", replace(options, parameter_prefix=None)
    if not options.bounds and not options.periods:
        return options
    keys = load_judged(source, replace(options, bounds=None, periods=None)).names

    def by_key(by_name: Mapping[str, Any] | None) -> dict[str, Any]:
        items = (by_name or {}).items()
        return {keys[index]: value for name, value in items for index in select_axes(name, keys, mark)}

    return replace(options, bounds=by_key(options.bounds), periods=by_key(options.periods))


def with_parameter_columns(source: Any, options: LoadOptions, wanted: SummaryOptions) -> LoadOptions:
    """Make parameters of the columns that are `wanted`, whatever their names suggest.

    That holds for a table in memory, and for a file whose other columns the caller has named. A pattern
    never does it, or ``"p*"`` would make parameters of ``post`` and ``prior``.
    """
    keys = [key for key in wanted.parameters or () if key not in derived_names(wanted)]
    names = [key for key in keys if not (isinstance(key, str) and "*" in key)]
    if (columns := _column_names(source)) is not None:
        lookup = AxisLookup(columns, options.parameter_prefix or SECTION_MARK)
        names = [columns[index] for name in names for index in lookup.find(name)]
    elif not (options.posterior_key or options.logprior_key or options.loglike_key):
        return options
    if not names:
        return options
    return replace(options, parameter_columns=[*(options.parameter_columns or ()), *names])


def first_part(source: Any) -> Any:
    """The first file, chain or row of a list; any other source as it is."""
    return source[0] if isinstance(source, list | tuple) and source else source


def _column_names(source: Any) -> list[str] | None:
    """The names in a table in memory; None for any other source."""
    table = first_part(source)
    if isinstance(table, Posterior | SummaryData) or is_document(table):
        return None
    if isinstance(table, dict):
        names: Any = table
    elif hasattr(table, "column_names"):  # Arrow
        names = table.column_names
    elif hasattr(table, "columns"):
        names = table.columns
    else:
        names = getattr(getattr(table, "dtype", None), "names", None)
    return None if names is None else [name for name in names if isinstance(name, str)]


def _is_table(source: Any, format: str | None) -> bool:
    if not is_path(first_part(source)):
        return _column_names(source) is not None
    from posterior_skills.io.samplers.detect import TABLE_FORMATS, detect
    from posterior_skills.io.samplers.layouts import split_group
    from posterior_skills.io.samplers.paths import chain_files

    path = Path(first_part(source))
    if format is None and not names_document(path):
        first_file = split_group(chain_files([path])[0])[0]
        with reading(first_file):
            format = detect(first_file)
    return format in TABLE_FORMATS
