"""The tension between two posteriors."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.api.inputs import as_names
from posterior_skills.composition.api.measurement_requests import TensionRequest
from posterior_skills.composition.api.several import as_renamings, load_inputs
from posterior_skills.composition.shared.matching import with_renamings
from posterior_skills.composition.tension.measure import AxisTension
from posterior_skills.composition.tension.pair import EvidenceDifference, TensionTest, tension_between
from posterior_skills.composition.tension.significance import Significance
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import Notice
from posterior_skills.posterior.trust import trust_to_json
from posterior_skills.stats.significance import log_p_of_sigma

_EVIDENCE_MEANING = (
    "log Z of the first less that of the second. It is a log Bayes factor only if both runs fit the same "
    "data with normalised likelihoods, and then depends on the priors' ranges. It does not measure tension."
)


class TensionResult(TensionTest):
    """What `posterior_tension` finds: the joint `sigma`, that of each of the `axes`, and the `trust`."""

    @property
    def _joint(self) -> Significance:
        return self.tension.significance if self.tension else Significance(math.nan, math.nan)

    @property
    def sigma(self) -> float:
        """The number of sigma over the shared axes together; NaN if there are none."""
        return self._joint.sigma

    @property
    def error(self) -> float:
        """Its Monte Carlo error: zero if it is exact, and NaN for a limit."""
        return self._joint.error

    @property
    def is_lower_limit(self) -> bool:
        """Whether the draws do not reach far enough, so that the true number is larger."""
        return self._joint.is_lower_limit

    @property
    def axes(self) -> tuple[AxisTension, ...]:
        """Each shared axis's `name`, `sigma`, `significance`, `gaussian_sigma`, `mean` and `std`."""
        return self.tension.axes if self.tension else ()

    @property
    def trust(self) -> str:
        """``"ok"``, ``"doubtful"`` or ``"unreliable"``. It judges the figures, not the agreement."""
        return self.verdict.verdict

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The reasons for the verdict, then the notices."""
        return (*self.verdict.reasons, *self.notices)

    @property
    def result(self) -> JsonObject:
        """The command's result."""
        tension = self.tension
        return {
            **_significance_json(self._joint),
            "p_value": math.exp(log_p_of_sigma(self.sigma)) if tension else None,
            "gaussian_sigma": tension.gaussian_sigma if tension else None,
            "dimensions": len(tension.joint_axes) if tension else 0,
            **trust_to_json(self.verdict),
            "input_trust": list(self.input_trust),
            **_evidence_json(self.evidence),
            "axes": [_axis_json(axis) for axis in self.axes],
            "left_out": [{"axis": name, "reason": reason} for name, reason in self.left_out.items()],
        }


def _significance_json(found: Significance) -> JsonObject:
    sigma, error = (None if math.isnan(value) else value for value in (found.sigma, found.error))
    return {
        "statement": found.statement(),
        "sigma": sigma,
        "error": error,
        "is_lower_limit": found.is_lower_limit,
    }


def _axis_json(axis: AxisTension) -> JsonObject:
    figures = {"gaussian_sigma": axis.gaussian_sigma, "mean": list(axis.mean), "std": list(axis.std)}
    return {"name": axis.name, **_significance_json(axis.significance), **figures}


def _evidence_json(evidence: EvidenceDifference | None) -> JsonObject:
    if evidence is None:
        return {}
    error = None if math.isnan(evidence.error) else evidence.error
    return {
        "delta_log_z": evidence.value,
        "delta_log_z_error": error,
        "delta_log_z_meaning": _EVIDENCE_MEANING,
    }


def posterior_tension(
    first: Any,
    second: Any,
    *,
    parameters: str | Iterable[str] | None = None,
    rename: Mapping[str, str] | Iterable[str] | None = None,
    seed: int = 0,
    burn_in: float | str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
) -> TensionResult:
    """How many sigma apart two independent posteriors are, on each axis that they share and on all together.

    This is the parameter-difference test of Raveri and Doux (2021). It is exact for Gaussians, allows for any
    other shape, and gives the same if the two are swapped.

    Parameters
    ----------
    first, second
        Anything that `load_posterior` takes. Their axes are matched by name, and units and spaces converted.
    parameters
        Test only these of the shared axes: names, short names, whole vectors or patterns.
    rename
        New names by old name, or a list of ``"OLD=NEW"``, for a quantity that the inputs name differently.
        Each applies to the inputs that have the old name.
    seed
        The seed of all randomness.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1. It applies to every input that
        can have a burn-in, of which there must be one.
    column_roles
        What a table's columns are, as for `load_posterior`. Each applies to the tables that have the column.

    Returns
    -------
    TensionResult
        With `sigma`, `error`, `is_lower_limit`, `axes`, `evidence` and `trust`, and the command's `result`
        and `warnings`.

    Examples
    --------
    >>> def measured(mean, std):
    ...     return {"kind": "gaussian", "axes": [{"name": "onset"}], "mean": [mean], "cov": [[std**2]]}
    >>> posterior_tension(measured(300, 30), measured(200, 40)).sigma
    2.0
    """
    request = python_request(
        TensionRequest,
        "tension.input",
        first=first,
        second=second,
        parameters=as_names(parameters),
        rename=as_renamings(rename),
        seed=seed,
        burn_in=burn_in,
        column_roles=column_roles,
    )
    return run_tension(request)


def run_tension(request: TensionRequest) -> TensionResult:
    """Load both and test. The command and the function both call this."""
    loaded = load_inputs((request.first, request.second), request.burn_in, request.column_roles)
    found = tension_between(with_renamings(loaded, request.rename or ()), request.parameters, request.seed)
    return TensionResult(**vars(found))
