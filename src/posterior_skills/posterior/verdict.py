"""Whether a run's draws can be trusted, and what to do if not."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.errors import listing
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, judge_sample_size, unreliable, worst
from posterior_skills.stats.chains import MIN_STEPS, chain_rows
from posterior_skills.stats.diagnostics import Diagnostics

UNRELIABLE_RHAT = 1.1  # The customary limit since Gelman and Rubin.
DOUBTFUL_RHAT = 1.01  # That of Vehtari and others (2021).
MIN_AUTOCORRELATION_TIMES = 50  # The length of an ensemble that emcee asks for before it trusts that time.

# A chain is stuck if it mostly lies this far below the median log posterior: in interquartile ranges, and
# in nats for a posterior that is nearly flat. Both were chosen empirically.
_STUCK_RANGES, _STUCK_NATS = 8, 10
_STEPS_FOR_STUCK = 1000  # Each chain is thinned to about this many.
_MAX_MASS_AT_GRID_END = 0.05  # Of the peak's, which a normal falls to 2.4 standard deviations out.
_RUN_LONGER = "Run the sampler for longer."


def judged(posterior: SamplePosterior) -> SamplePosterior:
    """The draws with their effective size, and the worse of their earlier verdict and of what they show."""
    ess = None
    if posterior.chain is not None:
        ess = posterior.diagnostics.ess
    elif posterior.sampling not in (Sampling.GRID, Sampling.POINTS):
        ess = posterior.effective_size()
    earlier = posterior.provenance.trust
    trust = worst([*(found for found in _findings(posterior) if not _is_known(found, earlier)), earlier])
    return posterior.annotated(provenance=posterior.provenance._replace(trust=trust), ess=ess)


def _is_known(found: Trust, earlier: Trust | None) -> bool:
    """Whether an earlier verdict is as bad and gives the same reasons, if perhaps with other figures."""
    if earlier is None or worst([found, earlier]).verdict != earlier.verdict:
        return False
    return {reason.code for reason in found.reasons} <= {reason.code for reason in earlier.reasons}


def _findings(posterior: SamplePosterior) -> Iterator[Trust]:
    """Everything that counts against these draws."""
    if posterior.sampling is Sampling.POINTS:
        message = "The rows are an optimiser's path or a list of points, so only the best point can be given."
        yield unreliable("no_posterior_sample", message, "Run a sampler to get means and intervals.")
    elif posterior.sampling is Sampling.GRID:
        yield from _grid_findings(posterior)
    elif posterior.chain is not None:
        yield from _chain_findings(posterior)
    else:
        hint = "Run with more live points." if posterior.sampling is Sampling.NESTED else "Make more draws."
        yield judge_sample_size(posterior.effective_size(), "effective sample size", hint)
    if divergences := posterior.origin.divergences:
        message = f"{divergences} transitions diverged, so part of the posterior may have been missed."
        hint = "Reparameterise the model, or raise the target acceptance rate."
        yield doubtful("divergences", message, hint)


def _chain_findings(posterior: SamplePosterior) -> Iterator[Trust]:
    names, diagnostics = posterior.names, posterior.diagnostics
    if diagnostics.steps < MIN_STEPS:
        message = f"With {diagnostics.steps} steps per chain, convergence cannot be judged."
        yield unreliable("chain_too_short", message, _RUN_LONGER)
        return
    if np.isnan(diagnostics.ess_bulk).all():
        message = "No parameter both varies and has all its values, so convergence cannot be judged."
        yield unreliable("stuck_chain", message, "Check that the sampler accepts proposals.")
        return
    yield _judge_rhat(names, diagnostics)
    sizes = np.fmin(diagnostics.ess_bulk, diagnostics.ess_tail)
    subject = f"effective sample size of {names[int(np.nanargmin(sizes))]!r}"
    if (posterior.ess or np.inf) < np.nanmin(sizes):
        subject = "stated effective sample size"
    yield judge_sample_size(float(np.nanmin([*sizes, posterior.ess or np.inf])), subject, _RUN_LONGER)
    yield _judge_ensemble_length(names, diagnostics)
    if diagnostics.short_chains:
        message = f"{diagnostics.short_chains} chains are too short to be compared with the rest."
        yield doubtful("short_chain", message, "Leave those chains out, or let them run on.")
    if stuck := _stuck_chains(posterior):
        message = f"Chains or walkers {listing(stuck)} stay far below the others in log posterior."
        yield unreliable("stuck_chain", message, "Restart the sampler from near the best point found.")


def _judge_rhat(names: list[str], diagnostics: Diagnostics) -> Trust:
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


def _judge_ensemble_length(names: list[str], diagnostics: Diagnostics) -> Trust:
    times = np.nan_to_num(diagnostics.autocorrelation_time)
    needed = MIN_AUTOCORRELATION_TIMES * times.max()
    if diagnostics.steps >= needed:
        return Trust()
    message = (
        f"The ensemble is too short: {diagnostics.steps} steps, with an autocorrelation time of "
        f"{times.max():.3g} or more for {names[int(times.argmax())]!r}. Walkers are not independent "
        "chains, so their number does not make up for it."
    )
    return doubtful("ensemble_too_short", message, f"Run at least {needed:.0f} steps.")


def _stuck_chains(posterior: SamplePosterior) -> list[int]:
    """One lost walker among a hundred ruins the moments, yet hardly moves a rank statistic."""
    if posterior.logpost is None or posterior.chain is None or not posterior.chain.any():
        return []
    chains = chain_rows(posterior.chain, len(posterior.chain))
    thinned = [posterior.logpost[rows[:: max(len(rows) // _STEPS_FOR_STUCK, 1)]] for rows in chains]
    pooled = np.sort(np.concatenate(thinned))
    lower_quartile, median, upper_quartile = pooled[len(pooled) * np.arange(1, 4) // 4]
    floor = median - max(_STUCK_RANGES * (upper_quartile - lower_quartile), _STUCK_NATS)
    return [
        int(posterior.chain[rows[0]])
        for rows, values in zip(chains, thinned, strict=True)
        if np.mean(values < floor) > 0.5
    ]


def _grid_findings(posterior: SamplePosterior) -> Iterator[Trust]:
    """A grid has no Monte Carlo error, but may be too coarse or too small."""
    for axis, values, width in zip(posterior.axes, posterior.samples.T, posterior.std, strict=True):
        nodes, cell = np.unique(values, return_inverse=True)
        if axis.derived or len(nodes) < 2:
            continue
        mass = np.bincount(cell, posterior.weights)
        spacing = float(np.gradient(nodes)[mass.argmax()])
        if spacing > width:
            finding = unreliable if spacing > 2 * width else doubtful
            message = f"The grid steps by {spacing:.3g} in {axis.name!r}, whose width is {width:.3g}."
            yield finding("coarse_grid", message, "Use a finer grid.")
        for end, bound in zip((0, -1), axis.bounds, strict=True):
            is_open_end = not axis.period and abs(nodes[end] - bound) > spacing
            if is_open_end and mass[end] > _MAX_MASS_AT_GRID_END * mass.max():
                message = (
                    f"The posterior of {axis.name!r} is cut off where the grid ends, at {nodes[end]:.6g}."
                )
                yield doubtful("grid_cut_off", message, "Widen the grid, or declare that end as a bound.")
