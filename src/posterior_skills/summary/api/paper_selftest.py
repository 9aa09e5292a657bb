"""Known answers for the table of several runs, and for the figures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call
from posterior_skills.io.jsonio import dump_json
from posterior_skills.summary.operations import SUMMARIZE


def paper_test(folder: Path) -> Iterator[Check]:
    """The central 68% of N(m, s²) is m ± 0.9945 s, and two chains that do not overlap share no ranks."""
    from posterior_skills.summary.plots.histograms import rank_shares

    first = {"kind": "gaussian", "axes": [{"name": "h"}], "mean": [70], "cov": [[4]]}
    second = folder / "second.json"
    second.write_bytes(dump_json(first | {"mean": [60], "cov": [[9]], "trust": "unreliable"}))
    call(SUMMARIZE, files=[first], overlay=[second], labels=["A", "B"], table=True, out=folder / "paper")
    header, _, row = (folder / "paper" / "table.md").read_text(encoding="utf-8").splitlines()[:3]
    yield equal("table_marks_the_verdict", header, "| Parameter | A | B **(unreliable)** |")
    yield equal("table_states_each_run", row, "| h | 70.0 ± 2.0 | 60.0 ± 3.0 |")
    yield close("ranks", rank_shares(np.arange(8.0), None, np.arange(8) // 4, bins=2), np.eye(2), atol=1e-12)
