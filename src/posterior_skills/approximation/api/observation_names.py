"""Finding the entries of x among the columns of a table of observations."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.approximation.api.layout import EntryName, OutputLayout, array_names, only_number
from posterior_skills.errors import MissingNameError, listing

_STAND_IN_STEMS = ("", "x", "v", "f", "col", "column", "var")  # Of pandas, R, NumPy, Astropy and ourselves.


class OutputMatch(NamedTuple):
    """What a table has of x.

    Attributes
    ----------
    found
        The column of each entry that it has, by the entry's position in x.
    missing
        The names of the entries that it lacks, but for the ends of ragged arrays.
    surplus
        Its columns that go on beyond the end of an array of x.
    """

    found: dict[int, str]
    missing: list[str]
    surplus: list[str]

    @property
    def is_complete(self) -> bool:
        """Whether the table can be read by name."""
        return not self.missing


def match_columns(layout: OutputLayout, columns: Sequence[str]) -> OutputMatch:
    """Match names as they are, and then in any case and with any spelling of their indices."""
    wanted, present = layout.entry_names, set(columns)
    inexact = present.difference(wanted)
    entries = list(map(EntryName.of, wanted))
    others = {column: EntryName.of(column) for column in columns if column in inexact}
    uses = Counter(others.values()) + Counter(
        entry for name, entry in zip(wanted, entries, strict=True) if name not in present
    )
    # A loose match must be the only one: one column and one entry.
    loose = {entry: column for column, entry in others.items() if uses[entry] == 2}
    found = {
        place: name if name in present else loose[entry]
        for place, (name, entry) in enumerate(zip(wanted, entries, strict=True))
        if name in present or entry in loose
    }
    ends = _last_indices([entries[place] for place in found])
    missing = [
        name
        for place, (name, entry) in enumerate(zip(wanted, entries, strict=True))
        if place not in found and not (layout.ragged_axes and _is_beyond(entry, ends))
    ]
    # Beside band_1 and band_2, band_3 is another quantity, unless x is known to be an array.
    is_array, used = layout.names is None or bool(layout.ragged_axes), set(found.values())
    surplus = [
        column
        for column, entry in others.items()
        if column not in used and (is_array or "[" in column) and _is_beyond(entry, ends)
    ]
    return OutputMatch(found, missing, surplus)


def _last_indices(entries: Sequence[EntryName]) -> dict[str, tuple[int, ...]]:
    ends: dict[str, tuple[int, ...]] = {}
    for stem, indices in entries:
        ends[stem] = tuple(map(max, ends.get(stem, indices), indices))
    return ends


def _is_beyond(entry: EntryName, ends: dict[str, tuple[int, ...]]) -> bool:
    return any(index > end for index, end in zip(entry.indices, ends.get(entry.stem, ()), strict=False))


def are_stand_ins(columns: Sequence[str]) -> bool:
    """Whether the names are those that a program gives to columns that have none.

    >>> are_stand_ins(["V1", "V2"]), are_stand_ins(["0", "1"]), are_stand_ins(["band1", "band2"])
    (True, True, False)
    """
    return only_number(columns) and EntryName.of(columns[0]).stem in _STAND_IN_STEMS


def missing_names(match: OutputMatch, layout: OutputLayout, columns: Sequence[str]) -> MissingNameError:
    """The error for a table that lacks some of x."""
    import difflib

    used = set(match.found.values())
    spare = [column for column in columns if column not in used]
    message = f"The observation has no {listing(match.missing)}, which the simulations had."
    if spare:
        message += f" Its other columns are {listing(array_names(spare))}."
    hint = (
        f"Give the columns {listing(array_names(layout.entry_names))}, with empty cells for missing values."
    )
    if near := difflib.get_close_matches(match.missing[0], spare, 1):
        hint = f"Rename {near[0]!r} if it is {match.missing[0]!r}. {hint}"
    return MissingNameError("missing_column", message, hint)
