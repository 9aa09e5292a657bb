"""The rows of an export: draws of a Gaussian, and equally weighted chains of one length for ArviZ."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.gaussian_draws import draws_from_noise, standardised
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.chains import chain_rows
from posterior_skills.stats.resampling import systematic_rows
from posterior_skills.stats.weights import as_multiplicities, kish_size

GAUSSIAN_DRAWS = 10_000  # The end of a 95% interval then has an error of 0.03 standard deviations.
_MAX_NUMBERS = 10**8  # 800 MB.
# With ten draws for each effective one, resampling adds under a tenth to the Monte Carlo error.
_DRAWS_PER_EFFECTIVE_DRAW = 10
_MIN_RESAMPLED, _MAX_RESAMPLED_FROM_FEWER = 4000, 50_000
_MAX_THINNING = 4  # Chains of more unequal lengths are joined instead, since thinning would waste most draws.


class EqualDraws(NamedTuple):
    """Draws without weights, in `chains` stretches of one length, and what was done to get them."""

    posterior: SamplePosterior
    chains: int
    weights: str
    notices: tuple[Notice, ...]


def require_size(count: int, axes: int) -> None:
    """Refuse a number of draws that would exhaust the memory."""
    if count * axes > _MAX_NUMBERS:
        message = f"{count:,} draws of {axes:,} parameters are more than {_MAX_NUMBERS:,} numbers."
        raise InputError("too_large", message, "Lower --sample-count, or choose some with --parameters.")


def drawn_from(gaussian: GaussianPosterior, count: int, rng: np.random.Generator) -> SamplePosterior:
    """Draws whose underlying normal has exactly the mean and covariance, if there are enough of them."""
    size = len(gaussian.axes)
    require_size(count, size)
    noise: Floats = rng.standard_normal((count, size))
    if count > 2 * size:  # Otherwise their own covariance may be too near singular to divide out.
        noise = standardised(noise)
    message = f"The posterior is a Gaussian, so the files hold {count:,} draws from it."
    notice = Notice("drawn", message, "Set their number with --sample-count.")
    return draws_from_noise(gaussian, noise, notice)


def by_chain(posterior: SamplePosterior) -> tuple[SamplePosterior, list[int]]:
    """The draws with one chain after another, numbered from 0, and the length of each."""
    chains = chain_rows(posterior.chain, len(posterior.samples))
    lengths = [len(rows) for rows in chains]
    if posterior.chain is None:
        return posterior, lengths
    if (np.diff(posterior.chain) < 0).any():
        posterior = posterior.take(np.concatenate(chains))
    return replace(posterior, chain=np.repeat(np.arange(len(chains), dtype=np.int32), lengths)), lengths


def equal_draws(posterior: SamplePosterior, count: int | None, rng: np.random.Generator) -> EqualDraws:
    """The posterior as a rectangle of chains and draws. `count` is how many to resample, if it has weights.

    A row's repeats stay next to each other, as in a Metropolis chain. Scattered, they would pass for
    independent draws, and ArviZ would overstate the effective sample size.
    """
    posterior, _ = by_chain(posterior)
    rows, treatment, notices = np.arange(len(posterior.samples)), "equal", []
    if posterior.weights is not None and np.ptp(posterior.weights):
        if posterior.chain is None:  # A nested run's or a grid's order would look like a drift.
            rows = rng.permutation(rows)
        steps, treatment = _repeated_rows(posterior.weights[rows], len(posterior.axes), count, rng)
        rows = rows[steps]
        if treatment == "resampled":
            message = f"ArviZ has no weights, so {len(rows):,} draws were resampled in proportion to them."
            hint = "Say so. Repeats are adjacent: shuffle before taking some. GetDist and CSV keep weights."
            notices.append(Notice("resampled", message, hint))
    chains: list[Integers] = [rows]
    if posterior.chain is not None:
        chains = np.split(rows, posterior.chain[rows].searchsorted(np.arange(posterior.chain[-1]) + 1))
    chains, uneven = _of_one_length(chains)
    return EqualDraws(
        _without_weights(posterior, np.concatenate(chains)), len(chains), treatment, (*notices, *uneven)
    )


def _repeated_rows(
    weights: Floats, axes: int, count: int | None, rng: np.random.Generator
) -> tuple[Integers, str]:
    """Rows in ascending order, as often as their weights say, and whether that is exact."""
    counts = as_multiplicities(weights)
    if count is None and counts is not None and int(counts.sum()) * axes <= _MAX_NUMBERS:
        return np.repeat(np.arange(len(weights)), counts), "repeated"
    if count is None:
        ample = max(int(_DRAWS_PER_EFFECTIVE_DRAW * kish_size(weights)), _MIN_RESAMPLED)
        count = min(ample, max(len(weights), _MAX_RESAMPLED_FROM_FEWER), _MAX_NUMBERS // axes)
    require_size(count, axes)
    return systematic_rows(weights, count, rng), "resampled"


def _of_one_length(chains: list[Integers]) -> tuple[list[Integers], list[Notice]]:
    """Even thinning keeps every stretch of a chain, and loses less than cutting its end would."""
    shortest, longest = min(map(len, chains)), max(map(len, chains))
    if shortest == longest:
        return chains, []
    cause = f"ArviZ needs chains of one length, and these have {shortest:,} to {longest:,} steps"
    if longest > _MAX_THINNING * shortest:
        message = f"{cause}, so they were joined into one."
        hint = "ArviZ cannot compare them, so rely on the verdict. sample_stats has each draw's source_chain."
        return [np.concatenate(chains)], [Notice("chains_joined", message, hint)]
    message = f"{cause}, so each was thinned evenly to {shortest:,}."
    notice = Notice("chains_thinned", message, "Say so. GetDist and CSV keep every draw.")
    middles = 2 * np.arange(shortest) + 1
    return [rows[middles * len(rows) // (2 * shortest)] for rows in chains], [notice]


def _without_weights(posterior: SamplePosterior, rows: Integers) -> SamplePosterior:
    """These rows, which are worth no more than the draws that they were taken from."""
    is_every_row = np.array_equal(rows, np.arange(len(posterior.samples)))
    if is_every_row and posterior.weights is None:
        return posterior
    return replace(
        posterior if is_every_row else posterior.take(rows),
        weights=None,
        multiplicity=None,
        ess=posterior.effective_size(),
        sampling=posterior.sampling if posterior.sampling.is_markov else Sampling.INDEPENDENT,
    )
