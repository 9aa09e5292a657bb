"""`ResultsSummary`: everything derived from one posterior, with its exports and plots."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.io.load import load_posterior
from posterior_skills.io.outputs import staged
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.diagnostics import Diagnostics
from posterior_skills.summary.evidence.estimate import Evidence, estimate_evidence
from posterior_skills.summary.joint import Joint
from posterior_skills.summary.marginal import Marginal
from posterior_skills.summary.sources import DrawsSource, Source, as_source

if TYPE_CHECKING:
    from astropy.io.fits import HDUList


@dataclass(eq=False, repr=False)
class ResultsSummary:
    """The summary of D parameters, from N kept rows, at P percentiles.

    Attributes
    ----------
    parameter_keys, parameter_sections, parameter_names
        ``sfh--tau``, ``sfh`` and ``tau``.
    short_names
        The keys of `hdi_intervals`, `pdf_1d` and `pdf_2d`: the names, or the whole keys where names collide.
    map, map_index, map_basis
        The best point (D,), its row, and whether it maximises the ``posterior`` or, where the file has
        nothing else, the ``likelihood``. NaN and None if the file has neither.
    mean, std
        (D,), weighted, without bias correction.
    percentiles, percentiles_values, percentiles_logpost
        The levels as fractions, their values (D, P), and the log posterior of the draws there (D, P).
    marginals
        For each parameter: its status, median, equal-tailed interval, HDI and any one-sided limit.
    pdf_1d
        By short name: ``grid``, ``hist_pdf`` and ``kde_pdf``.
    pdf_2d
        By pair of short names: ``xgrid``, ``ygrid``, and ``pdf`` and ``enclosed_fraction`` of shape (ny, nx).
    diagnostics
        R-hat, effective sample sizes and Monte Carlo errors, in the order of `parameter_keys`.
    trust, trust_reasons
        ``ok``, ``doubtful`` or ``unreliable``, and why.
    reading
        The format, sampler, weighting and burn-in that were used.
    """

    source: Source
    columns: list[int]
    parameter_keys: list[str]
    parameter_sections: list[str]
    parameter_names: list[str]
    short_names: list[str]
    posterior_key: str | None
    map: Floats
    map_index: int | None
    map_basis: str | None
    mean: Floats
    std: Floats
    percentiles: list[float]
    percentiles_values: Floats
    percentiles_logpost: Floats
    hdi_mass: float
    marginals: list[Marginal]
    diagnostics: Diagnostics
    trust: str
    trust_reasons: tuple[Notice, ...]
    notices: tuple[Notice, ...]
    reading: JsonObject
    pdf_1d: dict[str, dict[str, Floats]] = field(default_factory=dict)
    pdf_2d: dict[tuple[str, str], dict[str, Floats]] = field(default_factory=dict)
    evidence: Evidence | None = None
    extra_info: JsonObject = field(default_factory=dict)

    @property
    def axes(self) -> list[AxisSpec]:
        """The parameters' units, bounds and labels."""
        return [self.source.posterior.axes[column] for column in self.columns]

    @cached_property
    def samples(self) -> Floats:
        """The kept draws, (D, N). A Gaussian has none."""
        if not isinstance(self.source, DrawsSource):
            return np.empty((len(self.columns), 0))
        return self.source.posterior.samples.T[self.columns]

    @property
    def weights(self) -> Floats:
        """The draws' weights, (N,), which sum to 1."""
        return self.source.weights if isinstance(self.source, DrawsSource) else np.empty(0)

    @property
    def logpost(self) -> Floats:
        """The draws' log posterior, (N,); NaN if the file has none."""
        known = self.source.posterior.logpost if isinstance(self.source, DrawsSource) else None
        return np.full(self.n_samples, np.nan) if known is None else known

    @property
    def n_samples(self) -> int:
        """N."""
        return len(self.weights)

    @cached_property
    def covariance(self) -> Floats:
        """(D, D), weighted, without bias correction."""
        return self.source.covariance(self.columns)

    @cached_property
    def correlation(self) -> Floats:
        """(D, D). A fixed parameter correlates with nothing but itself."""
        with np.errstate(invalid="ignore"):
            std, correlation = standardise(self.covariance)
        np.fill_diagonal(correlation, np.where(np.isnan(std), np.nan, 1.0))
        return np.asarray(np.clip(correlation, -1, 1, out=correlation))

    @property
    def hdi_intervals(self) -> dict[str, list[tuple[float, float]]]:
        """The highest-density region of probability `hdi_mass`, by short name."""
        return {name: list(each.hdi) for name, each in zip(self.short_names, self.marginals, strict=True)}

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The reasons for the verdicts, then whatever else the user should know."""
        doubts = self.evidence.trust_reasons if self.evidence else ()
        return tuple(dict.fromkeys((*self.trust_reasons, *doubts, *self.notices)))

    def joint(self, x: int, y: int, bins: int, smooth: bool = True) -> Joint | None:
        """The joint density of the parameters at two positions, or None if either has no density."""
        first, second = self.marginals[x].density, self.marginals[y].density
        if first is None or second is None:
            return None
        return self.source.joint((self.columns[x], self.columns[y]), (first, second), bins, smooth)

    def __repr__(self) -> str:
        return (
            f"<ResultsSummary of {len(self.columns)} parameters, {self.n_samples} rows, trust {self.trust}>"
        )

    def estimate_evidence_from_table(
        self,
        table: Any,
        *,
        logpost_key: str | None = None,
        logprior_key: str = "prior",
        loglike_key: str | None = None,
        method: str = "laplace",
        hme_trim_frac: float = 0.01,
        parameter_prefix: str = "--",
        weights: Any = None,
    ) -> Evidence:
        """Estimate `evidence` from a table, with this summary's bounds and burn-in."""
        key = logpost_key or self.posterior_key
        known = self.source.posterior.axes
        posterior = load_posterior(
            table,
            burn_in=self.reading["burn_in"]["steps"],
            bounds={axis.name: axis.bounds for axis in known},
            periods={axis.name: axis.period for axis in known if axis.period},
            weights=weights,
            posterior_key=None if key == "post" else key,
            logprior_key=None if logprior_key == "prior" else logprior_key,
            loglike_key=loglike_key,
            parameter_columns=self.parameter_keys,
            parameter_prefix=parameter_prefix,
        )
        self.evidence = estimate_evidence(as_source(posterior), method, trim=hme_trim_frac)
        return self.evidence

    def to_json_dict(self) -> JsonObject:
        """Everything but the per-row arrays, as strict JSON."""
        from posterior_skills.summary.exports.document import summary_json

        return dict(plain(summary_json(self)))

    def write_json(self, path: Path | str, *, overwrite: bool = True, indent: int | None = 2) -> str:
        """Write `to_json_dict`, and return the path."""
        target, text = _target(path, overwrite), json.dumps(self.to_json_dict(), indent=indent, default=str)
        with staged() as outputs:
            outputs.write(target, text.encode())
        return str(path)

    def to_fits(self) -> HDUList:
        """The summary as FITS header-data units."""
        from posterior_skills.summary.exports.fits import summary_fits

        return summary_fits(self)

    def write_fits(self, path: Path | str, *, overwrite: bool = True) -> str:
        """Write `to_fits`, and return the path."""
        target = _target(path, overwrite)
        with staged() as outputs:
            self.to_fits().writeto(outputs.path(target))
        return str(path)

    def to_markdown(self) -> str:
        """A table rounded to the uncertainties, with the verdict."""
        from posterior_skills.summary.exports.tables import markdown

        return markdown(self)

    def to_latex(self) -> str:
        """The same table as a ``tabular``, which needs no package."""
        from posterior_skills.summary.exports.tables import latex

        return latex(self)

    def plot_1d_pdfs(self, outdir: Path | str, *, show: bool = False, dpi: int = 200) -> list[str]:
        """Write ``pdf1d_<name>.png`` for each parameter that varies, and return the paths."""
        from posterior_skills.summary.plots import densities, style

        return style.save_all(densities.marginal_figures(self), Path(outdir), dpi, show)

    def plot_2d_pdfs(
        self,
        outdir: Path | str,
        *,
        levels: Sequence[float] = (0.68, 0.95),
        show: bool = False,
        dpi: int = 200,
    ) -> list[str]:
        """Write ``pdf2d_<x>__<y>.png`` for each pair in `pdf_2d`, and return the paths."""
        from posterior_skills.summary.plots import densities, style

        return style.save_all(densities.joint_figures(self, levels), Path(outdir), dpi, show)

    def corner_plot(
        self,
        outpath: Path | str,
        *,
        bins: int = 50,
        max_points: int = 20000,
        dpi: int = 200,
        show: bool = False,
        others: Sequence[ResultsSummary] = (),
        labels: Sequence[str] = (),
        truths: Mapping[str, float] | Sequence[float] | None = None,
    ) -> str:
        """Write a corner plot with 68% and 95% regions, and return the path.

        Parameters
        ----------
        bins
            The resolution of the contours, which are traced on twice as many cells.
        max_points
            Has no effect: densities are drawn, from every draw, and no points.
        others, labels
            Summaries to overlay, matched by parameter key, and a legend entry for this one and each of them.
        truths
            Values to mark, by name or in the order of `parameter_keys`.
        """
        from posterior_skills.summary.plots import corner, style

        return style.save(
            corner.corner_figure([self, *others], labels, truths, 2 * bins), Path(outpath), dpi, show
        )

    def plot_traces(self, outpath: Path | str, *, show: bool = False, dpi: int = 200) -> str:
        """Write each parameter against the step, with the burn-in shaded, and return the path."""
        from posterior_skills.summary.plots import style, traces

        return style.save(traces.trace_figure(self), Path(outpath), dpi, show)


def _target(path: Path | str, overwrite: bool) -> Path:
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists. Choose another path, or pass overwrite=True.")
    return Path(path)
