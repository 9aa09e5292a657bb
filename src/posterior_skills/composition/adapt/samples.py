"""Adapting draws: each is transformed exactly, so no model is needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.adapt.receipt import AdaptationReceipt, make_receipt
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.errors import InputError
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN, Sampling
from posterior_skills.posterior.samples import SamplePosterior

_NUMBERS_PER_BLOCK = 1 << 17  # A megabyte of rows, which stays in the cache while its columns are mapped.
_MIN_ROWS_PER_BLOCK = 1024  # With fewer, the cost of each NumPy call would dominate.
_PROBE_ROWS = 1000  # The rounding error is measured on at least this many draws, and under twice as many.
_ASSUMPTION = (
    "Nothing is assumed: each draw is transformed. The error is that of rounding, in standard deviations."
)


def detached_from_run(posterior: SamplePosterior) -> SamplePosterior:
    """Loaded draws without the run that they were cut from, and without what holds only beside that run.

    This is what saving and loading would leave, and also the log likelihood, the divergences and what is
    known of the evidence.
    """
    origin = replace(
        DOCUMENT_ORIGIN,
        normalised=posterior.origin.normalised and not _evidence_needs_run(posterior),
        log_z=posterior.log_z,
        log_z_error=posterior.log_z_error,
        divergences=posterior.origin.divergences,
    )
    sampling = _detached_sampling(posterior)
    if sampling.is_markov and sampling is posterior.sampling:
        # This keeps the diagnostics, which are slow to find.
        return posterior.annotated(origin=origin, cut=None)
    return replace(posterior, sampling=sampling, origin=origin, cut=None)


def _evidence_needs_run(posterior: SamplePosterior) -> bool:
    """Whether the kept rows alone would give a wrong evidence.

    A grid that lost cells no longer shows their size, and a sampled axis with missing values has been
    marked as derived.
    """
    run = posterior.whole_run
    if posterior.sampling is Sampling.GRID and len(run.samples) > len(posterior.samples):
        return True
    return any(kept.derived != read.derived for kept, read in zip(posterior.axes, run.axes, strict=True))


def _detached_sampling(posterior: SamplePosterior) -> Sampling:
    """How the rows count once their run is gone.

    Draws from the prior have lost their rows of weight zero, so they are no longer a sample of it. Rows
    count as a Markov chain only if they carry the labels of their chains.
    """
    if posterior.sampling in (Sampling.NESTED, Sampling.GRID):
        return posterior.sampling
    if posterior.chain is None:
        return Sampling.INDEPENDENT
    return posterior.sampling if posterior.sampling.is_markov else Sampling.MCMC


def adapt_samples(
    posterior: SamplePosterior, maps: Sequence[AxisMap], may_overwrite: bool = False
) -> tuple[SamplePosterior, AdaptationReceipt | None]:
    """The draws on the maps' target axes, and the receipt if any number changed.

    With `may_overwrite`, their array is reused if it fits, after which `posterior` must not be used.
    """
    posterior = detached_from_run(posterior)
    kept = {each.column for each in maps}
    # Only diagnostics that are known already are carried over.
    diagnostics = vars(posterior).get("diagnostics") if posterior.chain is not None else None
    if any(not axis.derived and column not in kept for column, axis in enumerate(posterior.axes)):
        # The densities, and the evidence that is their integral, are over all the sampled axes.
        origin = replace(DOCUMENT_ORIGIN, divergences=posterior.origin.divergences)
        posterior = replace(posterior, logpost=None, loglike=None, origin=origin)
    axes = tuple(each.mapped_axis() for each in maps)
    probe = posterior.samples[:: max(len(posterior.samples) // _PROBE_ROWS, 1)].copy()
    samples, logpost = _transformed(posterior, maps, axes, may_overwrite)
    errors = [_round_trip_error(each, probe[:, each.column]) for each in maps if each.changes_numbers]
    adapted = replace(posterior, axes=axes, samples=samples, logpost=logpost)
    if diagnostics is not None and not errors:
        adapted = adapted.annotated(diagnostics=diagnostics.of([each.column for each in maps]))
    return adapted, make_receipt(maps, None, max(errors, default=0.0), _ASSUMPTION)


def _transformed(
    posterior: SamplePosterior, maps: Sequence[AxisMap], axes: Sequence[AxisSpec], may_overwrite: bool
) -> tuple[Floats, Floats | None]:
    """The new draws and their log density, computed a block of rows at a time."""
    old, columns = posterior.samples, [each.column for each in maps]
    changing = [index for index, each in enumerate(maps) if each.changes_numbers]
    is_in_place = may_overwrite and len(maps) == old.shape[1] and old.flags.writeable
    if is_in_place and not changing and columns == sorted(columns):
        return old, posterior.logpost
    new = old if is_in_place else np.empty_like(old, dtype=np.float64, shape=(len(old), len(maps)))
    logpost = None if posterior.logpost is None else posterior.logpost.astype(np.float64)
    needs_jacobian = {
        index for index in changing if not (axes[index].derived or _is_fixed(old[:, columns[index]]))
    }
    block_rows = max(_NUMBERS_PER_BLOCK // old.shape[1], _MIN_ROWS_PER_BLOCK)

    def transform_block(start: int) -> None:
        rows = slice(start, start + block_rows)
        block = old[rows].T[columns].astype(np.float64, copy=False)
        for index in changing:
            mapped = _mapped(maps[index], axes[index], block[index], start)
            if logpost is not None and index in needs_jacobian:
                logpost[rows] -= maps[index].log_jacobian(block[index], mapped)
            block[index] = mapped
        new[rows] = block.T

    map_threads(transform_block, range(0, len(old), block_rows))
    return new, logpost


def _is_fixed(values: Floats) -> bool:
    """A parameter that was held fixed is no dimension of the density, and so has no Jacobian."""
    return len(values) > 1 and values[0] == values[-1] and bool((values == values[0]).all())


def _mapped(mapping: AxisMap, axis: AxisSpec, values: Floats, first_row: int) -> Floats:
    """Map a block of one axis's draws, and name the first that the target cannot hold."""
    mapped = mapping(values)

    def draw(row: np.intp) -> str:
        return f"Draw {first_row + row} of {axis.name!r} is {values[row]:g}"

    lost = (~np.isfinite(mapped) & np.isfinite(values)) | (np.isnan(mapped) & ~np.isnan(values))
    if lost.any() and axis.space != "linear":
        message = f"{draw(lost.argmax())}, but {axis.space} space holds only values strictly within "
        hint = "Leave the axis in a space that holds all its draws."
        raise InputError("outside_space", f"{message}{mapping.domain}.", hint)
    hint = "Keep its space, or change its unit."
    if lost.any():
        raise InputError("overflow", f"{draw(lost.argmax())}, which would overflow in the target.", hint)
    must_be_positive = mapping.changes_space and axis.space == "linear" and not mapping.units.offset
    if must_be_positive and (vanished := mapped < np.finfo(float).tiny).any():
        raise InputError(
            "underflow", f"{draw(vanished.argmax())}, which would underflow in the target.", hint
        )
    # Rounding could carry a draw that lay on a bound just past it.
    return mapped if axis.bounds == UNBOUNDED else np.clip(mapped, *axis.bounds)


def _round_trip_error(mapping: AxisMap, values: Floats) -> float:
    """The most that mapping there and back moves a draw, in standard deviations."""
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0
    error = np.abs(mapping.inverse()(mapping(values)) - values).max()
    if not np.isfinite(error):
        message = f"Draws of {mapping.source.name!r} lie too near an end of its range to be told from it."
        raise InputError("underflow", message, f"Keep the axis in {mapping.source.space} space.")
    scale = np.abs(values).max() or 1.0  # Divided out, so that the squares cannot overflow.
    return float(error / scale / ((values / scale).std() or 1.0))
