"""What a sampler's own statistics say about its chains, whichever file or object they come from."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.trust import Trust, unreliable
from posterior_skills.stats.chains import chain_rows

_MIN_STEPS = 10  # A healthy chain can reject a few proposals in a row.
# Both were chosen far from any working sampler: even a random walk aims to accept a quarter of its proposals.
_MAX_FROZEN_ACCEPTANCE = 0.01
_MIN_FROZEN_DIVERGENT_SHARE = 0.95


def judge_frozen_chains(
    chain: Integers | None,
    *,
    log_density: Floats | None = None,
    acceptance: Floats | None = None,
    divergent: Floats | None = None,
    name: str = "The chain",
) -> Trust | None:
    """The finding that a chain does not move, or None. Its generated quantities may move, and hide that.

    Parameters
    ----------
    chain
        The chain of each row after warm-up, or None if there is one chain.
    log_density, acceptance, divergent
        Whichever the sampler wrote for each row: a log density on any scale, the probability or the flag of
        acceptance, and the flag of a divergence.
    name
        What to call a lone chain.

    Examples
    --------
    >>> judge_frozen_chains(None, log_density=np.full(100, -3.0), acceptance=np.zeros(100)).verdict
    'unreliable'
    """
    columns = (log_density, acceptance, divergent)
    size = max((len(column) for column in columns if column is not None), default=0)
    if size < _MIN_STEPS:
        return None
    for rows in chain_rows(chain, size):
        cause = _why_frozen(*(None if column is None else column[rows] for column in columns))
        if cause and len(rows) >= _MIN_STEPS:
            subject = name if chain is None else f"Chain {chain[rows[0]]}"
            hint = "Let the step size adapt or make it smaller, check the starting point, and sample again."
            return unreliable("stuck_chain", f"{subject} is frozen: {cause}.", hint)
    return None


def _why_frozen(
    log_density: Floats | None, acceptance: Floats | None, divergent: Floats | None
) -> str | None:
    if divergent is not None and np.mean(divergent > 0) >= _MIN_FROZEN_DIVERGENT_SHARE:
        return "all or nearly all of its transitions diverged"
    # A constant log density proves nothing alone: the posterior may be flat, or its digits lost in printing.
    if acceptance is None or not acceptance.mean() < _MAX_FROZEN_ACCEPTANCE:
        return None
    moves = acceptance.sum()
    if log_density is not None:  # A thinned chain moves between its rows, however rarely it accepts.
        moves = np.count_nonzero(log_density[1:] != log_density[:-1])
    if moves < _MAX_FROZEN_ACCEPTANCE * len(acceptance):
        return "it accepts next to no proposals"
    return None
