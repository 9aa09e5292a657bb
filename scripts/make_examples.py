"""Generate the demo's inputs, and the summarization skill's example: a gas leak seen by a ring of sensors."""

import json
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
SENSORS = np.array([[0, 0], [200, 20], [180, -140], [30, -120], [100, 60]])
BOUNDS = {"x": (0, 250), "y": (-150, 100), "rate": (0, 10), "background": (0, 1)}
TRUTH = np.array([120, -45, 2, 0.0])
NOISE = 0.15


def readings(theta):
    squares = np.square(SENSORS - theta[:2]).sum(axis=1)
    return theta[2] * 1e4 / (squares + 400) + theta[3] * np.array([3, 0, 3, 0, 3])


def log_densities(theta, data):
    low, high = np.array(list(BOUNDS.values())).T
    prior = -np.log(high - low).sum() if ((low <= theta) & (theta <= high)).all() else -np.inf
    residuals = (readings(theta) - data) / NOISE
    return prior, prior - (residuals @ residuals + len(data) * np.log(2 * np.pi * NOISE**2)) / 2


def metropolis(start, factor, data, rows, thin, rng):
    theta, densities = start, log_densities(start, data)
    for step in range(rows * thin):
        if step % thin == 0:
            yield (*theta, *densities)
        proposal = theta + factor @ rng.standard_normal(len(theta))
        if np.log(rng.uniform()) < (found := log_densities(proposal, data))[1] - densities[1]:
            theta, densities = proposal, found


def write_chains(folder, count, rows, rng):
    """Metropolis chains in CosmoSIS's layout, started away from the peak so that they have a burn-in."""
    data = readings(TRUTH)
    pilot = np.array(list(metropolis(TRUTH, np.diag([1, 1, 0.05, 0.03]), data, 4000, 5, rng)))[:, :4]
    factor = np.linalg.cholesky(np.cov(pilot.T))
    values = "".join(f"# {name} = {low} {(low + high) / 2} {high}\n" for name, (low, high) in BOUNDS.items())
    names = "\t".join([*(f"source--{name}" for name in BOUNDS), "prior", "post"])
    header = (
        f"{names}\nsampler=metropolis\nn_varied=4\n#START_OF_VALUES_INI\n# "
        f"[source]\n{values}#END_OF_VALUES_INI"
    )
    for number in range(1, count + 1):
        start = TRUTH + rng.uniform([-60, -60, 3, 0.5], [60, 60, 6, 0.9])
        chain = list(metropolis(start, factor, data, rows, 20, rng))
        np.savetxt(folder / f"chain_{number}.txt", chain, "%.6g", "\t", header=header, comments="#")


def write_pairs(folder, rng):
    """When the plume reaches three sensors, given the leak's onset."""
    onset = rng.normal(300, 100, (1500, 1))
    arrivals = onset + np.array([40, 90, 150]) + rng.normal(0, [15, 25, 40], (len(onset), 3))
    pairs = {
        "axes": [{"name": "onset", "unit": "s"}],
        "theta": onset.round(1).tolist(),
        "x": arrivals.round(1).tolist(),
    }
    (folder / "simulations.json").write_text(json.dumps(pairs, separators=(",", ":")) + "\n")
    (folder / "observation.json").write_text("[395.0, 430.0, 520.0]\n")


if __name__ == "__main__":
    write_chains(ROOT / "examples", 4, 800, np.random.default_rng(1))
    write_chains(ROOT / "skills" / "posterior-summarization" / "examples", 2, 900, np.random.default_rng(2))
    write_pairs(ROOT / "examples", np.random.default_rng(3))
