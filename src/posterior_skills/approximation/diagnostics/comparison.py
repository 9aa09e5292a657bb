"""How two posteriors differ on the axes that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.diagnostics.two_sample import (
    BLOCKS,
    MAX_C2ST_DRAWS,
    c2st,
    mmd_squared,
    thinned_rows,
)
from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.axes import AxisSpec, unwrapped
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.names import AxisLookup, are_unnamed, match_axes, select_axes
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, judge_sample_size, worst
from posterior_skills.stats.distances import ks_distances
from posterior_skills.stats.moments import mean_and_std
from posterior_skills.stats.resampling import resampled_rows

MAX_AXES = 500
DISTINGUISHABLE_ERRORS = 3.5  # Standard errors above 0.5; chance gives that once in 4,000 comparisons.


@dataclass(frozen=True)
class AxisDifference:
    """One axis in both posteriors. `mean` and `std` hold the first's, then the second's.

    Attributes
    ----------
    shift
        The second mean less the first, in standard deviations of the first.
    std_ratio
        The second over the first.
    ks_distance
        The largest gap between the two distribution functions.
    """

    name: str
    mean: tuple[float, float]
    std: tuple[float, float]
    shift: float
    std_ratio: float
    ks_distance: float


@dataclass(frozen=True, kw_only=True)
class PosteriorDifference:
    """The measured difference between two posteriors.

    Attributes
    ----------
    c2st, c2st_error
        A classifier's accuracy, from 0.5 (alike) to 1 (no overlap), and its standard error if they are alike.
    mmd_squared
        The unbiased squared maximum mean discrepancy.
    unmatched_axes
        Those left out, because one posterior lacks them or has missing values in them.
    trust
        The worst of the two inputs' verdicts and that on the number of draws.
    input_trust
        Each input's own verdict, or ``"unknown"``.
    warnings
        The reasons for the verdict, then notices on how the inputs were read and matched.
    """

    c2st: float
    c2st_error: float
    mmd_squared: float
    axes: tuple[AxisDifference, ...]
    unmatched_axes: tuple[str, ...]
    trust: Trust
    input_trust: tuple[str, str]
    warnings: tuple[Notice, ...]

    @property
    def distinguishable(self) -> bool:
        """Whether the classifier does better than chance."""
        return self.c2st > 0.5 + DISTINGUISHABLE_ERRORS * self.c2st_error


class _SharedAxes(NamedTuple):
    """The axes to compare, their columns in each posterior, and what is to be said of the others."""

    axes: list[AxisSpec]
    first: list[int]
    second: list[int]
    unmatched: list[str]
    notices: tuple[Notice, ...]


def measure_difference(
    first: Posterior, second: Posterior, parameters: Sequence[str] | None, rng: np.random.Generator
) -> PosteriorDifference:
    """Compare two posteriors on the axes that they share, or on those of them that `parameters` selects."""
    shared = _shared_axes(first, second, parameters)
    ours, theirs = _equal_draws(first, rng)[:, shared.first], _equal_draws(second, rng)[:, shared.second]
    if (fewest := min(len(ours), len(theirs))) < BLOCKS:
        message = f"A posterior has only {fewest} draws, and a comparison needs {BLOCKS}."
        raise InputError("too_few_draws", message, "Give more draws; 10,000 each is best.")
    # Angles are laid out about one centre for both.
    ours, theirs = np.split(unwrapped(shared.axes, np.vstack([ours, theirs]), None), [len(ours)])
    size = min(first.effective_size(), second.effective_size(), MAX_C2ST_DRAWS)
    hint = "Give more draws: small differences are missed."
    own_trust = judge_sample_size(size, "smaller effective sample size", hint)
    trust = worst([own_trust, _trust_of("first", first), _trust_of("second", second)])
    notices = (*_about("first", first.notices), *_about("second", second.notices), *shared.notices)
    moments = (
        _moments(first, shared.first, shared.axes, ours),
        _moments(second, shared.second, shared.axes, theirs),
    )
    return PosteriorDifference(
        c2st=c2st(ours, theirs, rng),
        c2st_error=0.5 / (2 * size) ** 0.5,  # That of a fair coin, tossed for every draw of both.
        mmd_squared=mmd_squared(ours, theirs, rng),
        axes=_axis_differences(shared.axes, *moments, ks_distances(ours, theirs)),
        unmatched_axes=tuple(shared.unmatched),
        trust=trust,
        input_trust=(first.trust or "unknown", second.trust or "unknown"),
        warnings=trust.reasons + notices,
    )


def _about(which: str, notices: Iterable[Notice]) -> tuple[Notice, ...]:
    return tuple(notice._replace(message=f"In the {which} posterior: {notice.message}") for notice in notices)


def _trust_of(which: str, posterior: Posterior) -> Trust:
    trust = posterior.provenance.trust or Trust()
    return Trust(trust.verdict, _about(which, trust.reasons))


def _shared_axes(first: Posterior, second: Posterior, parameters: Sequence[str] | None) -> _SharedAxes:
    match = match_axes(first.names, second.names)
    our_gaps, their_gaps = _incomplete(first), _incomplete(second)
    # From a column of the first to the same axis's column in the second.
    pairs = {
        i: j
        for i, j in zip(match.first, match.second, strict=True)
        if i not in our_gaps and j not in their_gaps
    }
    if not pairs:
        message = (
            f"The first posterior has the axes {listing(first.names)} and the second "
            f"{listing(second.names)}, but they share none that has all its values."
        )
        raise InputError("no_shared_axes", message, "Name the same quantities alike in both.")
    unmatched = _unmatched(pairs, first, second, parameters)
    if parameters is not None:
        pairs = _selected(pairs, first, second, parameters)
    if len(pairs) > MAX_AXES:
        message = f"The posteriors share {len(pairs)} axes; the limit is {MAX_AXES}."
        raise InputError("too_large", message, "Name those that matter, with --parameters.")
    notices = match.notices
    if unmatched:
        message = f"The axes {listing(unmatched)} are not complete in both posteriors, and were left out."
        notices += (Notice("unmatched_axes", message, "If they are the same quantities, name them alike."),)
    axes = [_common_axis(first.axes[i], second.axes[j]) for i, j in pairs.items()]
    if are_unnamed(first.names) and not are_unnamed(second.names):
        axes = [replace(axis, name=second.axes[j].name) for axis, j in zip(axes, pairs.values(), strict=True)]
    return _SharedAxes(axes, list(pairs), list(pairs.values()), unmatched, notices)


def _incomplete(posterior: Posterior) -> set[int]:
    """The columns that have missing values."""
    if not isinstance(posterior, SamplePosterior):
        return set()
    return set(np.flatnonzero(~np.isfinite(posterior.samples).all(axis=0)).tolist())


def _unmatched(
    pairs: dict[int, int], first: Posterior, second: Posterior, parameters: Sequence[str] | None
) -> list[str]:
    """The names of the axes that are wanted, but are in no pair."""
    unmatched: list[str] = []
    for names, paired in ((first.names, set(pairs)), (second.names, set(pairs.values()))):
        wanted: Iterable[int] = range(len(names))
        if parameters is not None:
            lookup = AxisLookup(names)
            wanted = [column for name in parameters for column in lookup.find(name)]
        unmatched += [names[column] for column in wanted if column not in paired]
    return list(dict.fromkeys(unmatched))


def _selected(
    pairs: dict[int, int], first: Posterior, second: Posterior, parameters: Sequence[str]
) -> dict[int, int]:
    """The pairs of columns that the parameters stand for, by the names in either posterior."""
    ours, theirs = first.names, second.names
    try:
        positions = select_axes(parameters, [ours[i] for i in pairs])
    except MissingNameError:
        try:
            positions = select_axes(parameters, [theirs[j] for j in pairs.values()])
        except MissingNameError as error:
            hint = f"Only axes that both posteriors have can be compared. {error.hint}"
            raise MissingNameError(error.code, error.message, hint) from None
    columns = list(pairs)
    return {columns[position]: pairs[columns[position]] for position in positions}


def _common_axis(ours: AxisSpec, theirs: AxisSpec) -> AxisSpec:
    """The first axis, with a period if either has one. Both must measure in the same way."""
    if ours.space != theirs.space or (ours.unit and theirs.unit and ours.unit != theirs.unit):
        message = (
            f"Axis {ours.name!r} is in {ours.space} space and unit {ours.unit!r} in the first posterior, "
            f"but in {theirs.space} space and unit {theirs.unit!r} in the second."
        )
        raise InputError("unit_mismatch", message, "Convert one to the other's axes with `adapt`.")
    return ours if ours.period or not theirs.period else replace(theirs, name=ours.name)


def _equal_draws(posterior: Posterior, rng: np.random.Generator) -> Floats:
    """Equally weighted draws. Unlike `Posterior.draws`, each chain's stay in order, as `c2st` needs."""
    if not isinstance(posterior, SamplePosterior):
        return posterior.draws(MAX_C2ST_DRAWS, rng)
    size = len(posterior.samples)
    if posterior.weights is None:
        rows = thinned_rows(size, MAX_C2ST_DRAWS, rng)
    else:
        rows = np.sort(resampled_rows(posterior.weights, size, MAX_C2ST_DRAWS, rng))
    if posterior.chain is not None:
        rows = rows[np.argsort(posterior.chain[rows], kind="stable")]
    return posterior.samples[rows]


class _AxisMoments(NamedTuple):
    mean: Floats
    std: Floats


def _moments(
    posterior: Posterior, columns: list[int], axes: Sequence[AxisSpec], draws: Floats
) -> _AxisMoments:
    """The posterior's own moments, but an angle's come from the draws, which share the other's centre."""
    is_angle = [bool(axis.period) for axis in axes]
    mean, std = mean_and_std(draws, None)
    return _AxisMoments(
        np.where(is_angle, mean, posterior.mean[columns]), np.where(is_angle, std, posterior.std[columns])
    )


def _axis_differences(
    axes: Sequence[AxisSpec], first: _AxisMoments, second: _AxisMoments, distances: Floats
) -> tuple[AxisDifference, ...]:
    with np.errstate(divide="ignore", invalid="ignore"):
        shifts, ratios = (second.mean - first.mean) / first.std, second.std / first.std
    return tuple(
        AxisDifference(
            name=axis.name,
            mean=(float(first.mean[index]), float(second.mean[index])),
            std=(float(first.std[index]), float(second.std[index])),
            shift=float(shifts[index]),
            std_ratio=float(ratios[index]),
            ks_distance=float(distances[index]),
        )
        for index, axis in enumerate(axes)
    )
