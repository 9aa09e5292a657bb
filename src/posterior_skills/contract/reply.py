"""The JSON envelope that every call answers with, and its exit status."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import Notice, SkillError

DONE, FAILED, BAD_INPUT, OUR_FAULT = range(4)
LARGEST_REPLY = 8000
_LONGEST_TEXT = 1000
_MOST_KEYS = 40


class Reply(NamedTuple):
    """The answer to one call."""

    operation: str | None
    status: int
    result: Mapping[str, Any] = MappingProxyType({})
    files: Mapping[str, Path] = MappingProxyType({})
    warnings: tuple[Notice, ...] = ()
    errors: tuple[Notice, ...] = ()

    def envelope(self) -> JsonObject:
        """The whole reply as JSON."""
        return {
            "schema_version": 1,
            "ok": self.status == DONE,
            "operation": self.operation,
            "result": dict(self.result),
            "files": {key: str(path) for key, path in self.files.items()},
            "warnings": [notice._asdict() for notice in self.warnings],
            "errors": [notice._asdict() for notice in self.errors],
        }

    def brief_envelope(self) -> JsonObject:
        """The reply in under `LARGEST_REPLY` bytes, with a warning that says what was left out."""
        envelope = self.envelope()
        if _size(envelope) < LARGEST_REPLY:
            return envelope
        envelope = dict(_clipped(envelope))
        totals: dict[str, int] = {}
        shown: dict[str, int] = {}
        while (excess := _size(envelope) + 700 - LARGEST_REPLY) > 0 and (lists := list(_lists(envelope, ""))):
            size, name, items = max(lists, key=lambda entry: entry[0])
            totals.setdefault(name, len(items))
            shown[name] = _cut(items, max(1 - excess / size, min(0.5, LARGEST_REPLY / size)))
        cuts = "; ".join(f"{name} shows {shown[name]} of {totals[name]}" for name in list(totals)[:6])
        where = "Read the whole result in receipt.json, or add" if "receipt" in self.files else "Add"
        message = f"The reply was shortened to 8 KB: {cuts or 'long text was cut'}."
        envelope["warnings"].append(
            Notice("truncated", message, f"{where} --full to print it all.")._asdict()
        )
        return envelope


def _size(value: Any) -> int:
    return len(json.dumps(value))


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clipped(item) for item in value]
    if isinstance(value, str) and (size := _size(value)) > _LONGEST_TEXT:
        return value[: len(value) * _LONGEST_TEXT // size] + "..."
    return value


def _lists(value: Any, name: str) -> Iterator[tuple[int, str, list[Any] | JsonObject]]:
    """The outermost collections that can lose entries, with their sizes. Records keep all their fields."""
    if isinstance(value, list | dict) and len(value) > (1 if isinstance(value, list) else _MOST_KEYS):
        yield _size(value), name, value
    elif isinstance(value, list) and value:
        yield from _lists(value[0], f"{name}[0]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _lists(item, f"{name}.{key}".lstrip("."))


def _cut(items: list[Any] | JsonObject, fraction: float) -> int:
    keep = max(1, min(int(len(items) * fraction), len(items) - 1))
    if isinstance(items, list):
        del items[keep:]
    else:
        for key in list(items)[keep:]:
            del items[key]
    return keep


def refusal(operation: str | None, error: Exception) -> Reply:
    """The reply to a call that raised."""
    if isinstance(error, SkillError):
        return Reply(operation, BAD_INPUT, errors=(error.notice,))
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("posterior_skills"):
        hint = "Install the dependencies in the script's header, or run the script with `uv run`."
        notice = Notice("missing_dependency", f"The Python package {error.name!r} is not installed.", hint)
    elif isinstance(error, MemoryError):
        notice = Notice("out_of_memory", "The call ran out of memory.", "Thin the input, or use more memory.")
    else:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {error}"
        notice = Notice("internal_error", message, "This is a fault of ours. Report it with the input.")
    return Reply(operation, OUR_FAULT, errors=(notice,))
