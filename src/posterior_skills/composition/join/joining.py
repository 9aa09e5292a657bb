"""Joining posteriors of any kinds, with a choice of their axes."""

from collections.abc import Sequence

import numpy as np

from posterior_skills.composition.join.gaussian import join_gaussians
from posterior_skills.composition.join.independence import overlap_notices
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import select_axes


def join(
    blocks: Sequence[AnyPosterior], count: int | None, assume_independent: bool, seed: int
) -> AnyPosterior:
    """A Gaussian if every block is one and no `count` of draws is asked for, and otherwise draws."""
    joined: AnyPosterior
    gaussians = [block for block in blocks if isinstance(block, GaussianPosterior)]
    if len(gaussians) == len(blocks) and count is None:
        joined = join_gaussians(gaussians, assume_independent)
    else:
        from posterior_skills.composition.join.samples import join_samples

        joined = join_samples(blocks, count, assume_independent, np.random.default_rng(seed))
    # What was suspected of an earlier join's blocks is kept, since this one sees them as a single block.
    inherited = (notice for block in blocks for notice in block.notices)
    return joined.annotated(notices=(*inherited, *joined.notices, *overlap_notices(blocks)))


def chosen_names(blocks: Sequence[AnyPosterior], parameters: Sequence[str]) -> list[str]:
    """The names that a selection stands for among all the blocks' axes, in its own order."""
    names = list(dict.fromkeys(name for block in blocks for name in block.names))
    return [names[index] for index in select_axes(parameters, names)]
