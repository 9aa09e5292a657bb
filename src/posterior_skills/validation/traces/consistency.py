"""Whether a training trace, from any program, agrees with itself."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.findings import Findings, failed_on
from posterior_skills.errors import InputError, Notice, SkillError, listing
from posterior_skills.io.numpy_files import read_array
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.stats.training import SMALLEST_MOVE
from posterior_skills.validation.traces.parameters import Leaves, change, flatten, matched, trainable

TRACE_NAMES = ("training_trace.json", "training_log.json")
FLAG = "optimizer_state_changed"
EXPLOSION = 1e6
LARGEST_ARRAYS = 512 * 2**20
_SIDES = ("before", "after")
_STEPS = ("steps", "num_steps", "n_steps")
_RATES = ("learning_rate", "lr")


class Trace(NamedTuple):
    """A trace that is well formed.

    Attributes
    ----------
    fields
        The whole document.
    losses
        Before and after, (2, k); k is 1 unless it records several losses.
    before, after
        Its parameters, without counters.
    changed
        Whether they moved; None if the only new values have no counterpart before.
    """

    fields: JsonObject
    losses: Floats
    before: Leaves
    after: Leaves
    changed: bool | None


class Examined(NamedTuple):
    """What was found about a trace, and the trace unless it is malformed."""

    findings: list[Check | Notice]
    trace: Trace | None


def examine_trace(path: Path) -> Examined:
    """Check a trace file at the level ``consistent``."""
    findings: list[Check | Notice] = []
    try:
        fields = read_strict_json(path)
        findings.append(Check(stage := "trace_json", "passed"))
        stage = "trace_losses"
        losses = _losses(fields)
        findings.append(Check(stage, "passed"))
        stage = "trace_parameters"
        copies = [_parameters(fields, side, path.parent) for side in _SIDES]
        findings.append(Check(stage, "passed"))
        before, after = copies[0][0], copies[1][0]
        trace = Trace(fields, losses, before, after, change(before, after))
        stage = "trace_settings"
        findings += [*_aliases(copies, trace), _bounded(losses), *_flags(trace), *_settings(trace)]
    except SkillError as error:
        return Examined([*findings, failed_on(stage if findings else "trace_json", error)], None)
    return Examined([*findings, *_caveats(trace)], trace)


def _refusal(message: str) -> InputError:
    return InputError("invalid_trace", message, "Record both losses and the parameters, as plain numbers.")


def _losses(fields: JsonObject) -> Floats:
    sides = []
    for name in ("loss_before", "loss_after"):
        if name not in fields:
            raise _refusal(f"The trace has no {name}.")
        if not (leaves := flatten(fields[name], name)):
            raise _refusal(f"{name} is {fields[name]!r:.40}, not a number.")
        sides.append(leaves)
    if not (shared := matched(*sides)):
        raise _refusal("loss_before and loss_after do not record the same losses.")
    return np.array([np.concatenate([side[path] for path in shared], axis=None) for side in sides])


def _parameters(fields: JsonObject, side: str, folder: Path) -> list[Leaves]:
    """The parameters on one side, once for each name that they are recorded under."""

    sizes = []

    def load(reference: JsonObject) -> Floats:
        if not isinstance(reference["file"], str) or not reference["file"].isprintable():
            raise _refusal(f"params_{side} refers to a file by something that is not a name.")
        sizes.append(path.stat().st_size if (path := folder / reference["file"]).is_file() else 0)
        if sum(sizes) > LARGEST_ARRAYS or len(sizes) > 10_000 or path.suffix != ".npy":
            raise _refusal(
                f"params_{side} may refer only to npy files, of {LARGEST_ARRAYS // 2**20} MB in all."
            )
        return read_array(reference, f"params_{side}", folder)

    names = [name for name in (f"params_{side}", f"parameters_{side}") if name in fields]
    if not names:
        raise _refusal(f"The trace has neither params_{side} nor parameters_{side}.")
    copies = [trainable(flatten(fields[name], name, load)) for name in names]
    if not all(copies):
        raise _refusal(f"{names[copies.index({})]} is empty: it holds no number, counters aside.")
    return copies


def _aliases(copies: list[list[Leaves]], trace: Trace) -> Iterator[Check]:
    """One name may hold only part of the parameters, but they must tell the same story."""
    pairs = [pair for pair in copies if len(pair) == 2]
    if pairs:
        agree = change(copies[0][-1], copies[1][-1]) == trace.changed and all(
            len(shared := matched(first, second)) == min(len(first), len(second))
            and all(np.array_equal(first[path], second[path]) for path in shared)
            for first, second in pairs
        )
        yield holds("aliases_agree", agree, "params_* and parameters_* hold different values.")


def _bounded(losses: Floats) -> Check:
    growth = np.abs(losses[1]) / np.maximum(1.0, np.abs(losses[0]))
    before, after = map(float, losses[:, growth.argmax()])
    why = f"The loss exploded from {before:.6g} to {after:.6g}, over {EXPLOSION:g} × max(1, |loss_before|)."
    if growth.max() > EXPLOSION:
        return Check("loss_bounded", "failed", why)
    return Check("loss_bounded", "passed", f"The loss went from {before:.6g} to {after:.6g}.")


def _flags(trace: Trace) -> Iterator[Check]:
    if FLAG in trace.fields:
        flag = trace.fields[FLAG]
        if not isinstance(flag, bool):
            why = f"{FLAG} is {flag!r:.40}, not true or false."
        elif flag:
            why = f"{FLAG} is true, but {why_unchanged(trace)}."
        else:
            why = f"{FLAG} is false, but the parameters differ."
        agrees = isinstance(flag, bool) and trace.changed in (flag, None)
        claimed = flag if isinstance(flag, bool) else None
        yield holds("flag_matches_parameters", agrees, why)._replace(claimed=claimed, found=trace.changed)
    if trace.fields.get("optimizer_step_executed"):
        yield step_supported("optimizer_step_executed", trace)


def step_supported(claim: str, trace: Trace) -> Check:
    """Check that a trace bears out a claim of training, which a frozen one cannot."""
    why = f"{claim} is true, but {why_unchanged(trace)}."
    return holds("step_supported", trace.changed is not False, why)._replace(
        claimed=True, found=trace.changed
    )


def why_unchanged(trace: Trace) -> str:
    """Why parameters count as unchanged, to end a sentence with."""
    shared = matched(trace.before, trace.after)
    if trace.changed is not False:
        return "no parameter that is recorded on both sides moved"
    if len(shared) < max(len(trace.before), len(trace.after)):
        return "the same values were only reshaped, renamed or dropped"
    if any((trace.before[path] != trace.after[path]).any() for path in shared):
        return f"no parameter moved by {SMALLEST_MOVE:g} or more"
    before, after = (
        trace.fields.get(f"params_{side}", trace.fields.get(f"parameters_{side}")) for side in _SIDES
    )
    return "the parameters are identical" if before == after else "only a counter or a label changed"


def _settings(trace: Trace) -> Iterator[Check]:
    for check, names in (("steps_allow_change", _STEPS), ("rate_allows_change", _RATES)):
        for name in names:
            value = trace.fields.get(name)
            if names is _STEPS and isinstance(value, list):  # A log with an entry for each step.
                value = len(value)
            if isinstance(value, bool):
                raise _refusal(f"{name} is {value}, not a number.")
            if value is None or not (leaves := flatten(value, name)):
                continue
            numbers = np.concatenate(list(leaves.values()), axis=None)
            if names is _STEPS and ((numbers < 0) | (numbers % 1 != 0)).any():
                raise _refusal(f"{name} is {value!r:.40}, not a count.")
            allowed = numbers.any() or trace.changed is False
            why = f"The parameters changed although {name} is 0."
            yield (
                Check(check, "passed", f"{name} is {numbers.max():g}.")
                if allowed
                else Check(check, "failed", why)
            )


def _caveats(trace: Trace) -> Findings:
    if trace.changed is None:
        names = listing(
            (path[-1] for path in trace.after.keys() - matched(trace.before, trace.after) if path), 3
        )
        message = f"The only new values ({names:.120}) have no counterpart before, so no movement is shown."
        yield Notice("unmatched_parameters", message, "Record the same parameters before and after.")
    elif not trace.changed:
        noise = "" if (trace.losses[0] == trace.losses[1]).all() else " Its change of loss is not learning."
        hint = "It is a valid trace, but no evidence of training; --require-change rejects it."
        yield Notice("frozen_run", f"No parameter moved.{noise}", hint)
