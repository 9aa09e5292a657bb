"""What to compute in a summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.posterior.statements.marginal import (
    DEFAULT_INTERVAL_MASS,
    DENSITY_BINS,
    limit_level_for,
)

DEFAULT_PERCENTILES = (0.05, 0.16, 0.5, 0.84, 0.95)
DEFAULT_HDI_MASS = DEFAULT_INTERVAL_MASS
DEFAULT_BINS_1D = 100
DEFAULT_BINS_2D = 80
_MAX_BINS = 4 * DENSITY_BINS


@dataclass(frozen=True, kw_only=True, eq=False)
class SummaryOptions:
    """What to compute. `summarize_results` explains each.

    No 1-D densities are tabulated if `bins_1d` is None. `section_mark` parts a key into section and name.
    With `skip_missing`, whatever names a parameter that the posterior lacks is left out with a warning.
    """

    parameters: Sequence[str] | None = None
    percentiles: Sequence[float] = DEFAULT_PERCENTILES
    hdi_mass: float = DEFAULT_HDI_MASS
    bins_1d: int | None = DEFAULT_BINS_1D
    smooth_1d: bool = True
    pairs: Sequence[Sequence[str]] = ()
    bins_2d: int = DEFAULT_BINS_2D
    smooth_2d: bool = True
    section_mark: str = SECTION_MARK
    in_other_runs: Sequence[str] = ()  # Those of the parameters that an overlay has, and this run may lack.
    limit_level: float | None = None
    derive: Sequence[str] = ()
    probabilities: Sequence[str] = ()
    skip_missing: bool = False

    @property
    def limit_mass(self) -> float:
        """The probability within a one-sided limit."""
        return float(limit_level_for(self.hdi_mass, self.limit_level))

    def __post_init__(self) -> None:
        levels = to_floats(list(self.percentiles), "percentiles")
        if levels.ndim != 1 or not ((levels >= 0) & (levels <= 1)).all():
            hint = "Give a list of fractions from 0 to 1, such as 0.16 for the 16th."
            raise InputError("invalid_option", f"The percentiles are {levels.tolist()}.", hint)
        limit_level = limit_level_for(self.hdi_mass, self.limit_level)
        for name, mass in (("hdi_mass", self.hdi_mass), ("limit_level", limit_level)):
            if not isinstance(mass, Real) or not 0 < mass < 1:
                raise InputError("invalid_option", f"{name} is {mass!r}.", "Give a fraction, such as 0.68.")
        if self.bins_1d is not None:
            require_bins(self.bins_1d, "pdf_bins_1d", _MAX_BINS)
        require_bins(self.bins_2d, "pdf_bins_2d", _MAX_BINS)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in self.pairs):
            message = f"The pairs are {self.pairs!r}."
            raise InputError("invalid_option", message, "Give two parameters in each.")


def require_bins(bins: object, name: str, max_bins: int) -> None:
    """Refuse a number of bins that gives no density, or one that would exhaust the memory."""
    if not isinstance(bins, Integral) or not 2 <= int(bins) <= max_bins:
        raise InputError(
            "invalid_option", f"{name} is {bins!r}.", f"Give a whole number from 2 to {max_bins}."
        )
