"""Whole processes on one thread: from 10,000 simulations on disk to 10,000 draws on disk.

Needs $POSTERIOR_SKILLS_DATA. The peer runs once for each task, since it takes minutes.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from tasks import OWN, PAPER_NPE, REALISTIC, folder

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import ONE_THREAD, compare_processes, measure, print_table, skill

SKILL = "posterior-sample-approximation"
TASKS = {
    "NPE": ("gaussian_linear", "two_moons", "slcp", "lotka_volterra"),
    "NLE": ("two_moons", "slcp"),
    "CNN": ("line", "narrow_line", "sinusoid_long", "image"),
}


def side_by_side(task, peer, method, scratch):
    place = folder(task)
    observation = json.dumps(np.load(place / "reference.npz")["observations"][0].tolist())
    flags = (
        "--simulations",
        place / "simulations.npz",
        "--prior",
        place / "prior.json",
        "--observation",
        observation,
    )
    ours = compare_processes({"fit": skill(SKILL, "fit", *flags, "--out", scratch / task)}, 1, ONE_THREAD)[
        "fit"
    ]
    theirs = measure(
        [peer, Path(__file__).with_name("peer.py"), method, place, 1, scratch / "peer.npy"], ONE_THREAD
    )
    return [
        task,
        ours.wall,
        theirs.wall,
        theirs.wall / ours.wall,
        theirs.cpu / ours.cpu,
        round(ours.megabytes),
        round(theirs.megabytes),
    ]


def sizes(scratch):
    """Each operation alone, on a task with 3 parameters and 10 outputs."""
    rng, simulator, fit = np.random.default_rng(0), OWN["overdispersed_counts"], scratch / "fit"
    np.save(many := scratch / "many.npy", simulator.pairs(100, rng)[1])
    np.save(one := scratch / "one.npy", np.load(many)[0])
    commands = {}
    for count in (50, 1000, 100_000, 1_000_000, 10_000):
        theta, x = simulator.pairs(count, rng)
        np.savez(pairs := scratch / f"{count}.npz", theta=theta, x=x)
        commands[f"fit, {count:,} pairs"] = (
            "fit",
            "--simulations",
            pairs,
            "--observation",
            one,
            "--out",
            fit,
        )
    theta = rng.uniform(0.05, 0.95, (10_000, 1))
    spectra = np.exp(-0.5 * ((np.linspace(0, 1, 2000) - theta) / 0.002) ** 2) + rng.normal(
        0, 0.3, (10_000, 2000)
    )
    np.savez(wide := scratch / "wide.npz", theta=theta, x=spectra)
    commands |= {
        "fit, 10,000 spectra of 2,000 pixels": ("fit", "--simulations", wide, "--out", scratch / "wide"),
        "fit --model affine, 10,000 pairs": (
            "fit",
            "--model",
            "affine",
            "--simulations",
            pairs,
            "--observation",
            one,
        ),
        "sample, 10,000 draws": ("sample", fit, "--observation", one, "--seed", 1, "--out", scratch / "one"),
        "sample, 100 observations × 1,000 draws": (
            "sample",
            fit,
            "--observation",
            many,
            "--sample-count",
            1000,
            "--out",
            scratch / "many",
        ),
        "compare, 10,000 draws each": ("compare", fit, scratch / "one"),
    }
    for name, arguments in commands.items():
        cost = measure(skill(SKILL, *arguments), ONE_THREAD)
        yield [name, cost.wall, cost.cpu, round(cost.megabytes)]


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice([*PAPER_NPE, *OWN, *REALISTIC]))
@click.option(
    "--peer", metavar="PYTHON", help="An interpreter with sbi. Without it, time our operations by size."
)
@click.option("--method", default="NPE", type=click.Choice(list(TASKS)))
def main(tasks, peer, method):
    with tempfile.TemporaryDirectory() as scratch:
        if peer is None:
            print_table(
                "Sample approximation", ["Call", "Seconds", "CPU seconds", "MB"], sizes(Path(scratch))
            )
            return
        rows = [side_by_side(task, peer, method, Path(scratch)) for task in tasks or TASKS[method]]
    rows.append(
        ["geometric mean", *(statistics.geometric_mean(row[i] for row in rows) for i in range(1, 5)), "", ""]
    )
    header = ["Task", "Ours, s", f"sbi {method}, s", "Ratio", "CPU ratio", "Ours, MB", "sbi, MB"]
    print_table("Fit and draw, one thread", header, rows)


if __name__ == "__main__":
    main()
