"""Whether what an attempt's result claims is well formed, and agrees with its trace."""

from collections.abc import Iterator, Sequence
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, equal, holds
from posterior_skills.errors import listing
from posterior_skills.validation.traces.consistency import FLAG, Trace, step_supported
from posterior_skills.validation.traces.parameters import flatten, is_number, is_quoted_number

REDUCED, STEP, FULL = "reduced_training_executed", "optimizer_step_executed", "training_step_executed"
_MODEL_LOADED = "qwen3_model_loaded"
_FLAGS = (REDUCED, STEP, FULL, FLAG, _MODEL_LOADED, "loss_decreased")


def section(result: JsonObject, name: str) -> JsonObject:
    """A part of the result that should be an object; empty if it is not."""
    return result[name] if isinstance(result.get(name), dict) else {}


def check_result(result: JsonObject) -> Iterator[Check]:
    """The form of the metrics and of the mechanism flags."""
    metrics, flags = section(result, "metrics"), section(result, "mechanism_checks")
    if odd := [name for name, value in metrics.items() if isinstance(value, bool) or is_quoted_number(value)]:
        yield Check("metrics_numeric", "failed", f"A boolean or a string stands for {listing(odd):.200}.")
    else:
        numbers = flatten([value for value in metrics.values() if is_number(value)], "metrics")
        yield holds("metrics_numeric", numbers, "The result has no number in metrics.")
    odd = [
        name
        for name, value in flags.items()
        if not isinstance(value, bool) and (name in _FLAGS or str(value).lower() in ("true", "false"))
    ]
    if odd:
        yield Check("mechanism_flags", "failed", f"{listing(odd):.200} must be JSON true or false.")
    elif not flags and (result.get("is_proxy") or result.get("mechanism_checks")):
        yield Check("mechanism_flags", "failed", "The result needs an object of mechanism_checks.")
    else:
        why = f"{FULL} is true, but {_MODEL_LOADED} is false."
        yield holds("mechanism_flags", not (flags.get(FULL) and flags.get(_MODEL_LOADED) is False), why)


def check_against_trace(result: JsonObject, trace: Trace) -> Iterator[Check]:
    """Every claim that the trace can confirm or contradict."""
    flags = section(result, "mechanism_checks")
    for claim in (STEP, FULL, FLAG):
        if flags.get(claim) is True:
            yield step_supported(claim, trace)
        elif flags.get(claim) is False and claim != FULL and trace.fields.get(FLAG) is True:
            yield Check("step_supported", "failed", f"{claim} is false, but the trace has {FLAG} true.")
    if "loss_decreased" in flags and trace.losses.size == 2:
        yield equal("loss_decreased", flags["loss_decreased"], bool(trace.losses[1] < trace.losses[0]))
    readings = trace_metrics(trace)
    for name, value in section(result, "metrics").items():
        if name in readings:
            yield metric_agrees(name, value, readings[name], "the trace")


def trace_metrics(trace: Trace) -> dict[str, Sequence[float]]:
    """The values that a metric of each name may have, given the trace."""
    readings: dict[str, Sequence[float]] = {}
    if trace.losses.size == 2:
        before, after = map(float, trace.losses[:, 0])
        fall, share = before - after, (before - after) / (abs(before) or 1.0)
        readings |= dict.fromkeys(("initial_loss", "loss_initial"), (before,))
        readings |= dict.fromkeys(("final_loss", "loss_final"), (after,))
        falls = ("reduction", "decrease", "improvement", "drop", "reduction_fraction")
        readings |= {f"loss_{word}": (fall, share, 100 * share) for word in falls}
        readings |= dict.fromkeys(("loss_delta", "loss_change"), (fall, -fall))
    return readings | {name: (value,) for name, value in trace.fields.items() if is_number(value)}


def metric_agrees(name: str, value: Any, readings: Sequence[float], source: str) -> Check:
    """Compare a metric with each reading of it. It may have been rounded to three decimals or more."""
    agrees = is_number(value) and any(
        abs(value - reading) <= 1e-6 * abs(reading)
        or (
            abs(value - reading) <= 0.01 * abs(reading) and value in [round(reading, n) for n in range(3, 12)]
        )
        for reading in readings
    )
    why = f"The metric {name:.80} is {value!r:.40}, but {source} gives {readings[0]:.10g}."
    detail = f"{name:.80}, by {source}." if agrees else why
    return Check("metric_matches", "passed" if agrees else "failed", detail, claimed=value, found=readings[0])
