"""What every call promises: one JSON reply, an exit status, and all of its files or none."""

import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from posterior_skills.composition import operations
from posterior_skills.contract.receipts import read_receipt
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema

GAUSSIAN = {"schema_version": 1, "kind": "gaussian", "axes": [{"name": "a"}], "mean": [1], "cov": [[4]]}
DRAWS = {"kind": "samples", "axes": [{"name": "a"}], "samples": [[1], [2]]}


def tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (None, "file_not_found", "p.json does not exist"),
        ('{"kind": "gaussian",}', "malformed_json", "line 1, column 2"),
        ("", "malformed_json", "line 1, column 1"),
        ("[" * 100_000, "malformed_json", "nested too deeply"),
        ('{"mean": [1], "mean": [2]}', "malformed_json", "'mean' appears twice"),
        (GAUSSIAN | {"schema_version": 2}, "newer_format", "schema_version 2"),
        (GAUSSIAN | {"mean": [1, 2]}, "wrong_shape", "mean has shape (2,), not (1,)"),
        (GAUSSIAN | {"mean": [True]}, "not_numeric", "True"),
        (GAUSSIAN | {"cov": [[float("inf")]]}, "not_finite", "cov"),
        (GAUSSIAN | {"cov": [[10**400]]}, "not_finite", "cov"),
        (GAUSSIAN | {"samples": [[1]]}, "invalid_document", "samples"),
        (DRAWS | {"weight": [1, 3]}, "invalid_document", "'weight' was unexpected"),
        (DRAWS | {"weights": [1, -3]}, "invalid_weights", "Weight 1 is -3"),
        (DRAWS | {"samples": [[1], [2, 3]]}, "wrong_shape", "samples[1] has 2 entries"),
        (DRAWS | {"samples": [[1], [None]]}, "not_finite", "[1, 0]"),
        (DRAWS | {"samples": {"file": "absent.npy"}}, "file_not_found", "absent.npy"),
        (DRAWS | {"samples": {"file": "p.json"}}, "malformed_array_file", "npy"),
        (DRAWS | {"axes": [{"name": "a", "bounds": [0, 1.5]}]}, "outside_bounds", "Rows 1 "),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained_and_leaves_nothing(cli, content, code, cause):
    if content is not None:
        Path("p.json").write_text(content if isinstance(content, str) else json.dumps(content))
    before = tree()
    for command in (["summarize"], ["join"], ["adapt", "--to-gaussian"]):
        reply = cli(*command, "p.json", "--out", "new/run")
        assert (reply.status, reply.error["code"]) == (2, code)
        assert cause in reply.error["message"]
        assert reply.error["hint"]
    assert tree() == before


@pytest.mark.parametrize("name", ["mesure é 温度.JSON", "p.json.gz"])
def test_a_document_as_people_save_it_is_the_same_document(cli, name):
    content = json.dumps(GAUSSIAN, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert cli("join", name, "--out", "résultat").result == cli("join", GAUSSIAN).result
    assert cli("validate", "résultat").result["level"] == "replayed"


def test_the_receipt_holds_the_request_and_every_hash_and_can_move(cli):
    Path("project").mkdir()
    np.save("project/draws.npy", np.arange(20_000.0)[:, None])
    Path("project/p.json").write_text(json.dumps(DRAWS | {"samples": {"file": "draws.npy"}}))
    assert (
        cli("join", "project/p.json", "--out", "project/run").envelope["files"]["posterior"]
        == "project/run/posterior.json"
    )
    Path("project").rename("moved")
    receipt = read_receipt(Path("moved/run"))
    assert (receipt.request["seed"], receipt.request["posteriors"]) == (0, ["../p.json"])
    files = {**receipt.inputs, **receipt.outputs}
    assert sorted(path.name for path in files) == ["draws.npy", "p.json", "posterior.json", "samples.npy"]
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == sha256 for path, sha256 in files.items())
    np.save("moved/run/samples.npy", np.zeros((20_000, 1)))
    assert cli("summarize", "moved/run").error["code"] == "hash_mismatch"


def test_a_run_overwrites_neither_its_input_nor_the_receipt_of_it(cli):
    cli("join", GAUSSIAN, "--out", "run")
    Path("link").symlink_to("run")
    before = tree()
    assert cli("join", "run/posterior.json", "--out", "link").error["code"] == "output_is_input"
    assert cli("summarize", "--each", "run/posterior.json", "--out", "run").error["code"] == "output_is_input"
    assert {path: content for path, content in tree().items() if "journal" not in path.name} == before


def test_files_of_an_earlier_run_are_pointed_out(cli):
    cli("summarize", GAUSSIAN, "--out", "run")
    assert cli("join", GAUSSIAN, "--out", "run").warning_codes == ["stale_files"]


@pytest.mark.parametrize(
    ("failure", "status", "code"),
    [
        (OSError(28, "No space left"), 2, "unwritable_output"),
        (KeyboardInterrupt(), 3, "interrupted"),
        (MemoryError(), 3, "out_of_memory"),
        (ZeroDivisionError(), 3, "internal_error"),
    ],
)
def test_a_failure_while_writing_leaves_earlier_outputs_whole(cli, monkeypatch, failure, status, code):
    cli("summarize", GAUSSIAN, "--out", "run")
    before, real = tree(), Outputs.write

    def failing(self, name, *parts, **options):
        digest = real(self, name, *parts, **options)
        if name == "receipt.json":
            raise failure
        return digest

    monkeypatch.setattr(Outputs, "write", failing)
    for out in ("run", "new/run"):
        reply = cli("summarize", GAUSSIAN | {"mean": [5]}, "--out", out)
        assert (reply.status, reply.error["code"]) == (status, code)
    assert tree() == before


def test_an_output_folder_that_is_a_file_is_refused(cli):
    Path("taken").write_text("mine")
    assert cli("join", GAUSSIAN, "--out", "taken").error["code"] == "unwritable_output"
    assert Path("taken").read_text() == "mine"


def test_a_result_that_breaks_its_schema_is_never_printed(cli, monkeypatch):
    monkeypatch.setattr(operations, "describe", lambda *_: {"kind": "neither"})
    reply = cli("join", GAUSSIAN, "--out", "run")
    assert (reply.status, reply.envelope["result"], Path("run").exists()) == (3, {}, False)


@pytest.mark.parametrize("name", ["x{}", "温度" * 900 + "{}"])
def test_a_reply_stays_under_8_kb_and_says_so(cli, name):
    size = 300 if len(name) < 9 else 12
    wide = {
        "kind": "gaussian",
        "axes": [{"name": name.format(i)} for i in range(size)],
        "mean": [0] * size,
        "cov": np.eye(size).tolist(),
    }
    Path("wide.json").write_text(json.dumps(wide))
    for command in ("summarize", "join"):
        reply = cli(command, "wide.json", "--out", command)
        assert len(json.dumps(reply.envelope)) < 8000
        assert reply.warning_codes[-1] == "truncated"
        check_schema(reply.result, f"{command}.output", "the shortened result")
    assert len(cli("join", "wide.json", "--full").result["axes"]) == size
    assert len(read_receipt(Path("join")).result["axes"]) == size
