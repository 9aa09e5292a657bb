"""What a caller may say about the columns of a table of draws."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.roles import Role, role_of
from posterior_skills.io.samplers.weights import GIVEN_WEIGHTS
from posterior_skills.posterior.names import SECTION_MARK

ROLES_HINT = "If that is wrong, declare it: --column-roles '{}' (column_roles in Python)."
_ENTRY = re.compile(r"\s*([^=]+?)\s*=\s*([^=,]*?)\s*(?:,|$)")  # A name may hold commas, as Z[1,2] does.


class SharedRoles(dict[str, Role]):
    """Roles for several sources at once. Each applies to the tables that have its column."""

    def __init__(self, given: str | Mapping[str, str] | None) -> None:
        super().__init__(parsed_roles(given) or {})
        self.used: set[str] = set()

    def require_used(self) -> None:
        """Once all sources are loaded, refuse a role that took effect in none."""
        if unused := [name for name in self if name not in self.used]:
            message = f"The column roles name {listing(unused)}, but no input is a table with such a column."
            raise InputError("missing_column", message, "Correct the names, or leave them out.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnOptions:
    """`load_posterior` explains each. None leaves the choice to the names and contents of the columns."""

    column_roles: Mapping[str, Role] | None = None
    posterior_key: str | None = None
    logprior_key: str | None = None
    loglike_key: str | None = None
    parameter_columns: tuple[str, ...] | None = None
    parameter_prefix: str | None = None
    weights: Any = None

    @property
    def prefix(self) -> str:
        """The text that marks the name of a parameter."""
        return SECTION_MARK if self.parameter_prefix is None else self.parameter_prefix

    def for_tables_only(self) -> list[str]:
        """The options that were given and that mean something only for a table."""
        given = [field.name for field in fields(self) if getattr(self, field.name) is not None]
        for_any = ("weights", "column_roles") if isinstance(self.column_roles, SharedRoles) else ("weights",)
        return [name for name in given if name not in for_any]

    def roles(self) -> Iterator[tuple[str, Role]]:
        """Each column that any of the options names, with its role."""
        for name in self.parameter_columns or ():
            yield name, Role.PARAMETER
        yield from (self.column_roles or {}).items()
        keys = {
            Role.LOG_POSTERIOR: self.posterior_key,
            Role.LOG_PRIOR: self.logprior_key,
            Role.LOG_LIKELIHOOD: self.loglike_key,
        }
        yield from ((name, role) for role, name in keys.items() if name is not None)
        if isinstance(self.weights, str):
            yield self.weights, Role.LOG_WEIGHT if role_of(self.weights) is Role.LOG_WEIGHT else Role.WEIGHT
        elif self.weights is not None:
            yield GIVEN_WEIGHTS, Role.WEIGHT


def parsed_roles(given: str | Mapping[str, str] | None) -> dict[str, Role] | None:
    """A caller's roles, from a mapping or from the text of the flag.

    >>> {name: role.value for name, role in parsed_roles("w=weight, Z[1,2]=ignore").items()}
    {'w': 'weight', 'Z[1,2]': 'ignore'}
    """
    if given is None or isinstance(given, SharedRoles):
        return given
    if isinstance(given, str) and given.strip() and not _ENTRY.sub("", given).strip():
        pairs = _ENTRY.findall(given)
    elif isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        message = f"The column roles are given as {given!r:.80}."
        raise InputError("invalid_option", message, "Write them as 'weight=parameter,w=weight,run=chain'.")
    roles: dict[str, Role] = {}
    for name, role in pairs:
        if role not in list(Role):
            hint = f"Use one of {listing([role.value for role in Role], most=len(Role))}."
            raise InputError("invalid_option", f"Column {name!r} is given the role {role!r}.", hint)
        if roles.setdefault(str(name), Role(role)) != role:
            raise InputError("invalid_option", f"Column {name!r} is given two roles.", "Give it one.")
    return roles or None
