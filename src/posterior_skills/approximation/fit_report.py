"""Everything that a fit answers and writes, assembled from the trained model and its draws."""

from typing import NamedTuple

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.calibration import LEVELS, Calibration, mean_and_error
from posterior_skills.approximation.estimator import Draws
from posterior_skills.approximation.model import Conditioned, Model, condition
from posterior_skills.approximation.problem import Problem
from posterior_skills.approximation.trace import trace_json
from posterior_skills.approximation.trained import Trained
from posterior_skills.errors import Notice, listing


class Fitted(NamedTuple):
    """A finished fit."""

    model: Model
    trained: Trained
    conditioned: Conditioned
    observation: Floats
    trace: JsonObject
    result: JsonObject
    warnings: tuple[Notice, ...]

    def samples_json(self) -> JsonObject:
        """The draws as benchmark harnesses read them."""
        samples = self.conditioned.posterior.samples
        return {
            "schema_version": 1,
            "seed": self.trace["seed"],
            "sample_count": len(samples),
            "observation": self.observation,
            "samples": samples,
        }


def _calibration_json(calibration: Calibration) -> JsonObject:
    gain, error = mean_and_error(calibration.information)
    return {
        "held_out": len(calibration.joint_ranks),
        "coverage": {f"{level:g}": calibration.coverage(level) for level in LEVELS},
        "rank_distance": calibration.rank_distances.max(),
        "information_nats": gain,
        "information_error": error,
    }


def report_fit(problem: Problem, trained: Trained, model: Model, draws: Draws, count: int) -> Fitted:
    """Assemble the result, the trace and the posterior of `count` draws."""
    conditioned = condition(model, problem.observation, draws, count, "fit")
    trace, failed = trace_json(trained.training, model.name, problem.seed), int((~problem.succeeded).sum())
    ignored = sorted(set(range(model.columns)) - set(trained.scaling.kept.tolist()))
    result = {
        "model": model.name,
        **conditioned.report,
        "sample_count": count,
        "n_simulations": len(problem.x),
        "n_failed": failed,
        "ignored_columns": ignored,
        "prior": trained.prior,
        "calibration": trained.calibration and _calibration_json(trained.calibration),
        **{key: trace[key] for key in ("steps", "loss_before", "loss_after", "optimizer_state_changed")},
    }
    warnings = conditioned.trust.reasons + problem.notices
    if failed:
        message = f"{failed} of {len(problem.drawn)} simulations had NaN or infinity in x, and were dropped."
        warnings += (
            Notice("failed_simulations", message, "Check that these are real failures of the simulator."),
        )
    if constant := model.neighbourhood.constant.tolist():
        message = f"Columns {listing(constant)} of x are constant, and were dropped."
        warnings += (Notice("constant_columns", message, "Check that the simulator should not vary them."),)
    return Fitted(model, trained, conditioned, problem.observation, trace, result, warnings)
