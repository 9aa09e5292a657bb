"""Running an operation: check the request, compute, check the result, then write everything or nothing."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import RECEIPT_NAME, Run, earlier_outputs, receipt_json
from posterior_skills.contract.reply import DONE, FAILED, Reply
from posterior_skills.contract.requests import output_fields, resolve_request
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.files import recording
from posterior_skills.io.jsonio import plain
from posterior_skills.io.outputs import staged
from posterior_skills.io.schemas import check_schema
from posterior_skills.version import __version__


def execute(operation: AnyOperation, request: Any, protected: Iterable[Path] = ()) -> Reply:
    """Run an operation on a request. Bad input raises a `SkillError`, and leaves no file behind.

    `protected` names further files that may not be overwritten, such as the one that held the request.
    """
    fields = resolve_request(request, operation.input_schema)
    folder = Path(fields["out"]) if "out" in fields else None
    writes_files = bool(fields.keys() & output_fields(operation.input_schema))
    typed_request = operation.request_type(**fields)
    with operation.lock(typed_request):
        # Hashing the inputs takes time, and serves only the receipt and the guard against overwriting them.
        with recording() if writes_files else nullcontext(dict[Path, str]()) as inputs:
            outcome = operation.compute(typed_request)
        result, warnings = _checked_result(operation, outcome.result), outcome.warnings
        fields |= outcome.resolved
        with staged(folder, [*inputs, *protected]) as outputs:
            operation.write(outcome.product, operation.request_type(**fields), outputs)
            if folder is not None:
                run = Run(
                    folder, operation.name, __version__, fields, inputs, outputs.hashes(), result, warnings
                )
                outputs.json(RECEIPT_NAME, receipt_json(run, operation.input_schema), key="receipt")
                warnings += _check_earlier_run(folder, inputs, run.outputs)
    status = FAILED if outcome.errors else DONE
    return Reply(operation.name, status, result, outputs.files, warnings, outcome.errors)


def _checked_result(operation: AnyOperation, result: JsonObject) -> JsonObject:
    """The result in JSON's own types. One that breaks its schema is our fault, and not bad input."""
    checked: JsonObject = plain(result)
    try:
        check_schema(checked, operation.output_schema, "The result")
    except InputError as error:
        raise RuntimeError(error.message) from None
    return checked


def _check_earlier_run(
    folder: Path, inputs: Collection[Path], outputs: Collection[Path]
) -> tuple[Notice, ...]:
    """Refuse to replace the receipt of the run that made an input, and warn of files left behind."""
    earlier = earlier_outputs(folder)
    if any(path in inputs for path in earlier):
        message = f"{folder} holds the run that made this run's input, and its receipt."
        raise InputError("output_is_input", message, "Choose another output folder.")
    stale = [path.name for path in earlier if path not in outputs and path.exists()]
    if not stale:
        return ()
    message = f"{listing(stale)} in {folder} came from an earlier run, not from this one."
    return (Notice("stale_files", message, "Ignore or delete them, or give each run a folder of its own."),)
