"""Fitting and assessing the model ``auto``."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.calibration import Calibration, rank_truths
from posterior_skills.approximation.design import Design, fit_design
from posterior_skills.approximation.estimator import Estimator
from posterior_skills.approximation.learning import Learned, learn, mean_loss
from posterior_skills.approximation.networks.training import DEFAULT_RATE
from posterior_skills.approximation.pooling import line_up
from posterior_skills.approximation.priors import REFERENCE_DRAWS
from posterior_skills.approximation.problem import ASSESSING, DESIGNING, TRAINING, Problem
from posterior_skills.approximation.scaling import varying_columns
from posterior_skills.approximation.trained import Trained, Training
from posterior_skills.approximation.verdicts import judge_calibration
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.trust import Trust, doubtful

FEWEST_PAIRS = 20
MOST_PARAMETERS, MOST_COLUMNS = 100, 2000
LOSS_ROWS = 2000
CALIBRATION_POINTS = 48_000


def _require_learnable(problem: Problem) -> None:
    (count, dimension), columns = problem.theta.shape, problem.x.shape[1]
    if count < FEWEST_PAIRS:
        message = f"Only {count} simulations succeeded, and the model 'auto' needs {FEWEST_PAIRS}."
        raise InputError("too_few_simulations", message, "Simulate more, or ask for the model 'affine'.")
    if dimension > MOST_PARAMETERS or columns > MOST_COLUMNS:
        message = f"theta has {dimension} columns (limit {MOST_PARAMETERS}), x {columns} ({MOST_COLUMNS})."
        raise InputError("too_large", message, "Give fewer parameters, or summaries of x.")
    varying = varying_columns(problem.theta)
    if fixed := [axis.name for index, axis in enumerate(problem.axes) if index not in varying]:
        message = f"The parameters {listing(fixed)} have one value in all simulations."
        raise InputError("constant_parameter", message, "Leave them out of theta.")
    if not len(varying_columns(problem.x[problem.split.training[:10_000]])):
        message = "x is the same in all, or nearly all, simulations."
        raise InputError("constant_output", message, "Give outputs that depend on theta.")


def learn_auto(problem: Problem, request: JsonObject) -> Learned:
    """Train the networks."""
    _require_learnable(problem)
    rate, steps = request.get("learning_rate", DEFAULT_RATE), request.get("steps")
    design = fit_design(
        problem.drawn, problem.succeeded, problem.stated, 0 in (rate, steps), problem.stream(DESIGNING)
    )
    return learn(design, problem.theta, problem.x, problem.split, rate, steps, problem.stream(TRAINING))


def parameters(estimator: Estimator) -> dict[str, Floats]:
    """The trained weights of each expert, by name."""
    return {
        f"{expert.name}.{depth}": layer
        for expert in estimator.experts
        for depth, layer in enumerate(expert.network.layers)
    }


def assess_auto(problem: Problem, request: JsonObject, learned: Learned) -> Trained:
    """Measure trained networks. A check of a past run repeats this from the stored weights."""
    estimator, rows = learned.estimator, problem.split.training[:LOSS_ROWS]
    training = Training(
        "soap",
        request.get("learning_rate", DEFAULT_RATE),
        max(history[-1][0] for history in learned.history.values()),
        mean_loss(learned.initial, problem.theta[rows], problem.x[rows]),
        mean_loss(estimator, problem.theta[rows], problem.x[rows]),
        parameters(learned.initial),
        parameters(estimator),
        learned.history,
        {"powers": dict(zip((expert.name for expert in estimator.experts), estimator.powers, strict=True))},
    )
    rng, design = problem.stream(ASSESSING), estimator.design
    calibration = _calibrate(problem, estimator, rng)
    findings = [
        *judge_calibration(calibration, [axis.name for axis in problem.axes]),
        *_judge_draws(problem, design),
    ]
    return Trained(
        estimator,
        training,
        design.support.low,
        design.support.high,
        estimator.features.scaling,
        _prior_draws(problem, design, rng),
        _assumed(problem, design),
        calibration,
        findings,
    )


def _prior_draws(problem: Problem, design: Design, rng: np.random.Generator) -> Floats:
    """Fresh draws if the prior has a simple form, since those are more than the simulations may be."""
    prior = design.target or design.support
    if design.target is not None or design.correction is None:
        points = prior.sample(REFERENCE_DRAWS, rng)[0]
        if points.shape[1] >= 200:
            return prior.natural(points)
    return problem.drawn[:REFERENCE_DRAWS]


def _calibrate(problem: Problem, estimator: Estimator, rng: np.random.Generator) -> Calibration:
    held_out, seen = problem.split.held_out[:2000], problem.split.training[:250]
    size = int(np.clip(CALIBRATION_POINTS // len(held_out), 48, 128))
    lineup, rehearsed = (
        line_up(
            estimator, estimator.design.prior.standardise(problem.theta[rows]), problem.x[rows], size, rng
        )
        for rows in (held_out, seen)
    )
    powers = estimator.powers
    ranks = rank_truths(lineup.points, lineup.log_posterior(powers), lineup.chances(powers)[1], rng)
    prior = estimator.design.prior
    uncut = float(np.log(max(prior.sample(4000, rng)[1], 1e-5)))
    return Calibration(*ranks, lineup.information(powers) + uncut, rehearsed.information(powers) + uncut)


def _judge_draws(problem: Problem, design: Design) -> Iterator[Trust]:
    if design.target is not None:
        message = (
            "theta was not drawn from the prior given. The posterior was reweighted to that prior, within "
            "the range of the draws, but its calibration was measured under the draws' own distribution."
        )
        yield doubtful("prior_mismatch", message, "Check the prior, and the order of its axes.")
    sample = problem.drawn[:2000]
    few = min(30, len(np.unique(sample, axis=0)) / 2)
    if coarse := [
        axis.name for axis, column in zip(problem.axes, sample.T, strict=True) if len(np.unique(column)) < few
    ]:
        message = f"The parameters {listing(coarse)} take few distinct values, but are treated as continuous."
        yield doubtful(
            "discrete_parameter", message, "Round their draws, or simulate from a continuous prior."
        )


def _assumed(problem: Problem, design: Design) -> JsonObject:
    """What stands for the prior."""
    given = problem.stated.density is not None
    if given:
        words = "The prior is the one given."
    else:
        words = "The theta draws stand for the prior. They are modelled by the families named"
        words += "." if design.correction is None else " and a learned correction."
        words += " The bounds in posterior.json are those given, or else where the draws end sharply."
    if not problem.succeeded.all():
        words += " The observation is taken to come from a run that did not fail."
    return {
        "source": "given" if given else "draws",
        "families": (design.target or design.prior).families,
        "assumption": words,
    }
