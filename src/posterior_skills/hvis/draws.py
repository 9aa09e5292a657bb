"""A posterior document as a table of equally weighted records."""

from pathlib import Path

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import Notice
from posterior_skills.io.documents import posterior_from_json
from posterior_skills.io.tables import Table
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.stats.weights import kish_size

GAUSSIAN_DRAWS = 2000


def draws_table(content: JsonObject, path: Path) -> Table:
    """Weighted draws are resampled, with their row in a column ``draw``. A Gaussian is drawn from."""
    posterior, rng = posterior_from_json(content, str(path), path.parent), np.random.default_rng(0)
    names = [axis.name for axis in posterior.axes]
    if isinstance(posterior, GaussianPosterior):
        message = f"{path} is a Gaussian, so its records are {GAUSSIAN_DRAWS} draws from it."
        notice = Notice("drawn_records", message, "Give draws to choose them yourself.")
        return Table(
            dict(
                zip(
                    names,
                    posterior.from_standard(rng.standard_normal((GAUSSIAN_DRAWS, len(names)))).T,
                    strict=True,
                )
            ),
            notices=(notice,),
        )
    samples, weights, extra, notices = posterior.samples, posterior.weights, {}, []
    if weights is not None and np.ptp(weights) > 0:
        count = max(int(kish_size(weights)), 1)
        rows = rng.permutation(
            np.searchsorted(np.cumsum(weights / weights.sum()), (np.arange(count) + 0.5) / count)
        )
        samples, extra = samples[rows], {"draw": rows.astype(float)}
        message = f"{path} has weighted draws, so its records are {count} resampled from them."
        notices.append(Notice("resampled_records", message, "The column `draw` gives each one's row."))
    elif posterior.chain is not None:
        message = f"{path} holds Markov chains, and the alarm assumes that records are independent."
        notices.append(Notice("dependent_records", message, "Thin the chains before believing an alarm."))
    return Table(extra | dict(zip(names, samples.T, strict=True)), notices=tuple(notices))
