"""What every reader yields: the rows of one sampler run, with what is needed to weigh and judge them."""

from dataclasses import dataclass
from enum import StrEnum

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import Notice
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.trust import Trust


class Kind(StrEnum):
    """How the rows came about, which decides burn-in, diagnostics and evidence."""

    MCMC = "mcmc"  # Markov chains; weights are multiplicities, or importance weights on top of them
    ENSEMBLE = "ensemble"  # the walkers of an ensemble, a row per walker and step
    NESTED = "nested"  # nested sampling, also once resampled or reweighted
    GRID = "grid"  # the cells of an even grid
    PRIOR = "prior"  # draws from the prior, weighted by their likelihood
    INDEPENDENT = "independent"  # other draws with no order to them, weighted or not
    POINTS = "points"  # an optimiser's output or a list of points: no posterior sample


@dataclass(frozen=True, eq=False, kw_only=True)
class SamplerRun:
    """The n rows and d parameters of a run, less any warm-up that its files declare.

    A reader leaves rows of zero weight and values that are not finite as they are.

    Attributes
    ----------
    format, sampler
        The file format, and the sampler as the file names it.
    kind
        How the rows came about.
    weighting
        Where the weights come from, in a few words, such as ``"exp(log_weight)"`` or ``"equal"``.
    axes
        Names, bounds, labels, periods, and which parameters are derived.
    values
        (n, d).
    weights
        (n,), not negative, on any scale except that multiplicities stay whole; None if equal.
    chain
        The chain or walker of each row, counted from 0. Rows of one chain are in order, but chains may
        interleave. None for a single chain, or no chain.
    logpost
        (n,). The log posterior density over the sampled axes, up to a constant. None if the file has none
        that means this: Stan's ``lp__`` is on another scale.
    loglike, logprior
        (n,), where the file has them.
    normalised
        Whether `logpost` is the log likelihood plus a normalised log prior, so that it supports an evidence.
    log_z, log_z_error
        The sampler's own log evidence.
    warmed_up
        Whether the sampler has a warm-up of its own that is not among these rows.
    warmup_rows
        The declared warm-up rows that the reader left out, over all chains.
    adaptation_rows
        For each chain, the leading rows that the files advise cutting. Automatic burn-in cuts at least these.
    divergences
        The number of divergent transitions, if the sampler reports them.
    notices
        What the user should know about these files.
    doubts
        What counts against the run's verdict that only its files can show, such as that it did not finish.
    """

    format: str
    sampler: str
    kind: Kind
    weighting: str
    axes: tuple[AxisSpec, ...]
    values: Floats
    weights: Floats | None = None
    chain: Integers | None = None
    logpost: Floats | None = None
    loglike: Floats | None = None
    logprior: Floats | None = None
    normalised: bool = False
    log_z: float | None = None
    log_z_error: float | None = None
    warmed_up: bool = False
    warmup_rows: int = 0
    adaptation_rows: tuple[int, ...] = ()
    divergences: int | None = None
    notices: tuple[Notice, ...] = ()
    doubts: tuple[Trust, ...] = ()
