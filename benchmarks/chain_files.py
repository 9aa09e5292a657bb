"""Synthetic Markov chains, written in the layouts that the benchmarks read."""

from pathlib import Path

import numpy as np
from scipy import signal


def markov_chains(rows, size, chains=4, seed=0, memory=0.9):
    """Correlated, partly skewed and autocorrelated draws, (chains, steps, size), and their log posterior."""
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((chains, rows // chains + 100, size))
    z = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=1)[:, 100:]
    x = z + 0.5 * np.roll(z, 1, axis=2)
    x[..., ::4] = np.exp(x[..., ::4] / 2)
    return x * 10.0 ** rng.uniform(-2, 2, size), -np.square(z).sum(axis=2) / 2


def write_getdist(root: Path, x, logpost, repeats=1.0):
    """GetDist's layout, which the peer reads as well. `repeats` is the mean multiplicity."""
    rng = np.random.default_rng(1)
    for number, (draws, density) in enumerate(zip(x, logpost, strict=True), start=1):
        name = f"{root}.txt" if len(x) == 1 else f"{root}_{number}.txt"
        np.savetxt(name, np.column_stack([rng.geometric(1 / repeats, len(draws)), -density, draws]), "%.8e")
    Path(f"{root}.paramnames").write_text("".join(f"p{index} p_{{{index}}}\n" for index in range(x.shape[2])))
    return root
