"""The streaming map beside its peers: python benchmarks/hvis_peers.py [speed] [quality] [process].

Install benchmarks/requirements/hvis.txt first. Everything runs on one thread, with default settings.
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

from timing import BARE_IMPORTS, ONE_THREAD, compare_processes, measure, print_table, skill

os.environ.update(ONE_THREAD, NUMBA_NUM_THREADS="1")

import numpy as np
from hvis_data import digits, penguins, synthetic

from posterior_skills import StreamingHvis

CASES = ((synthetic, 1000), (synthetic, 2000), (digits, 1000), (digits, 1500), (penguins, 200))
BATCHES = (500, 5000, 20_000)


def timed(call, *arguments, repeats=1):
    """The result and the least CPU seconds of a call."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call(*arguments)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def split(make, count, seed):
    data = make(np.random.default_rng(seed))
    return data.take(slice(count)), data.take(slice(count, None))


def open_tsne(matrix):
    from openTSNE import TSNE

    return TSNE(random_state=0).fit(matrix)


def mixle_stream(model, landmarks, atlas):
    """mixle with our model's numeric fields, as normal distributions, and our atlas."""
    from mixle.stats import CompositeDistribution, GaussianDistribution, MixtureDistribution
    from mixle.utils.hvis.stream import StreamingHvis as Theirs

    means, variances = model.numeric_moments
    parts = [
        CompositeDistribution([GaussianDistribution(*pair) for pair in zip(*row, strict=True)])
        for row in zip(means.tolist(), variances.tolist(), strict=True)
    ]

    def rows(data):
        values = model.encode(data.table)[:, model.numeric_columns]
        return list(map(tuple, np.where(np.isnan(values), model.weights @ means, values).tolist()))

    stream = Theirs(
        MixtureDistribution(parts, model.weights.tolist()), rows(landmarks), atlas=np.array(atlas)
    )
    return stream, rows


def speed():
    """Small data sets are repeated to fill a batch; no program here remembers a record."""
    from umap import UMAP

    builds, places = [], []
    open_tsne(np.random.default_rng(0).normal(size=(100, 5)))
    for make, count in CASES:
        landmarks, rest = split(make, count, 0)
        ours, build = timed(StreamingHvis, None, landmarks.table, repeats=2)
        theirs, their_build = timed(open_tsne, landmarks.matrix)
        builds.append([make.__name__, count, build, their_build, their_build / build])
        batches = [rest.take(np.arange(size) % len(rest.labels)) for size in BATCHES]
        mine = [timed(ours.add, batch.table, repeats=3)[1] for batch in batches]
        ratios = [timed(theirs.transform, b.matrix)[1] / t for b, t in zip(batches, mine, strict=True)]
        umap = UMAP().fit(landmarks.matrix)
        umap.transform(batches[0].matrix)
        ratios += [timed(umap.transform, batches[size].matrix)[1] / mine[size] for size in (0, 1)]
        mixle, rows = mixle_stream(ours.mix_model, landmarks, ours.atlas)
        ratios.append(timed(mixle.add, rows(batches[0]))[1] / mine[0])
        places.append(
            [make.__name__, count, *(round(n / t) for n, t in zip(BATCHES, mine, strict=True)), *ratios]
        )
    builds.append(["mean", "", "", "", np.mean([row[-1] for row in builds])])
    places.append(["mean", *[""] * 4, *np.mean([row[5:] for row in places], axis=0)])
    header = ["data", "landmarks", "ours, s", "openTSNE, s", "ratio"]
    print_table("Building an atlas; ours includes the model and the reference", header, builds)
    header = ["data", "landmarks", *(f"records/s at {size}" for size in BATCHES)]
    header += [
        *(f"× openTSNE at {size}" for size in BATCHES),
        "× UMAP at 500",
        "× UMAP at 5000",
        "× mixle at 500",
    ]
    print_table("Placing a batch; ours includes novelty and the alarm", header, places)


def nearest(points, others):
    from scipy.spatial.distance import cdist

    return np.argsort(cdist(points, others), axis=1)[:, :10]


def scores(landmarks, arrivals, atlas, placed):
    """Accuracy of a vote of the map's 10 nearest landmarks, and recall of the 10 nearest in the matrix."""
    mapped, true = nearest(placed, atlas), nearest(arrivals.matrix, landmarks.matrix)
    votes = [np.bincount(row).argmax() for row in landmarks.labels[mapped]]
    return np.mean(votes == arrivals.labels), (mapped[:, :, None] == true[:, None]).any(axis=2).mean()


def quality():
    rows = []
    for make, count in CASES:
        found = []
        for seed in range(1, 6 if make is penguins else 3):
            landmarks, rest = split(make, count, seed)
            arrivals = rest.take(slice(1000))
            ours, theirs = StreamingHvis(None, landmarks.table), open_tsne(landmarks.matrix)
            mine = scores(landmarks, arrivals, ours.atlas, ours.add(arrivals.table))
            found.append([mine, scores(landmarks, arrivals, theirs, theirs.transform(arrivals.matrix))])
        rows.append([make.__name__, count, *np.mean(found, axis=0).T.ravel()])
    rows.append(["mean", "", *np.mean([row[2:] for row in rows], axis=0)])
    header = ["data", "landmarks", "accuracy", "openTSNE's", "recall", "openTSNE's"]
    print_table("10-NN quality on records that are not landmarks", header, rows)


def process():
    data = synthetic(np.random.default_rng(0), 60_000)
    with tempfile.TemporaryDirectory() as name:
        folder, header = Path(name), ",".join(data.table)
        for file, rows in {
            "table": slice(5000),
            "batch": slice(5000, 5500),
            "large": slice(10_000, None),
        }.items():
            np.savetxt(folder / f"{file}.csv", data.matrix[rows], "%.5f", ",", header=header, comments="")
        body = (folder / "large.csv").read_text().split("\n", 1)[1]
        (folder / "large.csv").write_text(f"{header}\n{body * 20}")

        def call(operation, file):
            return skill(
                "streaming-hvis",
                operation,
                folder / file,
                "--state",
                folder / "s",
                "--out",
                folder / operation,
            )

        costs = {
            "init, 5,000 rows and 2,000 landmarks": measure([*call("init", "table.csv"), "--landmarks", 2000])
        }
        status = skill("streaming-hvis", "status", "--state", folder / "s")
        costs |= compare_processes(
            {"bare imports": BARE_IMPORTS, "status": status, "add, 500": call("add", "batch.csv")}
        )
        costs["add, 1,000,000"] = measure(call("add", "large.csv"))
        costs |= compare_processes({"add, 500, after those": call("add", "batch.csv")})
    bare = costs["bare imports"]
    rows = [
        [name, c.wall, c.cpu, c.wall / bare.wall, c.cpu / bare.cpu, c.megabytes] for name, c in costs.items()
    ]
    print_table("Whole processes", ["call", "wall, s", "CPU, s", "× bare, wall", "× bare, CPU", "MB"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in sys.argv[1:] or ["speed", "quality", "process"]:
        {"speed": speed, "quality": quality, "process": process}[section]()
