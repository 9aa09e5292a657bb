"""Derived quantities, probabilities and reweighting beside GetDist and ArviZ, as whole processes.

GetDist runs twice: with the numbers alone, and with the R-hat and effective sizes that a verdict rests on.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from chain_files import markov_chains, write_getdist
from timing import ONE_THREAD, compare_processes, print_table, skill

LOAD = """
import sys, getdist, numpy
getdist.chains.print_load_details = False
samples = getdist.loadMCSamples(sys.argv[1], no_cache=True)
"""
GETDIST_DERIVE = f"""{LOAD}
samples.addDerived(samples["p1"] * numpy.sqrt(samples["p0"] / 0.3), name="s")
print(samples.twoTailLimits("s", 0.68), samples.mean("s"), samples.mean(samples["p1"] > samples["p2"]))
"""
GETDIST_REWEIGHT = f"""{LOAD}
samples.reweightAddingLogLikes((samples["p1"] / float(sys.argv[2])) ** 2 / 2)
print([samples.twoTailLimits(name, 0.68) for name in samples.getParamNames().list()], samples.getMeans())
samples.savePickle(sys.argv[3])
"""
CHECKS = """
print(samples.getGelmanRubin(), [samples.getEffectiveSamples(index) for index in range(samples.n)])
"""
ARVIZ_DERIVE = """
import sys, arviz, numpy
x = numpy.load(sys.argv[1])
holds = (x[..., 1] > x[..., 2]).astype(float)
print(arviz.summary({"s": x[..., 1] * numpy.sqrt(x[..., 0] / 0.3)}), holds.mean(), arviz.mcse(holds))
"""
HEADER = ["Job", "Input", "Program", "Wall s", "CPU s", "Peak MB", "Time / ours"]
REPEATS = 2


def python(program, *arguments):
    return [sys.executable, "-c", program, *arguments]


def getdist(program, *arguments):
    return {
        "GetDist, unchecked": python(program, *arguments),
        "GetDist": python(program + CHECKS, *arguments),
    }


def derive(source, prefix):
    a, b, c = (f"{prefix}{index}" for index in range(3))
    flags = ("--derive", f"s = {b}*sqrt({a}/0.3)", "--probability", f"{b} > {c}", "--parameters", "s")
    return skill("posterior-summarization", "summarize", source, *flags)


def jobs(folder, count):
    x, logpost = markov_chains(count, 20)
    root, array = write_getdist(folder / f"chain{count}", x, logpost, repeats=2), folder / f"x{count}.npy"
    np.save(array, x)
    width = x[..., 1].std()
    flags = ("--reweight", f"-(p1/{width})^2/2", "--out", folder / f"reweighted{count}")
    yield "derive, probability", {"ours": derive(root, "p"), **getdist(GETDIST_DERIVE, root)}
    yield "the same, from an array", {"ours": derive(array, "x"), "ArviZ": python(ARVIZ_DERIVE, array)}
    peer = getdist(GETDIST_REWEIGHT, root, width, folder / "reweighted.pickle")
    yield "reweight", {"ours": skill("posterior-schema-adaptation", "adapt", root, *flags), **peer}


def rows(folder):
    for count in map(int, sys.argv[1:] or (4000, 200_000)):
        for job, commands in jobs(folder, count):
            costs = compare_processes(commands, REPEATS, ONE_THREAD)
            for name, cost in costs.items():
                yield job, f"{count:,} × 20", name, *cost[:3], cost.wall / costs["ours"].wall


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Whole processes: expressions", HEADER, rows(Path(scratch)))
