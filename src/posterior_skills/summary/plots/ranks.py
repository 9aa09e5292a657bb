"""The rank plot of Vehtari and others (2021): where each chain's draws fall among those of all chains.

Chains that sample the same distribution all have flat histograms.
"""

import math

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from posterior_skills.aliases import Floats
from posterior_skills.presentation.plots.overlays import CornerContent
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel
from posterior_skills.presentation.plots.style import mark_verdict, require_fits_page
from posterior_skills.summary.plots.histograms import rank_shares
from posterior_skills.summary.plots.traces import markov_chains

_BINS = 20
_PARTS_OF_LONE_CHAIN = 4  # Its own ranks are flat whatever it does, so its parts are compared.
# Lengths are in inches. All were chosen by eye.
_WIDTH, _ROW, _MIN_HEIGHT, _MAX_HEIGHT = 2.6, 0.32, 1.0, 4.0
_LEFT_MARGIN, _BELOW_PANEL, _RIGHT_MARGIN, _TOP_MARGIN = 0.85, 0.6, 0.15, 0.3
_MAX_COLUMNS, _MAX_CHAIN_LABELS = 4, 8
_HEADROOM = 1.1  # A row's height over that of the tallest bar.
_RANKS = AxisScale(0, 1, (0.0, 0.25, 0.5, 0.75, 1.0), ("0", "0.25", "0.5", "0.75", "1"))


def rank_figure(content: CornerContent) -> Figure:
    """A panel for each parameter that varies, with a histogram for each chain after its burn-in."""
    summary, shown = content.first, content.first.varying
    posterior, chain = markov_chains(summary)
    require_fits_page(len(shown), "rank")
    (labels, chain), name = np.unique(chain, return_inverse=True), "chain"
    if not chain.any():
        labels = np.arange(_PARTS_OF_LONE_CHAIN) + 1
        chain, name = np.arange(len(chain)) * _PARTS_OF_LONE_CHAIN // len(chain), "quarter of the chain"
    count = int(chain.max()) + 1
    height = float(np.clip(_ROW * count, _MIN_HEIGHT, _MAX_HEIGHT))
    columns = min(math.ceil(math.sqrt(len(shown))), _MAX_COLUMNS)
    rows, step = math.ceil(len(shown) / columns), math.ceil(count / _MAX_CHAIN_LABELS)
    named = range(0, count, step)
    chains = AxisScale(0, count, [each + 0.5 for each in named], [str(labels[each]) for each in named])
    page = Page(
        _LEFT_MARGIN + columns * (_WIDTH + 2 * _RIGHT_MARGIN), rows * (height + _BELOW_PANEL) + _TOP_MARGIN
    )
    for place, index in enumerate(shown):
        row, column = divmod(place, columns)
        left = _LEFT_MARGIN + column * (_WIDTH + 2 * _RIGHT_MARGIN)
        panel = Panel(
            left, _BELOW_PANEL + (rows - 1 - row) * (height + _BELOW_PANEL), _WIDTH, height, _RANKS, chains
        )
        page.frame(panel, f"rank of {content.title(index)}", None if column else name, slanted=False)
        shares = rank_shares(posterior.columns[summary.columns[index]], posterior.weights, chain, _BINS)
        _draw_histograms(page, panel, shares, content.appearance.palette())
    mark_verdict(page.figure, summary.trust)
    return page.finish()


def _draw_histograms(page: Page, panel: Panel, shares: Floats, palette: list[str]) -> None:
    """Each has a dashed line at the height that a flat one would have."""
    scale, x = 1 / (_HEADROOM * shares.max()), np.repeat(np.linspace(0, 1, _BINS + 1), 2)
    outlines = [
        panel.place(x, row + scale * np.pad(np.repeat(each, 2), 1)) for row, each in enumerate(shares)
    ]
    colours = palette if len(shares) <= len(palette) else palette[:1]
    page.shapes(PolyCollection(outlines, facecolors=colours, linewidths=0, alpha=0.8))
    flat = [panel.place([0, 1], [row + scale / _BINS] * 2) for row in range(len(shares))]
    page.lines(
        flat, colors="0.1", linewidths=0.6 if len(shares) <= len(palette) else 0.2, linestyles="dashed"
    )
