"""The rows finished so far, kept beside the outputs so that an interrupted catalogue can resume."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.summary.catalog.rows import Row
from posterior_skills.version import __version__

JOURNAL_NAME = ".catalog-journal.jsonl"


class Journal:
    """Lines of JSON, only ever appended. A line counts while its options and its files are unchanged."""

    def __init__(self, out: Path, options: JsonObject) -> None:
        self._path = out / JOURNAL_NAME
        self._key = hashlib.sha256(json.dumps([__version__, options], sort_keys=True).encode()).hexdigest()[
            :16
        ]

    def finished(self) -> Iterator[tuple[Path, Row]]:
        """The rows that an earlier call made and that still hold."""
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, OSError):  # A kill may have cut the last line short.
                    key, path, stamps, text, names, numbers, inputs = orjson.loads(line)
                    if key == self._key and stamps == _stamps(inputs):
                        values = [float("nan") if number is None else number for number in numbers]
                        yield Path(path), Row(text, tuple(names), values, inputs)

    def append(self, paths: Sequence[Path], rows: Sequence[Row]) -> None:
        """Keep rows. Failed ones are left to be tried again."""
        lines = [b""]
        for path, row in zip(paths, rows, strict=True):
            with suppress(OSError, TypeError):
                if row.names:
                    lines.append(orjson.dumps([self._key, str(path), _stamps(row.inputs), *row]))
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.write(b"\n".join(lines))
        except OSError as error:
            message = f"Cannot write to {self._path.parent}: {error.strerror}."
            raise InputError("unwritable_output", message, "Choose a folder that you may write to.") from None

    def discard(self) -> None:
        """Forget the rows, once the catalogue is in place."""
        self._path.unlink(missing_ok=True)


def _stamps(inputs: dict[str, str]) -> list[list[int]]:
    return [[status.st_size, status.st_mtime_ns] for status in map(os.stat, inputs)]
