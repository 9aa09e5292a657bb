"""A posterior that is known by weighted draws."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite, require_shape, require_weights
from posterior_skills.errors import InputError, InputTypeError, Notice, listing
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, outside, require_distinct, unwrapped
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN, BurnIn, Origin, Sampling
from posterior_skills.posterior.provenance import Provenance, source_id
from posterior_skills.stats.diagnostics import (
    ChainRows,
    Diagnostics,
    WeightedColumns,
    diagnose_chains,
    diagnose_independent,
    diagnose_nested,
    no_diagnostics,
)
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.pareto import pareto_shape
from posterior_skills.stats.repeats import distinct_size
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import as_multiplicities, kish_size

_NUMBERS_PER_THREAD = 10**6  # Fewer are checked before a thread could start.
_IDENTIFYING_ROWS = 1000


class Cut(NamedTuple):
    """How a posterior was cut from a run. Trace plots and some estimates of the evidence need every row.

    Attributes
    ----------
    run
        All the rows as they were read: burn-in, rows of zero weight and values that are not finite.
    rows
        Those that were kept.
    """

    run: SamplePosterior
    rows: Integers
    burn_in: BurnIn


@dataclass(frozen=True, eq=False, repr=False)
class SamplePosterior(Posterior):
    """n weighted draws of d axes.

    A reader gives one with the rows as the sampler wrote them. Once it is loaded, the burn-in is gone, every
    row has a positive weight, and there is a verdict.

    Attributes
    ----------
    axes
        What the d axes mean.
    samples
        The draws, (n, d). Only a derived axis may be infinite, or hold NaN for a missing value.
    weights
        (n,), on any scale except that multiplicities stay whole; None if equal.
    logpost
        (n,). The log density over the axes that are not derived, up to a constant. None if the source has
        none that means this: Stan's ``lp__`` is on another scale.
    chain
        (n,). The Markov chain or walker of each draw; None if the draws are not a chain. The rows of one
        chain are in order, but chains may interleave.
    sampling
        How the draws came about.
    ess
        The effective sample size, where it is known to be less than the weights suggest.
    loglike
        (n,). The log likelihood, where the source has it.
    divergent
        (n,). Whether the transition to each draw diverged, where the sampler says.
    multiplicity
        (n,). The steps that each row of a reweighted chain stands for. `weights` includes them.
    origin
        The format and sampler, and what they say about the run, such as its log evidence.
    cut
        The whole run that these rows were kept from, if there was more to it.
    """

    axes: tuple[AxisSpec, ...]
    samples: Floats
    weights: Floats | None = None
    logpost: Floats | None = None
    chain: Integers | None = None
    sampling: Sampling = Sampling.INDEPENDENT
    ess: float | None = None
    provenance: Provenance = Provenance()  # noqa: RUF009 (a named tuple is immutable)
    _: KW_ONLY
    loglike: Floats | None = None
    divergent: Booleans | None = None
    multiplicity: Integers | None = None
    origin: Origin = DOCUMENT_ORIGIN
    cut: Cut | None = None
    notices: tuple[Notice, ...] = ()

    @cached_property
    def columns(self) -> Floats:
        """The draws as (d, n), with each angle laid out as one turn about its circular mean."""
        return unwrapped(self.axes, np.asfortranarray(self.samples), self.weights).T

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return mean_and_std(unwrapped(self.axes, self.samples, self.weights), self.weights)

    @property
    def mean(self) -> Floats:  # type: ignore[override]
        """Each axis's weighted mean, (d,)."""
        return self._moments[0]

    @property
    def std(self) -> Floats:
        """Each axis's weighted standard deviation, (d,), without bias correction."""
        return self._moments[1]

    @property
    def cov(self) -> Floats:  # type: ignore[override]
        """The weighted covariance, (d, d), without bias correction."""
        return covariance(unwrapped(self.axes, self.samples, self.weights), self.weights, self.mean)

    @property
    def whole_run(self) -> SamplePosterior:
        """All the rows that these were kept from."""
        return self.cut.run if self.cut else self

    @property
    def log_z(self) -> float | None:
        """The log evidence that the sampler reported, if any."""
        return self.origin.log_z

    @property
    def log_z_error(self) -> float | None:
        """Its standard error, if the sampler reported one."""
        return self.origin.log_z_error

    @property
    def was_reweighted(self) -> bool:
        """Whether a log weight has been applied since the draws were read."""
        return any(receipt.get("operation") == "reweight" for receipt in self.provenance.receipts)

    @cached_property
    def distinct_size(self) -> float:
        """The effective size of chains once rows that resampling repeated are merged; else infinite."""
        return distinct_size(self.columns, self.weights)

    @cached_property
    def steps_per_row(self) -> Integers | None:
        """The multiplicities of a chain's rows; None if each row is one step, or that is not known."""
        if self.weights is None or not self.sampling.is_markov:
            return None
        if self.multiplicity is not None and len(self.multiplicity) == len(self.weights):
            return self.multiplicity
        return as_multiplicities(self.weights)

    @cached_property
    def importance_weights(self) -> Floats | None:
        """The weights without any multiplicities, whose steps would pass for a heavy tail; None if equal."""
        if self.weights is None or self.steps_per_row is None:
            return self.weights
        return self.weights / self.steps_per_row if self.steps_per_row is self.multiplicity else None

    @cached_property
    def pareto_k(self) -> float | None:
        """The shape of the tail of importance weights; None for weights of any other kind.

        Multiplicities, the cells of a grid and a nested sampler's own weights have no random tail.
        """
        is_reweighted = self.origin.reweighted or self.was_reweighted or self.sampling is not Sampling.NESTED
        if self.importance_weights is None or self.sampling is Sampling.GRID or not is_reweighted:
            return None
        shape = pareto_shape(self.importance_weights)
        return None if np.isnan(shape) else shape

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat, effective sample sizes and Monte Carlo errors."""
        if self.sampling in (Sampling.GRID, Sampling.POINTS):
            return no_diagnostics(len(self.axes))
        return self.diagnose(WeightedColumns(self.columns, self.weights, self.mean, self.std))

    def diagnose(self, draws: WeightedColumns) -> Diagnostics:
        """The diagnostics of any quantities that have a value in each of these random draws."""
        if self.sampling is Sampling.NESTED and self.weights is not None:
            level = self.logpost if self.loglike is None else self.loglike
            order = np.arange(len(self.samples)) if level is None else np.argsort(level, kind="stable")
            dimension = sum(not axis.derived for axis in self.axes)
            found = diagnose_nested(draws, self.effective_size(), order, dimension)
        elif self.chain is None:
            found = diagnose_independent(draws, self.effective_size())
        else:
            rows = ChainRows(self.chain, self.steps_per_row, self.importance_weights, self.distinct_size)
            found = diagnose_chains(draws, rows, self.sampling is Sampling.ENSEMBLE, self.ess)
        return replace(found, divergences=self.origin.divergences, pareto_k=self.pareto_k)

    def effective_size(self) -> float:
        """The number of independent draws that these are worth."""
        by_weight = len(self.samples) if self.weights is None else kish_size(self.weights)
        return float(min(by_weight, self.ess or np.inf))

    def reading(self) -> JsonObject:
        """How it was read: its ``kind``, ``format``, ``sampler``, ``weighting`` and ``burn_in``."""
        origin = self.origin
        if self.weights is not None and origin.weighting == "equal":
            origin = replace(origin, weighting="weights")
        return {"kind": self.sampling.value, **origin.to_json(self.cut.burn_in if self.cut else BurnIn())}

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows resampled in proportion to their weights, in random order, (count, d)."""
        return self.samples[resampled_rows(self.weights, len(self.samples), count, rng)]

    def marginal(self, columns: Sequence[int]) -> SamplePosterior:
        """The draws of the axes at these positions."""
        kept = set(columns)
        # Without one of its axes, a joint density is no longer the density of the draws.
        is_whole = all(axis.derived or index in kept for index, axis in enumerate(self.axes))
        cut = self.cut._replace(run=self.cut.run.marginal(columns)) if self.cut else None
        return replace(
            self,
            axes=tuple(self.axes[column] for column in columns),
            samples=self.samples[:, list(columns)],
            logpost=self.logpost if is_whole else None,
            origin=replace(self.origin, normalised=self.origin.normalised and is_whole),
            cut=cut,
        )

    def with_columns(self, axes: Sequence[AxisSpec], values: Floats) -> SamplePosterior:
        """The draws with further axes, (k, n), and no `cut`. Chains are not diagnosed a second time."""
        samples = np.concatenate([self.samples.T, values]).T
        extended = replace(self, axes=(*self.axes, *axes), samples=samples, cut=None)
        if self.chain is None:
            return extended
        new = slice(len(self.axes), None)
        draws = WeightedColumns(extended.columns[new], self.weights, extended.mean[new], extended.std[new])
        diagnostics = self.diagnostics.followed_by(self.diagnose(draws))
        return extended.annotated(diagnostics=diagnostics, distinct_size=self.distinct_size)

    def take(self, rows: Integers) -> SamplePosterior:
        """Some of the rows."""
        weights, logpost, loglike = (
            None if column is None else column[rows] for column in (self.weights, self.logpost, self.loglike)
        )
        return replace(
            self,
            samples=self.samples.T.take(rows, axis=1).T,  # Each column stays in one piece.
            weights=weights,
            logpost=logpost,
            loglike=loglike,
            multiplicity=None if self.multiplicity is None else self.multiplicity[rows],
            chain=None if self.chain is None else self.chain[rows],
            divergent=None if self.divergent is None else self.divergent[rows],
            cut=self.cut._replace(rows=self.cut.rows[rows]) if self.cut else None,
        )

    def checked(self) -> SamplePosterior:
        """Refuse draws that contradict their axes, and give a posterior without lineage an id."""
        for name in ("samples", "weights", "logpost", "chain"):
            if not isinstance(getattr(self, name), np.ndarray | None):
                hint = "Give a NumPy array, or pass the draws to load_posterior."
                raise InputTypeError("wrong_type", f"{name} is a {type(getattr(self, name)).__name__}.", hint)
        require_distinct(self.axes)
        size = len(self.axes)
        require_shape(self.samples, (None, size), "samples", f"Give a row per draw, of {size} numbers each.")
        for name in ("weights", "logpost", "chain", "multiplicity"):
            if (column := getattr(self, name)) is not None:
                require_shape(column, (len(self.samples),), name, "Give one entry for each draw.")
                require_finite(column, name)
        if self.weights is not None:
            require_weights(self.weights)
        self._check_values()
        if self.provenance.lineage:
            return self
        identity = source_id(self.names, self.samples[:_IDENTIFYING_ROWS])
        return self.annotated(provenance=self.provenance._replace(lineage=(identity,)))

    def _check_values(self) -> None:
        parts = np.array_split(self.samples, 1 + self.samples.size // _NUMBERS_PER_THREAD)
        if not all(map_threads(lambda part: np.isfinite(part).all(), parts)):
            is_derived = [axis.derived for axis in self.axes]
            require_finite(np.where(is_derived, 0.0, self.samples), "samples")
        for axis, column in zip(self.axes, self.samples.T, strict=True):
            if axis.link:
                message = f"Axis {axis.name!r} has a link, but the posterior holds draws."
                raise InputError("invalid_axis", message, "Remove the link: draws carry their own shape.")
            if axis.bounds != UNBOUNDED and (rows := outside(axis, column)).size:
                message = f"Rows {listing(rows.tolist())} break the bounds {axis.bounds} of {axis.name!r}."
                raise InputError("outside_bounds", message, "Correct the bounds, or remove those draws.")
