"""Draws from an unnormalised density in a box, by adaptive importance sampling and resampling.

Where the starting mixture is near the target this takes under one evaluation of the density for each
draw, against four to twenty for sequential Monte Carlo. Points come in rounds, each from a mixture that is
refitted to those before, and all are weighted against the blend of every round's mixture (Cornuet, Marin,
Mira and Robert 2012, "Adaptive multiple importance sampling"). Points are columns, (d, n). The tuning
constants were chosen empirically.
"""

from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.pareto import pareto_shape, shape_limit
from posterior_skills.stats.resampling import systematic_rows
from posterior_skills.stats.smc import (
    MAX_BACKTRACKS,
    LogDensity,
    Reparametrisation,
    SamplerReport,
    SmcResult,
    cut_to_box,
    defensive_component,
    em_step,
    inside_box,
    sample_density,
)
from posterior_skills.stats.weights import kish_size

# The weighted points must be worth this share of the draws by Kish's measure, which leaves out what spreading
# them evenly gains; and enough for a verdict.
EFFECTIVE_SHARE, MIN_EFFECTIVE_SIZE = 0.45, 450
MIN_TRIAL_POINTS, MAX_TRIAL_POINTS, TRIAL_SHARE = 300, 1000, 0.1  # In a round that only informs the next.
# The adaptation ends once the points are this efficient, or after so many trial rounds.
GOOD_EFFICIENCY, MAX_TRIAL_ROUNDS = 0.25, 4
BEST_EFFICIENCY = 0.9  # The wider components cost the rest.
SPARE_POINTS = 1.05  # A round is this much larger than should be needed.
# Sequential Monte Carlo takes over beyond these, and if the start misses the box.
MAX_ROUNDS, MAX_POINTS_PER_DRAW, MIN_SHARE_IN_BOX = 8, 5, 0.05
# Over √draws, so half the standard error of a probability. Below it, even a heavy tail moves nothing.
NEGLIGIBLE_WEIGHT = 0.25

# The search for modes raises the start's weights to this power, since it may underrate a small one.
LEVELLING = 0.4
DEFENSIVE_SHARE = 0.03  # Of that search, for a broad component that reaches any part of the box.
# Later rounds keep the weights bounded with a wider copy of the fit, and go on searching.
TAIL_SHARE, TAIL_WIDENING, SEARCH_SHARE = 0.12, 1.6, 0.08
MIN_FITTED_SIZE = 40  # Effective points. With fewer, a refit uses tempered weights, so that it loses no mode.
TEMPERING = 0.7
MIN_COMPONENT_SIZE = 0.5  # In effective points. A lighter component is dropped.
EM_STEPS, MAX_FITTED_POINTS = 2, 3000
# Richtmyer's sequence steps by the root of a prime along each axis. It is uneven in many more dimensions.
_STEPS = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) % 1


@dataclass(frozen=True)
class ImportanceReport(SamplerReport):
    """The report on draws that were resampled from weighted points. `stages` counts the rounds.

    Attributes
    ----------
    effective_size
        The number of independent draws that they are worth.
    """

    effective_size: float


def importance_sample(
    log_density: LogDensity,
    start: GaussianMixture,
    box: Floats,
    count: int,
    rng: np.random.Generator,
    second_form: Reparametrisation | None = None,
) -> SmcResult:
    """As `sample_density`, which is called if the weights stay too uneven or their tail too heavy."""
    trial_size = int(np.clip(TRIAL_SHARE * count, MIN_TRIAL_POINTS, MAX_TRIAL_POINTS))
    share_in_box = len(inside_box(start.sample(trial_size, rng), box)) / trial_size
    # A density that needs a second form has a funnel, and the weights would not show a neck that was missed.
    if share_in_box < MIN_SHARE_IN_BOX or second_form is not None:
        return sample_density(log_density, start, box, count, rng, second_form)
    sample = _WeightedSample(cut_to_box(log_density, box), box, share_in_box, rng)
    levelled = replace(start, log_weights=np.log(softmax(LEVELLING * start.log_weights).shares))
    search = blend([levelled, defensive_component(box)], (1 - DEFENSIVE_SHARE, DEFENSIVE_SHARE))
    sample.add_round(search, trial_size)
    fitted = start
    while not sample.suffices(count):
        is_trial = sample.efficiency < GOOD_EFFICIENCY and sample.rounds < MAX_TRIAL_ROUNDS
        size = trial_size if is_trial else max(sample.points_needed(count), trial_size)
        if sample.rounds == MAX_ROUNDS or sample.size + size > MAX_POINTS_PER_DRAW * max(
            count, MAX_TRIAL_POINTS
        ):
            return sample_density(log_density, start, box, count, rng)
        fitted = sample.refitted(fitted)
        wider = replace(fitted, precision_factors=fitted.precision_factors / TAIL_WIDENING)
        sample.add_round(
            blend([fitted, wider, search], (1 - TAIL_SHARE - SEARCH_SHARE, TAIL_SHARE, SEARCH_SHARE)), size
        )
    return sample.resampled(count, share_in_box)


def evenly_spread(mixture: GaussianMixture, count: int, rng: np.random.Generator) -> Floats:
    """Points (d, count) that follow a mixture, but lie more evenly than independent ones would.

    Each component gets its share to within one point, from a randomly shifted low-discrepancy sequence.
    """
    dimension = mixture.means.shape[1]
    steps = _STEPS[: dimension + dimension % 2, None]
    uniform = ((rng.random(steps.shape) + steps * np.arange(count)) % 1).astype(np.float32)
    # Box and Muller's transformation.
    radii = np.sqrt(-2 * np.log(uniform[::2].clip(np.finfo(np.float32).tiny, None)))
    angles = np.float32(2 * np.pi) * uniform[1::2]
    others = rng.standard_normal((max(dimension - len(steps), 0), count), dtype=np.float32)
    points = np.concatenate([radii * np.cos(angles), radii * np.sin(angles), others])[:dimension]
    sizes = np.bincount(systematic_rows(mixture.weights.astype(float), count, rng))
    roots, ends = np.linalg.inv(mixture.precision_factors), np.cumsum(sizes)
    for component in np.flatnonzero(sizes).tolist():
        own = slice(ends[component] - sizes[component], ends[component])
        points[:, own] = roots[component] @ points[:, own] + mixture.means[component, :, None]
    return points


class _WeightedSample:
    """The points of all rounds that lay in the box, with their normalised weights."""

    def __init__(
        self, log_target: LogDensity, box: Floats, share_in_box: float, rng: np.random.Generator
    ) -> None:
        self._log_target, self._box, self._rng = log_target, box, rng
        self._proposals: list[GaussianMixture] = []  # Each scaled by the number of points that it gave.
        self._points = np.empty((len(box), 0), np.float32)
        self._log_targets: Floats = np.empty(0)
        self._log_proposals: Floats = np.empty(0)
        self._weights: Floats = np.empty(0)
        self._log_normaliser, self._share_in_box = 0.0, share_in_box
        self.effective_size = 0.0
        self.efficiency = 0.0  # Of the last round's points alone.

    @property
    def size(self) -> int:
        return self._points.shape[1]

    @property
    def rounds(self) -> int:
        return len(self._proposals)

    def add_round(self, proposal: GaussianMixture, size: int) -> None:
        """Add about so many points."""
        proposed = round(size / self._share_in_box)
        points = evenly_spread(proposal, proposed, self._rng)
        points = points.take(inside_box(points, self._box), axis=1)
        self._share_in_box = max(points.shape[1] / proposed, MIN_SHARE_IN_BOX / 2)
        scaled = replace(proposal, log_weights=proposal.log_weights + np.float32(np.log(proposed)))
        log_targets, own = self._log_target(points), scaled.log_density(points)
        blended = own
        for earlier in self._proposals:
            blended = np.logaddexp(blended, earlier.log_density(points))
        before = np.logaddexp(self._log_proposals, scaled.log_density(self._points)) if self.size else ()
        self._proposals.append(scaled)
        self._points = np.concatenate([self._points, points], axis=1)
        self._log_targets = np.concatenate([self._log_targets, log_targets])
        self._log_proposals = np.concatenate([before, blended])
        if len(own):
            self.efficiency = kish_size(softmax(log_targets - own).shares) / len(own)
        if self.size:
            log_total, self._weights = softmax(self._log_targets - self._log_proposals)
            self._log_normaliser, self.effective_size = float(log_total), kish_size(self._weights)

    def _shortfall(self, count: int) -> float:
        return max(EFFECTIVE_SHARE * count, MIN_EFFECTIVE_SIZE) - self.effective_size

    def suffices(self, count: int) -> bool:
        """Whether there are enough effective points, and their weights have no heavy tail."""
        if self._shortfall(count) > 0:
            return False
        if self._weights.max() < NEGLIGIBLE_WEIGHT / count**0.5:
            return True
        return not pareto_shape(self._weights) > shape_limit(self.size)  # NaN if the weights are all alike.

    def points_needed(self, count: int) -> int:
        """The size of the next round. An early refit is expected to raise the efficiency."""
        hoped = (self.efficiency + BEST_EFFICIENCY) / 2 if self.rounds <= MAX_TRIAL_ROUNDS else 0
        return int(SPARE_POINTS * self._shortfall(count) / max(self.efficiency, hoped))

    def refitted(self, mixture: GaussianMixture) -> GaussianMixture:
        """The mixture after some steps of EM on the weighted points."""
        rows = slice(None, None, 1 + self.size // MAX_FITTED_POINTS)
        points, log_weights = self._points[:, rows], (self._log_targets - self._log_proposals)[rows]
        weights = softmax(log_weights).shares
        for _ in range(MAX_BACKTRACKS):
            if kish_size(weights) >= min(MIN_FITTED_SIZE, len(weights) / 2):
                break
            log_weights = log_weights * TEMPERING
            weights = softmax(log_weights).shares
        weights = weights * (kish_size(weights) / weights.sum())
        for _ in range(EM_STEPS):
            mixture = em_step(mixture, points, weights, MIN_COMPONENT_SIZE)
        return mixture

    def resampled(self, count: int, share_in_box: float) -> SmcResult:
        """So many equally weighted draws, in random order."""
        rows = self._rng.permutation(systematic_rows(self._weights, count, self._rng))
        copies = np.bincount(rows)
        report = ImportanceReport(
            support_acceptance=share_in_box,
            move_acceptance=1.0,
            stages=self.rounds,
            sweeps=0,
            distinct=np.count_nonzero(copies) / count,
            converged=True,
            effective_size=min(self.effective_size, kish_size(copies.astype(float))),
        )
        return SmcResult(self._points[:, rows], self._log_targets[rows] - self._log_normaliser, report)
