#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "astropy>=6.1",
#     "click>=8.1",
#     "h5py>=3.11",
#     "jsonschema>=4.18",
#     "jsonschema-rs>=0.37",
#     "numpy>=2.0",
#     "orjson>=3.10",
#     "pint>=0.24.4",
#     "pyarrow>=16",
#     "pyyaml>=6.0.1",
#     "scipy>=1.13",
#     "threadpoolctl>=3.5",
# ]
# ///
"""The posterior-joining skill: run it with --help, or import it for its Python API."""

import gc
import json
import sys
from pathlib import Path

SKILL = "posterior-joining"
_HERE = Path(__file__).resolve().parent

# The package lies beside this file, else in the checkout's src/, else it is installed.
for _folder in (_HERE, _HERE.parent.parent.parent / "src"):
    if (_folder / "posterior_skills" / "__init__.py").is_file():
        sys.path.insert(0, str(_folder))
        break


def __getattr__(name: str) -> object:
    from posterior_skills.contract.registry import exported

    return exported(name, SKILL)


def _main() -> None:
    gc.disable()  # Imports make little garbage, and searching for it slows every call.
    try:
        if sys.version_info < (3, 11):  # noqa: UP036
            raise ImportError("it needs Python 3.11 or later")
        from posterior_skills.cli.main import main
    except ImportError as error:
        hint = "Run this script with `uv run`, or install the dependencies in its header."
        if error.name == "posterior_skills":
            hint = "Export the skill again with `posterior-skills install`, or copy it with `cp -rL`."
        problem = {"code": "missing_dependency", "message": f"The skill cannot start: {error}.", "hint": hint}
        empty = {"operation": None, "result": {}, "files": {}, "warnings": []}
        print(json.dumps({"schema_version": 1, "ok": False, **empty, "errors": [problem]}))
        sys.exit(3)
    gc.freeze()
    gc.enable()
    main(SKILL)


if __name__ == "__main__":
    _main()
