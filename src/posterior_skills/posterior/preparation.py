"""From a run's rows to a posterior: cut the burn-in, drop what has no weight, diagnose and judge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers, JsonObject
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import AxisSpec, require_distinct, unwrapped
from posterior_skills.posterior.burn_in import BurnIn, chain_rows, choose_burn_in, left_behind
from posterior_skills.posterior.diagnostics import Diagnostics, diagnose, no_diagnostics
from posterior_skills.posterior.kinds import Provenance, SamplePosterior, require_weights, source_id
from posterior_skills.posterior.run import Kind, SamplerRun
from posterior_skills.posterior.trust import Trust, unreliable, worst
from posterior_skills.posterior.verdict import findings
from posterior_skills.stats.covariance import ROUNDING
from posterior_skills.stats.moments import mean_and_std

_NO_SAMPLE = unreliable(
    "no_posterior_sample",
    "The rows are an optimiser's path or a list of points, so only the best point can be given.",
    "Run a sampler to get means and intervals.",
)


@dataclass(frozen=True, eq=False)
class Draws:
    """The kept rows of a run, and what is known of them.

    Attributes
    ----------
    run
        The run as it was read.
    rows
        Which of its rows were kept.
    posterior
        Those rows, with the verdict in its provenance.
    columns
        The same numbers as (d, n), with periodic axes unwrapped.
    mean, std
        Their weighted moments.
    notices
        What the user should know, apart from the verdict.
    """

    run: SamplerRun
    burn_in: BurnIn
    rows: Integers
    posterior: SamplePosterior
    columns: Floats
    mean: Floats
    std: Floats
    diagnostics: Diagnostics
    notices: tuple[Notice, ...]

    @property
    def trust(self) -> Trust:
        """The verdict."""
        return self.posterior.provenance.trust or Trust()


def prepare(run: SamplerRun, burn_in: float | str = "auto", earlier: SamplePosterior | None = None) -> Draws:
    """The posterior in a run. `earlier` is the document that the run was made from, if any."""
    require_distinct(run.axes)
    if not len(run.values):
        raise InputError(
            "no_draws", "There are no rows of draws.", "Wait until the sampler has written some."
        )
    # Everything from here on works column by column.
    run = replace(run, values=np.asfortranarray(run.values))
    if run.logpost is not None and np.isnan(run.logpost).all():
        run = replace(run, logpost=None)
    chains = chain_rows(run.chain, len(run.values))
    cut = choose_burn_in(run, chains, burn_in)
    keep, notices = _kept_rows(run, chains, cut)
    posterior, more = _kept_posterior(run, keep)
    posterior = replace(posterior, ess=earlier.ess if earlier else None)
    values = unwrapped(posterior.axes, posterior.samples, posterior.weights)
    mean, std = mean_and_std(values, posterior.weights)
    if run.kind == Kind.POINTS:
        diagnostics, found = no_diagnostics(len(mean)), [_NO_SAMPLE]
    else:
        diagnostics = replace(diagnose(posterior, values.T, mean, std), divergences=run.divergences)
        found = [*findings(posterior, diagnostics, std), left_behind(run, chains, cut, mean, std)]
    provenance = earlier.provenance if earlier else Provenance(lineage=_lineage(run, chains))
    if not earlier or any(cut.steps):
        provenance = provenance.after({"operation": "read", **source_json(run, cut)})
    provenance = provenance._replace(trust=worst([*found, *run.doubts, provenance.trust]))
    posterior = replace(posterior, ess=diagnostics.ess, provenance=provenance)
    notices = (*run.notices, *notices, *more)
    return Draws(run, cut, np.flatnonzero(keep), posterior, values.T, mean, std, diagnostics, notices)


def source_json(run: SamplerRun, cut: BurnIn) -> JsonObject:
    """How a run was read: its sampler, weighting and burn-in."""
    burn_in = {
        "mode": cut.mode,
        "steps": max(cut.steps),
        "rows": sum(cut.steps),
        "declared_warmup_rows": run.warmup_rows,
    }
    return {"format": run.format, "sampler": run.sampler, "weighting": run.weighting, "burn_in": burn_in}


def _lineage(run: SamplerRun, chains: list[Integers]) -> tuple[str, ...]:
    """An id per chain from its first rows, which neither a cut nor more sampling changes."""
    heads = [np.arange(len(run.values))[:20]] if run.kind == Kind.ENSEMBLE else [rows[:20] for rows in chains]
    density = np.zeros(len(run.values)) if run.logpost is None else run.logpost
    names = [axis.name for axis in run.axes]
    return tuple(dict.fromkeys(source_id(names, run.values[rows], density[rows]) for rows in heads))


def _kept_rows(run: SamplerRun, chains: list[Integers], cut: BurnIn) -> tuple[Booleans, tuple[Notice, ...]]:
    keep = np.ones(len(run.values), dtype=bool)
    for rows, steps in zip(chains, cut.steps, strict=True):
        keep[rows[:steps]] = False
    broken = np.zeros_like(keep) if run.logpost is None else ~np.isfinite(run.logpost)
    if run.weights is not None:
        keep &= run.weights != 0
        broken |= np.isnan(run.weights)
    sampled = [not axis.derived for axis in run.axes]
    if any(sampled):
        suspects = np.flatnonzero(~np.isfinite(run.values[:, sampled.index(True)]))
        broken[suspects] |= ~np.isfinite(run.values[suspects][:, sampled]).any(axis=1)
    dropped = int((broken & keep).sum())
    keep &= ~broken
    if not keep.any():
        message = "No row has a positive weight, a finite log posterior and finite parameters."
        raise InputError("no_draws", message, "Check that the sampler found a point of nonzero probability.")
    message = f"{dropped} rows were dropped: their log posterior, weight or parameters are not finite."
    return keep, (Notice("rows_dropped", message, "Check why the sampler wrote them."),) if dropped else ()


def _kept_posterior(run: SamplerRun, keep: Booleans) -> tuple[SamplePosterior, tuple[Notice, ...]]:
    columns = run.values.T if keep.all() else run.values.T.compress(keep, axis=1)
    if not (finite := np.isfinite(columns)).all():
        columns = np.where(finite, columns, np.nan)
    weights, logpost = (None if column is None else column[keep] for column in (run.weights, run.logpost))
    if weights is not None:
        require_weights(weights)
    chain = None
    if run.kind in (Kind.MCMC, Kind.ENSEMBLE):
        chain = (
            np.zeros(columns.shape[1], np.int32) if run.chain is None else run.chain[keep].astype(np.int32)
        )
    ranges = zip(
        np.fmin.reduce(columns, axis=1).tolist(), np.fmax.reduce(columns, axis=1).tolist(), strict=True
    )
    missing = (columns.shape[1] - np.count_nonzero(finite, axis=1)).tolist()
    axes = tuple(map(_as_found, run.axes, ranges, missing))
    sampling = run.kind.value if run.kind in (Kind.ENSEMBLE, Kind.NESTED, Kind.GRID) else None
    posterior = SamplePosterior(axes, columns.T, weights, logpost, chain, sampling)
    return posterior, tuple(_axis_notices(run.axes, axes, missing))


def _as_found(axis: AxisSpec, extremes: tuple[float, float], missing: int) -> AxisSpec:
    """The axis as the draws show it: a bound that they pass by more than rounding is no bound."""
    (low, high), (least, most) = axis.bounds, extremes
    slack = ROUNDING * max(abs(least), abs(most))
    if least < low:
        low = least if low - least <= slack else -np.inf
    if most > high:
        high = most if most - high <= slack else np.inf
    return replace(axis, bounds=(low, high), derived=axis.derived or missing > 0)


def _axis_notices(
    declared: tuple[AxisSpec, ...], found: tuple[AxisSpec, ...], missing: list[int]
) -> Iterator[Notice]:
    if gappy := [f"{axis.name} ({count} rows)" for axis, count in zip(found, missing, strict=True) if count]:
        message = f"Values are missing or not finite in {listing(gappy)}."
        yield Notice("missing_values", message, "Their statistics hold only for the rows that have a value.")
    pairs = zip(declared, found, strict=True)
    if loose := [
        new.name for old, new in pairs if (np.isfinite(old.bounds) != np.isfinite(new.bounds)).any()
    ]:
        message = f"Draws of {listing(loose)} lie beyond their declared bounds, which were ignored."
        yield Notice("bounds_ignored", message, "Check that the bounds belong to this run.")
