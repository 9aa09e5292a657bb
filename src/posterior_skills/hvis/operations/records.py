"""The one way in for records: a file or an object, which holds either plain records or a posterior."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posterior_skills.errors import InputError, MissingNameError, Notice, SkillError, listing
from posterior_skills.hvis.model.columns import RecordColumns, as_text
from posterior_skills.hvis.operations.cells import spelled_as_numbers, with_numbers
from posterior_skills.hvis.operations.tables import matched_table, other_columns
from posterior_skills.io.files import is_path
from posterior_skills.io.samplers.roles import Role, role_of
from posterior_skills.io.sources import holds_posterior
from posterior_skills.io.tables import Table, iter_table, load_table
from posterior_skills.io.tables.table import folded, stacked

if TYPE_CHECKING:
    from posterior_skills.posterior.base import Posterior

READINGS = ("auto", "records", "posterior")
_CHUNK_ROWS = 16_384
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_CANONICAL_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}|-?\d+\.\d*[1-9]")  # As `as_text` would spell it.


class RecordSource:
    """Records in anything that `load_table` or `load_posterior` takes.

    Parameters
    ----------
    read_as
        "records", "posterior", or "auto" to go by `holds_posterior`.
    role
        What messages call an object. A file is called by its name.
    column_roles
        What the columns of a table of draws are. To give any is to say that it is a posterior.

    Attributes
    ----------
    posterior
        The posterior that the records are taken from, or None if they are plain.
    """

    def __init__(
        self,
        source: Any,
        read_as: str = "auto",
        role: str = "The table",
        column_roles: str | Mapping[str, str] | None = None,
    ) -> None:
        if read_as not in READINGS:
            raise InputError("invalid_option", f"read_as is {read_as!r}.", f"Use one of {listing(READINGS)}.")
        if column_roles and read_as == "records":
            message = "Column roles are for a table of draws, but it is to be read as plain records."
            raise InputError("invalid_option", message, "Leave out one of the two.")
        read_as = "posterior" if column_roles else read_as
        self._source: Any = list(source) if isinstance(source, Iterator) else source
        self._is_declared = read_as != "auto"
        self.subject = Path(source).name if is_path(source) else role
        self.posterior: Posterior | None = None
        if read_as == "posterior" or (read_as == "auto" and holds_posterior(self._source)):
            self.posterior = self._load_posterior(column_roles)

    def table(self, text: Collection[str] = (), *, mixed: bool = False) -> Table:
        """All the records under their own names, with the columns in `text` as they are spelled."""
        if self.posterior is not None:
            return self._draws
        return _require_columns(load_table(self._source, text=text, mixed=mixed), self.subject)

    def chunks(self, columns: RecordColumns, carried: Collection[str] = ()) -> Iterator[Table]:
        """At least one chunk, each with the modelled columns under the model's names, and then the others.

        `carried` names the other columns that the stream was started with.
        """
        if self.posterior is None:
            return self._plain_chunks(columns, carried)
        try:
            return iter([matched_table(self._draws, columns, carried)])
        except MissingNameError:
            if self._is_declared or not self._has_plain_columns(columns):
                raise
        self.posterior = None  # It is not used, so its verdict is not passed on.
        message = f"{self.subject} holds a sampler's output, but the stream models more than its parameters."
        hint = "So its rows were taken as they stand. To use weights and burn-in, `init` a stream from it."
        return self._plain_chunks(columns, carried, Notice("read_as_records", message, hint))

    def matched(self, columns: RecordColumns, carried: Collection[str] = ()) -> Table:
        """All the `chunks` as one table."""
        table = stacked(list(self.chunks(columns, carried)))
        return replace(table, notices=distinct_notices(table.notices))

    def weight_notices(self, names: Iterable[str]) -> tuple[Notice, ...]:
        """Say so if any of these columns could be the weights of draws, and the user has not said."""
        found = [name for name in names if role_of(name) in (Role.WEIGHT, Role.LOG_WEIGHT)]
        if not found or self.posterior is not None or self._is_declared:
            return ()
        message = f"{self.subject} was read as plain records, so {listing(found)} does not weigh its rows."
        hint = "If the rows are weighted draws, give --read-as posterior. If not, --read-as records says so."
        return (Notice("weights_not_applied", message, hint),)

    @cached_property
    def _draws(self) -> Table:
        from posterior_skills.hvis.operations.draws import posterior_records

        if self.posterior is None:
            raise RuntimeError("Plain records have no draws.")
        return posterior_records(self.posterior, self.subject)

    def _load_posterior(self, column_roles: str | Mapping[str, str] | None) -> "Posterior":
        from posterior_skills.io.load import load_posterior

        try:
            return load_posterior(self._source, column_roles=column_roles)
        except SkillError as error:
            if self._is_declared:
                raise
            hint = f"{error.hint} If the rows are plain records, give --read-as records."
            raise type(error)(error.code, error.message, hint) from None

    def _has_plain_columns(self, columns: RecordColumns) -> bool:
        """A stream that was started on a sampler's rows as they stand models its bookkeeping too."""
        try:
            present = {folded(name) for name in load_table(self._source).columns}
        except SkillError:
            return False
        return all(folded(name) in present for name in columns.names)

    def _plain_chunks(
        self, columns: RecordColumns, carried: Collection[str], *notices: Notice
    ) -> Iterator[Table]:
        is_file = is_path(self._source)
        # A file's categories that are all numbers are read as numbers, so that 0.5 and 0.50 are the same one.
        codes = [name for name, levels in columns.levels.items() if is_file and _are_numbers(levels)]
        text = [name for name in columns.levels if name not in codes]
        numbers = [name for name in columns.names if name not in columns.levels]
        may_omit_keys = is_file and not _JSON_SUFFIXES.isdisjoint(Path(self._source).suffixes)
        chunks = iter_table(self._source, _CHUNK_ROWS, text=[*text, *carried], numbers=numbers, mixed=True)
        for index, chunk in enumerate(chunks):
            table = matched_table(
                _require_columns(chunk, self.subject), columns, carried, may_omit_keys=may_omit_keys
            )
            table = with_numbers(table, columns, first_row=index * _CHUNK_ROWS)
            respelled = {name: spelled_as_numbers(table.columns[name]) for name in codes}
            table = replace(table, columns=table.columns | respelled)
            unexpected = [name for name in other_columns(table, columns) if name not in carried]
            yield replace(table, notices=(*notices, *table.notices, *self.weight_notices(unexpected)))


def distinct_notices(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Each notice once, in order."""
    return tuple(dict.fromkeys(notices))


def content_sha256(table: Table) -> str:
    """A hash of a table's names and cells, which stands in for that of a file."""
    digest = hashlib.sha256()
    for name, cells in table.columns.items():
        content = cells.tobytes() if cells.dtype.kind == "f" else repr(as_text(cells).tolist()).encode()
        digest.update(repr((name, len(content))).encode() + content)
    return digest.hexdigest()


def _are_numbers(levels: Iterable[str]) -> bool:
    return all(_CANONICAL_NUMBER.fullmatch(level) for level in levels)


def _require_columns(table: Table, subject: str) -> Table:
    """A dict of single values loads as a table of no columns, which would pass for an empty batch."""
    if not table.columns and table.meta.keys() - {"comments"}:
        message = f"{subject} has single values for {listing(table.meta)}, and no columns."
        raise InputError(
            "wrong_shape", message, "Give a list of records, or a list of values for each column."
        )
    return table
