"""Loaded posteriors made ready to combine: one name, unit and space for each quantity, and its priors."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.composition.combine.prior_evidence import known_priors
from posterior_skills.composition.combine.priors import InputPrior, PriorChoice
from posterior_skills.composition.shared.coordinates import (
    axis_map,
    common_axes,
    converted,
    first_axes,
    with_common_declarations,
)
from posterior_skills.composition.shared.matching import (
    all_names,
    is_fit_statistic,
    no_shared_axes,
    shared_names,
    with_common_names,
)
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.composition.tension.measure import require_enough_draws
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import AxisSpec, LogNormal
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import select_axes
from posterior_skills.posterior.samples import SamplePosterior


class Part(NamedTuple):
    """One input or the product of several, with their numbers from 1, and the priors on its shared axes."""

    posterior: AnyPosterior
    numbers: tuple[int, ...]
    priors: dict[str, PriorChoice]

    @property
    def label(self) -> str:
        """What messages call it."""
        if len(self.numbers) == 1:
            return f"input {self.numbers[0]}"
        return f"the product of inputs {', '.join(map(str, sorted(self.numbers)))}"


class Inputs(NamedTuple):
    """The inputs in common coordinates, and what is needed to state the result as the user expects it.

    Attributes
    ----------
    wanted
        The axes of the result in order, each in the unit and space of the first input to have it.
    statistics
        The shared axes that were dropped, since each describes the fit of its own run.
    """

    parts: list[Part]
    wanted: dict[str, AxisSpec]
    statistics: list[str]
    notices: list[Notice]


def prepared_inputs(
    posteriors: Sequence[AnyPosterior], parameters: Sequence[str] | None, seed: int
) -> Inputs:
    """Match, select and convert the inputs' axes. `parameters` selects those of the result."""
    named, notices = with_common_names(posteriors)
    statistics = [name for name in shared_names(named) if is_fit_statistic(name)]
    shared = [name for name in shared_names(named) if name not in statistics]
    for number, posterior in enumerate(named, start=1):
        if set(posterior.names).isdisjoint(shared):
            raise no_shared_axes(named, f"Input {number} and the others share")
        require_enough_draws(posterior, f"Input {number}")
    declared, assumed = with_common_declarations(named, shared)
    names = [name for name in all_names(declared) if name not in statistics]
    if parameters is not None:
        names = [names[index] for index in select_axes(parameters, names)]
    first, needed = first_axes(declared), {*names, *shared}
    rng = np.random.default_rng(seed)
    natural = [converted(posterior, _log_axes(posterior, shared), rng) for posterior in declared]
    common = common_axes(natural, shared)
    parts = []
    for number, posterior in enumerate(natural, start=1):
        priors = _priors(posterior, common, number)
        kept = on_axes(posterior, [name for name in posterior.names if name in needed])
        parts.append(Part(converted(kept, common, np.random.default_rng(seed)), (number,), priors))
    return Inputs(parts, {name: first[name] for name in names}, statistics, [*notices, *assumed])


def _log_axes(posterior: AnyPosterior, shared: Sequence[str]) -> dict[str, AxisSpec]:
    """A log-normal axis was a normal in log space, where two of them combine exactly."""
    linked = (axis for axis in posterior.axes if axis.link == LogNormal() and axis.name in shared)
    return {axis.name: AxisSpec(axis.name, axis.unit, "log") for axis in linked if not axis.prior}


def _priors(posterior: AnyPosterior, common: dict[str, AxisSpec], number: int) -> dict[str, PriorChoice]:
    known, of_draws = known_priors(posterior, list(common)), isinstance(posterior, SamplePosterior)
    return {
        axis.name: PriorChoice(
            InputPrior(
                *known[axis.name], axis_map(common[axis.name], axis)._replace(target=axis), number, of_draws
            )
        )
        for axis in posterior.axes
        if axis.name in known
    }
