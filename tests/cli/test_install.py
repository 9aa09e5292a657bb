"""`install`, and the launcher's ways of finding the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from posterior_skills.bundle import PACKAGE, SCHEMAS, SKILLS

NAME, SCRIPT = "posterior-joining", "scripts/posterior_joining.py"


def package_used_by(folder):
    program = (
        f"import sys; sys.path.insert(0, '{folder}/scripts'); import posterior_joining as skill; "
        "skill.AxisSpec"
    )
    program += "; print(sys.modules['posterior_skills'].__file__)"
    return Path(subprocess.check_output([sys.executable, "-c", program], text=True).strip()).parent


def test_an_export_is_real_files_and_uses_its_own_package(cli):
    assert cli("install", NAME, "--to", "out").result["installed"] == [NAME]
    assert [path.name for path in Path("out").iterdir()] == [NAME]
    assert not [path for path in Path("out").rglob("*") if path.is_symlink()]
    assert (
        package_used_by(f"out/{NAME}").resolve() == Path("out", NAME, "scripts", "posterior_skills").resolve()
    )


def test_installing_again_is_safe_and_spares_what_is_not_ours(cli):
    assert cli("install", NAME, "--to", "out").result == cli("install", NAME, "--to", "out").result
    Path("out", NAME, "notes.txt").write_text("mine")
    assert "notes.txt" in cli("install", NAME, "--to", "out").error["message"]
    Path("other", NAME).mkdir(parents=True)
    assert cli("install", "--to", "other").error["code"] == "folder_in_use"
    assert [path.name for path in Path("other").rglob("*")] == [NAME]
    assert Path("out", NAME, "notes.txt").read_text() == "mine"


def test_a_checkout_whose_links_were_dropped_uses_its_source(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "src" / "posterior_skills")
    shutil.copytree(SCHEMAS, tmp_path / "schemas")
    shutil.copytree(
        SKILLS / NAME,
        tmp_path / "skills" / NAME,
        ignore=shutil.ignore_patterns("posterior_skills", "schemas"),
    )
    (tmp_path / "skills" / NAME / "scripts" / "posterior_skills").write_text("../../../src/posterior_skills")
    assert package_used_by(tmp_path / "skills" / NAME) == tmp_path.resolve() / "src" / "posterior_skills"


def test_a_launcher_without_the_package_or_a_dependency_says_so_in_json(cli):
    cli("install", NAME, "--to", ".")
    for missing in ("click", "posterior_skills"):
        done = subprocess.run(
            [sys.executable, "-S", "-E", f"{NAME}/{SCRIPT}", "self-test"], capture_output=True, check=False
        )
        (error,) = json.loads(done.stdout)["errors"]
        assert (done.returncode, error["code"], missing in error["message"]) == (
            3,
            "missing_dependency",
            True,
        )
        shutil.rmtree(f"{NAME}/scripts/posterior_skills", ignore_errors=True)
