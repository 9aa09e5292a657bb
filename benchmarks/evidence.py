"""The error of the estimated evidence on targets whose evidence is known, and whether its error bar holds."""

import sys

import numpy as np
from evidence_targets import TARGETS, table_of
from timing import print_table

from posterior_skills import summarize_results

DRAWS = 4000
REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 10


def row(target, size, declared):
    found = []
    for seed in range(REPEATS):
        table, bounds = table_of(target, size, DRAWS, np.random.default_rng([size, seed]))
        found.append(
            summarize_results(table, estimate_evidence=True, bounds=bounds if declared else None).evidence
        )
    errors, bars = np.array([(each.logz, each.logz_err) for each in found]).T
    name = target.__name__ + ("" if declared else ", bounds not declared")
    return (
        name,
        size,
        errors.mean(),
        np.abs(errors).max(),
        bars.mean(),
        np.sqrt(np.mean((errors / bars) ** 2)),
    )


if __name__ == "__main__":
    cases = [(target, True) for target in TARGETS] + [(target, False) for target in TARGETS[3:5]]
    print_table(
        f"Error of log Z in nats, {DRAWS} draws, {REPEATS} repeats",
        ["Target", "d", "Mean error", "Worst error", "Mean error bar", "RMS of error / bar"],
        [row(target, size, declared) for target, declared in cases for size in (2, 5, 10)],
    )
