"""From a log density of standardised points to draws and densities of theta, whatever its axes are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.region import turned
from posterior_skills.stats.logspace import log_sum_exp
from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.smc import LogDensity, Sampler, SamplerReport

CELL_NODES = 8  # Of the midpoint rule that averages a density over a cell.
SEAMS_TRIED = 16


def around_seams(prior: Prior, log_density: Callable[[Floats], Floats], points: Floats) -> Floats:
    """A posterior network's log density at points (..., d, n), with what it spills past each seam brought in.

    The network knows nothing of turns, and rounds off the density where it meets an end of the box. The two
    rounded ends add up to a density that is smooth across the seam.
    """
    terms = [log_density(points)]
    for row in np.flatnonzero(prior.periodic):
        low, high = prior.box[row]
        images = points.copy()
        images[..., row, :] += np.where(points[..., row, :] < (low + high) / 2, high - low, low - high)
        terms.append(log_density(images))
    return terms[0] if len(terms) == 1 else log_sum_exp(np.stack(terms))


def log_density_of_theta(support: Prior, log_density: LogDensity, theta: Floats) -> Floats:
    """At each row of theta (n, D); −∞ outside the support. Along a discrete axis it is a probability."""
    inside = np.all((theta >= support.low) & (theta <= support.high), axis=1)
    if support.margins or support.constraints is not None or support.region is not None:
        inside[inside] = support.admits(theta[inside])
    else:
        inside &= np.all(theta[:, support.logarithmic] > 0, axis=1)
    density = np.full(len(theta), -np.inf)
    if inside.any():
        density[inside] = _averaged_over_cells(support, log_density, theta[inside])
    return density


def _averaged_over_cells(support: Prior, log_density: LogDensity, theta: Floats) -> Floats:
    nodes = CELL_NODES if support.cell_margins else 1
    # A Latin hypercube: each axis visits its nodes in another order.
    places = np.tile((np.arange(nodes)[:, None] + 0.5) / nodes, len(support.margins))
    places = np.random.default_rng(0).permuted(places, axis=0)
    terms = np.stack([log_density(support.to_points(theta, place)) for place in places])
    return np.asarray(log_sum_exp(terms) - np.log(nodes) + support.log_jacobian(theta))


def draw_theta(
    support: Prior,
    log_density: LogDensity,
    start: GaussianMixture,
    count: int,
    rng: np.random.Generator,
    sampler: Sampler,
) -> tuple[Floats, Floats, SamplerReport]:
    """Draws (n, D), the normalised log density at each, and the sampler's report."""

    def log_target(points: Floats) -> Floats:
        points = support.wrap(points)
        if support.constraints is None and support.region is None:
            return log_density(points)
        return np.where(support.contains(points), log_density(points), -np.inf)

    drawn = sampler(log_target, *_away_from_seams(support, start), count, rng, support.noncentred)
    theta = support.to_theta(support.wrap(drawn.points))
    if not support.cell_margins:
        return theta, drawn.log_density + support.log_jacobian(theta), drawn.report
    log_normaliser = log_target(drawn.points[:, :1])[0] - drawn.log_density[0]
    return theta, _averaged_over_cells(support, log_density, theta) - log_normaliser, drawn.report


def _away_from_seams(support: Prior, start: GaussianMixture) -> tuple[GaussianMixture, Floats]:
    """The start and the box, with each angle's turn moved so that it is cut where the start is lowest."""
    if not support.periodic.any():
        return start, support.box
    box, means = support.box.copy(), start.means.copy()
    for row in np.flatnonzero(support.periodic):
        period, sds = np.diff(box[row]), np.sqrt(start.covariances[:, row, row])[:, None]
        seams = np.linspace(box[row, 0], box[row, 1], SEAMS_TRIED, endpoint=False)
        scores = turned((seams - means[:, row, None])[:, None], period)[:, 0] / sds
        seam = seams[log_sum_exp(start.log_weights[:, None] - np.log(sds) - scores**2 / 2).argmin()]
        box[row], means[:, row] = [seam, seam + period[0]], seam + (means[:, row] - seam) % period
    return replace(start, means=means), box
