"""The JSON envelope that every call answers with, and its exit status."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.shortening import json_size, shortened
from posterior_skills.errors import Notice, SkillError

# Exit statuses.
DONE = 0
FAILED = 1  # A validation or a self-test.
BAD_INPUT = 2
OUR_FAULT = 3

MAX_REPLY_BYTES = 8000  # Bytes. An agent reads the whole reply into its context.
TRUNCATION_WARNING_BYTES = 700  # Kept free for the warning that a reply was shortened.
_MAX_CUTS_NAMED = 6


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
        """The reply in under `MAX_REPLY_BYTES` bytes, with a warning that says what was left out."""
        envelope = self.envelope()
        if json_size(envelope) < MAX_REPLY_BYTES:
            return envelope
        envelope, cuts = shortened(envelope, MAX_REPLY_BYTES - TRUNCATION_WARNING_BYTES)
        named = "; ".join(f"{cut.place} shows {cut.shown} of {cut.total}" for cut in cuts[:_MAX_CUTS_NAMED])
        message = f"The reply was shortened to 8 KB: {named or 'long text was cut'}."
        if "receipt" in self.files:
            hint = "Read the whole result in receipt.json, or add --full to print it all."
        else:
            hint = "Add --full to print it all."
        envelope["warnings"].append(Notice("truncated", message, hint)._asdict())
        return envelope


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

        frame = traceback.extract_tb(error.__traceback__)[-1]  # Where it was raised.
        message = f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {error}"
        notice = Notice("internal_error", message, "This is a fault of ours. Report it with the input.")
    return Reply(operation, OUR_FAULT, errors=(notice,))
