"""The steps that follow every reader, whether of a file or of an object."""

from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.roles import Role, role_of
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS, Weighting, checked_weights
from posterior_skills.posterior.axes import require_distinct
from posterior_skills.posterior.names import single_axes
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, worst
from posterior_skills.stats.weights import as_multiplicities, from_logarithms

REORDERED = "rows_reordered"  # The code of the notice that a reader moved rows.


def checked_run(run: SamplePosterior, origin: str) -> SamplePosterior:
    """Refuse a run without parameters or rows, or with two parameters of one name."""
    if not run.axes:
        raise InputError("no_parameters", f"{origin} holds no parameters.", "Give posterior draws.")
    if not len(run.samples):
        raise InputError("no_rows", f"{origin} holds no draws yet.", "Let the sampler run past its warm-up.")
    require_distinct(run.axes, f"Give each parameter of {origin} a name of its own.")
    return run


def with_doubts(run: SamplePosterior, *findings: Trust | None) -> SamplePosterior:
    """The run with a reader's findings counted against its verdict."""
    if not any(findings):
        return run
    return replace(run, provenance=run.provenance._replace(trust=worst([run.provenance.trust, *findings])))


def as_unfinished(run: SamplePosterior, message: str, hint: str) -> SamplePosterior:
    """Diagnostics can judge a Markov chain that stopped early; any other run lacks part of its posterior."""
    if run.sampling.is_markov:
        return replace(run, notices=(*run.notices, Notice("unfinished_run", message, hint)))
    return with_doubts(run, doubtful("unfinished_run", message, hint))


def refuse_table_options(columns: ColumnOptions, why: str) -> None:
    """Refuse options about a table's columns for a source that is no table."""
    if given := columns.for_tables_only():
        message = f"{listing(given)} can be given only for a table, and {why}."
        raise InputError("invalid_option", message, "Leave that out: this source says what its numbers are.")


def given_weights(weights: Any, size: int) -> Floats:
    """A caller's array of weights for `size` rows."""
    given = to_floats(weights, "weights")
    require_shape(given, (size,), "weights", "Give one weight for each row.")
    return checked_weights(given, "weights")


def with_weights(run: SamplePosterior, weights: Any) -> SamplePosterior:
    """The run with a caller's weights, if any, in place of its own: an array, or the name of a parameter."""
    if weights is None:
        return run
    if isinstance(weights, str):
        run, given = _without_weight_axis(run, weights)
    else:
        given = Weighting(GIVEN_WEIGHTS, given_weights(weights, len(run.samples)))
    # The sampler's evidence belonged to the old weights.
    origin = replace(
        run.origin,
        weighting=given.description,
        log_weight_scale=given.log_scale,
        reweighted=True,
        log_z=None,
        log_z_error=None,
    )
    counts = None if isinstance(weights, str) else _multiplicities_within(run, given.weights)
    return replace(run, weights=given.weights, origin=origin, multiplicity=counts)


def _multiplicities_within(run: SamplePosterior, weights: Floats | None) -> Integers | None:
    """A chain's multiplicities, if the new weights are those times a factor that does not follow them."""
    if (
        weights is None
        or run.weights is None
        or not run.weights.all()
        or (counts := run.steps_per_row) is None
    ):
        return None
    positive = weights > 0
    logarithms = np.log(weights[positive])
    if not positive.any() or as_multiplicities(weights[positive]) is not None:
        return None
    return counts if np.var(logarithms - np.log(counts[positive])) < np.var(logarithms) else None


def with_weights_as_given(run: SamplePosterior, weights: Any) -> SamplePosterior:
    """`with_weights` for weights in the order of several tables' rows, which a reader must not have moved."""
    if any(notice.code == REORDERED for notice in run.notices):
        message = "The rows of a chain had to be put in order, so one array of weights cannot follow them."
        raise InputError("invalid_option", message, "Give the weights as a column of each chain.")
    return with_weights(run, weights)


def _without_weight_axis(run: SamplePosterior, name: str) -> tuple[SamplePosterior, Weighting]:
    (column,) = single_axes([name], run.names)
    values = run.samples[:, column]
    if role_of(name) is Role.LOG_WEIGHT:
        weights = Weighting(GIVEN_WEIGHTS, *from_logarithms(values))
    else:
        weights = Weighting(GIVEN_WEIGHTS, checked_weights(values, name))
    axes = run.axes[:column] + run.axes[column + 1 :]
    return replace(run, axes=axes, samples=np.delete(run.samples, column, axis=1), cut=None), weights
