import json
from dataclasses import replace

import pytest

from posterior_skills import validate
from posterior_skills.contract.findings import guarded
from posterior_skills.contract.registry import find_operation
from posterior_skills.validation.runs import recomputation, worker
from validation import scenarios


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """An honest run of every operation, moved since. A test must leave them as they are."""
    folder = tmp_path_factory.mktemp("runs")
    return scenarios.make(folder / "made", 3).rename(folder / "moved é here")


@pytest.fixture
def work(tmp_path):
    """A short pipeline, to damage."""
    return scenarios.make(tmp_path / "work", 0, ["join"])


@pytest.fixture
def validate_with(monkeypatch):
    """Validate a run as if its operation had these `parts` in place of its own, and in this process."""

    def run_here(task, name, level, seconds):
        return list(guarded(name, task(), level))

    def call(run, options=(), **parts):
        operation = find_operation(json.loads((run / "receipt.json").read_bytes())["operation"])
        monkeypatch.setattr(worker, "run", run_here)
        monkeypatch.setattr(recomputation, "find_operation", lambda name: replace(operation, **parts))
        return validate(run, **dict(options))

    return call
