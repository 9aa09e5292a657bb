"""From one table to a model, a reference and representative landmarks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.columns import infer_columns
from posterior_skills.hvis.fitting import fit_records
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.reference import (
    MOST_RECORDS,
    Reference,
    cross_fitted_reference,
    held_out_reference,
)
from posterior_skills.hvis.refreshing import with_memory
from posterior_skills.hvis.settings import check_range

HOLD_OUT_FROM = 4000
MOST_TRAINING = 20_000
LEAST_QUOTA = 15


class Prepared(NamedTuple):
    """A model, its reference, the table as encoded records, and which rows are the landmarks."""

    model: Mixture
    reference: Reference
    records: Floats
    rows: Integers


def prepare(
    data: Any,
    model: Mixture | None,
    landmarks: int,
    reference_data: Any,
    rng: np.random.Generator,
    components: int | None = None,
    kinds: Mapping[str, str] | None = None,
) -> Prepared:
    """Fit a model unless one is given. Half of a large table is held out; a small one is cross-fitted."""
    check_range("landmarks", landmarks, 1, whole=True)
    kinds = kinds or {}
    if model is None:
        columns = infer_columns(data, [name for name, kind in kinds.items() if kind == "categorical"])
    else:
        columns = model.columns
    records = columns.encode(columns.select(data))
    order = rng.permutation(len(records))
    hold_out = model is None and reference_data is None and len(records) >= HOLD_OUT_FROM
    held, training = np.split(order, [min(len(order) // 2, MOST_RECORDS) if hold_out else 0])
    seen = records[training[:MOST_TRAINING]]
    model = fit_records(columns, seen, components, kinds, rng) if model is None else with_memory(model, seen)
    if reference_data is not None:
        reference = held_out_reference(model, model.encode(reference_data))
    elif hold_out:
        reference = held_out_reference(model, records[held])
    else:
        reference = cross_fitted_reference(model, seen, rng)
    pool = order[: max(MOST_TRAINING, landmarks)]
    return Prepared(
        model, reference, records, np.sort(pool[_representatives(model, records[pool], landmarks)])
    )


def _representatives(model: Mixture, shuffled: Floats, count: int) -> Integers:
    """Sample each component in proportion, but a rare one enough to show. Wild records come last."""
    component = model.read(shuffled).posterior.argmax(axis=0)
    turn, quota = np.empty(len(shuffled)), min(LEAST_QUOTA, count // (4 * len(model.weights)))
    for index in range(len(model.weights)):
        members = np.flatnonzero(component == index)
        ranks = np.arange(len(members))
        turn[members] = np.where(ranks < quota, 0.0, (ranks + 0.5) / max(len(members), 1))
    wild = (np.isnan(model.tamed(shuffled)) & ~np.isnan(shuffled)).any(axis=1)
    return np.argsort(turn + wild, kind="stable")[:count]
