"""The nearest simulations, and the form in which each part of x is shown."""

import numpy as np
import pytest

from posterior_skills.approximation.diagnostics.neighbour_plots import neighbours_figure
from posterior_skills.approximation.diagnostics.neighbours import OutputBlock, PartKind, find_neighbours
from posterior_skills.figures import render

RNG = np.random.default_rng(0)
LEVEL, NOISE = RNG.uniform(-1, 1, (600, 1)), RNG.normal(size=(600, 64))
OUTPUTS = {
    "numbers": (LEVEL * [1, 1e9, 1e-9], [PartKind.NUMBER] * 3),
    "trials": (3 * LEVEL + NOISE, [PartKind.TRIALS]),
    "pairs": ((3 * LEVEL + NOISE).reshape(-1, 32, 2), [PartKind.TRIALS] * 2),
    "curve": (LEVEL * np.linspace(0, 9, 64) + NOISE, [PartKind.SERIES]),
    "stationary": (3 * LEVEL + NOISE[:, 1:] + LEVEL * NOISE[:, :-1], [PartKind.SERIES]),
    "image": ((3 * LEVEL + NOISE).reshape(-1, 8, 8), [PartKind.IMAGE]),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_nearest_are_alike_despite_gaps_and_each_kind_is_drawn(name, tmp_path):
    shaped, kinds = OUTPUTS[name]
    whole = shaped.reshape(len(shaped), -1)
    x = np.where(np.random.default_rng(1).random(whole.shape) < 0.1, np.nan, whole)
    columns = np.arange(x.shape[1]).reshape(shaped.shape[1:])
    row = np.abs(LEVEL - 0.5).argmin()
    observation = np.where(columns.ravel() % 4 == 1, np.nan, whole[row])
    found = find_neighbours(x, observation, [OutputBlock("$x", columns, list(map(str, columns.ravel())))])
    assert [part.kind for part in found.parts] == kinds
    rows = [
        np.flatnonzero(np.isclose(x, each, 0, 0, equal_nan=True).all(axis=1))[0] for each in found.nearest
    ]
    assert np.abs(LEVEL[rows] - 0.5).mean() < 0.25  # At random it would be 0.62.
    render(neighbours_figure(found), tmp_path / "figure.png", 30)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
