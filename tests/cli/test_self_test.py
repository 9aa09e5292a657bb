"""The ``self-test`` command."""

import json

import pytest

from posterior_skills.cli.main import run
from posterior_skills.contract.checks import equal


def right(folder):
    yield equal("sum", 1 + 1, 2)


def wrong(folder):
    yield equal("sum", 1 + 1, 3)


def crashing(folder):
    raise ZeroDivisionError


def incomplete(folder):
    raise ModuleNotFoundError("No module named 'h5py'", name="h5py")


@pytest.mark.parametrize(
    ("self_test", "status", "codes"),
    [
        (right, 0, []),
        (wrong, 1, ["self_test_failed"]),
        (crashing, 1, ["self_test_failed"]),
        (incomplete, 3, ["missing_dependency"]),
    ],
)
def test_only_right_answers_pass(capsys, monkeypatch, self_test, status, codes):
    monkeypatch.setattr("posterior_skills.validation.selftest.self_test", self_test)
    assert run(["self-test"], "recovery-validation") == status
    assert [error["code"] for error in json.loads(capsys.readouterr().out)["errors"]] == codes
