"""Adapting draws: each is transformed exactly, so no model is needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.matching import mapped_axis
from posterior_skills.composition.receipt import AdaptationReceipt, make_receipt
from posterior_skills.composition.spaces import AxisMap
from posterior_skills.errors import InputError
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.samples import SamplePosterior

_BLOCK = 1 << 17  # Numbers per block of rows, which stays in the cache while its columns are mapped.
_ASSUMPTION = (
    "Nothing is assumed: each draw is transformed. The error is that of rounding, in standard deviations."
)


def adapt_samples(
    posterior: SamplePosterior, maps: Sequence[AxisMap]
) -> tuple[SamplePosterior, AdaptationReceipt | None]:
    """The draws on the maps' target axes. Their array is reused if it fits, so `posterior` is spent."""
    posterior = _without_weightless(posterior)
    axes, columns = tuple(map(mapped_axis, maps)), [each.column for each in maps]
    kept = set(columns)
    # Without one of its axes, a joint density is no longer the density of the draws.
    whole = all(axis.derived or index in kept for index, axis in enumerate(posterior.axes))
    logpost = posterior.logpost.copy() if whole and posterior.logpost is not None else None
    shape = (len(posterior.samples), len(maps))
    samples = (
        posterior.samples
        if shape == posterior.samples.shape
        else np.empty_like(posterior.samples, shape=shape)
    )
    probe = posterior.samples[:: max(len(samples) // 1000, 1)].copy()
    changing = [(index, each) for index, each in enumerate(maps) if each.changes_numbers]
    height = max(_BLOCK // len(posterior.axes), 1024)

    def fill(start: int) -> None:
        rows = slice(start, start + height)
        block = posterior.samples[rows].T[columns]
        for index, mapping in changing:
            mapped = _mapped(mapping, axes[index], block[index], start)
            if logpost is not None and not axes[index].derived:
                logpost[rows] -= mapping.log_slope(block[index], mapped)
            block[index] = mapped
        samples[rows] = block.T

    map_threads(fill, range(0, len(samples), height))
    errors = [_round_trip_error(each, probe[:, each.column]) for _, each in changing]
    adapted = replace(posterior, axes=axes, samples=samples, logpost=logpost)
    return adapted, make_receipt(maps, None, max(errors, default=0.0), _ASSUMPTION)


def _without_weightless(posterior: SamplePosterior) -> SamplePosterior:
    """A draw of weight zero is no part of the posterior, and need not fit the new space."""
    if posterior.weights is None or posterior.weights.all():
        return posterior
    keep = posterior.weights > 0
    arrays = {name: getattr(posterior, name) for name in ("samples", "weights", "logpost", "chain")}
    return replace(posterior, **{name: array[keep] for name, array in arrays.items() if array is not None})


def _mapped(mapping: AxisMap, axis: AxisSpec, values: Floats, start: int) -> Floats:
    mapped = mapping(values)
    lost = ~np.isfinite(mapped) & ~np.isnan(values)
    underflows = mapping.source.space != "linear" == mapping.target.space and not mapping.units.offset
    tiny = underflows and (mapped < np.finfo(float).tiny).any()
    if not lost.any() and not tiny:
        return mapped if axis.bounds == UNBOUNDED else np.clip(mapped, *axis.bounds)
    row = int(lost.argmax() if lost.any() else np.nanargmin(mapped))
    found = f"Draw {start + row} of {axis.name!r} is {values[row]:g}"
    if mapping.target.space != "linear":
        message = f"{found}, but {axis.space} space holds only values strictly within {mapping.domain}."
        raise InputError("outside_space", message, "Leave the axis in a space that holds all its draws.")
    code = "overflow" if lost.any() else "underflow"
    raise InputError(
        code, f"{found}, which would {code} in the target.", "Keep its space, or change its unit."
    )


def _round_trip_error(mapping: AxisMap, values: Floats) -> float:
    values = values[~np.isnan(values)]
    if not values.size:
        return 0.0
    error = np.abs(mapping.inverse()(mapping(values)) - values).max()
    if not np.isfinite(error):
        message = f"Draws of {mapping.source.name!r} lie too near an end of its range to be told from it."
        raise InputError("underflow", message, f"Keep the axis in {mapping.source.space} space.")
    size = np.abs(values).max() or 1.0
    return float(error / size / ((values / size).std() or 1.0))
