"""What can be asked of the evidence, and what comes back. These load without the estimators."""

from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral
from typing import NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.trust import Trust, trust_to_json

DEFAULT_TRIM = 0.01


class EvidenceMethod(StrEnum):
    """Where a log Z comes from."""

    SAMPLER = "sampler"
    LEARNED_HARMONIC_MEAN = "learned_harmonic_mean"
    GRID_SUM = "grid_sum"
    MEAN_LIKELIHOOD = "mean_likelihood"
    LAPLACE = "laplace"
    TRIMMED_HARMONIC_MEAN = "hme_robust"


_CHOICES = ("auto", "laplace", "hme_robust", "learned_harmonic_mean")
_BESTA_NAMES = dict.fromkeys(("hme", "harmonic", "harmonic_mean"), "hme_robust")


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions:
    """How to estimate the evidence. `summarize_results` explains each."""

    method: str = "auto"
    assume_normalised: bool = False
    trim: float = DEFAULT_TRIM
    seed: int = 0

    def __post_init__(self) -> None:
        self.chosen_method()
        if not 0 <= self.trim < 1:
            raise InputError("invalid_option", f"hme_trim_frac is {self.trim}.", "Give a fraction below 1.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError("invalid_option", f"The seed is {self.seed!r}.", "Give a whole number from 0.")

    def chosen_method(self) -> EvidenceMethod | None:
        """The method, or None if it is left to the run."""
        name = str(self.method).lower()
        name = _BESTA_NAMES.get(name, name)
        if name not in _CHOICES:
            message = f"The evidence method is {self.method!r}."
            raise InputError("invalid_option", message, f"Use one of {listing(_CHOICES)}.")
        return None if name == "auto" else EvidenceMethod(name)


class Evidence(NamedTuple):
    """The natural log of the evidence, with its error and a verdict of its own.

    `details` counts the parameters integrated over, and holds any ``cross_check``, a second estimate.
    """

    method: str
    logz: float
    logz_err: float | None
    details: JsonObject
    trust: str
    trust_reasons: tuple[Notice, ...]

    def to_json(self) -> JsonObject:
        """The evidence as a reply or an export shows it."""
        return self._asdict() | trust_to_json(Trust(self.trust, self.trust_reasons))
