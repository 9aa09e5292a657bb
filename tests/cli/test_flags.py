"""Commands, flags and requests."""

import io
import json
import sys
from pathlib import Path

import pytest

from posterior_skills.cli.main import run
from posterior_skills.contract.registry import load, skills
from posterior_skills.io.schemas import check_schema
from posterior_skills.version import __version__

DRAWS = {"kind": "samples", "axes": [{"name": "a"}], "samples": [[1], [2]]}
OPERATIONS = [(skill, load(place)) for skill in skills().values() for place in skill.operations.values()]


@pytest.mark.parametrize(("skill", "operation"), OPERATIONS, ids=[each.name for _, each in OPERATIONS])
def test_each_operation_has_help_and_refuses_an_empty_request(cli, capsys, skill, operation):
    assert run([operation.name, "--help"], skill.name) == 0
    assert "--request" in capsys.readouterr().out
    reply = cli(*filter(None, [skill.group, operation.name]))
    check_schema(reply.envelope, "envelope", "the reply")
    assert (reply.status, reply.envelope["operation"], reply.error["code"]) == (
        2,
        operation.name,
        "invalid_request",
    )


@pytest.mark.parametrize(
    "arguments", [[], ["sumarize"], ["join", "--sed", "1"], ["join", "--seed", "x"], ["install"]]
)
def test_a_usage_error_is_json_too(cli, arguments):
    reply = cli(*arguments)
    assert (reply.status, reply.error["code"]) == (2, "usage")


def test_flags_a_file_and_standard_input_are_one_request(cli, monkeypatch):
    request = json.dumps({"posteriors": [DRAWS], "sample_count": 7.0, "seed": 1})
    Path("request.json").write_text("\ufeff" + request)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(request.encode())))
    by_flags = cli("join", DRAWS, "--sample-count", 7, "--seed", 1)
    assert by_flags == cli("join", "--request", "request.json") == cli("join", "--request", "-")
    assert cli("join", "--request", "request.json", "--sample-count", 9).result["n_samples"] == 9


def test_the_version_is_plain_text(capsys):
    assert (run(["--version"]), capsys.readouterr().out) == (0, f"{__version__}\n")


def test_a_script_offers_only_its_own_skill(capsys):
    assert run(["validate", "."], "posterior-joining") == 2
    assert "'join', " in json.loads(capsys.readouterr().out)["errors"][0]["hint"]
