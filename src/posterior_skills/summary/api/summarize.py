"""Summaries from Python, under the names and keywords that BESTA's users know."""

import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import anchored, recording
from posterior_skills.io.outputs import staged
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.presentation.density.options import (
    DEFAULT_BINS_1D,
    DEFAULT_BINS_2D,
    DEFAULT_PERCENTILES,
    SummaryOptions,
)
from posterior_skills.presentation.evidence import DEFAULT_TRIM, EvidenceOptions
from posterior_skills.presentation.plots.overlays import Truths
from posterior_skills.summary.api.files import plan_files
from posterior_skills.summary.api.loading import (
    LoadOptions,
    evidence_of,
    summary_of,
    unless_usual,
    with_parameter_columns,
)
from posterior_skills.summary.api.options import (
    as_list,
    evidence_options,
    expressions,
    given,
    levels,
    overridden,
    refuse,
    unused,
)
from posterior_skills.summary.api.publishing import appearance_of, plot_options, with_overlays_loaded
from posterior_skills.summary.api.result import ResultsSummary


def summarize_results(
    table: Any,
    *,
    parameter_keys: Sequence[str] | None = None,
    parameters: Sequence[str] | None = None,
    percentiles: Sequence[float] = DEFAULT_PERCENTILES,
    hdi_mass: float | None = None,
    limit_level: float | None = None,
    derive: str | Sequence[str] | Mapping[str, str] | None = None,
    probability: str | Sequence[str] | None = None,
    burn_in: float | str = "auto",
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    periods: Mapping[str, float] | None = None,
    weights: Any = None,
    format: str | None = None,
    column_roles: str | Mapping[str, str] | None = None,
    delimiter: str | None = None,
    posterior_key: str | None = "post",
    logprior_key: str | None = "prior",
    loglike_key: str | None = None,
    parameter_columns: Sequence[str] | None = None,
    parameter_prefix: str = SECTION_MARK,
    compute_1d: bool = True,
    pdf_bins_1d: int = DEFAULT_BINS_1D,
    kde_1d: bool = True,
    compute_2d: bool | None = None,
    parameter_key_pairs: Sequence[Sequence[str]] | None = None,
    pdf_bins_2d: int = DEFAULT_BINS_2D,
    kde_2d: bool = True,
    estimate_evidence: bool | None = None,
    evidence_method: str | None = None,
    assume_normalised: bool = False,
    hme_trim_frac: float = DEFAULT_TRIM,
    seed: int = 0,
    output_fits: Path | str | None = None,
    output_json: Path | str | None = None,
    extra_info: Mapping[str, Any] | None = None,
    verbose: bool = False,
    out: Path | str | None = None,
    fits: bool = False,
    plots: bool = False,
    plot_kinds: Sequence[str] | None = None,
    plot_format: str = "png",
    overlay: Sequence[Any] | None = None,
    labels: Sequence[str] | None = None,
    truths: Truths | None = None,
    paper_table: bool = False,
    colours: Sequence[Any] | None = None,
    ranges: Mapping[str, Sequence[float | None]] | None = None,
    contour_levels: Sequence[float] | None = None,
    axis_labels: Mapping[str, str] | None = None,
) -> ResultsSummary:
    """Summarise a posterior, with the weights and burn-in that its sampler calls for.

    Read ``trust`` and ``warnings`` on the result before using its numbers. A setting of a step that does
    not run gets the warning ``option_unused``.

    Parameters
    ----------
    table
        Anything that `load_posterior` takes: files, a table, an array, another package's object, a summary.
    parameter_keys, parameters
        Either names the parameters to summarise: by key, short name, whole vector or pattern. The verdict
        still rests on all. `parameter_keys` may also name any other column of a table in memory.
    percentiles, hdi_mass
        The levels of the percentiles, and the probability in each HDI and equal-tailed interval; fractions.
    limit_level
        The probability within a one-sided limit: by default `hdi_mass`. With neither, they are 0.68 and 0.95.
    derive
        Further parameters, as ``"NAME = EXPR"``, a list of such, or a dict of expressions by name. They are
        always summarised, may use any parameter or earlier definition, and count in the verdict.
    probability
        A condition such as ``"w > -1"``, or a list of them, for ``probabilities``.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1.
    bounds, periods
        Hard limits as ``(low, high)``, with None for an open side, and the periods of angles; by parameter.
    weights
        A column's name, or a weight for each row, in place of the source's own.
    column_roles
        What a table's columns are, as for `load_posterior`.
    format, delimiter
        The format of the files and the character between their cells, if those are not to be told from them.
    posterior_key, logprior_key, loglike_key
        A table's columns of those logarithms, if they do not have the usual names. It need have none.
    parameter_columns
        A table's columns that are parameters although their names suggest otherwise.
    parameter_prefix
        The text that marks a table's parameters, and that parts any key into a section and a short name.
    compute_1d, pdf_bins_1d
        Whether to fill ``pdf_1d``, and with how many bins.
    compute_2d, parameter_key_pairs, pdf_bins_2d
        Whether to fill ``pdf_2d``, by default if there are pairs; of which pairs; and its bins on a side.
    kde_1d, kde_2d
        Whether those densities, and the ones in the plots, are smoothed.
    estimate_evidence, evidence_method
        Whether to estimate the evidence, by default if a method is named; and by which of ``auto``,
        ``learned_harmonic_mean``, ``laplace`` and ``hme_robust``.
    assume_normalised
        Vouch that the log posterior is a log likelihood plus a normalised log prior, for the evidence.
    hme_trim_frac, seed
        The fraction of the least likely draws that ``hme_robust`` leaves out, and the evidence's seed.
    output_fits, output_json, extra_info
        Files to write the summary to, and anything else for them to hold.
    verbose
        Print the table and the verdict to standard error.
    out, fits
        A folder for the files that the command writes, apart from a receipt, and whether FITS is among them.
    plots, plot_kinds, plot_format
        Whether to write plots there; which of the kinds of `plot_posterior`; and their type.
    overlay, labels, truths, colours, ranges, contour_levels, axis_labels
        Further posteriors, a legend, true values and the look of the plots, as for `plot_posterior`.
    paper_table
        Write the table of `tabulate_posteriors` there, as the command's ``--table`` does.

    Examples
    --------
    >>> summary = summarize_results({"sfh--tau": [1.0, 3.0, 2.0, 3.0], "post": [-2.0, -1.0, 0.0, -1.0]})
    >>> summary.mean, summary.map, summary.trust
    (array([2.25]), array([2.]), 'unreliable')
    """
    if parameter_keys is not None:
        refuse(given(parameters=parameters is not None), "beside parameter_keys", "Give only one of them.")
    appearance = appearance_of(colours, ranges, contour_levels, axis_labels)
    plotting = plot_options(plots, plot_kinds, plot_format, overlay, labels, truths, appearance, paper_table)
    if out is None:
        refuse(given(fits=fits, plots=plotting), "without a folder to write to", "Give out.")

    pairs, notices = _wanted_pairs(compute_2d, parameter_key_pairs, pdf_bins_2d)
    if not compute_1d:
        notices += overridden(given(pdf_bins_1d=pdf_bins_1d != DEFAULT_BINS_1D), "compute_1d")
    evidence, unused_settings = evidence_options(
        estimate_evidence, evidence_method, assume_normalised, seed, hme_trim_frac
    )

    options = SummaryOptions(
        parameters=as_list(parameters if parameter_keys is None else parameter_keys),
        percentiles=percentiles,
        bins_1d=pdf_bins_1d if compute_1d else None,
        smooth_1d=kde_1d,
        pairs=pairs,
        bins_2d=pdf_bins_2d,
        smooth_2d=kde_2d,
        section_mark=parameter_prefix,
        **levels(hdi_mass, limit_level),
        **expressions(derive, probability),
    )
    loading = LoadOptions(
        burn_in=burn_in,
        bounds=bounds,
        periods=periods,
        weights=weights,
        format=format,
        column_roles=column_roles,
        delimiter=delimiter,
        posterior_key=unless_usual(posterior_key, "post"),
        logprior_key=unless_usual(logprior_key, "prior"),
        loglike_key=loglike_key,
        parameter_columns=as_list(parameter_columns),
        parameter_prefix=unless_usual(parameter_prefix, SECTION_MARK),
    )
    if parameter_keys is not None:
        loading = with_parameter_columns(table, loading, options)

    with _files_read(is_needed=bool(out or output_json or output_fits)) as inputs:
        plotting, options = with_overlays_loaded(plotting, loading, options)
        data = summary_of(table, loading, options)
        summary = ResultsSummary.extending(
            data,
            load_options=loading,
            notices=data.notices + notices + unused_settings,
            posterior_key=posterior_key,
            extra_info=dict(extra_info or {}),
        )
        if evidence:
            _add_evidence(summary, evidence, is_required=bool(estimate_evidence))
        files = plan_files(summary, table, fits, plotting)
    _write_named_files(summary, output_json, output_fits, inputs)
    if out is not None:
        with staged(Path(out), inputs) as outputs:
            files.stage(outputs)
    if verbose:
        print(summary.to_markdown(), file=sys.stderr)
    summary.notices += files.notices
    return summary


def _add_evidence(summary: ResultsSummary, options: EvidenceOptions, is_required: bool) -> None:
    """BESTA's callers may name a method without wanting the evidence, so a refusal is then only a warning."""
    try:
        summary.evidence = evidence_of(summary.posterior, options)
    except InputError as error:
        if is_required:
            raise
        summary.notices += (Notice(error.code, error.message, error.hint),)


def _wanted_pairs(
    compute_2d: bool | None, pairs: Sequence[Sequence[str]] | None, bins: int
) -> tuple[list[Sequence[str]], tuple[Notice, ...]]:
    """The pairs to give joint densities for, and a warning if the switch overrides any settings."""
    wanted = as_list(pairs) or []
    settings = given(parameter_key_pairs=wanted, pdf_bins_2d=bins != DEFAULT_BINS_2D)
    if compute_2d is not None and not compute_2d:
        return [], overridden(settings, "compute_2d")
    if not wanted:
        refuse(given(compute_2d=compute_2d), "without pairs", "Give parameter_key_pairs.")
        return [], unused(settings, "without pairs", "Give parameter_key_pairs.")
    return wanted, ()


def _files_read(is_needed: bool) -> AbstractContextManager[dict[Path, str]]:
    """The inputs, which no output may replace. Recording them costs a hash of each."""
    return recording() if is_needed else nullcontext({})


def _write_named_files(
    summary: ResultsSummary,
    json_path: Path | str | None,
    fits_path: Path | str | None,
    inputs: Collection[Path],
) -> None:
    for path in (json_path, fits_path):
        if path and anchored(path) in inputs:
            raise InputError(
                "output_is_input", f"{path} would replace the input file.", "Choose another path."
            )
    if json_path:
        summary.write_json(json_path)
    if fits_path:
        summary.write_fits(fits_path)


def summarize_results_file(
    results_path: Path | str | Sequence[Path | str], *, delimiter: str = "\t", **keywords: Any
) -> ResultsSummary:
    """Summarise a sampler's file or a posterior document; several files or a root name are one run.

    This is BESTA's name for `summarize_results` on files.

    Parameters
    ----------
    results_path
        The file, files, root name or folder.
    delimiter
        The character between the cells of a text table. With the default, any usual one is recognised.
    **keywords
        Those of `summarize_results`, and no others.
    """
    return summarize_results(as_list(results_path), delimiter=unless_usual(delimiter, "\t"), **keywords)
