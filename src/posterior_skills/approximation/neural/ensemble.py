"""Fitting the ensemble.

Every suitable network is trained briefly, and the emulator is fitted. The networks that then carry weight in
the product are trained on, and any steps that early stopping saves go to restarts of them from fresh weights.
The powers are fitted last.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from posterior_skills.approximation.neural.architectures import Architecture
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.examples import MIN_PREPROCESSING_ROWS, Examples
from posterior_skills.approximation.neural.experts import AnyExpert, EmulatorExpert, Expert, ExpertRole
from posterior_skills.approximation.neural.features import STATISTICS
from posterior_skills.approximation.neural.network import initial_network
from posterior_skills.approximation.neural.powers import MAX_CANDIDATES, contrastive_sets, fit_powers
from posterior_skills.approximation.neural.proposal import Proposal, fit_proposal
from posterior_skills.approximation.neural.scaling import varying_columns
from posterior_skills.approximation.neural.training import DEFAULT_LEARNING_RATE, Trainer
from posterior_skills.approximation.priors.simulations import FitStage, TrainingData
from posterior_skills.errors import InputError, listing
from posterior_skills.stats.training import LossPoint

MIN_SIMULATIONS = 20
MAX_PARAMETERS = 100

# Up to `BASE_SIMULATIONS`, each network takes the first number of steps, and those that are kept share the
# second. Beyond, both grow as the square root of the number of simulations, by at most `MAX_EFFORT`.
FIRST_ROUND_STEPS, SECOND_ROUND_STEPS = 280, 2200
BASE_SIMULATIONS, MAX_EFFORT = 10_000, 8
MIN_ENSEMBLE_WEIGHT = 0.14  # A network with a smaller share of the powers after the first round is dropped.
NETWORK_BUDGET_FACTOR = 1.5  # Where the emulator has most of the power, the networks get fewer steps.
MAX_RESTARTS, MAX_RESTARTS_ON_STATISTICS = 3, 1
# Nats. A network that found less beyond its regression would find no other optimum.
MIN_GAIN_FOR_RESTART = 0.15
RESTART_LENGTH = 1.1  # Relative to the steps that the original took.

# The points that each network scores when the powers are fitted: after the first round, and at the end.
FIRST_ROUND_POINTS, FINAL_POINTS, MAX_POINTS_EFFORT = 12_000, 32_000, 4
MIN_CANDIDATES = 32  # For each held-out simulation.


@dataclass(frozen=True)
class EnsembleFit:
    """An estimator, the same before any step, and the held-out losses of every network, kept or not."""

    estimator: NeuralEstimator
    initial: NeuralEstimator
    learning_rate: float
    history: dict[str, list[LossPoint]]


def train_ensemble(data: TrainingData, learning_rate: float | None, max_steps: int | None) -> EnsembleFit:
    """Fit the model ``auto``.

    Parameters
    ----------
    learning_rate
        The peak rate; None for the default. Zero leaves the networks untrained.
    max_steps
        The most that any one network may take. If None, they share a budget that suits the data.
    """
    _require_learnable(data)
    rate = DEFAULT_LEARNING_RATE if learning_rate is None else learning_rate
    frozen = max_steps == 0 or rate == 0
    ensemble = _Ensemble(data, fit_proposal(data, train=not frozen), rate)
    if frozen:
        return EnsembleFit(ensemble.estimator(), ensemble.estimator(), rate, ensemble.history)

    effort = float(np.clip(len(data.x) / BASE_SIMULATIONS, 1, MAX_EFFORT**2)) ** 0.5
    step_limit = math.inf if max_steps is None else max_steps
    budget = SECOND_ROUND_STEPS * effort if max_steps is None else math.inf
    for trainer in ensemble.trainers.values():
        trainer.run(int(min(FIRST_ROUND_STEPS * effort, step_limit)), anneal=False)
    ensemble.emulator = ensemble.examples.emulator()
    powers = ensemble.fit_powers(FIRST_ROUND_POINTS)
    _second_round(ensemble, powers, budget, step_limit)

    powers = ensemble.fit_powers(int(FINAL_POINTS * min(effort, MAX_POINTS_EFFORT)), powers)
    ensemble.keep([member for member in ensemble.trainers if powers[member.name] > 0])
    return EnsembleFit(ensemble.estimator(powers), ensemble.estimator(trained=False), rate, ensemble.history)


def _require_learnable(data: TrainingData) -> None:
    count, dimension = data.theta.shape
    if count < MIN_SIMULATIONS:
        message = f"Only {count} simulations succeeded, and the model 'auto' needs {MIN_SIMULATIONS}."
        raise InputError("too_few_simulations", message, "Simulate more, or ask for the model 'affine'.")
    if dimension > MAX_PARAMETERS:
        message = f"theta has {dimension} columns, and the limit is {MAX_PARAMETERS}."
        raise InputError("too_large", message, "Give fewer parameters.")
    varying = varying_columns(data.theta)
    if fixed := [name for index, name in enumerate(data.names) if index not in varying]:
        message = f"The parameters {listing(fixed)} have one value in all simulations."
        raise InputError("constant_parameter", message, "Leave them out of theta.")
    if not len(varying_columns(data.x[data.split.training[:MIN_PREPROCESSING_ROWS]])):
        message = "x is the same in all, or nearly all, simulations."
        raise InputError("constant_output", message, "Give outputs that depend on theta.")


class _Ensemble:
    """The networks in training, and the emulator once it is fitted."""

    def __init__(self, data: TrainingData, proposal: Proposal, learning_rate: float) -> None:
        self._data, self._proposal, self._learning_rate = data, proposal, learning_rate
        self._rng = FitStage.TRAINING.rng(data.seed)
        self.examples = Examples(data, proposal)
        self.emulator: EmulatorExpert | None = None
        self.trainers: dict[Architecture, Trainer] = {}
        self.history: dict[str, list[LossPoint]] = {}
        for architecture in self.examples.architectures():
            self.add(architecture)

    def add(self, architecture: Architecture) -> Trainer:
        """Start a network from fresh weights."""
        own = self.examples.for_network(architecture.role, architecture.encoding, self._rng)
        network = initial_network(
            architecture.head,
            own.regression_inputs,
            own.regression_values,
            architecture.widths,
            self._rng,
            robust=architecture.encoding in STATISTICS,
        )
        trainer = Trainer(network, own.inputs, own.targets, own.split, self._learning_rate, self._rng)
        self.trainers[architecture], self.history[architecture.name] = trainer, trainer.history
        return trainer

    def estimator(self, powers: Mapping[str, float] | None = None, trained: bool = True) -> NeuralEstimator:
        """The experts as they stand, or stood at first. By default those that start a sampler count alike."""
        experts: list[AnyExpert] = [
            Expert(member.name, member.role, member.encoding, trainer.best if trained else trainer.initial)
            for member, trainer in self.trainers.items()
        ]
        starting = [expert.name for expert in experts if expert.role is ExpertRole.POSTERIOR]
        if self.emulator is not None:
            experts.append(self.emulator)
            starting.append(self.emulator.name)
        powers = powers or dict.fromkeys(starting, 1 / len(starting))
        values = np.array([powers.get(expert.name, 0.0) for expert in experts])
        return NeuralEstimator(self._proposal, self.examples.features, tuple(experts), values)

    def fit_powers(self, points: int, so_far: Mapping[str, float] | None = None) -> dict[str, float]:
        """Each expert's power, from about so many of its scores on held-out simulations."""
        rows, estimator = self._data.split.held_out[: points // MIN_CANDIDATES], self.estimator(so_far)
        size = min(points // len(rows), MAX_CANDIDATES)
        sets = contrastive_sets(
            estimator, self._data.theta[rows], self._data.x[rows], size, self._rng, all_experts=True
        )
        names = [expert.name for expert in estimator.experts]
        return dict(zip(names, fit_powers(sets).tolist(), strict=True))

    def keep(self, members: Collection[Architecture]) -> None:
        """Drop all others, save the best posterior network, which the sampler starts from."""
        posteriors = [member for member in self.trainers if member.role is ExpertRole.POSTERIOR]
        kept = {*members, min(posteriors, key=lambda member: self.trainers[member].best_loss)}
        self.trainers = {member: trainer for member, trainer in self.trainers.items() if member in kept}


def _second_round(
    ensemble: _Ensemble, by_name: Mapping[str, float], budget: float, step_limit: float
) -> None:
    """Share the budget among the networks that carry weight, by their powers, and then among restarts."""
    powers = {member: by_name[member.name] for member in ensemble.trainers}
    threshold = MIN_ENSEMBLE_WEIGHT * sum(by_name.values())
    if budget < math.inf and threshold > 0:
        budget *= min(1, NETWORK_BUDGET_FACTOR * sum(powers.values()) / sum(by_name.values()))
    # The weakest goes first, so that the steps which it does not use pass to the stronger ones.
    kept = [member for member in powers if powers[member] > threshold]
    kept.sort(key=lambda member: powers[member])
    ensemble.keep(kept)
    unfinished = [member for member in kept if not ensemble.trainers[member].stalled]
    for index, member in enumerate(unfinished):
        trainer = ensemble.trainers[member]
        share = powers[member] / sum(powers[waiting] for waiting in unfinished[index:])
        budget -= trainer.run(int(min(budget * share, step_limit - trainer.steps)))
    _restart(ensemble, kept[::-1], budget, step_limit)


def _restart(ensemble: _Ensemble, members: list[Architecture], budget: float, step_limit: float) -> None:
    """Train these networks again in turn, where they stopped early and the budget allows."""
    trainers = ensemble.trainers
    members = [
        member
        for member in members
        if trainers[member].initial_loss - trainers[member].best_loss > MIN_GAIN_FOR_RESTART
    ]
    if not members:
        return
    for turn in range(MAX_RESTARTS_ON_STATISTICS if members[0].encoding in STATISTICS else MAX_RESTARTS):
        member = members[turn % len(members)]
        original = trainers[member]
        if original.stalled and budget >= original.best_step:
            number = turn + 2  # The originals count as the first.
            restart = ensemble.add(member._replace(name=f"{member.name}_{number}"))
            budget -= restart.run(int(min(budget, RESTART_LENGTH * original.steps, step_limit)))
