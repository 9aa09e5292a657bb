import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest


class Reply(NamedTuple):
    status: int
    envelope: dict

    @property
    def result(self):
        assert self.envelope["ok"], self.envelope["errors"]
        return self.envelope["result"]

    @property
    def error(self):
        assert not self.envelope["ok"]
        return self.envelope["errors"][0]

    @property
    def warning_codes(self):
        return [warning["code"] for warning in self.envelope["warnings"]]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside chains and simulations."""
    folder = os.environ.get("POSTERIOR_SKILLS_DATA")
    if not folder:
        pytest.skip("POSTERIOR_SKILLS_DATA is not set")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Call `posterior-skills` in this process, from a fresh folder. Dicts and lists are passed as JSON."""
    from posterior_skills.cli.main import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([json.dumps(item) if isinstance(item, dict | list) else str(item) for item in arguments])
        printed = capsys.readouterr().out
        return Reply(status, json.loads(printed, parse_constant=pytest.fail))

    return call
