"""How far two records agree on the component, going by one field at a time.

With z^f the responsibilities from field f alone, the overlap of records i and j is the Bhattacharyya
coefficient Σ_k √(z^f_ik z^f_jk).
"""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.model.fields import TINY
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.stats.logspace import softmax

BHATTACHARYYA_DIVISOR = 8
"""Two normals of one covariance, at a squared Mahalanobis distance δ, have the overlap exp(−δ/8)."""


def root_responsibilities(model: FieldMixture, records: Floats) -> Floats:
    """√z^f_k, of shape (n, fields, K): the prior's for a missing value, uniform for an unseen category."""
    log_joint = model.field_log_likelihoods(records) + np.log(model.weights)[:, None, None]
    for field in model.categorical_fields:
        log_joint[:, field.is_unseen(records), model.field_of_column[field.column]] = 0.0
    return np.ascontiguousarray(np.sqrt(softmax(log_joint).shares).transpose(1, 2, 0))


def min_overlap(model: FieldMixture, settings: AtlasSettings) -> float:
    """The least overlap that a field can have. The cap is off when there is only one field."""
    if settings.evidence_cap is None or model.field_count == 1:
        return TINY
    return float(max(np.exp(-settings.evidence_cap), TINY))
