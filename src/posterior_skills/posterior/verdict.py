"""Whether a run's draws can be trusted, and what to do if not."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import listing
from posterior_skills.posterior.burn_in import chain_rows
from posterior_skills.posterior.diagnostics import Diagnostics
from posterior_skills.posterior.kinds import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, judge_sample_size, unreliable
from posterior_skills.stats.convergence import FEWEST_STEPS

UNRELIABLE_RHAT = 1.1
DOUBTFUL_RHAT = 1.01
ENSEMBLE_TIMES = 50
_RUN_LONGER = "Run the sampler for longer."


def findings(posterior: SamplePosterior, diagnostics: Diagnostics, std: Floats) -> Iterator[Trust]:
    """Everything that counts against these draws."""
    if posterior.sampling == "grid":
        yield from _grid_findings(posterior, std)
    elif posterior.chain is not None:
        yield from _chain_findings(posterior, diagnostics, std)
    elif diagnostics.ess is not None:
        hint = "Run with more live points." if posterior.sampling == "nested" else "Make more draws."
        yield judge_sample_size(diagnostics.ess, "effective sample size", hint)
    if divergences := diagnostics.divergences:
        message = f"{divergences} transitions diverged, so part of the posterior may have been missed."
        yield doubtful(
            "divergences", message, "Reparameterise the model, or raise the target acceptance rate."
        )


def _chain_findings(posterior: SamplePosterior, diagnostics: Diagnostics, std: Floats) -> Iterator[Trust]:
    names = [axis.name for axis in posterior.axes]
    if diagnostics.steps < FEWEST_STEPS:
        message = f"With {diagnostics.steps} steps per chain, convergence cannot be judged."
        yield unreliable("chain_too_short", message, _RUN_LONGER)
        return
    if np.isnan(diagnostics.ess_bulk).all():
        message = "No parameter both varies and has all its values, so convergence cannot be judged."
        yield unreliable("stuck_chain", message, "Check that the sampler accepts proposals.")
        return
    yield _rhat_finding(names, diagnostics)
    sizes = np.fmin(diagnostics.ess_bulk, diagnostics.ess_tail)
    subject = f"effective sample size of {names[int(np.nanargmin(sizes))]!r}"
    yield judge_sample_size(float(np.nanmin(sizes)), subject, _RUN_LONGER)
    time = np.nan_to_num(diagnostics.autocorrelation_time)
    if diagnostics.steps < ENSEMBLE_TIMES * time.max():
        message = (
            f"The ensemble is too short: {diagnostics.steps} steps, with an autocorrelation time of "
            f"{time.max():.3g} or more for {names[int(time.argmax())]!r}. Walkers are not independent "
            "chains, so their number does not make up for it."
        )
        yield doubtful(
            "ensemble_too_short", message, f"Run at least {ENSEMBLE_TIMES * time.max():.0f} steps."
        )
    if diagnostics.short_chains:
        message = f"{diagnostics.short_chains} chains are too short to be compared with the rest."
        yield doubtful("short_chain", message, "Leave those chains out, or let them run on.")
    if stranded := _stranded(posterior):
        message = f"Chains or walkers {listing(stranded)} stay far below the others in log posterior."
        yield unreliable("stuck_chain", message, "Restart the sampler from near the best point found.")


def _rhat_finding(names: list[str], diagnostics: Diagnostics) -> Trust:
    # The halves of a converged walker differ by about τ/steps in R-hat, and its length has a test of its own.
    allowed = np.fmax(DOUBTFUL_RHAT, 1 + 2 * diagnostics.autocorrelation_time / diagnostics.steps)
    for finding, limits in ((unreliable, np.full(len(names), UNRELIABLE_RHAT)), (doubtful, allowed)):
        if (over := diagnostics.rhat > limits).any():
            index = int(np.where(over, diagnostics.rhat, 0).argmax())
            others = f", as it is for {over.sum() - 1} more" if over.sum() > 1 else ""
            message = (
                f"R-hat of {names[index]!r} is {diagnostics.rhat[index]:.4g}, over {limits[index]:.3g}"
                f"{others}: the chains, or their halves, disagree."
            )
            hint = "Run the sampler for longer, and look at the traces for a chain that is stuck or drifting."
            return finding("not_converged", message, hint)
    return Trust()


def _stranded(posterior: SamplePosterior) -> list[int]:
    """One lost walker among a hundred ruins the moments, yet hardly moves a rank statistic."""
    if posterior.logpost is None or posterior.chain is None or not posterior.chain.any():
        return []
    chains = chain_rows(posterior.chain, len(posterior.chain))
    thinned = [posterior.logpost[rows[:: max(len(rows) // 1000, 1)]] for rows in chains]
    pooled = np.sort(np.concatenate(thinned))
    low, centre, high = pooled[len(pooled) * np.arange(1, 4) // 4]
    floor = centre - max(8 * (high - low), 10)
    return [
        int(posterior.chain[rows[0]])
        for rows, values in zip(chains, thinned, strict=True)
        if 2 * np.count_nonzero(values < floor) > len(values)
    ]


def _grid_findings(posterior: SamplePosterior, std: Floats) -> Iterator[Trust]:
    """A grid has no Monte Carlo error, but may be too coarse or too small."""
    for axis, values, width in zip(posterior.axes, posterior.samples.T, std, strict=True):
        nodes, cell = np.unique(values, return_inverse=True)
        if axis.derived or len(nodes) < 2:
            continue
        mass = np.bincount(cell, posterior.weights)
        spacing = float(np.gradient(nodes)[mass.argmax()])
        if spacing > width:
            message = f"The grid steps by {spacing:.3g} in {axis.name!r}, whose width is {width:.3g}."
            yield (unreliable if spacing > 2 * width else doubtful)(
                "coarse_grid", message, "Use a finer grid."
            )
        for end, bound in zip((0, -1), axis.bounds, strict=True):
            if not axis.period and mass[end] > 0.05 * mass.max() and abs(nodes[end] - bound) > spacing:
                message = (
                    f"The posterior of {axis.name!r} is cut off where the grid ends, at {nodes[end]:.6g}."
                )
                yield doubtful("grid_cut_off", message, "Widen the grid, or declare that end as a bound.")
