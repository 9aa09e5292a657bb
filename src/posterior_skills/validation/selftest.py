"""Known answers for the recovery validation skill."""

from collections.abc import Iterator
from pathlib import Path

from posterior_skills.approximation.operations import FIT
from posterior_skills.contract.checks import Check, equal
from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.io.jsonio import dump_json, read_json
from posterior_skills.validation.api import validate
from posterior_skills.validation.operations import VALIDATE


def self_test(folder: Path) -> Iterator[Check]:
    """An honest fit replays; a flipped flag and an invented result are each caught."""
    run = folder / "run"
    pairs = {"theta": [[-1.1], [1.2], [2.9], [5.0]], "x": [[-1], [0], [1], [2]]}
    call(FIT, simulations=pairs, observation=[0.5], model="affine", sample_count=50, out=run)
    yield equal("honest_run_replays", validate(run)["result"]["level"], "replayed")

    trace, lone_trace = read_json(run / "training_trace.json"), folder / "trace.json"
    lone_trace.write_bytes(dump_json(trace))
    yield equal("trace_alone_is_consistent", validate(lone_trace)["result"]["level"], "consistent")
    lone_trace.write_bytes(dump_json(trace | {"optimizer_state_changed": False}))
    codes = [error["code"] for error in validate(lone_trace)["errors"]]
    yield equal("flipped_flag_fails", codes, ["flag_matches_parameters"])

    receipt = read_json(run / RECEIPT_NAME)
    receipt["result"]["parameters"][0]["mean"] += 0.01
    (run / RECEIPT_NAME).write_bytes(dump_json(receipt))
    yield equal("invented_result_fails", validate(run)["ok"], False)

    yield refuses("file_not_found", VALIDATE, targets=[folder / "absent"])
