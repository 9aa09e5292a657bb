"""The training pairs, as each kind of expert reads them."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.fitting import fit_emulator
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.emulator.trials import fit_trial_emulator
from posterior_skills.approximation.neural.architectures import Architecture, suitable_architectures
from posterior_skills.approximation.neural.experts import EmulatorExpert, ExpertRole, inputs_and_targets
from posterior_skills.approximation.neural.features import (
    MAX_JOINT_COLUMNS,
    MAX_RAW_COLUMNS,
    Encoding,
    fit_features,
)
from posterior_skills.approximation.neural.gaps import find_placeholders
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.approximation.priors.simulations import Split, TrainingData

# Scalings and regressions are fitted to about so many numbers, within limits on the rows.
PREPROCESSING_CELLS, MIN_PREPROCESSING_ROWS, MAX_PREPROCESSING_ROWS = 2_000_000, 10_000, 30_000
MAX_PREPROCESSING_CELLS, ARCHITECTURE_ROWS = 40_000_000, 4000
# The single steps of series that are trained on, held out, and used for the regression.
SERIES_TRAINING_STEPS, SERIES_HELD_OUT_STEPS, SERIES_REGRESSION_STEPS = 400_000, 15_000, 20_000
MAX_BIN_EDGE = 5  # Standard deviations. An open bin is closed here to give it a midpoint.


class NetworkData(NamedTuple):
    """What one network trains on, and the part (m, k) and (d, k) of it that its regression is fitted to."""

    inputs: Floats
    targets: Floats
    split: Split
    regression_inputs: Floats
    regression_values: Floats


class Examples:
    """The features of x, fitted to the training rows, and each encoding of all the rows once it is needed."""

    def __init__(self, data: TrainingData, proposal: Proposal) -> None:
        self._data, self._proposal = data, proposal
        self._points = proposal.base.to_points(data.theta)
        columns = data.x.shape[1]
        wanted = np.clip(PREPROCESSING_CELLS // columns, MIN_PREPROCESSING_ROWS, MAX_PREPROCESSING_ROWS)
        self._rows = rows = data.split.training[: min(wanted, MAX_PREPROCESSING_CELLS // columns)]
        self.features, statistics = fit_features(
            self._points[:, rows], data.x[rows], data.shape, find_placeholders(data.x)
        )
        self._encoded: dict[Encoding, Floats] = {}
        if statistics is not None:
            others = np.setdiff1d(np.arange(len(data.x)), rows)
            everything = np.empty((len(statistics), len(data.x)), np.float32)
            everything[:, rows] = statistics
            everything[:, others] = self.features.encode(Encoding.STATISTICS, data.x[others])
            self._encoded[Encoding.STATISTICS] = everything
            self._encoded[Encoding.LEADING_STATISTICS] = everything[: self.features.leading_statistics]

    def architectures(self) -> list[Architecture]:
        """The networks that are worth trying."""
        rows = self._rows[:ARCHITECTURE_ROWS]
        return suitable_architectures(self.features, self._points[:, rows], self._data.x[rows])

    def emulator(self) -> EmulatorExpert | None:
        """That of trials with covariates; or that of the informative columns if they are few, else of all."""
        kept, summariser, rows = (
            self.features.scaling.kept,
            self.features.summariser,
            self._data.split.training,
        )
        points, x = self._proposal.base.snap(self._points), self.features.with_gaps(self._data.x)
        emulator: Emulator | None = None
        if summariser is not None and summariser.grid.layout.index.ndim == 2:
            emulator = fit_trial_emulator(points, x, rows, summariser.grid.layout.index)
        if emulator is None:
            is_screened = len(kept) <= MAX_JOINT_COLUMNS and x.shape[1] <= MAX_RAW_COLUMNS
            columns = kept if is_screened else np.arange(x.shape[1])
            emulator = fit_emulator(points, x, rows, columns)
        return None if emulator is None else EmulatorExpert(emulator)

    def for_network(self, role: ExpertRole, encoding: Encoding, rng: np.random.Generator) -> NetworkData:
        """The data of a network of this kind."""
        if encoding is Encoding.SERIES:
            return self._series_steps(rng)
        if encoding not in self._encoded:
            self._encoded[encoding] = self.features.encode(encoding, self._data.x)
        points = self._points if role is ExpertRole.POSTERIOR else self._proposal.inputs(self._points)
        inputs, targets = inputs_and_targets(role, encoding, points, self._encoded[encoding])
        if encoding is Encoding.BINS:
            values = self.features.encode(Encoding.COLUMNS, self._data.x[self._rows])
        elif encoding is Encoding.SPECTRUM:
            values = targets[..., self._rows].mean(axis=0)
        else:
            values = targets[:, self._rows]
        return NetworkData(inputs, targets, self._data.split, inputs[:, self._rows], values)

    def _series_steps(self, rng: np.random.Generator) -> NetworkData:
        """The steps of as many series as training can use. A series is held out whole."""
        length = len(self.features.scaling.kept)
        training = self._data.split.training[: SERIES_TRAINING_STEPS // length]
        rows = np.append(training, self._data.split.held_out[: SERIES_HELD_OUT_STEPS // length])
        encoded = self.features.encode(Encoding.SERIES, self._data.x[rows])
        inputs, targets = inputs_and_targets(
            ExpertRole.LIKELIHOOD, Encoding.SERIES, self._proposal.inputs(self._points[:, rows]), encoded
        )
        n_training = len(training) * length
        split = Split(rng.permutation(n_training), np.arange(n_training, len(rows) * length))
        rows = split.training[:SERIES_REGRESSION_STEPS]
        midpoints = targets[:, :, rows].clip(-MAX_BIN_EDGE, MAX_BIN_EDGE).mean(axis=0)
        return NetworkData(inputs, targets, split, inputs[:, rows], midpoints)
