"""What is known about the program that made a set of draws, and about how they were read."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from posterior_skills.aliases import JsonObject

DOCUMENT_FORMAT = "posterior"


class Sampling(StrEnum):
    """How the rows came about, which decides burn-in, diagnostics and evidence."""

    MCMC = "mcmc"  # Markov chains; weights are multiplicities, or importance weights on top of them
    ENSEMBLE = "ensemble"  # the walkers of an ensemble, a row per walker and step
    NESTED = "nested"  # nested sampling, also once resampled or reweighted
    GRID = "grid"  # the cells of a grid
    PRIOR = "prior"  # draws from the prior, weighted by their likelihood
    INDEPENDENT = "independent"  # other draws with no order to them, weighted or not
    POINTS = "points"  # an optimiser's output or a list of points: no posterior sample

    @property
    def is_markov(self) -> bool:
        """Whether the rows are the steps of Markov chains."""
        return self in (Sampling.MCMC, Sampling.ENSEMBLE)


class BurnIn(NamedTuple):
    """The leading rows that were cut from Markov chains.

    Attributes
    ----------
    mode
        ``"auto"``, ``"given"``, or ``"none"`` where the rows have no start to forget.
    steps, rows
        The most that any chain or walker lost, and the total.
    """

    mode: str = "none"
    steps: int = 0
    rows: int = 0


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a file or an object says about its run, beyond the rows.

    Attributes
    ----------
    format, sampler
        The file format, and the sampler as the file names it.
    weighting
        Where the weights come from, in a few words, such as ``"exp(log_weight)"``.
    log_weight_scale
        The logarithm of a factor that was taken out of the weights. Files of one run must share it.
    reweighted
        Whether importance weights were put on top of the sampler's own, or in their place.
    normalised
        Whether the log posterior is a log likelihood plus a normalised log prior, as an evidence needs.
    log_z, log_z_error
        The sampler's own log evidence.
    marks_derived
        Whether the source says which axes were sampled, so that any other constant is one that never moved.
    warmed_up
        Whether a warm-up or burn-in has been removed already, so that none is looked for.
    warmup_rows
        The declared warm-up rows that the reader left out, over all chains.
    adaptation_rows
        For each chain, the leading rows that the files advise cutting. Automatic burn-in cuts at least these.
    divergences
        The number of divergent transitions, if the sampler reports them.
    """

    format: str
    sampler: str = "unknown"
    weighting: str = "equal"
    log_weight_scale: float = 0.0
    reweighted: bool = False
    normalised: bool = False
    log_z: float | None = None
    log_z_error: float | None = None
    marks_derived: bool = False
    warmed_up: bool = False
    warmup_rows: int = 0
    adaptation_rows: tuple[int, ...] = ()
    divergences: int | None = None

    def to_json(self, burn_in: BurnIn) -> JsonObject:
        """How the run was read, as replies and receipts state it."""
        return {
            "format": self.format,
            "sampler": self.sampler,
            "weighting": self.weighting,
            "burn_in": burn_in._asdict() | {"declared_warmup_rows": self.warmup_rows},
        }


# Draws that are a posterior already have no burn-in left to find.
DOCUMENT_ORIGIN = Origin(format=DOCUMENT_FORMAT, warmed_up=True)
