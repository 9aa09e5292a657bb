"""Observations a second in `sample --catalog` on all cores, against plain `sample` in release 0.1.0.

Each release fits its own model. The old one is timed on fewer rows, and its start-up is taken off.
"""

import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from tasks import PAPER_NPE, REALISTIC, folder

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import ONE_THREAD, measure, print_table

OLD_ROWS = 100


def rates(task, old_source, rows, draws, scratch):
    place, new = folder(task), [sys.executable, "-m", "posterior_skills"]
    x, old = np.load(place / "simulations.npz")["x"], ONE_THREAD | {"PYTHONPATH": old_source}
    for count in (1, OLD_ROWS + 1, rows):
        np.save(scratch / f"{count}.npy", np.resize(x, (count, x.shape[1])))

    def seconds(count, env, *flags):
        options = ["--observation", scratch / f"{count}.npy", "--sample-count", draws, *flags]
        with tempfile.TemporaryDirectory() as out:
            return measure([*new, "sample", scratch / "fit", *options, "--out", out], env).wall

    def fit(env):
        inputs = ["--simulations", place / "simulations.npz", "--prior", place / "prior.json"]
        measure([*new, "fit", *inputs, "--observation", scratch / "1.npy", "--out", scratch / "fit"], env)

    fit(old)
    before = OLD_ROWS / (seconds(OLD_ROWS + 1, old) - seconds(1, old))
    fit(ONE_THREAD)
    now = rows / seconds(rows, ONE_THREAD, "--catalog")
    return [task, before, now, now / before]


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice([*PAPER_NPE, *REALISTIC]))
@click.option("--old", "old_source", metavar="SRC", required=True, help="The folder src of release 0.1.0.")
@click.option("--rows", default=10_000, show_default=True)
@click.option("--draws", default=1000, show_default=True)
def main(tasks, old_source, rows, draws):
    table = []
    for task in tasks or ("decay", "photoz", "two_moons"):
        with tempfile.TemporaryDirectory() as scratch:
            table.append(rates(task, old_source, rows, draws, Path(scratch)))
    print_table(f"{rows:,} observations, {draws:,} draws each", ["Task", "0.1.0", "Now", "Ratio"], table)


if __name__ == "__main__":
    main()
