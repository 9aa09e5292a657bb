"""A posterior in memory: a Gaussian or weighted draws, with what its axes mean and where it came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError, listing
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, require_distinct
from posterior_skills.posterior.trust import Trust
from posterior_skills.stats.covariance import check_covariance, square_root
from posterior_skills.stats.lognormal import Moments, exponentiate, take_logarithm
from posterior_skills.stats.quantiles import normal_quantiles
from posterior_skills.stats.weights import kish_size


class NewReceipt(dict[str, Any]):
    """A receipt made in this process, as opposed to one that a document brought with it."""


class Provenance(NamedTuple):
    """Where a posterior came from.

    Attributes
    ----------
    trust
        The verdict so far, or None if nothing has judged it.
    receipts
        What was done to it, oldest first; each names its ``operation``.
    lineage
        Stable ids of its sources. Posteriors that share one are not independent.
    """

    trust: Trust | None = None
    receipts: tuple[JsonObject, ...] = ()
    lineage: tuple[str, ...] = ()

    def after(self, receipt: JsonObject) -> "Provenance":
        """The same provenance, one step later."""
        return self._replace(receipts=(*self.receipts, NewReceipt(receipt)))


def source_id(names: Sequence[str], *arrays: Any) -> str:
    """A lineage id from the content of a source, so that it survives moving and renaming the file."""
    digest = hashlib.sha256("\0".join(names).encode(errors="replace"))
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class GaussianPosterior:
    """A normal posterior, some of whose axes may be log-normal.

    Attributes
    ----------
    axes
        What the d axes mean.
    mean, cov
        The moments of the axes as they stand, (d,) and (d, d).
    normal
        The moments of the underlying normal; the same as those unless an axis has a link.
    """

    axes: tuple[AxisSpec, ...]
    mean: Floats
    cov: Floats
    normal: Moments
    provenance: Provenance

    @classmethod
    def from_normal(
        cls, axes: Sequence[AxisSpec], normal: Moments, provenance: Provenance
    ) -> "GaussianPosterior":
        """Build one from a valid underlying normal."""
        linked, offsets = _links(axes)
        if not linked.size:
            return cls(tuple(axes), normal.mean, normal.cov, normal, provenance)
        mean, cov = exponentiate(normal, linked, [axis.name for axis in axes])
        return cls(tuple(axes), mean + offsets, cov, normal, provenance)

    @classmethod
    def checked(
        cls, axes: Sequence[AxisSpec], mean: Any, cov: Any, provenance: Provenance | None = None
    ) -> "GaussianPosterior":
        """Build one from a caller's moments, which are checked and never changed."""
        require_distinct(axes)
        names, size = [axis.name for axis in axes], len(axes)
        mean, cov = to_floats(mean, "mean"), to_floats(cov, "cov")
        require_shape(mean, (size,), "mean", f"Give one entry for each of the {size} axes.")
        require_shape(cov, (size, size), "cov", f"Give one row and one column for each of the {size} axes.")
        require_finite(mean, "mean")
        require_finite(cov, "cov")
        provenance = provenance or Provenance()
        if not provenance.lineage:
            provenance = provenance._replace(lineage=(source_id(names, mean, np.diagonal(cov)),))
        cov, repair = check_covariance(cov, names)
        if repair:
            provenance = provenance.after({"operation": "repair", "largest_correlation_change": repair})
        linked, offsets = _links(axes)
        normal = Moments(mean - offsets, cov)
        return cls(
            tuple(axes),
            mean,
            cov,
            take_logarithm(normal, linked, names) if linked.size else normal,
            provenance,
        )

    def through_links(self, underlying: Floats) -> Floats:
        """Map values of the underlying normal, (..., d), to the axes."""
        linked, offsets = _links(self.axes)
        values = np.array(underlying)
        values[..., linked] = np.exp(values[..., linked]) + offsets[linked]
        return values

    def from_standard(self, noise: Floats) -> Floats:
        """Turn standard normal numbers, (n, d), into draws."""
        return self.through_links(self.normal.mean + noise @ square_root(self.normal.cov).T)

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Exact marginal quantiles, (d, len(levels)). Levels 0 and 1 give the ends of the support."""
        std = np.sqrt(np.diagonal(self.normal.cov))
        shifts = np.where(std > 0, normal_quantiles(levels)[:, None], 0.0) * std
        return self.through_links(self.normal.mean + shifts).T


def _links(axes: Sequence[AxisSpec]) -> tuple[Integers, Floats]:
    linked = np.flatnonzero([axis.link is not None for axis in axes])
    return linked, np.array([axis.link.offset if axis.link else 0.0 for axis in axes])


@dataclass(frozen=True, eq=False)
class SamplePosterior:
    """Weighted draws.

    Attributes
    ----------
    axes
        What the d axes mean.
    samples
        The draws, (n, d). Only a derived axis may hold NaN, for a missing value.
    weights
        (n,), on any scale; None if equal.
    logpost
        The log density of each draw over the axes that are not derived, up to a constant.
    chain
        The Markov chain that each draw belongs to, in order; None if the draws are not a chain.
    sampling
        ``"ensemble"`` if those chains are walkers, ``"nested"`` or ``"grid"`` if the draws came about so.
    ess
        The effective sample size, where it is known to be less than the weights suggest.
    """

    axes: tuple[AxisSpec, ...]
    samples: Floats
    weights: Floats | None = None
    logpost: Floats | None = None
    chain: Integers | None = None
    sampling: str | None = None
    ess: float | None = None
    provenance: Provenance = Provenance()  # noqa: RUF009 (a named tuple is immutable)

    def checked(self) -> "SamplePosterior":
        """Refuse draws that contradict their axes, and give a posterior without lineage an id."""
        require_distinct(self.axes)
        size = len(self.axes)
        require_shape(self.samples, (None, size), "samples", f"Give a row per draw, of {size} numbers each.")
        for name in ("weights", "logpost", "chain"):
            if (column := getattr(self, name)) is not None:
                require_shape(column, (len(self.samples),), name, "Give one entry for each draw.")
                require_finite(column, name)
        if self.weights is not None:
            require_weights(self.weights)
        self._check_values()
        if self.provenance.lineage:
            return self
        identity = source_id([axis.name for axis in self.axes], self.samples[:1000])
        return replace(self, provenance=self.provenance._replace(lineage=(identity,)))

    def _check_values(self) -> None:
        parts = np.array_split(self.samples, 1 + self.samples.size // 10**6)
        if not all(map_threads(lambda part: np.isfinite(part).all(), parts)):
            missing = np.isnan(self.samples) & [axis.derived for axis in self.axes]
            require_finite(np.where(missing, 0.0, self.samples), "samples")
        for axis, column in zip(self.axes, self.samples.T, strict=True):
            if axis.link:
                message = f"Axis {axis.name!r} has a link, but the posterior holds draws."
                raise InputError("invalid_axis", message, "Remove the link: draws carry their own shape.")
            if axis.bounds != UNBOUNDED and (rows := outside(axis, column)).size:
                message = f"Rows {listing(rows.tolist())} break the bounds {axis.bounds} of {axis.name!r}."
                raise InputError("outside_bounds", message, "Correct the bounds, or remove those draws.")

    def effective_size(self) -> float:
        """The number of independent draws that these are worth."""
        by_weight = len(self.samples) if self.weights is None else kish_size(self.weights)
        return float(min(by_weight, self.ess or np.inf))


Posterior: TypeAlias = GaussianPosterior | SamplePosterior


def outside(axis: AxisSpec, values: Floats) -> Integers:
    """The positions of values beyond the axis's bounds."""
    return np.flatnonzero((values < axis.bounds[0]) | (values > axis.bounds[1]))


def require_weights(weights: Floats) -> None:
    """Refuse weights that are not finite, are negative or are all zero."""
    require_finite(weights, "weights")
    if weights.min() < 0:
        message = f"Weight {int(weights.argmin())} is {weights.min():g}."
        raise InputError("invalid_weights", message, "Weights cannot be negative; exponentiate log weights.")
    if weights.max() == 0:
        raise InputError("invalid_weights", "All weights are zero.", "Give some draw a positive weight.")
