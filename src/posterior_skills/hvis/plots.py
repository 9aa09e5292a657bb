"""The atlas with its arrivals, and the history of the drift score and the alarm."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, JsonObject
from posterior_skills.errors import InputError
from posterior_skills.hvis.columns import Cells, as_text
from posterior_skills.hvis.placement import Descent
from posterior_skills.hvis.report import axis_columns
from posterior_skills.hvis.stream import Stream
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.tables import load_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS = 20
MOST_POINTS = 50_000


class Picture(NamedTuple):
    """A stream, and arrivals to draw on its atlas: coordinates, groups, what the groups are, and flags."""

    stream: Stream
    points: Floats
    groups: Cells
    grouping: str
    novel: Booleans


def picture_of(stream: Stream, step: JsonObject, runs: list[Path], label: str | None) -> Picture:
    """The arrivals in the output folders of `add`, or else the stream's latest ones."""
    if not runs:
        if label is not None:
            message = "The state does not keep labels."
            raise InputError(
                "invalid_request", message, "Name the output folders of `add` to colour by a label."
            )
        placed = stream.added(stream.columns.decode(stream.recent), Descent())[1]
        return Picture(stream, placed.coordinates, as_text(placed.component), "component", placed.novel)
    parts, axes = [], list(axis_columns(stream.atlas.coordinates))
    for run in runs:
        _require_same_map(run, step)
        table = load_table(run / "placements.csv", text=[label or "component"], numbers=[*axes, "novel"])
        groups = table.columns[table.find(label or "component")]
        parts.append((table.matrix(axes), as_text(groups), table.numbers("novel") > 0))
    points, groups, novel = map(np.concatenate, zip(*parts, strict=True))
    return Picture(stream, points, groups, label or "component", novel)


def _require_same_map(run: Path, step: JsonObject) -> None:
    if read_json(run / "counters.json").get("layout") != step["layout"]:
        message = (
            f"{run} was placed in another atlas than the current one, which a refresh or another stream made."
        )
        raise InputError(
            "other_atlas", message, "Plot later runs, name none, or give that run's step as --at-step."
        )


def plot_atlas(picture: Picture, path: Path) -> None:
    """Landmarks in grey, arrivals by group, and a ring round each novel one, on the first two axes."""
    from matplotlib import colormaps

    figure = _figure(8.6, 6.6)
    axes, atlas = figure.subplots(), _flat(picture.stream.atlas.coordinates)
    every = 1 + len(picture.novel) // MOST_POINTS
    points, groups = _flat(picture.points)[::every], picture.groups[::every]
    handles = {"landmark": axes.scatter(atlas[:, 0], atlas[:, 1], s=22, color="0.85", linewidths=0)}
    names = sorted(
        (name for name, _ in Counter(groups.tolist()).most_common(MOST_GROUPS)), key=lambda n: (len(n), n)
    )
    # Strong colours first, and no grey, which is the landmarks'.
    order = [*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19]
    palette = [*map(colormaps["tab20"], order), "navy", "darkgreen"]
    size = float(np.clip(12_000 / max(len(points), 1), 2, 14))
    for name, colour in zip(names, palette, strict=False):
        x, y = points[groups == name].T
        drawn = axes.scatter(x, y, s=size, color=colour, linewidths=0)
        handles[f"{picture.grouping[:20]} {name[:30] or '(missing)'}"] = drawn
    if (rest := ~np.isin(groups, names)).any():
        handles["others"] = axes.scatter(points[rest, 0], points[rest, 1], s=size, color="0.3", linewidths=0)
    novel = _flat(picture.points)[picture.novel][-MOST_POINTS:]
    rings = axes.scatter(
        novel[:, 0], novel[:, 1], s=55, facecolors="none", edgecolors="black", linewidths=0.7
    )
    handles[f"novel ({picture.novel.sum():,})"] = rings
    legend = figure.legend(handles.values(), [" "] * len(handles), loc="outside right upper", frameon=False)
    for text, mark, name in zip(legend.get_texts(), legend.legend_handles, handles, strict=True):
        text.set(text=name, parse_math=False, fontsize=9)
        mark.set(sizes=[40])  # type: ignore[union-attr]
    title = f"{len(picture.novel):,} arrivals on {len(atlas):,} landmarks"
    axes.set(title=title + ": the stream has drifted" * picture.stream.drifted, xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    _save(figure, path)


def plot_drift(stream: Stream, path: Path) -> None:
    """The drift score in nats, and below it the alarm's evidence, against the number of records seen."""
    figure = _figure(8, 5.2)
    top, bottom = figure.subplots(2, sharex=True)
    seen, score, evidence, _ = stream.history.T
    top.plot(seen, score, color="C0", marker="." if len(seen) < 60 else None)
    top.axhline(0, color="0.6", linewidth=0.8)
    if stream.threshold is not None:
        top.axhline(stream.threshold, color="C3", linestyle="--", linewidth=1)
    if np.abs(score).max(initial=0) > 100:
        top.set_yscale("symlog")
    verdict = "the alarm stands" if stream.drifted else "no alarm"
    top.set(ylabel="Drift score (nats)", title=f"{stream.seen:,} records: {verdict}")
    bottom.plot(seen, evidence, color="0.25", marker="." if len(seen) < 60 else None)
    bottom.plot(seen[evidence > 1], evidence[evidence > 1], ".", color="C3", label="alarm")
    bottom.axhline(1, color="C3", linestyle="--", linewidth=1, label="threshold")
    bottom.set(xlabel="Records seen", ylabel="Evidence of drift", ylim=(0, 1.1 * evidence.max(initial=1.2)))
    bottom.legend(frameon=False, loc="upper left")
    _save(figure, path)


def _flat(points: Floats) -> Floats:
    return np.column_stack([points, np.zeros(len(points))])[:, :2]


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _save(figure: "Figure", path: Path) -> None:
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(path, dpi=130)
