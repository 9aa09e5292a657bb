"""Combining independent measurements of the same quantities."""

from collections.abc import Iterable, Mapping
from typing import Any

from posterior_skills.composition.api.inputs import as_names
from posterior_skills.composition.api.measurement_requests import CombineRequest
from posterior_skills.composition.api.several import as_renamings, load_inputs
from posterior_skills.composition.combine.combining import combine
from posterior_skills.composition.report import with_notices
from posterior_skills.composition.shared.matching import with_renamings
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError
from posterior_skills.posterior.kinds import AnyPosterior


def combine_posteriors(
    *posteriors: Any,
    assume_independent: bool = False,
    parameters: str | Iterable[str] | None = None,
    rename: Mapping[str, str] | Iterable[str] | None = None,
    seed: int = 0,
    burn_in: float | str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
) -> AnyPosterior:
    """The posterior given the data of several independent ones, with one prior on each shared axis.

    Gaussians give a Gaussian, exactly; anything else gives weighted draws. An axis that only one input has
    moves with its correlations. Each axis is in the unit and space of the first input to have it.

    Parameters
    ----------
    posteriors
        Two or more, each anything that `load_posterior` takes. They are not changed.
    assume_independent
        Combine inputs even if they descend from the same posterior. This is recorded, with a warning.
    parameters
        The axes to keep in the result, in the order wanted. All shared axes are combined on regardless.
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
    Posterior
        Read its ``trust`` and ``warnings`` before using its numbers. ``provenance.receipts[-1]`` has the
        ``priors``, ``steps`` and ``tension_sigma`` of the command's result. `save_posterior` writes it.

    Examples
    --------
    >>> def measured(mean, std):
    ...     return {"kind": "gaussian", "axes": [{"name": "onset"}], "mean": [mean], "cov": [[std**2]]}
    >>> both = combine_posteriors(measured(300, 30), measured(250, 40))
    >>> both.mean.round(6).tolist(), both.std.round(6).tolist(), both.trust
    ([282.0], [24.0], 'ok')
    """
    request = python_request(
        CombineRequest,
        "combine.input",
        posteriors=posteriors,
        assume_independent=assume_independent,
        parameters=as_names(parameters),
        rename=as_renamings(rename),
        seed=seed,
        burn_in=burn_in,
        column_roles=column_roles,
    )
    return run_combine(request)


def run_combine(request: CombineRequest) -> AnyPosterior:
    """The posterior that a checked request asks for."""
    if len(request.posteriors) < 2:
        message = f"Combining needs two posteriors or more, and got {len(request.posteriors)}."
        hint = "Give each as an argument of its own. The chain files of one run are one posterior."
        raise InputError("invalid_request", message, hint)
    loaded = load_inputs(request.posteriors, request.burn_in, request.column_roles)
    renamed = with_renamings(loaded, request.rename or ())
    return with_notices(combine(renamed, request.parameters, request.assume_independent, request.seed), ())
