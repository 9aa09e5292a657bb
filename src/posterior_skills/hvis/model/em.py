"""Expectation-maximisation, and the search for the number of components."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.model.fields import TINY, CountFields
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.stats.clustering import kmeans_plus_plus

MAX_COMPONENTS = 20
MIN_RECORDS_PER_COMPONENT = 10

# The steps and tolerances (in nats a record) trade fit against time, and were chosen empirically.
FINAL_TOLERANCE = 3e-4
_SEARCH_TOLERANCE = 2e-3
_SEARCH_STEPS = 8
_PATIENCE = 5  # How many components are dropped past the best count before the search gives up.
_MAX_SEEDING_SDS = 4.0  # k-means++ favours distant points, and would spend its centres on outliers.
_MIN_RESPONSIBILITY = 1e-12  # So that a component with no record of its own still has statistics.


class EmFit(NamedTuple):
    """A model after some steps of EM, its (K, n) responsibilities, and its mean log density."""

    model: FieldMixture
    responsibilities: Floats
    mean_log_density: float


class SelectedModel(NamedTuple):
    """A model, and the BIC's estimate of its log evidence."""

    model: FieldMixture
    log_evidence: float


def run_em(model: FieldMixture, features: list[Floats], max_steps: int, tolerance: float) -> EmFit:
    """Step until the mean log density gains less than `tolerance`."""
    responsibilities, log_density = model.e_step(features)
    for _ in range(max_steps):
        previous = log_density.mean()
        model = model.m_step(features, responsibilities)
        responsibilities, log_density = model.e_step(features)
        if log_density.mean() - previous < tolerance:
            break
    return EmFit(model, responsibilities, float(log_density.mean()))


def select_components(
    model: FieldMixture, records: Floats, components: int | None, rng: np.random.Generator
) -> SelectedModel:
    """Start with too many components and drop one at a time (after Figueiredo and Jain 2002).

    Stops at `components` if that is given, and otherwise returns the count with the best BIC. Of `model`,
    only the kinds of its fields are used.
    """
    features, count = model.features(records), len(records)
    largest = components or min(MAX_COMPONENTS, count // MIN_RECORDS_PER_COMPONENT)
    smallest = components or 1
    # Half as many again, so that a small cluster is unlikely to be without a centre.
    initial = min(largest + largest // 2 + 1, count)
    responsibilities = _initial_responsibilities(model, records, initial, rng)
    parameters = _parameters_per_component(model)
    best = SelectedModel(model, -np.inf)
    for size in range(initial, smallest - 1, -1):
        is_candidate = size <= largest
        steps = _SEARCH_STEPS if is_candidate else 1
        fit = run_em(model.m_step(features, responsibilities), features, steps, _SEARCH_TOLERANCE)
        model = fit.model
        log_evidence = count * fit.mean_log_density - 0.5 * size * parameters * np.log(count)
        if is_candidate and log_evidence > best.log_evidence:
            best = SelectedModel(model, log_evidence)
        if size == smallest or (is_candidate and size <= len(best.model.weights) - _PATIENCE):
            break
        responsibilities = _without_weakest_component(fit)
    return best


def _parameters_per_component(model: FieldMixture) -> int:
    """A weight, a mean and variance for each normal, a rate for each count, and the free probabilities."""
    counts = sum(len(block.columns) for block in model.blocks if isinstance(block, CountFields))
    normals = len(model.numeric_columns) - counts
    probabilities = sum(len(levels) - 1 for levels in model.columns.levels.values())
    return 1 + 2 * normals + counts + probabilities


def _without_weakest_component(fit: EmFit) -> Floats:
    """The responsibilities without the component whose removal costs the least likelihood.

    Removing component k multiplies a record's density by (1 − z_k) / (1 − π_k).
    """
    size, count = fit.responsibilities.shape
    # The others are summed, since 1 − z_k would round to zero.
    others = (1 - np.eye(size)) @ fit.responsibilities
    log_remaining = np.log(np.maximum(others, TINY)).sum(axis=1)
    loss = count * np.log(np.maximum(1 - fit.model.weights, TINY)) - log_remaining
    kept = np.delete(fit.responsibilities, loss.argmin(), axis=0)
    return np.asarray(kept / kept.sum(axis=0))


def _initial_responsibilities(
    model: FieldMixture, records: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """Clusters by k-means++, on standardised values and one-hot categories."""
    values = records[:, model.numeric_columns]
    present = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / present)
    standardised = centred / np.maximum(centred.std(axis=0), TINY)
    parts = [np.clip(standardised, -_MAX_SEEDING_SDS, _MAX_SEEDING_SDS)]
    for field in model.categorical_fields:
        codes = records[:, field.columns]
        parts.append(codes == np.unique(codes))
    cluster = kmeans_plus_plus(np.hstack(parts), size, rng)
    return np.asarray(np.eye(size)[:, cluster] + _MIN_RESPONSIBILITY)
