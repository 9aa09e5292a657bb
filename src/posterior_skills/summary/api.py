"""Summaries from Python, under the names and keywords that BESTA's users know."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError
from posterior_skills.io.files import anchored
from posterior_skills.io.load import load_posterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.summary.build import DEFAULT_PERCENTILES, Options, summarise
from posterior_skills.summary.evidence import estimate
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.sources import as_source


def summarize_results(
    table: Any,
    *,
    output_fits: Path | str | None = None,
    output_json: Path | str | None = None,
    parameter_prefix: str = "--",
    posterior_key: str | None = "post",
    parameter_keys: Sequence[str] | None = None,
    percentiles: Sequence[float] = DEFAULT_PERCENTILES,
    hdi_mass: float = 0.68,
    compute_1d: bool = True,
    compute_2d: bool = False,
    parameter_key_pairs: Sequence[Sequence[str]] | None = None,
    pdf_bins_1d: int = 100,
    pdf_bins_2d: int = 80,
    estimate_evidence: bool = False,
    evidence_method: str = "auto",
    logprior_key: str | None = "prior",
    loglike_key: str | None = None,
    hme_trim_frac: float = 0.01,
    kde_1d: bool = True,
    kde_2d: bool = True,
    extra_info: Mapping[str, Any] | None = None,
    verbose: bool = False,
    weights: Any = None,
    burn_in: float | str = "auto",
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    periods: Mapping[str, float] | None = None,
    assume_normalised: bool = False,
    seed: int = 0,
    format: str | None = None,
    delimiter: str | None = None,
) -> ResultsSummary:
    """Summarise a table of draws, with the weights that its sampler calls for.

    Read ``trust`` on the result before using its numbers.

    Parameters
    ----------
    table
        An Astropy table, a DataFrame, a structured array or a dict of arrays.
    posterior_key
        The column of the log posterior. None for a table of plain draws that has none.
    parameter_keys
        The parameters to summarise. By default, the columns that hold `parameter_prefix`.
    compute_2d, parameter_key_pairs
        Whether to compute joint densities, and of which pairs.
    estimate_evidence, evidence_method, hme_trim_frac
        Whether to estimate the evidence; ``auto``, ``laplace`` or ``hme_robust``; and what the last one
        trims.
    verbose
        Print the table and the verdict to standard error.
    weights
        A column's name, or a weight for each row, in place of the table's own.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1.
    bounds, periods
        Hard limits as ``(low, high)``, with None for an open side, and the periods of angles; by parameter.
    assume_normalised
        Vouch that the log posterior is a log likelihood plus a normalised log prior, for the evidence.
    seed
        The seed of the evidence estimate.

    Examples
    --------
    >>> summary = summarize_results({"sfh--tau": [1.0, 3.0, 2.0, 3.0], "post": [-2.0, -1.0, 0.0, -1.0]})
    >>> summary.mean, summary.map, summary.trust
    (array([2.25]), array([2.]), 'unreliable')
    """
    if compute_2d and not parameter_key_pairs:
        raise InputError("invalid_option", "compute_2d is set, but no pairs.", "Give parameter_key_pairs.")
    keys = [parameter_keys] if isinstance(parameter_keys, str) else parameter_keys
    pairs, bins = (parameter_key_pairs or ()) if compute_2d else (), pdf_bins_1d if compute_1d else None
    options = Options(keys, percentiles, hdi_mass, bins, kde_1d, pairs, pdf_bins_2d, kde_2d, parameter_prefix)
    is_table = hasattr(table, "colnames") or hasattr(table, "columns") or isinstance(table, dict | np.ndarray)
    posterior = load_posterior(
        table,
        burn_in=burn_in,
        bounds=bounds,
        periods=periods,
        weights=weights,
        posterior_key=None if posterior_key == "post" else posterior_key,
        logprior_key=None if logprior_key == "prior" else logprior_key,
        loglike_key=loglike_key,
        parameter_columns=keys if is_table and not isinstance(table, AnyPosterior) else None,
        parameter_prefix=None if parameter_prefix == "--" else parameter_prefix,
        format=format,
        delimiter=delimiter,
        allow_points=True,
    )
    source = as_source(posterior)
    summary = summarise(source, options)
    summary.posterior_key, summary.extra_info = posterior_key, dict(extra_info or {})
    if estimate_evidence:
        summary.evidence = estimate.estimate_evidence(
            source, evidence_method, assume_normalised, hme_trim_frac, seed
        )
    if output_json:
        summary.write_json(output_json)
    if output_fits:
        summary.write_fits(output_fits)
    if verbose:
        print(summary.to_markdown(), file=sys.stderr)
    return summary


def summarize_results_file(
    results_path: Path | str | Sequence[Path | str],
    *,
    output_fits: Path | str | None = None,
    output_json: Path | str | None = None,
    delimiter: str = "\t",
    format: str | None = None,
    **kwargs: Any,
) -> ResultsSummary:
    """Summarise any sampler's file or a posterior document; several files or a root name are one run.

    The keywords are those of `summarize_results`. The format and the delimiter are found from the file.
    """
    paths = [results_path] if isinstance(results_path, str | Path) else list(results_path)
    if {anchored(path) for path in paths} & {anchored(path) for path in (output_fits, output_json) if path}:
        raise InputError("output_is_input", "An output would replace the input file.", "Choose another path.")
    chosen = None if delimiter == "\t" else delimiter
    outputs: dict[str, Any] = {"output_fits": output_fits, "output_json": output_json}
    return summarize_results(paths, format=format, delimiter=chosen, **outputs | kwargs)
