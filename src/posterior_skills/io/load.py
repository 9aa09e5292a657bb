"""The one way in: a `Posterior` from whatever the user has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, SkillError
from posterior_skills.io.documents import find_document, is_document, posterior_from_json
from posterior_skills.io.samplers.options import ColumnOptions, parsed_roles
from posterior_skills.io.sources import held_posterior, source_paths
from posterior_skills.posterior.declarations import declared_axes
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.log_density import with_density_of_weights
from posterior_skills.posterior.names import select_axes
from posterior_skills.posterior.origin import DOCUMENT_FORMAT, Sampling
from posterior_skills.posterior.samples import SamplePosterior


def load_posterior(
    source: Any,
    *,
    parameters: str | Iterable[str] | None = None,
    burn_in: float | str = "auto",
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    periods: Mapping[str, float] | None = None,
    weights: Any = None,
    column_roles: str | Mapping[str, str] | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    posterior_key: str | None = None,
    logprior_key: str | None = None,
    loglike_key: str | None = None,
    parameter_columns: Iterable[str] | None = None,
    parameter_prefix: str | None = None,
    allow_points: bool = False,
) -> AnyPosterior:
    """Load a posterior with its weights, chains and bounds, cut its burn-in, and judge it.

    Read ``trust`` and ``warnings`` on the result before using its numbers. An option that could have no
    effect on the source is refused.

    Parameters
    ----------
    source
        - A sampler's file, the root name or folder of a run, or a list of the files of one run.
        - A posterior document: its file, the folder that holds it, or its content as a dict.
        - An array: (draws, parameters), (chains, draws, parameters) or (steps, walkers, parameters).
        - A data frame, an Astropy table or a dict of arrays; or a list of tables or matrices, a chain each.
        - An object of ArviZ, xarray, GetDist, anesthetic, emcee, dynesty, UltraNest or nautilus.
        - A `Posterior`, or a result of this package that holds one, such as a `ResultsSummary`.
    parameters
        The axes to keep: names, short names, whole vectors (``"theta"``) or patterns (``"theta*"``). The
        verdict rests on all the axes.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1. A posterior that was loaded
        or saved before loses nothing automatically.
    bounds, periods
        Hard limits as ``(low, high)``, with None for an open side, and the periods of angles; by parameter.
    weights
        The name of a column, or a weight for each row, in place of the source's own. If they make
        another posterior than the log density describes, that is dropped, and with it the MAP.
    column_roles
        What a table's columns are, where their names and contents would mislead: ``{"weight": "parameter",
        "run": "chain"}``, or the same as ``"weight=parameter,run=chain"``. The usual roles are ``parameter``,
        ``ignore``, ``weight``, ``log_weight``, ``chain``, ``walker``, ``step`` and ``log_posterior``.
    format
        The format of the files, if it is not to be told from them.
    delimiter
        The character between the cells of a text table, if it is not to be told from the file.
    posterior_key, logprior_key, loglike_key
        A table's columns of those logarithms, if they do not have the usual names.
    parameter_columns
        A table's columns that are parameters although their names suggest otherwise.
    parameter_prefix
        The text that marks the names of a table's parameters, ``"--"`` by default. If no name holds it, every
        column of numbers is a parameter, apart from a sampler's bookkeeping.
    allow_points
        Accept an optimiser's output or a list of points, which is no sample of a posterior.

    Examples
    --------
    >>> posterior = load_posterior({"mass": [1.0, 2.0, 4.0], "weight": [0.5, 0.25, 0.25]})
    >>> posterior.names, posterior.mean, posterior.trust
    (['mass'], array([2.]), 'unreliable')
    """
    columns = ColumnOptions(
        column_roles=parsed_roles(column_roles),
        posterior_key=posterior_key,
        logprior_key=logprior_key,
        loglike_key=loglike_key,
        parameter_columns=None if parameter_columns is None else _names(parameter_columns),
        parameter_prefix=parameter_prefix,
        weights=weights,
    )
    paths = source_paths(source)
    if paths is None:
        _refuse_file_options(format, delimiter)
    existing = _existing_posterior(source, paths, format)
    if existing is None:
        result: AnyPosterior = _read_run(source, paths, format, delimiter, columns)
    else:
        result = _with_options(existing, delimiter, columns)
    if bounds or periods:
        axes = declared_axes(result.axes, bounds or {}, periods or {}, columns.prefix)
        result = replace(result, axes=axes)
    is_settled = result is existing and burn_in == "auto"
    if not (is_settled and paths and _was_diagnosed(result)):
        result = _prepared(result, burn_in, is_settled)
    if weights is not None and isinstance(result, SamplePosterior):
        result = with_density_of_weights(
            result,
            lambda: existing or _without_given_weights(source, paths, format, delimiter, columns),
            are_from_source=isinstance(weights, str),
        )
    if isinstance(result, SamplePosterior) and result.sampling is Sampling.POINTS and not allow_points:
        message = f"The rows are points from {result.origin.sampler}, which are no posterior sample."
        raise InputError("no_posterior_sample", message, "Use the output of a sampler.")
    if parameters is None:
        return result
    return result.marginal(select_axes(parameters, result.names, columns.prefix))


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _refuse_file_options(format: str | None, delimiter: str | None) -> None:
    for name, value in (("format", format), ("delimiter", delimiter)):
        if value is not None:
            message = f"The {name} {value!r} was given, but the source is not a file."
            raise InputError("invalid_option", message, "Leave it out.")


def _existing_posterior(source: Any, paths: list[Path] | None, format: str | None) -> AnyPosterior | None:
    """What the source is or names if that is a posterior already, rather than the rows of a run."""
    if paths is not None:
        if format not in (None, DOCUMENT_FORMAT):
            return None
        found = [find_document(path, required=format is not None) for path in paths]
    else:
        items = source if isinstance(source, list | tuple) and not _is_rows(source) else [source]
        found = [_posterior_in_memory(item) for item in items]
    if len(found) > 1 and any(found):
        hint = "Give one at a time; `join` combines independent posteriors."
        raise InputError("mixed_inputs", "A posterior cannot be one of several chains.", hint)
    return found[0] if found else None


def _is_rows(items: Sequence[Any]) -> bool:
    return bool(items) and not any(
        is_document(item) or held_posterior(item) for item in (items[0], items[-1])
    )


def _posterior_in_memory(source: Any) -> AnyPosterior | None:
    if is_document(source):
        return posterior_from_json(source, "The posterior", Path())
    posterior = held_posterior(source)
    is_built_by_hand = posterior is not None and not posterior.provenance.lineage
    return posterior.checked() if is_built_by_hand and isinstance(posterior, SamplePosterior) else posterior


def _read_run(
    source: Any, paths: list[Path] | None, format: str | None, delimiter: str | None, columns: ColumnOptions
) -> SamplePosterior:
    if paths is None:
        from posterior_skills.io.objects.read import read_object

        return read_object(source, columns)
    from posterior_skills.io.samplers.read import read_run

    return read_run(paths, format, delimiter, columns)


def _without_given_weights(
    source: Any, paths: list[Path] | None, format: str | None, delimiter: str | None, columns: ColumnOptions
) -> SamplePosterior | None:
    """The run as it would have been read, if it could have been."""
    try:
        return _read_run(source, paths, format, delimiter, replace(columns, weights=None))
    except SkillError:
        return None


def _with_options(posterior: AnyPosterior, delimiter: str | None, columns: ColumnOptions) -> AnyPosterior:
    """Of the options for reading, a posterior takes only new weights."""
    if delimiter is None and columns.weights is None and not columns.for_tables_only():
        return posterior
    from posterior_skills.io.samplers.runs import refuse_table_options, with_weights
    from posterior_skills.io.tables.load import refuse_delimiter

    refuse_delimiter(delimiter, "the source is a posterior document")
    refuse_table_options(columns, "the source is a posterior")
    if not isinstance(posterior, SamplePosterior):
        raise InputError("invalid_option", "A Gaussian has no rows to weigh.", "Leave the weights out.")
    return with_weights(posterior, columns.weights)


def _was_diagnosed(document: AnyPosterior) -> bool:
    """Whether a saved document has the diagnosis of its chains, which takes longer to repeat than to read.

    Any other stored verdict is checked, and a summary checks this one too.
    """
    if not isinstance(document, SamplePosterior) or document.chain is None:
        return False
    was_read = any(receipt.get("operation") == "read" for receipt in document.provenance.receipts)
    has_weightless_rows = document.weights is not None and not document.weights.all()
    return was_read and document.trust is not None and document.ess is not None and not has_weightless_rows


def _prepared(posterior: AnyPosterior, burn_in: float | str, is_settled: bool) -> AnyPosterior:
    """Cut and judge draws. `is_settled` says that they are a posterior already, with nothing to change."""
    if isinstance(posterior, GaussianPosterior):
        if burn_in not in ("auto", 0):
            message = "A Gaussian has no rows to cut."
            raise InputError("burn_in_not_applicable", message, "Leave the burn-in out.")
        return posterior
    from posterior_skills.posterior.preparation import prepare, reviewed

    return reviewed(posterior) if is_settled else prepare(posterior, burn_in)
