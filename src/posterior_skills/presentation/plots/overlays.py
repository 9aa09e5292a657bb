"""What a figure shows: the posteriors with their axes matched, their legend, and true values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.figures import literal
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import match_axes, select_axes
from posterior_skills.posterior.statements.axes import describe_axes, is_grid_axis
from posterior_skills.posterior.statements.marginal import BinnedDensity, MarginalStatus
from posterior_skills.presentation.density.joint import JointAxis, JointDensity, joint_density
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.appearance import DEFAULT_LEVELS, Appearance, GivenLabel
from posterior_skills.stats.angles import unwrap

Truths: TypeAlias = Mapping[str, Any] | Sequence[float]

_TRUTH_MARGIN = 0.04  # Of the range, which is widened to show a true value that lies outside it.
# A contour is cut off where a density's range ends, unless that is widened by this share. Chosen by eye.
_CONTOUR_MARGIN = 0.15
# Of its peak, a normal has 5% at its 95% contour. An end with under half that lies beyond it.
_FADED, _CLEAR_OF_CONTOUR = 0.05, 0.02


class CornerLayer(NamedTuple):
    """One posterior. `positions` says where its summary has each parameter of the first, if it has it.

    `has_far_contours` says whether any is to enclose more than the usual 95%.
    """

    summary: SummaryData
    positions: dict[int, int]
    colour: str
    has_far_contours: bool

    def density(self, index: int) -> BinnedDensity | None:
        """Its density of the parameter at this position in the first summary."""
        return self.summary.marginals[self.positions[index]].density if index in self.positions else None

    def joint(self, x: int, y: int, bins: int, smooth: bool) -> JointDensity | None:
        """Its joint density of the parameters at these positions, if it has both and both vary."""
        across, up = self.joint_axis(x), self.joint_axis(y)
        return joint_density(self.summary.posterior, across, up, bins, smooth) if across and up else None

    def joint_axis(self, index: int) -> JointAxis | None:
        """A parameter's density, with its range widened where a contour needs it and no edge ends it."""
        if (density := self.density(index)) is None:
            return None
        position, posterior = self.positions[index], self.summary.posterior
        axis, column = self.summary.axes[position], self.summary.columns[position]
        is_grid = not isinstance(posterior, GaussianPosterior) and is_grid_axis(posterior, column)
        if not (axis.period or axis.link or is_grid):
            marginal, ends = (
                self.summary.marginals[position],
                density.smoothed[[0, -1]] / density.smoothed.max(),
            )
            has_tails = marginal.status is MarginalStatus.TWO_SIDED and not (
                marginal.undeclared_edge or marginal.steps
            )
            needs_room = (
                has_tails | (ends < _FADED)
                if self.has_far_contours
                else has_tails & (ends > _CLEAR_OF_CONTOUR)
            )
            below, above = needs_room * _CONTOUR_MARGIN * (density.high - density.low)
            low, high = np.clip([density.low - below, density.high + above], *axis.bounds).tolist()
            density = density._replace(low=min(low, density.low), high=max(high, density.high))
        return JointAxis(column, density, self.summary.marginals[position].effective_size)


class CornerContent(NamedTuple):
    """The posteriors, their labels if any, a true value or NaN for each parameter, and any warnings.

    `ranges` and `axis_labels` are the caller's, by the column of the first posterior.
    """

    layers: list[CornerLayer]
    labels: Sequence[str]
    truths: Floats
    notices: tuple[Notice, ...]
    appearance: Appearance
    ranges: Mapping[int, Sequence[float | None]]
    axis_labels: Mapping[int, GivenLabel]

    @property
    def first(self) -> SummaryData:
        """The summary whose parameters are shown. An `index` is a position in it."""
        return self.layers[0].summary

    @property
    def levels(self) -> list[float]:
        """The probabilities that the contours enclose."""
        levels = self.appearance.levels
        return sorted(set(map(float, DEFAULT_LEVELS if levels is None else levels)))

    def title(self, index: int) -> str:
        """What a parameter's axis is called."""
        from posterior_skills.presentation.plots.style import axis_label

        given = self.axis_labels.get(self.first.columns[index])
        return (
            given.matplotlib() if given else axis_label(self.first.short_names[index], self.first.axes[index])
        )

    def extent(self, index: int) -> tuple[float, float]:
        """The caller's range, or else one that holds every posterior's density and the true value."""
        densities = [axis.density for layer in self.layers if (axis := layer.joint_axis(index))]
        low, high = min(density.low for density in densities), max(density.high for density in densities)
        truth, margin = float(self.truths[index]), _TRUTH_MARGIN * (high - low)
        if -np.inf < truth < low:
            low = truth - margin
        if high < truth < np.inf:
            high = truth + margin
        return self.within_given_range(index, low, high)

    def within_given_range(self, index: int, low: float, high: float) -> tuple[float, float]:
        """A range with any ends that the caller gave in place of its own."""
        given_low, given_high = self.ranges.get(self.first.columns[index], (None, None))
        start, end = low if given_low is None else given_low, high if given_high is None else given_high
        if not start < end:
            message = f"The range of {self.first.short_names[index]!r} would run from {start:g} to {end:g}."
            raise InputError("invalid_option", message, f"Its posterior lies from {low:g} to {high:g}.")
        return float(start), float(end)

    def legend_texts(self) -> list[str]:
        """Each posterior's label, with any verdict but ok."""
        labels = self.labels or numbered_labels(len(self.layers))
        texts = [_legend_text(label) for label in labels]
        verdicts = [
            "" if layer.summary.trust == "ok" else f" ({layer.summary.trust})" for layer in self.layers
        ]
        return list(map(str.__add__, texts, verdicts))


def numbered_labels(count: int) -> list[str]:
    """What posteriors without labels are called."""
    return [f"posterior {number + 1}" for number in range(count)]


def _legend_text(label: str) -> str:
    given = GivenLabel.of_run(label)
    return given.matplotlib() if len(given.pieces) > 1 else literal(label)


def require_labels(labels: Sequence[str], count: int) -> None:
    """Refuse labels that are not one for each posterior."""
    if (
        isinstance(labels, str)
        or len(labels) not in (0, count)
        or not all(isinstance(each, str) for each in labels)
    ):
        message = f"There are {count} posteriors, and the labels {labels!r:.200}."
        raise InputError("invalid_option", message, "Give a list of a label for each, or none.")


def corner_content(
    first: SummaryData,
    others: Sequence[SummaryData] = (),
    labels: Sequence[str] = (),
    truths: Truths | None = None,
    appearance: Appearance | None = None,
) -> CornerContent:
    """Match the other summaries and the true values to the first summary's parameters."""
    if not first.varying:
        raise InputError("nothing_to_plot", "No parameter has a density.", "Summarise a posterior sample.")
    appearance = appearance or Appearance()
    count, colours = 1 + len(others), appearance.palette()
    require_labels(labels, count)
    if count > len(colours):
        message = f"A plot has {count} posteriors, and {len(colours)} colours."
        raise InputError("invalid_option", message, "Give a colour for each with --colours, or plot fewer.")
    is_far = appearance.levels is not None and max(appearance.levels) > max(DEFAULT_LEVELS)
    keys = first.posterior.names
    ranges = appearance.ranges_of(keys)
    first = _in_turns_of_ranges(first, ranges)
    layers = [CornerLayer(first, {index: index for index in first.varying}, colours[0], is_far)]
    notices = list(_missed_by_ranges(first, ranges))
    for other, colour in zip(others, colours[1:], strict=False):
        positions, warnings = _matched_positions(first, other)
        layers.append(CornerLayer(_in_same_turns(first, other, positions), positions, colour, is_far))
        notices += warnings
    given = appearance, ranges, appearance.labels_of(keys)
    return CornerContent(layers, labels, _true_values(first, truths), tuple(dict.fromkeys(notices)), *given)


def _in_turns_of_ranges(summary: SummaryData, ranges: Mapping[int, Sequence[float | None]]) -> SummaryData:
    """The summary with each angle laid out in the turn where the caller's range of it lies."""
    posterior = summary.posterior
    for column, axis, marginal in zip(summary.columns, summary.axes, summary.marginals, strict=True):
        (low, high), density = ranges.get(column, (None, None)), marginal.density
        if not axis.period or density is None or low is None or high is None:
            continue
        middle, half = (low + high) / 2, axis.period / 2
        if abs(middle - (density.low + density.high) / 2) > half:
            posterior = _turned_towards(posterior, column, axis.period, density._replace(low=low, high=high))
            axes = list(posterior.axes)
            axes[column] = replace(axis, bounds=(middle - half, middle + half))
            posterior = replace(posterior, axes=tuple(axes))
    return _described_again(summary, posterior)


def _missed_by_ranges(summary: SummaryData, ranges: Mapping[int, Sequence[float | None]]) -> Iterator[Notice]:
    for column, name, marginal in zip(summary.columns, summary.short_names, summary.marginals, strict=True):
        low, high = ranges.get(column, (None, None))
        start, end = marginal.on_line.interval
        if (low is not None and low > end) or (high is not None and high < start):
            message = (
                f"The range of {name!r} misses its posterior, which lies about {start:.4g} to {end:.4g}."
            )
            yield Notice("nothing_to_plot", message, "Change --ranges.")


def _described_again(summary: SummaryData, posterior: AnyPosterior) -> SummaryData:
    if posterior is summary.posterior:
        return summary
    limit_level = summary.options.limit_mass
    marginals = describe_axes(posterior, summary.columns, summary.hdi_mass, limit_level=limit_level)
    return replace(summary, posterior=posterior, marginals=marginals)


def _matched_positions(first: SummaryData, other: SummaryData) -> tuple[dict[int, int], tuple[Notice, ...]]:
    # The whole posteriors are matched, since a selection would change the positions of unnamed axes.
    match = match_axes(first.posterior.names, other.posterior.names)
    other_column = dict(zip(match.first, match.second, strict=True))
    other_position = {column: index for index, column in enumerate(other.columns)}
    positions = {}
    for index in first.varying:
        column = other_column.get(first.columns[index])
        if column in other_position:
            positions[index] = other_position[column]
            require_same_units(first.axes[index], other.posterior.axes[column])
    if not positions:
        message = f"An overlaid posterior has {listing(other.parameter_keys)}, and none of those plotted."
        raise InputError("missing_parameter", message, "Rename its axes with `adapt --rename`.")
    return positions, match.notices


def _in_same_turns(first: SummaryData, other: SummaryData, positions: Mapping[int, int]) -> SummaryData:
    """The overlay with each angle laid out where the first posterior has it, and no longer periodic."""
    posterior = other.posterior
    for index, position in positions.items():
        period, density = (
            first.axes[index].period or other.axes[position].period,
            first.marginals[index].density,
        )
        if period and density:
            posterior = _turned_towards(posterior, other.columns[position], period, density)
    return _described_again(other, posterior)


def _turned_towards(
    posterior: AnyPosterior, column: int, period: float, target: BinnedDensity
) -> AnyPosterior:
    middle, axes = (target.low + target.high) / 2, list(posterior.axes)
    axes[column] = replace(axes[column], period=None, bounds=UNBOUNDED)
    if isinstance(posterior, GaussianPosterior):
        mean = posterior.normal.mean.copy()
        mean[column] = _nearest_turn(mean[column], middle, period)
        return GaussianPosterior.from_normal(axes, posterior.normal._replace(mean=mean), posterior.provenance)
    samples = posterior.samples.copy()
    angles = unwrap(samples[:, column], posterior.weights, period, start=middle - period / 2)
    span = max(float(np.nanmax(angles)), target.high) - min(float(np.nanmin(angles)), target.low)
    # An overlay stays in one piece unless the two together would then cover more than a turn.
    samples[:, column] = _nearest_turn(angles, middle, period) if span > period else angles
    return replace(posterior, axes=tuple(axes), samples=samples)


def _nearest_turn(angles: Any, middle: float, period: float) -> Any:
    return angles - period * np.round((angles - middle) / period)


def require_same_units(ours: AxisSpec, theirs: AxisSpec) -> None:
    """Refuse to show two axes as one if their numbers mean different things."""
    if ours.space != theirs.space or (ours.unit and theirs.unit and ours.unit != theirs.unit):
        message = (
            f"{ours.name!r} is {ours.space} in {ours.unit!r} in one posterior, and {theirs.space} in "
            f"{theirs.unit!r} in another."
        )
        raise InputError(
            "unit_mismatch", message, "Put both in one schema with `adapt` before overlaying them."
        )


def _true_values(summary: SummaryData, truths: Truths | None) -> Floats:
    values = np.full(len(summary.columns), np.nan)
    if isinstance(truths, Mapping):
        for name, given in truths.items():
            positions = select_axes(name, summary.parameter_keys, summary.options.section_mark)
            values[positions] = _values_for(given, len(positions), f"The true value of {name!r}")
    elif truths is not None:
        values[:] = _values_for(list(truths), len(values), "The list of true values")
    for index, (axis, marginal) in enumerate(zip(summary.axes, summary.marginals, strict=True)):
        if axis.period and marginal.density and np.isfinite(values[index]):
            middle = (marginal.density.low + marginal.density.high) / 2
            values[index] = _nearest_turn(values[index], middle, axis.period)
    return values


def _values_for(given: Any, count: int, subject: str) -> Floats:
    values = to_floats(given, subject)
    if values.ndim and values.size != count:
        message = f"{subject} has {values.size} entries for {count} parameters."
        raise InputError("wrong_shape", message, "Give one for each, or a mapping from their names.")
    return values.ravel()
