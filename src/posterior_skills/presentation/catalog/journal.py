"""The rows finished so far, kept beside the outputs so that an interrupted catalogue can resume."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import dump_json
from posterior_skills.presentation.catalog.rows import DONE, CatalogRow, RowSource, RowText
from posterior_skills.version import __version__

JOURNAL_NAME = ".catalog-journal.jsonl"


class Journal:
    """Lines of JSON, only ever appended. A line counts while its options and its files are unchanged."""

    def __init__(self, out: Path, options: Any) -> None:
        self._path = out / JOURNAL_NAME
        self._options_hash = hashlib.sha256(dump_json([__version__, options])).hexdigest()[:16]

    def finished(self, entries: Sequence[RowSource]) -> Iterator[tuple[RowSource, CatalogRow]]:
        """Those of the entries that an earlier call made a row for that still holds, with that row."""
        with suppress(OSError), self._path.open("rb") as lines:
            known = {(entry.name, entry.resume_key): entry for entry in entries if entry.resume_key}
            for line in lines:
                # A kill may have cut the line short, and its files may be gone or no longer wanted.
                with suppress(ValueError, TypeError, KeyError, OSError):
                    record = orjson.loads(line)
                    if record["options"] == self._options_hash and record["stamps"] == _stamps(
                        record["inputs"]
                    ):
                        text = RowText(*record["text"])
                        numbers = list(map(float, record["numbers"]))
                        row = CatalogRow(text, tuple(record["columns"]), numbers, record["inputs"])
                        yield known[text.file, record["source"]], row

    def append(self, entries: Sequence[RowSource], rows: Sequence[CatalogRow]) -> None:
        """Keep rows. A failed one is left to be tried again, and so is one of an object, which may change."""
        lines = [b""]  # The first line break ends any line that was cut short.
        for entry, row in zip(entries, rows, strict=True):
            if row.text.status == DONE and entry.resume_key:
                with suppress(OSError, TypeError):  # The file is gone, or its name is not UTF-8.
                    lines.append(self._line(entry, row))
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.write(b"\n".join(lines))
        except OSError as error:
            message = f"Cannot write to {self._path.parent}: {error.strerror}."
            raise InputError("unwritable_output", message, "Choose a folder that you may write to.") from None

    def _line(self, entry: RowSource, row: CatalogRow) -> bytes:
        record = {
            "options": self._options_hash,
            "source": entry.resume_key,
            "stamps": _stamps(row.inputs),
            "inputs": row.inputs,
            "text": list(row.text),
            "columns": row.columns,
            "numbers": list(map(str, row.numbers)),  # JSON has neither NaN nor infinities.
        }
        return orjson.dumps(record)


def discard_journal(out: Path) -> None:
    """Forget the rows, once the catalogue is written."""
    (out / JOURNAL_NAME).unlink(missing_ok=True)


def _stamps(paths: Iterable[str]) -> list[list[int]]:
    """The size and the time of the last change of each file."""
    return [[status.st_size, status.st_mtime_ns] for status in map(os.stat, paths)]
