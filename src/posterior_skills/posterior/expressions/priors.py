"""Whether a derived quantity owes its width to the prior of its inputs.

That an input runs into a bound is not enough: a well measured sum may have terms that are each unconstrained.
What counts is how far the quantity moves, or widens, along that input, for then it would follow the bound.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.axes import describe_axes
from posterior_skills.posterior.statements.marginal import Marginal, MarginalStatus

_SEED = 0
_DRAWS, _BINS = 4000, 8
_SIGNIFICANCE = 2.6  # Times the share that chance explains on average, which it passes once in 100 times.
_NOTABLE_SHARE = 0.1  # Of a variance, and so 5% of a width.
_DOMINANT_SHARE = 0.5
_NEAR_BOUND = 0.1  # Of the range of an axis's draws. Those that end farther off do not run into the bound.
_MAX_NAMED = 3


def with_prior_influence(posterior: AnyPosterior, inputs: Mapping[int, Sequence[int]]) -> AnyPosterior:
    """The posterior with `prior_limited_by` and `prior_dominated` set on derived axes, given their inputs."""
    sources = _sources(posterior, inputs)
    candidates = sorted({column for columns in sources.values() for column in columns})
    marginals = dict(
        zip(candidates, describe_axes(posterior, candidates, exact_densities=False), strict=True)
    )
    uninformed = {column for column in candidates if _is_uninformed(posterior, column, marginals[column])}
    limited = [column for column in candidates if column in uninformed or _is_limited(marginals[column])]
    if not limited:
        return posterior
    ranks = _ranks(posterior.draws(_DRAWS, np.random.default_rng(_SEED)).T[[*limited, *inputs]])
    by_chance = (_BINS - 1) * (1 / _DRAWS + 1 / posterior.effective_size())
    shares = np.array([_explained_shares(each, ranks[len(limited) :]) for each in ranks[: len(limited)]])
    axes = list(posterior.axes)
    for column, of_inputs in zip(inputs, shares.T, strict=True):
        explained = {
            source: share - by_chance
            for source, share in zip(limited, of_inputs, strict=True)
            if source in sources[column] and share > min(_SIGNIFICANCE * by_chance, _DOMINANT_SHARE)
        }
        if sum(explained.values()) >= _NOTABLE_SHARE:
            largest = sorted(explained, key=lambda source: -explained[source])[:_MAX_NAMED]
            axes[column] = replace(axes[column], prior_limited_by=tuple(axes[each].name for each in largest))
        if sum(share for source, share in explained.items() if source in uninformed) >= _DOMINANT_SHARE:
            axes[column] = replace(axes[column], prior_dominated=True)
    return posterior.annotated(axes=tuple(axes))


def _sources(posterior: AnyPosterior, inputs: Mapping[int, Sequence[int]]) -> dict[int, set[int]]:
    """Each axis's inputs. One that the sampler derived may rest on any sampled axis."""
    sources = {column: {each for each in columns if each >= 0} for column, columns in inputs.items()}
    indirect = [each for each in sources.values() if any(posterior.axes[column].derived for column in each)]
    if indirect and isinstance(posterior, SamplePosterior):
        sampled = (column for column, axis in enumerate(posterior.axes) if not axis.derived)
        near_bounds = {column for column in sampled if _is_near_bound(posterior, column)}
        for each in indirect:
            each |= near_bounds
    return sources


def _is_near_bound(posterior: SamplePosterior, column: int) -> bool:
    values, (low, high) = posterior.samples[:, column], posterior.axes[column].bounds
    if not (np.isfinite(low) or np.isfinite(high)):
        return False
    return bool(min(values.min() - low, high - values.max()) < _NEAR_BOUND * np.ptp(values))


def _is_uninformed(posterior: AnyPosterior, column: int, marginal: Marginal) -> bool:
    is_as_prior = marginal.matched_prior is not None or marginal.status is MarginalStatus.UNCONSTRAINED
    return is_as_prior or bool(posterior.axes[column].prior_dominated)


def _is_limited(marginal: Marginal) -> bool:
    return marginal.is_prior_bounded or marginal.undeclared_edge or bool(marginal.prior_limited_by)


def _ranks(columns: Floats) -> Floats:
    """As fractions, with equal values at their mean rank. Ranks have a variance whatever the tails are."""
    pairs = zip(np.sort(columns, axis=1), columns, strict=True)
    doubled = [
        ascending.searchsorted(each) + ascending.searchsorted(each, "right") for ascending, each in pairs
    ]
    return np.asarray(np.array(doubled) / (2 * columns.shape[1]))


def _explained_shares(input_ranks: Floats, ranks: Floats) -> Floats:
    """The correlation ratio of each quantity with one input: of its place, or else of its spread."""
    is_in_bin = (input_ranks * _BINS).astype(int) == np.arange(_BINS)[:, None]
    scores = np.concatenate([ranks, np.abs(ranks - 0.5)])
    scores -= scores.mean(axis=1, keepdims=True)
    between = (np.square(scores @ is_in_bin.T) / np.maximum(is_in_bin.sum(axis=1), 1)).sum(axis=1)
    total = np.square(scores).sum(axis=1)
    shares = between / np.where(total > np.finfo(float).eps, total, np.inf)
    return np.asarray(shares.reshape(2, -1).max(axis=0))
