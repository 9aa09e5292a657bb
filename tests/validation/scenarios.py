"""Honest runs of every operation, made through the command line. As a script: FOLDER SEED [NAME...]"""

import contextlib
import io
import json
import sys
from pathlib import Path

import numpy as np

from posterior_skills.cli.main import run

AXES = [{"name": "rate", "space": "log"}, {"name": "mass", "unit": "kg"}]
FIT = "fit --simulations pairs.npz --observation 0.3,-0.2 --sample-count 400"
CALLS = {
    "affine": f"{FIT} --model affine --seed SEED --samples-output affine/draws.json",
    "frozen": f"{FIT} --model affine --learning-rate 0",
    "neural": f"{FIT} --steps 30 --seed SEED",
    "sample": "sample neural --observation 0.1,0.1 --sample-count 300 --seed SEED",
    "propose": "propose neural --observation 0.1,0.1 --count 300 --seed SEED",
    "unobserved": "fit --simulations pairs.npz --model affine --seed SEED",
    "objects": "sample neural --observation [[0.1,0.1],[null,null]] --catalog --sample-count 500 --workers 1",
    "compare": "compare affine/posterior.json reference.npy --seed SEED",
    "summary": "summarize affine/posterior.json",
    "chain": "summarize chain.txt --evidence --assume-normalised --fits --seed SEED",
    "plots": "summarize gaussian.json --plots --plot-kinds corner",
    "table": "summarize gaussian.json --overlay chain.txt --table",
    "catalog": "summarize --each chain.txt gaussian.json linear.json",
    "adapt": "adapt gaussian.json --to linear.json --convert-units --transformation-model joint_log_normal",
    "join": "join summary/posterior.json adapt/posterior.json --seed SEED --sample-count 3000",
    "getdist": "export chain.txt --to getdist",
    "arviz": "export gaussian.json --to arviz --sample-count 500 --seed SEED",
    "csv": "export gaussian.json --to csv --sample-count 500 --seed SEED",
    "derived": "summarize chain.txt --derive ratio=mass/omega_m --probability omega_m>0.31 --hdi-mass 0.9",
    "reweighted": "adapt chain.txt --derive w=2*omega_m --reweight -w^2 --reweight w>0.55 --to w,mass",
    "combine": "combine affine/posterior.json reference.npy --seed SEED",
    "tension": "tension affine/posterior.json reference.npy --seed SEED",
    "init": "hvis init table.csv --state state --landmarks 100 --components 2 --seed SEED",
    "add": "hvis add batch.csv --state state --batch-id first",
    "status": "hvis status --state state",
    "extend": "hvis extend batch.csv --state state",
    "refresh": "hvis refresh --state state --seed SEED",
    "map": "hvis plot --state state",
    "acknowledge": "hvis acknowledge --state state",
}
NEEDS = {"sample": ["neural"], "compare": ["affine"], "summary": ["affine"], "join": ["summary", "adapt"]}
NEEDS |= {"add": ["init"], "status": ["add"], "extend": ["add"], "refresh": ["extend"], "map": ["add"]}
NEEDS |= {"combine": ["affine"], "tension": ["affine"]}
NEEDS |= {"acknowledge": ["add"], "objects": ["neural"], "propose": ["neural"]}


def write_inputs(rng):
    theta = rng.standard_normal((400, 2))
    np.savez("pairs.npz", theta=theta, x=theta + 0.5 * rng.standard_normal(theta.shape))
    np.save("reference.npy", [0.24, -0.16] + 0.2**0.5 * rng.standard_normal((400, 2)))
    draws = rng.standard_normal((1500, 3))
    columns = np.column_stack(
        [[0.3, 2e-9, 1e14] + draws * [0.02, 1e-10, 1e13], -0.5 * (draws**2).sum(axis=1)]
    )
    np.savetxt(
        "chain.txt",
        columns,
        header="cosmo--omega_m\tcosmo--a_s\thalo--mass\tpost\nsampler=metropolis",
        comments="#",
    )
    gaussian = {
        "kind": "gaussian",
        "axes": AXES,
        "mean": rng.normal(size=2).tolist(),
        "cov": [[0.1, 0.05], [0.05, 2]],
    }
    for name, count in (("table.csv", 600), ("batch.csv", 60)):
        rows = rng.standard_normal((count, 3)) + 6 * rng.integers(2, size=(count, 1))
        np.savetxt(name, rows, delimiter=",", header="a,b,c", comments="")
    Path("gaussian.json").write_text(json.dumps({"schema_version": 1, **gaussian}))
    Path("linear.json").write_text(json.dumps({"axes": [{"name": "mass", "unit": "g"}, {"name": "rate"}]}))


def call(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if run(list(map(str, arguments))):
            raise RuntimeError(printed.getvalue())


def make(folder, seed, names=CALLS):
    """Write the inputs into a new folder, and beside them the runs of these names, and all they need."""

    def ensure(name):
        for earlier in NEEDS.get(name, ()):
            ensure(earlier)
        if not Path(name).exists():
            call(*CALLS[name].replace("SEED", str(seed)).split(), "--out", name)

    folder.mkdir(parents=True)
    with contextlib.chdir(folder):
        write_inputs(np.random.default_rng(seed))
        for name in names:
            ensure(name)
    return folder


if __name__ == "__main__":
    make(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:] or CALLS)
