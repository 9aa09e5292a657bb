"""`export`, the table of runs and the figures beside GetDist and ArviZ, as whole processes on one thread.

Arguments choose among export, paper, small and large; by default, all.
"""

import sys
import tempfile
from pathlib import Path

from chain_files import markov_chains, write_getdist
from timing import ONE_THREAD, compare_processes, print_table, skill

from posterior_skills import export_posterior

SIZES = {"small": (4000, 8), "large": (100_000, 20)}
NAMES = ["p0", "p1", "p2", "p3"]
GETDIST = f"""
import sys, getdist, numpy
getdist.chains.print_load_details = False
names, out = {NAMES}, sys.argv[1]
runs = [getdist.loadMCSamples(root, no_cache=True) for root in sys.argv[2:]]
run = runs[0]
"""
GETDIST_PLOTS = f"import matplotlib; matplotlib.use('agg'){GETDIST}from getdist import plots\n"
ARVIZ = """
import sys, matplotlib; matplotlib.use("agg")
import arviz
from matplotlib import pyplot
out, data = sys.argv[1], arviz.from_netcdf(sys.argv[2])
"""
# Neither peer diagnoses the chains, which ours does on every call.
TO_GETDIST = f"{GETDIST}run.saveChainsAsText(out)"
TO_CSV = f"""{GETDIST}
columns = numpy.column_stack([run.weights, -run.loglikes, run.samples])
numpy.savetxt(out + ".csv", columns, "%.8e", ",", header=",".join(run.getParamNames().list()))
"""
TO_ARVIZ = f"""{GETDIST}
import arviz
draws = numpy.array([chain.samples for chain in run.getSeparateChains()])
variables = dict(zip(run.getParamNames().list(), numpy.moveaxis(draws, 2, 0)))
arviz.from_dict(variables).to_netcdf(out + ".nc", compress=False)
"""
TABLE = f"""{GETDIST}
from getdist.types import ResultTable
open(out + ".tex", "w").write(ResultTable(1, [each.getMargeStats() for each in runs], limit=1).tableTex())
"""
CORNER = f"""{GETDIST_PLOTS}
plotter = plots.get_subplot_plotter()
plotter.triangle_plot(runs, names, filled=True, contour_colors=["red", "blue"])
plotter.export(out + ".png", dpi=200)
"""
PANEL = f"""{GETDIST_PLOTS}
plotter = plots.get_single_plotter()
plotter.plot_2d(runs, "p0", "p1", filled=True)
plotter.export(out + ".png", dpi=200)
"""
FOREST = f"{ARVIZ}arviz.plot_forest(data, combined=True); pyplot.savefig(out + '.png', dpi=200)"
RANKS = f"{ARVIZ}arviz.plot_rank(data); pyplot.savefig(out + '.png', dpi=200)"


def export(folder, first, second, netcdf):
    for target, peer in (("getdist", TO_GETDIST), ("arviz", TO_ARVIZ), ("csv", TO_CSV)):
        ours = skill("posterior-schema-adaptation", "export", first, "--to", target, "--out", folder / target)
        yield f"export to {target}", ours, peer, [first]


def paper(folder, first, second, netcdf):
    def ours(name, *arguments):
        return skill("posterior-summarization", "summarize", *arguments, "--out", folder / name)

    both = [first, "--overlay", second]
    corner = ["--parameters", ",".join(NAMES), "--plot-kinds", "corner", "--colours", "red,blue"]
    panel = ["--parameters", "p0,p1", "--pair", "p0,p1", "--plot-kinds", "2d"]
    yield "table of two runs", ours("table", *both, "--table"), TABLE, [first, second]
    yield "corner of two runs", ours("corner", *both, *corner), CORNER, [first, second]
    yield "2-D panel of two runs", ours("panel", *both, *panel), PANEL, [first, second]
    yield "forest plot", ours("forest", netcdf, "--plot-kinds", "forest"), FOREST, [netcdf]
    yield "rank plot", ours("ranks", netcdf, "--plot-kinds", "ranks"), RANKS, [netcdf]


def rows(folder, size, parts):
    count, width = SIZES[size]
    first, second = (
        write_getdist(folder / f"run{name}", *markov_chains(count, width, seed=seed))
        for seed, name in enumerate("AB")
    )
    netcdf = export_posterior(
        {"theta": markov_chains(count, width)[0]}, "arviz", folder / "vector", burn_in=0
    ).path
    for part in parts:
        for job, ours, program, inputs in part(folder, first, second, netcdf):
            commands = {"ours": ours, "peer": [sys.executable, "-c", program, folder / "peer", *inputs]}
            own, peer = compare_processes(commands, 1, ONE_THREAD).values()
            yield f"{count:,} × {width}", job, own.cpu, peer.cpu, peer.cpu / own.cpu, peer.wall / own.wall


if __name__ == "__main__":
    parts = [part for part in (export, paper) if part.__name__ in sys.argv] or [export, paper]
    header = ["Input", "Job", "Our CPU s", "Peer's CPU s", "CPU ratio", "Wall ratio"]
    for size in [size for size in SIZES if size in sys.argv] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            print_table("Whole processes", header, rows(Path(scratch), size, parts))
