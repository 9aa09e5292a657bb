"""The validator's speed, and its errors in both directions.

python benchmarks/validation.py [speed] [honest] [forged] [relabelled]
"""

import contextlib
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from timing import (
    BARE_IMPORTS,
    ONE_THREAD,
    ROOT,
    compare_calls,
    compare_processes,
    measure,
    print_table,
    skill,
)

from posterior_skills import validate

sys.path.insert(0, str(ROOT / "tests" / "validation"))
import forgery
import sbi_attempt
import scenarios

# Another kernel rounds as another machine's BLAS would. OpenBLAS ignores a name that it does not know.
KERNELS = ("", "Sandybridge", "Nehalem")
THREADS = ("1", "2", "4", "8")
OUTCOMES = {"replayed": "replayed", "recomputed": "recomputed", "consistent": "consistent", "rejected": None}


def write_trace(path, rng, size):
    before = rng.standard_normal(size)
    sides = {"params_before": before, "params_after": before + 0.01 * rng.standard_normal(size)}
    trace = {name: {"weights": array.tolist(), "bias": array[0].tolist()} for name, array in sides.items()}
    claims = {"loss_before": 1.0, "loss_after": rng.random(), "steps": 9, "optimizer_state_changed": True}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(trace | claims))
    return path


def speed(folder):
    rng = np.random.default_rng(0)
    traces = [write_trace(folder / "small" / f"trace_{n}.json", rng, (2, 3)) for n in range(1000)]
    for number in range(10_000):
        write_trace(folder / "many" / f"trace_{number}.json", rng, (2, 3))
    attempt, runs = (
        sbi_attempt.save(sbi_attempt.honest(), folder / "attempt"),
        scenarios.make(folder / "runs", 0),
    )
    cases = {
        "one trace": traces[:1],
        "1,000 traces, as arguments": traces,
        "1,000 traces, as a folder": [folder / "small"],
        "10,000 traces, as a folder": [folder / "many"],
        "a trace of 500,000 parameters": [write_trace(folder / "large.json", rng, (1000, 500))],
        "an attempt, replayed": [attempt],
        "a summary, replayed": [runs / "chain"],
        f"a pipeline of {len(scenarios.CALLS)} runs, replayed": [runs],
    }
    commands = {name: skill("recovery-validation", "validate", *paths) for name, paths in cases.items()}
    gate = [sys.executable, ROOT / "scripts" / "validate_recovery_experiment.py", attempt]
    costs = compare_processes({"bare imports": BARE_IMPORTS, **commands, "the gate": gate}, 3, ONE_THREAD)
    calls = compare_calls({name: lambda paths=paths: validate(*paths) for name, paths in cases.items()}, 1)
    floor = costs["bare imports"]
    print_table(
        "Validation",
        ["Input", "Script, s", "CPU, s", "× bare imports", "× in CPU", "MB", "Python API, s"],
        (
            [name, wall, cpu, wall / floor.wall, cpu / floor.cpu, megabytes, calls.get(name, "")]
            for name, (wall, cpu, megabytes, _) in costs.items()
        ),
    )


def honest(folder, seeds=8):
    """Each set of runs is made in a process of its own, moved, and validated in this one."""
    levels = defaultdict(Counter)
    for seed in range(seeds):
        environment = dict.fromkeys(ONE_THREAD, THREADS[seed % len(THREADS)])
        environment |= {"OPENBLAS_CORETYPE": kernel} if (kernel := KERNELS[seed % len(KERNELS)]) else {}
        measure([sys.executable, scenarios.__file__, folder / "made", seed], environment)
        moved = (folder / "made").rename(folder / f"moved {seed}")
        sbi_attempt.save(sbi_attempt.honest(seed, size=1 + seed % 3), moved / "attempt")
        reply = validate(moved, root=moved)
        for run in reply["result"]["runs"]:
            levels[Path(run["path"]).name][run["level"]] += 1
        for error in reply["errors"]:
            print(error["message"], file=sys.stderr)
    levels["all"] = sum(levels.values(), Counter())
    rows = ([name, *(counts[level] for level in OUTCOMES.values())] for name, counts in levels.items())
    print_table("Honest runs", ["Run", *OUTCOMES], rows)


def forged(folder, names=()):
    """Every kind of claim in every run, also when the run says that it came from another BLAS."""
    runs, rows = scenarios.make(folder / "runs", 1, names or scenarios.CALLS), []
    for name in names or scenarios.CALLS:
        for foreign in (False, True):
            run, rng = runs / name, random.Random(0)
            edit = forgery.forged(run, lambda run=run: forgery.pretend_foreign(run))
            with edit if foreign else contextlib.nullcontext():
                level = validate(run)["result"]["level"]
                if foreign and level == "replayed":
                    continue
                chosen = forgery.mutations(run, rng)
                missed = forgery.unnoticed(run, chosen, validate)
            rows.append([name, level, len(chosen), len(missed), ", ".join(missed)])
    print_table("One claim changed, hashes repaired", ["Run", "Level", "Changes", "Unnoticed", "Which"], rows)


def relabelled(folder):
    """The levels that those forgeries reach if the receipt also claims another release."""
    runs, rows = scenarios.make(folder / "runs", 1), []
    for name in scenarios.CALLS:
        run, levels = runs / name, Counter()
        with forgery.forged(run, lambda run=run: forgery.claim_other_release(run)):
            for _, edit in forgery.mutations(run, random.Random(0)):
                with forgery.forged(run, edit):
                    levels[validate(run)["result"]["level"]] += 1
        rows.append([name, *(levels[level] for level in OUTCOMES.values())])
    print_table("One claim changed, and another release claimed", ["Run", *OUTCOMES], rows)


if __name__ == "__main__":
    parts = {"speed": speed, "honest": honest, "forged": forged, "relabelled": relabelled}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
