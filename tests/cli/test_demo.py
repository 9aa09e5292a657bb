"""The ``demo`` command."""

from pathlib import Path

from posterior_skills.cli import demo
from posterior_skills.contract.registry import skills


def test_the_demo_runs_every_skill_and_says_what_it_wrote(cli):
    reply = cli("demo")
    steps = {step["step"] for step in reply.result["steps"]}
    assert all(steps & set(skill.operations) for skill in skills().values())
    assert reply.result["steps"][-1]["outcome"] == "level replayed"
    assert "demo-output/1-chain/corner.png" in reply.envelope["files"].values()
    assert all(Path(path).is_file() for path in reply.envelope["files"].values())
    assert cli("demo", "--out", "demo-output").error["code"] == "folder_in_use"


def test_a_step_that_fails_ends_the_demo_with_its_error(cli, monkeypatch):
    monkeypatch.setattr(demo, "_STEPS", ("summarize absent.txt", "validate ."))
    Path("demo-output").mkdir()
    reply = cli("demo")
    assert (reply.status, reply.error["code"]) == (2, "file_not_found")
    assert Path("demo-output-2", "inputs").is_dir()
