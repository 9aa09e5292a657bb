"""Ridge regression whose penalty is chosen by generalised cross-validation."""

import numpy as np

from posterior_skills.aliases import Floats


def ridge(inputs: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Regress values (d, n) on standardised inputs (m, n).

    Returns
    -------
    line
        Shape (d, m + 1), the intercept last.
    residuals
        Shape (d, n). Each is the error at a row of the fit made without that row, so it is not flattered.
    """
    count = inputs.shape[1]
    centre, level = inputs.mean(axis=1, dtype=float), values.mean(axis=1, dtype=float)
    offsets, targets = inputs - centre[:, None], values - level[:, None]
    power, directions = np.linalg.eigh(offsets @ offsets.T)
    scores = directions.T @ offsets
    loadings = targets @ scores.T
    gains = 1 / (np.maximum(power, 0) + count * np.logspace(-7, 2, 28)[:, None])
    totals = (targets**2).sum(axis=1)
    errors = np.maximum(totals - (2 * gains - power * gains**2) @ loadings.T**2, 1e-9 * totals + 1e-30)
    freedom = np.maximum(count - 1 - 1.2 * (power * gains).sum(axis=1), 1e-9)
    gain = gains[np.argmin(np.log(errors).mean(axis=1) - 2 * np.log(freedom))]
    weights = (loadings * gain) @ directions.T
    leverage = np.minimum(1 / count + gain @ scores**2, 0.9)
    return np.column_stack([weights, level - weights @ centre]), (targets - weights @ offsets) / (
        1 - leverage
    )
