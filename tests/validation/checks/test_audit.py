from pathlib import Path

import pytest

from posterior_skills.contract.checks import failed, passed, skipped
from posterior_skills.errors import Notice
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.checks.subjects import Subject

LOW, MIDDLE, HIGH = "consistent", "recomputed", "replayed"


def audit(*findings):
    return Audit.of(Subject(Path("run"), "run"), findings)


@pytest.mark.parametrize(
    ("passed_at", "skipped_at", "level"),
    [
        ([], [], None),
        ([LOW], [], LOW),
        ([LOW, MIDDLE, HIGH], [], HIGH),
        ([LOW, MIDDLE, HIGH], [HIGH], MIDDLE),
        ([LOW, MIDDLE, HIGH], [MIDDLE], LOW),
        ([LOW, MIDDLE, HIGH], [LOW], None),
    ],
)
def test_a_skipped_check_bars_its_level_and_all_above(passed_at, skipped_at, level):
    checks = [
        *(passed("a", "", each) for each in passed_at),
        *(skipped("b", "", each) for each in skipped_at),
    ]
    assert audit(*checks).level == level
    assert audit(*checks, failed("c", "", HIGH)).level is None


def test_the_reason_given_is_that_of_the_lowest_skipped_check():
    assert audit(skipped("a", "high", HIGH), skipped("b", "middle", MIDDLE)).why_no_higher() == "middle"


def test_a_trace_that_failed_is_not_called_valid():
    frozen = Notice("frozen_run", "", "")
    assert (audit(passed("a"), frozen).warnings, audit(failed("a", ""), frozen).warnings) == ((frozen,), ())
