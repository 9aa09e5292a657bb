"""Taking in the several posteriors of `join`, `combine` and `tension`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from posterior_skills.composition.api.inputs import as_names, load_input
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.options import SharedRoles
from posterior_skills.posterior.kinds import AnyPosterior


def load_inputs(
    sources: Sequence[Any], burn_in: float | str, column_roles: str | Mapping[str, str] | None
) -> list[AnyPosterior]:
    """A given burn-in passes over Gaussians, grids and nested runs, unless there is nothing else."""
    roles, blocks, refusals = SharedRoles(column_roles), [], []
    for source in sources:
        try:
            blocks.append(load_input(source, burn_in, column_roles=roles))
        except InputError as error:
            if error.code != "burn_in_not_applicable":
                raise
            refusals.append(error)
            blocks.append(load_input(source, column_roles=roles))
    if refusals and len(refusals) == len(sources):
        raise refusals[0]
    roles.require_used()
    return blocks


def as_renamings(rename: Mapping[str, str] | Iterable[str] | None) -> Any:
    """New names by old name as a list of ``OLD=NEW``, which is how a request holds them."""
    if isinstance(rename, Mapping):
        return [f"{old}={new}" for old, new in rename.items()]
    return as_names(rename)
