"""What training either model leaves behind, and the `Model` that follows from it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine_posterior import AffinePosterior
from posterior_skills.approximation.calibration import Calibration
from posterior_skills.approximation.estimator import Estimator
from posterior_skills.approximation.model import Model
from posterior_skills.approximation.neighbourhood import fit_neighbourhood
from posterior_skills.approximation.problem import Problem
from posterior_skills.approximation.scaling import Scaling
from posterior_skills.posterior.trust import Trust, unreliable, worst
from posterior_skills.stats.training import moved


class Training(NamedTuple):
    """The evidence that an optimiser ran.

    Attributes
    ----------
    before, after
        The parameters by name.
    history
        (step, loss) by network.
    details
        Further fields of the trace.
    """

    optimizer: str
    learning_rate: float
    steps: int
    loss_before: float
    loss_after: float
    before: dict[str, Floats]
    after: dict[str, Floats]
    history: dict[str, list[tuple[int, float]]]
    details: JsonObject

    @property
    def changed(self) -> bool:
        """Whether any parameter moved."""
        return any(moved(self.before[name].astype(float), self.after[name]) for name in self.before)


class Trained(NamedTuple):
    """A trained posterior and its assessment.

    Attributes
    ----------
    low, high
        The bounds that its draws keep to.
    scaling
        Of the columns of x that it reads.
    prior_draws
        Shape (n, d).
    prior
        What the result says was assumed.
    """

    posterior: Estimator | AffinePosterior
    training: Training
    low: Floats
    high: Floats
    scaling: Scaling
    prior_draws: Floats
    prior: JsonObject
    calibration: Calibration | None
    findings: list[Trust]


def build_model(problem: Problem, trained: Trained) -> Model:
    """Add what is needed to judge an observation."""
    findings = trained.findings
    if not trained.training.changed:
        message = "No parameter moved, so the draws come from an untrained model."
        findings = [
            unreliable("not_trained", message, "Leave out the steps and the learning rate."),
            *findings,
        ]
    axes = tuple(
        replace(axis, bounds=(float(low), float(high)), link=None)
        for axis, low, high in zip(problem.axes, trained.low, trained.high, strict=True)
    )
    bins = int(np.clip(len(trained.prior_draws) // 50, 4, 32))
    quantiles = np.quantile(trained.prior_draws, np.arange(1, bins) / bins, axis=0).T
    neighbourhood = fit_neighbourhood(trained.scaling, problem.x, problem.split.training)
    return Model(
        axes, problem.x.shape[1], trained.posterior, neighbourhood, quantiles, worst(findings), len(problem.x)
    )
