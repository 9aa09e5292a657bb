"""What counts against a fit, an observation or a run of the sampler.

A fault in the calibration counts only if it is beyond chance and also large enough to matter.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from posterior_skills.approximation.diagnostics.calibration import Calibration, mean_information
from posterior_skills.approximation.diagnostics.outliers import Misfit, Resemblance
from posterior_skills.errors import listing
from posterior_skills.posterior.trust import VERDICTS, Trust, doubtful, unreliable
from posterior_skills.stats.smc import SamplerReport

MIN_HELD_OUT = 50
FALSE_ALARM_RATE = 0.005
SIGNIFICANT_ERRORS = 2.8  # The standard errors that a normal exceeds at that rate, on either side.
TOLERATED_COVERAGE_ERROR = {0.9: 0.035, 0.5: 0.08}  # By the mass of the region.
TOLERATED_RANK_DISTANCE = 0.085  # What a shift of a fifth of a standard deviation gives.
UNRELIABLE_COVERAGE_ERROR, UNRELIABLE_RANK_DISTANCE = 0.1, 0.15  # Beyond what chance allows.
# A posterior three times too wide along one axis loses 1.1 nats.
MIN_INFORMATION, TOLERATED_INFORMATION_LOSS, TOLERATED_OVERFITTING = 0.02, 0.1, 1.1  # Nats.
TOLERATED_OVERFITTING_PER_PARAMETER = 0.2  # With many parameters, small losses on each add up.
UNUSUAL_SHARE = 0.001  # Of the simulations. A corner of the prior may hold several times as many.
UNUSUAL_ISOLATION, UNRELIABLE_ISOLATION = 1.1, 2
MIN_SUPPORT_ACCEPTANCE, MIN_MOVE_ACCEPTANCE = 0.01, 0.03
# The measured factor is a lower bound, and an average over directions of which only one may be at fault.
TOLERATED_EXCESS_WIDTH = 1.8
MIN_WORST_MISFIT, TOLERATED_MISFIT, UNRELIABLE_MISFIT = 4.0, 1.25, 3  # A normal deviate, and multiples of it.
SIMULATE_NEARER = (
    "Run `propose` for the observation, simulate there, and fit again; or fit to many more pairs."
)
SIMULATE_MORE = "Fit to more simulations, or give x as fewer, more informative summaries."


def judge_calibration(
    calibration: Calibration | None, names: Sequence[str], hint: str = SIMULATE_MORE
) -> Iterator[Trust]:
    """Findings from the held-out simulations; `hint` says how a badly calibrated model can be mended."""
    count = 0 if calibration is None else calibration.count
    if count < MIN_HELD_OUT:
        message = f"Only {count} simulations could be held out, too few to check the posterior's calibration."
        yield doubtful("few_simulations", message, "Fit to at least 500 simulations, and better 10,000.")
    if calibration is not None:
        yield from judge_ranks_and_coverage(calibration, names, hint)
        yield from _judge_information(calibration, hint)


def judge_ranks_and_coverage(calibration: Calibration, names: Sequence[str], hint: str) -> Iterator[Trust]:
    """Findings on where the truths fall, whether or not the posteriors are informative."""
    yield from _judge_coverage(calibration, hint)
    yield from _judge_ranks(calibration, names, hint)


def _judge_coverage(calibration: Calibration, hint: str) -> Iterator[Trust]:
    """At most one finding: the gravest of any region, and the first of those."""
    findings = [
        finding for level in TOLERATED_COVERAGE_ERROR for finding in _judge_region(calibration, level, hint)
    ]
    if findings:
        yield max(findings, key=lambda finding: VERDICTS.index(finding.verdict))


def _judge_region(calibration: Calibration, level: float, hint: str) -> Iterator[Trust]:
    count, found = calibration.count, calibration.coverage(level)
    # A binomial share's standard error, with a continuity correction of half a simulation.
    by_chance = SIGNIFICANT_ERRORS * (level * (1 - level) / count) ** 0.5 + 0.5 / count
    if abs(found - level) <= max(TOLERATED_COVERAGE_ERROR[level], by_chance):
        return
    message = f"Regions of {level:.0%} held {found:.1%} of {count} held-out true parameters"
    if found > level:
        yield doubtful("underconfident", f"{message}: the posterior is too wide.", hint)
    else:
        finding = unreliable if level - found > by_chance + UNRELIABLE_COVERAGE_ERROR else doubtful
        yield finding("overconfident", f"{message}: the posterior is too narrow or misplaced.", hint)


def _judge_ranks(calibration: Calibration, names: Sequence[str], hint: str) -> Iterator[Trust]:
    distances = calibration.rank_distances
    # Kolmogorov's tail probability, 2 exp(−2 n D²), summed over the axes.
    by_chance = (np.log(2 * len(names) / FALSE_ALARM_RATE) / (2 * calibration.count)) ** 0.5
    limit = max(TOLERATED_RANK_DISTANCE, by_chance)
    biased = [name for name, distance in zip(names, distances, strict=True) if distance > limit]
    if biased:
        message = f"The ranks of {listing(biased)} are off uniform by up to {distances.max():.2f}."
        finding = unreliable if distances.max() > by_chance + UNRELIABLE_RANK_DISTANCE else doubtful
        yield finding("biased_ranks", message, hint)


def _judge_information(calibration: Calibration, hint: str) -> Iterator[Trust]:
    gain, error = mean_information(calibration.information)
    if gain < -TOLERATED_INFORMATION_LOSS - SIGNIFICANT_ERRORS * error:
        message = f"The posterior predicts held-out parameters {-gain:.2f} nats worse than the prior does."
        yield unreliable("worse_than_prior", message, hint)
    elif gain < max(MIN_INFORMATION, SIGNIFICANT_ERRORS * error):
        message = f"The fit learned nothing measurable about theta from x: {gain:.2f} ± {error:.2f} nats."
        yield doubtful("uninformative", message, f"Check that the rows of theta and x are paired. {hint}")
    if calibration.training_information is None:
        return
    training_gain, training_error = mean_information(calibration.training_information)
    tolerated = max(
        TOLERATED_OVERFITTING, TOLERATED_OVERFITTING_PER_PARAMETER * len(calibration.ranks.marginal)
    )
    if training_gain - gain > tolerated + float(np.hypot(error, training_error)) / 2:
        message = (
            f"The fit gains {training_gain:.1f} nats on simulations that it trained on, but {gain:.1f} on "
            "others, so the posterior is probably wider than the exact one."
        )
        yield doubtful("simulation_limited", message, SIMULATE_NEARER)


def judge_width(excess: float) -> Iterator[Trust]:
    """A finding if x changes with theta so fast that the posterior must be too wide by this factor."""
    if excess > TOLERATED_EXCESS_WIDTH:
        message = (
            f"x changes with theta faster than the fit can follow, so the posterior is at least {excess:.1f} "
            "times as wide as the exact one."
        )
        yield doubtful("information_lost", message, SIMULATE_NEARER)


def judge_misfit(misfit: Misfit) -> Iterator[Trust]:
    """A finding if its draws explain the observation worse than any simulation's truth explained it."""
    excess = misfit.deviate / max(misfit.worst_simulated, MIN_WORST_MISFIT)
    if excess > TOLERATED_MISFIT:
        message = (
            f"No theta explains the observation: its residuals are {misfit.noise_ratio:.3g} times the "
            "noise of the simulations, so the posterior is too narrow or misplaced."
        )
        hint = "Give the simulator the noise and features of the real data; or widen the prior."
        yield (unreliable if excess > UNRELIABLE_MISFIT else doubtful)("poor_fit", message, hint)


def judge_observation(resemblance: Resemblance, names: Sequence[str] | None = None) -> Iterator[Trust]:
    """Findings on whether the simulations reach the observation, whose columns may have names."""
    hint = (
        "Check its units and column order, and write null for any missing entry; if they are right, widen "
        "the prior or mend the simulator."
    )
    if resemblance.out_of_range:
        columns = listing(names[index] if names else index for index in resemblance.out_of_range)
        message = f"The observation is far outside all simulations in columns {columns}."
        yield unreliable("unlike_simulations", message, hint)
    elif resemblance.isolation > UNRELIABLE_ISOLATION:
        message = f"The observation is {resemblance.isolation:.1f} times as isolated as any simulation."
        yield unreliable("unlike_simulations", message, hint)
    elif resemblance.p_value < UNUSUAL_SHARE or resemblance.isolation > UNUSUAL_ISOLATION:
        message = f"The observation lies where simulations are rare (p = {resemblance.p_value:.2g})."
        yield doubtful("unusual_observation", message, hint)
    if resemblance.changed_constants:
        columns = listing(names[index] if names else index for index in resemblance.changed_constants)
        message = (
            f"The observation differs in columns {columns}, which no simulation varied. They were ignored."
        )
        yield doubtful("constant_column_differs", message, hint)


def judge_sampler(report: SamplerReport) -> Iterator[Trust]:
    """Findings on how the draws were made."""
    if report.support_acceptance < MIN_SUPPORT_ACCEPTANCE:
        message = f"Only {report.support_acceptance:.2%} of the fitted mass lies inside the prior's bounds."
        hint = "The draws keep to the bounds. Check that those are right."
        yield doubtful("mass_outside_prior", message, hint)
    if not report.converged:
        message = f"The sampler reached its cap, accepting {report.move_acceptance:.1%} of its jumps."
        yield unreliable("sampler_stuck", message, SIMULATE_MORE)
    elif report.move_acceptance < MIN_MOVE_ACCEPTANCE:
        message = (
            f"The sampler accepted {report.move_acceptance:.1%} of its jumps, so the draws are correlated."
        )
        hint = "Compare the draws of two seeds before relying on their tails."
        yield doubtful("slow_mixing", message, hint)
