"""The alarm on ordered records, beside its peers.

    python benchmarks/hvis_feeds.py real|unchanged|delay|novel [STREAMS] [DETECTOR]...

`real` takes the labelled feeds under $POSTERIOR_SKILLS_DATA/feeds. To measure another release, put it on the
PYTHONPATH and name the detector `in-memory`.
"""

import json
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from hvis_detectors import DETECTORS, LOOK, ON_REQUEST, novel_share
from scipy import signal
from timing import print_table

FIELDS, STREAM, HEALTHY_START = 3, 5000, 200


def labelled_feeds():
    folder = Path(os.environ["POSTERIOR_SKILLS_DATA"], "feeds")
    return folder, json.loads((folder / "index.json").read_text())


def real(detectors, _):
    folder, feeds = labelled_feeds()
    families = list(dict.fromkeys(feed["family"] for feed in feeds))
    rows = []
    for name, detector in detectors.items():
        false, caught = Counter(), Counter()
        for feed in feeds:
            seen = detector(pd.read_csv(folder / feed["reference"]), pd.read_csv(folder / feed["stream"]))
            if seen is not None and (feed["fault_start"] is None or seen <= feed["fault_start"]):
                false[feed["family"]] += 1
            elif seen is not None and seen <= feed["fault_end"] + LOOK:
                caught[feed["family"]] += 1
        rows.append(
            [name, false.total(), caught.total(), *(f"{false[each]}, {caught[each]}" for each in families)]
        )
    faults = sum(feed["fault_start"] is not None for feed in feeds)
    header = ["detector", f"alarms while healthy, of {len(feeds)}", f"faults caught, of {faults}", *families]
    print_table("Real feeds", header, rows)


def frame(values):
    return pd.DataFrame(values, columns=[f"x{index}" for index in range(FIELDS)])


def autoregression(rho, innovations=np.random.Generator.standard_normal, shape=lambda values, rng: values):
    def make(rng, count):
        noise = innovations(rng, (count, FIELDS))
        noise[1:] *= np.sqrt(1 - rho**2)
        return frame(shape(signal.lfilter([1], [1, -rho], noise, axis=0), rng))

    return make


def cycle(period, *, is_timed):
    """Unit noise on a sine of amplitude 10. With timestamps, the period is a day."""

    def make(rng, count):
        phases = np.arange(count) / period
        table = frame(
            10 * np.sin(2 * np.pi * (phases[:, None] + rng.random(FIELDS))) + rng.normal(size=(count, FIELDS))
        )
        if is_timed:
            table["time"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(phases, "D")).round("s").astype(str)
        return table

    return make


UNCHANGED = (
    ("independent", autoregression(0), 500),
    ("AR(1), 0.2", autoregression(0.2), 500),
    ("AR(1), 0.5", autoregression(0.5), 500),
    ("AR(1), 0.9", autoregression(0.9), 500),
    ("AR(1), 0.99", autoregression(0.99), 500),
    ("AR(1), 0.99", autoregression(0.99), 2000),
    ("cycle of 24", cycle(24, is_timed=False), 500),
    ("cycle of 288", cycle(288, is_timed=False), 2000),
    ("cycle of 1,440", cycle(1440, is_timed=False), 2000),
    ("daily cycle, hourly", cycle(24, is_timed=True), 500),
    ("daily cycle, every 5 minutes", cycle(288, is_timed=True), 2000),
    ("lognormal AR(1), 0.9", autoregression(0.9, shape=lambda values, rng: np.exp(values)), 1000),
    (
        "AR(1), 0.99, under twice as much noise",
        autoregression(0.99, shape=lambda values, rng: rng.normal(values, 2)),
        1000,
    ),
    ("AR(1), 0.8, with t₃ innovations", autoregression(0.8, lambda rng, size: rng.standard_t(3, size)), 1000),
)
SHIFTED = (
    *(("independent", autoregression(0), 2000, shift) for shift in (0.25, 0.5, 1, 3)),
    ("independent", autoregression(0), 300, 1),
    ("AR(1), 0.5", autoregression(0.5), 2000, 1),
    ("AR(1), 0.9", autoregression(0.9), 2000, 2),
    ("AR(1), 0.9", autoregression(0.9), 500, 3),
    ("AR(1), 0.99", autoregression(0.99), 2000, 3),
    ("cycle of 288", cycle(288, is_timed=False), 2000, 1),
    ("daily cycle, every 5 minutes", cycle(288, is_timed=True), 2000, 1),
)


def first_alarms(detectors, streams, make, size, length, shift=0.0):
    """Of shape (detectors, streams), with infinity for none."""
    found = []
    for seed in range(streams):
        table = make(np.random.default_rng(seed), size + length)
        table.loc[size + HEALTHY_START :, "x0"] += shift
        found.append([detector(table[:size], table[size:]) or np.inf for detector in detectors.values()])
    return np.array(found).T


def unchanged(detectors, streams):
    rows = [
        [name, size, *np.isfinite(first_alarms(detectors, streams, make, size, STREAM)).sum(axis=1).tolist()]
        for name, make, size in UNCHANGED
    ]
    title = f"False alarms in {streams} unchanged streams of {STREAM} records"
    print_table(title, ["records", "reference", *detectors], rows)


def delay(detectors, streams):
    rows = []
    for name, make, size, shift in SHIFTED:
        delays = first_alarms(detectors, streams, make, size, HEALTHY_START + 2000, shift) - HEALTHY_START
        caught = [each[np.isfinite(each) & (each > 0)] for each in delays]
        rows.append(
            [
                name,
                size,
                shift,
                *(f"{each.mean():.0f} ({len(each)})" if len(each) else "(0)" for each in caught),
            ]
        )
    title = f"Mean delay in records (and how many of {streams} first alarms came within 2,000)"
    print_table(title, ["records", "reference", "shift, sd", *detectors], rows)


def novel(_, streams):
    shares = defaultdict(list)
    for name, make, size in UNCHANGED:
        for seed in range(streams):
            table = make(np.random.default_rng(seed), size + 1000)
            shares[name, size].append(novel_share(table[:size], table[size:]))
    folder, feeds = labelled_feeds()
    for feed in feeds:
        healthy = pd.read_csv(folder / feed["stream"])[: feed["fault_start"]]
        if len(healthy):
            shares[feed["family"], ""].append(novel_share(pd.read_csv(folder / feed["reference"]), healthy))
    rows = [[*key, f"{np.mean(each):.1%}", f"{np.median(each):.1%}"] for key, each in shares.items()]
    print_table("Healthy records flagged as novel", ["records", "reference", "mean", "median"], rows)


def main(part, streams=100, *names):
    detectors = {name: (DETECTORS | ON_REQUEST)[name] for name in names or DETECTORS}
    {"real": real, "unchanged": unchanged, "delay": delay, "novel": novel}[part](detectors, int(streams))


if __name__ == "__main__":
    main(*sys.argv[1:])
