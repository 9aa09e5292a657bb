"""Computing a summary from a source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.names import select_axes, short_names, single_axes, split_key
from posterior_skills.summary.describe import Wanted
from posterior_skills.summary.marginal import BINS, Density
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.sources import Source

DEFAULT_PERCENTILES = (0.05, 0.16, 0.5, 0.84, 0.95)
MOST_PARAMETERS = 5000
_PER_PARAMETER = ("rhat", "ess_bulk", "ess_tail", "mcse_mean", "autocorrelation_time")


@dataclass(frozen=True)
class Options:
    """What to compute. No 1-D densities are kept if `bins_1d` is None."""

    parameters: Sequence[str] | None = None
    percentiles: Sequence[float] = DEFAULT_PERCENTILES
    hdi_mass: float = 0.68
    bins_1d: int | None = 100
    kde_1d: bool = True
    pairs: Sequence[Sequence[str]] = ()
    bins_2d: int = 80
    kde_2d: bool = True
    delimiter: str = "--"

    def __post_init__(self) -> None:
        levels = to_floats(list(self.percentiles), "percentiles")
        if levels.ndim != 1 or not ((levels >= 0) & (levels <= 1)).all():
            message = f"The percentiles are {levels.tolist()}."
            raise InputError(
                "invalid_option", message, "Give fractions from 0 to 1, such as 0.16 for the 16th."
            )
        if not 0 < self.hdi_mass < 1:
            raise InputError(
                "invalid_option", f"hdi_mass is {self.hdi_mass}.", "Give a fraction, such as 0.68."
            )
        for bins in (2 if self.bins_1d is None else self.bins_1d, self.bins_2d):
            if not isinstance(bins, Integral) or not 2 <= bins <= 4 * BINS:
                raise InputError("invalid_option", f"A density has {bins!r} bins.", f"Give 2 to {4 * BINS}.")
        if any(isinstance(pair, str) or len(pair) != 2 for pair in self.pairs):
            raise InputError(
                "invalid_option", f"The pairs are {self.pairs!r}.", "Give two parameters in each."
            )


def summarise(source: Source, options: Options) -> ResultsSummary:
    """Summarise the chosen parameters. The verdict rests on all of them, chosen or not."""
    everything = [axis.name for axis in source.posterior.axes]
    wanted = (
        range(len(everything))
        if options.parameters is None
        else select_axes(options.parameters, everything, options.delimiter)
    )
    if not 0 < len(columns := list(dict.fromkeys(wanted))) <= MOST_PARAMETERS:
        message = f"There are {len(columns)} parameters to summarise."
        raise InputError("parameter_count", message, f"Choose 1 to {MOST_PARAMETERS} with --parameters.")
    keys, levels = [everything[column] for column in columns], np.array(options.percentiles, dtype=float)
    found = source.marginals(columns, Wanted(levels, options.hdi_mass))
    sections, names = zip(*(split_key(key, options.delimiter) for key in keys), strict=True)
    best, (mean, std), diagnostics = source.best_point(), source.moments(columns), source.diagnostics
    summary = ResultsSummary(
        source=source,
        columns=columns,
        parameter_keys=keys,
        parameter_sections=list(sections),
        parameter_names=list(names),
        short_names=short_names(keys, options.delimiter),
        posterior_key="post",
        map=best.values[columns],
        map_index=best.row,
        map_basis=best.basis,
        mean=mean,
        std=std,
        percentiles=levels.tolist(),
        percentiles_values=np.array([marginal.percentiles for marginal, _ in found]),
        percentiles_logpost=np.array([heights for _, heights in found]),
        hdi_mass=float(options.hdi_mass),
        marginals=[marginal for marginal, _ in found],
        diagnostics=replace(
            diagnostics, **{name: getattr(diagnostics, name)[columns] for name in _PER_PARAMETER}
        ),
        trust=source.trust.verdict,
        trust_reasons=source.trust.reasons,
        notices=source.notices,
        reading=source.reading(),
    )
    summary.notices += tuple(_notices(summary))
    _add_densities(summary, options)
    return summary


def _add_densities(summary: ResultsSummary, options: Options) -> None:
    names = summary.short_names
    for name, marginal in zip(names, summary.marginals, strict=True):
        if marginal.density and options.bins_1d:
            summary.pdf_1d[name] = _curves(marginal.density, options.bins_1d, options.kde_1d)
    for pair in options.pairs:
        x, y = single_axes(pair, summary.parameter_keys, options.delimiter)
        if x == y or (joint := summary.joint(x, y, options.bins_2d, options.kde_2d)) is None:
            message = f"{names[x]!r} and {names[y]!r} have no joint density."
            raise InputError("invalid_option", message, "Pair two different parameters that both vary.")
        summary.pdf_2d[names[x], names[y]] = joint._asdict()


def _curves(density: Density, bins: int, smoothed: bool) -> dict[str, Floats]:
    curves = {"grid": density.centres(bins), "hist_pdf": density.pdf(bins, smoothed=False)}
    return curves | ({"kde_pdf": density.pdf(bins, smoothed=True)} if smoothed else {})


def _notices(summary: ResultsSummary) -> Iterator[Notice]:
    marginals = dict(zip(summary.short_names, summary.marginals, strict=True))
    if loose := [
        name for name, each in marginals.items() if each.limit is not None or each.status == "unconstrained"
    ]:
        message = f"The posterior of {listing(loose)} runs into its prior's bounds."
        yield Notice(
            "prior_bounded",
            message,
            "Quote the limit, or that it is unconstrained: the mean depends on those bounds.",
        )
    if vague := [name for name, axis in zip(marginals, summary.axes, strict=True) if axis.prior_dominated]:
        message = f"The prior, not the data, sets the width of {listing(vague)}."
        yield Notice("prior_dominated", message, "Do not quote that as a measurement.")
    if piled := [name for name, each in marginals.items() if each.undeclared_edge]:
        message = (
            f"The posterior of {listing(piled)} ends abruptly, probably at a prior bound that the file omits."
        )
        example = f'{{"{piled[0]}": [LOW, HIGH]}}'
        hint = (
            f"Do not quote it as a detection. To get a limit, add --bounds '{example}', with null for "
            "an open side."
        )
        yield Notice("undeclared_bound", message, hint)
    if split := [name for name, each in marginals.items() if len(each.hdi) > 1]:
        message = f"The posterior of {listing(split)} has several modes."
        yield Notice("multimodal", message, "Quote the HDI: the mean may lie between the modes.")
