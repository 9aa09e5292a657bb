"""False alarms, power and novelty rates of the drift alarm: python benchmarks/hvis_alarm.py [STREAMS].

Every unchanged stream is disjoint from its training table. A new model is fitted for every fifth stream;
the streams between are other orders, or other draws, of the records that remain. The alarm does not
depend on where records are placed, so they are only scored.
"""

import sys

import numpy as np
from hvis_data import breast_cancer, digits, penguins, synthetic
from timing import print_table

from posterior_skills.hvis.drift.findings import fields_of
from posterior_skills.hvis.drift.looks import look_at
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.times import TimedRecords
from posterior_skills.hvis.state.baseline import ModelToFit, baseline_from_table

CASES = ((synthetic, 2000), (digits, 1000), (breast_cancer, 300), (penguins, 200))
DRIFTS = ("shift", "halved spread", "collapse", "stuck")


def watch(model, reference, records):
    monitor = DriftMonitor.new(reference.alarm)
    return look_at(monitor, reference.alarm, model, TimedRecords.of(records), len(records))[0]


def drifted_records(kind, model, pool, rng):
    """300 changed records, drawn again from the pool if it is short; and the fields that were shifted."""
    numeric = model.numeric_columns
    mean, sd = np.nanmean(pool[:, numeric], axis=0), np.nanstd(pool[:, numeric], axis=0)
    if kind == "collapse":
        component = model.score(pool).component
        pool = pool[component == rng.choice(component)]
    records = pool[np.resize(rng.permutation(len(pool))[: 1 if kind == "stuck" else 300], 300)]
    moved = rng.choice(len(numeric), len(numeric) // 4, replace=False)
    if kind == "shift":
        records[:, numeric[moved]] += sd[moved]
    if kind == "halved spread":
        records[:, numeric] = (records[:, numeric] + mean) / 2
    return records, {model.columns.names[column] for column in numeric[moved]}


def outliers(model, pool, rng):
    """Records with every numeric field moved by 6 sd either way, and with one field set to a sentinel."""
    far, sentinel = pool[:100].copy(), pool[:100].copy()
    far[:, model.numeric_columns] += (
        6
        * np.nanstd(pool[:, model.numeric_columns], axis=0)
        * rng.choice([-1, 1], (100, len(model.numeric_columns)))
    )
    sentinel[np.arange(100), rng.choice(model.numeric_columns, 100)] = -9999
    return np.vstack([far, sentinel])


def trial(make, size, seed):
    rng = np.random.default_rng(seed)
    data = make(rng, size + 50_000) if make is synthetic else make(rng)
    training = [column[:size] for column in data.table.values()]
    to_fit = ModelToFit.for_columns(list(data.table), training, components=None, kinds={})
    model, reference, *_ = baseline_from_table(training, to_fit, 100, None, rng)
    pool = model.columns.encode([column[size:] for column in data.table.values()])
    streams = np.split(pool, 5) if make is synthetic else [rng.permutation(pool) for _ in range(5)]
    monitors = [watch(model, reference, records) for records in streams]
    row = [len(streams[0]), sum(monitor.alarm_at is not None for monitor in monitors)]
    named = []
    for kind in DRIFTS:
        records, moved = drifted_records(kind, model, streams[1], rng)
        monitor = watch(model, reference, np.vstack([streams[0], records]))
        row.append((monitor.alarm_at or 0) > len(streams[0]))
        if kind == "shift":
            fields = set(fields_of(monitor.findings))
            named = [len(fields & moved), len(fields), len(moved)]
    for records in (streams[0], outliers(model, streams[0], rng)):
        row.append(reference.novelty.judge(model.score(records)).novel.mean())
    return row + named


def main(streams=500):
    rows = []
    for make, size in CASES:
        found = np.array([trial(make, size, seed) for seed in range(streams // 5)], float)
        right, named, moved = found[:, 8:].sum(axis=0)
        rates = [
            f"{rate:.1%}" for rate in (*found[:, 2:8].mean(axis=0), right / max(named, 1), right / moved)
        ]
        rows.append(
            [make.__name__, size, int(found[0, 0]), f"{found[:, 1].sum():.0f} of {5 * len(found)}", *rates]
        )
    header = ["data", "training", "stream", "false alarms", *DRIFTS, "ordinary novel", "outliers novel"]
    header += ["named fields that moved", "moved fields named"]
    print_table("The alarm: drift caught within 300 records of the end of an unchanged stream", header, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
