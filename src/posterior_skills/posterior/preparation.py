"""From a run's rows to a posterior: cut the burn-in, drop what has no weight, diagnose and judge."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Booleans, Integers
from posterior_skills.arrays import require_weights
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import AxisSpec, require_distinct
from posterior_skills.posterior.burn_in import (
    automatic_steps,
    given_steps,
    judge_automatic_steps,
    judge_given_steps,
    may_have_transient,
)
from posterior_skills.posterior.log_density import with_fitting_density
from posterior_skills.posterior.origin import BurnIn, Sampling
from posterior_skills.posterior.provenance import source_id
from posterior_skills.posterior.row_order import with_tested_order
from posterior_skills.posterior.samples import Cut, SamplePosterior
from posterior_skills.posterior.trust import worst
from posterior_skills.posterior.verdict import judge_funnels, judge_lost_rows, judged
from posterior_skills.stats.chains import chain_rows
from posterior_skills.stats.covariance import ROUNDING
from posterior_skills.stats.precision import lost_precision

_MAX_TURNS = 3
_ROWS_FOR_LINEAGE = 20  # Few enough that a run has them soon after it starts.


def prepare(run: SamplePosterior, burn_in: float | str = "auto") -> SamplePosterior:
    """The posterior in a run's rows, with its verdict. They may be a posterior already, to be cut further."""
    run = _by_column(run)
    is_raw = not run.provenance.lineage
    lineage = run.provenance.lineage or _lineage(run)
    run = _labelled(with_tested_order(run))
    chains = chain_rows(run.chain, len(run.samples))
    if burn_in == "auto":
        steps, mode = automatic_steps(run, chains), "auto" if may_have_transient(run) else "none"
    else:
        steps, mode = given_steps(run, chains, burn_in), "given"
    kept = _with_observed_axes(_kept_rows(run, chains, steps, mode))
    if is_raw:
        kept = with_fitting_density(_with_unresolved_axes(kept))
    provenance = kept.provenance._replace(lineage=lineage)
    if is_raw or any(steps):
        reading = {key: value for key, value in kept.reading().items() if key != "kind"}
        provenance = provenance.after({"operation": "read", **reading})
    findings = [judge_funnels(kept) if is_raw else None]
    if mode == "given":
        findings.append(judge_given_steps(run, chains, steps, kept))
    elif any(steps):
        findings.append(judge_automatic_steps(run, chains, steps))
    return judged(kept.annotated(provenance=provenance._replace(trust=worst([*findings, provenance.trust]))))


def reviewed(posterior: SamplePosterior) -> SamplePosterior:
    """Checked draws that are a posterior already, with their verdict. They are copied only to be cut."""
    has_weightless_rows = posterior.weights is not None and not posterior.weights.all()
    is_labelled = posterior.sampling.is_markov == (posterior.chain is not None)
    if has_weightless_rows or may_have_transient(posterior) or not is_labelled:
        return prepare(posterior)
    is_fresh = posterior.cut is not None  # Its order was tested when it was cut.
    return judged(posterior if is_fresh else _labelled(with_tested_order(posterior)))


def _by_column(run: SamplePosterior) -> SamplePosterior:
    """The run with each column in one piece, as all that follows reads it, and any chain labelled."""
    require_distinct(run.axes)
    if not len(run.samples):
        raise InputError("no_rows", "There are no rows of draws.", "Wait until the sampler has written some.")
    if run.chain is not None and run.sampling is Sampling.INDEPENDENT:
        run = replace(run, sampling=Sampling.MCMC)
    has_logpost = run.logpost is not None and not np.isnan(run.logpost).all()
    logpost = run.logpost if has_logpost else None
    return _labelled(replace(run, samples=np.asfortranarray(run.samples), logpost=logpost))


def _labelled(run: SamplePosterior) -> SamplePosterior:
    """The run with a chain for each row if it is of Markov chains, and with none if it is not."""
    if not run.sampling.is_markov:
        return run if run.chain is None else replace(run, chain=None)
    if run.chain is not None and run.chain.dtype == np.int32:
        return run
    chain = np.zeros(len(run.samples), np.int32) if run.chain is None else run.chain.astype(np.int32)
    return replace(run, chain=chain)


def _lineage(run: SamplePosterior) -> tuple[str, ...]:
    """An id per chain from its first rows, which neither a cut nor more sampling changes."""
    size = len(run.samples)
    starts = [np.arange(size)] if run.sampling is Sampling.ENSEMBLE else chain_rows(run.chain, size)
    heads = [rows[:_ROWS_FOR_LINEAGE] for rows in starts]
    density = np.zeros(size) if run.logpost is None else run.logpost
    return tuple(dict.fromkeys(source_id(run.names, run.samples[rows], density[rows]) for rows in heads))


def _kept_rows(run: SamplePosterior, chains: list[Integers], steps: list[int], mode: str) -> SamplePosterior:
    """The rows after the burn-in that have weight and numbers."""
    wanted = np.ones(len(run.samples), dtype=bool) if run.weights is None else run.weights != 0
    for rows, count in zip(chains, steps, strict=True):
        wanted[rows[:count]] = False
    broken = wanted & _is_broken(run)
    rows = np.flatnonzero(wanted & ~broken)
    if not rows.size:
        message = "No row has a positive weight, a finite log posterior and finite parameters."
        raise InputError("no_draws", message, "Check the weights, and that the sampler found a likely point.")
    notices = run.notices
    trust = worst([judge_lost_rows(run.weights, broken.sum() / wanted.sum()), run.provenance.trust])
    if broken.any():
        message = (
            f"{broken.sum()} rows were dropped: their log posterior, weight or parameters are not finite."
        )
        notices += (Notice("rows_dropped", message, "Check why the sampler wrote them."),)
    earlier = run.cut or Cut(run, np.arange(len(run.samples)), BurnIn())
    burn_in = BurnIn(
        earlier.burn_in.mode if mode == "none" else mode,
        earlier.burn_in.steps + max(steps),
        earlier.burn_in.rows + sum(steps),
    )
    origin = replace(run.origin, warmed_up=True, adaptation_rows=())
    cut, provenance = earlier._replace(burn_in=burn_in), run.provenance._replace(trust=trust)
    marked = replace(run, origin=origin, cut=cut, notices=notices, provenance=provenance)
    kept = marked if len(rows) == len(run.samples) else marked.take(rows)
    if kept.weights is not None:
        require_weights(kept.weights)
    return kept


def _is_broken(run: SamplePosterior) -> Booleans:
    """Rows whose log posterior or weight is no number, or whose sampled parameters all are none."""
    broken = np.zeros(len(run.samples), dtype=bool) if run.logpost is None else ~np.isfinite(run.logpost)
    if run.weights is not None:
        broken |= np.isnan(run.weights)
    sampled = [index for index, axis in enumerate(run.axes) if not axis.derived]
    if sampled:
        suspects = np.flatnonzero(~np.isfinite(run.samples[:, sampled[0]]))
        broken[suspects] |= ~np.isfinite(run.samples[suspects][:, sampled]).any(axis=1)
    return broken


def _with_observed_axes(posterior: SamplePosterior) -> SamplePosterior:
    """The posterior with its axes as the draws show them."""
    columns = posterior.samples.T
    lowest, highest = np.fmin.reduce(columns, axis=1).tolist(), np.fmax.reduce(columns, axis=1).tolist()
    missing = np.count_nonzero(np.isnan(columns), axis=1).tolist()
    axes = tuple(map(_observed_axis, posterior.axes, lowest, highest, missing))
    notices = [*posterior.notices, *_axis_notices(posterior.axes, axes, missing)]
    notices += _turn_notices(axes, lowest, highest)
    extremes = zip(posterior.names, lowest, highest, strict=True)
    if infinite := [name for name, low, high in extremes if np.isinf([low, high]).any()]:
        message = (
            f"Some draws of {listing(infinite)} are infinite, so there is no mean or standard deviation."
        )
        notices.append(Notice("infinite_values", message, "Quote quantiles, in which those draws count."))
    return replace(posterior, axes=axes, notices=tuple(dict.fromkeys(notices)))


def _with_unresolved_axes(posterior: SamplePosterior) -> SamplePosterior:
    """Mark the axes that only seem to be fixed, or nearly so."""
    if posterior.sampling in (Sampling.GRID, Sampling.POINTS) or not (posterior.std > 0).any():
        return posterior
    lost = lost_precision(posterior.samples.T, posterior.std)
    earlier = posterior.provenance.trust
    is_frozen = earlier is not None and any(reason.code == "stuck_chain" for reason in earlier.reasons)
    if posterior.sampling.is_markov and posterior.logpost is not None:
        is_frozen |= not np.ptp(posterior.logpost)
    axes = []
    for axis, std, value, is_lost in zip(posterior.axes, posterior.std, posterior.mean, lost, strict=True):
        has_range = np.isfinite(axis.bounds).all() and axis.bounds[0] < value < axis.bounds[1]
        is_sampled = not axis.derived and (posterior.origin.marks_derived or has_range or is_frozen)
        if is_sampled and std == 0:
            axis = replace(axis, unresolved="never_moved")
        elif is_lost and not (axis.derived and std == 0):  # What follows from fixed values is fixed.
            axis = replace(axis, unresolved="precision_lost")
        axes.append(axis)
    return replace(posterior, axes=tuple(axes)) if any(axis.unresolved for axis in axes) else posterior


def _observed_axis(axis: AxisSpec, lowest: float, highest: float, missing: int) -> AxisSpec:
    """A bound that the draws pass by more than rounding is no bound, and only derived axes have gaps."""
    low, high = axis.bounds
    is_finite = math.isfinite(lowest) and math.isfinite(highest)
    slack = ROUNDING * max(abs(lowest), abs(highest)) if is_finite else 0.0
    if lowest < low:
        low = lowest if low - lowest <= slack else -np.inf
    if highest > high:
        high = highest if highest - high <= slack else np.inf
    return replace(axis, bounds=(low, high), derived=axis.derived or missing > 0 or not is_finite)


def _turn_notices(axes: tuple[AxisSpec, ...], lowest: list[float], highest: list[float]) -> Iterator[Notice]:
    ranges = zip(axes, lowest, highest, strict=True)
    wound = [axis.name for axis, low, high in ranges if axis.period and high - low > _MAX_TURNS * axis.period]
    if wound:
        message = f"The draws of {listing(wound)} span over {_MAX_TURNS} periods, and were folded into one."
        yield Notice("many_turns", message, "Check that the period is in the unit of the draws.")


def _axis_notices(
    declared: tuple[AxisSpec, ...], found: tuple[AxisSpec, ...], missing: list[int]
) -> Iterator[Notice]:
    incomplete = [f"{axis.name} ({count} rows)" for axis, count in zip(found, missing, strict=True) if count]
    if incomplete:
        message = f"Values are missing in {listing(incomplete)}."
        yield Notice("missing_values", message, "Their statistics hold only for the rows that have a value.")
    pairs = zip(declared, found, strict=True)
    exceeded = [new.name for old, new in pairs if (np.isfinite(old.bounds) != np.isfinite(new.bounds)).any()]
    if exceeded:
        message = f"Draws of {listing(exceeded)} lie beyond their declared bounds, which were ignored."
        yield Notice("bounds_ignored", message, "Check that the bounds belong to this run.")
