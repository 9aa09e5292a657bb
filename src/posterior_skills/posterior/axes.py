"""What each axis of a posterior means."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.errors import InputError, InputTypeError, listing
from posterior_skills.stats.angles import unwrap

SPACES = ("linear", "log", "log10", "logit")
UNBOUNDED = (-math.inf, math.inf)


class LogNormal(NamedTuple):
    """The link of an axis whose value is ``exp(z) + offset``, with z normal."""

    offset: float = 0.0


class DeclaredPrior(NamedTuple):
    """The prior that a sampler's files state for one axis.

    Attributes
    ----------
    family
        ``"uniform"`` or ``"log_uniform"`` from `low` to `high`, or ``"normal"`` with `mean` and `std`, which
        is truncated at `low` and `high` where those are given.
    """

    family: str
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    std: float | None = None


@dataclass(frozen=True)
class AxisSpec:
    """One axis. Two are equal when their name, unit and space are.

    Attributes
    ----------
    name
        The quantity, such as ``"rate"``.
    unit
        The unit of the quantity itself, before any logarithm. Empty if undeclared.
    space
        The coordinate that the numbers are in: ``"linear"``, ``"log"`` (natural), ``"log10"`` or ``"logit"``.
    bounds
        Hard limits in that coordinate; an open side is infinite.
    label
        LaTeX for plots and tables, without dollar signs.
    period
        The length of one turn, if the axis is an angle.
    derived
        Whether it was computed from the sampled axes. Only then may values be missing or infinite.
    prior_dominated
        Whether the prior rather than the data sets its width. None if unknown.
    prior
        Its prior, in the same coordinate, if the source states one of the families of `DeclaredPrior`.
    prior_limited_by
        Of a derived axis: the inputs whose prior, and not the data, sets a notable part of its width.
    unresolved
        Why the draws do not show its spread: ``"never_moved"`` or ``"precision_lost"``. None if they do.
    link
        In a Gaussian posterior, that this axis is log-normal.
    """

    name: str
    unit: str = ""
    space: str = "linear"
    _: KW_ONLY
    bounds: tuple[float, float] = field(default=UNBOUNDED, compare=False, repr=False)
    label: str | None = field(default=None, compare=False, repr=False)
    period: float | None = field(default=None, compare=False, repr=False)
    derived: bool = field(default=False, compare=False, repr=False)
    prior_dominated: bool | None = field(default=None, compare=False, repr=False)
    prior: DeclaredPrior | None = field(default=None, compare=False, repr=False)
    prior_limited_by: tuple[str, ...] = field(default=(), compare=False, repr=False)
    unresolved: str | None = field(default=None, compare=False, repr=False)
    link: LogNormal | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError("invalid_axis", f"An axis is named {self.name!r}.", "Give it a name in text.")
        if not isinstance(self.unit, str):
            raise InputTypeError("invalid_axis", self._has("unit", self.unit), "Give a string, or ''.")
        if self.space not in SPACES:
            raise InputError("invalid_axis", self._has("space", self.space), f"Use one of {listing(SPACES)}.")
        if not self.bounds[0] < self.bounds[1]:
            raise InputError("invalid_axis", self._has("bounds", self.bounds), "Give [low, high], low first.")
        if self.period is not None and not 0 < self.period < math.inf:
            raise InputError("invalid_axis", self._has("period", self.period), "Give a positive number.")
        if self.link and (self.space != "linear" or not math.isfinite(self.link.offset)):
            hint = "Only an axis in linear space can be log-normal, and its offset must be finite."
            raise InputError("invalid_axis", self._has("link", self.link), hint)

    def _has(self, attribute: str, value: object) -> str:
        return f"Axis {self.name!r} has the {attribute} {value!r}."


def closed_bounds(bounds: Sequence[float | None]) -> tuple[float, float]:
    """A ``[low, high]`` pair with infinities in place of None."""
    low, high = bounds
    return (-math.inf if low is None else float(low), math.inf if high is None else float(high))


def require_distinct(axes: Iterable[AxisSpec], hint: str = "Give each axis a name of its own.") -> None:
    """Refuse a name that stands for two axes."""
    repeated = [name for name, count in Counter(axis.name for axis in axes).items() if count > 1]
    if repeated:
        raise InputError("duplicate_axis", f"Duplicate axis name: {listing(repeated)}.", hint)


def axis_from_json(entry: JsonObject) -> AxisSpec:
    """An axis from a checked entry of a document's ``axes``."""
    fields = dict(entry)
    if "bounds" in fields:
        fields["bounds"] = closed_bounds(fields["bounds"])
    if "prior" in fields:
        fields["prior"] = DeclaredPrior(**fields["prior"])
    if "prior_limited_by" in fields:
        fields["prior_limited_by"] = tuple(fields["prior_limited_by"])
    if "link" in fields:
        fields["link"] = LogNormal(fields["link"].get("offset", 0.0))
    return AxisSpec(**fields)


def axis_to_json(axis: AxisSpec) -> JsonObject:
    """An entry of a document's ``axes``, without the optional parts that are unset."""
    entry: JsonObject = {"name": axis.name, "unit": axis.unit, "space": axis.space}
    if axis.bounds != UNBOUNDED:
        entry["bounds"] = [bound if math.isfinite(bound) else None for bound in axis.bounds]
    if axis.label is not None:
        entry["label"] = axis.label
    if axis.period is not None:
        entry["period"] = axis.period
    if axis.derived:
        entry["derived"] = True
    if axis.prior_dominated is not None:
        entry["prior_dominated"] = axis.prior_dominated
    if axis.prior is not None:
        entry["prior"] = {key: value for key, value in axis.prior._asdict().items() if value is not None}
    if axis.prior_limited_by:
        entry["prior_limited_by"] = list(axis.prior_limited_by)
    if axis.unresolved is not None:
        entry["unresolved"] = axis.unresolved
    if axis.link is not None:
        entry["link"] = {"kind": "lognormal", "offset": axis.link.offset}
    return entry


def unwrapped(axes: Sequence[AxisSpec], samples: Floats, weights: Floats | None) -> Floats:
    """Draws, (n, d), with each periodic axis laid out as one turn about its circular mean."""
    if not any(axis.period for axis in axes):
        return samples
    samples = samples.copy(order="K")
    for index, axis in enumerate(axes):
        if axis.period:
            samples[:, index] = unwrap(samples[:, index], weights, axis.period, start=axis.bounds[0])
    return samples


def outside(axis: AxisSpec, values: Floats) -> Integers:
    """The positions of values beyond the axis's bounds."""
    return np.flatnonzero((values < axis.bounds[0]) | (values > axis.bounds[1]))
