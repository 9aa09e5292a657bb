"""`combine` beside GetDist, and `tension` beside tensiometer, as whole processes on one BLAS thread.

Usage: combine.py [PEER_PYTHON]. That interpreter needs requirements/combine.txt; by default it is this one.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import ONE_THREAD, compare_processes, print_table, skill

SIZES = {"small": (4000, 3), "large": (100_000, 1)}  # Rows of each run, and timed repeats.
MEASUREMENT = {"kind": "gaussian", "axes": [{"name": "a"}], "mean": [1.0], "cov": [[1.0]]}

LOAD = """
import sys
import numpy as np
from getdist import loadMCSamples
def load(root):
    return loadMCSamples(root, no_cache=True, settings={"ignore_rows": 0})
first = load(sys.argv[1])
"""
FINISH = """
first.reweightAddingLogLikes(minus_log_weights)
first.saveAsText(sys.argv[3])
print(first.getMargeStats().parWithName("a").mean)
"""
BY_GAUSSIAN = LOAD + 'minus_log_weights = (first["a"] - 1) ** 2 / 2' + FINISH
BY_DRAWS = f"""{LOAD}
density = load(sys.argv[2]).get2DDensity("a", "b")
minus_log_weights = -np.log(np.maximum(density.Prob(first["a"], first["b"]), 1e-300)){FINISH}"""
# Its quickest estimates: one difference for each draw, and Fourier transforms. The flows are kept from
# loading, since they import TensorFlow.
TENSION = f"""{LOAD}
from unittest.mock import MagicMock
sys.modules["tensiometer.mcmc_tension.flow"] = MagicMock()
from tensiometer import mcmc_tension
from tensiometer.utilities.stats_utilities import from_confidence_to_sigma
names = sys.argv[3].split(",")
differences = mcmc_tension.parameter_diff_chain(first, load(sys.argv[2]), boost=1, param_names=names)
for name in names:
    found = mcmc_tension.kde_parameter_shift_1D_fft(differences, param_names=["delta_" + name], feedback=0)
if len(names) == 2:
    found = mcmc_tension.kde_parameter_shift_2D_fft(differences, feedback=0)
print(from_confidence_to_sigma(found[0]))
"""


def write_run(root, names, rows, shift, rng):
    """A GetDist run whose first two axes lie along a curve."""
    draws = rng.standard_normal((rows, len(names))) + 0.5 * rng.standard_normal((rows, 1))
    draws[:, 1] += 0.15 * draws[:, 0] ** 2
    log_density = np.square(draws).sum(axis=1) / 2
    draws[:, :2] += shift
    np.savetxt(f"{root}_1.txt", np.column_stack([np.ones(rows), log_density, draws]), fmt="%.7e")
    Path(f"{root}.paramnames").write_text("\n".join(names))


def jobs(first, second, folder, peer):
    """For each job: our arguments, the peer's, and the figure to compare."""
    out, saved = ("--out", folder / "out"), folder / "saved"

    def mean(result):
        return result["axes"][0]["mean"]

    def sigma(result):
        return result["sigma"]

    by_gaussian = ("combine", first, json.dumps(MEASUREMENT), *out)
    yield "combine, draws × Gaussian", by_gaussian, (peer, "-c", BY_GAUSSIAN, first, second, saved), mean
    by_draws = ("combine", first, second, *out)
    yield "combine, draws × draws", by_draws, (peer, "-c", BY_DRAWS, first, second, saved), mean
    for names in ("a", "a,b"):
        ours = ("tension", first, second, "--parameters", names)
        yield f"tension in {names}", ours, (peer, "-c", TENSION, first, second, names), sigma


def main(peer):
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size, (count, repeats) in SIZES.items():
            first, second = folder / f"{size}A", folder / f"{size}B"
            write_run(first, "abcdef", count, [0, 0], rng)
            write_run(second, "abuv", count, [2, -1], rng)
            for job, arguments, theirs, figure in jobs(first, second, folder, peer):
                commands = {"ours": skill("posterior-joining", *arguments), "peer": theirs}
                ours, other = compare_processes(commands, repeats, ONE_THREAD).values()
                figures = figure(json.loads(ours.stdout)["result"]), float(other.stdout.split()[-1])
                rows.append(
                    (job, count, ours.cpu, other.cpu, other.cpu / ours.cpu, other.wall / ours.wall, *figures)
                )
    header = ["Job", "Rows", "Our CPU s", "Peer's CPU s", "CPU ratio", "Wall ratio", "Our figure", "Peer's"]
    print_table("Combining and tension, whole process", header, rows)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
