"""The examples in 0.1.0's manual and skills run unchanged, and its Python names are where they were."""

import json
import os
import re
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

import posterior_skills

CHECKOUT = Path(__file__).resolve().parents[2]
SKILLS = CHECKOUT / "skills"
MANUAL = json.loads((Path(__file__).parent / "v0_1_0" / "manual.json").read_text(encoding="utf-8"))
BLOCK = re.compile(r"^( *)```(bash|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks_today(page):
    text = (CHECKOUT / page).read_text(encoding="utf-8") if (CHECKOUT / page).exists() else ""
    return [{"language": language, "code": code} for _, language, code in BLOCK.findall(text)]


@pytest.mark.parametrize("page", MANUAL["pages"])
def test_the_examples_run(page, tmp_path):
    if blocks_today(page) == MANUAL["pages"][page]:
        pytest.skip("The page still has these examples, and the tests of the manual run them.")
    folder = SKILLS / Path(page).parts[1] if page.startswith("skills/") else SKILLS
    if folder == SKILLS:  # The manual's commands start from the checkout.
        for name in ("examples", "skills"):
            (tmp_path / name).symlink_to(CHECKOUT / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in MANUAL["pages"][page]:
        # The skills' own test files are run by pytest itself.
        code = re.sub(r"^python SKILL/tests/.*$", "", block["code"], flags=re.MULTILINE)
        code = re.sub(r"\bSKILL/", f"{folder}/", code).replace("JOINING/", f"{SKILLS}/posterior-joining/")
        command = ["bash", "-ec", code] if block["language"] == "bash" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


def missing(module, names):
    return [name for name in names if not callable(getattr(module, name, None))]


def test_the_package_offers_every_name():
    assert missing(posterior_skills, MANUAL["package"]) == []


@pytest.mark.parametrize("script", MANUAL["scripts"])
def test_a_script_offers_every_name(script, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # A script puts the package's folder on it.
    spec = spec_from_file_location(Path(script).stem, CHECKOUT / script)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    assert missing(module, MANUAL["scripts"][script]) == []
