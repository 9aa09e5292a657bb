"""Which columns of a table are parameters, and which are a sampler's bookkeeping."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.tables.table import Column, Table
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.stats.weights import are_whole

# The usual names of each role, the preferred first, in lower case and without spaces or punctuation.
_NAMES = {
    "post": "post logpost logposterior lnpost lnposterior logprob lnprob logprobability logp lnp lp",
    "minuspost": "minuslogpost minuslogposterior neglogpost",
    "prior": "prior logprior lnprior",
    "like": "like loglike loglikelihood lnlike lnlikelihood loglik logl lnl",
    "weight": "weight weights multiplicity sampleweight importanceweight",
    "log_weight": "logweight logweights lnweight lnweights logwt logw",
    "old_weight": "oldweight",
    "old_log_weight": "oldlogweight",
    "walker": "walker walkerid",
    "chain": "chain chainid chainindex chainnumber",
    "divergent": "divergent diverging",
    "birth": "loglbirth nlive logvol",
    "warmup": "warmup iswarmup",
    "other": "oldpost oldprior oldlike minuslogprior chi2 temperedpost",
}


class _Role(NamedTuple):
    """A role, and how far down its list of usual names a name stands."""

    name: str
    rank: int


_ROLES = {
    name: _Role(role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
WEIGHT_ROLES = ("weight", "log_weight", "old_weight", "old_log_weight")
_STEP_NAMES = frozenset(("iteration", "iter", "step", "draw"))
_INDEX_NAMES = _STEP_NAMES | {"index", "idx", "id", "row", "sample", "level0"}
# Astronomers also write these for a period, a luminosity or a width.
_AMBIGUOUS_NAMES = frozenset(("logp", "lnp", "lp", "logl", "lnl", "logw"))
# Columns of dynesty's results, known by the company of logvol: alone, logz may be a metallicity.
_DYNESTY = frozenset(("logvol", "logz", "logzerr", "information", "ncall", "scale", "bound_iter", "blob"))
_PERIODS = ("logP", "lnP")  # In this letter case, they nearly always are one.
_MIN_ROWS_FOR_COUNTER = 50  # Fewer rows that count 0, 1, 2, ... may be a small grid.
_ROWS_TO_LOOK_AT = 20
_DECIMAL = re.compile(r"\d[.,]\d")
_PUNCTUATION = str.maketrans("", "", " _-.")


def _plain(name: str) -> str:
    return name.lower().translate(_PUNCTUATION)


def _role(name: str) -> _Role | None:
    # Stan's lp__ is on the unconstrained scale, so it is no log posterior of these columns.
    if SECTION_MARK in name or name in _PERIODS or name.lower() == "lp__":
        return None
    return _ROLES.get(_plain(name))


def role_of(name: str) -> str | None:
    """The role that a column of this name usually has."""
    found = _role(name)
    return found.name if found else None


def find_roles(table: Table, named: Mapping[str, str], parameters: list[str]) -> dict[str, str]:
    """The column that fills each role: the one `named` for it, or else one of a usual name."""
    taken = {*named.values(), *parameters}
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in table.columns:
        if name not in taken and (found := _role(name)):
            candidates.setdefault(found.name, []).append((found.rank, name))
    for role, rivals in candidates.items():
        best = [name for rank, name in rivals if rank == min(rivals)[0]]
        if len(best) > 1 and role not in named and role != "other":
            message = f"The columns {listing(best)} could each be the {role}."
            raise InputError("duplicate_column", message, "Rename or drop all but one of them.")
    return {role: min(rivals)[1] for role, rivals in candidates.items()} | dict(named)


def default_parameters(table: Table, roles: Mapping[str, str], prefix: str) -> list[str]:
    """The columns that hold the prefix, or if none does, all columns of numbers that are not bookkeeping."""
    taken = set(roles.values())
    free = [name for name in table.columns if name not in taken and name not in table.index_names]
    if prefix and (marked := [name for name in free if prefix in name]):
        return marked
    numeric = set(table.numeric_names)
    names = [name for name in free if name in numeric and not _is_bookkeeping(table, name)]
    if len(names) > 1 and len(table) >= _MIN_ROWS_FOR_COUNTER and not roles.keys() & {"post", "like"}:
        first = table.columns[names[0]]
        if first[0] in (0, 1) and np.array_equal(first, first[0] + np.arange(len(first))):
            return names[1:]
    return names


def _is_bookkeeping(table: Table, name: str) -> bool:
    if (
        _role(name)
        or name.endswith("__")
        or name.lower().startswith(("unnamed: ", "chi2__", "minuslogprior_"))
    ):
        return True
    if {"logvol", "logwt"} <= table.columns.keys() and (name in _DYNESTY or name.startswith("samples_")):
        return True
    is_index = _plain(name) in _INDEX_NAMES or name.lower().endswith(("_id", " id", "_index"))
    return is_index and are_whole(table.columns[name])


def doubtful_roles(roles: Mapping[str, str], named: Mapping[str, str]) -> list[Notice]:
    """A notice for each column that was taken as bookkeeping by a name that a parameter might have."""
    meanings = {"post": "log posterior", "like": "log likelihood", "log_weight": "log weight"}
    return [
        Notice(
            "column_role",
            f"Column {name!r} was taken as the {meanings[role]}.",
            "If it is a parameter, rename it.",
        )
        for role, name in roles.items()
        if role not in named and _plain(name) in _AMBIGUOUS_NAMES
    ]


def numbers_as_text(table: Table, roles: Mapping[str, str]) -> list[Notice]:
    """A notice for columns such as "1.5 kg", which are no parameters but were likely meant as some."""
    names = [
        name
        for name, column in table.columns.items()
        if column.dtype.kind != "f"
        and name not in roles.values()
        and any(map(_DECIMAL.search, column[:_ROWS_TO_LOOK_AT]))
    ]
    message = f"These columns hold text around their numbers, and were left out: {listing(names)}."
    return [Notice("text_columns", message, "If they are parameters, give plain numbers.")] if names else []


def flags(column: Column) -> Booleans:
    """A column of 0 and 1, or of false and true."""
    if column.dtype.kind == "f":
        return np.asarray(column > 0)
    return np.isin(np.char.lower(column.astype(str)), ("true", "t"))


def with_flags_as_numbers(table: Table) -> Table:
    """Draws of a yes-or-no quantity are zeros and ones, whose mean is its probability."""
    converted = {}
    for name, column in table.columns.items():
        if column.dtype.kind == "U" and column[0].lower() in ("true", "false"):
            words = np.char.lower(column)
            if np.isin(words, ("true", "false", "")).all():
                converted[name] = np.where(words == "", np.nan, words == "true")
    return replace(table, columns=table.columns | converted)


def has_sampler_columns(table: Table) -> bool:
    """Whether a table has columns that only a sampler writes, so that its rows are draws and not records.

    Everyday words do not count alone: a feed may well have a ``weight``, a ``chain`` or a count of ``post``.
    """
    numeric = {name: column for name, column in table.columns.items() if column.dtype.kind == "f"}
    roles = {role_of(name): name for name in numeric if _plain(name) not in _AMBIGUOUS_NAMES}
    if "sampler" in settings_of(table.meta) or any(name.endswith("__") for name in numeric):
        return True
    if roles.get("weight") in table.index_names:
        return True
    logarithms = [roles[role] for role in ("post", "minuspost", "like", "log_weight") if role in roles]
    if any(not are_whole(numeric[name]) for name in logarithms):
        return True
    has_steps = "weight" in roles or any(_plain(name) in _STEP_NAMES for name in numeric)
    return has_steps and bool(roles.keys() & {"chain", "walker"})
