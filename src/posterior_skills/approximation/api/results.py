"""What `fit_posterior` and `sample_posterior` return."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.model import FittedModel, JudgedPosterior
from posterior_skills.approximation.diagnostics.assessment import Assessment
from posterior_skills.approximation.report import observation_json, overall_trust, sample_json
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust


@dataclass(frozen=True, eq=False)
class ConditionedPosterior:
    """The answer for one observation.

    Attributes
    ----------
    posterior
        The draws, in its `samples`.
    trust
        The `verdict`, and its `reasons`.
    report
        What the command prints for this observation, with the identifiers that it ``carried``.
    """

    posterior: SamplePosterior
    trust: Trust
    report: JsonObject = field(repr=False)

    @classmethod
    def of(cls, judged: JudgedPosterior, carried: Mapping[str, str] | None = None) -> "ConditionedPosterior":
        """Add the report to a judged posterior."""
        return cls(
            judged.posterior,
            judged.trust,
            ({"carried": dict(carried)} if carried else {}) | observation_json(judged),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    """A finished fit.

    Attributes
    ----------
    model
        For `sample_posterior`.
    answer
        That for the `observation`, which is flattened; both are None if there was none.
    assessment
        The record of the training, and the calibration.
    result, warnings, trace
        What ``fit`` prints, and what it writes to ``training_trace.json``.
    """

    model: FittedModel
    answer: ConditionedPosterior | None
    observation: Floats | None = field(repr=False)
    assessment: Assessment = field(repr=False)
    result: JsonObject = field(repr=False)
    warnings: tuple[Notice, ...]
    trace: JsonObject = field(repr=False)

    @property
    def conditioned(self) -> ConditionedPosterior:
        """The answer for the observation, which there must have been."""
        if self.answer is None:
            message = "The fit had no observation, so it has no posterior."
            raise InputError("no_observation", message, "Pass it to sample_posterior with one.")
        return self.answer

    @property
    def posterior(self) -> SamplePosterior:
        """The draws for the observation."""
        return self.conditioned.posterior

    @property
    def trust(self) -> Trust:
        """The `verdict` on them, or without an observation on the training; and its `reasons`."""
        return self.model.trust if self.answer is None else self.answer.trust


class SampleResult(list[ConditionedPosterior]):
    """A list with the answer for each observation, which also has what ``sample`` prints about them all."""

    def __init__(
        self, answers: Iterable[ConditionedPosterior], model: FittedModel, notices: tuple[Notice, ...]
    ) -> None:
        super().__init__(answers)
        self._model, self._notices = model, notices

    @property
    def posterior(self) -> SamplePosterior:
        """The draws, if there was only one observation."""
        if len(self) != 1:
            raise AttributeError(
                f"There is a posterior for each of {len(self)} observations: index the list."
            )
        return self[0].posterior

    @property
    def trust(self) -> Trust:
        """The worst of the verdicts."""
        return overall_trust(self._model, [answer.trust for answer in self])

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The reasons for that verdict, then notices on how the observations were read."""
        return self.trust.reasons + self._notices

    @property
    def result(self) -> JsonObject:
        """The command's result."""
        reports = [answer.report for answer in self]
        return sample_json(self._model, self.trust, reports, len(self[0].posterior.samples))
