"""A posterior as a table of equally weighted records."""

import numpy as np

from posterior_skills.errors import Notice
from posterior_skills.io.tables import Column, Table
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.names import are_unnamed
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import kish_size

GAUSSIAN_DRAWS = 2000
_DRAW_COLUMN = "draw"
_SEED = 0  # A posterior always gives the same records, so that a retried batch is the same batch.


def posterior_records(posterior: Posterior, subject: str) -> Table:
    """The parameters of a loaded posterior, with its warnings and a notice of each thing that was done.

    Equally weighted chains and independent draws stay in their order. Other draws are resampled to their
    effective size, and a Gaussian is drawn from. `subject` names the posterior in messages.
    """
    rng = np.random.default_rng(_SEED)
    notices = [*_verdict_notices(posterior, subject), *posterior.warnings]
    index: dict[str, Column] = {}
    if isinstance(posterior, SamplePosterior):
        draws = posterior.samples
        notices.append(_reading_notice(posterior, subject))
        if _needs_resampling(posterior):
            size = len(draws) if posterior.weights is None else kish_size(posterior.weights)
            rows = resampled_rows(posterior.weights, len(draws), max(int(size), 1), rng)
            draws = draws[rows]
            if _DRAW_COLUMN not in posterior.names:
                index[_DRAW_COLUMN] = rows.astype(float)
            message = (
                f"{subject} has weighted or sorted draws, so its records are {len(rows)} resampled ones."
            )
            hint = f"The column `{_DRAW_COLUMN}` gives each one's row among the draws that were kept."
            notices.append(Notice("resampled_records", message, hint))
    else:
        draws = posterior.draws(GAUSSIAN_DRAWS, rng)
        message = f"{subject} is a Gaussian, so its records are {GAUSSIAN_DRAWS} draws from it."
        notices.append(Notice("drawn_records", message, "Give draws to choose them yourself."))
    return Table(
        index | dict(zip(posterior.names, draws.T, strict=True)),
        named=not are_unnamed(posterior.names),
        index_names=tuple(index),
        notices=tuple(notices),
    )


def _needs_resampling(posterior: SamplePosterior) -> bool:
    """Nested samples come in order of likelihood, and a grid's cells in order of value. Either is drift."""
    is_weighted = posterior.weights is not None and np.ptp(posterior.weights) > 0
    return bool(is_weighted) or posterior.sampling in (Sampling.NESTED, Sampling.GRID)


def _verdict_notices(posterior: Posterior, subject: str) -> list[Notice]:
    if posterior.trust in (None, "ok"):
        return []
    message = f"{subject} is a posterior whose verdict is {posterior.trust}, and so are its records."
    return [Notice("untrusted_input", message, "Read the reasons among the warnings, and report them.")]


def _reading_notice(posterior: SamplePosterior, subject: str) -> Notice:
    burn_in = posterior.cut.burn_in.rows if posterior.cut else 0
    message = (
        f"{subject} was read as a posterior: {len(posterior.samples)} draws of {len(posterior.names)} "
        f"parameters, after a burn-in of {burn_in} rows. Any other column was left out."
    )
    return Notice("posterior_records", message, "To take the rows as they stand, give --read-as records.")
