"""Each way of installing, tried outside the checkout. Run these with `scripts/test -m installation`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from posterior_skills.bundle import BUNDLE
from posterior_skills.contract.registry import skills

pytestmark = [pytest.mark.installation, pytest.mark.xdist_group("installation")]
UV = (sys.executable, "-m", "uv", "--quiet")


def call(*command, cwd, **variables):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHONPATH"))
    }
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | variables,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def environment_with(folder, *requirements):
    call(*UV, "venv", "--python", sys.executable, folder, cwd=folder.parent)
    call(*UV, "pip", "install", "--compile-bytecode", "--python", folder, *requirements, cwd=folder.parent)
    return folder / "bin"


def assert_demo_runs(programs, folder):
    steps = json.loads(call(programs / "posterior-skills", "demo", cwd=folder))["result"]["steps"]
    assert steps[-1]["outcome"] == "level replayed"


def assert_joins(script, folder, *launch):
    examples = script.parents[1] / "examples"
    reply = call(*launch, script, "join", examples / "source.json", examples / "onset.json", cwd=folder)
    assert json.loads(reply)["result"]["cov"][3] == [0, 0, 0, 3600]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("installation")


@pytest.fixture(scope="module")
def clone(home):
    """What is committed."""
    call("git", "clone", "--quiet", BUNDLE, home / "clone", cwd=home)
    return home / "clone"


@pytest.fixture(scope="module")
def wheel(clone, home):
    """Built from the source distribution, so that both are tried."""
    call(*UV, "build", "--python", sys.executable, "--out-dir", home / "dist", clone, cwd=home)
    return next((home / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, home):
    return environment_with(home / "from-wheel", wheel)


@pytest.fixture(scope="module")
def exported(installed, home):
    call(installed / "posterior-skills", "install", "--to", home / "exported", cwd=home)
    return home / "exported"


def test_the_wheel_is_typed_and_runs_the_demo(wheel, installed, tmp_path):
    assert "posterior_skills/py.typed" in zipfile.ZipFile(wheel).namelist()
    assert_demo_runs(installed, tmp_path)


@pytest.mark.parametrize("skill", skills().values(), ids=skills())
def test_an_exported_skill_works_alone_with_only_its_own_dependencies(skill, exported, tmp_path):
    folder = shutil.copytree(exported / skill.name, tmp_path / skill.name)
    script = f"scripts/{skill.script}.py"
    header = re.search(r"# /// script\n(.*?)# ///", (folder / script).read_text(), re.DOTALL)[1]
    python = (
        environment_with(tmp_path / "venv", *tomllib.loads(header.replace("# ", ""))["dependencies"])
        / "python"
    )
    assert (
        call(python, "-c", "import importlib.util as u; print(u.find_spec('posterior_skills'))", cwd=folder)
        == "None\n"
    )
    assert json.loads(call(python, script, "self-test", cwd=folder))["result"]["passed"] > 2
    call(python, f"tests/test_{skill.script}.py", cwd=folder)


def test_pip_installs_from_git(clone, tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "venv", cwd=tmp_path)
    call(tmp_path / "venv/bin/pip", "install", "--quiet", f"git+{clone.as_uri()}", cwd=tmp_path)
    assert_demo_runs(tmp_path / "venv/bin", tmp_path)


def test_uv_runs_a_launcher(clone, tmp_path):
    script = clone / "skills/posterior-joining/scripts/posterior_joining.py"
    assert_joins(script, tmp_path, *UV, "run", "--python", sys._base_executable)


@pytest.mark.skipif(not shutil.which("npx"), reason="Node.js is not installed")
def test_npx_skills_adds_working_skills(clone, tmp_path):
    choices = ("--skill", "*", "--agent", "claude-code", "--yes")
    call(
        "npx",
        "--yes",
        "skills",
        "add",
        clone,
        *choices,
        cwd=tmp_path,
        DISABLE_TELEMETRY="1",
        DO_NOT_TRACK="1",
    )
    added = tmp_path / ".claude" / "skills"
    assert sorted(path.name for path in added.iterdir()) == list(skills())
    script = added / "posterior-joining/scripts/posterior_joining.py"
    assert_joins(script, tmp_path, *UV, "run", "--python", sys._base_executable)


def test_the_readmes_first_command_works_in_a_fresh_clone(clone):
    assert json.loads(call("scripts/run", "demo", cwd=clone))["ok"]


def test_the_tests_pass_on_the_lowest_declared_versions(clone, tmp_path):
    programs = environment_with(
        tmp_path / "venv", "--resolution", "lowest-direct", "--editable", f"{clone}[test]"
    )
    assert call(programs / "python", "-c", "import numpy; print(numpy.__version__)", cwd=tmp_path).startswith(
        "2.0."
    )
    call(programs / "python", "-m", "pytest", "-q", "-x", "--numprocesses", "2", cwd=clone)
