"""The evidence of a nested run that is given as a table."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.io.samplers.draws_table import DrawsTable
from posterior_skills.io.samplers.roles import Role
from posterior_skills.io.tables.numbers import finite_number
from posterior_skills.stats.nested import weigh_by_live_counts

_PRINTING_ERROR = 1e-3  # Relative, of a weight or an evidence.
_MAX_FINAL_WEIGHT = 0.5  # Of the largest. A run that met even a loose stopping rule ends with far less.


class StatedEvidence(NamedTuple):
    """A log evidence and its standard error."""

    log_z: float | None = None
    error: float | None = None


def table_evidence(draws: DrawsTable, weights: Floats | None) -> StatedEvidence:
    """That of the metadata, or of the columns. Rows that were cut, sorted or reweighted give none."""
    if "log_z" in draws.settings:
        return StatedEvidence(draws.settings["log_z"], draws.settings.get("log_z_error"))
    if weights is None or not weights.any():
        return StatedEvidence()
    if (accumulated := draws.column(Role.LOG_EVIDENCE)) is not None:
        return _accumulated_evidence(draws, accumulated, weights)
    loglike, live = draws.column(Role.LOG_LIKELIHOOD), draws.column(Role.LIVE_POINTS)
    if loglike is None or live is None:
        return StatedEvidence()
    return _evidence_of_live_counts(loglike, live, weights)


def _accumulated_evidence(draws: DrawsTable, log_z: Floats, weights: Floats) -> StatedEvidence:
    """The last row's, if the evidence has grown by just these weights."""
    with np.errstate(all="ignore"):
        shares = np.exp(log_z - log_z[-1])
    if not np.allclose(shares, np.cumsum(weights) / weights.sum(), rtol=0, atol=_PRINTING_ERROR):
        return StatedEvidence()
    # The rows of a run that was cut short agree among themselves, but their weights have not died away.
    if weights[-1] > _MAX_FINAL_WEIGHT * weights.max():
        return StatedEvidence()
    errors = draws.column(Role.LOG_EVIDENCE_ERROR)
    return StatedEvidence(float(log_z[-1]), None if errors is None else finite_number(errors[-1]))


def _evidence_of_live_counts(loglike: Floats, live: Floats, weights: Floats) -> StatedEvidence:
    if (np.diff(loglike[np.isfinite(loglike)]) < 0).any() or not (live >= 1).all() or live[-1] != 1:
        return StatedEvidence()
    nested = weigh_by_live_counts(loglike, live)
    if not np.allclose(nested.weights, weights / weights.sum(), rtol=_PRINTING_ERROR, atol=1e-12):
        return StatedEvidence()
    return StatedEvidence(nested.log_z, nested.log_z_error)
