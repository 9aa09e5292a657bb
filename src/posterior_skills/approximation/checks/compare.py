"""Checks of a past run of ``compare``."""

from collections.abc import Iterator
from dataclasses import replace

from posterior_skills.approximation.api.compare import run_compare
from posterior_skills.approximation.api.requests import CompareRequest
from posterior_skills.approximation.checks.claims import LEVEL, check_environment, check_json, check_warnings
from posterior_skills.contract.checks import Check, close
from posterior_skills.contract.receipts import Run

# In the classifier's accuracy, when another BLAS rounds its training. Chosen empirically.
TRAINING_NOISE = 0.01


def check_compare(run: Run) -> Iterator[Check]:
    """Compare again. Only the classifier's accuracy may differ, by its Monte Carlo error."""
    found, claimed_c2st = run_compare(CompareRequest(**run.request)), run.result["c2st"]
    yield close("c2st", claimed_c2st, found.c2st, atol=TRAINING_NOISE + 3 * found.c2st_error, level=LEVEL)
    yield check_json("result", run.result, replace(found, c2st=claimed_c2st).result)
    yield check_warnings(run.warnings, found.warnings)
    yield from check_environment(run.result["environment"])
