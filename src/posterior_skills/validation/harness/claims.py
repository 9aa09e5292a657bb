"""Whether what an attempt's result claims is well formed, and agrees with its trace."""

from collections.abc import Iterator, Sequence
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, equal, failed, holds, passed
from posterior_skills.errors import listing
from posterior_skills.validation.harness.layout import (
    FULL_TRAINING,
    LOSS_DECREASED,
    MODEL_LOADED,
    OPTIMIZER_STEP,
    REDUCED_TRAINING,
    section,
)
from posterior_skills.validation.traces.consistency import check_step_supported
from posterior_skills.validation.traces.parameters import flatten, is_number, is_quoted_number
from posterior_skills.validation.traces.trace import STATE_CHANGED, Trace

_TRAINING_CLAIMS = (REDUCED_TRAINING, OPTIMIZER_STEP, FULL_TRAINING, STATE_CHANGED)
_KNOWN_FLAGS = (*_TRAINING_CLAIMS, MODEL_LOADED, LOSS_DECREASED)
_WORDS_FOR_DECREASE = ("reduction", "decrease", "improvement", "drop", "reduction_fraction")
# A metric matches to about the precision of a float32, or as a rounded figure that is still within 1%.
_RELATIVE_TOLERANCE = 1e-6
_ROUNDED_TOLERANCE = 0.01
_ROUNDED_DECIMALS = range(3, 12)


def training_claims(result: JsonObject) -> list[str]:
    """The flags by which a result says that something was trained."""
    flags = section(result, "mechanism_checks")
    return [name for name in _TRAINING_CLAIMS if flags.get(name) is True]


def check_result(result: JsonObject) -> Iterator[Check]:
    """Check the form of the metrics and of the mechanism flags."""
    yield _check_metrics_numeric(section(result, "metrics"))
    yield _check_flags(result)


def _check_metrics_numeric(metrics: JsonObject) -> Check:
    disguised = [
        name for name, value in metrics.items() if isinstance(value, bool) or is_quoted_number(value)
    ]
    if disguised:
        return failed("metrics_numeric", f"A boolean or a string stands for {listing(disguised):.200}.")
    # Flattening refuses an integer that is too large for a float.
    numbers = flatten([value for value in metrics.values() if is_number(value)], "metrics")
    return holds("metrics_numeric", numbers, "The result has no number in metrics.")


def _check_flags(result: JsonObject) -> Check:
    flags = section(result, "mechanism_checks")
    not_boolean = [
        name
        for name, value in flags.items()
        if not isinstance(value, bool) and (name in _KNOWN_FLAGS or str(value).lower() in ("true", "false"))
    ]
    if not_boolean:
        return failed("mechanism_flags", f"{listing(not_boolean):.200} must be JSON true or false.")
    if not flags and (result.get("is_proxy") or result.get("mechanism_checks")):
        return failed("mechanism_flags", "The result needs an object of mechanism_checks.")
    if flags.get(FULL_TRAINING) and flags.get(MODEL_LOADED) is False:
        return failed("mechanism_flags", f"{FULL_TRAINING} is true, but {MODEL_LOADED} is false.")
    return passed("mechanism_flags")


def check_against_trace(result: JsonObject, trace: Trace) -> Iterator[Check]:
    """Check every claim that the trace can confirm or contradict."""
    flags = section(result, "mechanism_checks")
    for claim in (OPTIMIZER_STEP, FULL_TRAINING, STATE_CHANGED):
        # A reduced run denies full training, and yet takes steps.
        denies_any_step = flags.get(claim) is False and claim != FULL_TRAINING
        if flags.get(claim) is True:
            yield check_step_supported(claim, trace)
        elif denies_any_step and trace.fields.get(STATE_CHANGED) is True:
            yield failed("step_supported", f"{claim} is false, but the trace has {STATE_CHANGED} true.")
    if LOSS_DECREASED in flags and len(trace.losses.before) == 1:
        before, after = trace.losses.at(0)
        yield equal(LOSS_DECREASED, flags[LOSS_DECREASED], after < before)
    allowed = metrics_from_trace(trace)
    for name, value in section(result, "metrics").items():
        if name in allowed:
            yield check_metric(name, value, allowed[name], "the trace")


def metrics_from_trace(trace: Trace) -> dict[str, Sequence[float]]:
    """The values that a metric of each name may have. A fall may be meant as absolute or as relative."""
    allowed: dict[str, Sequence[float]] = {}
    if len(trace.losses.before) == 1:
        before, after = trace.losses.at(0)
        fall = before - after
        fraction = fall / abs(before) if before else fall
        allowed["initial_loss"] = allowed["loss_initial"] = [before]
        allowed["final_loss"] = allowed["loss_final"] = [after]
        allowed["loss_delta"] = allowed["loss_change"] = [fall, -fall]
        for word in _WORDS_FOR_DECREASE:
            allowed[f"loss_{word}"] = [fall, fraction, 100 * fraction]
    return allowed | {name: [value] for name, value in trace.fields.items() if is_number(value)}


def check_metric(name: str, value: Any, allowed: Sequence[float], source: str) -> Check:
    """Check that a metric has one of the values that `source` allows, the likeliest of which comes first."""
    if is_number(value) and any(_matches(value, exact) for exact in allowed):
        check = passed("metric_matches", f"{name:.80}, by {source}.")
    else:
        why = f"The metric {name:.80} is {value!r:.40}, but {source} gives {allowed[0]:.10g}."
        check = failed("metric_matches", why)
    return check.comparing(value, allowed[0])


def _matches(value: float, exact: float) -> bool:
    is_rounded = any(value == round(exact, decimals) for decimals in _ROUNDED_DECIMALS)
    tolerance = _ROUNDED_TOLERANCE if is_rounded else _RELATIVE_TOLERANCE
    return abs(value - exact) <= tolerance * abs(exact)
