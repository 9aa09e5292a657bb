"""Assessing a trained ensemble. A check of a past run repeats this from the stored weights."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.diagnostics.assessment import Assessment, Optimiser, TrainingRecord
from posterior_skills.approximation.diagnostics.calibration import Calibration, TruthRanks, rank_truths
from posterior_skills.approximation.diagnostics.information import excess_width
from posterior_skills.approximation.diagnostics.parameters import judge_thetas, prior_draws
from posterior_skills.approximation.diagnostics.verdicts import judge_calibration, judge_width
from posterior_skills.approximation.neural.ensemble import EnsembleFit
from posterior_skills.approximation.neural.estimator import Encoded, NeuralEstimator
from posterior_skills.approximation.neural.experts import ExpertRole, inputs_and_targets
from posterior_skills.approximation.neural.powers import MAX_CANDIDATES, ContrastiveSets, contrastive_sets
from posterior_skills.approximation.neural.training import robust_loss
from posterior_skills.approximation.priors.simulations import FitStage, TrainingData

LOSS_ROWS = 2000
CALIBRATION_ROWS, OVERFITTING_ROWS = 2000, 400  # Held out, and trained on.
CALIBRATION_POINTS, MIN_CANDIDATES = 48_000, 48  # In all, and for each truth.
MASS_DRAWS, MIN_MASS_IN_BOX = 4000, 1e-5  # For the normalisation of a prior that is cut.


def assess_ensemble(data: TrainingData, fit: EnsembleFit) -> Assessment:
    """Measure the losses and the calibration, and judge them."""
    rng, proposal = FitStage.ASSESSMENT.rng(data.seed), fit.estimator.proposal
    calibration = _calibrate(data, fit.estimator, rng)
    too_wide = excess_width(fit.estimator, data.theta, data.x, *data.split)
    return Assessment(
        training=_training_record(data, fit),
        low=proposal.support.low,
        high=proposal.support.high,
        scaling=fit.estimator.features.scaling,
        columns_read=fit.estimator.columns_read,
        prior_draws=prior_draws(data, proposal, rng),
        calibration=calibration,
        findings=(
            *judge_calibration(calibration, data.names),
            *judge_width(too_wide),
            *judge_thetas(data, proposal),
        ),
    )


def parameter_name(expert: str, depth: int) -> str:
    """What the training trace calls a layer."""
    return f"{expert}.{depth}"


def _parameters(estimator: NeuralEstimator) -> dict[str, Floats]:
    return {
        parameter_name(expert.name, depth): layer
        for expert in estimator.networks
        for depth, layer in enumerate(expert.network.layers)
    }


def _training_record(data: TrainingData, fit: EnsembleFit) -> TrainingRecord:
    rows = data.split.training[:LOSS_ROWS]
    theta = data.theta[rows]
    encoded = fit.estimator.features.encode_all(
        [expert.encoding for expert in fit.estimator.networks], data.x[rows]
    )
    return TrainingRecord(
        optimiser=Optimiser.SOAP,
        learning_rate=fit.learning_rate,
        steps=max(curve[-1].step for curve in fit.history.values()),
        loss_before=_mean_loss(fit.initial, theta, encoded),
        loss_after=_mean_loss(fit.estimator, theta, encoded),
        before=_parameters(fit.initial),
        after=_parameters(fit.estimator),
        history=fit.history,
    )


def _mean_loss(estimator: NeuralEstimator, theta: Floats, encoded: Encoded) -> float:
    """The networks' mean negative log density for these pairs, in standardised coordinates."""
    points, losses = estimator.proposal.base.to_points(theta), []
    for expert in estimator.networks:
        given = points if expert.role is ExpertRole.POSTERIOR else estimator.proposal.inputs(points)
        examples = inputs_and_targets(expert.role, expert.encoding, given, encoded[expert.encoding])
        losses.append(robust_loss(expert.network.log_density(*examples)))
    return float(np.mean(losses))


def ranks_in(sets: ContrastiveSets, estimator: NeuralEstimator, rng: np.random.Generator) -> TruthRanks:
    """The rank of each truth among its contrastive draws, weighted to stand for the estimator's posterior."""
    _, weights = sets.classify(estimator.powers)
    parameters = estimator.proposal.base.by_parameter(sets.points)
    return rank_truths(parameters, sets.log_posterior(estimator.powers), weights, rng)


def _calibrate(data: TrainingData, estimator: NeuralEstimator, rng: np.random.Generator) -> Calibration:
    """The contrastive draws, importance-weighted, stand for each posterior, so no sampler has to run."""
    held_out_rows, powers = data.split.held_out[:CALIBRATION_ROWS], estimator.powers
    size = int(np.clip(CALIBRATION_POINTS // len(held_out_rows), MIN_CANDIDATES, MAX_CANDIDATES))

    def sets_for(rows: Integers) -> ContrastiveSets:
        return contrastive_sets(estimator, data.theta[rows], data.x[rows], size, rng)

    held_out, trained_on = sets_for(held_out_rows), sets_for(data.split.training[:OVERFITTING_ROWS])
    ranks = ranks_in(held_out, estimator, rng)
    # The proposal's density ignores its box, so the gain over it is too large by the mass outside.
    log_mass = float(
        np.log(max(estimator.proposal.base.sample(MASS_DRAWS, rng).mass_in_box, MIN_MASS_IN_BOX))
    )
    return Calibration(
        ranks, held_out.information(powers) + log_mass, trained_on.information(powers) + log_mass
    )
