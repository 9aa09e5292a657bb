"""Whether a run's draws can be trusted, and what to do if not."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import listing
from posterior_skills.posterior.convergence import chain_findings
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, judge_sample_size, unreliable, worst
from posterior_skills.stats.funnel_neck import funnel_without_neck
from posterior_skills.stats.order.dependence import is_serially_dependent
from posterior_skills.stats.pareto import pareto_shape, shape_limit, tail_length
from posterior_skills.stats.precision import share_rounded_away
from posterior_skills.stats.repeats import distinct_size
from posterior_skills.stats.weights import kish_size, normalised_weights

_MAX_MASS_AT_GRID_END = 0.05  # Of the peak's, which a normal falls to 2.4 standard deviations out.
_MAX_MISSING_SHARE = 0.05  # More could hold a whole tail of a 90% interval.
_MAX_DIVERGENT_SHARE = 0.25  # Beyond this, the sampler fails over much of the posterior and not in a corner.
_FINITE_VARIANCE = 0.5  # The Pareto k below which weights have one.
_MAX_ROUNDED_SHARE = 0.005  # A normal without this much of its tails is 2% narrower.
_MAX_WEIGHTED_COLUMNS = 50


def judged(posterior: SamplePosterior) -> SamplePosterior:
    """The draws with their effective size, and the worse of their earlier verdict and of what they show."""
    ess = None
    if posterior.chain is not None:
        ess = posterior.diagnostics.ess
    elif posterior.sampling not in (Sampling.GRID, Sampling.POINTS):
        ess = posterior.effective_size()
        if posterior.ess is None:
            ess = min(ess, distinct_size(posterior.samples.T, posterior.weights, is_chain=False))
    earlier = posterior.provenance.trust
    trust = worst([*(found for found in _findings(posterior, ess) if not _is_known(found, earlier)), earlier])
    return posterior.annotated(provenance=posterior.provenance._replace(trust=trust), ess=ess)


def _is_known(found: Trust, earlier: Trust | None) -> bool:
    """Whether an earlier verdict is as bad and gives the same reasons, if perhaps with other figures."""
    if earlier is None or worst([found, earlier]).verdict != earlier.verdict:
        return False
    return {reason.code for reason in found.reasons} <= {reason.code for reason in earlier.reasons}


def _findings(posterior: SamplePosterior, ess: float | None) -> Iterator[Trust]:
    """Everything that counts against these draws."""
    if posterior.sampling is Sampling.POINTS:
        message = "The rows are an optimiser's path or a list of points, so only the best point can be given."
        yield unreliable("no_posterior_sample", message, "Run a sampler to get means and intervals.")
        return
    if posterior.sampling is Sampling.GRID:
        yield from _grid_findings(posterior)
    elif posterior.chain is not None:
        yield from chain_findings(posterior)
    elif ess is not None:
        hint = "Run with more live points." if posterior.sampling is Sampling.NESTED else "Make more draws."
        yield judge_sample_size(ess, "effective sample size", hint)
    yield _judge_weights(posterior)
    yield _judge_divergences(posterior)
    yield _judge_missing_values(posterior)
    yield from _unresolved_axes(posterior)


def _judge_weights(posterior: SamplePosterior) -> Trust:
    """Importance weights with a heavy tail miss the draws that matter, and then Kish's size looks fine."""
    weights, shape = posterior.importance_weights, posterior.pareto_k
    if weights is None or shape is None or shape <= _FINITE_VARIANCE:
        return Trust()
    # A narrow likelihood gives bounded weights that fall so steeply that they look heavy over a long tail.
    length = min(tail_length(len(weights)), int(kish_size(weights)))
    if pareto_shape(weights, length) <= _FINITE_VARIANCE:
        return Trust()
    limit = shape_limit(len(weights))
    hint = "Sample again from a proposal that is wider than the posterior, or from the posterior itself."
    if shape > limit:
        message = (
            f"The weights have a Pareto k of {shape:.2f}, over {limit:.2g}: the posterior's tails are missed."
        )
        return unreliable("heavy_tailed_weights", message, hint)
    columns = np.flatnonzero(np.isfinite(posterior.std) & (posterior.std > 0))[:_MAX_WEIGHTED_COLUMNS]
    missed = [
        posterior.names[index] for index in columns if _shape_of_variance(posterior, weights, index) > limit
    ]
    if not missed:
        return Trust()
    message = f"The weights have a Pareto k of {shape:.2f}: too heavy for the width of {listing(missed)}."
    return doubtful("heavy_tailed_weights", message, hint)


def _shape_of_variance(posterior: SamplePosterior, weights: Floats, index: int) -> float:
    """Pareto k of the terms whose sum is one parameter's variance."""
    scores = (posterior.columns[index] - posterior.mean[index]) / posterior.std[index]
    return pareto_shape(weights / weights.max() * (1 + np.square(np.nan_to_num(scores))))


def judge_funnels(run: SamplePosterior) -> Trust | None:
    """The doubt about a nested run that seems to have lost a funnel's neck. Chains have their own tests."""
    sampled = [index for index, axis in enumerate(run.axes) if not axis.derived and run.std[index] > 0]
    if len(sampled) < 2 or not (size := _size_if_nested(run)):
        return None
    if (funnel := funnel_without_neck(run.columns[sampled], run.weights, size)) is None:
        return None
    scale, dependent = (run.names[sampled[index]] for index in funnel)
    message = (
        f"{scale!r} sets the width of {dependent!r}, and its draws end sooner on the narrow side. Nested "
        "samplers often lose the neck of such a funnel, which biases every result."
    )
    hint = f"Sample {dependent!r} in units of its width, or check that many more live points give the same."
    return doubtful("funnel_neck", message, hint)


def _size_if_nested(run: SamplePosterior) -> float | None:
    """The effective size of a nested run. If equally weighted, it is sorted or holds scattered repeats."""
    if run.sampling is Sampling.NESTED or any(notice.code == "sorted_rows" for notice in run.notices):
        return min(run.effective_size(), distinct_size(run.samples.T, run.weights))
    if run.weights is not None or run.sampling is not Sampling.MCMC or np.any(run.chain):
        return None
    size = distinct_size(run.samples.T, None)
    return size if size < len(run.samples) and not is_serially_dependent(run.samples.T) else None


def _judge_divergences(posterior: SamplePosterior) -> Trust:
    if not (divergences := posterior.origin.divergences):
        return Trust()
    is_common = divergences > _MAX_DIVERGENT_SHARE * len(posterior.whole_run.samples)
    message = f"{divergences} transitions diverged, so part of the posterior may have been missed."
    finding = unreliable if is_common else doubtful
    return finding("divergences", message, "Reparameterise the model, or raise the target acceptance rate.")


def judge_lost_rows(weights: Floats | None, broken_share: float) -> Trust:
    """Whether too many of a run's rows are left out, for a density that is no number or a rounded weight."""
    if broken_share > _MAX_MISSING_SHARE:
        message = f"{broken_share:.0%} of the rows had to be dropped, and the results describe only the rest."
        return doubtful("many_missing", message, "Find out why their density or weight is not finite.")
    if weights is not None and share_rounded_away(weights) > _MAX_ROUNDED_SHARE:
        message = "The weights were saved with so few decimal places that the posterior's tails have none."
        return doubtful(
            "precision_lost", message, "Save the weights in exponent notation, or their logarithms."
        )
    return Trust()


def _judge_missing_values(posterior: SamplePosterior) -> Trust:
    """Values are seldom missing at random. Of an axis that has none at all, nothing is stated."""
    shares = {}
    for axis, values in zip(posterior.axes, posterior.samples.T, strict=True):
        if axis.derived and (missing := np.isnan(values)).any() and not missing.all():
            shares[axis.name] = float(normalised_weights(posterior.weights, len(values))[missing].sum())
    gaps = [f"{name} ({share:.0%})" for name, share in shares.items() if share > _MAX_MISSING_SHARE]
    if not gaps:
        return Trust()
    message = (
        f"Much of the posterior has no value of {listing(gaps)}, whose statistics describe only the rest."
    )
    return doubtful("many_missing", message, "Find out why they are missing, or leave those columns out.")


def _unresolved_axes(posterior: SamplePosterior) -> Iterator[Trust]:
    if frozen := [axis.name for axis in posterior.axes if axis.unresolved == "never_moved"]:
        message = f"{listing(frozen)} should have been sampled, but never moved."
        yield unreliable("never_moved", message, "Give the sampler a proposal and a spread of starts for it.")
    if rounded := [axis.name for axis in posterior.axes if axis.unresolved == "precision_lost"]:
        message = (
            f"The draws of {listing(rounded)} were stored with too few digits to show any spread they have."
        )
        hint = "Save more digits (sig_figs in Stan; float64), or sample the offset from a reference value."
        yield doubtful("precision_lost", message, hint)


def _grid_findings(posterior: SamplePosterior) -> Iterator[Trust]:
    """A grid has no Monte Carlo error, but may be too coarse or too small."""
    whole = posterior.whole_run  # It has the nodes whose weight was too small to keep.
    every_value = dict(zip(whole.names, whole.samples.T, strict=True))
    for axis, values, width in zip(posterior.axes, posterior.samples.T, posterior.std, strict=True):
        nodes = np.union1d(values, every_value.get(axis.name, values))
        nodes = nodes[np.isfinite(nodes)]
        if axis.derived or len(nodes) < 2:
            continue
        mass = np.bincount(nodes.searchsorted(values), posterior.weights, len(nodes))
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
