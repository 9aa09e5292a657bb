"""The quality gate that compares a run's draws with a reference, by a classifier two-sample test (C2ST)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posterior_skills.contract.checks import Check, failed, passed
from posterior_skills.contract.findings import failed_on
from posterior_skills.errors import SkillError
from posterior_skills.posterior.base import Posterior


@dataclass(frozen=True)
class C2stGate:
    """A classifier may tell the draws from `reference` with at most `max_accuracy`."""

    reference: Posterior
    max_accuracy: float

    @classmethod
    def of(cls, reference: Any, max_accuracy: float) -> "C2stGate":
        """The gate for a reference that is yet to be loaded."""
        from posterior_skills.io.load import load_posterior

        return cls(load_posterior(reference), max_accuracy)

    def judge(self, path: Path) -> Check:
        """Compare the posterior in a file with the reference, all of whose axes it must have."""
        from posterior_skills.approximation.api.compare import compare_posteriors

        try:
            compared = compare_posteriors(self.reference, path)
        except SkillError as error:
            return failed_on("c2st", error)
        if missing := set(self.reference.names) & set(compared.unmatched_axes):
            return failed("c2st", f"The posterior lacks the reference's axis {min(missing)!r}.")
        accuracy, standard_error = compared.c2st, compared.c2st_error
        detail = (
            f"The C2ST accuracy is {accuracy:.3f} ± {standard_error:.3f}; "
            f"at most {self.max_accuracy:g} is allowed."
        )
        check = passed("c2st", detail) if accuracy <= self.max_accuracy else failed("c2st", detail)
        return check.comparing(self.max_accuracy, accuracy)
