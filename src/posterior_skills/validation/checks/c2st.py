"""The quality gate that compares a run's draws with a reference, by a classifier two-sample test (C2ST)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from posterior_skills.contract.checks import Check, failed, passed
from posterior_skills.contract.findings import failed_on
from posterior_skills.errors import SkillError
from posterior_skills.posterior.kinds import AnyPosterior


@dataclass(frozen=True)
class C2stGate:
    """A classifier may tell the draws from `reference` with at most `max_accuracy`."""

    reference: AnyPosterior
    max_accuracy: float

    @classmethod
    def of(cls, reference: Any, max_accuracy: float) -> "C2stGate":
        """The gate for a reference that is yet to be loaded."""
        from posterior_skills.approximation.api.compare import read_draws

        return cls(read_draws(reference), max_accuracy)

    def judge(self, path: Path) -> Check:
        """Compare the posterior in a file with the reference, all of whose axes it must have."""
        from posterior_skills.approximation.api.compare import compare_posteriors, read_draws

        reference = self.reference
        try:
            draws = read_draws(path)
            if len(draws.axes) == len(reference.axes) and any(map(_is_bare, (draws, reference))):
                draws = replace(draws, axes=reference.axes)
            result = compare_posteriors(reference, draws).result
        except SkillError as error:
            return failed_on("c2st", error)
        if missing := {axis.name for axis in reference.axes} - {axis["name"] for axis in result["axes"]}:
            return failed("c2st", f"The posterior lacks the reference's axis {min(missing)!r}.")
        accuracy, standard_error = result["c2st"], result["c2st_error"]
        detail = (
            f"The C2ST accuracy is {accuracy:.3f} ± {standard_error:.3f}; "
            f"at most {self.max_accuracy:g} is allowed."
        )
        check = passed("c2st", detail) if accuracy <= self.max_accuracy else failed("c2st", detail)
        return check.comparing(self.max_accuracy, accuracy)


def _is_bare(posterior: AnyPosterior) -> bool:
    """Whether its axes have only made-up names, and so are matched by position."""
    return all(axis.name == f"theta_{index}" for index, axis in enumerate(posterior.axes))
