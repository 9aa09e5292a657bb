"""Which estimate of the evidence a run supports, and whether to believe it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, trust_to_json, unreliable, worst
from posterior_skills.summary.evidence import estimators
from posterior_skills.summary.evidence.estimators import unsupported
from posterior_skills.summary.evidence.harmonic import Estimate
from posterior_skills.summary.sources import DrawsSource, Source

METHODS = ("auto", "laplace", "hme_robust", "learned_harmonic_mean")
_ALIASES = dict.fromkeys(("hme", "harmonic", "harmonic_mean"), "hme_robust")
_NOTICEABLE = 0.5
_NOTE = "Compare it only with a log Z from the same data and the same likelihood constants."
_USE_NESTED = "Use a nested sampler, with enough live points."


class Evidence(NamedTuple):
    """The natural log of the evidence, with its error and a verdict of its own.

    `details` counts the parameters integrated over, and holds any ``cross_check``, a second estimate.
    """

    method: str
    logz: float
    logz_err: float | None
    details: JsonObject
    trust: str
    trust_reasons: tuple[Notice, ...]

    def to_json(self) -> JsonObject:
        """The evidence as a reply or an export shows it."""
        return self._asdict() | trust_to_json(Trust(self.trust, self.trust_reasons))


def estimate_evidence(
    source: Source, method: str = "auto", assume_normalised: bool = False, trim: float = 0.01, seed: int = 0
) -> Evidence:
    """The evidence by `method`, checked against a second estimate where there can be one."""
    method = _ALIASES.get(method.lower(), method.lower())
    if method not in METHODS or not 0 <= trim < 1:
        message = f"The evidence method is {method!r}, with a trimmed fraction of {trim}."
        raise InputError("invalid_option", message, f"Use one of {listing(METHODS)}, and a fraction below 1.")
    if not isinstance(source, DrawsSource) or not source.is_sample:
        raise unsupported("there is no sample of the posterior", "Summarise the output of a sampler.")
    draws, rng = source.posterior, np.random.default_rng(seed)
    normalised = draws.origin.normalised or assume_normalised
    if not (method == "auto" and _own_method(draws)):
        _require_normalised(draws, normalised)
    default = _own_method(draws) or (
        "grid_sum" if draws.sampling == Sampling.GRID else "learned_harmonic_mean"
    )
    method = default if method == "auto" else method
    second = (
        default
        if method != default
        else "learned_harmonic_mean"
        if default == "sampler" and normalised
        else None
    )
    estimate, check = _estimate(method, draws, trim, rng), None
    if second:
        try:
            check = _estimate(second, draws, trim, rng)
        except InputError:
            second = None
    return _judged(method, estimate, second, check, draws)


def _require_normalised(draws: SamplePosterior, normalised: bool) -> None:
    if draws.logpost is None:
        stan = " (lp__ is on the unconstrained scale, and drops constants)" * (
            draws.origin.format in ("cmdstan", "arviz")
        )
        hint = "Use a nested sampler, or add a column of log likelihood plus normalised log prior."
        raise unsupported(f"the file has no log posterior over these parameters{stan}", hint)
    if not normalised:
        hint = (
            "Use a nested sampler. Only if it is a log likelihood plus a normalised log prior, add "
            "--assume-normalised."
        )
        raise unsupported("the file's log posterior may lack constants", hint)


def _own_method(draws: SamplePosterior) -> str | None:
    """The method that needs no normalised log posterior, if the run has one."""
    if draws.origin.log_z is not None and math.isfinite(draws.origin.log_z):
        return "sampler"
    return "mean_likelihood" if draws.sampling == Sampling.PRIOR else None


def _estimate(method: str, draws: SamplePosterior, trim: float, rng: np.random.Generator) -> Estimate:
    if method == "sampler":
        return Estimate(
            float(draws.origin.log_z or 0),
            math.nan if draws.origin.log_z_error is None else draws.origin.log_z_error,
        )
    if method == "hme_robust":
        return estimators.trimmed_harmonic_mean(draws, trim, rng)
    if method == "learned_harmonic_mean":
        return estimators.learned(draws, rng)
    simple = {
        "laplace": estimators.laplace,
        "grid_sum": estimators.grid_sum,
        "mean_likelihood": estimators.mean_likelihood,
    }
    return simple[method](draws)


def _judged(
    method: str, estimate: Estimate, second: str | None, check: Estimate | None, draws: SamplePosterior
) -> Evidence:
    details: JsonObject = {
        "n_parameters": sum(not axis.derived for axis in draws.whole_run.axes),
        "note": _NOTE,
    }
    error = estimate.error
    if check:
        details["cross_check"] = {"method": second, "logz": check.logz, "logz_err": check.error}
        if method in ("laplace", "hme_robust"):  # Their bias is far larger than their noise.
            error = math.hypot(error, estimate.logz - check.logz)
    trust = worst(_findings(method, estimate, second, check, draws))
    return Evidence(method, estimate.logz, error if math.isfinite(error) else None, details, *trust)


def _findings(
    method: str, estimate: Estimate, second: str | None, check: Estimate | None, draws: SamplePosterior
) -> Iterator[Trust]:
    if str(draws.trust) != "ok":
        message = f"The evidence comes from a run that is {draws.trust!s}."
        yield Trust(
            str(draws.trust), (Notice("evidence_from_untrusted_run", message, "Mend the run first."),)
        )
    if check:
        own = 0.0 if method == "hme_robust" else estimate.error  # Its variance is infinite, and no excuse.
        gap, sigma = abs(estimate.logz - check.logz), math.hypot(*np.nan_to_num([own, check.error]))
        if gap > max(_NOTICEABLE, 3 * sigma):
            message = (
                f"Two estimates of log Z disagree by {gap:.2f}: {estimate.logz:.2f} from {method}, and "
                f"{check.logz:.2f} ± {check.error:.2f} from {second}."
            )
            hint = (
                "Repeat the run with more live points or repeats."
                if method == "sampler"
                else "Use the method auto."
            )
            yield unreliable("evidence_disagrees", message, hint)
    if method == "hme_robust" or (method == "laplace" and not check):
        message = f"{method} can be off by many nats, and is only a rough cross-check."
        yield doubtful("evidence_rough", message, "Use the method auto.")
    elif estimate.support < 100:
        message = f"The estimate of log Z rests on {estimate.support:.0f} draws in effect."
        yield (unreliable if estimate.support < 20 else doubtful)(
            "evidence_noisy", message, "Make more draws."
        )
    if not estimate.error <= _NOTICEABLE:
        size = f"{estimate.error:.2f}" if math.isfinite(estimate.error) else "unknown"
        yield doubtful("evidence_imprecise", f"The error of log Z is {size}.", _USE_NESTED)
