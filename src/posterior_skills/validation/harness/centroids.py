"""The two-sample figures of the SBI harness, as it defines them. They see only a shifted mean."""

import numpy as np

from posterior_skills.aliases import Booleans, Floats

# The harness's own settings.
_FOLDS = 5
_MIN_VARIANCE = 1e-12


def centroid_metrics(reference: Floats, draws: Floats) -> dict[str, float]:
    """The figures for two sets of draws, under the harness's names. Its MMD has a linear kernel."""
    variance = reference.var(axis=0, ddof=1)
    scale = np.sqrt(np.where(variance > _MIN_VARIANCE, variance, 1.0))
    count = min(len(reference), len(draws))
    accuracy = _nearest_centroid_accuracy(reference[:count] / scale, draws[:count] / scale)
    shift = (reference.mean(axis=0) - draws.mean(axis=0)) / scale
    return {
        "c2st_accuracy": accuracy,
        "c2st_distance_to_ideal": abs(accuracy - 0.5),
        "mmd2": float((shift**2).sum()),
        "num_reference": len(reference),
        "num_approximate": len(draws),
    }


def _nearest_centroid_accuracy(reference: Floats, draws: Floats) -> float:
    """The cross-validated accuracy on two sets of equal size. A tie goes to the reference."""
    folds = np.arange(len(reference)) % _FOLDS
    correct = 0
    for fold in np.unique(folds):
        held_out = folds == fold
        centroids = reference[~held_out].mean(axis=0), draws[~held_out].mean(axis=0)
        correct += int((~_is_nearer_second(reference[held_out], *centroids)).sum())
        correct += int(_is_nearer_second(draws[held_out], *centroids).sum())
    return correct / (2 * len(reference))


def _is_nearer_second(points: Floats, first: Floats, second: Floats) -> Booleans:
    return np.asarray(((points - second) ** 2).sum(axis=1) < ((points - first) ** 2).sum(axis=1))
