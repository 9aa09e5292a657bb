"""The two things that can be summarised, draws and a Gaussian, behind one outline."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice, listing
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust
from posterior_skills.posterior.verdict import judged
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.diagnostics import Diagnostics, no_diagnostics
from posterior_skills.stats.moments import covariance
from posterior_skills.stats.weights import kish_size
from posterior_skills.summary import describe, joint
from posterior_skills.summary.describe import Sampled, Wanted
from posterior_skills.summary.laws import Empirical, Normal
from posterior_skills.summary.marginal import Density, Marginal

_BATCH = 200_000  # Numbers per batch of parameters.


class BestPoint(NamedTuple):
    """The best point, its row among the kept ones, and what it maximises: ``posterior`` or ``likelihood``."""

    values: Floats
    row: int | None = None
    basis: str | None = None


@dataclass(frozen=True, eq=False)
class DrawsSource:
    """The kept rows of a run or of a document."""

    posterior: SamplePosterior

    @property
    def diagnostics(self) -> Diagnostics:
        return self.posterior.diagnostics

    @property
    def trust(self) -> Trust:
        return self.posterior.provenance.trust or Trust()

    @property
    def is_sample(self) -> bool:
        """Whether the rows are a sample of the posterior at all."""
        return self.posterior.sampling != Sampling.POINTS

    @cached_property
    def weights(self) -> Floats:
        """The weights, summing to 1."""
        given = self.posterior.weights
        scaled = np.ones(len(self.posterior.samples)) if given is None else given / given.max()
        return np.asarray(scaled / scaled.sum())

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.posterior.notices

    def reading(self) -> JsonObject:
        return self.posterior.reading()

    def best_point(self) -> BestPoint:
        samples, likelihood = self.posterior.samples, self.posterior.loglike
        if self.posterior.logpost is not None:
            row, basis = int(self.posterior.logpost.argmax()), "posterior"
        elif likelihood is not None and not np.isnan(likelihood).all():
            row, basis = int(np.nanargmax(likelihood)), "likelihood"
        elif len(samples) == 1:
            row, basis = 0, "posterior"
        else:
            return BestPoint(np.full(samples.shape[1], np.nan))
        return BestPoint(samples[row], row, basis)

    def moments(self, chosen: list[int]) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the chosen parameters."""
        scale = 1.0 if self.is_sample else np.nan
        return self.posterior.mean[chosen] * scale, self.posterior.std[chosen] * scale

    def covariance(self, chosen: list[int]) -> Floats:
        everything = chosen == list(range(len(self.posterior.columns)))
        columns = self.posterior.columns if everything else self.posterior.columns[chosen]
        return covariance(columns.T, self.posterior.weights, self.posterior.mean[chosen]) * (
            1.0 if self.is_sample else np.nan
        )

    @cached_property
    def _kish(self) -> float:
        return kish_size(self.weights)

    def size(self, index: int) -> float:
        """The effective number of draws to smooth for. A chain that has not mixed still shows its modes."""
        known = min(self._kish, self.diagnostics.ess_bulk[index])  # The first, if the second is NaN.
        resampled = self.posterior.chain is None and self.posterior.ess
        return float(max(min(known, resampled or known), min(self._kish, 100)))

    def _is_lattice(self, index: int) -> bool:
        return self.posterior.sampling == "grid" and not self.posterior.axes[index].derived

    def marginals(self, chosen: list[int], wanted: Wanted) -> list[tuple[Marginal, Floats]]:
        """Each chosen parameter's marginal, and the log posterior of the draw at each percentile."""
        width = max(min(_BATCH // len(self.weights), 64), 1)
        batches = [chosen[start : start + width] for start in range(0, len(chosen), width)]
        found = map_threads(lambda batch: self._batch(batch, wanted), batches, len(self.weights) > 10_000)
        return [each for batch in found for each in batch]

    def _batch(self, batch: list[int], wanted: Wanted) -> list[tuple[Marginal, Floats]]:
        laws = Empirical.of_rows(
            self.posterior.columns[batch], None if self.posterior.weights is None else self.weights
        )
        parts = [self._unsmoothed(index, law, wanted) for index, (law, _) in zip(batch, laws, strict=True)]
        smoothed = iter(describe.of_draws([part for part in parts if isinstance(part, Sampled)], wanted))
        logpost = self.posterior.logpost if self.is_sample else None
        return [
            (
                next(smoothed) if isinstance(part, Sampled) else part,
                wanted.levels * np.nan
                if logpost is None or not order.size
                else logpost[order[law.positions(wanted.levels)[0]]],
            )
            for part, (law, order) in zip(parts, laws, strict=True)
        ]

    def _unsmoothed(self, index: int, law: Empirical, wanted: Wanted) -> Marginal | Sampled:
        """The marginal if it needs no smoothing, else what smoothing needs."""
        if not self.is_sample or not law.values.size:
            return describe.without_values("missing" if self.is_sample else "point", wanted)
        axis, least, most = self.posterior.axes[index], law.values[0], law.values[-1]
        if most - least <= 1e-14 * max(abs(least), abs(most)):  # A constant, give or take its last digits.
            return describe.fixed_at(float(self.posterior.mean[index]), wanted)
        if self._is_lattice(index):
            return describe.of_grid(law, axis, wanted)
        return (
            describe.of_count(law, wanted) if describe.is_count(law) else Sampled(law, axis, self.size(index))
        )

    def joint(
        self, pair: tuple[int, int], ranges: tuple[Density, Density], bins: int, smooth: bool
    ) -> joint.Joint:
        columns = self.posterior.columns[list(pair)]
        if all(map(self._is_lattice, pair)):
            return joint.of_grid(columns, self.weights, ranges, bins)
        return joint.of_draws(columns, self.weights, ranges, min(map(self.size, pair)), bins, smooth)


@dataclass(frozen=True, eq=False)
class GaussianSource:
    """A Gaussian document, of which everything is known exactly."""

    posterior: GaussianPosterior

    @property
    def diagnostics(self) -> Diagnostics:
        return no_diagnostics(len(self.posterior.axes))

    @property
    def trust(self) -> Trust:
        return self.posterior.provenance.trust or Trust()

    @property
    def notices(self) -> tuple[Notice, ...]:
        ranges = zip(self.posterior.axes, self.posterior.quantiles([0.005, 0.995]), strict=True)
        broken = [axis.name for axis, ends in ranges if outside(axis, ends).size]
        message = f"The Gaussian reaches beyond the bounds of {listing(broken)}, and is summarised uncut."
        return (
            (Notice("bounds_ignored", message, "Summarise draws that respect the bounds."),) if broken else ()
        )

    def reading(self) -> JsonObject:
        return self.posterior.reading()

    def best_point(self) -> BestPoint:
        mean, cov = self.posterior.normal
        linked = np.array([axis.link is not None for axis in self.posterior.axes])
        return BestPoint(self.posterior.through_links(mean - cov @ linked), None, "posterior")

    def moments(self, chosen: list[int]) -> tuple[Floats, Floats]:
        return self.posterior.mean[chosen], np.sqrt(np.diagonal(self.posterior.cov)[chosen])

    def covariance(self, chosen: list[int]) -> Floats:
        return self.posterior.cov[np.ix_(chosen, chosen)]

    def _law(self, index: int) -> Normal:
        mean, cov = self.posterior.normal
        return Normal(float(mean[index]), float(cov[index, index]) ** 0.5, self.posterior.axes[index].link)

    def marginals(self, chosen: list[int], wanted: Wanted) -> list[tuple[Marginal, Floats]]:
        return [(describe.of_normal(self._law(index), wanted), wanted.levels * np.nan) for index in chosen]

    def joint(
        self, pair: tuple[int, int], ranges: tuple[Density, Density], bins: int, smooth: bool
    ) -> joint.Joint:
        correlation = standardise(self.posterior.normal.cov[np.ix_(pair, pair)])[1][0, 1]
        return joint.of_normal((self._law(pair[0]), self._law(pair[1])), correlation, ranges, bins)


Source: TypeAlias = DrawsSource | GaussianSource


def as_source(posterior: AnyPosterior) -> Source:
    """A loaded posterior, ready to be summarised."""
    if isinstance(posterior, SamplePosterior):
        return DrawsSource(judged(posterior))
    return GaussianSource(posterior)
