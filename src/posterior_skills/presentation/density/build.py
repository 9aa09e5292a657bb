"""Computing the summary of a loaded posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import AxisLookup, select_axes, short_names, single_axes
from posterior_skills.posterior.statements.axes import describe_axes
from posterior_skills.posterior.statements.marginal import Marginal
from posterior_skills.posterior.statements.wording import caveats
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.stats.diagnostics import Diagnostics, no_diagnostics

MAX_PARAMETERS = 5000  # Their covariance and correlation take a gigabyte as JSON.
_COLUMNS_IN_REPLY = 12  # A longer list may be cut from its end, so derived quantities then come first.
_MAX_MASS_BEYOND_BOUND = 0.005  # Of a Gaussian, on either side, before that is worth a warning.


class _BestPoint(NamedTuple):
    """The best point, its row among the kept ones, and what it maximises: ``posterior`` or ``likelihood``."""

    values: Floats
    row: int | None = None
    basis: str | None = None


def summarise(posterior: AnyPosterior, options: SummaryOptions, derived: Sequence[int] = ()) -> SummaryData:
    """The summary of the chosen parameters and of those at the positions `derived`, without the evidence."""
    columns, lacking = _chosen_columns(posterior.names, options, derived)
    axes = [posterior.axes[column] for column in columns]
    keys = [axis.name for axis in axes]
    names = short_names(keys, options.section_mark)
    marginals = describe_axes(
        posterior, columns, options.hdi_mass, options.percentiles, limit_level=options.limit_mass
    )
    best = _best_point(posterior)
    summary = SummaryData(
        posterior=posterior,
        options=options,
        columns=columns,
        parameter_keys=keys,
        short_names=names,
        map=best.values[columns],
        map_index=best.row,
        map_basis=best.basis,
        marginals=marginals,
        diagnostics=_diagnostics(posterior, columns),
        notices=(*posterior.notices, *lacking, *_ignored_bounds(posterior), *caveats(names, axes, marginals)),
        pdf_1d=_tabulated_densities(names, marginals, options),
    )
    return replace(summary, pdf_2d=_joint_densities(summary)) if len(options.pairs) else summary


def _chosen_columns(
    keys: list[str], options: SummaryOptions, derived: Sequence[int]
) -> tuple[list[int], list[Notice]]:
    """The positions to summarise, and the warning about any names that were skipped."""
    wanted, notices = options.parameters, []
    if wanted is None:
        columns = list(range(len(keys) - len(derived)))
    elif options.skip_missing and len(wanted):
        lookup = AxisLookup(keys, options.section_mark)
        columns = [column for name in wanted for column in lookup.find(name)]
        if lacking := [name for name in wanted if not lookup.find(name)]:
            message = f"There is no parameter {listing(lacking)} among {listing(keys)}."
            notices.append(Notice("missing_parameter", message, "Its cells are blank."))
    else:
        lookup = AxisLookup(keys, options.section_mark)
        own = [name for name in wanted if name not in options.in_other_runs or lookup.find(name)]
        columns = select_axes(own or wanted, keys, options.section_mark)
    is_long = len(columns) + len(derived) > _COLUMNS_IN_REPLY
    columns = list(dict.fromkeys([*derived, *columns] if is_long else [*columns, *derived]))
    if len(columns) > MAX_PARAMETERS:
        message = f"There are {len(columns)} parameters to summarise."
        raise InputError("parameter_count", message, f"Choose 1 to {MAX_PARAMETERS} with --parameters.")
    return columns, notices


def _best_point(posterior: AnyPosterior) -> _BestPoint:
    if isinstance(posterior, GaussianPosterior):
        # The Jacobian of each exponential moves the mode away from the underlying normal's mean.
        mean, cov = posterior.normal
        is_linked = np.array([axis.link is not None for axis in posterior.axes])
        return _BestPoint(posterior.through_links(mean - cov @ is_linked), None, "posterior")
    if posterior.logpost is not None:
        row, basis = int(posterior.logpost.argmax()), "posterior"
    elif posterior.loglike is not None and not np.isnan(posterior.loglike).all():
        row, basis = int(np.nanargmax(posterior.loglike)), "likelihood"
    elif len(posterior.samples) == 1:
        row, basis = 0, "posterior"
    else:
        return _BestPoint(np.full(len(posterior.axes), np.nan))
    return _BestPoint(posterior.samples[row], row, basis)


def _diagnostics(posterior: AnyPosterior, columns: list[int]) -> Diagnostics:
    if isinstance(posterior, GaussianPosterior):
        return no_diagnostics(len(columns))
    return posterior.diagnostics.of(columns)


def _ignored_bounds(posterior: AnyPosterior) -> Iterator[Notice]:
    if not isinstance(posterior, GaussianPosterior):
        return
    ranges = posterior.quantiles([_MAX_MASS_BEYOND_BOUND, 1 - _MAX_MASS_BEYOND_BOUND])
    exceeded = [
        axis.name for axis, ends in zip(posterior.axes, ranges, strict=True) if outside(axis, ends).size
    ]
    if exceeded:
        message = f"The Gaussian reaches beyond the bounds of {listing(exceeded)}, and is summarised uncut."
        yield Notice("bounds_ignored", message, "Summarise draws that respect the bounds.")


def _tabulated_densities(
    names: list[str], marginals: list[Marginal], options: SummaryOptions
) -> dict[str, dict[str, Floats]]:
    tables, bins = {}, options.bins_1d
    for name, marginal in zip(names, marginals, strict=True):
        density = marginal.density
        if density is None or bins is None:
            continue
        tables[name] = {"grid": density.centres(bins), "hist_pdf": density.pdf(bins, smoothed=False)}
        if options.smooth_1d:
            tables[name]["kde_pdf"] = density.pdf(bins, smoothed=True)
    return tables


def _joint_densities(summary: SummaryData) -> dict[tuple[str, str], dict[str, Floats]]:
    names, options, maps = summary.short_names, summary.options, {}
    for pair in options.pairs:
        x, y = single_axes(pair, summary.parameter_keys, options.section_mark)
        joint = None if x == y else summary.joint(x, y, options.bins_2d, options.smooth_2d)
        if joint is None:
            message = f"{names[x]!r} and {names[y]!r} have no joint density."
            raise InputError("invalid_option", message, "Pair two different parameters that both vary.")
        maps[names[x], names[y]] = joint._asdict()
    return maps
