"""Fitting the ensemble.

Every suitable network is trained briefly. Those that then carry weight in the product are trained on, and
any steps that early stopping saves go to restarts of them from fresh weights. The powers are fitted last.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.fitting import fit_emulator
from posterior_skills.approximation.neural.architectures import Architecture, suitable_architectures
from posterior_skills.approximation.neural.estimator import (
    EmulatorExpert,
    Expert,
    ExpertRole,
    NeuralEstimator,
    inputs_and_targets,
)
from posterior_skills.approximation.neural.features import MAX_JOINT_COLUMNS, Encoding, fit_features
from posterior_skills.approximation.neural.gaps import find_placeholders
from posterior_skills.approximation.neural.network import initial_network
from posterior_skills.approximation.neural.powers import MAX_CANDIDATES, contrastive_sets, fit_powers
from posterior_skills.approximation.neural.proposal import Proposal, fit_proposal
from posterior_skills.approximation.neural.scaling import varying_columns
from posterior_skills.approximation.neural.training import DEFAULT_LEARNING_RATE, Trainer
from posterior_skills.approximation.priors.simulations import FitStage, Split, TrainingData
from posterior_skills.errors import InputError, listing
from posterior_skills.stats.training import LossPoint

STATISTICS = (Encoding.STATISTICS, Encoding.LEADING_STATISTICS)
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

# Scalings and regressions are fitted to about so many numbers, within limits on the rows.
PREPROCESSING_CELLS, MIN_PREPROCESSING_ROWS, MAX_PREPROCESSING_ROWS = 2_000_000, 10_000, 30_000
MAX_PREPROCESSING_CELLS, ARCHITECTURE_ROWS = 40_000_000, 4000
# The single steps of series that are trained on, held out, and used for the regression.
SERIES_TRAINING_STEPS, SERIES_HELD_OUT_STEPS, SERIES_REGRESSION_STEPS = 400_000, 15_000, 20_000
MAX_BIN_EDGE = 5  # Standard deviations. An open bin is closed here to give it a midpoint.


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
    ensemble.add_emulator()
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
    """The networks in training, and the data as each of them reads it."""

    def __init__(self, data: TrainingData, proposal: Proposal, learning_rate: float) -> None:
        self._data, self._proposal, self._learning_rate = data, proposal, learning_rate
        self._rng = FitStage.TRAINING.rng(data.seed)
        self._points = proposal.base.to_points(data.theta)
        columns = data.x.shape[1]
        wanted = np.clip(PREPROCESSING_CELLS // columns, MIN_PREPROCESSING_ROWS, MAX_PREPROCESSING_ROWS)
        self._preprocessing_rows = rows = data.split.training[: min(wanted, MAX_PREPROCESSING_CELLS // columns)]
        self._features, statistics = fit_features(self._points[:, rows], data.x[rows], data.shape, find_placeholders(data.x))
        self.emulator: EmulatorExpert | None = None
        self._encoded: dict[Encoding, Floats] = {}
        if statistics is not None:
            others = np.setdiff1d(np.arange(len(data.x)), rows)
            encoded = np.hstack([statistics, self._features.encode(Encoding.STATISTICS, data.x[others])])
            encoded = encoded[:, np.argsort(np.concatenate([rows, others]))]
            self._encoded[Encoding.STATISTICS] = np.ascontiguousarray(encoded)
            self._encoded[Encoding.LEADING_STATISTICS] = self._encoded[Encoding.STATISTICS][: self._features.leading_statistics]
        self.trainers: dict[Architecture, Trainer] = {}
        self.history: dict[str, list[LossPoint]] = {}
        rows = rows[:ARCHITECTURE_ROWS]
        for architecture in suitable_architectures(self._features, self._points[:, rows], data.x[rows]):
            self.add(architecture)

    def add_emulator(self) -> None:
        """Fit the emulator: to the informative columns if they are few, and else to all."""
        kept = self._features.scaling.kept
        columns = kept if len(kept) <= MAX_JOINT_COLUMNS else np.arange(self._data.x.shape[1])
        x = self._features.with_gaps(self._data.x)
        emulator = fit_emulator(self._points, x, self._data.split.training, columns)
        self.emulator = None if emulator is None else EmulatorExpert(emulator)

    def add(self, architecture: Architecture) -> Trainer:
        """Start a network from fresh weights."""
        if architecture.encoding is Encoding.SERIES:
            inputs, targets, split = self._series_examples()
            rows = split.training[:SERIES_REGRESSION_STEPS]
            values = targets[:, :, rows].clip(-MAX_BIN_EDGE, MAX_BIN_EDGE).mean(axis=0)
        else:
            inputs, targets = self._examples(architecture.role, architecture.encoding)
            split, rows = self._data.split, self._preprocessing_rows
            if architecture.encoding is Encoding.BINS:
                values = self._features.encode(Encoding.COLUMNS, self._data.x[rows])
            else:
                values = targets[0][:, rows] if architecture.encoding is Encoding.SPECTRUM else targets[:, rows]
        robust = architecture.encoding in STATISTICS
        network = initial_network(architecture.head, inputs[:, rows], values, architecture.widths, self._rng, robust)
        trainer = Trainer(network, inputs, targets, split, self._learning_rate, self._rng)
        self.trainers[architecture], self.history[architecture.name] = trainer, trainer.history
        return trainer

    def _examples(self, role: ExpertRole, encoding: Encoding) -> tuple[Floats, Floats]:
        if encoding not in self._encoded:
            self._encoded[encoding] = self._features.encode(encoding, self._data.x)
        points = self._points if role is ExpertRole.POSTERIOR else self._proposal.inputs(self._points)
        return inputs_and_targets(role, encoding, points, self._encoded[encoding])

    def _series_examples(self) -> tuple[Floats, Floats, Split]:
        """The steps of as many series as training can use. A series is held out whole."""
        length = len(self._features.scaling.kept)
        training = self._data.split.training[: SERIES_TRAINING_STEPS // length]
        rows = np.append(training, self._data.split.held_out[: SERIES_HELD_OUT_STEPS // length])
        encoded = self._features.encode(Encoding.SERIES, self._data.x[rows])
        inputs, targets = inputs_and_targets(
            ExpertRole.LIKELIHOOD, Encoding.SERIES, self._proposal.inputs(self._points[:, rows]), encoded
        )
        n_training = len(training) * length
        split = Split(self._rng.permutation(n_training), np.arange(n_training, len(rows) * length))
        return inputs, targets, split

    def estimator(self, powers: Mapping[str, float] | None = None, trained: bool = True) -> NeuralEstimator:
        """The networks as they stand, or stood at first. By default all posterior ones and the emulator count alike."""
        experts: list[Expert | EmulatorExpert] = [
            Expert(member.name, member.role, member.encoding, trainer.best if trained else trainer.initial)
            for member, trainer in self.trainers.items()
        ]
        if self.emulator is not None:
            experts.append(self.emulator)
        if powers is None:
            names = [e.name for e in experts if e.role is ExpertRole.POSTERIOR or e is self.emulator]
            powers = dict.fromkeys(names, 1 / len(names))
        values = np.array([powers.get(expert.name, 0.0) for expert in experts])
        return NeuralEstimator(self._proposal, self._features, tuple(experts), values)

    def fit_powers(self, points: int, so_far: Mapping[str, float] | None = None) -> dict[str, float]:
        """Each expert's power, from about so many of its scores on held-out simulations."""
        rows, estimator = self._data.split.held_out[: points // MIN_CANDIDATES], self.estimator(so_far)
        size = min(points // len(rows), MAX_CANDIDATES)
        sets = contrastive_sets(estimator, self._data.theta[rows], self._data.x[rows], size, self._rng, all_experts=True)
        names = [expert.name for expert in estimator.experts]
        return dict(zip(names, fit_powers(sets).tolist(), strict=True))

    def keep(self, members: Collection[Architecture]) -> None:
        """Drop all others, save the best posterior network, which the sampler starts from."""
        posteriors = [member for member in self.trainers if member.role is ExpertRole.POSTERIOR]
        kept = {*members, min(posteriors, key=lambda member: self.trainers[member].best_loss)}
        self.trainers = {member: trainer for member, trainer in self.trainers.items() if member in kept}


def _second_round(ensemble: _Ensemble, by_name: Mapping[str, float], budget: float, step_limit: float) -> None:
    """Share the budget among the networks that carry weight, by their powers, and then among restarts."""
    powers = {member: by_name[member.name] for member in ensemble.trainers}
    threshold = MIN_ENSEMBLE_WEIGHT * sum(by_name.values())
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
