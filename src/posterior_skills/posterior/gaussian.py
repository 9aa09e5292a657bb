"""A posterior that is known by its mean and covariance."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import AxisSpec, require_distinct
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.origin import DOCUMENT_FORMAT, BurnIn, Origin
from posterior_skills.posterior.provenance import Provenance, source_id
from posterior_skills.stats.covariance import check_covariance, square_root
from posterior_skills.stats.lognormal import Moments, exponentiate, take_logarithm
from posterior_skills.stats.quantiles import normal_quantiles


@dataclass(frozen=True, eq=False, repr=False)
class GaussianPosterior(Posterior):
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
    notices: tuple[Notice, ...] = ()

    @classmethod
    def from_normal(
        cls, axes: Sequence[AxisSpec], normal: Moments, provenance: Provenance
    ) -> GaussianPosterior:
        """Build one from a valid underlying normal."""
        linked, offsets = _links(axes)
        if not linked.size:
            return cls(tuple(axes), normal.mean, normal.cov, normal, provenance)
        mean, cov = exponentiate(normal, linked, [axis.name for axis in axes])
        return cls(tuple(axes), mean + offsets, cov, normal, provenance)

    @classmethod
    def checked(
        cls, axes: Sequence[AxisSpec], mean: Any, cov: Any, provenance: Provenance | None = None
    ) -> GaussianPosterior:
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
        if linked.size:
            normal = take_logarithm(normal, linked, names)
        return cls(tuple(axes), mean, cov, normal, provenance)

    @property
    def std(self) -> Floats:
        """Each axis's standard deviation, (d,)."""
        return np.sqrt(np.diagonal(self.cov))

    def effective_size(self) -> float:
        """Infinite, since there is no Monte Carlo error."""
        return np.inf

    def reading(self) -> JsonObject:
        """How the posterior was read: nothing is weighted or cut."""
        origin = Origin(format=DOCUMENT_FORMAT, sampler="none", weighting="exact")
        return {"kind": "gaussian", **origin.to_json(BurnIn())}

    def marginal(self, columns: Sequence[int]) -> GaussianPosterior:
        """The posterior of the axes at these positions."""
        kept, block = list(columns), np.ix_(columns, columns)
        return replace(
            self,
            axes=tuple(self.axes[column] for column in kept),
            mean=self.mean[kept],
            cov=self.cov[block],
            normal=Moments(self.normal.mean[kept], self.normal.cov[block]),
        )

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws, (count, d)."""
        return self.from_standard(rng.standard_normal((count, len(self.axes))))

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
