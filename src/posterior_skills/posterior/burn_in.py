"""How many leading steps of each Markov chain to cut."""

from numbers import Real

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import unwrapped
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.abandoned_mode import abandoned_modes
from posterior_skills.stats.chains import transient_steps
from posterior_skills.stats.moments import mean_and_std

_SAFETY_FACTOR = 2  # A chain that has just crossed its median has not yet forgotten where it started.
_NOTICEABLE_DISTORTION = 0.1  # Standard deviations.
_ROWS_FOR_MODES = 5000
_HAVE_NO_START = {
    Sampling.NESTED: "a nested run, whose early rows already have the small weights they deserve",
    Sampling.GRID: "a grid, whose first rows are a corner of the parameter space",
    Sampling.PRIOR: "independent draws from the prior",
    Sampling.POINTS: "a list of points",
}


def may_have_transient(run: SamplePosterior) -> bool:
    """Whether a burn-in is looked for."""
    return run.sampling.is_markov and not run.origin.warmed_up


def automatic_steps(run: SamplePosterior, chains: list[Integers]) -> list[int]:
    """For each chain, twice the longest transient of any chain, but at most half of its own length."""
    if not may_have_transient(run):
        return [0] * len(chains)
    wanted = _SAFETY_FACTOR * _longest_transient(run, chains)
    advised = run.origin.adaptation_rows or (0,) * len(chains)
    return [
        max(min(wanted, len(rows) // 2), min(least, len(rows) - 1))
        for rows, least in zip(chains, advised, strict=True)
    ]


def given_steps(run: SamplePosterior, chains: list[Integers], requested: object) -> list[int]:
    """For each chain, a requested number of steps, or a fraction below 1 of its length."""
    is_number = isinstance(requested, Real) and not isinstance(requested, bool)
    amount = float(requested) if is_number else np.nan  # type: ignore[arg-type]
    if not (0 <= amount < 1 or (amount >= 1 and amount.is_integer())):
        hint = "Give 'auto', a whole number of steps, or a fraction below 1."
        raise InputError("invalid_burn_in", f"The burn-in is {requested!r}.", hint)
    if amount and run.sampling in _HAVE_NO_START:
        message = f"A burn-in of {amount:g} was asked for, but this is {_HAVE_NO_START[run.sampling]}."
        hint = "Leave the burn-in out: a cut would bias the result."
        raise InputError("burn_in_not_applicable", message, hint)
    lengths = [len(rows) for rows in chains]
    steps = [round(amount * length) if amount < 1 else min(int(amount), length) for length in lengths]
    if steps == lengths:
        message = f"A burn-in of {amount:g} leaves nothing: the longest chain has {max(lengths)} steps."
        hint = "Give fewer steps; they are counted per chain or walker."
        raise InputError("invalid_burn_in", message, hint)
    return steps


def judge_given_steps(
    run: SamplePosterior, chains: list[Integers], given: list[int], kept: SamplePosterior
) -> Trust:
    """Whether a given cut keeps a transient that distorts the moments. Ranks can miss a brief one."""
    if emptied := sum(len(rows) <= count for rows, count in zip(chains, given, strict=True)):
        message = f"The burn-in leaves nothing of {emptied} chains, which may disagree with the rest."
        return doubtful("short_chain", message, "Leave those chains out, or cut a fraction of each.")
    advised = automatic_steps(run, chains)
    steps = np.maximum(advised, given).tolist()
    if steps == given:
        return Trust()
    rows = np.concatenate([each[count:] for each, count in zip(chains, steps, strict=True)])
    weights = None if run.weights is None else np.nan_to_num(run.weights[rows])
    if weights is not None and not weights.any():
        return Trust()
    mean, std = mean_and_std(unwrapped(run.axes, run.samples[rows], weights), weights)
    shifts = np.where([axis.period is None for axis in run.axes], np.abs(kept.mean - mean), 0)
    distorted = np.maximum(shifts, kept.std - std) > _NOTICEABLE_DISTORTION * std
    if not distorted.any():
        return Trust()
    names = listing(run.names[index] for index in np.flatnonzero(distorted))
    message = f"The burn-in that was given keeps an initial transient, which distorts the moments of {names}."
    return doubtful("burn_in_too_short", message, f"Leave the burn-in out, or cut {max(advised)} steps.")


def judge_automatic_steps(run: SamplePosterior, chains: list[Integers], steps: list[int]) -> Trust:
    """Whether the automatic cut takes a mode with it."""
    cut = np.concatenate([rows[:count] for rows, count in zip(chains, steps, strict=True)])
    kept = np.concatenate([rows[count:] for rows, count in zip(chains, steps, strict=True)])
    cut, kept = (rows[:: len(rows) // _ROWS_FOR_MODES + 1] for rows in (cut, kept))
    densities = None if run.logpost is None else (run.logpost[cut], np.nan_to_num(run.logpost[kept]))
    found = abandoned_modes(run.samples[cut].T, run.samples[kept].T, densities)
    lost = [run.names[index] for index in found if not (run.axes[index].derived or run.axes[index].period)]
    if not lost:
        return Trust()
    message = f"The burn-in that was cut holds another mode of {listing(lost)}, whose share is not known."
    return doubtful("mode_in_burn_in", message, "Use a sampler that moves between modes, or run for longer.")


def _longest_transient(run: SamplePosterior, chains: list[Integers]) -> int:
    """Over the sampled parameters and the log posterior."""
    columns = unwrapped(run.axes, run.samples, None).T
    watched = [column for column, axis in zip(columns, run.axes, strict=True) if not axis.derived]
    if run.logpost is not None:
        watched.append(run.logpost)
    if not watched:
        return 0
    if run.sampling is Sampling.ENSEMBLE and len(chains) > 1:
        shortest = min(map(len, chains))
        walkers = np.stack([rows[:shortest] for rows in chains])
        series = [each for values in watched for each in _centre_and_log_spread(values[walkers])]
        return transient_steps(np.array(series), len(series))
    of_chains = (np.array([values[_as_slice(rows)] for values in watched]) for rows in chains)
    return max(transient_steps(series, len(watched) * len(chains)) for series in of_chains)


def _as_slice(rows: Integers) -> Integers | slice:
    """Adjacent rows as a slice, which is faster to take."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _centre_and_log_spread(walkers: Floats) -> tuple[Floats, Floats]:
    """An ensemble that starts as a small ball at the peak has the right centre, and must still spread out."""
    with np.errstate(invalid="ignore", over="ignore"):
        return walkers.mean(axis=0), np.log(np.maximum(walkers.std(axis=0), np.finfo(float).tiny))
