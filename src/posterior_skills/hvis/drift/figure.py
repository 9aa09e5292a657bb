"""The picture of a stream's drift."""

from typing import TYPE_CHECKING

import numpy as np

from posterior_skills.figures import COLOURS, WARNING_COLOUR, new_figure
from posterior_skills.hvis.drift.history import DriftHistory
from posterior_skills.hvis.drift.sequential_test import ALARM_EVIDENCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_MARKED_ENTRIES = 60  # With more, the dots would hide the line.
_MAX_LINEAR_SCORE = 100  # Nats. Beyond this, a linear axis would flatten all the rest.


def drift_figure(history: DriftHistory, threshold_nats: float | None, title: str) -> "Figure":
    """The drift score, and below it the alarm's evidence, against the number of records seen."""
    figure = new_figure(8, 5.2)
    top, bottom = figure.subplots(2, sharex=True)
    seen, evidence = history.records_seen, history.evidence
    marker = "." if len(history) < _MAX_MARKED_ENTRIES else None

    top.plot(seen, history.score, color=COLOURS[0], marker=marker)
    top.axhline(0, color="0.6", linewidth=0.8)
    if threshold_nats is not None:
        top.axhline(threshold_nats, color=WARNING_COLOUR, linestyle="--", linewidth=1)
    if np.abs(history.score).max(initial=0) > _MAX_LINEAR_SCORE:
        top.set_yscale("symlog")
    top.set(ylabel="Drift score (nats)", title=title)

    alarming = evidence > ALARM_EVIDENCE
    highest = evidence.max(initial=1.2 * ALARM_EVIDENCE)
    bottom.plot(seen, evidence, color="0.25", marker=marker)
    bottom.plot(seen[alarming], evidence[alarming], ".", color=WARNING_COLOUR, label="alarm")
    bottom.axhline(ALARM_EVIDENCE, color=WARNING_COLOUR, linestyle="--", linewidth=1, label="threshold")
    bottom.set(xlabel="Records seen", ylabel="Evidence of drift", ylim=(0, 1.1 * highest))
    bottom.legend(frameon=False, loc="upper left")
    return figure
