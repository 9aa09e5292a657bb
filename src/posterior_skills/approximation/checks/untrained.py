"""Checks of the parts of a stored ensemble that follow from the pairs without any training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterior_skills.approximation.api.model_format.neural import neural_arrays
from posterior_skills.approximation.api.model_format.parts import NamedArrays
from posterior_skills.approximation.checks.claims import LEVEL, check_arrays
from posterior_skills.approximation.neural.ensemble import train_ensemble
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.experts import Expert
from posterior_skills.approximation.neural.features import Encoding
from posterior_skills.approximation.priors.simulations import TrainingData
from posterior_skills.contract.checks import Check, equal
from posterior_skills.contract.comparison import SINGLE_PRECISION

# The regression of a series is fitted to a random choice of its steps. The emulator, the imputer and the
# statistics rest on choices among near ties, which another BLAS may make otherwise, so they count as trained.
REPEATABLE = (Encoding.COLUMNS, Encoding.ESTIMATES, Encoding.SUMMARIES, Encoding.BINS)


def check_untrained_parts(stored: NeuralEstimator, data: TrainingData) -> Iterator[Check]:
    """Fit the prior, the scalings and the networks' regressions again."""
    frozen = train_ensemble(data, learning_rate=None, max_steps=0).estimator
    by_kind = {(expert.role, expert.encoding): expert for expert in frozen.networks}
    experts = [expert for expert in stored.networks if expert.encoding in REPEATABLE]
    claimed = _untrained_arrays(stored, experts)
    kinds = [(expert.role, expert.encoding) for expert in experts]
    found = _untrained_arrays(frozen, [by_kind[kind] for kind in kinds if kind in by_kind])
    yield check_arrays("untrained_parts", claimed, found, SINGLE_PRECISION)
    yield equal("repeats", stored.features.repeated_trials, frozen.features.repeated_trials, LEVEL)


def _untrained_arrays(estimator: NeuralEstimator, experts: list[Expert]) -> NamedArrays:
    without_layers = tuple(replace(expert, network=replace(expert.network, layers=())) for expert in experts)
    features = replace(estimator.features, imputer=None, summariser=None, histogram=None)
    return neural_arrays(
        NeuralEstimator(estimator.proposal.untrained(), features, without_layers, np.empty(0))
    )
