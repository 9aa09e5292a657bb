"""Assessing a trained ensemble. A check of a past run repeats this from the stored weights."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.diagnostics.assessment import Assessment, Optimiser, TrainingRecord
from posterior_skills.approximation.diagnostics.calibration import Calibration, rank_truths
from posterior_skills.approximation.diagnostics.verdicts import judge_calibration
from posterior_skills.approximation.neural.ensemble import EnsembleFit
from posterior_skills.approximation.neural.estimator import Encoded, NeuralEstimator, inputs_and_targets
from posterior_skills.approximation.neural.powers import MAX_CANDIDATES, ContrastiveSets, contrastive_sets
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.approximation.neural.training import robust_loss
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS
from posterior_skills.approximation.priors.simulations import FitStage, TrainingData
from posterior_skills.errors import listing
from posterior_skills.posterior.trust import Trust, doubtful

LOSS_ROWS = 2000
CALIBRATION_ROWS, OVERFITTING_ROWS = 2000, 250  # Held out, and trained on.
CALIBRATION_POINTS, MIN_CANDIDATES = 48_000, 48  # In all, and for each truth.
MASS_DRAWS, MIN_MASS_IN_BOX = 4000, 1e-5  # For the normalisation of a prior that is cut.
MIN_FRESH_PRIOR_DRAWS = 200
DISCRETENESS_ROWS, MIN_CONTINUOUS_VALUES = 2000, 30


def assess_ensemble(data: TrainingData, fit: EnsembleFit) -> Assessment:
    """Measure the losses and the calibration, and judge them."""
    rng, proposal = FitStage.ASSESSMENT.rng(data.seed), fit.estimator.proposal
    calibration = _calibrate(data, fit.estimator, rng)
    return Assessment(
        training=_training_record(data, fit),
        low=proposal.support.low,
        high=proposal.support.high,
        scaling=fit.estimator.features.scaling,
        prior_draws=_prior_draws(data, proposal, rng),
        calibration=calibration,
        findings=(*judge_calibration(calibration, data.names), *_judge_thetas(data, proposal)),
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
    encoded = fit.estimator.features.encode_all([expert.encoding for expert in fit.estimator.networks], data.x[rows])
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
        examples = inputs_and_targets(expert.role, expert.encoding, points, encoded[expert.encoding])
        losses.append(robust_loss(expert.network.log_density(*examples)))
    return float(np.mean(losses))


def _calibrate(data: TrainingData, estimator: NeuralEstimator, rng: np.random.Generator) -> Calibration:
    """The contrastive draws, importance-weighted, stand for each posterior, so no sampler has to run."""
    held_out_rows, powers = data.split.held_out[:CALIBRATION_ROWS], estimator.powers
    size = int(np.clip(CALIBRATION_POINTS // len(held_out_rows), MIN_CANDIDATES, MAX_CANDIDATES))

    def sets_for(rows: Integers) -> ContrastiveSets:
        return contrastive_sets(estimator, data.theta[rows], data.x[rows], size, rng)

    held_out, trained_on = sets_for(held_out_rows), sets_for(data.split.training[:OVERFITTING_ROWS])
    _, weights = held_out.classify(powers)
    ranks = rank_truths(held_out.points, held_out.log_posterior(powers), weights, rng)
    # The proposal's density ignores its box, so the gain over it is too large by the mass outside.
    log_mass = float(
        np.log(max(estimator.proposal.base.sample(MASS_DRAWS, rng).mass_in_box, MIN_MASS_IN_BOX))
    )
    return Calibration(
        ranks, held_out.information(powers) + log_mass, trained_on.information(powers) + log_mass
    )


def _prior_draws(data: TrainingData, proposal: Proposal, rng: np.random.Generator) -> Floats:
    """Fresh draws if the prior has a simple form, since there may be few simulations."""
    if proposal.target_prior is not None or proposal.correction is None:
        prior = proposal.target_prior or proposal.support
        points = prior.sample(REFERENCE_DRAWS, rng).points
        if points.shape[1] >= MIN_FRESH_PRIOR_DRAWS:
            return prior.to_theta(points)
    return data.all_theta[:REFERENCE_DRAWS]


def _judge_thetas(data: TrainingData, proposal: Proposal) -> Iterator[Trust]:
    if proposal.target_prior is not None:
        message = (
            "theta was not drawn from the prior given. The posterior was reweighted to that prior, within "
            "the range of the draws, but its calibration was measured under the draws' own distribution."
        )
        yield doubtful("prior_mismatch", message, "Check the prior, and the order of its axes.")
    theta = data.all_theta[:DISCRETENESS_ROWS]
    # A few thetas that were each simulated many times are not a sign of a discrete parameter.
    enough = min(MIN_CONTINUOUS_VALUES, len(np.unique(theta, axis=0)) / 2)
    discrete = [
        name for name, column in zip(data.names, theta.T, strict=True) if len(np.unique(column)) < enough
    ]
    if discrete:
        message = (
            f"The parameters {listing(discrete)} take few distinct values, but are treated as continuous."
        )
        hint = "Round their draws, or simulate from a continuous prior."
        yield doubtful("discrete_parameter", message, hint)
