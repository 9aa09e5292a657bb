"""An emulator for trials that carry their own conditions, such as a response at each of some random times.

One number of a trial is expanded in theta and the trial's other numbers together. Each term is a function of
theta times a function of those covariates, so a simulation is a linear regression on the second kind, and its
likelihood costs the same for any number of trials.
"""

from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.expansion import Expansion
from posterior_skills.approximation.emulator.fitting import (
    MAX_FREEDOM,
    MAX_STARTS,
    MIN_ROWS,
    with_scale_and_tails,
)
from posterior_skills.approximation.emulator.likelihood import Emulator, Projections, reduced
from posterior_skills.approximation.emulator.noise import Noise
from posterior_skills.approximation.emulator.search import fit_expansion
from posterior_skills.approximation.emulator.transform import OutputTransform, Scale

CHANNELS = range(2, 5)
PILOT_TRIALS, PILOT_TERMS, MAX_TRIALS, MAX_TERMS, TAIL_ROWS = 4000, 80, 30_000, 500, 2000
USEFUL_SPREAD = (
    0.8  # Of the residuals that the trial's place in the list leaves, for its covariates to count.
)
MIN_NOISE = 1e-3  # Of the response's spread.


@dataclass(frozen=True)
class TrialEmulator(Emulator):
    """response = mean(u) · regressors(covariates) + noise. `transform` gives the responses first."""

    regressors: Expansion

    def _regression(self, x: Floats) -> tuple[Floats, Floats, Integers]:
        """The regressors (n, r, trials) and responses (n, trials), zero where incomplete; and the counts."""
        values = self.transform(x).reshape(1 + len(self.regressors.bases), -1, len(x)).swapaxes(1, 2)
        complete, values = ~np.isnan(values).any(axis=0), np.nan_to_num(values)
        design = self.regressors.design(values[1:].reshape(len(values) - 1, -1)).reshape(-1, *complete.shape)
        return (design * complete).swapaxes(0, 1), values[0] * complete, complete.sum(axis=1)

    def project(self, x: Floats) -> Projections:
        """Reduce rows of x (n, dx), which are NaN where missing."""
        design, responses, counts = self._regression(x)
        variables = np.concatenate([design, responses[:, None]], axis=1, dtype=float)
        factors, targets, remainders = reduced(variables @ variables.mT)
        return Projections(targets.astype(np.float32), factors.astype(np.float32), remainders, counts)

    def residuals(self, points: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The responses' residuals (trials, n), and the mean (r, n) in units of all the trials' noise."""
        (design, responses, _), means = self._regression(x), self.mean(points)
        return (responses - (means.T[:, None] @ design)[:, 0]).T, means * design.shape[2] ** 0.5


def fit_trial_emulator(points: Floats, x: Floats, rows: Integers, index: Integers) -> TrialEmulator | None:
    """Fit to some rows of points (d, n) and x (n, dx), whose columns `index` are (channels, trials).

    None unless one channel follows the others, in a way that depends on theta.
    """
    if len(index) not in CHANNELS or len(rows) < MIN_ROWS:
        return None
    rng, dimension = np.random.default_rng(0), len(points)
    cells = rng.permutation(min(len(rows), MAX_TRIALS) * index.shape[1])[: 2 * MAX_TRIALS]
    chosen, places = rows[cells // index.shape[1]], cells % index.shape[1]
    values = x[chosen, index[:, places]].astype(float)
    complete = np.flatnonzero(~np.isnan(values).any(axis=0))[:MAX_TRIALS]
    if len(complete) < PILOT_TRIALS:
        return None
    unit = np.abs(values[:, complete]).max(axis=1, keepdims=True) + 1e-300
    values, thetas = values[:, complete] / unit, points[:, chosen[complete]]
    centre, spread = values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True) + 1e-15
    values = ((values - centre) / spread).astype(np.float32)
    if (order := _response_first(thetas, values, places[complete])) is None:
        return None
    expansion, fit = fit_expansion(
        np.vstack([thetas, values[order[1:]]]), values[order[:1]], MAX_TERMS, rotate=True
    )
    if not expansion.terms[:, :dimension].any():
        return None
    noise = max(float(fit.spreads[0]), MIN_NOISE)
    spread[order[0]] *= noise
    by_column = (each[order, 0].repeat(index.shape[1]) for each in (unit, centre, spread))
    transform = OutputTransform(index[order].ravel(), np.full(index.size, Scale.OWN), *by_column)
    emulator = _separated(
        replace(expansion, coefficients=expansion.coefficients / noise), transform, points[:, rows]
    )
    return with_scale_and_tails(emulator, points[:, rows], x, rows[:TAIL_ROWS], inflation=1.0)


def _response_first(thetas: Floats, values: Floats, places: Integers) -> list[int] | None:
    """The channels, starting with the one that the others best explain; None if none is well explained."""

    def spread(response: int, covariates: Floats) -> float:
        inputs = np.vstack([thetas, covariates], dtype=np.float32)[:, :PILOT_TRIALS]
        return float(fit_expansion(inputs, values[[response], :PILOT_TRIALS], PILOT_TERMS)[1].spreads[0])

    channels, place = range(len(values)), (places - places.mean()) / (places.std() + 1e-9)
    ratios = [spread(each, np.delete(values, each, axis=0)) / spread(each, place[None]) for each in channels]
    response = int(np.argmin(ratios))
    return (
        [response, *(each for each in channels if each != response)] if min(ratios) < USEFUL_SPREAD else None
    )


def _separated(expansion: Expansion, transform: OutputTransform, points: Floats) -> TrialEmulator:
    """Write an expansion in theta and covariates as coefficients in theta of regressors in the covariates."""
    dimension = len(points)
    own_terms, own = np.unique(expansion.terms[:, :dimension], axis=0, return_inverse=True)
    regressor_terms, regressor = np.unique(expansion.terms[:, dimension:], axis=0, return_inverse=True)
    coefficients = np.zeros((len(regressor_terms), len(own_terms)), np.float32)
    coefficients[regressor.ravel(), own.ravel()] = expansion.coefficients[0]
    mean, rank = Expansion(expansion.bases[:dimension], own_terms, coefficients), len(regressor_terms)
    return TrialEmulator(
        transform=transform,
        mean=mean,
        loadings=np.eye(rank),
        log_scale=mean.zero(),
        noise=Noise(np.empty((0, rank)), np.empty(0)),
        freedom=MAX_FREEDOM,
        starts=points[:, :MAX_STARTS],
        tolerance=np.zeros(0),
        worst_misfit=0.0,
        regressors=Expansion(expansion.bases[dimension:], regressor_terms, np.empty((0, rank), np.float32)),
    )
