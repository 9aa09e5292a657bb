"""Joining independent posteriors into one."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, outside, require_distinct
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import judge_sample_size, worst
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.lognormal import Moments

MOST_GAUSSIAN_AXES = 20_000
MOST_NUMBERS = 10**9


def join_gaussians(
    blocks: Sequence[GaussianPosterior], assume_independent: bool = False
) -> GaussianPosterior:
    """Stack the means, and put the covariances on the block diagonal."""
    provenance = _provenance(blocks, assume_independent)
    axes = tuple(axis for block in blocks for axis in block.axes)
    _require_size(len(axes), MOST_GAUSSIAN_AXES, "axes", "Drop the axes that are not needed with `adapt`.")
    moments = _stacked([Moments(block.mean, block.cov) for block in blocks])
    normal = _stacked([block.normal for block in blocks]) if any(axis.link for axis in axes) else moments
    return GaussianPosterior(axes, *moments, normal, provenance)


def _require_size(size: int, limit: int, what: str, hint: str) -> None:
    if size > limit:
        raise InputError(
            "too_large", f"The joined posterior would have {size:,} {what}, over {limit:,}.", hint
        )


def _stacked(blocks: Sequence[Moments]) -> Moments:
    mean = np.concatenate([block.mean for block in blocks])
    cov, start = np.zeros((len(mean), len(mean))), 0
    for block in blocks:
        span = slice(start, start := start + len(block.mean))
        cov[span, span] = block.cov
    return Moments(mean, cov)


def join(
    blocks: Sequence[AnyPosterior], seed: int, count: int | None = None, assume_independent: bool = False
) -> AnyPosterior:
    """Join any mix of kinds. The result is Gaussian if every block is and no `count` of draws is asked for.

    A lone block of draws keeps its rows and weights. Several are each resampled to the size of the largest
    and shuffled, since pairing them in their own order would invent a correlation.
    """
    sampled = [block for block in blocks if isinstance(block, SamplePosterior)]
    gaussians = [block for block in blocks if isinstance(block, GaussianPosterior)]
    if not sampled and count is None:
        return join_gaussians(gaussians, assume_independent)
    provenance, rng = _provenance(blocks, assume_independent), np.random.default_rng(seed)
    numbers = (count or max(len(block.samples) for block in sampled)) * sum(
        len(block.axes) for block in blocks
    )
    _require_size(numbers, MOST_NUMBERS, "numbers in its draws", "Give a smaller --sample-count.")
    if len(sampled) == 1 and count is None:
        parts, frame = sampled, sampled[0]
    else:
        count = count or max(len(block.samples) for block in sampled)
        parts = [_resampled(block, count, rng) for block in sampled]
        frame = SamplePosterior((), np.empty((count, 0)))
    noise = _standard_noise(sum(len(block.axes) for block in gaussians), parts, frame, rng)
    shares = np.split(noise, np.cumsum([len(block.axes) for block in gaussians]), axis=1)
    queues = {True: iter(parts), False: map(_drawn, gaussians, shares)}
    ordered = [next(queues[isinstance(block, SamplePosterior)]) for block in blocks]
    densities = [part.logpost for part in ordered if part.logpost is not None]
    ess = min([frame.effective_size(), *(block.effective_size() for block in sampled)])
    # A block that was diagnosed has had its size judged already.
    judged = any(block.ess is not None and block.effective_size() <= ess for block in sampled)
    enough = None if judged else judge_sample_size(ess, "joined effective sample size", "Join more draws.")
    return SamplePosterior(
        axes=tuple(axis for part in ordered for axis in part.axes),
        samples=np.concatenate([part.samples for part in ordered], axis=1),
        weights=frame.weights,
        logpost=np.sum(densities, axis=0) if len(densities) == len(ordered) else None,
        chain=frame.chain,
        sampling=frame.sampling if frame.sampling != "grid" or not gaussians else Sampling.INDEPENDENT,
        ess=ess,
        provenance=provenance._replace(trust=worst([provenance.trust, enough])),
    )


def _resampled(block: SamplePosterior, count: int, rng: np.random.Generator) -> SamplePosterior:
    rows = rng.permutation(_systematic(block.weights, len(block.samples), count, rng))
    return SamplePosterior(
        block.axes, block.samples[rows], logpost=None if block.logpost is None else block.logpost[rows]
    )


def _systematic(weights: Floats | None, size: int, count: int, rng: np.random.Generator) -> Integers:
    """Rows in proportion to their weights, each within one copy of its share."""
    if weights is None and size == count:
        return np.arange(size)
    # Shuffled first: a stride through rows in their own order could fall in step with a cycle of walkers.
    order = rng.permutation(size)
    totals = np.cumsum(np.ones(size) if weights is None else weights[order] / weights.max())
    marks = (np.arange(count) + rng.uniform(1e-6, 1 - 1e-6)) / count * totals[-1]
    return np.asarray(order[np.searchsorted(totals, marks)])


def _standard_noise(
    width: int, parts: Sequence[SamplePosterior], frame: SamplePosterior, rng: np.random.Generator
) -> Floats:
    """Normal numbers for the Gaussian blocks.

    Where there are draws enough, they are nudged to have exactly zero mean, unit covariance and no
    correlation with the other blocks, so that joining leaves a Gaussian's moments as they were.
    """
    noise = rng.standard_normal((len(frame.samples), width))
    known = np.column_stack([np.ones(len(noise)), *(part.samples for part in parts)]) if width else noise
    if not width or replace(frame, ess=None).effective_size() < 20 * (width + known.shape[1]):
        return noise
    shares = np.ones(len(noise)) if frame.weights is None else frame.weights / frame.weights.max()
    shares = shares / shares.sum()
    known = known[:, np.isfinite(known).all(axis=0)]
    known[:, 1:] -= shares @ known[:, 1:]
    known /= np.maximum(np.abs(known).max(axis=0), np.finfo(float).tiny)
    weighted = known.T * shares
    std, correlation = standardise(weighted @ known)
    scale = 1 / np.where(std > 0, std, np.inf)[:, None]
    noise -= known @ (
        scale * (np.linalg.pinv(correlation, rcond=1e-10, hermitian=True) @ (scale * (weighted @ noise)))
    )
    return np.asarray(noise @ np.linalg.inv(np.linalg.cholesky((noise.T * shares) @ noise)).T)


def _drawn(block: GaussianPosterior, noise: Floats) -> SamplePosterior:
    samples = block.from_standard(noise)
    axes = tuple(_as_sampled(axis, values) for axis, values in zip(block.axes, samples.T, strict=True))
    return SamplePosterior(axes, samples, logpost=_log_density(block, noise, samples))


def _as_sampled(axis: AxisSpec, values: Floats) -> AxisSpec:
    """A normal does not respect bounds, so those that its draws break are dropped."""
    return replace(axis, link=None, bounds=UNBOUNDED if outside(axis, values).size else axis.bounds)


def _log_density(block: GaussianPosterior, noise: Floats, samples: Floats) -> Floats | None:
    std, correlation = standardise(block.normal.cov)
    sign, log_determinant = np.linalg.slogdet(correlation)
    if sign <= 0 or any(axis.derived for axis in block.axes):
        return None
    density = (
        -(np.square(noise).sum(axis=1) + len(std) * np.log(2 * np.pi) + log_determinant) / 2
        - np.log(std).sum()
    )
    with np.errstate(divide="ignore"):
        for axis, values in zip(block.axes, samples.T, strict=True):
            density -= np.log(values - axis.link.offset) if axis.link else 0
    return np.asarray(density) if np.isfinite(density).all() else None


def _provenance(blocks: Sequence[AnyPosterior], assume_independent: bool) -> Provenance:
    if not blocks:
        raise InputError("no_blocks", "There is nothing to join.", "Give at least one posterior.")
    require_distinct(
        (axis for block in blocks for axis in block.axes),
        "Joining does not combine two estimates of one quantity. If they are different quantities, rename "
        "one with `adapt --rename OLD=NEW`. To use one estimate alone, drop the other axis with "
        "`adapt --to`.",
    )
    owners: dict[str, list[int]] = {}
    for number, block in enumerate(blocks, start=1):
        for source in set(block.provenance.lineage):
            owners.setdefault(source, []).append(number)
    related = sorted({pair for numbers in owners.values() for pair in combinations(numbers, 2)})
    if related and not assume_independent:
        message = f"Blocks {listing(related)} descend from the same posterior, so they are not independent."
        hint = "Take those axes in one `adapt`, which keeps their correlation, or add --assume-independent."
        raise InputError("shared_lineage", message, hint)
    receipt = {
        "operation": "join",
        "blocks": [[axis.name for axis in block.axes] for block in blocks],
        "assumed_independent_despite_lineage": [list(pair) for pair in related],
    }
    verdicts = [block.provenance.trust for block in blocks]
    return Provenance(
        trust=worst(verdicts) if any(verdicts) else None,
        receipts=tuple(earlier for block in blocks for earlier in block.provenance.receipts),
        lineage=tuple(dict.fromkeys(source for block in blocks for source in block.provenance.lineage)),
    ).after(receipt)
