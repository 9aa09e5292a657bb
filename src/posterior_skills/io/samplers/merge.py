"""Several files, or several objects, as the chains of one run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import worst

_MAX_EQUAL_BY_DESIGN = 20  # A handful of rows, such as an optimiser's, can be equal without being a copy.
_NUMBERS_IN_CACHE = 2**15  # Transposing is faster a block of this size at a time.


def merged(runs: Sequence[SamplePosterior], sources: Sequence[object]) -> SamplePosterior:
    """One run from several. Errors name each by its entry in `sources`."""
    first = runs[0]
    if len(runs) == 1:
        return first
    for run, source in zip(runs[1:], sources[1:], strict=True):
        _require_alike(first, run, f"{sources[0]} and {source}")
    if first.sampling in (Sampling.NESTED, Sampling.GRID):
        names = listing(map(str, sources), most=3)
        message = f"{names} are separate {first.sampling} runs, each with its own weights."
        raise InputError("cannot_merge", message, "Summarise each alone, and compare the results.")
    _require_no_copies(runs, sources)
    derived = {axis.name for run in runs for axis in run.axes if axis.derived}
    verdicts = [run.provenance.trust for run in runs if run.provenance.trust]
    return SamplePosterior(
        axes=tuple(replace(axis, derived=axis.name in derived) for axis in first.axes),
        samples=_samples(runs),
        weights=_weights(runs),
        logpost=_joined([run.logpost for run in runs]),
        chain=_chains(runs) if first.sampling.is_markov else None,
        sampling=first.sampling,
        provenance=Provenance(trust=worst(verdicts) if verdicts else None),
        loglike=_joined([run.loglike for run in runs]),
        divergent=_joined([run.divergent for run in runs]),
        origin=_origin(runs),
        notices=tuple(dict.fromkeys(notice for run in runs for notice in run.notices)),
    )


def _origin(runs: Sequence[SamplePosterior]) -> Origin:
    origins = [run.origin for run in runs]
    divergences = [origin.divergences for origin in origins if origin.divergences is not None]
    adaptation = [rows for run in runs for rows in run.origin.adaptation_rows or (0,) * _chain_count(run)]
    return replace(
        origins[0],
        log_weight_scale=max(origin.log_weight_scale for origin in origins),
        normalised=all(origin.normalised for origin in origins),
        marks_derived=all(origin.marks_derived for origin in origins),
        log_z=None,
        log_z_error=None,
        warmed_up=all(origin.warmed_up for origin in origins),
        warmup_rows=sum(origin.warmup_rows for origin in origins),
        adaptation_rows=tuple(adaptation) if any(adaptation) else (),
        divergences=sum(divergences) if divergences else None,
    )


def _require_alike(first: SamplePosterior, other: SamplePosterior, both: str) -> None:
    kinds = [f"{run.origin.sampler} ({run.origin.format}, {run.sampling})" for run in (first, other)]
    meanings = {axis.name: (axis.bounds, axis.unit) for axis in first.axes}
    if kinds[0] != kinds[1]:
        cause = " against ".join(kinds)
    elif unshared := set(first.names) ^ set(other.names):
        cause = f"only one has the columns {listing(sorted(unshared))}"
    elif (first.weights is None) != (other.weights is None):
        cause = "only one has weights"
    elif moved := [axis.name for axis in other.axes if (axis.bounds, axis.unit) != meanings[axis.name]]:
        cause = f"they give {listing(moved)} different bounds or units"
    else:
        return
    hint = "Give only the chains of one run. To summarise each file alone, use --each."
    raise InputError("chains_disagree", f"{both} are not chains of one run: {cause}.", hint)


def _require_no_copies(runs: Sequence[SamplePosterior], sources: Sequence[object]) -> None:
    """Copies would fake agreement."""
    by_last_row: dict[bytes, int] = {}
    for index, run in enumerate(runs):
        earlier = by_last_row.setdefault(run.samples[-1].tobytes(), index)
        if earlier == index or len(run.samples) <= _MAX_EQUAL_BY_DESIGN:
            continue
        if np.array_equal(run.samples, runs[earlier].samples):
            message = f"{sources[index]} holds the same draws as {sources[earlier]}."
            raise InputError("duplicate_file", message, "Leave out the copy, or rerun it with another seed.")


def _samples(runs: Sequence[SamplePosterior]) -> Floats:
    """All rows, in the first run's order of columns."""
    names = runs[0].names
    samples = np.empty((sum(len(run.samples) for run in runs), len(names)), order="F")
    start = 0
    for run in runs:
        position = {name: index for index, name in enumerate(run.names)}
        ordered = run.samples if run.names == names else run.samples[:, [position[name] for name in names]]
        for block in np.array_split(ordered, 1 + ordered.size // _NUMBERS_IN_CACHE):
            samples[start : start + len(block)] = block
            start += len(block)
    return samples


def _joined(columns: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [column for column in columns if column is not None]
    return np.concatenate(present) if len(present) == len(columns) else None


def _weights(runs: Sequence[SamplePosterior]) -> Floats | None:
    """The weights on one scale."""
    scales = np.array([run.origin.log_weight_scale for run in runs])
    factors = np.exp(scales - scales.max())
    return _joined(
        [
            None if run.weights is None else run.weights * factor
            for run, factor in zip(runs, factors, strict=True)
        ]
    )


def _chain_count(run: SamplePosterior) -> int:
    return 1 if run.chain is None else int(run.chain.max()) + 1


def _chains(runs: Sequence[SamplePosterior]) -> Integers:
    labels, offset = [], 0
    for run in runs:
        labels.append(np.full(len(run.samples), offset) if run.chain is None else run.chain + offset)
        offset += _chain_count(run)
    return np.concatenate(labels)
