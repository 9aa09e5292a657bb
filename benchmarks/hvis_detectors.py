"""Drift detectors. Each takes a reference and a stream as data frames, and returns how many records of the
stream it had seen at its first alarm, or None. Only ours is given the text columns, which hold the times.
"""

import tempfile

import numpy as np
from scipy import stats

import posterior_skills

LOOK = 25
KS_BLOCK, KS_LEVEL = 100, 0.05
PCA_VARIANCE, PCA_LIMIT, PCA_RUN = 0.9, 0.99, 6


def ours(reference, stream):
    """The default alarm. It does not depend on the map, so that is kept small."""
    with tempfile.TemporaryDirectory() as state:
        posterior_skills.init_stream(reference, state, landmarks=20, max_its=1)
        return posterior_skills.add_to_stream(stream, state, max_its=0).first_alarm_at


def novel_share(reference, stream):
    """The share of a stream's records that we flag as novel."""
    with tempfile.TemporaryDirectory() as state:
        posterior_skills.init_stream(reference, state, landmarks=20, max_its=1)
        return posterior_skills.add_to_stream(stream, state, max_its=0).placements.novel.mean()


def ours_in_memory(reference, stream):
    """The same without times, through the class that every release has."""
    reference, stream = (frame.select_dtypes("number").to_numpy(float) for frame in (reference, stream))
    watcher = posterior_skills.StreamingHvis.from_table(reference, landmarks=20, max_its=1)
    for start in range(0, len(stream), LOOK):
        watcher.add(stream[start : start + LOOK], max_its=0)
        if watcher.drifted:
            return start + LOOK
    return None


def standardised(reference, stream):
    reference, stream = (frame.select_dtypes("number").to_numpy(float) for frame in (reference, stream))
    mean, sd = reference.mean(axis=0), reference.std(axis=0, ddof=1)
    sd[sd == 0] = 1
    return (reference - mean) / sd, (stream - mean) / sd


def adwin(reference, stream):
    """river's, with its defaults, on each standardised field. It sees the reference first."""
    from river.drift import ADWIN

    reference, stream = standardised(reference, stream)
    detectors = [ADWIN() for _ in range(reference.shape[1])]
    for seen, record in enumerate(np.vstack([reference, stream]).tolist(), start=1 - len(reference)):
        for detector, value in zip(detectors, record, strict=True):
            detector.update(value)
            if seen > 0 and detector.drift_detected:
                return seen
    return None


def kolmogorov_smirnov(reference, stream):
    """Each block of each field against the reference, with Bonferroni's correction over fields and blocks."""
    reference, stream = standardised(reference, stream)
    ends = range(KS_BLOCK, len(stream) + 1, KS_BLOCK)
    for end in ends:
        p_values = stats.ks_2samp(reference, stream[end - KS_BLOCK : end], method="asymp").pvalue
        if p_values.min() < KS_LEVEL / (len(p_values) * len(ends)):
            return end
    return None


def pca_chart(reference, stream):
    """Hotelling's T² of the main components and the squared residual Q; six in a row over a 99% limit."""
    reference, stream = standardised(reference, stream)
    _, singular, axes = np.linalg.svd(reference, full_matrices=False)
    kept = np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), PCA_VARIANCE) + 1

    def statistics(records):
        scores = records @ axes.T
        return np.column_stack(
            [((scores / singular)[:, :kept] ** 2).sum(axis=1), (scores[:, kept:] ** 2).sum(axis=1)]
        )

    beyond = (statistics(stream) > np.quantile(statistics(reference), PCA_LIMIT, axis=0)).any(axis=1)
    runs = np.flatnonzero(np.convolve(beyond, np.ones(PCA_RUN), "valid") == PCA_RUN)
    return int(runs[0]) + PCA_RUN if len(runs) else None


DETECTORS = {"ours": ours, "ADWIN": adwin, "KS": kolmogorov_smirnov, "PCA chart": pca_chart}
ON_REQUEST = {"in-memory": ours_in_memory}
