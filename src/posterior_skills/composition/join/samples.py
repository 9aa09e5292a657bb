"""Joining posteriors of any kinds into one set of draws."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.composition.join.drawn import drawn
from posterior_skills.composition.join.independence import joined_provenance
from posterior_skills.composition.join.noise import standard_noise, stratified_noise
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import DOUBTFUL_ESS, Trust, with_sample_size
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import normalised_weights

MAX_NUMBERS = 10**9  # They take 8 GB.
MIN_DRAWS_FROM_GRID = 10_000  # Costs little, and leaves an error of 1% of a standard deviation in a mean.
_ROWS_PER_COPY = 1 << 14  # Resampled rows are copied this many at a time, so as to need no second array.


class _JoinedColumns:
    """The joined draws, as each block is written into its own columns."""

    def __init__(self, blocks: Sequence[AnyPosterior], count: int) -> None:
        edges = [0, *accumulate(len(block.axes) for block in blocks)]
        if count * edges[-1] > MAX_NUMBERS:
            message = (
                f"The joined posterior would have {count * edges[-1]:,} numbers in its draws, "
                f"over {MAX_NUMBERS:,}."
            )
            raise InputError("too_large", message, "Give a smaller --sample-count.")
        self._spans = [slice(start, stop) for start, stop in pairwise(edges)]
        self.axes: list[AxisSpec] = [axis for block in blocks for axis in block.axes]
        self.samples = np.empty((count, edges[-1]))
        self.logpost: Floats | None = np.zeros(count)

    def of_block(self, position: int) -> Floats:
        """A view of one block's columns."""
        return self.samples[:, self._spans[position]]

    def write(self, position: int, block: SamplePosterior, rows: Integers | None = None) -> None:
        """Fill in a block: all its rows in their own order, or the given ones."""
        self.axes[self._spans[position]] = block.axes
        columns = self.of_block(position)
        if rows is None:
            columns[:] = block.samples
        else:
            for start in range(0, len(rows), _ROWS_PER_COPY):
                part = slice(start, start + _ROWS_PER_COPY)
                columns[part] = block.samples[rows[part]]
        if self.logpost is None or block.logpost is None:
            self.logpost = None
        else:
            self.logpost += block.logpost if rows is None else block.logpost[rows]


def join_samples(
    blocks: Sequence[AnyPosterior], count: int | None, assume_independent: bool, rng: np.random.Generator
) -> SamplePosterior:
    """Join blocks into `count` equally weighted draws, or by default as many as the largest block has.

    By default, too, a lone block of draws keeps its rows and weights. Otherwise each is resampled and
    shuffled, since pairing them in their own order would invent a correlation.
    """
    provenance = joined_provenance(blocks, assume_independent)
    sampled = {index: block for index, block in enumerate(blocks) if isinstance(block, SamplePosterior)}
    gaussians = {index: block for index, block in enumerate(blocks) if isinstance(block, GaussianPosterior)}
    lone = next(iter(sampled.values())) if len(sampled) == 1 and count is None else None
    count = len(lone.samples) if lone else count or max(map(_draws_wanted, sampled.values()))
    columns = _JoinedColumns(blocks, count)
    for position, block in sampled.items():
        rows = None if lone else resampled_rows(block.weights, len(block.samples), count, rng)
        columns.write(position, block, rows)
    is_grid = lone is not None and lone.sampling is Sampling.GRID
    is_stratified = False
    if gaussians:
        beside = [columns.of_block(position) for position in sampled]
        noise, is_stratified = _noise(list(gaussians.values()), beside, lone, count, rng)
        for position, gaussian in gaussians.items():
            own, noise = np.hsplit(noise, [len(gaussian.axes)])
            columns.write(position, drawn(gaussian, own))
    joined = SamplePosterior(tuple(columns.axes), columns.samples, logpost=columns.logpost)
    if lone:
        sampling = Sampling.INDEPENDENT if is_grid and gaussians else lone.sampling
        joined = replace(joined, weights=lone.weights, chain=lone.chain, sampling=sampling)
    if joined.sampling is Sampling.GRID:  # A grid by itself has no Monte Carlo error.
        return replace(joined, provenance=provenance)
    random_blocks = [block for block in sampled.values() if block.sampling is not Sampling.GRID]
    ess = min(each.effective_size() for each in (joined, *random_blocks))
    trust = provenance.trust if is_stratified else _trust(provenance.trust, random_blocks, ess)
    notices = (_few_rows_notice(ess),) if is_grid and ess < DOUBTFUL_ESS else ()
    return replace(joined, ess=ess, provenance=provenance._replace(trust=trust), notices=notices)


def _draws_wanted(block: SamplePosterior) -> int:
    """A grid is worth any number of draws, however few cells it has."""
    return max(len(block.samples), MIN_DRAWS_FROM_GRID if block.sampling is Sampling.GRID else 0)


def _noise(
    gaussians: Sequence[GaussianPosterior],
    beside: Sequence[Floats],
    lone: SamplePosterior | None,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, bool]:
    """The standard normal numbers for all the Gaussian blocks, and whether they are stratified."""
    width = sum(len(block.axes) for block in gaussians)
    shares = normalised_weights(lone.weights if lone else None, count)
    if lone and lone.sampling is Sampling.GRID and lone.effective_size() < DOUBTFUL_ESS:
        stratified = stratified_noise(width, beside, shares, rng)
        if stratified is not None:
            return stratified, True
    return standard_noise(width, beside, shares, rng), False


def _trust(of_blocks: Trust | None, random_blocks: Sequence[SamplePosterior], ess: float) -> Trust | None:
    """The blocks' verdict, allowing for the joined size unless that is the judged size of one of them."""
    if any(block.ess is not None and block.effective_size() <= ess for block in random_blocks):
        return of_blocks
    return with_sample_size(of_blocks, ess)


def _few_rows_notice(ess: float) -> Notice:
    message = (
        f"The Gaussian axes are paired with a grid's cells, of which only about {ess:.0f} carry weight. "
        "That resolves the joint distribution of several axes coarsely."
    )
    hint = f"For a summary, or a function of several axes, join with --sample-count {MIN_DRAWS_FROM_GRID}."
    return Notice("few_grid_cells", message, hint)
