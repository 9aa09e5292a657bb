"""Cutting a prior to a region that holds a posterior, and telling when a posterior presses on the cut."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.margins import scattered
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.region import Ellipsoids, Region, turned
from posterior_skills.stats.clustering import kmeans_plus_plus
from posterior_skills.stats.distances import chi_square_at
from posterior_skills.stats.logspace import log_sum_exp, softmax
from posterior_skills.stats.mixtures import GaussianMixture, weighted_moments

ENCLOSED_SHARE = 0.999  # Of the draws of each ellipsoid, before the margin widens it.
# Networks scatter a few draws far and wide. Up to this share, those of least density, may be left outside,
# if each part in a hundred that is lost saves so many nats of volume.
MAX_STRAY_SHARE, NATS_PER_PERCENT = 0.01, 1.5
CLUSTER_COUNTS, EM_STEPS = (2, 3, 4, 6, 9, 14), 12
MIN_SAVING = 0.7  # More ellipsoids are used only if they cut the volume to this share.
MIN_CLUSTER_SHARE = 0.0005  # Fewer draws are strays, and get no ellipsoid.
# A small cluster's covariance is pulled toward the clusters' mean, as if by this many draws for each axis.
SHRINKAGE_DRAWS = 2
MIN_VARIANCE = 1e-12  # Of a score. float32 points show no less.
# Draws that were left outside are a mode if so many lie together, and this share of all those. Strays do not.
MIN_MODE_DRAWS, MIN_MODE_SHARE = 3, 0.25
MAX_MODE_SEEDS = 100  # Of the draws that are left outside, so many are tried as the centre of a mode.
MASS_DRAWS = 4000
# A region's rim is this deep, in radii or in standard deviations of the draws' radii, whichever is less.
RIM_RADII, RIM_SDS = 0.1, 0.5


def cut_prior(
    prior: Prior, theta: Floats, log_density: Floats, margin: float, rng: np.random.Generator
) -> Prior:
    """The prior, cut to ellipsoids that hold the posterior draws (n, D) and are then widened by `margin`."""
    place = rng.random((len(theta), len(prior.margins)))
    scores = _laid_out(prior, prior.scores_of(prior.free_values(theta), place))
    densest = np.argsort(log_density - prior.log_jacobian(theta))[int(MAX_STRAY_SHARE * len(theta)) :]
    candidates = [_enclosing(each, rng) for each in (scores, scores[:, densest])]
    candidates = [each._replace(whitening=each.whitening / margin) for each in candidates]

    def cost(candidate: Ellipsoids) -> float:
        lost = float((candidate.radii(scores, prior.score_periods).min(axis=0) > 1).mean())
        return _log_volume(candidate) + NATS_PER_PERCENT * 100 * lost

    whole, trimmed = candidates
    ellipsoids = trimmed if cost(trimmed) < cost(whole) + math.log(MIN_SAVING) else whole
    ellipsoids = _with_minor_modes(ellipsoids, scores, prior.score_periods)
    earlier = () if prior.region is None else prior.region.rounds
    region = Region((*earlier, ellipsoids), _box(prior, ellipsoids))
    mass = replace(prior, region=region).sample(MASS_DRAWS, rng).mass_in_box
    return replace(prior, region=replace(region, log_mass=math.log(mass)))


def _with_minor_modes(ellipsoids: Ellipsoids, scores: Floats, periods: Floats) -> Ellipsoids:
    """Add a copy of the fullest ellipsoid wherever a few of the draws that were left outside lie together.

    A fit often underrates a mode where simulations were sparse, and only the next round can correct that.
    """
    inside = ellipsoids.radii(scores, periods) <= 1
    shape, lost = ellipsoids.whitening[inside.sum(axis=1).argmax()][None], scores[:, ~inside.any(axis=0)]
    needed = max(MIN_MODE_DRAWS, MIN_MODE_SHARE * lost.shape[1])
    while lost.shape[1] >= needed:
        caught = Ellipsoids(lost.T[:MAX_MODE_SEEDS], shape).radii(lost, periods) <= 1
        if caught.sum(axis=1).max() < needed:
            break
        members = caught[caught.sum(axis=1).argmax()]
        centres = np.vstack([ellipsoids.centres, np.median(lost[:, members], axis=1)])
        ellipsoids, lost = Ellipsoids(centres, np.vstack([ellipsoids.whitening, shape])), lost[:, ~members]
    return ellipsoids


def _laid_out(prior: Prior, scores: Floats) -> Floats:
    """Each angle on a line: that of the earlier region, or else one that starts in the draws' widest gap."""
    for row in np.flatnonzero(prior.score_periods):
        period = prior.score_periods[row : row + 1]
        if prior.periodic[row]:
            ordered = np.sort(scores[row])
            gaps = np.diff(ordered, append=ordered[0] + period)
            middle = ordered[gaps.argmax()] + (gaps.max() + period[0]) / 2
        else:
            assert prior.region is not None
            middle = prior.region.box[row].mean()
        scores[row] = middle + turned(scores[row : row + 1] - middle, period)[0]
    return scores


def _box(prior: Prior, ellipsoids: Ellipsoids) -> Floats:
    """The ellipsoids' extent within the prior's, in whole cells."""
    extent, periodic = ellipsoids.extent(), prior.periodic
    outer = prior.score_box if prior.region is None else prior.region.box
    box = extent.clip(outer[:, :1], outer[:, 1:])
    is_arc = np.diff(extent)[:, 0] < prior.score_periods
    box[periodic] = np.where(is_arc[:, None], extent, outer)[periodic]
    for row, margin in prior.cell_margins.items():
        if not prior.score_periods[row]:
            edges = margin.cell(margin.to_theta(box[row]))
            box[row] = min(box[row, 0], edges[0, 0]), max(box[row, 1], edges[1, 1])
    return box


def _enclosing(scores: Floats, rng: np.random.Generator) -> Ellipsoids:
    """One ellipsoid, or several if modes or a curved ridge make them much smaller in all."""
    centre, spread = scores.mean(axis=1, keepdims=True), scores.std(axis=1, keepdims=True) + MIN_VARIANCE**0.5
    scaled = (scores - centre) / spread
    best = _fitted(scaled, np.ones((1, scaled.shape[1])))
    for count in CLUSTER_COUNTS:
        shares: Floats = np.eye(count)[:, kmeans_plus_plus(scaled.T, count, rng)]
        for _ in range(EM_STEPS):
            shares = softmax(_mixture(scaled, shares).log_terms(scaled)).shares
        candidate = _fitted(scaled, shares)
        if _log_volume(candidate) < _log_volume(best) + math.log(MIN_SAVING):
            best = candidate
    return Ellipsoids(centre.T + best.centres * spread.T, best.whitening / spread.T)


def _mixture(points: Floats, shares: Floats) -> GaussianMixture:
    dimension, count = points.shape
    sizes, means, scatters = weighted_moments(points, shares[shares.sum(axis=1) > MIN_CLUSTER_SHARE * count])
    pull, typical = SHRINKAGE_DRAWS * dimension, scatters.sum(axis=0) / sizes.sum()
    covariances = (scatters + pull * typical) / (sizes + pull)[:, None, None] + MIN_VARIANCE * np.eye(
        dimension
    )
    return GaussianMixture.from_covariances(sizes / sizes.sum(), means, covariances)


def _fitted(points: Floats, shares: Floats) -> Ellipsoids:
    """An ellipsoid for each component, that holds nearly all the points that are likeliest to be its own."""
    mixture = _mixture(points, shares)
    owners, radii = mixture.log_terms(points).argmax(axis=0), np.sqrt(mixture.squared_radii(points))
    kept = np.unique(owners)
    reach = np.array([np.quantile(radii[index, owners == index], ENCLOSED_SHARE) for index in kept])
    # No less than a normal needs, since flat or trimmed draws would leave the fit less room to err.
    least = chi_square_at(NormalDist().inv_cdf(ENCLOSED_SHARE), len(points)) ** 0.5
    return Ellipsoids(mixture.means[kept], mixture.precision_factors[kept] / reach.clip(least)[:, None, None])


def _log_volume(ellipsoids: Ellipsoids) -> float:
    return float(log_sum_exp(-np.linalg.slogdet(ellipsoids.whitening)[1]))


def share_at_rim(prior: Prior, theta: Floats) -> float:
    """The share of posterior draws (n, D) that lie just inside a cut; the prior's own bounds are none."""
    if prior.region is None:
        return 0.0
    scores = prior.scores_of(prior.free_values(theta), scattered(len(theta), len(prior.margins)))
    radii = prior.region.radii(scores, prior.score_periods)
    return float((radii >= 1 - min(RIM_RADII, RIM_SDS * radii.std())).mean())
