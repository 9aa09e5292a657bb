"""Joining any posteriors."""

from collections.abc import Iterable, Mapping
from typing import Any

from posterior_skills.composition.api.inputs import as_names
from posterior_skills.composition.api.requests import JoinRequest
from posterior_skills.composition.api.several import load_inputs
from posterior_skills.composition.join.joining import chosen_names, join
from posterior_skills.composition.report import with_notices
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.kinds import AnyPosterior


def join_posteriors(
    *posteriors: Any,
    parameters: str | Iterable[str] | None = None,
    seed: int = 0,
    sample_count: int | None = None,
    assume_independent: bool = False,
    to_gaussian: bool = False,
    burn_in: float | str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
) -> AnyPosterior:
    """Join independent posteriors over different axes into one, with no correlation between them.

    Gaussians give a Gaussian. A lone block of draws keeps its rows and weights. Several are resampled and
    paired at random, and a grid of under 400 effective cells is also resampled beside a Gaussian.

    Parameters
    ----------
    posteriors
        The blocks, each anything that `load_posterior` takes. They are not changed.
    parameters
        The axes to keep, from among those of all the blocks, in the order wanted: names, short names, whole
        vectors (``"theta"``) or patterns (``"theta*"``).
    seed
        The seed for pairing draws, and for drawing from Gaussians.
    sample_count
        Make this many equally weighted draws. By default, as many as the largest block has, and at least
        10,000 if a grid is resampled.
    assume_independent
        Join blocks even if they descend from the same posterior. This is recorded, with a warning.
    to_gaussian
        Reduce each block of draws to a Gaussian first, and measure what that loses.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1. It applies to every block that
        can have a burn-in, of which there must be one.
    column_roles
        What a table's columns are, as for `load_posterior`. Each applies to the tables that have the column.

    Returns
    -------
    Posterior
        Read its ``trust`` and ``warnings`` before using its numbers. `save_posterior` writes it.

    Examples
    --------
    >>> onset = {"kind": "gaussian", "axes": [{"name": "onset"}], "mean": [300], "cov": [[3600]]}
    >>> join_posteriors({"rate": [1.2, 0.7, 0.9]}, onset).names
    ['rate', 'onset']
    """
    request = python_request(
        JoinRequest,
        "join.input",
        posteriors=posteriors,
        parameters=as_names(parameters),
        seed=seed,
        sample_count=sample_count,
        assume_independent=assume_independent,
        to_gaussian=to_gaussian,
        burn_in=burn_in,
        column_roles=column_roles,
    )
    return run_join(request)


def run_join(request: JoinRequest) -> AnyPosterior:
    """The posterior that a checked request asks for."""
    blocks = load_inputs(request.posteriors, request.burn_in, request.column_roles)
    notices = []
    names = None
    if request.parameters is not None and blocks:
        names = chosen_names(blocks, request.parameters)
        selected = [_with_only(block, set(names)) for block in blocks]
        blocks = [block for block in selected if block is not None]
        if unused := [number for number, block in enumerate(selected, start=1) if block is None]:
            message = f"No parameter was chosen from input {listing(unused)}, so it is no part of the result."
            notices.append(Notice("unused_input", message, "Choose one of its parameters, or leave it out."))
    if request.to_gaussian:
        from posterior_skills.composition.adapt.reduction import to_gaussian

        blocks = [to_gaussian(block) for block in blocks]
    joined = join(blocks, request.sample_count, request.assume_independent, request.seed)
    if names is not None and names != joined.names:
        joined = joined.select(names)
    return with_notices(joined, notices)


def _with_only(block: Any, names: set[str]) -> AnyPosterior | None:
    """The block with only the axes of these names, and a receipt for the rest; None if it has none."""
    from posterior_skills.composition.adapt.adaptation import apply_maps
    from posterior_skills.composition.adapt.matching import unchanged_maps

    columns = [column for column, name in enumerate(block.names) if name in names]
    if not columns:
        return None
    kept: AnyPosterior = block
    if len(columns) < len(block.axes):
        kept, _ = apply_maps(block, unchanged_maps(block.axes, columns))
    return kept
