"""What every posterior offers, whether it is a Gaussian or a set of draws."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import select_axes
from posterior_skills.posterior.provenance import Provenance


class Posterior(ABC):
    """A posterior over d named axes: a `SamplePosterior` or a `GaussianPosterior`.

    `load_posterior` makes one from whatever you have, and every function that takes a posterior takes it.

    Attributes
    ----------
    axes
        Each axis's name, unit, space, bounds, label and period.
    mean, std, cov
        The moments, (d,), (d,) and (d, d), which allow for any weights and periods.
    provenance
        The verdict with its reasons, what has been done to the posterior, and ids of its sources.
    notices
        What the user should know about how it was read, apart from the verdict.
    """

    axes: tuple[AxisSpec, ...]
    mean: Floats
    cov: Floats
    provenance: Provenance
    notices: tuple[Notice, ...]

    @property
    def names(self) -> list[str]:
        """The axes' names, in order."""
        return [axis.name for axis in self.axes]

    @property
    def trust(self) -> str | None:
        """``"ok"``, ``"doubtful"`` or ``"unreliable"``; None for a Gaussian that nothing has judged."""
        return self.provenance.trust.verdict if self.provenance.trust else None

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The reasons for the verdict, then the notices."""
        reasons = self.provenance.trust.reasons if self.provenance.trust else ()
        return (*reasons, *self.notices)

    @property
    @abstractmethod
    def std(self) -> Floats:
        """Each axis's standard deviation, (d,)."""

    @abstractmethod
    def effective_size(self) -> float:
        """The number of independent draws that the posterior is worth."""

    @abstractmethod
    def reading(self) -> JsonObject:
        """How it was read: its ``kind``, ``format``, ``sampler``, ``weighting`` and ``burn_in``."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Equally weighted draws in random order, (count, d)."""

    @abstractmethod
    def marginal(self, columns: Sequence[int]) -> Self:
        """The posterior of the axes at these positions."""

    def select(self, parameters: str | Iterable[str]) -> Self:
        """The posterior of some axes, named as `select_axes` takes them. The verdict rests on all."""
        return self.marginal(select_axes(parameters, self.names))

    def annotated(self, **fields: Any) -> Self:
        """The same numbers with other `provenance`, `notices` or `ess`.

        Unlike `dataclasses.replace`, this keeps the moments and diagnostics that have been computed.
        """
        twin = copy.copy(self)
        vars(twin).update(fields)
        return twin

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {listing(self.names)}, trust {self.trust}>"
