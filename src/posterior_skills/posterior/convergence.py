"""What counts against Markov chains."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import listing
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import DOUBTFUL_ESS, Trust, doubtful, judge_sample_size, unreliable
from posterior_skills.stats.chains import MIN_STEPS, chain_rows
from posterior_skills.stats.diagnostics import Diagnostics, WeightedColumns, block_errors
from posterior_skills.stats.quantiles import chi_square_quantile, normal_quantiles

UNRELIABLE_RHAT = 1.1  # The customary limit since Gelman and Rubin.
DOUBTFUL_RHAT = 1.01  # That of Vehtari and others (2021).
MIN_AUTOCORRELATION_TIMES = 50  # The length of an ensemble that emcee asks for before it trusts that time.

_FALSE_ALARM = 0.02  # The chance that any R-hat of a converged run passes its limit.
_MAX_CHANCE_RHAT = 1.05
_ESS_SCATTER = 0.17  # The relative scatter of an estimated effective size near 400, measured on AR(1) chains.
_FEW_PARAMETERS = 20  # The limit of 400 is meant for the least of about this many sizes.
# A chain is stuck if it mostly lies this far below the median log posterior: in interquartile ranges, and
# in nats for a posterior that is nearly flat. Both were chosen empirically.
_STUCK_RANGES, _STUCK_NATS = 8, 10
_STEPS_FOR_STUCK = 1000  # Each chain is thinned to about this many.
_STEPS_FOR_COPY = 50  # Even two chains of one yes-or-no parameter do not end alike for so long.
_MAX_BLOCK_ERROR = 2.1  # Over the stated error. From 16 blocks, chance gives that twice in 10⁸ times.
_RUN_LONGER = "Run the sampler for longer."


def chain_findings(posterior: SamplePosterior) -> Iterator[Trust]:
    """Whether the chains have mixed, and hold enough."""
    names, diagnostics = posterior.names, posterior.diagnostics
    if diagnostics.steps < MIN_STEPS:
        message = f"With {diagnostics.steps} steps per chain, convergence cannot be judged."
        yield unreliable("chain_too_short", message, _RUN_LONGER)
        return
    if np.isnan(diagnostics.ess_bulk).all():
        message = "No parameter varies, so convergence cannot be judged."
        yield unreliable("stuck_chain", message, "Check that the sampler accepts proposals.")
        return
    yield _judge_rhat(names, diagnostics)
    yield _judge_sizes(names, diagnostics, posterior.ess)
    yield _judge_ensemble_length(names, diagnostics)
    if diagnostics.chains == 1 or any(notice.code == "walkers_found" for notice in posterior.notices):
        yield _judge_distant_dependence(posterior)
    if diagnostics.short_chains:
        message = f"{diagnostics.short_chains} chains are too short to be compared with the rest."
        yield doubtful("short_chain", message, "Leave those chains out, or let them run on.")
    if posterior.chain is None or diagnostics.chains == 1:
        return
    chains = {
        int(posterior.chain[rows[0]]): rows for rows in chain_rows(posterior.chain, len(posterior.chain))
    }
    if stuck := _stuck_chains(posterior.logpost, chains):
        message = f"Chains or walkers {listing(stuck)} stay far below the others in log posterior."
        yield unreliable("stuck_chain", message, "Restart the sampler from near the best point found.")
    if copies := _copied_chains(posterior.samples, chains):
        message = f"Chains {listing(copies)} are copies of others, so their agreement shows nothing."
        yield unreliable("duplicate_chain", message, "Leave them out, or run each with a seed of its own.")


def _judge_rhat(names: list[str], diagnostics: Diagnostics) -> Trust:
    # The halves of a converged walker differ by about τ/steps in R-hat, and its length has a test of its own.
    of_walkers = 1 + 2 * diagnostics.autocorrelation_time / diagnostics.steps
    allowed = np.fmax(np.fmax(DOUBTFUL_RHAT, _chance_rhat(diagnostics)), of_walkers)
    for finding, limits in ((unreliable, np.full(len(names), UNRELIABLE_RHAT)), (doubtful, allowed)):
        if (over := diagnostics.rhat > limits).any():
            index = int(np.where(over, diagnostics.rhat, 0).argmax())
            others = f", as it is for {over.sum() - 1} more" if over.sum() > 1 else ""
            message = (
                f"R-hat of {names[index]!r} is {diagnostics.rhat[index]:.4g}, over {limits[index]:.4g}"
                f"{others}: the chains, or their halves, disagree."
            )
            hint = "Run the sampler for longer, and look at the traces for a chain that is stuck or drifting."
            return finding("not_converged", message, hint)
    return Trust()


def _chance_rhat(diagnostics: Diagnostics) -> Floats:
    """The R-hat that the worst of this many converged parameters may reach.

    For m half-chains in equilibrium, R-hat² − 1 is about m/ESS times χ²/(m − 1), with m − 1 degrees of
    freedom. Chains that disagree lower their own ESS, so one that is too low earns no more allowance.
    """
    halves, tests = 2 * diagnostics.pieces, 2 * np.count_nonzero(~np.isnan(diagnostics.ess_bulk))
    chi_square = chi_square_quantile(1 - _FALSE_ALARM / tests, halves - 1)
    sizes = np.fmin(diagnostics.ess_bulk, diagnostics.ess_tail)
    limits = np.sqrt(1 + halves / (halves - 1) * chi_square / np.fmax(sizes, DOUBTFUL_ESS))
    return np.where(sizes < DOUBTFUL_ESS / _size_allowance(sizes), 1.0, np.minimum(limits, _MAX_CHANCE_RHAT))


def _size_allowance(sizes: Floats) -> float:
    """How many times lower than among a few parameters the least of these estimates may be by chance."""
    known = sizes[~np.isnan(sizes)]
    if len(known) <= _FEW_PARAMETERS or np.mean(known < DOUBTFUL_ESS) > 0.5:
        return 1.0
    among_few, among_all = normal_quantiles([1 - 1 / (2 * count) for count in (_FEW_PARAMETERS, len(known))])
    return float(np.exp(_ESS_SCATTER * (among_all - among_few)))


def _judge_sizes(names: list[str], diagnostics: Diagnostics, stated: float | None) -> Trust:
    sizes = np.fmin(diagnostics.ess_bulk, diagnostics.ess_tail)
    least, subject = float(np.nanmin(sizes)), f"effective sample size of {names[int(np.nanargmin(sizes))]!r}"
    if stated is not None and stated < least:
        least, subject = stated, "stated effective sample size"
    if least * _size_allowance(sizes) >= DOUBTFUL_ESS:
        return Trust()
    return judge_sample_size(least, subject, _RUN_LONGER)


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


def _judge_distant_dependence(posterior: SamplePosterior) -> Trust:
    """Walkers no longer take turns evenly once rows are removed, and then no autocorrelation shows them."""
    draws = WeightedColumns(posterior.columns, posterior.weights, posterior.mean, posterior.std)
    stated = posterior.diagnostics.mcse_mean
    hidden = np.flatnonzero((stated > 0) & (block_errors(draws) > _MAX_BLOCK_ERROR * stated))
    if not hidden.size:
        return Trust()
    message = (
        f"Distant rows of {listing(posterior.names[index] for index in hidden)} depend on each other, as "
        "those of walkers do once some are removed. The effective size is overstated."
    )
    return doubtful("hidden_walkers", message, "Give the run with all its rows, or with a column of walkers.")


def _stuck_chains(logpost: Floats | None, chains: dict[int, Integers]) -> list[int]:
    """One lost walker among a hundred ruins the moments, yet hardly moves a rank statistic."""
    if logpost is None:
        return []
    thinned = {
        label: logpost[rows[:: max(len(rows) // _STEPS_FOR_STUCK, 1)]] for label, rows in chains.items()
    }
    pooled = np.sort(np.concatenate(list(thinned.values())))
    lower_quartile, median, upper_quartile = pooled[len(pooled) * np.arange(1, 4) // 4]
    floor = median - max(_STUCK_RANGES * (upper_quartile - lower_quartile), _STUCK_NATS)
    return [label for label, values in thinned.items() if np.mean(values < floor) > 0.5]


def _copied_chains(samples: Floats, chains: dict[int, Integers]) -> list[int]:
    """Chains that were run with one seed, or given twice."""
    seen, copies = set(), []
    for label, rows in chains.items():
        ending = samples[rows[-_STEPS_FOR_COPY:]]
        moves = np.count_nonzero((ending[1:] != ending[:-1]).any(axis=1)) > _STEPS_FOR_COPY / 10
        if len(ending) == _STEPS_FOR_COPY and moves:
            if ending.tobytes() in seen:
                copies.append(label)
            seen.add(ending.tobytes())
    return copies
