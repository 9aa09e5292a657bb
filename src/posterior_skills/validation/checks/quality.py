"""Quality gates: what a caller demands of a run, beyond its being honest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.io.documents import FILE_NAME
from posterior_skills.io.files import confined
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.checks.c2st import C2stGate
from posterior_skills.validation.harness.layout import LOGS, SAMPLES, trace_file
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import open_run
from posterior_skills.validation.traces.consistency import examine_trace
from posterior_skills.validation.traces.trace import Trace


class _Products(NamedTuple):
    """What one subject has that a gate can judge."""

    trace: Path | None = None
    trust: str | None = None
    posterior: Path | None = None


@dataclass(frozen=True)
class Gates:
    """The demands. Those that are False or None are not made."""

    require_change: bool = False
    require_lower_loss: bool = False
    min_trust: str | None = None
    c2st: C2stGate | None = None

    def applied(self, audits: Sequence[Audit], scope: Scope) -> list[Audit]:
        """The audits of one target, with their gates. A gate that cannot be judged is not met."""
        if not (self.require_change or self.require_lower_loss or self.min_trust or self.c2st):
            return list(audits)
        with confined(scope.given):
            products = [_products(audit, scope) for audit in audits]
            if any(each.trace and each.posterior for each in products):
                # The reference is for the fit's posterior, and not for what later runs make of it.
                products = [each if each.trace else each._replace(posterior=None) for each in products]
            gates_by_audit = [list(self._judge(each)) for each in products]
        judged = {gate.name for gates in gates_by_audit for gate in gates if gate.status != "skipped"}
        gated = []
        for audit, gates in zip(audits, gates_by_audit, strict=True):
            if audit.kind == "run":  # In a pipeline, a gate is for the runs that have something to judge.
                gates = [gate for gate in gates if gate.status != "skipped" or gate.name not in judged]
            gated.append(replace(audit, gates=tuple(gates)))
        return gated

    def _judge(self, products: _Products) -> Iterator[Check]:
        trace = examine_trace(products.trace).trace if products.trace else None
        if self.require_change:
            yield _change(trace)
        if self.require_lower_loss:
            yield _lower_loss(trace)
        if self.min_trust:
            yield _trust(products.trust, self.min_trust)
        if self.c2st and products.posterior:
            yield self.c2st.judge(products.posterior)
        elif self.c2st:
            yield _unjudged("c2st", "posterior")


def _products(audit: Audit, scope: Scope) -> _Products:
    if audit.level is None:  # Nothing that it holds is established.
        return _Products()
    if audit.kind == "trace":
        return _Products(trace=audit.path)
    folder = audit.path / LOGS if audit.kind == "attempt" else audit.path
    if not (folder / RECEIPT_NAME).exists():
        samples = folder / SAMPLES
        return _Products(trace=trace_file(folder), posterior=samples if samples.is_file() else None)
    run = open_run(folder, scope)
    trace, posterior = trace_file(run.folder), run.folder / FILE_NAME
    return _Products(
        trace=trace if trace in run.outputs else None,
        trust=_worst_verdict(run.result),
        posterior=posterior if posterior in run.outputs else None,
    )


def _worst_verdict(result: JsonObject) -> str | None:
    """A run's verdict, or its overlays' if worse. A catalogue counts those of its posteriors instead."""
    counts = result.get("verdicts")
    if "trust" in result or not isinstance(counts, dict):
        counts = {result.get("trust"): 1, result.get("overlay_trust"): 1}
    return next((verdict for verdict in reversed(VERDICTS) if counts.get(verdict)), None)


def _unjudged(name: str, needed: str) -> Check:
    return Check(name, "skipped", f"The gate {name} cannot be judged without a valid {needed}.")


def _change(trace: Trace | None) -> Check:
    if trace is None:
        return _unjudged("change", "training trace")
    why = f"A changed optimizer state is required, but {trace.why_unchanged()}."
    return holds("change", trace.changed, why).comparing(True, bool(trace.changed))


def _lower_loss(trace: Trace | None) -> Check:
    if trace is None:
        return _unjudged("lower_loss", "training trace")
    worst = int((trace.losses.after - trace.losses.before).argmax())
    before, after = trace.losses.at(worst)
    why = f"A lower loss is required. The loss went from {before:.6g} to {after:.6g}"
    why += ", with no parameter moved." if trace.frozen else "."
    return holds("lower_loss", after < before and not trace.frozen, why).comparing(before, after)


def _trust(verdict: str | None, worst_accepted: str) -> Check:
    if not verdict:
        return _unjudged("trust", "trust verdict")
    accepted = VERDICTS[: VERDICTS.index(worst_accepted) + 1]
    why = f"The verdict is {verdict}, but must be {worst_accepted} or better."
    return holds("trust", verdict in accepted, why).comparing(worst_accepted, verdict)
