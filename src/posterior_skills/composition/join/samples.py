"""Joining posteriors of any kinds into one set of draws."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.composition.join.drawn import drawn
from posterior_skills.composition.join.independence import joined_provenance
from posterior_skills.composition.join.noise import standard_noise
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import DOUBTFUL_ESS
from posterior_skills.posterior.verdict import judged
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
        self._blocks = blocks
        self._spans = [slice(start, stop) for start, stop in pairwise(edges)]
        self._axes: list[AxisSpec] = [axis for block in blocks for axis in block.axes]
        self._samples = np.empty((count, edges[-1]))
        self._logpost: Floats | None = np.zeros(count)

    def of_block(self, position: int) -> Floats:
        """A view of one block's columns."""
        return self._samples[:, self._spans[position]]

    def write(self, position: int, block: SamplePosterior, rows: Integers | None = None) -> None:
        """Fill in a block: all its rows in their own order, or the given ones."""
        self._axes[self._spans[position]] = block.axes
        columns = self.of_block(position)
        if rows is None:
            columns[:] = block.samples
        else:
            for start in range(0, len(rows), _ROWS_PER_COPY):
                part = slice(start, start + _ROWS_PER_COPY)
                columns[part] = block.samples[rows[part]]
        if self._logpost is None or block.logpost is None:
            self._logpost = None
        else:
            self._logpost += block.logpost if rows is None else block.logpost[rows]

    def write_gaussians(self, noise: Floats) -> None:
        """Fill in every Gaussian block, from standard normal numbers with a column for each of their axes."""
        for position, block in enumerate(self._blocks):
            if isinstance(block, GaussianPosterior):
                own, noise = np.hsplit(noise, [len(block.axes)])
                self.write(position, drawn(block, own))

    def posterior(self) -> SamplePosterior:
        """The draws, once every block is filled in."""
        return SamplePosterior(tuple(self._axes), self._samples, logpost=self._logpost)


def join_samples(
    blocks: Sequence[AnyPosterior], count: int | None, assume_independent: bool, rng: np.random.Generator
) -> SamplePosterior:
    """Join loaded blocks into `count` equally weighted draws.

    By default, a lone block of draws keeps its rows and weights, unless it is a small grid beside Gaussians.
    Otherwise there are as many draws as the largest block has.
    """
    provenance = joined_provenance(blocks, assume_independent)
    sampled = [block for block in blocks if isinstance(block, SamplePosterior)]
    if count is None:
        # Each row gets one draw of the Gaussians, and the few cells of a small grid would be too few draws.
        needs_more_rows = _gaussian_width(blocks) > 0 and any(map(_is_small_grid, sampled))
        if len(sampled) == 1 and not needs_more_rows:
            return _beside_own_rows(blocks, sampled[0], provenance, rng)
        count = max(map(_draws_wanted, sampled))
    return _resampled(blocks, count, provenance, rng)


def _is_small_grid(block: SamplePosterior) -> bool:
    return block.sampling is Sampling.GRID and block.effective_size() < DOUBTFUL_ESS


def _draws_wanted(block: SamplePosterior) -> int:
    """A grid is worth any number of draws, however few cells it has."""
    return max(len(block.samples), MIN_DRAWS_FROM_GRID if block.sampling is Sampling.GRID else 0)


def _resampled(
    blocks: Sequence[AnyPosterior], count: int, provenance: Provenance, rng: np.random.Generator
) -> SamplePosterior:
    """Each block of draws is shuffled, since pairing them in their own order would invent a correlation."""
    columns = _JoinedColumns(blocks, count)
    filled = []
    ess = float(count)
    for position, block in enumerate(blocks):
        if isinstance(block, SamplePosterior):
            columns.write(position, block, resampled_rows(block.weights, len(block.samples), count, rng))
            filled.append(columns.of_block(position))
            if block.sampling is not Sampling.GRID:  # A grid's weights have no Monte Carlo error.
                ess = min(ess, block.effective_size())
    if width := _gaussian_width(blocks):
        columns.write_gaussians(standard_noise(width, filled, normalised_weights(None, count), rng))
    return judged(replace(columns.posterior(), ess=ess, provenance=provenance))


def _beside_own_rows(
    blocks: Sequence[AnyPosterior], lone: SamplePosterior, provenance: Provenance, rng: np.random.Generator
) -> SamplePosterior:
    """The lone block of draws as it is, with a draw of each Gaussian added to each of its rows."""
    columns, width = _JoinedColumns(blocks, len(lone.samples)), _gaussian_width(blocks)
    extends_grid = lone.sampling is Sampling.GRID and width > 0
    if width:
        weights = normalised_weights(lone.weights, len(lone.samples))
        columns.write_gaussians(standard_noise(width, [lone.samples], weights, rng))
    columns.write(blocks.index(lone), lone)
    joined = replace(
        columns.posterior(),
        weights=lone.weights,
        multiplicity=lone.multiplicity,
        chain=lone.chain,
        sampling=Sampling.INDEPENDENT if extends_grid else lone.sampling,
        ess=lone.ess,
        provenance=provenance,
    )
    # Other rows were judged when they were loaded, but a grid's cells were not judged as random draws.
    return judged(joined) if extends_grid else joined


def _gaussian_width(blocks: Sequence[AnyPosterior]) -> int:
    return sum(len(block.axes) for block in blocks if isinstance(block, GaussianPosterior))
