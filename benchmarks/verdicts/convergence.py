"""Whether a saved run has converged, by its sampler's own criteria and the truth, never by our verdict.

The thresholds are the documented ones with a margin, so that a run on the edge counts for neither side.
"""

from dataclasses import dataclass

import arviz
import emcee
import numpy as np

MAX_RHAT = 1.01  # Vehtari and others (2021), as ArviZ applies it.
MIN_ESS = 600  # They ask for 400, and so does UltraNest by default.
MIN_AUTOCORRELATION_TIMES = 100  # emcee asks for 50.
MIN_ENSEMBLE_ESS = 1000
MAX_ERRORS = 5
MODE_RADIUS = 3  # In the mode's own widths.


@dataclass(frozen=True)
class Assessment:
    """What the sampler's criteria and the truth say of the draws in one saved form."""

    ess: float
    meets_criteria: bool
    is_right: bool
    missed_mode: bool


def autocorrelation_times(chain):
    """emcee's estimates for (steps, walkers, parameters). A walker that never moved makes them infinite."""
    return np.nan_to_num(emcee.autocorr.integrated_time(chain, tol=0), nan=np.inf)


def assess_ensemble(target, chain, burn_in=0):
    """Assess (steps, walkers, parameters), of which the first `burn_in` steps are saved but not counted."""
    kept = chain[burn_in:]
    lengths = len(kept) / max(autocorrelation_times(kept).max(), 1)
    ess = lengths * chain.shape[1]
    meets_criteria = bool(lengths > MIN_AUTOCORRELATION_TIMES and ess > MIN_ENSEMBLE_ESS)
    return Assessment(float(ess), meets_criteria, _is_right(target, kept, ess), _missed_mode(target, chain))


def assess_nuts(target, chains, divergences):
    """Assess (chains, draws, parameters)."""
    dataset = arviz.convert_to_dataset(chains)
    rhat = arviz.rhat(dataset)["x"].to_numpy().max()
    ess = np.min([arviz.ess(dataset, method=method)["x"].to_numpy() for method in ("bulk", "tail")])
    meets_criteria = bool(rhat < MAX_RHAT and ess > MIN_ESS and divergences == 0)
    return Assessment(
        float(ess), meets_criteria, _is_right(target, chains, ess), _missed_mode(target, chains)
    )


def assess_nested(target, points, weights, finished):
    """Assess weighted points by Kish's size, which is what all three nested samplers report."""
    ess = weights.sum() ** 2 / (weights**2).sum()
    is_right = _is_right(target, points, ess, weights)
    return Assessment(float(ess), bool(finished and ess > MIN_ESS), is_right, _missed_mode(target, points))


def assess_resampled(target, points, finished):
    """Assess a nested run's equally weighted points, whose repeats add nothing."""
    distinct, repeats = np.unique(points, axis=0, return_counts=True)
    return assess_nested(target, distinct, repeats.astype(float), finished)


def _is_right(target, draws, ess, weights=None):
    """Whether the moments are as near the truth as those of `ess` independent draws would be."""
    points = draws.reshape(-1, target.size)
    mean = np.average(points, axis=0, weights=weights)
    std = np.sqrt(np.average((points - mean) ** 2, axis=0, weights=weights))
    mean_errors = np.abs(mean - target.mean) / target.std * np.sqrt(ess)
    width_errors = np.abs(std / target.std - 1) * np.sqrt(4 * ess / (target.kurtosis - 1))
    return bool(np.max([mean_errors, width_errors]) <= MAX_ERRORS)


def _missed_mode(target, draws):
    """Whether there is a mode near which not one saved draw lies, whatever its weight or step."""
    return any(np.linalg.norm(draws - centre, axis=-1).min() > MODE_RADIUS for centre in target.modes)
