"""What each column of a table of draws is: as declared, or as its name and content together show."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.contents import (
    are_normalised,
    are_typical_weights,
    fits_role,
    group_numbers,
    is_measurement,
    normalised_weight_role,
    weighting_matters,
)
from posterior_skills.io.samplers.counters import counts, find_counters
from posterior_skills.io.samplers.options import ROLES_HINT
from posterior_skills.io.samplers.roles import (
    DENSITY_ROLES,
    LOG_WEIGHT_ROLES,
    WEIGHT_ROLES,
    Role,
    UsualRole,
    is_everyday,
    usual_roles,
)
from posterior_skills.io.samplers.weights import require_agreement
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.weights import from_logarithms

_SHARED_ROLES = (Role.PARAMETER, Role.IGNORE, Role.IDENTIFIER)  # Any number of columns may have these.
_ROWS_TO_LOOK_AT = 20
_DECIMAL = re.compile(r"\d[.,]\d")


class Columns(NamedTuple):
    """What the columns of a table are.

    Attributes
    ----------
    roles
        The column that fills each role.
    parameters
        The columns that are parameters, in the table's order.
    row_labels
        The other counters and identifiers of rows.
    notices, doubt
        The guesses that were made, and one that the results depend on.
    """

    roles: dict[Role, str]
    parameters: list[str]
    row_labels: list[str]
    notices: tuple[Notice, ...]
    doubt: Trust | None


def identify_columns(table: Table, declared: Mapping[str, Role], prefix: str, names_sampler: bool) -> Columns:
    """Give each column its role.

    Parameters
    ----------
    declared
        The roles that the caller gave, by column.
    prefix
        The text that marks the names of parameters, if any name holds it.
    names_sampler
        Whether the table's metadata names its sampler, whose names for its columns are then no guess.
    """
    usual = {name: found for name, found in usual_roles(table.columns).items() if name not in declared}
    marked = [name for name in table.numeric_names if prefix and prefix in name and name not in usual]
    is_guess = not names_sampler and not marked
    misfits = {name: usual[name].role for name in usual if not _fits(table, name, usual, is_guess)}
    usual = {name: found for name, found in usual.items() if name not in misfits}
    roles, notices = _fill_roles(table, usual, declared)
    free = [name for name in table.numeric_names if name not in usual and name not in declared]
    if is_guess and not roles.keys() & WEIGHT_ROLES and (found := _unnamed_weights(table, free)):
        name, role = found
        roles[role] = name
        free.remove(name)
        message = f"Column {name!r} was taken as the {_spelt(role)}, since the weights then sum to 1."
        notices.append(Notice("column_role", message, ROLES_HINT.format(f"{name}=parameter")))
    free = [name for name in free if not (name in misfits and _is_reserved(name))]
    counters = [] if marked else _counters(table, free, roles)
    wanted = {*(marked or free), *(name for name, role in declared.items() if role is Role.PARAMETER)}
    wanted -= {*counters, *(name for name, role in declared.items() if role is not Role.PARAMETER)}
    parameters = [name for name in table.columns if name in wanted]
    identifiers = [name for name, found in usual.items() if found.role is Role.IDENTIFIER]
    if is_guess:
        notices += _guess_notices(table, usual, misfits, counters)
    notices += _left_out_notices(table, [name for name in free if marked and name not in wanted], prefix)
    notices += _text_notices(table, {*usual, *declared})
    is_weight_guessed = is_guess and roles.get(Role.WEIGHT) in usual and Role.LOG_WEIGHT not in roles
    doubt = _judge_weights(table, roles[Role.WEIGHT], parameters, usual) if is_weight_guessed else None
    return Columns(roles, parameters, counters + identifiers, tuple(notices), doubt)


def _unnamed_weights(table: Table, names: list[str]) -> tuple[str, Role] | None:
    """The column of normalised weights or of their logarithms, whatever it is called."""
    if len(names) > 1:
        for name in names:
            if role := normalised_weight_role(table.columns[name]):
                return name, role
    return None


def _is_reserved(name: str) -> bool:
    """Stan, R and pandas give no parameter such a name."""
    return name.endswith("__") or name.startswith((".", "Unnamed: "))


def _fits(table: Table, name: str, usual: Mapping[str, UsualRole], is_guess: bool) -> bool:
    """Whether a column's content bears out the role that its name suggests."""
    column, role = table.columns[name], usual[name].role
    if not fits_role(column, role):
        return False
    if not is_guess or not is_everyday(name) or column.dtype.kind != "f" or name in table.index_names:
        return True
    present = {found.role for found in usual.values()}
    if role is Role.WEIGHT:
        return are_typical_weights(column) or not (_writes_no_weights(usual) or is_measurement(column))
    if role is Role.LOG_PRIOR:  # No sampler writes a log prior alone.
        return bool(present & {*DENSITY_ROLES, *WEIGHT_ROLES, Role.LOG_TARGET})
    if role is Role.NESTED_LEVEL:  # It may be a log volatility, or the volume of something real.
        has_nested_columns = present & {Role.LOG_WEIGHT, Role.LIVE_POINTS, Role.LOG_EVIDENCE}
        return bool(has_nested_columns) or _shrinks_as_likelihood_rises(table, column, usual)
    if role is Role.STEP:  # It may be a change point.
        changes = np.diff(column)
        is_ordered = np.mean(changes == 1) > 0.5 or (changes >= 0).all()
        return bool(is_ordered or len(np.unique(column)) == len(column) or counts(column))
    return True


def _shrinks_as_likelihood_rises(table: Table, log_volume: Floats, usual: Mapping[str, UsualRole]) -> bool:
    """A prior volume does. Without a column of likelihoods, the rows are taken to be in their order."""
    likelihoods = [table.columns[name] for name, found in usual.items() if found.role is Role.LOG_LIKELIHOOD]
    if likelihoods:
        log_volume = log_volume[np.lexsort((-log_volume, likelihoods[0]))]
    return not (log_volume[1:] > log_volume[:-1]).any()


def _writes_no_weights(usual: Mapping[str, UsualRole]) -> bool:
    """Gradient samplers have no weights, and R keeps them under a reserved name."""
    return any(
        found.role in (Role.LOG_TARGET, Role.DIVERGENT) or name == ".draw" for name, found in usual.items()
    )


def _fill_roles(
    table: Table, usual: Mapping[str, UsualRole], declared: Mapping[str, Role]
) -> tuple[dict[Role, str], list[Notice]]:
    """The column of each role: the declared one, or else that of the preferred name."""
    roles: dict[Role, str] = {}
    for name, role in declared.items():
        if role not in _SHARED_ROLES and roles.setdefault(role, name) != name:
            message = f"Both {roles[role]!r} and {name!r} are declared as the {role}."
            raise InputError("invalid_option", message, "Declare one of them.")
    taken = {*roles, *_SHARED_ROLES, *(WEIGHT_ROLES if roles.keys() & WEIGHT_ROLES else ())}
    notices = []
    for name in sorted(usual, key=lambda name: usual[name].rank):
        role = usual[name].role
        if role not in taken and roles.setdefault(role, name) != name:
            notices += _rival_notices(table, usual, roles[role], name)
    return roles, notices


def _rival_notices(table: Table, usual: Mapping[str, UsualRole], chosen: str, rival: str) -> list[Notice]:
    """Two columns for one role must say the same. Otherwise that is refused, or at the least reported."""
    role, first, second = usual[chosen].role, table.columns[chosen], table.columns[rival]
    if role in WEIGHT_ROLES:
        weights = {name: table.numbers(name) for name in (chosen, rival)}
        if role in LOG_WEIGHT_ROLES:
            weights = {name: from_logarithms(values)[0] for name, values in weights.items()}
        require_agreement(weights)
        return []
    if role is Role.STEP or np.array_equal(first, second):  # Steps are often counted in a chain and over all.
        return []
    are_labels = role in (Role.CHAIN, Role.WALKER)
    if are_labels and group_numbers([first, second], len(table)).max() < len(np.unique(first)):
        return []
    if are_labels or usual[chosen].rank == usual[rival].rank:
        message = f"The columns {chosen!r} and {rival!r} differ, and could each be the {_spelt(role)}."
        raise InputError("duplicate_column", message, ROLES_HINT.format(f"{rival}=ignore"))
    message = (
        f"Column {chosen!r} was taken as the {_spelt(role)}, and {rival!r}, which differs, was left out."
    )
    return [Notice("column_role", message, ROLES_HINT.format(f"{rival}=parameter"))]


def _counters(table: Table, free: list[str], roles: Mapping[Role, str]) -> list[str]:
    names = [roles[role] for role in (Role.WEIGHT, Role.LOG_WEIGHT, *DENSITY_ROLES) if role in roles]
    density = table.numbers(names[0]) if names else None
    if density is not None and names[0] == roles.get(Role.LOG_WEIGHT):
        density = from_logarithms(density)[0]
    return find_counters(table, free, density)


def _spelt(role: Role) -> str:
    return "sampler's log density" if role is Role.LOG_TARGET else role.replace("_", " ")


def _guess_notices(
    table: Table, usual: Mapping[str, UsualRole], misfits: Mapping[str, Role], counters: list[str]
) -> Iterator[Notice]:
    """Every role that a parameter's name or content might have led to."""
    readings = dict.fromkeys(counters, "a counter")
    for name, found in usual.items():
        column = table.columns[name]
        if name in table.index_names or column.dtype.kind != "f" or _is_reserved(name):
            continue
        if found.role is Role.IDENTIFIER and len(np.unique(column)) < len(column) and not counts(column):
            readings[name] = "an identifier"
        elif found.role is Role.IGNORE and is_everyday(name):
            readings[name] = f"a statistic of {found.sampler}"
        elif is_everyday(name):
            readings[name] = f"the {_spelt(found.role)}"
    if readings:
        taken = "; ".join(f"{name!r} as {reading}" for name, reading in readings.items())
        hint = ROLES_HINT.format(f"{next(iter(readings))}=parameter")
        yield Notice("column_role", f"Not taken as parameters: {taken}.", hint)
    for name, role in misfits.items():
        if not is_everyday(name) or table.columns[name].dtype.kind != "f":
            continue
        message = f"Column {name!r} was taken as a parameter, since it does not look like the {_spelt(role)}."
        yield Notice("column_role", message, ROLES_HINT.format(f"{name}={role}"))


def _left_out_notices(table: Table, names: list[str], prefix: str) -> Iterator[Notice]:
    if names := [name for name in names if not counts(table.columns[name])]:
        message = (
            f"Only columns whose names hold {prefix!r} are parameters, which leaves out {listing(names)}."
        )
        yield Notice("unmarked_columns", message, ROLES_HINT.format(f"{names[0]}=parameter"))


def _text_notices(table: Table, known: set[str]) -> Iterator[Notice]:
    """Columns such as "1.5 kg" are no parameters, but were likely meant as some."""
    names = [
        name
        for name, column in table.columns.items()
        if column.dtype.kind != "f"
        and name not in known
        and any(map(_DECIMAL.search, column[:_ROWS_TO_LOOK_AT]))
    ]
    if names:
        message = f"These columns hold text around their numbers, and were left out: {listing(names)}."
        yield Notice("text_columns", message, "If they are parameters, give plain numbers.")


def _judge_weights(
    table: Table, name: str, parameters: list[str], usual: Mapping[str, UsualRole]
) -> Trust | None:
    """A doubt if a column could as well be a parameter as the weights, and the results depend on which."""
    weights = table.numbers(name)
    if not is_everyday(name) or name in table.index_names or are_normalised(weights):
        return None
    if are_typical_weights(weights) and not _writes_no_weights(usual):
        return None
    if not weighting_matters(weights, map(table.numbers, parameters)):
        return None
    message = (
        f"The rows were weighted by {name!r}, which could as well be a parameter, and that moves the results."
    )
    return doubtful(
        "ambiguous_column", message, f"Give the column roles '{name}=weight' or '{name}=parameter'."
    )
