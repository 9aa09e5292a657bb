"""Every operation, through its script and its Python API, on a small input, a usual one, and ten times that.

The floor is a process that imports NumPy, click and jsonschema, and loads the same input with NumPy. The
other benchmarks give the peers. Arguments choose among the sizes.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from chain_files import markov_chains, write_getdist
from timing import BARE_IMPORTS, measure, print_table, skill

from posterior_skills.contract.registry import skills


class Size(NamedTuple):
    draws: int
    axes: int
    pairs: int
    baseline: int
    arrivals: int


SIZES = {
    "small": Size(2000, 4, 500, 300, 100),
    "usual": Size(100_000, 316, 10_000, 3000, 20_000),
    "tenfold": Size(1_000_000, 1000, 100_000, 30_000, 200_000),
}
MODEL = "joint_log_normal"
PRELUDE = "import time, numpy as np, posterior_skills as p"
TIMED = "start = time.perf_counter(); {call}; print(time.perf_counter() - start)"


class Case(NamedTuple):
    """A command line, a NumPy expression that loads its input, and the same job in Python with its set-up."""

    what: str
    command: str
    load: str
    call: str = ""
    setup: str = ""


def write_inputs(folder, size, rng):
    x, logpost = markov_chains(size.draws, 10, chains=1, seed=7)
    write_getdist(folder / "chain", x, logpost)
    for name in "ab":
        np.save(folder / f"{name}.npy", np.exp(rng.normal(size=(size.draws, 10)) / 4))
        np.save(folder / f"cov_{name}.npy", np.cov(rng.normal(size=(size.axes, 3 * size.axes))) / 50)
        documents = {
            name: {"kind": "samples", "axes": axes(name, 10), "samples": {"file": f"{name}.npy"}},
            f"gaussian_{name}": {
                "kind": "gaussian",
                "axes": axes(name, size.axes),
                "mean": [1] * size.axes,
                "cov": {"file": f"cov_{name}.npy"},
            },
            f"to_{name}": {"axes": axes(name, 10 if name == "a" else size.axes, space="log")},
        }
        for stem, document in documents.items():
            (folder / f"{stem}.json").write_text(json.dumps(document))
    theta = rng.uniform(-2, 2, (size.pairs, 3))
    outputs = np.sin(theta @ rng.normal(size=(3, 8)) / 2) + rng.standard_t(5, (size.pairs, 8)) / 10
    np.savez(folder / "pairs.npz", theta=theta, x=outputs)
    np.save(folder / "observed.npy", outputs[0])
    centres = rng.normal(0, 3, (5, 12))
    for name, count in (("baseline", size.baseline), ("arrivals", size.arrivals), ("more", 100)):
        records = centres[rng.integers(0, 5, count)] + rng.normal(size=(count, 12))
        np.savetxt(
            folder / f"{name}.csv",
            records,
            "%.6g",
            ",",
            header=",".join(f"f{i}" for i in range(12)),
            comments="",
        )


def axes(prefix, count, **more):
    return [{"name": f"{prefix}{index}", **more} for index in range(count)]


def cases(size):
    draws, gaussian = f"{size.draws:,} × 10 draws", f"a Gaussian, d = {size.axes:,}"
    loaded = "a, b = (p.SchematizedPosterior.load(f'gaussian_{name}.json') for name in 'ab')"
    logs = f"{loaded}; target = p.PosteriorSchema([p.AxisSpec(name, '', 'log') for name in b.schema.names])"
    pairs, table = "dict(np.load('pairs.npz'))", "np.loadtxt('{}.csv', delimiter=',', skiprows=1)".format
    stream = (
        f"arrivals = {table('arrivals')}; stream = p.StreamingHvis(None, {table('baseline')}[:1000], "
        "estimator=True)"
    )
    chain = "np.loadtxt('chain.txt')"
    return [
        Case(draws, "summarize chain.txt --out summary", chain, "p.summarize_results_file('chain.txt')"),
        Case(draws, "validate summary", chain, "p.validate('summary')"),
        Case(draws, "adapt a.json --to to_a.json --out adapted", "np.load('a.npy')"),
        Case(
            gaussian,
            f"adapt gaussian_b.json --to to_b.json --transformation-model {MODEL} --out logs",
            "np.load('cov_b.npy')",
            f"b.adapt(target, transformation_model='{MODEL}')",
            logs,
        ),
        Case(draws, "join a.json b.json --out joined", "np.load('a.npy'), np.load('b.npy')"),
        Case(
            gaussian,
            "join gaussian_a.json gaussian_b.json --out blocks",
            "np.load('cov_a.npy'), np.load('cov_b.npy')",
            "p.join_independent(a, b)",
            loaded,
        ),
        Case(draws, "compare a.json a.json", "np.load('a.npy')"),
        Case(
            f"{size.pairs:,} pairs",
            "fit --simulations pairs.npz --observation observed.npy --out fit",
            pairs,
            "p.fit_posterior(pairs, np.load('observed.npy'))",
            f"pairs = {pairs}",
        ),
        Case(
            "10,000 draws",
            "sample fit --observation observed.npy --out sampled",
            "dict(np.load('fit/model.npz'))",
            "p.sample_posterior('fit', np.load('observed.npy'))",
        ),
        Case(
            f"{size.baseline:,} × 12 records",
            "init baseline.csv --state state --out start",
            table("baseline"),
            "p.StreamingHvis(p.fit_mixture(records), records[:1000])",
            f"records = {table('baseline')}",
        ),
        Case(
            f"{size.arrivals:,} records",
            "add arrivals.csv --state state --out added",
            table("arrivals"),
            "stream.add(arrivals)",
            stream,
        ),
        Case("", "status --state state", "0"),
        Case(
            "100 records",
            "extend more.csv --state state",
            table("more"),
            "stream.extend_landmarks(arrivals[:100])",
            stream,
        ),
        Case(
            f"{size.arrivals:,} records",
            "plot added --state state --out plots",
            "__import__('matplotlib.figure')",
        ),
        Case("", "refresh --state state", "0", "stream.refresh()", f"{stream}; stream.add(arrivals[:500])"),
    ]


def row(case):
    operation, *arguments = case.command.split()
    name = next(each.name for each in skills().values() if operation in each.operations)
    script = measure(skill(name, operation, *arguments))
    floor = measure([*BARE_IMPORTS[:2], f"{BARE_IMPORTS[2]}; np = numpy; {case.load}"])
    python = ["", ""]
    if case.call:
        program = "; ".join(filter(None, [PRELUDE, case.setup, TIMED.format(call=case.call)]))
        cost = measure([sys.executable, "-c", program])
        python = [float(cost.stdout), round(cost.megabytes)]
    return operation, case.what, script.wall, round(script.megabytes), *python, floor.wall


if __name__ == "__main__":
    measure(BARE_IMPORTS)
    for title in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            write_inputs(Path(), SIZES[title], np.random.default_rng(7))
            header = ["Operation", "Input", "Script, s", "Peak MB", "Python call, s", "Peak MB", "Floor, s"]
            print_table(f"Every operation: {title}", header, [row(case) for case in cases(SIZES[title])])
