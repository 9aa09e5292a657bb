"""Whether a training trace, from any program, agrees with itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.contract.checks import Check, failed, holds, passed
from posterior_skills.contract.findings import Finding, Findings, failed_on
from posterior_skills.errors import Notice, SkillError, listing
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.traces.parameters import Leaves, changed, concatenated, flatten, shared_paths
from posterior_skills.validation.traces.trace import (
    STATE_CHANGED,
    Losses,
    Trace,
    invalid_trace,
    read_losses,
    read_parameters,
)

# An honest loss may rise, but one that grows by this factor has diverged. The factor is a convention.
MAX_LOSS_GROWTH = 1e6
_STEP_FIELDS = ("steps", "num_steps", "n_steps")
_RATE_FIELDS = ("learning_rate", "lr")


class ExaminedTrace(NamedTuple):
    """What was found about a trace, and the trace unless it is malformed."""

    findings: list[Finding]
    trace: Trace | None


def examine_trace(path: Path) -> ExaminedTrace:
    """Check a trace file at the level ``consistent``."""
    findings: list[Finding] = []
    stage = "trace_json"  # The check that fails if the next step raises.
    try:
        fields = read_strict_json(path)
        findings.append(passed(stage))
        stage = "trace_losses"
        losses = read_losses(fields)
        findings.append(passed(stage))
        stage = "trace_parameters"
        befores = read_parameters(fields, "before", path.parent)
        afters = read_parameters(fields, "after", path.parent)
        findings.append(passed(stage))
        stage = "trace_settings"
        trace = Trace(fields, losses, befores[0], afters[0], changed(befores[0], afters[0]))
        settings = list(_check_settings(trace))
    except SkillError as error:
        return ExaminedTrace([*findings, failed_on(stage, error)], None)
    findings += _check_aliases(befores, afters, trace)
    findings += [_check_loss_bounded(losses), *_check_flags(trace), *settings, *_warnings(trace)]
    return ExaminedTrace(findings, trace)


def _check_aliases(befores: Sequence[Leaves], afters: Sequence[Leaves], trace: Trace) -> Iterator[Check]:
    """``params_*`` and ``parameters_*`` must agree, also on whether anything moved."""
    recorded_twice = [copies for copies in (befores, afters) if len(copies) == 2]
    if recorded_twice:
        same_values = all(_one_contains_the_other(*copies) for copies in recorded_twice)
        same_change = changed(befores[-1], afters[-1]) == trace.changed
        why = "params_* and parameters_* hold different values."
        yield holds("aliases_agree", same_values and same_change, why)


def _one_contains_the_other(first: Leaves, second: Leaves) -> bool:
    shared = shared_paths(first, second)
    if len(shared) < min(len(first), len(second)):
        return False
    return all(np.array_equal(first[path], second[path]) for path in shared)


def _check_loss_bounded(losses: Losses) -> Check:
    growth = np.abs(losses.after) / np.maximum(1.0, np.abs(losses.before))
    before, after = losses.at(int(growth.argmax()))
    if growth.max() > MAX_LOSS_GROWTH:
        limit = f"{MAX_LOSS_GROWTH:g} × max(1, |loss_before|)"
        return failed("loss_bounded", f"The loss exploded from {before:.6g} to {after:.6g}, over {limit}.")
    return passed("loss_bounded", f"The loss went from {before:.6g} to {after:.6g}.")


def _check_flags(trace: Trace) -> Iterator[Check]:
    if STATE_CHANGED in trace.fields:
        yield _check_state_changed(trace.fields[STATE_CHANGED], trace)
    if trace.fields.get("optimizer_step_executed"):
        yield check_step_supported("optimizer_step_executed", trace)


def _check_state_changed(flag: Any, trace: Trace) -> Check:
    name = "flag_matches_parameters"
    if not isinstance(flag, bool):
        why = f"{STATE_CHANGED} is {flag!r:.40}, not true or false."
        return failed(name, why).comparing(None, trace.changed)
    if trace.changed is None or trace.changed == flag:
        return passed(name).comparing(flag, trace.changed)
    if flag:
        why = f"{STATE_CHANGED} is true, but {trace.why_unchanged()}."
    else:
        why = f"{STATE_CHANGED} is false, but the parameters differ."
    return failed(name, why).comparing(flag, trace.changed)


def check_step_supported(claim: str, trace: Trace) -> Check:
    """Check that a trace bears out a claim of training, which a frozen one cannot."""
    why = f"{claim} is true, but {trace.why_unchanged()}."
    return holds("step_supported", not trace.frozen, why).comparing(True, trace.changed)


def _check_settings(trace: Trace) -> Iterator[Check]:
    """Parameters cannot move in no steps, or at a learning rate of zero."""
    for field in _STEP_FIELDS:
        value = trace.fields.get(field)
        # A list is a log with an entry for each step.
        steps = _setting(len(value) if isinstance(value, list) else value, field)
        if steps.size == 0:
            continue
        if ((steps < 0) | (steps % 1 != 0)).any():
            raise invalid_trace(f"{field} is {value!r:.40}, not a count.")
        yield _check_allows_change("steps_allow_change", field, steps, trace)
    for field in _RATE_FIELDS:
        if (rates := _setting(trace.fields.get(field), field)).size:
            yield _check_allows_change("rate_allows_change", field, rates, trace)


def _setting(value: Any, field: str) -> Floats:
    """The numbers in a setting: none if it is absent or a name, several if each optimizer has its own."""
    if isinstance(value, bool):
        raise invalid_trace(f"{field} is {value}, not a number.")
    return np.empty(0) if value is None else concatenated(flatten(value, field))


def _check_allows_change(name: str, field: str, values: Floats, trace: Trace) -> Check:
    if values.any() or trace.frozen:
        return passed(name, f"{field} is {values.max():g}.")
    return failed(name, f"The parameters changed although {field} is 0.")


def _warnings(trace: Trace) -> Findings:
    if trace.changed is None:
        shared = set(shared_paths(trace.before, trace.after))
        names = listing((path[-1] for path in trace.after if path and path not in shared), most=3)
        message = f"The only new values ({names:.120}) have no counterpart before, so no movement is shown."
        yield Notice("unmatched_parameters", message, "Record the same parameters before and after.")
    elif trace.frozen:
        message = "No parameter moved."
        if not np.array_equal(trace.losses.before, trace.losses.after):
            message += " Its change of loss is not learning."
        hint = "It is a valid trace, but no evidence of training; --require-change rejects it."
        yield Notice("frozen_run", message, hint)
