"""Limits on what untrusted evidence may cost: its size, its depth and the time to check it."""

import ctypes
import math
import threading
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, skipped
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import reading
from posterior_skills.io.jsonio import parse_json

LARGEST_JSON = 32 * 2**20
LARGEST_ARRAYS = 512 * 2**20
MOST_CONTAINERS = 500_000
DEEPEST_JSON = 32


def require_small(path: Path) -> None:
    """Refuse a JSON file that would take long to parse."""
    if path.is_file() and (size := path.stat().st_size) > LARGEST_JSON:
        message = f"{path} has {size / 2**20:.0f} MB, over the limit of {LARGEST_JSON // 2**20} MB."
        raise InputError("too_large", message, 'Put large arrays in npy files, as {"file": "name.npy"}.')


def read_evidence(path: Path) -> JsonObject:
    """The object in a file of strict JSON, within the limits."""
    with reading(path):
        require_small(path)
        text = path.read_bytes()
    if text.count(b"[") + text.count(b"{") > MOST_CONTAINERS:
        message = f"{path} has over {MOST_CONTAINERS:,} lists and objects."
        raise InputError("too_large", message, 'Put large arrays in npy files, as {"file": "name.npy"}.')
    value = parse_json(text, str(path))
    if not isinstance(value, dict):
        message = f"{path} holds {'a list' if isinstance(value, list) else 'one value'}, not a JSON object."
        raise InputError("invalid_document", message, "Write one object with named fields.")
    _require_strict(value, path)
    return value


def _require_strict(document: JsonObject, path: Path) -> None:
    for field, value in document.items():
        level: list[Any] = [value]
        for _ in range(DEEPEST_JSON):
            if not all(map(math.isfinite, [item for item in level if type(item) is float])):
                message = f"{path} has NaN or infinity in {field!r:.60}."
                raise InputError("not_finite", message, "Repeat the run so that it stays finite.")
            nested = [
                item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
            ]
            if not (level := list(chain.from_iterable(nested))):
                break
        else:
            message = f"{path} is nested over {DEEPEST_JSON} deep in {field!r:.60}."
            raise InputError("too_deep", message, "Flatten it.")


class _OutOfTime(BaseException):
    """Not an `Exception`, so that no handler in the interrupted code takes it for an error of its own."""


def within(seconds: float, name: str, level: str, findings: Iterable[Check | Notice]) -> list[Check | Notice]:
    """The findings of a generator, which after `seconds` is interrupted and counts as a skipped check."""
    found: list[Check | Notice] = []
    thread, unfinished = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        # Unlike an alarm signal, this works in any thread and on any platform.
        if unfinished.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_OutOfTime))

    timer = threading.Timer(seconds, interrupt)
    try:
        if seconds <= 0:
            raise _OutOfTime
        timer.start()
        try:
            for finding in findings:
                found.append(finding)
        finally:
            timer.cancel()
            unfinished.acquire(blocking=False)
            timer.join()  # An interruption that is already on its way lands here, not in the caller.
    except _OutOfTime:
        found.append(skipped(name, "It did not finish within the work limit; raise --time-limit.", level))
    return found
