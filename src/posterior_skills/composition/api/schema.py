"""The meaning of a posterior's axes, as Python callers declare it."""

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from posterior_skills.errors import InputError, InputTypeError, listing
from posterior_skills.posterior.axes import AxisSpec, require_distinct
from posterior_skills.posterior.gaussian import GaussianPosterior


@dataclass(frozen=True, init=False)
class PosteriorSchema:
    """An ordered tuple of `AxisSpec` with distinct names.

    >>> schema = PosteriorSchema([AxisSpec("x", "m"), AxisSpec("rate", "kg/s", "log")])
    >>> schema.names, schema.arity, schema.index("rate")
    (['x', 'rate'], 2, 1)
    """

    axes: tuple[AxisSpec, ...]

    def __init__(self, axes: Iterable[AxisSpec]) -> None:
        object.__setattr__(self, "axes", tuple(axes))
        if not self.axes:
            raise InputError("invalid_axis", "The schema has no axes.", "Give at least one AxisSpec.")
        if strays := [axis for axis in self.axes if not isinstance(axis, AxisSpec)]:
            message = f"A schema holds AxisSpec objects, not {listing(strays, most=3)}."
            raise InputTypeError("invalid_axis", message, "Write AxisSpec(name, unit, space) for each axis.")
        require_distinct(self.axes)

    @property
    def names(self) -> list[str]:
        """The axes' names, in order."""
        return [axis.name for axis in self.axes]

    @property
    def arity(self) -> int:
        """The number of axes."""
        return len(self.axes)

    def index(self, name: str) -> int:
        """The position of the axis of that name."""
        if name not in self.names:
            raise InputError(
                "missing_axis", f"There is no axis {name!r}.", f"Use one of {listing(self.names)}."
            )
        return self.names.index(name)

    def validate(self, mean: ArrayLike, cov: ArrayLike) -> None:
        """Raise ValueError unless these are a finite mean and a covariance for these axes."""
        GaussianPosterior.checked(self.axes, mean, cov)
