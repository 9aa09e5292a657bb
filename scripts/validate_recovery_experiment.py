#!/usr/bin/env python3
"""The harness gate: validate_recovery_experiment.py ATTEMPT [--output FILE]. It exits 0 or 2."""

import runpy
import sys
from pathlib import Path

_HERE = Path(__file__).resolve()
main = runpy.run_path(str(_HERE.parents[1] / "skills" / "recovery-validation" / "scripts" / _HERE.name))[
    "main"
]

if __name__ == "__main__":
    sys.exit(main())
