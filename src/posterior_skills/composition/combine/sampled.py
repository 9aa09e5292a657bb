"""The product of two posteriors as weighted draws, by whichever way gives the most trustworthy ones.

One input's own rows are reweighted where that works, since then its shape needs no fit at all.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.conditionals import DrawnAxes, conditional
from posterior_skills.composition.combine.densities import DensityQuality
from posterior_skills.composition.combine.product import Product, no_overlap
from posterior_skills.composition.combine.verdict import judge_density, judge_overlap
from posterior_skills.composition.shared.angles import nearest_turn, periods_of, within_range
from posterior_skills.composition.shared.bounds import is_within_bounds
from posterior_skills.composition.shared.draws import Frame, as_draws, is_discrete, some_rows
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import UNBOUNDED
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import VERDICTS, Trust, worst
from posterior_skills.posterior.verdict import judged
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.weights import from_logarithms, kish_size, normalised_weights

_NEGLIGIBLE_WEIGHT = 1e-30  # Of the largest. Such rows are dropped.
_ROWS_FOR_QUALITY = 5000


class Attempt(NamedTuple):
    """The product by one method.

    Attributes
    ----------
    reweighted
        The side whose rows it has; None if they are new.
    findings
        What counts against the method, apart from the verdicts of the inputs.
    density_error
        See `DensityQuality.error`.
    """

    posterior: SamplePosterior
    reweighted: int | None
    findings: Trust
    density_error: float

    def fault(self) -> tuple[int, int, float]:
        """Less is better."""
        verdicts = (self.posterior.trust or "ok", self.findings.verdict)
        return VERDICTS.index(verdicts[0]), VERDICTS.index(verdicts[1]), -self.posterior.effective_size()


def sampled_product(product: Product, has_density: Sequence[bool], labels: Sequence[str]) -> Attempt:
    """The first attempt that nothing counts against, or else the best. `labels` name the sides."""
    attempts = []
    for attempt in _attempts(product, has_density, labels):
        if attempt is not None:
            attempts.append(attempt)
            inherited = {reason for side in product.sides for reason in side.warnings}
            if attempt.findings.verdict == "ok" and inherited.issuperset(attempt.posterior.warnings):
                return attempt
    if not attempts:
        raise no_overlap(f"In {listing(product.names)}, each input lies wholly outside the other's range.")
    return min(attempts, key=Attempt.fault)


def _attempts(
    product: Product, has_density: Sequence[bool], labels: Sequence[str]
) -> Iterator[Attempt | None]:
    """A side that is confined to a surface, or to whole numbers, must give the rows."""
    if not any(has_density):
        message = f"Each input fixes some combination of {listing(product.names)}, so neither has a density."
        raise InputError("no_density", message, "Drop an axis that follows from the others, with `adapt`.")
    sampled = [side for side in (0, 1) if isinstance(product.sides[side], SamplePosterior)]
    confined = [side for side in (0, 1) if not has_density[side]] or [
        side for side in sampled if any(map(is_discrete, _columns(product, side)))
    ]
    bases = confined or sampled
    if len(bases) > 1:
        bases.sort(key=lambda side: -_expected_size(product, side))
    for base in bases:
        yield _reweighted(product, base, labels)
    if not confined:
        yield _fresh(product, labels)


def _columns(product: Product, side: int) -> Floats:
    marginal = product.marginals[side]
    assert isinstance(marginal, SamplePosterior)
    return marginal.columns


def _expected_size(product: Product, base: int) -> float:
    """The effective size that reweighting a side would leave, if the other were normal."""
    own, other = product.sides[base], product.marginals[1 - base]
    assert isinstance(own, SamplePosterior)
    points = nearest_turn(_columns(product, base), other.mean, periods_of(other.axes))
    radii = np.square(Frame.of(other.mean, other.cov).whitened(points)).sum(axis=0)
    weights = normalised_weights(own.weights, len(radii))
    return own.effective_size() * kish_size(weights * softmax(-radii / 2).shares) / kish_size(weights)


def _reweighted(product: Product, base: int, labels: Sequence[str]) -> Attempt | None:
    own, other = product.sides[base], 1 - base
    if isinstance(own, GaussianPosterior):
        own = as_draws(own, product.rng)
    own_names = product.own_names(base, base)
    ordered = on_axes(own, [*product.names, *own_names])
    assert isinstance(ordered, SamplePosterior)
    count, earlier = len(product.names), normalised_weights(own.weights, len(own.samples))
    log_factor = product.log_factor([other], ordered.samples[:, :count].T)
    with np.errstate(divide="ignore"):
        weights, _ = from_logarithms(np.log(earlier) + log_factor)
    if not (rows := np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT)).size:
        return None
    kept, weights = ordered.take(rows), normalised_weights(weights[rows], len(rows))
    points = kept.samples[:, :count].T
    added = conditional(
        product.sides[other], product.names, product.own_names(other, base), points, weights, product.rng
    )
    quality = _quality(product, other, points, weights)
    is_grid = own.sampling is Sampling.GRID and not added.axes
    size = own.effective_size() * min(kish_size(weights) / kish_size(earlier), 1.0)
    # Whether an axis is derived is a fact about the rows, as is the density over those that are not.
    axes = [replace(axis, derived=old.derived) for axis, old in zip(product.axes, kept.axes, strict=False)]
    is_exact = not added.axes and isinstance(product.sides[other], GaussianPosterior)
    posterior = SamplePosterior(
        (*axes, *kept.axes[count:], *added.axes),
        np.concatenate([_in_range(product, points), kept.samples[:, count:].T, added.values]).T,
        weights,
        kept.logpost + log_factor[rows] if is_exact and kept.logpost is not None else None,
        kept.chain,
        Sampling.INDEPENDENT if own.sampling is Sampling.GRID and not is_grid else own.sampling,
        None if is_grid else min(size, quality.size, added.size),
        multiplicity=None if own.steps_per_row is None else own.steps_per_row[rows],
        origin=replace(DOCUMENT_ORIGIN, reweighted=True),
    )
    findings = [judge_density(quality, labels[other], count)]
    if not is_grid:
        findings.append(judge_overlap(min(size, quality.size, added.size), _input_size(product)))
    return _judged(product, Attempt(posterior, base, worst(findings), quality.error))


def _fresh(product: Product, labels: Sequence[str]) -> Attempt | None:
    from posterior_skills.composition.combine.fresh import fresh_points

    leader = int(np.argmin([np.linalg.slogdet(side.cov)[1] for side in product.marginals]))
    points, log_weights = fresh_points(product, leader)
    weights, _ = from_logarithms(log_weights)
    if not (rows := np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT)).size:
        return None
    points, weights = points[:, rows], normalised_weights(weights[rows], len(rows))
    added: list[DrawnAxes] = [
        conditional(side, product.names, product.own_names(number, leader), points, weights, product.rng)
        for number, side in enumerate(product.sides)
    ]
    qualities = [_quality(product, side, points, weights) for side in (0, 1)]
    size = min(kish_size(weights), *(each.size for each in added), *(each.size for each in qualities))
    posterior = SamplePosterior(
        (*product.axes, *added[0].axes, *added[1].axes),
        np.concatenate([_in_range(product, points), added[0].values, added[1].values]).T,
        weights,
        ess=size,
    )
    findings = [
        judge_density(each, label, len(points)) for each, label in zip(qualities, labels, strict=True)
    ]
    findings.append(judge_overlap(size, _input_size(product)))
    return _judged(
        product, Attempt(posterior, None, worst(findings), math.hypot(*(each.error for each in qualities)))
    )


def _quality(product: Product, side: int, points: Floats, weights: Floats) -> DensityQuality:
    rows, shares = some_rows(weights, _ROWS_FOR_QUALITY, product.rng)
    centre = points[:, weights.argmax()]
    few = nearest_turn(points[:, rows], centre, periods_of(product.axes))
    return product.density(side).quality(few, shares)


def _in_range(product: Product, points: Floats) -> Floats:
    return np.array([within_range(values, axis) for values, axis in zip(points, product.axes, strict=True)])


def _input_size(product: Product) -> float:
    """The least effective size of the inputs. A grid's cells have no Monte Carlo error."""
    sampled = (side for side in product.sides if isinstance(side, SamplePosterior))
    return min(
        (side.effective_size() for side in sampled if side.sampling is not Sampling.GRID), default=math.inf
    )


def _within_own_bounds(product: Product, posterior: SamplePosterior) -> SamplePosterior | None:
    """Cut to the bounds of the axes that were drawn from a Gaussian; None if no row is left."""
    gaussians = (side for side in product.sides if isinstance(side, GaussianPosterior))
    bounds = {axis.name: axis.bounds for side in gaussians for axis in side.axes if axis.bounds != UNBOUNDED}
    if not (cut := bounds.keys() - set(product.names)):
        return posterior
    axes, samples = list(posterior.axes), posterior.samples.copy()
    is_inside = np.ones(len(samples), bool)
    for column in (index for index, name in enumerate(posterior.names) if name in cut):
        axes[column] = axis = replace(axes[column], bounds=bounds[axes[column].name])
        is_inside &= is_within_bounds(samples[:, column], axis)
        samples[:, column] = within_range(samples[:, column], axis)
    if not is_inside.any():
        return None
    return replace(posterior, axes=tuple(axes), samples=samples).take(np.flatnonzero(is_inside))


def _judged(product: Product, attempt: Attempt) -> Attempt | None:
    if (posterior := _within_own_bounds(product, attempt.posterior)) is None:
        return None
    gravest = {reason.code: reason for reason in reversed(attempt.findings.reasons)}  # One of each kind.
    findings = attempt.findings._replace(reasons=tuple(gravest.values()))
    trust = worst([findings, *(side.provenance.trust for side in product.sides)])
    return attempt._replace(posterior=judged(posterior.annotated(provenance=Provenance(trust))))
