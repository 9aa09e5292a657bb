"""Write what follows from the declared skills: SKILL_INDEX.md, the API's stub, launchers and links."""

import re
import string
import sys
import tomllib
from pathlib import Path

import click
import yaml

from posterior_skills.contract.registry import Skill, exports, load, skills
from posterior_skills.io.schemas import load_schema

ROOT = Path(__file__).resolve().parents[1]
STUB = ROOT / "src" / "posterior_skills" / "__init__.pyi"
# Every skill loads posteriors and tables, which may be FITS, HDF5 or Parquet, or have YAML beside them.
ALWAYS_NEEDED = (
    "astropy",
    "click",
    "h5py",
    "jsonschema",
    "jsonschema-rs",
    "numpy",
    "orjson",
    "pyarrow",
    "pyyaml",
    "threadpoolctl",
)
LINKS = {"scripts/posterior_skills": "../../../src/posterior_skills", "schemas": "../../schemas"}


def launcher(skill: Skill) -> str:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    by_name = {re.split(r"[<>=]", requirement)[0]: requirement for requirement in declared}
    lines = (f'#     "{by_name[name]}",' for name in sorted({*ALWAYS_NEEDED, *skill.requires}))
    template = string.Template((ROOT / "scripts" / "launcher.template").read_text())
    return template.substitute(name=skill.name, dependencies="\n".join(lines))


def index_section(skill: Skill) -> str:
    front = (ROOT / "skills" / skill.name / "SKILL.md").read_text(encoding="utf-8").split("---")[1]
    rows = "".join(
        f"| `{name}` | {load_schema(load(place).input_schema)['description']} |\n"
        for name, place in skill.operations.items()
    )
    return (
        f"## [{skill.name}](skills/{skill.name}/SKILL.md)\n\n{yaml.safe_load(front)['description']}\n\n"
        f"Script: `skills/{skill.name}/scripts/{skill.script}.py`\n\n"
        f"| Operation | What it does |\n|---|---|\n{rows}"
    )


def index() -> str:
    head = "# Skills\n\nWritten by `scripts/generate.py`. Every script also has `self-test` and `schema`.\n"
    return "\n".join([head, *map(index_section, skills().values())])


def stub() -> str:
    """The package loads its API lazily, which type checkers cannot follow."""
    places = sorted(place.split(":") for place in exports().values())
    lines = "".join(f"from posterior_skills.{module} import {name} as {name}\n" for module, name in places)
    return f"# Written by scripts/generate.py.\n{lines}\n__version__: str\n"


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if anything is out of date.")
def main(names: tuple[str, ...], check: bool) -> None:
    chosen = [skills()[name] for name in names or skills()]
    files = {
        ROOT / "skills" / skill.name / "scripts" / f"{skill.script}.py": launcher(skill) for skill in chosen
    }
    files |= {} if names else {ROOT / "SKILL_INDEX.md": index(), STUB: stub()}
    links = {
        ROOT / "skills" / skill.name / link: target for skill in chosen for link, target in LINKS.items()
    }
    stale = [path for path, text in files.items() if not path.exists() or path.read_bytes() != text.encode()]
    stale += [
        path for path, target in links.items() if not path.is_symlink() or path.readlink() != Path(target)
    ]
    if check and stale:
        sys.exit(f"Out of date: {', '.join(map(str, stale))}. Run scripts/generate.py.")
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if path in links:
            path.symlink_to(links[path])
        else:
            path.write_bytes(files[path].encode())
            path.chmod(0o755 if path.suffix == ".py" else 0o644)


if __name__ == "__main__":
    main()
