"""A further component, for a kind of record that a mixture has no place for."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.model.em import MIN_RECORDS_PER_COMPONENT
from posterior_skills.hvis.model.mixture import FieldMixture

# A record is of another kind if it fits this much worse than the reference's worst 1%. For one normal field,
# that is five standard deviations out. Anything nearer, an M-step can reach by moving a component.
_MIN_DEFICIT_NATS, _WORST_SHARE = 9.0, 0.01
_MIN_RECORDS = 2 * MIN_RECORDS_PER_COMPONENT
_MIN_SHARE = 0.05  # Of the changed records. Fewer are outliers.


def of_another_kind(model: FieldMixture, records: Floats, ordinary_log_densities: Floats) -> Floats | None:
    """1 for each record that lies far from every component and 0 for the rest, or None if few do."""
    limit = np.quantile(ordinary_log_densities, _WORST_SHARE) - _MIN_DEFICIT_NATS
    is_far = model.score(records).adjusted_log_density < limit
    return is_far.astype(float) if is_far.sum() >= max(_MIN_RECORDS, _MIN_SHARE * len(records)) else None


def with_new_component(
    model: FieldMixture, statistics: Floats, records: Floats, is_far: Floats
) -> FieldMixture:
    """The M-step over earlier `statistics` and some records, of which the far ones start a last component."""
    # Far values are what is to be learned, so only those that are far from their own kind are sentinels.
    started = _m_step(
        model, statistics, records, np.vstack([model.score(records).responsibilities * (1 - is_far), is_far])
    )
    records = started.without_sentinels(records)
    return _m_step(model, statistics, records, started.score(records).responsibilities)


def _m_step(
    model: FieldMixture, statistics: Floats, records: Floats, responsibilities: Floats
) -> FieldMixture:
    own = model.m_step(model.features(records), responsibilities)
    earlier = np.vstack([statistics, np.zeros_like(statistics[:1])])
    return replace(own.from_statistics(earlier + own.training_statistics), columns=model.columns)
