"""The JSON of the three replies, of the training trace, and of the draws that harnesses read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.layout import array_names
from posterior_skills.approximation.api.model import FittedModel, JudgedPosterior
from posterior_skills.approximation.diagnostics.assessment import Assessment, Optimiser, TrainingRecord
from posterior_skills.approximation.diagnostics.calibration import Calibration, mean_information
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.priors.simulations import TrainingData
from posterior_skills.contract.environment import numerical_environment
from posterior_skills.errors import Notice, listing
from posterior_skills.io.documents import FILE_NAME
from posterior_skills.io.outputs import LARGEST_INLINE_ARRAY
from posterior_skills.posterior.statements.records import marginals_for_reply, statement_fields
from posterior_skills.posterior.trust import Trust, trust_to_json, worst
from posterior_skills.stats.smc import SamplerReport

if TYPE_CHECKING:
    from posterior_skills.approximation.diagnostics.comparison import PosteriorDifference
    from posterior_skills.presentation.catalog.table import Catalog

TRACE_NAME = "training_trace.json"
COVERAGE_LEVELS = (0.5, 0.8, 0.9, 0.95)


def environment() -> JsonObject:
    """What float32 training depends on. It always runs on one thread."""
    return numerical_environment() | {"threads": 1}


def observation_json(judged: JudgedPosterior) -> JsonObject:
    """What ``fit`` and ``sample`` say of one observation."""
    posterior = judged.posterior
    q05, median, q95 = np.quantile(posterior.columns, [0.05, 0.5, 0.95], axis=1)
    parameters = [
        {
            "name": axis.name,
            **_certain_value(posterior.samples[:, index]),
            **statement_fields(marginal),
            "mean": marginal.in_range(posterior.mean[index]),
            "std": posterior.std[index],
            "q05": marginal.in_range(q05[index]),
            "median": marginal.in_range(median[index]),
            "q95": marginal.in_range(q95[index]),
            "information_nats": judged.information[index],
            "prior_dominated": axis.prior_dominated,
        }
        for index, (axis, marginal) in enumerate(
            zip(posterior.axes, marginals_for_reply(posterior), strict=True)
        )
    ]
    return {
        **trust_to_json(judged.trust),
        "parameters": parameters,
        "resemblance": {"p_value": judged.resemblance.p_value, "isolation": judged.resemblance.isolation},
        "sampler": sampler_json(judged.sampler),
    }


def _certain_value(draws: Floats) -> JsonObject:
    """A discrete parameter's `probabilities` if all its draws agree, which a statement calls fixed."""
    is_certain = len(draws) > 1 and draws.min() == draws.max()
    return {"probabilities": [{"value": draws[0], "probability": 1.0}]} if is_certain else {}


def sampler_json(report: SamplerReport) -> JsonObject:
    """The field ``sampler`` of a result."""
    return {
        "support_acceptance": report.support_acceptance,
        "move_acceptance": report.move_acceptance,
        "stages": report.stages,
        "sweeps": report.sweeps,
        "distinct": report.distinct,
        "converged": report.converged,
    }


def fit_json(
    data: TrainingData, model: FittedModel, assessment: Assessment, report: JsonObject
) -> JsonObject:
    """The result of ``fit``, given the report on its observation, or else the verdict on its training."""
    training, calibration, names = assessment.training, assessment.calibration, model.layout.names
    return {
        "model": model.name,
        **report,
        "n_simulations": model.n_simulations,
        "n_failed": data.n_failed,
        "parameter_names": data.names,
        "output_shape": model.layout.shape,
        **({"output_names": array_names(names)} if names else {}),
        "ignored_columns": sorted(set(range(model.columns)) - set(assessment.columns_read.tolist())),
        "prior": _prior_json(data, model),
        "calibration": None if calibration is None else _calibration_json(calibration),
        "steps": training.steps,
        "loss_before": training.loss_before,
        "loss_after": training.loss_after,
        "optimizer_state_changed": training.changed,
    }


def _prior_json(data: TrainingData, model: FittedModel) -> JsonObject:
    """What stood for the prior."""
    if not isinstance(model.estimator, NeuralEstimator):
        words = (
            "The theta draws stand for the prior. "
            "Bounds that were given cut the posterior; nothing else does."
        )
        return {"source": "draws", "families": [], "assumption": words}
    proposal = model.estimator.proposal
    if data.stated_prior.density is not None:
        source, words = "given", "The prior is the one given."
        if data.stated_prior.earlier is not None:
            words = "The prior is that of the first round, cut to the region of this one."
    else:
        source = "draws"
        words = "The theta draws stand for the prior. They are modelled by the families named"
        words += "." if proposal.correction is None else " and a learned correction."
        if data.stated_prior.axes:
            words += f" The priors of {listing(data.names[i] for i in data.stated_prior.axes)} are as given."
        words += " The bounds in posterior.json are those given, or else where the draws end sharply."
    if data.n_failed:
        words += " The observation is taken to come from a run that did not fail."
    return {
        "source": source,
        "families": (proposal.target_prior or proposal.base).families,
        "assumption": words,
    }


def _calibration_json(calibration: Calibration) -> JsonObject:
    gain, error = mean_information(calibration.information)
    return {
        "held_out": calibration.count,
        "coverage": {f"{level:g}": calibration.coverage(level) for level in COVERAGE_LEVELS},
        "rank_distance": calibration.rank_distances.max(),
        "information_nats": gain,
        "information_error": error,
    }


def dropped_data_notices(data: TrainingData, model: FittedModel) -> tuple[Notice, ...]:
    """Warnings about the rows and columns that a fit left out, or did not take at face value."""
    notices = []
    if data.n_failed:
        total = len(data.all_theta)
        fault = "NaN or infinity" if model.name == "affine" else "an infinity or only NaN"
        message = f"{data.n_failed} of {total} simulations had {fault} in x, and were dropped."
        notices.append(
            Notice("failed_simulations", message, "Check that these are real failures of the simulator.")
        )
    if constant := model.outlier_test.constant_columns.tolist():
        names = model.layout.names
        columns = listing(names[column] if names else column for column in constant)
        message = f"Columns {columns} of x are constant, and were dropped."
        notices.append(Notice("constant_columns", message, "Check that the simulator should not vary them."))
    if isinstance(model.estimator, NeuralEstimator):
        notices += _reading_notices(model.estimator)
    return tuple(notices)


def _reading_notices(estimator: NeuralEstimator) -> Iterator[Notice]:
    """What a fit took x to mean, where the caller did not say."""
    if values := [f"{value:g}" for value in estimator.features.placeholders.values]:
        message = f"x repeats {', '.join(values)}, far from its other values. It was read as no result."
        yield Notice(
            "placeholder_values", message, "Where it occurs is still used. If it is a real value, rescale it."
        )
    if estimator.emulator is not None and estimator.emulator.tolerance.any():
        message = (
            "Some outputs are exact functions of theta. A little noise was assumed, which sets the width."
        )
        yield Notice("noiseless_outputs", message, "If the real data have noise, add it to the simulations.")


def expert_powers(estimator: NeuralEstimator) -> dict[str, float]:
    """Each kept network's power, by its name."""
    return {
        expert.name: float(power) for expert, power in zip(estimator.experts, estimator.powers, strict=True)
    }


def has_parameter_file(training: TrainingRecord) -> bool:
    """Whether the parameters go into a file of their own, with digests in the trace."""
    size = sum(array.size for array in training.after.values())
    return training.optimiser is Optimiser.SOAP or size > LARGEST_INLINE_ARRAY


def parameter_file_arrays(training: TrainingRecord) -> dict[str, Floats]:
    """The arrays in that file."""
    before = {f"before/{name}": array for name, array in training.before.items()}
    return before | {f"after/{name}": array for name, array in training.after.items()}


def _digests(parameters: Mapping[str, Floats]) -> JsonObject:
    return {
        name: {"sum": array.sum(dtype=float), "norm": np.sqrt((array.astype(float) ** 2).sum())}
        for name, array in parameters.items()
    }


def trace_json(
    model: FittedModel,
    training: TrainingRecord,
    observation: Floats | None,
    sample_variance: float | None,
    seed: int,
) -> JsonObject:
    """What the optimiser did, in a form that others can check; without the reference to a parameter file."""
    digested, estimator = has_parameter_file(training), model.estimator
    trace = {
        "schema_version": 1,
        "model": model.name,
        "optimizer": training.optimiser.value,
        "learning_rate": training.learning_rate,
        "steps": training.steps,
        "seed": seed,
        "loss_before": training.loss_before,
        "loss_after": training.loss_after,
        "params_before": _digests(training.before) if digested else training.before,
        "params_after": _digests(training.after) if digested else training.after,
        "optimizer_state_changed": training.changed,
    }
    history = {
        name: {"step": [point.step for point in curve], "loss": [point.loss for point in curve]}
        for name, curve in training.history.items()
    }
    if isinstance(estimator, NeuralEstimator):
        return trace | {
            "powers": expert_powers(estimator),
            "loss_history": history,
            "environment": environment(),
        }
    return trace | {
        **({} if observation is None else {"conditioned_mean": estimator.mean(observation)}),
        "sample_variance": np.diagonal(estimator.cov) if sample_variance is None else sample_variance,
        "sample_covariance": estimator.cov,
        "loss_history": history,
    }


def draws_json(theta: Floats, observation: Floats | None, seed: int) -> JsonObject:
    """The draws as benchmark harnesses read them."""
    return {
        "schema_version": 1,
        "seed": seed,
        "sample_count": len(theta),
        "observation": observation,
        "samples": theta,
    }


def posterior_file_name(index: int, count: int) -> str:
    """Where ``sample`` writes the posterior of one of so many observations."""
    digits = len(str(count - 1))
    return FILE_NAME if count == 1 else f"posterior_{index:0{digits}d}.json"


def overall_trust(model: FittedModel, verdicts: Sequence[Trust]) -> Trust:
    """The worst of the observations' verdicts, with each kind of reason once and whom it concerns."""
    overall = worst(verdicts)
    if len(verdicts) == 1:
        return overall
    reasons: dict[str, Notice] = {}
    for reason in overall.reasons:
        if reason.code in reasons:
            continue
        if reason not in model.trust.reasons:
            concerned = [
                index
                for index, trust in enumerate(verdicts)
                if any(own.code == reason.code for own in trust.reasons)
            ]
            reason = reason._replace(
                message=f"Observations {listing(concerned)}. For example: {reason.message}"
            )
        reasons[reason.code] = reason
    return Trust(overall.verdict, tuple(reasons.values()))


def sample_json(
    model: FittedModel, trust: Trust, reports: Sequence[JsonObject], sample_count: int
) -> JsonObject:
    """The result of ``sample``, given the `observation_json` of each observation."""
    verdicts = Counter(report["trust"] for report in reports)
    return {
        "model": model.name,
        **trust_to_json(trust),
        "n_observations": len(reports),
        "n_doubtful": verdicts["doubtful"],
        "n_unreliable": verdicts["unreliable"],
        "sample_count": sample_count,
        "observations": [
            {"index": index, "file": posterior_file_name(index, len(reports)), **report}
            for index, report in enumerate(reports)
        ],
        "environment": environment(),
    }


def catalog_json(model: FittedModel, catalog: "Catalog", sample_count: int) -> JsonObject:
    """The result of ``sample --catalog``."""
    counts = catalog.result()
    head = {"model": model.name, "model_trust": model.trust.verdict, "sample_count": sample_count}
    return head | counts | {"environment": environment() | counts["environment"]}


def compare_json(difference: "PosteriorDifference") -> JsonObject:
    """The result of ``compare``."""
    axes = [
        {
            "name": axis.name,
            "mean": list(axis.mean),
            "std": list(axis.std),
            "shift": axis.shift,
            "std_ratio": axis.std_ratio,
            "ks_distance": axis.ks_distance,
        }
        for axis in difference.axes
    ]
    return {
        "c2st": difference.c2st,
        "c2st_error": difference.c2st_error,
        "distinguishable": difference.distinguishable,
        "mmd_squared": difference.mmd_squared,
        "interpretation": (
            "These figures say how alike two distributions are. A shift is in the first's standard "
            "deviations alone, and is no significance. For how many sigma apart two measurements are, "
            "use `tension` (posterior-joining)."
        ),
        **trust_to_json(difference.trust),
        "input_trust": list(difference.input_trust),
        "axes": axes,
        "unmatched_axes": list(difference.unmatched_axes),
        "environment": environment(),
    }
