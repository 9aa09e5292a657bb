"""The two-sample figures that the SBI harness reports, worked out again from its two sets of samples."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.contract.checks import Check
from posterior_skills.contract.findings import Findings
from posterior_skills.errors import Notice, listing
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.harness.affine import SAMPLES
from posterior_skills.validation.harness.claims import metric_agrees, section
from posterior_skills.validation.traces.parameters import is_number

METRICS, REFERENCE = "posterior_metrics.json", "reference_posterior_samples.json"
_FOLDS = 5


def centroid_metrics(reference: Floats, draws: Floats) -> dict[str, float]:
    """The harness's own figures. It classifies by the nearer centroid, so it sees only a shifted mean."""
    variance = reference.var(axis=0, ddof=1)
    scale = np.sqrt(np.where(variance > 1e-12, variance, 1.0))
    count = min(len(reference), len(draws))
    both, folds = np.stack([reference[:count], draws[:count]]) / scale, np.arange(count) % _FOLDS
    correct = 0
    for fold in np.unique(folds):
        centres = both[:, folds != fold].mean(axis=1)
        to_reference, to_draws = (((both[:, folds == fold] - centre) ** 2).sum(axis=-1) for centre in centres)
        correct += int(((to_draws < to_reference) == [[False], [True]]).sum())
    accuracy = correct / (2 * count)
    return {
        "c2st_accuracy": accuracy,
        "c2st_distance_to_ideal": abs(accuracy - 0.5),
        "mmd2": float((((reference.mean(axis=0) - draws.mean(axis=0)) / scale) ** 2).sum()),
        "num_reference": len(reference),
        "num_approximate": len(draws),
    }


def check_sample_metrics(logs: Path, result: JsonObject, confirmed: set[str]) -> Findings:
    """Check the result's metrics against the logs, and name those that nothing has `confirmed`."""
    metrics = section(result, "metrics")
    logged = read_strict_json(logs / METRICS) if os.path.lexists(logs / METRICS) else {}
    for name in sorted(metrics.keys() & logged.keys()):
        if is_number(logged[name]):
            yield metric_agrees(name, metrics[name], [logged[name]], METRICS)
    # Only this classifier's report names its ideal; an accuracy from another cannot be recomputed.
    if "ideal_c2st_accuracy" in logged and all(os.path.lexists(logs / name) for name in (REFERENCE, SAMPLES)):
        reference, draws = (
            to_floats(read_strict_json(logs / name)["samples"], name) for name in (REFERENCE, SAMPLES)
        )
        require_shape(reference, (None, draws.shape[-1]), REFERENCE, "Both sets need the same parameters.")
        found = centroid_metrics(reference, draws)
        yield from _compared(logged, found, METRICS)
        yield from _compared(
            metrics | {"num_approximate": result.get("sample_count", len(draws))}, found, "the result"
        )
        confirmed = confirmed | found.keys()
    if unchecked := [name for name in metrics if name not in confirmed]:
        message = f"Nothing in the attempt can confirm the metrics {listing(unchecked, 5):.300}."
        yield Notice(
            "unchecked_metrics", message, "Take them as claims. --max-c2st measures the samples itself."
        )


def _compared(claims: JsonObject, found: dict[str, float], holder: str) -> Iterator[Check]:
    for name in (name for name in found if name in claims):
        yield metric_agrees(f"{name} in {holder}", claims[name], [found[name]], "recomputing it")
