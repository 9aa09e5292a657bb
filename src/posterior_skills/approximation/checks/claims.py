"""Comparing what a run claims with what is found again."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_format.parts import NamedArrays
from posterior_skills.approximation.report import environment
from posterior_skills.contract.checks import Check, close, failed, passed, skipped
from posterior_skills.contract.comparison import Tolerance, agrees
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain

LEVEL = "recomputed"
# Figures that pass through float32, or that count simulations, of which rounding can move a few.
ROUGH_FIELDS = {
    "coverage": 0.006,
    "rank_distance": 0.011,
    "information_nats": 0.0025,
    "information_error": 0.0025,
    "p_value": 0.003,
    "isolation": 5e-5,
}


def check_json(name: str, claimed: Any, found: Any, by_field: Mapping[str, float] = ROUGH_FIELDS) -> Check:
    """Compare two JSON values, but for the machine that they record and the figures in their messages."""
    tolerance = Tolerance(by_field=by_field, ignored=("environment",), figures_in_messages=False)
    return agrees(name, plain(claimed), plain(found), tolerance, LEVEL)


def check_warnings(claimed: Sequence[Notice], found: Sequence[Notice]) -> Check:
    """Compare two lists of warnings."""
    return check_json(
        "warnings", [notice._asdict() for notice in claimed], [notice._asdict() for notice in found]
    )


def check_arrays(name: str, claimed: NamedArrays, found: NamedArrays, share: float) -> Check:
    """Compare arrays by name, each to within a share of its largest entry."""
    if claimed.keys() != found.keys():
        return failed(name, f"{name} does not hold the arrays that it should.", LEVEL)
    for key, array in found.items():
        values = array.astype(float)
        allowed = share * np.abs(values[np.isfinite(values)]).max(initial=0)
        check = close(f"{name}[{key}]", claimed[key].astype(float), values, rtol=0, atol=allowed, level=LEVEL)
        if check.status == "failed":
            return check._replace(name=name)
    return passed(name, level=LEVEL)


def check_environment(recorded: JsonObject) -> Iterator[Check]:
    """Stop a replay that could not match."""
    if differing := [key for key, value in environment().items() if recorded.get(key) != value]:
        why = f"The run was made with another {' and '.join(differing)}, so it cannot be repeated here."
        yield skipped("replay", why, "replayed")
