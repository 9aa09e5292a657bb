"""What moved, from the indicators that have alarmed."""

from typing import NamedTuple

import numpy as np

from posterior_skills.hvis.drift.indicators import IndicatorKind
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.drift.sequential_test import ALARM_EVIDENCE
from posterior_skills.hvis.model.mixture import FieldMixture

_MIN_RESIDUAL_EVIDENCE = 0.5  # As a share of the strongest field's. Chosen empirically.


class DriftFinding(NamedTuple):
    """Something that moved.

    Attributes
    ----------
    kind
        "value", "category", "missing" or "residual" for a field; "component"; or "density".
    subject
        The field's name, or the component's number.
    trait
        The indicator that was counted, in words, such as "valve is 'closed'".
    expected, observed, window
        Its share of the reference, and its share of `window` records in a row.
    evidence
        −log p over the alarm's critical value.
    ongoing
        Whether the latest test still shows it.
    """

    kind: str
    subject: str
    trait: str
    expected: float
    observed: float
    window: int
    evidence: float
    ongoing: bool

    @property
    def is_about_a_field(self) -> bool:
        """Whether `subject` names a field."""
        return self.kind not in (IndicatorKind.COMPONENT, IndicatorKind.DENSITY)


def drift_findings(
    monitor: DriftMonitor, reference: DriftReference, model: FieldMixture
) -> list[DriftFinding]:
    """The strongest finding about each subject, strongest first.

    When one field moves, records change component, and the residuals of other fields move with them. So a
    residual is reported only if its evidence is comparable with the strongest field's.
    """
    evidence = monitor.peak.evidence
    alarmed = np.flatnonzero(evidence > ALARM_EVIDENCE)
    strongest_first = alarmed[np.argsort(-evidence[alarmed], kind="stable")]
    candidates = [_finding(index, monitor, reference, model) for index in strongest_first.tolist()]
    strongest_field = max((found.evidence for found in candidates if found.is_about_a_field), default=0.0)
    by_subject: dict[tuple[bool, str], DriftFinding] = {}
    for found in candidates:
        if found.kind == IndicatorKind.RESIDUAL and found.evidence < _MIN_RESIDUAL_EVIDENCE * strongest_field:
            continue
        key = found.is_about_a_field, found.subject  # A field may be called "0" or "log_density".
        strongest = by_subject.setdefault(key, found)
        if found.ongoing:
            by_subject[key] = strongest._replace(ongoing=True)
    return list(by_subject.values())


def _finding(
    index: int, monitor: DriftMonitor, reference: DriftReference, model: FieldMixture
) -> DriftFinding:
    description = reference.indicators.describe(index, model)
    reference_count = (reference.min_counts[index] + reference.max_counts[index]) / 2
    return DriftFinding(
        kind=description.kind.value,
        subject=description.subject,
        trait=description.condition,
        expected=float(reference_count / len(reference.records)),
        observed=float(monitor.peak.share[index]),
        window=int(monitor.peak.length[index]),
        evidence=float(monitor.peak.evidence[index]),
        ongoing=bool(monitor.latest_evidence[index] > ALARM_EVIDENCE),
    )
