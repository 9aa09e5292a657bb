"""The prior of a round, as ``propose`` writes it and ``fit`` reads it: the schema ``prior-round``.

It holds the first fit's whole prior, stated or learned, and every cut since. The file is therefore exact and
stands alone.
"""

import base64
import io
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_format.proposal import prior_arrays, stored_prior
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.simulations import Simulations
from posterior_skills.approximation.priors.stated import EarlierRounds, StatedPrior
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, axis_to_json
from posterior_skills.posterior.names import are_unnamed

ROUND_KIND = "round"
MIN_ROWS_INSIDE = 20
_PRIOR_AT, _QUANTILES_AT = "prior", "prior_quantiles"


class RoundPrior(NamedTuple):
    """A prior that is cut to a region, with the axes of the fit that it came from."""

    axes: tuple[AxisSpec, ...]
    prior: Prior
    earlier: EarlierRounds

    @property
    def number(self) -> int:
        """The first round is the one drawn from the whole prior."""
        assert self.prior.region is not None
        return len(self.prior.region.rounds) + 1


def round_json(round_prior: RoundPrior) -> JsonObject:
    """The document ``prior.json``."""
    axes, prior, earlier = round_prior
    buffer = io.BytesIO()
    arrays = prior_arrays(prior, _PRIOR_AT) | {_QUANTILES_AT: earlier.prior_quantiles}
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return {
        "schema_version": 1,
        "kind": ROUND_KIND,
        "round": round_prior.number,
        "axes": [axis_to_json(axis) for axis in axes],
        "doubts": list(earlier.doubts),
        "arrays": base64.b64encode(buffer.getvalue()).decode(),
    }


def read_round(document: JsonObject, origin: str) -> RoundPrior:
    """The inverse of `round_json`."""
    check_schema(document, "prior-round", origin)
    axes = tuple(map(axis_from_json, document["axes"]))
    try:
        with np.load(io.BytesIO(base64.b64decode(document["arrays"])), allow_pickle=False) as archive:
            arrays = dict(archive)
        prior, quantiles = stored_prior(arrays, _PRIOR_AT), arrays[_QUANTILES_AT]
        theta = quantiles[:, 0].reshape(1, len(axes))
        prior.log_density_of_theta(theta)  # Arrays that do not fit together fail here, and not in training.
    except (BadZipFile, EOFError, KeyError, ValueError, IndexError, TypeError, zlib.error) as error:
        message = f"{origin} is damaged ({type(error).__name__})."
        raise InputError("invalid_prior", message, "Give prior.json as `propose` wrote it.") from None
    unedited = np.array_equal([axis.bounds for axis in axes], np.column_stack([prior.low, prior.high]))
    if prior.region is None or not unedited:
        message = f"The axes in {origin} do not agree with its arrays."
        raise InputError("invalid_prior", message, "Give prior.json as `propose` wrote it.")
    return RoundPrior(axes, prior, EarlierRounds(quantiles, tuple(document["doubts"])))


def in_round(
    document: JsonObject, origin: str, simulations: Simulations
) -> tuple[Simulations, StatedPrior, tuple[Notice, ...]]:
    """The simulations that lie in a round's region, its prior, and a notice of those set aside."""
    axes, prior, earlier = read_round(document, origin)
    axes = _matched(simulations.axes, axes)
    inside = prior.admits(simulations.theta)
    notices: tuple[Notice, ...] = ()
    if inside.sum() < min(MIN_ROWS_INSIDE, len(inside)):
        message = f"Only {inside.sum()} of {len(inside)} simulations lie in the region of {origin}."
        hint = "Simulate the theta.npy that was written with it, and keep its columns in order."
        raise InputError("prior_mismatch", message, hint)
    if not inside.all():
        message = f"{(~inside).sum()} of {len(inside)} simulations lie outside the region, and are unused."
        notices = (Notice("outside_region", message, "Nothing is wrong if they are from earlier rounds."),)
        simulations = simulations._replace(theta=simulations.theta[inside], x=simulations.x[inside])
    return (
        simulations._replace(axes=axes),
        StatedPrior(prior.low, prior.high, prior, earlier=earlier),
        notices,
    )


def _matched(given: Sequence[AxisSpec], stored: tuple[AxisSpec, ...]) -> tuple[AxisSpec, ...]:
    """The axes of the earlier fit, since ``theta.npy`` has none; or those given, if only they have names."""
    names, stored_names = [axis.name for axis in given], [axis.name for axis in stored]
    if len(given) != len(stored) or not (
        names == stored_names or are_unnamed(names) or are_unnamed(stored_names)
    ):
        message = f"theta has the columns {listing(names)}, but the round is for {listing(stored_names)}."
        raise InputError("prior_mismatch", message, "Give the same parameters, in the same order.")
    if not are_unnamed(stored_names):
        return stored
    pairs = zip(given, stored, strict=True)
    return tuple(replace(axis, bounds=old.bounds, period=old.period or axis.period) for axis, old in pairs)
