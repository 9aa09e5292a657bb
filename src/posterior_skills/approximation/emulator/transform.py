"""The scale on which each output's noise is most even: its own, a square root, or a logarithm."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.search import fit_expansion

TRIAL_COLUMNS, TRIAL_ROWS, TRIAL_TERMS = 32, 2500, 100  # The size of the fits that compare the scales.
MIN_GAIN = 0.02  # Nats for each value, for a scale to be preferred to the output's own.
WIDE_RANGE = 1e3  # Of the largest magnitude to the median one. A signed output may then want a logarithm.
ROOT_OFFSET = 3 / 8  # In units of the smallest positive value: Anscombe's, for counts.
MAX_STANDARDISED = 1e9  # Its square must exist in float32.


class Scale(IntEnum):
    """The values are stored in ``model.npz``."""

    OWN = 0
    ROOT = 1
    LOGARITHM = 2


@dataclass(frozen=True)
class OutputTransform:
    """Each column in use becomes (g(x / unit) − centre) / spread, where g is given by its `Scale`.

    The logarithm is asinh, and so is defined for any x.
    """

    columns: Integers
    scales: Integers
    unit: Floats
    centre: Floats
    spread: Floats

    def __call__(self, x: Floats) -> Floats:
        """From rows of x (n, dx) to (m, n). Gaps stay NaN."""
        with np.errstate(over="ignore"):
            values = _on_scales(x[:, self.columns] / self.unit, self.scales)
            values -= self.centre
            values /= self.spread
        return values.clip(-MAX_STANDARDISED, MAX_STANDARDISED, out=values).T

    def nudged(self, x: Floats, steps: Floats) -> Floats:
        """Rows of x (n, dx), moved by small steps (n, m) that are in the transformed units."""
        x = x.astype(float)
        x[:, self.columns] += (
            steps * self.spread * self.unit * _stretch(x[:, self.columns] / self.unit, self.scales)
        )
        return x


def _stretch(values: Floats, scales: Integers) -> Floats:
    """The change in values (n, m) for each unit on their scales."""
    stretch = np.where(np.isnan(values), np.nan, 1.0)
    root, logarithm = scales == Scale.ROOT, scales == Scale.LOGARITHM
    stretch[:, root] = 2 * np.sqrt(values[:, root].clip(0, None) + ROOT_OFFSET)
    stretch[:, logarithm] = np.hypot(1, values[:, logarithm])
    return stretch


def _on_scales(values: Floats, scales: Integers) -> Floats:
    root, logarithm = scales == Scale.ROOT, scales == Scale.LOGARITHM
    values[:, root] = np.sqrt(values[:, root].clip(0, None) + ROOT_OFFSET)
    values[:, logarithm] = np.arcsinh(values[:, logarithm])
    return values


def _standardising(x: Floats, columns: Integers, scales: Integers) -> OutputTransform:
    magnitudes = np.abs(x[:, columns])
    largest = np.nanmax(magnitudes, axis=0)
    smallest = np.where(magnitudes > 0, magnitudes, np.inf).min(axis=0)
    unit = np.where(scales == Scale.OWN, largest, np.maximum(smallest, 1e-300 * largest)).astype(float)
    values = _on_scales(x[:, columns] / unit, scales)
    return OutputTransform(
        columns, scales, unit, np.nanmean(values, axis=0), np.nanstd(values, axis=0) + 1e-15
    )


def fit_transform(points: Floats, x: Floats, columns: Integers) -> OutputTransform:
    """Choose by the likelihood of a small fit (Box and Cox 1964): for each column, or once if many."""
    points, x = points[:, :TRIAL_ROWS], x[:TRIAL_ROWS]
    tried = columns[np.linspace(0, len(columns) - 1, min(len(columns), TRIAL_COLUMNS)).astype(int)]
    magnitudes, non_negative = np.abs(x[:, tried]), np.nanmin(x[:, tried], axis=0) >= 0
    wide = np.nanmax(magnitudes, axis=0) / WIDE_RANGE > np.nanmedian(magnitudes, axis=0)
    allowed = np.stack([np.ones(len(tried), bool), non_negative, non_negative | wide])
    if len(tried) < len(columns):
        allowed[:] = allowed.mean(axis=1, keepdims=True) > 0.5
        allowed[Scale.ROOT] &= np.nanmin(x[:, columns]) >= 0
    scales = np.full(len(columns), Scale.OWN)
    if allowed[1:].any():
        losses = np.full(allowed.shape, np.inf)
        for scale in Scale:
            if allowed[scale].any():
                losses[scale, allowed[scale]] = _losses(points, x, tried[allowed[scale]], scale)
        losses[Scale.OWN] -= MIN_GAIN
        scales[:] = losses.argmin(axis=0) if len(tried) == len(columns) else losses.mean(axis=1).argmin()
    return _standardising(x, columns, scales)


def _losses(points: Floats, x: Floats, columns: Integers, scale: Scale) -> Floats:
    """Each column's negative log likelihood in its own units, for Laplace noise, which resists outliers."""
    transform = _standardising(x, columns, np.full(len(columns), scale))
    outputs = np.ascontiguousarray(transform(x), np.float32)
    _, fit = fit_expansion(points, outputs, min(TRIAL_TERMS, len(x) // 10))
    errors = np.abs(fit.residuals).sum(axis=1) / np.isfinite(outputs).sum(axis=1) + 1e-7
    log_stretch = np.nanmean(np.log(_stretch(x[:, columns] / transform.unit, transform.scales)), axis=0)
    log_stretch += np.log(transform.unit) + np.log(transform.spread)
    losses: Floats = np.log(errors) + log_stretch
    return losses
