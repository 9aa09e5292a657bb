"""The numbers of a summary, which the exports, the plots and a catalogue's rows are made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import split_key
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.marginal import Marginal
from posterior_skills.presentation.density.joint import JointAxis, JointDensity, joint_density
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.evidence import Evidence
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.diagnostics import Diagnostics
from posterior_skills.stats.moments import covariance
from posterior_skills.stats.weights import normalised_weights

if TYPE_CHECKING:
    from posterior_skills.posterior.expressions.probability import EventProbability


def is_point_list(posterior: AnyPosterior) -> bool:
    """Whether the rows are an optimiser's path or other points, which have a best one but no moments."""
    return isinstance(posterior, SamplePosterior) and posterior.sampling is Sampling.POINTS


@dataclass(kw_only=True, eq=False, repr=False)
class SummaryData:
    """The summary of D parameters, from N kept rows, at P percentiles. See `ResultsSummary`."""

    posterior: AnyPosterior
    options: SummaryOptions
    columns: list[int]
    parameter_keys: list[str]
    short_names: list[str]
    map: Floats
    map_index: int | None
    map_basis: str | None
    marginals: list[Marginal]
    diagnostics: Diagnostics
    notices: tuple[Notice, ...]
    pdf_1d: dict[str, dict[str, Floats]]
    pdf_2d: dict[tuple[str, str], dict[str, Floats]] = field(default_factory=dict)
    evidence: Evidence | None = None
    probabilities: list["EventProbability"] = field(default_factory=list)
    posterior_key: str | None = "post"
    extra_info: JsonObject = field(default_factory=dict)

    def __repr__(self) -> str:
        contents = f"{len(self.columns)} parameters, {self.n_samples} rows, trust {self.trust}"
        return f"<{type(self).__name__} of {contents}>"

    @property
    def trust(self) -> str:
        """``ok``, ``doubtful`` or ``unreliable``. It rests on all the parameters, summarised or not."""
        return self.posterior.trust or "ok"

    @property
    def trust_reasons(self) -> tuple[Notice, ...]:
        """What counts against the posterior."""
        trust = self.posterior.provenance.trust
        return trust.reasons if trust else ()

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The reasons for the verdicts, then whatever else the user should know."""
        evidence_reasons = self.evidence.trust_reasons if self.evidence else ()
        return tuple(dict.fromkeys((*self.trust_reasons, *evidence_reasons, *self.notices)))

    @cached_property
    def reading(self) -> JsonObject:
        """The format, sampler, weighting and burn-in that were used."""
        return self.posterior.reading()

    @cached_property
    def axes(self) -> list[AxisSpec]:
        """The parameters' units, bounds and labels."""
        return [self.posterior.axes[column] for column in self.columns]

    @property
    def parameter_sections(self) -> list[str]:
        """``sfh`` for ``sfh--tau``."""
        return [split_key(key, self.options.section_mark)[0] for key in self.parameter_keys]

    @property
    def parameter_names(self) -> list[str]:
        """``tau`` for ``sfh--tau``."""
        return [split_key(key, self.options.section_mark)[1] for key in self.parameter_keys]

    @property
    def n_samples(self) -> int:
        """N. A Gaussian has no rows."""
        return len(self.posterior.samples) if isinstance(self.posterior, SamplePosterior) else 0

    @cached_property
    def samples(self) -> Floats:
        """The kept draws, (D, N)."""
        if isinstance(self.posterior, SamplePosterior):
            return self.posterior.samples.T[self.columns]
        return np.empty((len(self.columns), 0))

    @cached_property
    def weights(self) -> Floats:
        """The draws' weights, (N,), which sum to 1."""
        if isinstance(self.posterior, SamplePosterior):
            return normalised_weights(self.posterior.weights, self.n_samples)
        return np.empty(0)

    @cached_property
    def logpost(self) -> Floats:
        """The draws' log posterior, (N,); NaN if the source has none."""
        if isinstance(self.posterior, SamplePosterior) and self.posterior.logpost is not None:
            return self.posterior.logpost
        return np.full(self.n_samples, np.nan)

    @cached_property
    def mean(self) -> Floats:
        """(D,), weighted. NaN for a parameter with infinite draws."""
        if is_point_list(self.posterior):
            return np.full(len(self.columns), np.nan)
        means = zip(self.marginals, self.posterior.mean[self.columns].tolist(), strict=True)
        return np.array([np.nan if each.infinite_share else each.in_range(mean) for each, mean in means])

    @cached_property
    def std(self) -> Floats:
        """(D,), weighted, without bias correction."""
        if is_point_list(self.posterior):
            return np.full(len(self.columns), np.nan)
        return np.where(np.isnan(self.mean), np.nan, self.posterior.std[self.columns])

    @cached_property
    def covariance(self) -> Floats:
        """(D, D), weighted, without bias correction."""
        if is_point_list(self.posterior):
            return np.full((len(self.columns), len(self.columns)), np.nan)
        if isinstance(self.posterior, SamplePosterior) and len(self.columns) < len(self.posterior.axes):
            # That of all the axes could be far larger.
            draws, centre = self.posterior.columns[self.columns].T, self.posterior.mean[self.columns]
            return covariance(draws, self.posterior.weights, centre)
        return self.posterior.cov[np.ix_(self.columns, self.columns)]

    @cached_property
    def correlation(self) -> Floats:
        """(D, D). A fixed parameter correlates with nothing but itself."""
        with np.errstate(invalid="ignore"):
            std, correlation = standardise(self.covariance)
        np.fill_diagonal(correlation, np.where(np.isnan(std), np.nan, 1.0))
        return np.asarray(np.clip(correlation, -1, 1, out=correlation))

    @property
    def percentiles(self) -> list[float]:
        """The P levels, as fractions."""
        return [float(level) for level in self.options.percentiles]

    @cached_property
    def percentiles_values(self) -> Floats:
        """The values at those levels, (D, P)."""
        return np.array([marginal.percentiles for marginal in self.marginals])

    @cached_property
    def percentiles_logpost(self) -> Floats:
        """The log posterior of the draws at those levels, (D, P); NaN where it is unknown."""
        values = np.full(self.percentiles_values.shape, np.nan)
        for index, marginal in enumerate(self.marginals):
            if marginal.percentile_rows is not None:
                values[index] = self.logpost[marginal.percentile_rows]
        return values

    @property
    def hdi_mass(self) -> float:
        """The probability in each HDI and equal-tailed interval."""
        return float(self.options.hdi_mass)

    @property
    def hdi_intervals(self) -> dict[str, list[tuple[float, float]]]:
        """The highest-density region of probability `hdi_mass`, by short name."""
        return {name: list(each.hdi) for name, each in zip(self.short_names, self.marginals, strict=True)}

    @property
    def varying(self) -> list[int]:
        """The positions of the parameters that have a density."""
        return [index for index, marginal in enumerate(self.marginals) if marginal.density]

    def effective_size_of(self, index: int) -> float:
        """The lesser of a parameter's bulk and tail effective sample sizes; NaN where there are none."""
        return float(min(self.diagnostics.ess_bulk[index], self.diagnostics.ess_tail[index]))

    def joint(self, x: int, y: int, bins: int, smooth: bool = True) -> JointDensity | None:
        """The joint density of the parameters at two positions, or None if either has no density."""
        first, second = self.marginals[x], self.marginals[y]
        if first.density is None or second.density is None:
            return None
        x_axis = JointAxis(self.columns[x], first.density, first.effective_size)
        y_axis = JointAxis(self.columns[y], second.density, second.effective_size)
        return joint_density(self.posterior, x_axis, y_axis, bins, smooth)
