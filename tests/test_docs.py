"""Every `bash` and `python` block in the skills and the manual runs, and what they refer to exists."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from posterior_skills.bundle import BUNDLE, PACKAGE, SKILLS
from posterior_skills.contract.registry import skills

PAGES = sorted(
    [
        *BUNDLE.glob("*.md"),
        *BUNDLE.glob("docs/*.md"),
        *SKILLS.glob("*/*.md"),
        *SKILLS.glob("*/references/*.md"),
    ]
)
BLOCK = re.compile(r"^( *)```(bash|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(BUNDLE).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=name_of)
def test_the_examples_run(page, tmp_path):
    folder = SKILLS / page.relative_to(SKILLS).parts[0] if SKILLS in page.parents else SKILLS
    if folder == SKILLS:  # The manual's commands start from the checkout.
        for name in ("examples", "skills"):
            (tmp_path / name).symlink_to(BUNDLE / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for _, language, code in BLOCK.findall(text_of(page)):
        # The skills' own test files are run by pytest itself, and under plain Python once exported.
        code = re.sub(r"^python SKILL/tests/.*$", "", code, flags=re.MULTILINE)
        code = re.sub(r"\bSKILL/", f"{folder}/", code).replace("JOINING/", f"{SKILLS}/posterior-joining/")
        command = ["bash", "-ec", code] if language == "bash" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    )
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("name", skills())
def test_a_skill_is_short_and_its_evals_have_their_files(name):
    assert len(text_of(SKILLS / name / "SKILL.md").splitlines()) < 150
    evals = json.loads(text_of(SKILLS / name / "evals" / "evals.json"))
    assert (evals["skill_name"], len(evals["evals"]) >= 2) == (name, True)
    for task in evals["evals"]:
        assert task["assertions"]
        assert all((SKILLS / name / path).exists() for path in task["files"])


def test_every_code_is_documented():
    source = "".join(map(text_of, PACKAGE.rglob("*.py")))
    codes = set(re.findall(r'\b(?:\w+Error|Notice|doubtful|unreliable|finding)\(\s*"([a-z0-9_]+)",', source))
    manual = "".join(map(text_of, PAGES))
    assert len(codes) > 50
    assert sorted(code for code in codes if f"`{code}`" not in manual) == []


def test_the_marketplace_lists_every_skill():
    (plugin,) = json.loads(text_of(BUNDLE / ".claude-plugin" / "marketplace.json"))["plugins"]
    assert plugin["skills"] == [f"./skills/{name}" for name in skills()]
