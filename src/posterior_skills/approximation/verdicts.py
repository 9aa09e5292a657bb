"""What counts against a fit, an observation or a sampler run."""

from collections.abc import Iterator, Sequence

import numpy as np

from posterior_skills.approximation.calibration import Calibration, mean_and_error
from posterior_skills.approximation.neighbourhood import Resemblance
from posterior_skills.approximation.sampling import SamplerReport
from posterior_skills.errors import listing
from posterior_skills.posterior.trust import Trust, doubtful, unreliable

FEWEST_HELD_OUT = 50
ERRORS = 2.8  # A fault must exceed so many standard errors, and be large enough to matter.
OVERFITTED = 0.5  # Nats.
MORE = "Fit to more simulations, or give x as fewer, more informative summaries."


def judge_calibration(
    calibration: Calibration | None, names: Sequence[str], hint: str = MORE
) -> Iterator[Trust]:
    """Findings from the held-out simulations; `hint` says how a badly calibrated model can be mended."""
    rows = 0 if calibration is None else len(calibration.joint_ranks)
    if rows < FEWEST_HELD_OUT:
        message = f"Only {rows} simulations could be held out, too few to check the posterior's calibration."
        yield doubtful("few_simulations", message, "Fit to at least 500 simulations, and better 10,000.")
    if calibration is not None:
        yield from _judge_coverage(calibration, hint)
        yield from _judge_ranks(calibration, names, hint)
        yield from _judge_information(calibration, hint)


def _judge_coverage(calibration: Calibration, hint: str) -> Iterator[Trust]:
    rows = len(calibration.joint_ranks)
    for level, matters in ((0.9, 0.035), (0.5, 0.08)):
        found = calibration.coverage(level)
        chance = ERRORS * (level * (1 - level) / rows) ** 0.5 + 0.5 / rows
        if abs(found - level) > max(matters, chance):
            message = f"Regions of {level:.0%} held {found:.1%} of {rows} held-out true parameters"
            if found > level:
                yield doubtful("underconfident", f"{message}: the posterior is too wide.", hint)
            else:
                finding = unreliable if level - found > chance + 0.1 else doubtful
                yield finding("overconfident", f"{message}: the posterior is too narrow or misplaced.", hint)
            return


def _judge_ranks(calibration: Calibration, names: Sequence[str], hint: str) -> Iterator[Trust]:
    rows, distances = len(calibration.joint_ranks), calibration.rank_distances
    chance = (np.log(2 * len(names) / 0.005) / (2 * rows)) ** 0.5  # Kolmogorov's tail, over all axes.
    if skewed := [
        name for name, distance in zip(names, distances, strict=True) if distance > max(0.05, chance)
    ]:
        message = f"The ranks of {listing(skewed)} are off uniform by up to {distances.max():.2f}."
        yield (unreliable if distances.max() > chance + 0.15 else doubtful)("biased_ranks", message, hint)


def _judge_information(calibration: Calibration, hint: str) -> Iterator[Trust]:
    gain, error = mean_and_error(calibration.information)
    if gain < -0.1 - ERRORS * error:
        message = f"The posterior predicts held-out parameters {-gain:.2f} nats worse than the prior does."
        yield unreliable("worse_than_prior", message, hint)
    elif gain < max(0.02, ERRORS * error):
        message = f"The fit learned nothing measurable about theta from x: {gain:.2f} ± {error:.2f} nats."
        yield doubtful("uninformative", message, f"Check that the rows of theta and x are paired. {hint}")
    if calibration.training_information is not None:
        seen, seen_error = mean_and_error(calibration.training_information)
        if seen - gain > max(OVERFITTED, ERRORS * float(np.hypot(error, seen_error))):
            message = (
                f"The fit gains {seen:.1f} nats on simulations that it trained on, but {gain:.1f} on others, "
                "so the posterior is probably wider than the exact one."
            )
            yield doubtful("simulation_limited", message, MORE)


def judge_observation(resemblance: Resemblance) -> Iterator[Trust]:
    """Findings on whether the simulations reach the observation."""
    hint = "Check its units and column order; if they are right, widen the prior or mend the simulator."
    if resemblance.beyond:
        message = f"The observation is far outside all simulations in columns {listing(resemblance.beyond)}."
        yield unreliable("unlike_simulations", message, hint)
    elif resemblance.isolation > 2:
        message = f"The observation is {resemblance.isolation:.1f} times as isolated as any simulation."
        yield unreliable("unlike_simulations", message, hint)
    elif resemblance.p_value < 0.005 or resemblance.isolation > 1.1:
        message = f"The observation lies where simulations are rare (p = {resemblance.p_value:.2g})."
        yield doubtful("unusual_observation", message, hint)
    if resemblance.changed:
        message = (
            f"The observation differs in columns {listing(resemblance.changed)}, which no simulation varied."
        )
        yield doubtful("constant_column_differs", f"{message} They were ignored.", hint)


def judge_sampler(report: SamplerReport) -> Iterator[Trust]:
    """Findings on how the draws were made."""
    if report.support_acceptance < 0.01:
        message = f"Only {report.support_acceptance:.2%} of the fitted mass lies inside the prior's bounds."
        yield doubtful(
            "mass_outside_prior", message, "The draws keep to the bounds. Check that those are right."
        )
    if not report.converged:
        message = f"The sampler reached its cap, accepting {report.move_acceptance:.1%} of its jumps."
        yield unreliable("sampler_stuck", message, MORE)
    elif report.move_acceptance < 0.03:
        message = (
            f"The sampler accepted {report.move_acceptance:.1%} of its jumps, so the draws are correlated."
        )
        yield doubtful(
            "slow_mixing", message, "Compare the draws of two seeds before relying on their tails."
        )
