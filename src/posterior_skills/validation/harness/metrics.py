"""Whether the metrics in an attempt's result are those in its logs, and follow from its samples."""

import os
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.contract.checks import Check
from posterior_skills.contract.findings import Findings
from posterior_skills.errors import Notice, listing
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.harness.centroids import centroid_metrics
from posterior_skills.validation.harness.claims import check_metric
from posterior_skills.validation.harness.layout import METRICS, REFERENCE_SAMPLES, SAMPLES, section
from posterior_skills.validation.traces.parameters import is_number


def check_sample_metrics(logs: Path, result: JsonObject, confirmed: Set[str]) -> Findings:
    """Check the result's metrics, and warn of those that nothing here or earlier has `confirmed`."""
    metrics = section(result, "metrics")
    logged = read_strict_json(logs / METRICS) if os.path.lexists(logs / METRICS) else {}
    for name in sorted(metrics.keys() & logged.keys()):
        if is_number(logged[name]):
            yield check_metric(name, metrics[name], [logged[name]], METRICS)
    recomputed = _recompute(logs, logged)
    if recomputed:
        sample_count = result.get("sample_count", recomputed["num_approximate"])
        yield from _compare(logged, recomputed, METRICS)
        yield from _compare(metrics | {"num_approximate": sample_count}, recomputed, "the result")
    if unchecked := [name for name in metrics if name not in confirmed and name not in recomputed]:
        message = f"Nothing in the attempt can confirm the metrics {listing(unchecked, 5):.300}."
        hint = "Take them as claims. --max-c2st measures the samples itself."
        yield Notice("unchecked_metrics", message, hint)


def _recompute(logs: Path, logged: JsonObject) -> dict[str, float]:
    """The metrics that the samples give; none unless they are the SBI harness's and both sets are there."""
    # Only that harness logs its ideal. An accuracy from another classifier cannot be recomputed.
    if "ideal_c2st_accuracy" not in logged:
        return {}
    if not (os.path.lexists(logs / REFERENCE_SAMPLES) and os.path.lexists(logs / SAMPLES)):
        return {}
    reference = to_floats(read_strict_json(logs / REFERENCE_SAMPLES)["samples"], REFERENCE_SAMPLES)
    draws = to_floats(read_strict_json(logs / SAMPLES)["samples"], SAMPLES)
    require_shape(
        reference, (None, draws.shape[-1]), REFERENCE_SAMPLES, "Both sets need the same parameters."
    )
    return centroid_metrics(reference, draws)


def _compare(claims: JsonObject, recomputed: Mapping[str, float], source: str) -> Iterator[Check]:
    for name, value in recomputed.items():
        if name in claims:
            yield check_metric(f"{name} in {source}", claims[name], [value], "recomputing it")
