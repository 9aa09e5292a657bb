"""Which estimate of the evidence a run supports, and whether to believe it."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, unreliable, worst
from posterior_skills.presentation.evidence import Evidence, EvidenceMethod, EvidenceOptions
from posterior_skills.summary.evidence import estimators
from posterior_skills.summary.evidence.averages import LogEvidence, unsupported

_MAX_HARMLESS_ERROR = 0.5  # Nats: half of the least difference in log Z that is usually taken to matter.
_MAX_DISAGREEMENT = 3  # Standard errors.
_DOUBTFUL_TERMS, _UNRELIABLE_TERMS = 100, 20  # Of an average. Chosen empirically.
_NEED_NO_LOG_POSTERIOR = (EvidenceMethod.SAMPLER, EvidenceMethod.MEAN_LIKELIHOOD)
_BIASED_METHODS = (EvidenceMethod.LAPLACE, EvidenceMethod.TRIMMED_HARMONIC_MEAN)
_NOTE = "Compare it only with a log Z from the same data and the same likelihood constants."


class _CrossCheck(NamedTuple):
    method: EvidenceMethod
    estimate: LogEvidence


def estimate_evidence(posterior: AnyPosterior, options: EvidenceOptions) -> Evidence:
    """The evidence, checked against a second estimate where there can be one."""
    if not isinstance(posterior, SamplePosterior) or posterior.sampling is Sampling.POINTS:
        raise unsupported("there is no sample of the posterior", "Summarise the output of a sampler.")
    is_normalised = posterior.origin.normalised or options.assume_normalised
    default = _default_method(posterior)
    method = options.chosen_method() or default
    if method not in _NEED_NO_LOG_POSTERIOR:
        _require_normalised_log_posterior(posterior, is_normalised)
    rng = np.random.default_rng(options.seed)
    estimate = _estimate(method, posterior, options, rng)
    check = None
    if second_method := _cross_check_method(method, default, is_normalised):
        with suppress(InputError):  # The first estimate stands even if the run supports no second.
            check = _CrossCheck(second_method, _estimate(second_method, posterior, options, rng))
    evidence = _judged(method, estimate, check, posterior)
    return _doubted(evidence) if posterior.was_reweighted and not options.assume_normalised else evidence


def _doubted(evidence: Evidence) -> Evidence:
    message = "log Z follows a log weight that may lack its constants."
    hint = "If it was a normalised likelihood, or a ratio of normalised priors, add --assume-normalised."
    trust = worst(
        [Trust(evidence.trust, evidence.trust_reasons), doubtful("evidence_reweighted", message, hint)]
    )
    return evidence._replace(trust=trust.verdict, trust_reasons=trust.reasons)


def _default_method(posterior: SamplePosterior) -> EvidenceMethod:
    if posterior.log_z is not None and math.isfinite(posterior.log_z):
        return EvidenceMethod.SAMPLER
    if posterior.sampling is Sampling.PRIOR:
        return EvidenceMethod.MEAN_LIKELIHOOD
    if posterior.sampling is Sampling.GRID:
        return EvidenceMethod.GRID_SUM
    return EvidenceMethod.LEARNED_HARMONIC_MEAN


def _cross_check_method(
    method: EvidenceMethod, default: EvidenceMethod, is_normalised: bool
) -> EvidenceMethod | None:
    if method is not default:
        return default
    if method is EvidenceMethod.SAMPLER and is_normalised:
        return EvidenceMethod.LEARNED_HARMONIC_MEAN
    return None


def _require_normalised_log_posterior(posterior: SamplePosterior, is_normalised: bool) -> None:
    if posterior.logpost is None:
        cause = "the file has no log posterior over these parameters"
        if posterior.origin.format in ("cmdstan", "arviz"):
            cause += " (lp__ is on the unconstrained scale, and drops constants)"
        hint = "Use a nested sampler, or add a column of log likelihood plus normalised log prior."
        raise unsupported(cause, hint)
    if not is_normalised:
        hint = (
            "Use a nested sampler. Only if it is a log likelihood plus a normalised log prior, add "
            "--assume-normalised."
        )
        raise unsupported("the file's log posterior may lack constants", hint)


def _estimate(
    method: EvidenceMethod, posterior: SamplePosterior, options: EvidenceOptions, rng: np.random.Generator
) -> LogEvidence:
    match method:
        case EvidenceMethod.SAMPLER:
            error = math.nan if posterior.log_z_error is None else posterior.log_z_error
            return LogEvidence(float(posterior.log_z or 0), error)
        case EvidenceMethod.LEARNED_HARMONIC_MEAN:
            return estimators.learned_harmonic(posterior, rng)
        case EvidenceMethod.GRID_SUM:
            return estimators.grid_sum(posterior)
        case EvidenceMethod.MEAN_LIKELIHOOD:
            return estimators.mean_likelihood(posterior)
        case EvidenceMethod.LAPLACE:
            return estimators.laplace(posterior, rng)
        case EvidenceMethod.TRIMMED_HARMONIC_MEAN:
            return estimators.trimmed_harmonic_mean(posterior, options.trim, rng)


def _judged(
    method: EvidenceMethod, estimate: LogEvidence, check: _CrossCheck | None, posterior: SamplePosterior
) -> Evidence:
    sampled_count = sum(not axis.derived for axis in posterior.whole_run.axes)
    details: JsonObject = {"n_parameters": sampled_count, "note": _NOTE}
    error = estimate.error
    if check:
        second = check.estimate
        details["cross_check"] = {"method": check.method.value, "logz": second.logz, "logz_err": second.error}
        if method in _BIASED_METHODS:  # Their bias is far larger than their noise.
            error = math.hypot(error, estimate.logz - second.logz)
    of_density = None if method is EvidenceMethod.SAMPLER else _judge_density(posterior)
    trust = worst([*_findings(method, estimate, check, posterior.trust or "ok"), of_density])
    stated_error = error if math.isfinite(error) else None
    return Evidence(method.value, estimate.logz, stated_error, details, trust.verdict, trust.reasons)


def _findings(
    method: EvidenceMethod, estimate: LogEvidence, check: _CrossCheck | None, run_verdict: str
) -> Iterator[Trust]:
    """Everything that counts against an estimate."""
    if run_verdict != "ok":
        message = f"The evidence comes from a run that is {run_verdict}."
        yield Trust(run_verdict, (Notice("evidence_from_untrusted_run", message, "Mend the run first."),))
    if check:
        yield _judge_agreement(method, estimate, check)
    is_unchecked_laplace = method is EvidenceMethod.LAPLACE and not check
    if method is EvidenceMethod.TRIMMED_HARMONIC_MEAN or is_unchecked_laplace:
        message = f"{method} can be off by many nats, and is only a rough cross-check."
        yield doubtful("evidence_rough", message, "Use the method auto.")
    elif estimate.effective_terms < _DOUBTFUL_TERMS:
        finding = unreliable if estimate.effective_terms < _UNRELIABLE_TERMS else doubtful
        message = f"The estimate of log Z rests on {estimate.effective_terms:.0f} draws in effect."
        yield finding("evidence_noisy", message, "Make more draws.")
    is_error_known = math.isfinite(estimate.error)
    if not is_error_known or estimate.error > _MAX_HARMLESS_ERROR:
        size = f"{estimate.error:.2f}" if is_error_known else "unknown"
        hint = "Use a nested sampler, with enough live points."
        yield doubtful("evidence_imprecise", f"The error of log Z is {size}.", hint)


def _judge_density(posterior: SamplePosterior) -> Trust | None:
    """Whether the log density may be that of another posterior than the one that the draws follow."""
    if any(notice.code == "log_density_negated" for notice in posterior.notices):
        cause = "had the wrong sign, so it may be off by a factor too, as a χ² is"
    elif posterior.origin.reweighted and posterior.origin.sampler != "importance" and _is_uneven(posterior):
        cause = "does not know of the weights that were given, which may have changed the posterior"
    else:
        return None
    hint = "Give a column of the log likelihood plus the normalised log prior, and the weights in the file."
    return doubtful("evidence_density_unsure", f"The log density {cause}.", hint)


def _is_uneven(posterior: SamplePosterior) -> bool:
    return posterior.weights is not None and bool(np.ptp(posterior.weights))


def _judge_agreement(method: EvidenceMethod, estimate: LogEvidence, check: _CrossCheck) -> Trust:
    second = check.estimate
    # The plain harmonic mean has infinite variance, which must not excuse a disagreement.
    own_error = 0.0 if method is EvidenceMethod.TRIMMED_HARMONIC_MEAN else estimate.error
    combined_error = math.hypot(*np.nan_to_num([own_error, second.error]))
    gap = abs(estimate.logz - second.logz)
    if gap <= max(_MAX_HARMLESS_ERROR, _MAX_DISAGREEMENT * combined_error):
        return Trust()
    message = (
        f"Two estimates of log Z disagree by {gap:.2f}: {estimate.logz:.2f} from {method}, and "
        f"{second.logz:.2f} ± {second.error:.2f} from {check.method}."
    )
    hint = "Use the method auto."
    if method is EvidenceMethod.SAMPLER:
        hint = "Repeat the run with more live points or repeats."
    return unreliable("evidence_disagrees", message, hint)
