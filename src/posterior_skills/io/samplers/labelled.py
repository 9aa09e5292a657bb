"""Draws in ArviZ's scheme: variables with the dimensions (chain, draw, ...), in a file or in memory."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.approximate import Marks, judge_marks
from posterior_skills.io.samplers.exported import with_record_in
from posterior_skills.io.samplers.settings import sampler_name
from posterior_skills.io.samplers.statistics import judge_frozen_chains
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS, Weighting, checked_weights
from posterior_skills.io.tables.table import require_size
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.export_names import SOURCE_CHAIN, TOTAL_LOG_LIKELIHOOD
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import worst
from posterior_skills.stats.weights import from_logarithms

SAMPLE_DIMENSIONS = ("chain", "draw")
# The entries of ``sample_stats`` that are used.
_ACCEPTANCE = ("acceptance_rate", "accept_stat", "mean_tree_accept", "accept_prob", "accepted")
STATISTICS = (
    "diverging", "lp", "logp", *_ACCEPTANCE, "weight", "weights", "log_weight", "log_weights", GIVEN_WEIGHTS,
    SOURCE_CHAIN, TOTAL_LOG_LIKELIHOOD,
)  # fmt: skip
_ENSEMBLES = ("emcee", "zeus")


class Variable(NamedTuple):
    """A variable's numbers, the names of their dimensions, and the coordinates of those that have any."""

    name: str
    dimensions: Sequence[str]
    values: NDArray[Any]
    coordinates: Mapping[str, Sequence[str]]
    unit: str = ""

    def by_chain(self) -> Floats:
        """The numbers as (chains, draws, elements)."""
        positions = [self.dimensions.index(dimension) for dimension in SAMPLE_DIMENSIONS]
        array = np.moveaxis(self.values.astype(np.float64, copy=False), positions, (0, 1))
        return array.reshape(*array.shape[:2], math.prod(array.shape[2:]))

    def element_names(self) -> list[str]:
        """By coordinates, as in ``theta[Choate]``, or by index where those are absent or repeat."""
        labels = []
        for dimension, size in zip(self.dimensions, self.values.shape, strict=True):
            if dimension not in SAMPLE_DIMENSIONS:
                given = self.coordinates.get(dimension, ())
                labels.append(given if len(set(given)) == len(given) == size else list(map(str, range(size))))
        return [f"{self.name}[{', '.join(parts)}]" if parts else self.name for parts in product(*labels)]


def run_of_variables(
    variables: Iterable[Variable], statistics: Iterable[Variable], marks: Marks, origin: str
) -> SamplePosterior:
    """The run in the groups ``posterior`` and ``sample_stats``."""
    library = sampler_name(str(marks.attributes.get("inference_library", "unknown")))
    axes, samples = _parameters(variables, origin)
    chains, draws = samples.shape[:2]
    columns = _statistics(statistics, chains * draws, origin)
    chain = np.repeat(np.arange(chains), draws)
    is_ensemble = library in _ENSEMBLES
    weighting = _weighting(columns)
    frozen = judge_frozen_chains(
        chain,
        log_density=columns.get("lp", columns.get("logp")),
        acceptance=next((columns[name] for name in _ACCEPTANCE if name in columns), None),
        divergent=columns.get("diverging"),
    )
    # The run's own importance weights correct an approximation, and are judged themselves.
    is_corrected = weighting.weights is not None and GIVEN_WEIGHTS not in columns
    approximate = None if is_corrected else judge_marks(marks, library)
    run = SamplePosterior(
        axes,
        samples.reshape(chains * draws, len(axes)),
        weighting.weights,
        # Gradient samplers store lp on the unconstrained scale, where it is no density over these axes.
        logpost=columns.get("lp") if is_ensemble else None,
        chain=chain,
        divergent=columns["diverging"] > 0 if "diverging" in columns else None,
        provenance=Provenance(trust=worst([frozen, approximate]) if frozen or approximate else None),
        sampling=Sampling.ENSEMBLE if is_ensemble else Sampling.MCMC,
        origin=Origin(
            format="arviz",
            sampler=library,
            weighting=weighting.description,
            log_weight_scale=weighting.log_scale,
            warmed_up=not is_ensemble,
            divergences=int(np.count_nonzero(columns["diverging"] > 0)) if "diverging" in columns else None,
        ),
    )
    return with_record_in(run, marks.attributes, origin, columns)


def _statistics(variables: Iterable[Variable], draws: int, origin: str) -> dict[str, Floats]:
    """One number for each draw. A compound step has a statistic for each of its parts, which are averaged."""
    columns = {}
    for variable in variables:
        values = variable.by_chain()
        count = values.shape[0] * values.shape[1]
        is_by_part = variable.name in ("diverging", *_ACCEPTANCE)
        if count == draws and (values.size == draws or is_by_part):
            columns[variable.name] = values.mean(axis=2).ravel()
        elif variable.name not in ("logp", *_ACCEPTANCE):  # Those only serve to find a frozen chain.
            message = (
                f"{origin} has {draws} draws, but {values.size} values of the statistic {variable.name!r}."
            )
            raise InputError("wrong_shape", message, "Select the same draws in sample_stats as in posterior.")
    return columns


def _parameters(variables: Iterable[Variable], origin: str) -> tuple[tuple[AxisSpec, ...], Floats]:
    axes, blocks = list[AxisSpec](), list[Floats]()
    for variable in variables:
        block = variable.by_chain()
        require_size(block.shape[0] * block.shape[1], len(axes) + block.shape[2], origin)
        # Nothing marks deterministic variables, but only those can be other than finite.
        finite = np.ravel(np.isfinite(block).all(axis=(0, 1)))
        for name, is_finite in zip(variable.element_names(), finite, strict=True):
            axes.append(AxisSpec(name, variable.unit, derived=not is_finite))
        blocks.append(block)
    if not blocks:
        message = f"{origin} has no posterior variables with the dimensions chain and draw."
        raise InputError("no_parameters", message, "Give the group `posterior` of a run that has sampled it.")
    return tuple(axes), np.concatenate(blocks, axis=2)


def _weighting(columns: Mapping[str, Floats]) -> Weighting:
    for name in (GIVEN_WEIGHTS, "weight", "weights"):
        if name in columns:
            return Weighting(name, checked_weights(columns[name], "weights"))
        if f"log_{name}" in columns:
            return Weighting(f"exp(log_{name})", *from_logarithms(columns[f"log_{name}"]))
    return Weighting()
