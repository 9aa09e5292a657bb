"""Plots of a fit: its losses and its calibration."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posterior_skills.approximation.calibration import Calibration
from posterior_skills.approximation.trained import Training

MOST_CURVES = 10


def plot_losses(training: Training, path: Path) -> None:
    """Each network's loss above its own lowest. Networks that were dropped are dotted."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    panel, powers = figure.subplots(), training.details.get("powers")
    for name, history in training.history.items():
        steps, losses = np.array(history).T
        label = name if powers is None else f"{name} (power {powers.get(name, 0):.2f})"
        style = "-" if powers is None or powers.get(name) else ":"
        panel.plot(
            steps,
            losses if powers is None else losses - losses.min(),
            style,
            marker=".",
            markersize=3,
            label=label,
        )
    if powers is None:
        panel.set(xlabel="Step", ylabel="Mean squared error")
    else:
        panel.set_yscale("symlog", linthresh=0.1)
        panel.set(xlabel="Step", ylabel="Held-out loss above its lowest (nats)", ylim=(-0.005, None))
    panel.legend(fontsize="small", frameon=False)
    figure.savefig(path, dpi=110)


def plot_calibration(calibration: Calibration, names: Sequence[str], path: Path) -> None:
    """Coverage of the joint regions, and how far each axis's ranks are from uniform."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.5, 4), layout="constrained")
    joint, marginal = figure.subplots(1, 2)
    rows, levels = len(calibration.joint_ranks), np.linspace(0, 1, 101)
    band = 2 * np.sqrt(levels * (1 - levels) / rows)
    joint.fill_between(levels, levels - band, levels + band, color="0.85", label="Two standard errors")
    joint.plot(
        levels, [calibration.coverage(level) for level in levels], label=f"{rows} held-out simulations"
    )
    joint.set(
        xlabel="Mass of the region", ylabel="Share of truths inside", title="Coverage (low is overconfident)"
    )
    joint.legend(fontsize="small", frameon=False)
    marginal.fill_between(levels, -band, band, color="0.85")
    shown = np.sort(np.argsort(-calibration.rank_distances)[:MOST_CURVES])
    below = (calibration.axis_ranks[shown, :, None] <= levels).mean(axis=1)
    curves = marginal.plot(levels, (below - levels).T, linewidth=1)
    marginal.set(xlabel="Rank of the truth", ylabel="Share below, minus expected", title="Marginal ranks")
    legend = marginal.legend(
        curves,
        ["name"] * len(curves),
        fontsize="small",
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for text, index in zip(legend.get_texts(), shown, strict=True):
        text.set(text=" ".join(names[index].split())[:24], parse_math=False)
    figure.savefig(path, dpi=110)
