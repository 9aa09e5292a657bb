#!/usr/bin/env python3
"""The harness gate: validate_recovery_experiment.py ATTEMPT [--output FILE]. It exits 0 or 2."""

import json
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> int:
    """Print the verdict on an attempt, and return the exit status."""
    runpy.run_path(str(Path(__file__).resolve().with_name("recovery_validation.py")))  # It finds the package.
    try:
        from posterior_skills.cli import gate
    except ImportError as error:
        cause = f"missing_dependency: {error}. Install the packages in the header of recovery_validation.py."
        empty = {"attempt_dir": "", "present": [], "warnings": []}
        print(json.dumps({"schema_version": 1, "ok": False, **empty, "errors": [cause]}))
        return 2
    return gate.main(argv)


if __name__ == "__main__":
    sys.exit(main())
