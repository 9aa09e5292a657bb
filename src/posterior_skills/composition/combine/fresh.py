"""New weighted points from the product of two densities, for when neither input has enough draws there.

That is so when a narrow Gaussian meets wide draws, or two narrow ridges cross.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.product import Product
from posterior_skills.composition.shared.angles import nearest_turn, periods_of
from posterior_skills.composition.shared.draws import Frame, blocked_draws, moments
from posterior_skills.composition.shared.mixture_fit import fit_halves, mixture_moments, product_mixture
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.stats.importance import evenly_spread
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.smc import em_step
from posterior_skills.stats.weights import kish_size

POINTS = 20_000
_TRIAL_POINTS, _MAX_TRIALS, _GOOD_EFFICIENCY = 3000, 8, 0.5
_COMPONENTS_PER_SIDE, _MAX_COMPONENTS, _ROWS_FOR_START = 8, 24, 3000
# Wider copies of the proposal keep the weights bounded, and reach what it missed.
_WIDENINGS, _SHARES = (1.0, 1.7, 4.0), (0.8, 0.15, 0.05)
_MIN_FITTED_SIZE, _TEMPERING, _MAX_TEMPERINGS = 100, 0.7, 60  # Uneven weights are flattened before a refit.
_EM_STEPS = 3


def fresh_points(product: Product, leader: int) -> tuple[Floats, Floats]:
    """Points, (d, n), and log weights, by adaptive importance sampling. Angles lie about the leader's."""
    rng, centre, periods = product.rng, product.marginals[leader].mean, periods_of(product.axes)
    # In the leader's units, so that no covariance is far from 1.
    units = Frame.of(centre, product.marginals[leader].cov)
    first, second = (_outline(side, units, periods, rng) for side in product.marginals)
    start = product_mixture(first, second, _MAX_COMPONENTS)
    frame = Frame.of(*mixture_moments(start))
    proposal = _mapped(start, frame.inverse_root, -frame.inverse_root @ frame.centre)

    def weighted(count: int) -> tuple[Floats, Floats, Floats]:
        widened = blend(
            [replace(proposal, precision_factors=proposal.precision_factors / each) for each in _WIDENINGS],
            _SHARES,
        )
        white = evenly_spread(widened, count, rng).astype(float)
        points = units.restored(frame.restored(white))
        is_in_turn = (np.abs(points - centre[:, None]) <= periods[:, None] / 2).all(axis=0)
        log_weights = product.log_factor((0, 1), points) - widened.log_density(white)
        return white, points, np.where(is_in_turn, log_weights, -np.inf)

    for _ in range(_MAX_TRIALS):
        white, _, log_weights = weighted(_TRIAL_POINTS)
        is_possible = np.isfinite(log_weights)
        if not is_possible.any():
            proposal = replace(proposal, precision_factors=proposal.precision_factors / _WIDENINGS[-1])
        elif kish_size(softmax(log_weights).shares) < _GOOD_EFFICIENCY * _TRIAL_POINTS:
            proposal = _refitted(proposal, white[:, is_possible], log_weights[is_possible])
        else:
            break
    _, points, log_weights = weighted(POINTS)
    order = rng.permutation(POINTS)  # They come component by component, which would look like a trend.
    return points[:, order], log_weights[order]


def _outline(side: AnyPosterior, units: Frame, periods: Floats, rng: np.random.Generator) -> GaussianMixture:
    """A rough mixture for one side, in these units."""
    if isinstance(side, GaussianPosterior) and not any(axis.link for axis in side.axes):
        frame = Frame.of(nearest_turn(side.mean[:, None], units.centre, periods)[:, 0], side.cov)
        white = GaussianMixture(np.zeros(1), np.zeros((1, len(periods))), np.eye(len(periods))[None])
    else:
        draws = blocked_draws(side, rng).thinned(_ROWS_FOR_START, rng)
        points = nearest_turn(draws.points, units.centre, periods)
        frame = Frame.of(*moments(points, draws.weights))
        fits = fit_halves(
            draws._replace(points=frame.whitened(points)), rng, _COMPONENTS_PER_SIDE, is_rough=True
        )
        white = blend(fits.mixtures, (0.5, 0.5))
    return _mapped(white, units.inverse_root @ frame.root, units.whitened(frame.centre[:, None])[:, 0])


def _mapped(mixture: GaussianMixture, matrix: Floats, offset: Floats) -> GaussianMixture:
    covariances = matrix @ mixture.covariances @ matrix.T
    mapped = GaussianMixture.from_covariances(
        np.ones(len(covariances)), mixture.means @ matrix.T + offset, covariances
    )
    return replace(mapped, log_weights=mixture.log_weights)  # The weights themselves may underflow.


def _refitted(proposal: GaussianMixture, points: Floats, log_weights: Floats) -> GaussianMixture:
    for _ in range(_MAX_TEMPERINGS):
        weights = softmax(log_weights).shares
        if kish_size(weights) >= min(_MIN_FITTED_SIZE, len(weights) / 2):
            break
        log_weights = log_weights * _TEMPERING
    for _ in range(_EM_STEPS):
        proposal = em_step(proposal, points, weights * kish_size(weights))
    return proposal.astype(np.float64)
