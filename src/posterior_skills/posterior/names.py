"""The names of axes: which ones a caller means, and which are the same in two posteriors."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from posterior_skills.errors import InputError, InputTypeError, MissingNameError, Notice, listing

SECTION_MARK = "--"  # CosmoSIS writes section--name.

# How columns without names are numbered, as (prefix, first number): by our tables, `fit`, ArviZ, GetDist and
# pandas.
_NUMBERINGS = (("x", 0), ("theta_", 0), ("var_", 0), ("param", 1), ("", 0))
# An element of a vector or matrix: theta[2], Z[1, 1], theta[Choate], Stan's Z.1.1, or theta_2.
_ELEMENT = re.compile(r"(.+?)(?:\[.*\]|(?:\.\d+)+|_\d+)")
_INDEX = re.compile(r"(?<=[\[,])[0-9]{1,9}(?=[,\]])")
_FIRST_ELEMENT = re.compile(r"\[0(?:,0)*\]$")
_DOTTED_INDICES = re.compile(r"(?:\.\d+)+$")


def split_key(key: str, delimiter: str = SECTION_MARK) -> tuple[str, str]:
    """The section and the name.

    >>> split_key("sfh--tau", "--"), split_key("tau", "--")
    (('sfh', 'tau'), ('', 'tau'))
    """
    section, _, name = key.partition(delimiter) if delimiter else ("", "", key)
    return (section, name) if name else ("", key)


def short_names(keys: Sequence[str], delimiter: str = SECTION_MARK) -> list[str]:
    """Each key without its section, unless that would make two the same.

    >>> short_names(["a--tau", "b--tau", "a--age"], "--")
    ['a--tau', 'b--tau', 'age']
    """
    names = [split_key(key, delimiter)[1] for key in keys]
    taken = Counter(names) + Counter(key for key, name in zip(keys, names, strict=True) if key != name)
    return [name if taken[name] == 1 else key for key, name in zip(keys, names, strict=True)]


def made_up_names(count: int) -> list[str]:
    """Names for columns that have none."""
    return [f"x{index}" for index in range(count)]


def are_unnamed(names: Sequence[str]) -> bool:
    """Whether the names only number the axes in order, so that they say no more than the positions do.

    >>> are_unnamed(["x0", "x1"]), are_unnamed(["theta_0"]), are_unnamed(["x1", "x2"])
    (True, True, False)
    """
    return any(
        all(name == f"{prefix}{number}" for number, name in enumerate(names, first))
        for prefix, first in _NUMBERINGS
    )


def standard_spelling(name: str) -> str:
    """One spelling for an element's indices.

    >>> standard_spelling("Z[1, 1]"), standard_spelling("Z.1.1")
    ('Z[1,1]', 'Z[1,1]')
    """
    if dotted := _DOTTED_INDICES.search(name):
        return f"{name[: dotted.start()]}[{dotted[0][1:].replace('.', ',')}]"
    return re.sub(r"\s*([\[,\]])\s*", r"\1", name) if "[" in name else name


def _fits_pattern(name: str, pattern: str) -> bool:
    """Whether a name fits a pattern in which ``*`` stands for any text, and brackets for themselves."""
    from fnmatch import fnmatchcase

    return fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _positions_by(labels: Iterable[str | None]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        if label is not None:
            positions[label].append(index)
    return dict(positions)


def _vector_name(name: str) -> str | None:
    element = _ELEMENT.fullmatch(name)
    return element[1] if element else None


def element_indices(key: str) -> str:
    """What follows the vector's name in the key of one of its elements; empty for any other key.

    >>> element_indices("theta[2]"), element_indices("theta_2"), element_indices("mass")
    ('[2]', '_2', '')
    """
    return key.removeprefix(_vector_name(key) or key)


class _Finder:
    """Finds axes by any of their names, once `fold` has been applied to both sides."""

    def __init__(self, keys: Sequence[str], delimiter: str, fold: Callable[[str], str]) -> None:
        self._keys, self._fold = keys, fold
        self._whole = [fold(standard_spelling(key)) for key in keys]
        self._short = [fold(standard_spelling(split_key(key, delimiter)[1])) for key in keys]
        self._axes = [_positions_by(self._whole), _positions_by(self._short)]

    @cached_property
    def _vectors(self) -> list[dict[str, list[int]]]:
        return [_positions_by(map(_vector_name, names)) for names in (self._whole, self._short)]

    def find(self, name: str) -> list[int]:
        """The positions that a name stands for, if any."""
        wanted = self._fold(standard_spelling(name))
        for axes in self._axes:
            if wanted in axes:
                _require_one(name, [self._keys[index] for index in axes[wanted]])
                return axes[wanted]
        for vectors in self._vectors:
            if wanted in vectors:
                _require_one(name, {_vector_name(self._keys[index]) for index in vectors[wanted]})
                return vectors[wanted]
        if "*" not in wanted:
            return []
        return [
            index
            for index, (whole, short) in enumerate(zip(self._whole, self._short, strict=True))
            if _fits_pattern(whole, wanted) or _fits_pattern(short, wanted)
        ]


def _require_one(name: str, candidates: Iterable[str | None]) -> None:
    if len(found := sorted(map(str, candidates))) > 1:
        raise InputError("ambiguous_parameter", f"{name!r} could be {listing(found)}.", "Give the whole key.")


class AxisLookup:
    """The positions of the axes that a name stands for. In order of precedence, a name is:

    1. an axis's key (``sfh--tau``, ``Z[1,1]``) or its short name (``tau``);
    2. a whole vector (``theta`` for ``theta[0]``, ``theta[1]``, ...);
    3. a pattern in which ``*`` is any text (``theta*``, ``Z[1,*]``);
    4. any of those in another letter case, unless `ignore_case` is false;
    5. for axes that had no names, their position in another numbering (``theta_0`` for ``x0``).
    """

    def __init__(self, keys: Sequence[str], delimiter: str = SECTION_MARK, ignore_case: bool = True) -> None:
        self._keys, self._delimiter, self._ignore_case = keys, delimiter, ignore_case
        self._exact = {key: index for index, key in enumerate(keys)}

    @cached_property
    def _finders(self) -> list[_Finder]:
        folds = [str, str.casefold] if self._ignore_case else [str]
        return [_Finder(self._keys, self._delimiter, fold) for fold in folds]  # type: ignore[arg-type]

    @cached_property
    def _numbered(self) -> dict[str, int]:
        if not are_unnamed(self._keys):
            return {}
        positions = range(len(self._keys))
        return {
            f"{prefix}{index}": index for prefix, first in _NUMBERINGS if not first for index in positions
        }

    def find(self, name: str) -> list[int]:
        """The positions that a name stands for; none if it stands for no axis."""
        if not isinstance(name, str):
            raise InputTypeError("wrong_type", f"A parameter is given as {name!r:.60}.", "Give its name.")
        if name in self._exact:
            return [self._exact[name]]
        for finder in self._finders:
            if found := finder.find(name):
                return found
        return [self._numbered[name]] if name in self._numbered else []

    def is_group(self, name: str) -> bool:
        """Whether a name stands for a whole vector or is a pattern, even if that finds a single axis."""
        if name in self._exact or not (found := self.find(name)):
            return False
        if "*" in name or len(found) > 1:
            return True
        vector = _vector_name(self._keys[found[0]]) or ""
        return name.casefold() in (vector.casefold(), split_key(vector, self._delimiter)[1].casefold())

    def require(self, name: str) -> list[int]:
        """The positions that a name stands for, of which there must be some."""
        if found := self.find(name):
            return found
        import difflib

        near = difflib.get_close_matches(
            name, [*short_names(self._keys, self._delimiter), *self._keys], 1, 0.5
        )
        message = f"There is no parameter {name!r} among {listing(self._keys, most=12)}."
        hint = f"Use one of those, such as {near[0]!r}." if near else "Use one of those."
        raise MissingNameError("missing_parameter", message, hint)


def select_axes(wanted: str | Iterable[str], keys: Sequence[str], delimiter: str = SECTION_MARK) -> list[int]:
    """The positions of the axes that some names stand for, each once. `AxisLookup` says what a name may be.

    >>> select_axes(["mu", "theta", "Z[1,1]"], ["theta[0]", "theta[1]", "Z[1, 1]", "model--mu"])
    [3, 0, 1, 2]
    """
    lookup = AxisLookup(keys, delimiter)
    names = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    if not names:
        raise InputError(
            "invalid_option", "No parameter was selected.", "Name some, or leave the option out."
        )
    return list(dict.fromkeys(position for name in names for position in lookup.require(name)))


def single_axes(wanted: Iterable[str], keys: Sequence[str], delimiter: str = SECTION_MARK) -> list[int]:
    """The position of the one axis that each name stands for."""
    lookup, positions = AxisLookup(keys, delimiter), []
    for name in wanted:
        found = lookup.require(name)
        if len(found) > 1:
            message = f"{name!r} stands for {listing(keys[index] for index in found)}, but one is needed."
            raise InputError("ambiguous_parameter", message, "Name one of them.")
        positions += found
    return positions


class AxisMatch(NamedTuple):
    """The positions of the same axes in two posteriors, and a warning if they were matched by position."""

    first: list[int]
    second: list[int]
    notices: tuple[Notice, ...] = ()


def match_axes(first: Sequence[str], second: Sequence[str]) -> AxisMatch:
    """Which axes two posteriors share.

    They are those of the same name, apart from a section that only one side gives. Letter case counts, since
    ``h0`` and ``H0`` are different quantities. Axes that had no names match by position: any other unnamed
    axes, or the same number of named ones. So do the elements of a vector that one side counts from 0 and
    the other from 1.

    >>> match_axes(["cosmo--w", "h0", "b"], ["b", "H0", "w"])[:2]
    ([0, 2], [2, 0])
    >>> match_axes(["x0", "x1"], ["mass", "age"])[:2]
    ([0, 1], [0, 1])
    """
    ours, theirs = [list(map(standard_spelling, keys)) for keys in (first, second)]
    by_name = _pairs_by_name(ours, theirs)
    unnamed = are_unnamed(first), are_unnamed(second)
    shorter = min(len(first), len(second))
    if len(by_name) < shorter and (all(unnamed) or (any(unnamed) and len(first) == len(second))):
        pairs = {index: index for index in range(shorter)}
    else:
        pairs = _pairs_by_name(_counted_as(ours, theirs), theirs)
    moved = [
        f"{first[left]} = {second[right]}" for left, right in pairs.items() if by_name.get(left) != right
    ]
    message = f"Axes that are only numbered were matched by position: {listing(moved)}."
    notice = Notice("matched_by_position", message, "If the columns are in another order, give them names.")
    return AxisMatch(list(pairs), list(pairs.values()), (notice,) if moved else ())


def _counted_as(ours: list[str], theirs: list[str]) -> list[str]:
    """Our names, with the indices of each vector shifted by one if that makes it theirs, as Stan's do."""
    names, their_vectors = list(ours), _positions_by(map(_vector_name, theirs))
    for vector, positions in _positions_by(map(_vector_name, ours)).items():
        own, other = (
            [ours[index] for index in positions],
            {theirs[index] for index in their_vectors.get(vector, ())},
        )
        for shift, from_zero in ((1, own), (-1, other)):
            shifted = [_shifted(name, shift) for name in own] if len(own) == len(other) else []
            if shifted and set(shifted) == other and any(map(_FIRST_ELEMENT.search, from_zero)):
                for index, name in zip(positions, shifted, strict=True):
                    names[index] = name
    return names


def _shifted(name: str, shift: int) -> str:
    return _INDEX.sub(lambda index: str(int(index[0]) + shift), name)


def _pairs_by_name(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    pairs: dict[int, int] = {}
    for left, right in ((ours, theirs), (short_names(ours), theirs), (ours, short_names(theirs))):
        taken = set(pairs.values())
        free = {name: index for index, name in enumerate(right) if index not in taken}
        for index, name in enumerate(left):
            if index not in pairs and name in free:
                pairs[index] = free.pop(name)
    return dict(sorted(pairs.items()))
