"""How many leading steps of each Markov chain to cut."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import unwrapped
from posterior_skills.posterior.run import Kind, SamplerRun
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.moments import mean_and_std

_FEWEST_STEPS = 40
_NO_START = {
    Kind.NESTED: "a nested run, whose early rows already have the small weights they deserve",
    Kind.GRID: "a grid, whose first rows are a corner of the parameter space",
    Kind.PRIOR: "independent draws from the prior",
    Kind.POINTS: "a list of points",
}


class BurnIn(NamedTuple):
    """A cut.

    Attributes
    ----------
    mode
        ``"auto"``, ``"given"``, or ``"none"`` where the rows have no start to forget.
    steps
        The rows cut from each chain or walker.
    """

    mode: str
    steps: tuple[int, ...]


def chain_rows(chain: Integers | None, size: int) -> list[Integers]:
    """The rows of each chain, in order."""
    if chain is None:
        return [np.arange(size)]
    order = np.argsort(chain, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(chain[order])) + 1)


def choose_burn_in(run: SamplerRun, chains: list[Integers], requested: float | str) -> BurnIn:
    """The cut for ``"auto"``, a number of steps, or a fraction of each chain below 1."""
    lengths = [len(rows) for rows in chains]
    if requested == "auto":
        if run.kind not in (Kind.MCMC, Kind.ENSEMBLE) or run.warmed_up:
            return BurnIn("none", (0,) * len(chains))
        return BurnIn("auto", _automatic(run, chains))
    amount = float(requested) if isinstance(requested, Real) and not isinstance(requested, bool) else -1.0
    if not (0 <= amount < 1 or (amount >= 1 and amount.is_integer())):
        hint = "Give 'auto', a whole number of steps, or a fraction below 1."
        raise InputError("invalid_burn_in", f"The burn-in is {requested!r}.", hint)
    if amount and run.kind in _NO_START:
        message = f"A burn-in of {amount:g} was asked for, but this is {_NO_START[run.kind]}."
        raise InputError(
            "burn_in_not_applicable", message, "Leave the burn-in out: a cut would bias the result."
        )
    steps = tuple(min(length, int(amount if amount >= 1 else round(amount * length))) for length in lengths)
    if sum(steps) == sum(lengths):
        message = f"A burn-in of {amount:g} leaves nothing: the longest chain has {max(lengths)} steps."
        raise InputError(
            "invalid_burn_in", message, "Give fewer steps; they are counted per chain or walker."
        )
    return BurnIn("given", steps)


def left_behind(run: SamplerRun, chains: list[Integers], cut: BurnIn, mean: Floats, std: Floats) -> Trust:
    """Whether a given cut keeps a transient that distorts these moments. Ranks can miss a brief one."""
    advised = choose_burn_in(run, chains, "auto").steps if cut.mode == "given" else cut.steps
    if all(ours <= given for ours, given in zip(advised, cut.steps, strict=True)):
        return Trust()
    rows = np.concatenate(
        [each[max(steps) :] for each, *steps in zip(chains, advised, cut.steps, strict=True)]
    )
    weights = None if run.weights is None else np.nan_to_num(run.weights[rows])
    if weights is not None and not weights.any():
        return Trust()
    settled_mean, settled_std = mean_and_std(unwrapped(run.axes, run.values[rows], weights), weights)
    shifts = np.where([axis.period is None for axis in run.axes], np.abs(mean - settled_mean), 0)
    if not (distorted := np.maximum(shifts, std - settled_std) > 0.1 * settled_std).any():
        return Trust()
    names = listing(axis.name for axis, off in zip(run.axes, distorted, strict=True) if off)
    message = f"The burn-in that was given keeps an initial transient, which distorts the moments of {names}."
    return doubtful("burn_in_too_short", message, f"Leave the burn-in out, or cut {max(advised)} steps.")


def _automatic(run: SamplerRun, chains: list[Integers]) -> tuple[int, ...]:
    """Twice the longest initial transient of any chain, but at most half of each."""
    sampled = [index for index, axis in enumerate(run.axes) if not axis.derived]
    columns = unwrapped(run.axes, run.values, None).T
    watched = [columns[index] for index in sampled] + ([] if run.logpost is None else [run.logpost])
    shortest, longest = min(map(len, chains)), 0
    if run.kind == Kind.ENSEMBLE and len(chains) > 1:
        walkers = np.stack([rows[:shortest] for rows in chains])
        watched = [series for values in watched for series in _centre_and_spread(values[walkers])]
        longest = _transient(np.array(watched))
    elif watched:
        longest = max(
            _transient(np.array([values[_as_slice(rows)] for values in watched])) for rows in chains
        )
    advised = run.adaptation_rows or (0,) * len(chains)
    return tuple(
        max(min(2 * longest, len(rows) // 2), min(least, len(rows) - 1))
        for rows, least in zip(chains, advised, strict=True)
    )


def _as_slice(rows: Integers) -> Integers | slice:
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _centre_and_spread(walkers: Floats) -> tuple[Floats, Floats]:
    """An ensemble that starts as a small ball at the peak has the right centre, and must still spread out."""
    with np.errstate(invalid="ignore", over="ignore"):
        spread = walkers.std(axis=0)
        return walkers.mean(axis=0), np.log(np.maximum(spread, 1e-300))


def _transient(series: Floats) -> int:
    """The step by which every row with an unusual start has crossed the median of its second half.

    A start is unusual if it lies half as far again from that median as anything in the second half, or stays
    on one side of it twice as long as the second half ever does. A chain in equilibrium thus loses nothing.
    """
    if series.shape[1] < _FEWEST_STEPS:
        return 0
    late = series[:, series.shape[1] // 2 :]
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = late.min(axis=1), late.max(axis=1)
        usable = np.isfinite(high - low) & (high > low)
        if _is_sorted(series, usable):
            return 0
        thinned = np.sort(late[:, :: max(late.shape[1] // 2000, 1)])
        median = thinned[:, thinned.shape[1] // 2]
        start = np.fmax(series[:, 0], -np.inf) - median
        far = np.abs(start) > 1.5 * np.maximum(high - median, median - low)
    longest = 0
    for index in np.flatnonzero(usable & (start != 0)):
        crossed = series[index] >= median[index] if start[index] < 0 else series[index] <= median[index]
        first = int(crossed.argmax())
        if first > longest and (
            far[index] or (first > 16 and first > 2 * _longest_run(crossed[-late.shape[1] :]))
        ):
            longest = first
    return longest


def _is_sorted(series: Floats, usable: Booleans) -> bool:
    """A table sorted by a column has lost its order in time, and its first rows are no transient."""
    probe = np.diff(series[:, :: max(series.shape[1] // 64, 1)])
    suspects = usable & ((probe > 0).all(axis=1) | (probe < 0).all(axis=1))
    return any((steps >= 0).all() or (steps <= 0).all() for steps in np.diff(series[suspects]))


def _longest_run(side: Booleans) -> int:
    changes = np.flatnonzero(side[1:] != side[:-1])
    return int(np.diff(changes, prepend=-1, append=len(side) - 1).max())
