"""sbibm's classifier two-sample test (Lueckmann et al. 2021), with scikit-learn."""

from itertools import islice

import numpy as np
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier


def sbibm_c2st(reference, samples, folds=5):
    """Mean accuracy over the first `folds` of five shuffled folds; 0.5 means indistinguishable."""
    points = (
        (np.vstack([reference, samples]) - reference.mean(axis=0)) / reference.std(axis=0, ddof=1)
    ).astype(np.float32)
    labels = np.repeat([0, 1], [len(reference), len(samples)])
    classifier = MLPClassifier((10 * reference.shape[1],) * 2, max_iter=10_000, random_state=1)
    splits = islice(KFold(5, shuffle=True, random_state=1).split(points), folds)
    scores = [
        classifier.fit(points[fit], labels[fit]).score(points[test], labels[test]) for fit, test in splits
    ]
    return float(np.mean(scores))
