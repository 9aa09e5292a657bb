"""Comparing two posteriors."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.requests import CompareRequest
from posterior_skills.approximation.diagnostics.comparison import PosteriorDifference, measure_difference
from posterior_skills.approximation.report import compare_json
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError
from posterior_skills.io.documents import is_document, names_document
from posterior_skills.io.files import is_path
from posterior_skills.io.load import load_posterior
from posterior_skills.io.samplers.options import SharedRoles
from posterior_skills.posterior.base import Posterior


class CompareResult(PosteriorDifference):
    """A `PosteriorDifference`, which also has what ``compare`` prints."""

    @property
    def result(self) -> JsonObject:
        """The command's result."""
        return compare_json(self)


def compare_posteriors(
    first: Any,
    second: Any,
    seed: int = 0,
    *,
    parameters: str | Iterable[str] | None = None,
    burn_in: float | str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
) -> CompareResult:
    """Do what ``compare`` does, but write nothing: measure how two posteriors differ.

    Parameters
    ----------
    first, second
        Anything that `load_posterior` takes. The first is the reference. Their axes are matched by name,
        or by position if one side has no names.
    seed
        The seed of all randomness.
    parameters
        Compare only these of the shared axes: names, short names, whole vectors or patterns.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1. Beside a sampler's output,
        a posterior that was loaded or saved before is not cut again.
    column_roles
        What a table's columns are, as for `load_posterior`. Each applies to the tables that have the column.

    Returns
    -------
    CompareResult
        With `c2st`, `distinguishable`, `axes` and `trust`, and the command's `result` and `warnings`.
    """
    if parameters is not None:
        parameters = [parameters] if isinstance(parameters, str) else list(parameters)
    request = python_request(
        CompareRequest,
        "compare.input",
        first=first,
        second=second,
        parameters=parameters,
        burn_in=burn_in,
        column_roles=column_roles,
        seed=seed,
    )
    return run_compare(request)


def run_compare(request: CompareRequest) -> CompareResult:
    """Load both and measure. The command and the function both call this."""
    sources, roles = (request.first, request.second), SharedRoles(request.column_roles)
    cut = {} if request.burn_in == "auto" else _with_burn_in(sources, request.burn_in, roles)
    first, second = (
        cut[index] if index in cut else load_posterior(source, column_roles=roles)
        for index, source in enumerate(sources)
    )
    roles.require_used()
    difference = measure_difference(first, second, request.parameters, np.random.default_rng(request.seed))
    return CompareResult(**vars(difference))


def _with_burn_in(sources: Sequence[Any], burn_in: float | str, roles: SharedRoles) -> dict[int, Posterior]:
    """The sources that a given burn-in is meant for, cut, by their position.

    It is meant for a sampler's output, so that a run can be compared with its own summary, which has lost
    its burn-in already. Only if no such output takes it, it goes to the finished posteriors.
    """
    finished = [index for index, source in enumerate(sources) if _is_finished(source)]
    raw = [index for index in range(len(sources)) if index not in finished]
    refusals = []
    for group in (raw, finished):
        cut: dict[int, Posterior] = {}
        for index in group:
            try:
                cut[index] = load_posterior(sources[index], burn_in=burn_in, column_roles=roles)
            except InputError as error:
                if error.code != "burn_in_not_applicable":
                    raise
                refusals.append(error)
        if cut:
            return cut
    raise refusals[0]


def _is_finished(source: Any) -> bool:
    """Whether a source is a posterior document, or a posterior that was loaded before."""
    if is_path(source):
        return names_document(Path(source))
    return is_document(source) or isinstance(getattr(source, "posterior", source), Posterior)
