"""Quality gates: what a harness demands of a run, beyond its being honest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.findings import failed_on
from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import InputError, SkillError
from posterior_skills.io.documents import FILE_NAME
from posterior_skills.io.files import confined
from posterior_skills.posterior.kinds import Posterior
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.harness.affine import SAMPLES
from posterior_skills.validation.harness.attempts import LOGS, trace_file
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import open_run
from posterior_skills.validation.traces.consistency import Trace, examine_trace, why_unchanged


class _Evidence(NamedTuple):
    """What the gates can judge in one subject."""

    trace: Path | None = None
    trust: str | None = None
    draws: Path | None = None


class Gates(NamedTuple):
    """The demands. Those that are False or None are not made."""

    require_change: bool = False
    require_lower_loss: bool = False
    min_trust: str | None = None
    max_c2st: float | None = None
    reference: Posterior | None = None

    @classmethod
    def of(cls, policy: JsonObject) -> "Gates":
        """The gates in a checked policy or request."""
        if ("max_c2st" in policy) != ("reference" in policy):
            hint = "Give both, as in --reference draws.npy --max-c2st 0.6."
            raise InputError("invalid_request", "max_c2st and reference go together.", hint)
        gates = cls(**{name: policy[name] for name in cls._fields if name in policy and name != "reference"})
        if "reference" not in policy:
            return gates
        from posterior_skills.approximation.api.compare import read_draws

        return gates._replace(reference=read_draws(policy["reference"]))

    def applied(self, audits: Sequence[Audit], scope: Scope) -> list[Audit]:
        """The audits of one target, with their gates. A gate that cannot be judged is not met."""
        if self == Gates():
            return list(audits)
        with confined(scope.given):
            evidence = [_evidence(audit, scope) if audit.honest else _Evidence() for audit in audits]
            if any(each.trace and each.draws for each in evidence):  # The fit, not what is made of it later.
                evidence = [each if each.trace else each._replace(draws=None) for each in evidence]
            gates = [list(self._judge(each)) for each in evidence]
        judged = {gate.name for each in gates for gate in each if gate.status != "skipped"}
        # In a pipeline, a gate is for the runs that have something for it to judge.
        return [
            audit._replace(
                gates=tuple(
                    g for g in each if g.status != "skipped" or audit.kind != "run" or g.name not in judged
                )
            )
            for audit, each in zip(audits, gates, strict=True)
        ]

    def _judge(self, evidence: _Evidence) -> Iterator[Check]:
        trace = examine_trace(evidence.trace).trace if evidence.trace else None
        if self.require_change:
            yield _change(trace) if trace else _unjudged("change", "training trace")
        if self.require_lower_loss:
            yield _lower_loss(trace) if trace else _unjudged("lower_loss", "training trace")
        if self.min_trust:
            yield (
                _trust(evidence.trust, self.min_trust)
                if evidence.trust
                else _unjudged("trust", "trust verdict")
            )
        if self.reference is not None and self.max_c2st is not None:
            draws = evidence.draws
            yield _c2st(draws, self.reference, self.max_c2st) if draws else _unjudged("c2st", "posterior")


def _evidence(audit: Audit, scope: Scope) -> _Evidence:
    if audit.kind == "trace":
        return _Evidence(audit.path)
    folder = audit.path / LOGS if audit.kind == "attempt" else audit.path
    if not (folder / RECEIPT_NAME).exists():
        return _Evidence(trace_file(folder), None, folder / SAMPLES if (folder / SAMPLES).is_file() else None)
    run = open_run(folder, scope)
    trace, draws = (
        path if path in run.outputs else None for path in (trace_file(run.folder), run.folder / FILE_NAME)
    )
    return _Evidence(trace, run.result.get("trust"), draws)


def _unjudged(name: str, needed: str) -> Check:
    return Check(name, "skipped", f"The gate {name} cannot be judged without a valid {needed}.")


def _change(trace: Trace) -> Check:
    why = f"A changed optimizer state is required, but {why_unchanged(trace)}."
    return holds("change", trace.changed, why)._replace(claimed=True, found=bool(trace.changed))


def _lower_loss(trace: Trace) -> Check:
    before, after = map(float, trace.losses[:, (trace.losses[1] - trace.losses[0]).argmax()])
    learned = trace.changed is not False
    why = f"The loss went from {before:.6g} to {after:.6g}{'' if learned else ', with no parameter moved'}."
    check = holds("lower_loss", after < before and learned, f"A lower loss is required. {why}")
    return check._replace(claimed=before, found=after)


def _trust(verdict: str, needed: str) -> Check:
    why = f"The verdict is {verdict}, but must be {needed} or better."
    good = verdict in VERDICTS[: VERDICTS.index(needed) + 1]
    return holds("trust", good, why)._replace(claimed=needed, found=verdict)


def _c2st(path: Path, reference: Posterior, limit: float) -> Check:
    from posterior_skills.approximation.api.compare import compare_posteriors, read_draws

    try:
        draws = read_draws(path)
        if len(draws.axes) == len(reference.axes) and any(map(_is_bare, (draws, reference))):
            draws = replace(draws, axes=reference.axes)
        result = compare_posteriors(reference, draws).result
    except SkillError as error:
        return failed_on("c2st", error)
    if missing := {axis.name for axis in reference.axes} - {axis["name"] for axis in result["axes"]}:
        return Check("c2st", "failed", f"The posterior lacks the reference's axis {min(missing)!r}.")
    accuracy, error_of = result["c2st"], result["c2st_error"]
    detail = f"The C2ST accuracy is {accuracy:.3f} ± {error_of:.3f}; at most {limit:g} is allowed."
    return Check("c2st", "passed" if accuracy <= limit else "failed", detail, claimed=limit, found=accuracy)


def _is_bare(posterior: Posterior) -> bool:
    """Whether its axes have only made-up names, and so are matched by position."""
    return all(axis.name == f"theta_{index}" for index, axis in enumerate(posterior.axes))
