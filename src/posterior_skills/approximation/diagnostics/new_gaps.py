"""Observations with gaps that the simulations did not have.

The emulator and the likelihoods of single columns or trials integrate a gap out, whereas other networks see
only a filled value. So the powers are fitted again, and the calibration tested again, on held-out simulations
that are given the same gaps.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.diagnostics.calibration import Calibration
from posterior_skills.approximation.diagnostics.networks import ranks_in
from posterior_skills.approximation.diagnostics.verdicts import judge_ranks_and_coverage
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.features import Encoding
from posterior_skills.approximation.neural.gaps import find_placeholders, fit_gap_patterns
from posterior_skills.approximation.neural.powers import contrastive_sets, fit_powers
from posterior_skills.approximation.priors.simulations import TrainingData
from posterior_skills.posterior.trust import Trust, doubtful, worst

KEPT_CELLS, MIN_KEPT, MAX_KEPT = 300_000, 150, 500
CANDIDATES, PATTERN_ROWS = 40, 3000
MIN_ALIKE = 60
SKIPPING_GAPS = (Encoding.VALUES, Encoding.BINS, Encoding.HISTOGRAM)
MIN_SKIPPING_SHARE = 0.7  # Of the powers. With less, the posterior rests on filled values.
# It may then have lost what the other entries still say. Three times too wide along one axis is 1.1 nats.
TOLERATED_LOSS = 1.1
TRAIN_WITH_GAPS = "Give this observation to `fit`, which then trains on its gaps."


class HeldOutPairs(NamedTuple):
    """Some simulations that the experts were not trained on: theta (n, d) and x (n, dx)."""

    theta: Floats
    x: Floats


def held_out_pairs(data: TrainingData) -> HeldOutPairs:
    """As many as a model keeps."""
    rows = data.split.held_out[: int(np.clip(KEPT_CELLS // data.x.shape[1], MIN_KEPT, MAX_KEPT))]
    return HeldOutPairs(data.theta[rows], data.x[rows])


def with_gaps_of(observation: Floats, data: TrainingData) -> TrainingData:
    """The data with the observation's gaps in every second simulation, unless they have such gaps."""
    gaps = np.isnan(observation)
    if not gaps.any():
        return data
    sample = data.x[data.split.training[:PATTERN_ROWS]]
    if fit_gap_patterns(find_placeholders(sample)(sample)).cover(gaps & ~np.isnan(sample).all(axis=0)):
        return data
    x = data.x.copy()
    x[np.ix_(np.concatenate([data.split.training[::2], data.split.held_out[::2]]), gaps)] = np.nan
    return replace(data, x=x)


def refit_for_gaps(
    estimator: NeuralEstimator, pairs: HeldOutPairs, gaps: Booleans, names: list[str]
) -> tuple[NeuralEstimator, Trust]:
    """The estimator for an observation with these gaps (dx,), and the findings against it."""
    rng = np.random.default_rng(0)
    # Those with other gaps as well would have another pattern.
    alike = ~(np.isnan(estimator.features.with_gaps(pairs.x)) & ~gaps).any(axis=1)
    if alike.sum() >= MIN_ALIKE:
        pairs = HeldOutPairs(pairs.theta[alike], pairs.x[alike])
    x = np.where(gaps, np.nan, pairs.x)
    sets = contrastive_sets(estimator, pairs.theta, x, CANDIDATES, rng, all_experts=True)
    refitted = replace(estimator, powers=fit_powers(sets))
    information = sets.information(refitted.powers)
    calibration = Calibration(ranks_in(sets, refitted, rng), information)
    findings = list(judge_ranks_and_coverage(calibration, names, TRAIN_WITH_GAPS))
    skipping = refitted.powers[[expert.encoding in SKIPPING_GAPS for expert in refitted.experts]].sum()
    if skipping < MIN_SKIPPING_SHARE * refitted.powers.sum():
        complete = contrastive_sets(estimator, pairs.theta, pairs.x, CANDIDATES, rng).information(
            estimator.powers
        )
        if (loss := np.median(complete - information)) > TOLERATED_LOSS:
            message = f"The networks were not trained on such gaps, which cost them {loss:.1f} nats."
            findings.append(doubtful("untrained_gaps", message, TRAIN_WITH_GAPS))
    return refitted, worst(findings)
