"""Multiplying a posterior by exp(log weight): another prior, a further likelihood, or a cut."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats, JsonObject
from posterior_skills.composition.adapt.gaussian_reweighting import reweighted_gaussian
from posterior_skills.composition.adapt.reweighted_priors import (
    widened_priors,
    within_bounds_of,
    without_old_priors,
)
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.expressions.algebra import Operand, applied
from posterior_skills.posterior.expressions.bounds import axes_after_cuts
from posterior_skills.posterior.expressions.gaussians import as_draws
from posterior_skills.posterior.expressions.parser import parse, placed
from posterior_skills.posterior.expressions.scope import NameScope, column_values, values_in
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.grid_cells import boundary_share
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import worst
from posterior_skills.posterior.verdict import judged
from posterior_skills.stats.diagnostics import efficiency_of, error_of_sum
from posterior_skills.stats.weights import from_logarithms, kish_size, normalised_weights


def log_weight_of(texts: Sequence[str], scope: NameScope) -> Formula:
    """The sum of some log weights. One that is a condition keeps the draws that satisfy it."""
    parts = [_log_weight(text, scope) for text in texts]
    return Formula((parts[0] if len(parts) == 1 else applied("sum", parts)).terms)


def _log_weight(text: str, scope: NameScope) -> Operand:
    operand = parse(text, scope)
    term = operand.terms[0]
    if len(operand.terms) > 1:
        cause, hint = "This is a log weight for each element of a vector", "Put it in sum(...) or all(...)."
    elif term.is_condition and term.column is not None:
        cause, hint = "This is only ever 0 or 1", "Add '== 1' for a cut, or '* 1' for a log weight."
    else:
        scalar = Operand((term,))
        return applied("log", [scalar]) if term.is_condition else scalar
    raise InputError("invalid_expression", placed(cause, text, 0), hint)


def reweight(posterior: AnyPosterior, log_weight: Formula, texts: Sequence[str]) -> AnyPosterior:
    """The posterior times the weight, judged again. `texts` are what the receipt calls the log weight."""
    receipt = {"operation": "reweight", "log_weight": list(texts)}
    result: AnyPosterior
    if isinstance(posterior, SamplePosterior):
        result = _reweighted_draws(posterior, log_weight, receipt)
    else:
        result = reweighted_gaussian(posterior, log_weight, receipt) or within_bounds_of(
            posterior, _reweighted_draws(as_draws(posterior), log_weight, receipt)
        )
    return result.annotated(axes=without_old_priors(posterior, result, log_weight.inputs))


def _reweighted_draws(
    posterior: SamplePosterior, log_weight: Formula, receipt: JsonObject
) -> SamplePosterior:
    (logarithms,) = values_in(posterior, log_weight)
    old_shares = normalised_weights(posterior.weights, len(logarithms))
    _require_weights(logarithms)
    with np.errstate(divide="ignore"):
        weights, scale = from_logarithms(np.log(old_shares) + (logarithms - logarithms.max()))
    log_mean = float(logarithms.max() + scale + np.log(weights.sum()))
    passes_cuts, shares = np.isfinite(logarithms), weights / weights.sum()
    if posterior.sampling is Sampling.GRID:
        error = _error_of_cuts(posterior, log_weight, passes_cuts, shares)
    else:
        error = _error_of_log_mean(posterior, shares - old_shares)
    # After a mere cut, multiplicities stay whole and equal weights equal.
    is_only_cut = not np.ptp(logarithms[passes_cuts])
    changed = replace(
        posterior,
        axes=axes_after_cuts(posterior, log_weight, passes_cuts),
        weights=posterior.weights if is_only_cut else weights,
        logpost=None if posterior.logpost is None else posterior.logpost + logarithms,
        multiplicity=posterior.multiplicity if is_only_cut else posterior.steps_per_row,
        loglike=None,  # Whether the weight belongs to the likelihood or to the prior is not known.
        ess=_size_limit(posterior, kish_size(weights) / kish_size(old_shares)),
        origin=replace(
            posterior.origin,
            normalised=False,
            log_z=None if posterior.log_z is None else posterior.log_z + log_mean,
            log_z_error=None if posterior.log_z_error is None else math.hypot(posterior.log_z_error, error),
        ),
        provenance=posterior.provenance.after(receipt),
    )
    result = judged(
        _diagnosed(changed, posterior) if weights.all() else changed.take(np.flatnonzero(weights))
    )
    figures = {
        "log_mean_weight": log_mean,
        "log_mean_weight_error": error,
        "share_cut": float(old_shares[~passes_cuts].sum()),
        "effective_sample_size_before": posterior.effective_size(),
        "effective_sample_size": result.effective_size(),
        "pareto_k": result.pareto_k,
        "log_z": result.log_z,
    }
    trust = worst([*widened_priors(posterior, result, log_weight), result.provenance.trust])
    provenance = posterior.provenance.after(receipt | figures)._replace(trust=trust)
    return result.annotated(
        provenance=provenance, notices=(*result.notices, *_evidence_notices(result, log_mean))
    )


def _evidence_notices(posterior: SamplePosterior, log_mean: float) -> Iterator[Notice]:
    if posterior.log_z is not None:
        message = f"log Z changed by {log_mean:.3f}, which counts the constants of the log weight as written."
        hint = "Compare it only if that is a normalised likelihood, or the ratio of two normalised priors."
        yield Notice("evidence_reweighted", message, hint)


def _diagnosed(new: SamplePosterior, old: SamplePosterior) -> SamplePosterior:
    """Chains that take the same steps as before need no second ranking: only the weights' cost changes."""
    if old.chain is None or new.weights is None or new.importance_weights is None:
        return new
    known, counts = old.diagnostics, old.steps_per_row
    factor = efficiency_of(new.importance_weights, counts) / efficiency_of(old.importance_weights, counts)
    sizes = np.fmin(known.ess_bulk, known.ess_tail)
    least = float(np.fmin.reduce(sizes))
    # The sizes are held between 1 and the number of distinct rows, and there they do not scale.
    if new.steps_per_row is not counts or old.distinct_size < np.inf or not least * min(factor, 1) > 1:
        return new
    with np.errstate(invalid="ignore", divide="ignore"):
        widening = np.where(old.std > 0, new.std / old.std, 1) / math.sqrt(factor)
    diagnostics = replace(
        known,
        ess_bulk=known.ess_bulk * factor,
        ess_tail=known.ess_tail * factor,
        mcse_mean=known.mcse_mean * widening,
        mcse_std=known.mcse_std * widening,
        kish_ess=kish_size(new.weights),
        pareto_k=new.pareto_k,
        ess=min(least * factor, new.ess or np.inf),
    )
    return new.annotated(diagnostics=diagnostics)


def _require_weights(logarithms: Floats) -> None:
    for is_bad, what in ((np.isnan(logarithms), "not a number"), (np.isposinf(logarithms), "+inf")):
        if is_bad.any():
            message = f"The log weight is {what} in {is_bad.sum()} draws, first in row {is_bad.argmax()}."
            hint = "Say what those draws are worth, as in 'where(x > 0, log(x), -inf)'."
            raise InputError("invalid_weights", message, hint)
    if np.isneginf(logarithms).all():
        hint = "Check the cut. Draws cannot be reweighted to where there are none: sample again."
        raise InputError("no_draws", "The log weight is -inf in every draw.", hint)


def _error_of_cuts(grid: SamplePosterior, log_weight: Formula, is_kept: Booleans, shares: Floats) -> float:
    """A cut lies anywhere between two nodes, and so may take or add half of the last cell that it keeps."""
    if is_kept.all():
        return 0.0
    inputs = [column_values(grid, column) for column in log_weight.inputs]
    return boundary_share(grid, is_kept.astype(float), inputs, shares) / 2


def _error_of_log_mean(posterior: SamplePosterior, changes: Floats) -> float:
    """By the delta method, from how each draw's share of the weight changes."""
    if posterior.chain is not None:
        return error_of_sum(changes, posterior.chain)
    by_weight = len(changes) if posterior.weights is None else kish_size(posterior.weights)
    return math.sqrt(changes @ changes * by_weight / posterior.effective_size())


def _size_limit(posterior: SamplePosterior, efficiency: float) -> float | None:
    """Draws that were worth less than their weights suggest stay so. Chains are diagnosed anew."""
    if posterior.ess is None or posterior.chain is not None:
        return posterior.ess
    return posterior.ess * efficiency
