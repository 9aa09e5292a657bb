"""A reply as a person reads it."""

import json
import sys

from posterior_skills.cli.main import run
from posterior_skills.cli.terminal import render

GAUSSIAN = {"schema_version": 1, "kind": "gaussian", "axes": [{"name": "a"}], "mean": [1], "cov": [[4]]}


def test_a_terminal_gets_a_table_unless_it_asks_for_json(cli, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    run(["join", json.dumps(GAUSSIAN)])
    assert [line.split()[:5] for line in capsys.readouterr().out.splitlines()[3:5]] == [
        ["name", "space", "constraint", "mean", "std"],
        ["a", "linear", "1.0", "±", "2.0"],
    ]
    assert cli("join", GAUSSIAN, "--json").result == cli("--json", "join", GAUSSIAN).result
    run(["join", json.dumps(GAUSSIAN)], "posterior-joining")
    assert json.loads(capsys.readouterr().out)["ok"]


def test_a_name_cannot_steer_the_terminal(cli):
    assert "\x1b" not in render(cli("join", GAUSSIAN | {"axes": [{"name": "\x1b[2J"}]}).envelope)


def rendered(result, **rest):
    return render({"result": result, "files": {}, "warnings": [], "errors": []} | rest).splitlines()


def test_fields_are_lines_and_what_is_empty_is_left_out():
    result = {"n": 0, "none": None, "empty": [], "inner": {"range": [0.1234567, None]}}
    error = {"code": "bad", "message": "Cause.", "hint": "Fix."}
    assert rendered(result, files={"a": "out/a.json"}, errors=[error]) == [
        *("n: 0", "inner:", "  range: [0.123457, -]"),
        *("wrote out/a.json", "error (bad): Cause.", "  Fix."),
    ]


def test_a_large_table_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = rendered({"rows": [dict.fromkeys("abcde", "x" * 20)] * 70})
    assert lines[-2:] == [
        "  (a wider terminal, or --json, also shows d, e)",
        "  ... and 10 more; --json --full prints them all",
    ]
