"""Fitting the emulator: the mean, then the noise's correlations, then its scale and tails."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.expansion import Expansion
from posterior_skills.approximation.emulator.least_squares import LeastSquares
from posterior_skills.approximation.emulator.likelihood import Emulator, misfit_deviates
from posterior_skills.approximation.emulator.noise import fit_noise
from posterior_skills.approximation.emulator.search import fit_expansion
from posterior_skills.approximation.emulator.transform import TRIAL_ROWS, OutputTransform, fit_transform
from posterior_skills.stats.principal import noise_edges, principal_components

AnyEmulator = TypeVar("AnyEmulator", bound=Emulator)

MIN_ROWS, MAX_ROWS, MAX_CELLS = 200, 20_000, 20_000_000
MAX_TERMS, ROWS_PER_TERM, MAX_SCALE_TERMS = 1200, 6, 40
MAX_RANK = 192  # Of the mean. More outputs than this are searched through their principal components.
MAX_STARTS = 6000
MIN_FREEDOM, MAX_FREEDOM = 2.0, 1e5
EXACT_SPREAD, MIN_TOLERANCE = 3e-5, 1e-4  # Relative to an output's spread over the simulations.
# A ridge's bend is measured at points drawn toward the centre, over half a posterior standard deviation.
RIDGE_POINTS, RIDGE_SHRINKING, RIDGE_STEP, RIDGE_REACH = 100, 0.6, 0.003, 0.5
RIDGE_THICKNESS = 0.1  # Of that bend.
TAIL_ROWS = 6000
BLOCK_CELLS = 1_000_000  # Of x in double precision at once.


def fit_emulator(points: Floats, x: Floats, rows: Integers, columns: Integers) -> Emulator | None:
    """Fit to some rows of points (d, n) and x (n, dx), and to columns that vary among the first of them.

    None if there are too few rows, or if the mean of x does not depend on theta.
    """
    if len(rows) < MIN_ROWS:
        return None
    rows = rows[: int(np.clip(MAX_CELLS // len(columns), MIN_ROWS, MAX_ROWS))]
    points, sample = points[:, rows], x[rows[:TRIAL_ROWS]]
    columns = columns[np.fmin.reduce(sample, axis=0)[columns] < np.fmax.reduce(sample, axis=0)[columns]]
    if not len(columns):
        return None
    transform = fit_transform(points, sample, columns)
    outputs = _transformed(transform, x, rows)
    mean, fit, subspace = _fit_mean(points, outputs)
    if len(mean.terms) == 1:
        return None

    gaps, tolerance, rng = np.isnan(outputs), _tolerance(mean, fit, points), np.random.default_rng(0)
    for output in np.flatnonzero(tolerance):
        fit.residuals[output] += tolerance[output] * rng.standard_normal(len(rows)) * ~gaps[output]
    # Residuals are smaller than the noise, and errors on new simulations larger, by the share of terms.
    inflation = 1 / (1 - len(mean.terms) / len(rows))
    spreads, residuals = fit.spreads, fit.residuals
    residuals /= spreads[:, None]
    noise, white = fit_noise(residuals, gaps.mean(axis=1), subspace)
    spreads = spreads * (white * inflation) ** 0.5
    whitened = noise.scaled(fit.coefficients.astype(float) / spreads[:, None], -0.5)
    directions, coefficients = _denoised(whitened[:, 1:], len(rows))
    if not len(directions):
        return None
    transform = replace(
        transform,
        centre=transform.centre + transform.spread * fit.coefficients[:, 0],
        spread=transform.spread * spreads,
    )
    mean = replace(mean, terms=mean.terms[1:], coefficients=coefficients.astype(np.float32))
    loadings = noise.scaled(directions.T, 0.5)
    emulator = Emulator(
        transform,
        mean,
        loadings,
        mean.zero(),
        noise,
        MAX_FREEDOM,
        points[:, :MAX_STARTS],
        tolerance / spreads,
        0.0,
    )
    return with_scale_and_tails(emulator, points, x, rows, inflation)


def _blocks(rows: Integers, columns: int) -> list[Integers]:
    return np.array_split(rows, min(len(rows), 1 + len(rows) * columns // BLOCK_CELLS))


def _transformed(transform: OutputTransform, x: Floats, rows: Integers) -> Floats:
    outputs, first = np.empty((len(transform.columns), len(rows)), np.float32), 0
    for block in _blocks(rows, x.shape[1]):
        outputs[:, first : first + len(block)] = transform(x[block])
        first += len(block)
    return outputs


def _fit_mean(points: Floats, outputs: Floats) -> tuple[Expansion, LeastSquares, Floats]:
    """The terms, their fit to all the outputs, and the subspace of the outputs that chose them."""
    size, count = outputs.shape
    max_terms = min(MAX_TERMS, count // ROWS_PER_TERM)
    if size <= MAX_RANK:
        return *fit_expansion(points, outputs, max_terms, rotate=True), np.eye(size, dtype=np.float32)
    fit = LeastSquares(outputs)
    subspace = principal_components(fit.residuals, MAX_RANK).directions
    expansion, _ = fit_expansion(points, subspace @ fit.residuals, max_terms, rotate=True)
    design = expansion.design(points)
    fit.add(design)
    if fit.spreads.min() < 1e-2:  # Once more, for the digits that a nearly exact fit needs.
        fit.keep(np.arange(len(design)))
    return expansion, fit, subspace


def _tolerance(mean: Expansion, fit: LeastSquares, points: Floats) -> Floats:
    """The noise to assume in each output that the expansion fits exactly; zero in the others.

    If those outputs confine theta to a curved ridge, the ridge is made thick enough to be sampled.
    """
    exact = fit.spreads < EXACT_SPREAD
    if not exact.any():
        return np.zeros(len(exact))
    function, points = (
        replace(mean, coefficients=fit.coefficients),
        points[:, :RIDGE_POINTS] * RIDGE_SHRINKING,
    )
    centres, noise = function(points), np.where(exact, MIN_TOLERANCE, fit.spreads)[:, None]
    steps = RIDGE_STEP * np.eye(len(points), dtype=np.float32)[..., None]
    slopes = np.stack([function(points + step) - function(points - step) for step in steps]) / (
        2 * RIDGE_STEP * noise
    )
    slopes = slopes.transpose(2, 0, 1).astype(float)
    precisions, directions = np.linalg.eigh(slopes @ slopes.mT + np.eye(len(points)))
    along = (directions[..., 0] / np.sqrt(precisions[:, :1])).T.astype(np.float32) * RIDGE_REACH
    bends = (function(points + along) + function(points - along) - 2 * centres)[exact]
    bend = float(np.quantile(np.abs(bends).max(axis=0), 0.75))
    return exact * max(MIN_TOLERANCE * exact.sum() ** 0.5, RIDGE_THICKNESS * bend)


def _denoised(coefficients: Floats, count: int) -> tuple[Floats, Floats]:
    """Directions (r, m) and coefficients (r, t) for the part of whitened coefficients (m, t) beyond chance.

    Those are not shrunk, which would lower their squared error but bias every amplitude.
    """
    directions, variances = principal_components(coefficients, MAX_RANK)
    # The error of each coefficient has the variance 1 / count.
    directions = directions[variances * count > noise_edges(*coefficients.shape)[1]]
    return directions, directions @ coefficients


def with_scale_and_tails(
    emulator: AnyEmulator, points: Floats, x: Floats, rows: Integers, inflation: float
) -> AnyEmulator:
    """Regress the log of each simulation's mean squared residual on theta; its scatter gives the tails."""
    rows, squares, counts, first, rng = rows[:TAIL_ROWS], [], [], 0, np.random.default_rng(0)
    for block in _blocks(rows, x.shape[1] + emulator.loadings.shape[1] ** 2 // 8):
        outputs = emulator.project(emulator.blurred(x[block], rng))
        squares.append(
            emulator.mean_squares(points[:, first : first + len(block)].T[..., None], outputs)[:, 0]
        )
        counts.append(outputs.counts)
        first += len(block)
    count, mean_squares = np.concatenate(counts), np.concatenate(squares) * inflation
    observed = count > 0
    points, count, mean_squares = points[:, :first][:, observed], count[observed], mean_squares[observed]
    # A small share of the typical value is added, since the logarithm of one squared normal has a long tail.
    logs = np.log(mean_squares + 0.02 * np.median(mean_squares) / count**2 + 1e-6)
    spread = logs.std() + 1e-6
    log_scale, fit = fit_expansion(points, (logs[None] / spread).astype(np.float32), MAX_SCALE_TERMS)
    ratios = mean_squares / np.exp(logs - spread * fit.residuals[0])
    freedom, factor = _fit_tails(ratios, count)
    coefficients = log_scale.coefficients * spread / 2
    coefficients[0, 0] += math.log(factor) / 2
    return replace(
        emulator,
        log_scale=replace(log_scale, coefficients=coefficients),
        freedom=freedom,
        worst_misfit=float(misfit_deviates(ratios / factor, count).max()),
    )


def _fit_tails(ratios: Floats, counts: Integers) -> tuple[float, float]:
    """The likeliest degrees of freedom and variance of a multivariate t, from means of so many squares."""
    sizes, repeats = np.unique(counts, return_counts=True)
    best = (-np.inf, MAX_FREEDOM, 1.0)
    for freedom in np.geomspace(MIN_FREEDOM, MAX_FREEDOM, 24):
        variance = float(np.median(ratios)) + 1e-2
        for _ in range(8):
            weights = (freedom + counts) / (freedom + counts * ratios / variance)
            variance = max(float((weights * counts * ratios).sum() / (weights * counts).sum()), 1e-2)
        gammas = [math.lgamma((freedom + size) / 2) - math.lgamma(freedom / 2) for size in sizes]
        log_likelihood = repeats @ gammas - counts.sum() / 2 * np.log(freedom * variance)
        log_likelihood -= ((freedom + counts) / 2 * np.log1p(counts * ratios / variance / freedom)).sum()
        best = max(best, (log_likelihood, float(freedom), variance))
    return best[1], best[2]
