"""`summarize` beside GetDist and ArviZ, as whole processes. Arguments choose among summary, corner, each."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from chain_files import markov_chains, write_getdist
from timing import compare_processes, print_table, skill

LOAD = """
import sys, getdist
getdist.chains.print_load_details = False
def load(root): return getdist.loadMCSamples(root, no_cache=True)
"""
GETDIST = f"""{LOAD}
samples = load(sys.argv[1])
samples.getMargeStats()
[samples.get1DDensity(name) for name in samples.getParamNames().list()]
"""
GETDIST_CORNER = f"""{LOAD}
from getdist import plots
plotter = plots.get_subplot_plotter()
plotter.triangle_plot(load(sys.argv[1]), [f"p{{index}}" for index in range(8)], filled=True)
plotter.export(sys.argv[2], dpi=200)
"""
GETDIST_LOOP = f"""{LOAD}
import glob
for path in glob.glob(sys.argv[1] + "/*.txt"): load(path[:-4]).getMargeStats()
"""
ARVIZ = "import sys, arviz, numpy; arviz.summary({'x': numpy.load(sys.argv[1])})"
API = "import sys, posterior_skills; posterior_skills.summarize_results(sys.argv[1]).correlation"
HEADER = ["Input", "Program", "Wall s", "CPU s", "Peak MB", "Time / ours"]


def ours(*arguments):
    return skill("posterior-summarization", "summarize", *arguments)


def python(program, *arguments):
    return [sys.executable, "-c", program, *arguments]


def rows(title, commands, repeats):
    costs = compare_processes(commands, repeats)
    first = next(iter(costs.values()))
    return [(title, name, *cost[:3], cost.wall / first.wall) for name, cost in costs.items()]


def summary(folder):
    for count, size, repeats in ((200_000, 20, 1), (200_000, 20, 3), (2000, 20, 1), (2000, 1000, 1)):
        x, logpost = markov_chains(count, size)
        root = write_getdist(folder / f"chain{count}x{size}r{repeats}", x, logpost, repeats)
        commands = {
            "ours, with all files": ours(root, "--out", folder / root.name.upper()),
            "ours, Python API": python(API, root),
        }
        commands["GetDist"] = python(GETDIST, root)
        if repeats == 1:
            np.save(folder / "x.npy", x)
            commands["ours, from an array"] = ours(folder / "x.npy", "--out", folder / "from_array")
            commands["ArviZ, from an array"] = python(ARVIZ, folder / "x.npy")
        title = f"{count:,} × {size:,}" + f", {repeats} steps a row" * (repeats > 1)
        yield from rows(title, commands, 1 if size > 100 else 5)


def corner(folder):
    root = write_getdist(folder / "corner", *markov_chains(200_000, 20))
    names = ",".join(f"p{index}" for index in range(8))
    commands = {
        "ours": ours(root, "--parameters", names, "--plot-kinds", "corner", "--out", folder / "plot"),
        "GetDist": python(GETDIST_CORNER, root, folder / "triangle.png"),
    }
    yield from rows("Corner plot, 8 of 200,000 × 20", commands, 3)


def each(folder):
    (folder / "many").mkdir()
    for number in range(1000):
        write_getdist(
            folder / "many" / f"galaxy{number:04d}",
            *markov_chains(2000, 6, chains=1, seed=number, memory=0.5),
        )
    commands = {
        "ours": ours("--each", folder / "many", "--out", folder / "catalog"),
        "GetDist loop": python(GETDIST_LOOP, folder / "many"),
    }
    yield from rows("1,000 chains of 2,000 × 6", commands, 1)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("summary", "corner", "each"):
        with tempfile.TemporaryDirectory() as scratch:
            print_table(f"Whole processes: {part}", HEADER, globals()[part](Path(scratch)))
