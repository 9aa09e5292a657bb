"""`adapt` and `join`, beside the bare imports, beside mixle, and beside loading and saving an array."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import BARE_IMPORTS, ROOT, compare_calls, compare_processes, print_table, skill

import posterior_skills
from posterior_skills.composition.operations import ADAPT, JOIN
from posterior_skills.contract.runner import execute

EXAMPLES = ROOT / "skills" / "posterior-schema-adaptation" / "examples"
MODEL = "joint_log_normal"


def start_up(folder):
    target = json.dumps([{"name": "rate", "unit": "kg/s", "space": "log"}])
    flags = ("--to", target, "--transformation-model", MODEL, "--out", folder / "adapted")
    commands = {
        "bare imports": BARE_IMPORTS,
        "adapt": skill("posterior-schema-adaptation", "adapt", EXAMPLES / "source.json", *flags),
        "join": skill(
            "posterior-joining",
            "join",
            EXAMPLES / "source.json",
            EXAMPLES / "onset.json",
            "--out",
            folder / "joined",
        ),
    }
    costs = compare_processes(commands, repeats=21)
    rows = [
        (name, cost.wall, cost.cpu, cost.wall / costs["bare imports"].wall) for name, cost in costs.items()
    ]
    print_table("Small calls, whole process", ["Call", "Wall s", "CPU s", "Time / imports"], rows)


def gaussian_calls(library, size):
    factor = np.random.default_rng(0).standard_normal((size, 2 * size))
    mean, cov = np.ones(size), factor @ factor.T * 0.02 / size

    def schema(indices, space):
        return library.PosteriorSchema(
            tuple(library.AxisSpec(f"a{i}", "m", space if i % 2 else "linear") for i in indices)
        )

    linear, log = schema(range(size), "linear"), schema(range(size), "log")
    backwards, half = schema(range(size)[::-1], "linear"), size // 2
    blocks = [
        (mean[:half], cov[:half, :half], schema(range(start, start + half), "linear")) for start in (0, half)
    ]
    return {
        "reorder": lambda: library.adapt(mean, cov, linear, backwards),
        "log → linear": lambda: library.adapt(mean, cov, log, linear, transformation_model=MODEL),
        "linear → log": lambda: library.adapt(mean, cov, linear, log, transformation_model=MODEL),
        "join two halves": lambda: library.join_independent(*blocks),
    }


def beside_mixle():
    from mixle.reason import posterior_schema

    rows = []
    for size in (4, 1000):
        theirs = gaussian_calls(posterior_schema, size)
        for name, call in gaussian_calls(posterior_skills, size).items():
            ours, mixle = compare_calls({"ours": call, "mixle": theirs[name]}, repeats=9).values()
            rows.append((name, size, ours * 1000, mixle * 1000, mixle / ours))
    print_table("Gaussians, in process", ["Call", "d", "Ours, ms", "mixle, ms", "mixle / ours"], rows)


def write_draws(folder, prefix):
    """A document of a million draws of 20 axes, whose names start with `prefix`."""
    axes = [{"name": f"{prefix}{index}"} for index in range(20)]
    path = folder / f"{prefix}.json"
    path.write_text(json.dumps({"kind": "samples", "axes": axes, "samples": {"file": "draws.npy"}}))
    return str(path)


def million_draws(folder):
    np.save(folder / "draws.npy", np.random.default_rng(0).uniform(1, 2, (10**6, 20)))
    first, second, out = write_draws(folder, "a"), write_draws(folder, "b"), str(folder / "run")
    target = [
        {"name": f"a{index}", "space": "linear" if index % 4 else "log"} for index in reversed(range(20))
    ]
    copy = f"import numpy; numpy.save('{folder}/copy.npy', numpy.load('{folder}/draws.npy'))"
    onset = str(EXAMPLES / "onset.json")
    in_process = compare_calls(
        {
            "load and save": lambda: np.save(folder / "copy.npy", np.load(folder / "draws.npy")),
            "adapt": lambda: execute(ADAPT, {"posterior": first, "to": target, "out": out}),
            "join to a Gaussian": lambda: execute(JOIN, {"posteriors": [first, onset], "out": out}),
            "join to draws": lambda: execute(JOIN, {"posteriors": [first, second], "out": out}),
        }
    )
    whole = compare_processes(
        {
            "load and save": [sys.executable, "-c", copy],
            "adapt": skill(
                "posterior-schema-adaptation", "adapt", first, "--to", json.dumps(target), "--out", out
            ),
            "join to a Gaussian": skill("posterior-joining", "join", first, onset, "--out", out),
            "join to draws": skill("posterior-joining", "join", first, second, "--out", out),
        }
    )
    rows = [(name, in_process[name], cost.wall, cost.cpu, cost.megabytes) for name, cost in whole.items()]
    title = "1,000,000 × 20 draws; adapt reverses them and takes five axes to log space"
    print_table(title, ["Call", "In process, s", "Whole process, s", "CPU s", "Peak MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        beside_mixle()
        million_draws(Path(scratch))
