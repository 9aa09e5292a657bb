"""The whole test of two posteriors as they were loaded: which axes, in what coordinates, and the verdict."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.composition.shared.coordinates import common_axes, converted, with_common_declarations
from posterior_skills.composition.shared.independence import related_pairs
from posterior_skills.composition.shared.matching import (
    all_names,
    is_fit_statistic,
    no_shared_axes,
    shared_names,
    with_common_names,
)
from posterior_skills.composition.shared.redundancy import SharedAxes, shared_axes
from posterior_skills.composition.tension.measure import Tension, measure_tension, require_enough_draws
from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import select_axes
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, worst

MAX_AXES = 500
_MAX_ERROR = 0.5  # In sigma. With more, 2.5σ cannot be told from 3σ.
_MIN_DRAWS_PER_AXIS = 10
_ORDINALS = ("first", "second")


class EvidenceDifference(NamedTuple):
    """The first run's log evidence less the second's. The error is NaN unless both state one."""

    value: float
    error: float


@dataclass(frozen=True, kw_only=True)
class TensionTest:
    """What was found of two posteriors.

    Attributes
    ----------
    tension
        None if they share no parameter, and only their evidences can be compared.
    left_out
        The shared axes that are not in the joint test, each with the reason.
    """

    tension: Tension | None
    evidence: EvidenceDifference | None
    left_out: dict[str, str]
    verdict: Trust
    input_trust: tuple[str, ...]
    notices: tuple[Notice, ...]


def tension_between(
    posteriors: Sequence[AnyPosterior], parameters: Sequence[str] | None, seed: int
) -> TensionTest:
    """Test two posteriors on the axes that they share, or on those of them that `parameters` selects."""
    rng = np.random.default_rng(seed)
    named, notices = with_common_names(posteriors)
    names, left_out = _chosen_names(named, parameters)
    evidence, tension = _evidence_difference(*posteriors), None
    findings = [*_inherited(posteriors), *_judge_independence(named)]
    if names:
        declared, assumed = with_common_declarations(named, names)
        targets = common_axes(declared, names)
        # In an order of their own, so that swapping them changes no random number.
        is_swapped = declared[0].provenance.lineage > declared[1].provenance.lineage
        step = -1 if is_swapped else 1
        sides = [converted(posterior, targets, rng) for posterior in declared[::step]]
        shared = shared_axes(sides[0], sides[1], names, rng)
        tension = _in_order(_measured(sides, shared, rng), names, step)
        left_out |= shared.left_out
        notices += [*assumed, *_notices(tension, sides)]
        findings += _judge(tension, shared, sides)
    elif evidence:
        notices.append(no_shared_axes(named, "There is no sigma, since the posteriors share").notice)
    else:
        raise no_shared_axes(named, "The posteriors share")
    own = (
        _about(which, notice)
        for which, each in zip(_ORDINALS, posteriors, strict=True)
        for notice in each.notices
    )
    return TensionTest(
        tension=tension,
        evidence=evidence,
        left_out=left_out,
        verdict=worst(findings),
        input_trust=tuple(posterior.trust or "unknown" for posterior in posteriors),
        notices=tuple(dict.fromkeys([*notices, *own])),
    )


def _chosen_names(
    posteriors: Sequence[AnyPosterior], parameters: Sequence[str] | None
) -> tuple[list[str], dict[str, str]]:
    shared = shared_names(posteriors)
    if parameters is None:
        left_out = {name: "fit_statistic" for name in shared if is_fit_statistic(name)}
        chosen = [name for name in shared if name not in left_out]
    else:
        every, chosen, left_out = all_names(posteriors), [], {}
        for wanted in parameters:
            found = [every[index] for index in select_axes(wanted, every)]
            if not set(found) & set(shared):
                message = (
                    f"Only one of the posteriors has {wanted!r}. They share {listing(shared) or 'nothing'}."
                )
                hint = "Name shared axes, or give --rename OLD=NEW if the other calls it something else."
                raise MissingNameError("missing_parameter", message, hint)
            chosen += [name for name in found if name in shared and name not in chosen]
    if len(chosen) > MAX_AXES:
        message = f"The posteriors share {len(chosen):,} axes, over {MAX_AXES}."
        raise InputError("too_large", message, "Choose some with --parameters.")
    return chosen, left_out


def _measured(sides: Sequence[AnyPosterior], shared: SharedAxes, rng: np.random.Generator) -> Tension:
    if not shared.informative:
        message = (
            f"No shared axis can be tested: {listing(shared.left_out)} are fixed, or have missing values."
        )
        raise InputError("no_shared_axes", message, "Choose axes that vary in one posterior at least.")
    for side in sides:
        require_enough_draws(side, "A posterior")
    return measure_tension(sides[0], sides[1], shared.varying, shared.informative, rng)


def _in_order(tension: Tension, names: Sequence[str], step: int) -> Tension:
    """The axes in the order asked for, and the posteriors in the order given."""
    axes = {axis.name: axis.swapped() if step < 0 else axis for axis in tension.axes}
    return tension._replace(
        axes=tuple(axes[name] for name in names if name in axes),
        joint_axes=tuple(name for name in names if name in tension.joint_axes),
    )


def _evidence_difference(first: AnyPosterior, second: AnyPosterior) -> EvidenceDifference | None:
    if not (isinstance(first, SamplePosterior) and isinstance(second, SamplePosterior)):
        return None
    if first.log_z is None or second.log_z is None:
        return None
    errors = [math.nan if each.log_z_error is None else each.log_z_error for each in (first, second)]
    return EvidenceDifference(first.log_z - second.log_z, math.hypot(*errors))


def _about(which: str, notice: Notice) -> Notice:
    return notice._replace(message=f"In the {which} posterior: {notice.message}")


def _inherited(posteriors: Sequence[AnyPosterior]) -> Iterator[Trust]:
    for which, posterior in zip(_ORDINALS, posteriors, strict=True):
        if trust := posterior.provenance.trust:
            yield trust._replace(reasons=tuple(_about(which, reason) for reason in trust.reasons))


def _judge_independence(posteriors: Sequence[AnyPosterior]) -> Iterator[Trust]:
    if related_pairs(posteriors):
        message = "The two descend from the same posterior, and the test takes them to be independent."
        hint = (
            "Shared data make a shift look smaller than it is. Test each part of the data against the rest."
        )
        yield doubtful("shared_lineage", message, hint)


def _judge(tension: Tension, shared: SharedAxes, sides: Sequence[AnyPosterior]) -> Iterator[Trust]:
    if shared.conflicting:
        message = (
            f"The two hold {listing(shared.conflicting)} fixed at different values, which no sigma includes."
        )
        yield doubtful("fixed_values_differ", message, "They assume different models: say so.")
    size, count = min(side.effective_size() for side in sides), len(tension.joint_axes)
    hint = "Give more draws, or choose fewer axes with --parameters."
    if tension.significance.error > _MAX_ERROR:
        message = f"The joint number of sigma has an error of {tension.significance.error:.1f}."
        yield doubtful("imprecise_tension", message, hint)
    elif size < _MIN_DRAWS_PER_AXIS * count:
        message = f"{size:.0f} effective draws are too few for a joint test of {count} axes."
        yield doubtful("imprecise_tension", message, hint)


def _notices(tension: Tension, sides: Sequence[AnyPosterior]) -> Iterator[Notice]:
    limits = [axis.name for axis in tension.axes if axis.significance.is_lower_limit]
    if tension.significance.is_lower_limit and len(tension.joint_axes) > 1:
        limits.insert(0, "the joint test")
    if limits:
        message = f"The draws do not reach far enough, so sigma is only a lower limit for {listing(limits)}."
        hint = "Quote it as 'more than'. gaussian_sigma extrapolates, and holds only if the tails are normal."
        yield Notice("lower_limit", message, hint)
    ours, theirs = ({axis.name: axis.prior for axis in side.axes} for side in sides)
    common = [
        name
        for name in tension.joint_axes
        if (prior := ours[name]) and prior.family == "normal" and prior == theirs[name]
    ]
    if common:
        message = f"Both have the same normal prior on {listing(common)}, which pulls them together."
        yield Notice(
            "shared_prior", message, "The data may disagree by more; leave out axes that the prior sets."
        )
