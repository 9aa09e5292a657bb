"""Figures of a fit: its learning curves, its calibration, and its estimates of known parameters."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.diagnostics.calibration import Calibration
from posterior_skills.figures import COLOURS, literal, new_figure
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.training import LossPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DPI = 110
BAND_COLOUR = "0.85"
LEVELS = np.linspace(0, 1, 101)
RECOVERY_LEVELS = (0.16, 0.5, 0.84)
PANELS_IN_ROW = 4
MIN_LOG_RATIO = 100  # Positive truths that span so much, and are skewed, get logarithmic axes.


def affine_loss_figure(curve: Sequence[LossPoint]) -> "Figure":
    """The mean squared error along the descent."""
    figure = new_figure(7, 4)
    panel = figure.subplots()
    panel.plot(*np.transpose(curve), marker=".", markersize=3, color=COLOURS[0])
    panel.set(xlabel="Step", ylabel="Mean squared error")
    return figure


def network_loss_figure(history: Mapping[str, Sequence[LossPoint]], powers: Mapping[str, float]) -> "Figure":
    """Each network's held-out loss above its own lowest. Networks without a power are dotted."""
    figure = new_figure(7, 4)
    panel = figure.subplots()
    panel.set_prop_cycle(color=COLOURS)
    for name, curve in history.items():
        steps, losses = np.transpose(curve)
        power = powers.get(name, 0)
        style, label = "-" if power else ":", f"{name} (power {power:.2f})"
        panel.plot(steps, losses - losses.min(), style, marker=".", markersize=3, label=label)
    panel.set_yscale("symlog", linthresh=0.1)
    panel.set(xlabel="Step", ylabel="Held-out loss above its lowest (nats)", ylim=(-0.005, None))
    panel.legend(fontsize="small", frameon=False)
    return figure


def calibration_figure(calibration: Calibration, names: Sequence[str]) -> "Figure":
    """Coverage of the joint regions, and how far each axis's ranks are from uniform."""
    figure = new_figure(9.5, 4)
    joint, marginal = figure.subplots(1, 2)
    band = 2 * np.sqrt(LEVELS * (1 - LEVELS) / calibration.count)
    joint.fill_between(LEVELS, LEVELS - band, LEVELS + band, color=BAND_COLOUR, label="Two standard errors")
    marginal.fill_between(LEVELS, -band, band, color=BAND_COLOUR)
    _draw_coverage(joint, calibration)
    _draw_ranks(marginal, calibration, names)
    return figure


def _draw_coverage(panel: "Axes", calibration: Calibration) -> None:
    coverage = [calibration.coverage(level) for level in LEVELS]
    panel.plot(LEVELS, coverage, color=COLOURS[0], label=f"{calibration.count} held-out simulations")
    panel.set(
        xlabel="Mass of the region", ylabel="Share of truths inside", title="Coverage (low is overconfident)"
    )
    panel.legend(fontsize="small", frameon=False)


def _draw_ranks(panel: "Axes", calibration: Calibration, names: Sequence[str]) -> None:
    """The worst axes, as many as there are colours."""
    shown = np.sort(np.argsort(-calibration.rank_distances)[: len(COLOURS)])
    share_below = (calibration.ranks.marginal[shown, :, None] <= LEVELS).mean(axis=1)
    panel.set_prop_cycle(color=COLOURS)
    curves = panel.plot(LEVELS, (share_below - LEVELS).T, linewidth=1)
    panel.set(xlabel="Rank of the truth", ylabel="Share below, minus expected", title="Marginal ranks")
    labels = [f" {literal(names[axis])}" for axis in shown]  # A label that starts with "_" would be left out.
    panel.legend(curves, labels, fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def panel_grid(
    count: int, width: float, height: float, in_row: int = PANELS_IN_ROW
) -> tuple["Figure", list["Axes"]]:
    """A figure with so many panels of this size in inches, and room for a title."""
    rows = -(-count // in_row)
    columns = -(-count // rows)
    figure = new_figure(max(width * columns, 6), height * rows + 0.6)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def is_logarithmic(values: Floats) -> bool:
    """Whether values are better shown on a logarithmic axis."""
    low, median, high = np.quantile(values, [0, 0.5, 0.98])
    return bool(low > 0 and high > MIN_LOG_RATIO * low and median < high / 5)


def recovery_figure(
    truths: Floats, quantiles: Floats, axes: Sequence[AxisSpec], labels: Sequence[str]
) -> "Figure":
    """Estimates against the truths (n, d), from the posteriors' `RECOVERY_LEVELS` (n, 3, d)."""
    figure, panels = panel_grid(len(axes), 3.1, 3.1)
    for column, (panel, axis, label) in enumerate(zip(panels, axes, labels, strict=True)):
        truth, estimates = truths[:, column], quantiles[..., column].T
        if axis.period:  # In the turn that is nearest to the truth.
            estimates = estimates + axis.period * np.round((truth - estimates[1]) / axis.period)
        low, median, high = estimates
        is_held = (low <= truth) & (truth <= high)
        for shown, colour in ((is_held, COLOURS[0]), (~is_held, COLOURS[1])):
            panel.vlines(truth[shown], low[shown], high[shown], color=colour, linewidth=0.7, alpha=0.6)
            panel.plot(truth[shown], median[shown], ".", color=colour, markersize=3.5)
        panel.plot(*[[truth.min(), truth.max()]] * 2, color="0.3", linewidth=0.8, zorder=0)
        if is_logarithmic(truth) and low.min() > 0:
            panel.set(xscale="log", yscale="log")
        panel.set(xlabel=f"True {label}", ylabel="Estimate")
        panel.set_title(f"{is_held.mean():.0%} of intervals hold the truth", fontsize="small")
    figure.suptitle(f"Medians and 68% intervals for {len(truths)} held-out simulations")
    return figure
