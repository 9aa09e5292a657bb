"""The ``export`` operation."""

from collections.abc import Iterable

from posterior_skills.composition.api.exporting import ExportRequest, plan_export, stage_export
from posterior_skills.composition.export.plan import ExportPlan
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.io.outputs import Outputs


def _compute(request: ExportRequest) -> Outcome[ExportPlan]:
    plan, result = plan_export(request)
    return Outcome(result, plan, plan.notices)


def _write(plan: ExportPlan, request: ExportRequest, outputs: Outputs) -> None:
    stage_export(plan, outputs)


def _checks(run: Run) -> Iterable[Check]:
    from posterior_skills.composition.api.export_checks import check_export

    return check_export(run)


EXPORT = Operation("export", ExportRequest, _compute, _write, _checks)
