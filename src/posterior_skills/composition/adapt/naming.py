"""Which axes the names in a schema or a renaming stand for.

Letter case counts here, since a match can rename an axis, and ``h0`` and ``H0`` are different quantities.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.names import AxisLookup, are_unnamed, element_indices, match_axes, split_key

_MAX_NAMES_WITH_SUGGESTIONS = 5


class Renaming(NamedTuple):
    """An axis, a whole vector or a pattern, and what to call it."""

    old: str
    new: str


def renamed(names: Sequence[str], renamings: Sequence[Renaming]) -> list[str]:
    """The names after the renamings, which all apply at once.

    >>> renamed(["sfh--tau", "z[0]", "z[1]"], [Renaming("tau", "t"), Renaming("z", "y")])
    ['t', 'y[0]', 'y[1]']
    >>> renamed(["log_a", "log_b"], [Renaming("log_*", "*")])
    ['a', 'b']
    """
    lookup = AxisLookup(names, ignore_case=False)
    if missing := [old for old, _ in renamings if not lookup.find(old)]:
        raise missing_axes(missing, names, "to rename")
    new_names: dict[int, str] = {}
    for renaming in renamings:
        columns, is_group = lookup.find(renaming.old), lookup.is_group(renaming.old)
        for column in columns:
            if column in new_names:
                message = f"The axis {names[column]!r} is renamed twice."
                raise InputError("invalid_request", message, "Give one --rename for each axis.")
            new_names[column] = _member_name(names[column], renaming) if is_group else renaming.new
    return [new_names.get(column, name) for column, name in enumerate(names)]


def _member_name(name: str, renaming: Renaming) -> str:
    """An element of a vector keeps its indices, and a pattern's match keeps what each ``*`` stood for."""
    if "*" not in renaming.old:
        return renaming.new + element_indices(name)
    if "*" not in renaming.new:
        return renaming.new
    expression = "(.*)".join(map(re.escape, renaming.old.split("*")))
    found = re.fullmatch(expression, name) or re.fullmatch(expression, split_key(name)[1])
    if found is None or renaming.old.count("*") != renaming.new.count("*"):
        message = f"{renaming.old}={renaming.new} does not say what to call {name!r}."
        hint = "Spell the old name as the axis does, with as many * on each side, as in 'theta*=beta*'."
        raise InputError("invalid_request", message, hint)
    first, *rest = renaming.new.split("*")
    return first + "".join(wild + literal for wild, literal in zip(found.groups(), rest, strict=True))


def positional_match(names: Sequence[str], schema_names: Sequence[str]) -> Notice | None:
    """The warning to give if the axes had no names, and so take those of a schema of their length."""
    if len(names) != len(schema_names) or not are_unnamed(names):
        return None
    lookup = AxisLookup(names, ignore_case=False)
    selects_by_name = any("*" in name or lookup.find(name) for name in schema_names)
    if selects_by_name and not are_unnamed(schema_names):
        return None
    notices = match_axes(names, schema_names).notices
    return notices[0] if notices else None


class RenamedLookup:
    """Finds axes by the names that the input gave them or, failing that, by their new names."""

    def __init__(self, old: Sequence[str], new: Sequence[str], ignore_case: bool) -> None:
        self._exact = {name: column for names in (new, old) for column, name in enumerate(names)}
        self._old = AxisLookup(old, ignore_case=ignore_case)
        self._new = AxisLookup(new, ignore_case=ignore_case)

    def find(self, name: str) -> list[int]:
        """The positions that a name stands for; none if it stands for no axis."""
        if name in self._exact:
            return [self._exact[name]]
        return self._old.find(name) or self._new.find(name)

    def select(self, wanted: Sequence[str]) -> list[int]:
        """The positions that some names stand for, each once. Every name must stand for some."""
        columns = (column for name in wanted for column in self.find(name) or self._new.require(name))
        return list(dict.fromkeys(columns))


def missing_axes(missing: Sequence[str], names: Sequence[str], purpose: str) -> MissingNameError:
    """The error for names that stand for no axis; `purpose` completes "The source has no axis 'a' ..."."""
    sentences = [f"The source has no axis {listing(missing, most=20)} {purpose}. It has {listing(names)}."]
    for name in missing[:_MAX_NAMES_WITH_SUGGESTIONS]:
        if similar := _similar_names(name, names):
            sentences.append(f"{name!r} is near {listing(similar, most=3)}.")
    hint = (
        "If an axis is there under another name, give --rename OLD=NEW. If it comes from a separate "
        "estimate, append it with `join` (join_posteriors or join_independent in Python)."
    )
    return MissingNameError("missing_axis", " ".join(sentences), hint)


def _similar_names(name: str, names: Sequence[str]) -> list[str]:
    """Those that contain the name or end it, in any letter case, and then those spelt nearly like it."""
    import difflib

    folded = name.casefold()
    overlapping = [
        other for other in names if folded in other.casefold() or folded.endswith(other.casefold())
    ]
    return list(dict.fromkeys([*sorted(overlapping, key=len), *difflib.get_close_matches(name, names)]))
