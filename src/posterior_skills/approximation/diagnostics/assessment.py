"""What is measured of a trained estimator of either model, before any observation is seen."""

from dataclasses import dataclass
from enum import StrEnum

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.diagnostics.calibration import Calibration
from posterior_skills.approximation.neural.scaling import Scaling
from posterior_skills.posterior.trust import Trust, unreliable, worst
from posterior_skills.stats.training import LossPoint, moved


class Optimiser(StrEnum):
    """The values are stored in the training trace."""

    SOAP = "soap"
    GRADIENT_DESCENT = "gradient_descent"
    WHITENED_GRADIENT_DESCENT = "whitened_gradient_descent"


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """The evidence that an optimiser ran.

    Attributes
    ----------
    before, after
        The parameters, by the names that the trace gives them.
    history
        The learning curve of each network.
    """

    optimiser: Optimiser
    learning_rate: float
    steps: int
    loss_before: float
    loss_after: float
    before: dict[str, Floats]
    after: dict[str, Floats]
    history: dict[str, list[LossPoint]]

    @property
    def changed(self) -> bool:
        """Whether any parameter moved."""
        return any(moved(self.before[name].astype(float), self.after[name]) for name in self.before)


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A trained estimator's record, and what is needed to judge its answers.

    Attributes
    ----------
    low, high
        The bounds that its draws keep to.
    scaling
        Of the columns of x in which an observation is compared with the simulations.
    columns_read
        Those on which the posterior depends.
    prior_draws
        Shape (n, d).
    calibration
        None if there were too few simulations to hold any out.
    """

    training: TrainingRecord
    low: Floats
    high: Floats
    scaling: Scaling
    columns_read: Integers
    prior_draws: Floats
    calibration: Calibration | None
    findings: tuple[Trust, ...]

    @property
    def trust(self) -> Trust:
        """The verdict on the training."""
        if self.training.changed:
            return worst(self.findings)
        message = "No parameter moved, so the draws come from an untrained model."
        untrained = unreliable("not_trained", message, "Leave out the steps and the learning rate.")
        return worst([untrained, *self.findings])
