"""What a table's metadata says about its run. Only what is listed here is kept, so no user or host is."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.tables.numbers import to_number

_COUNTS = ("n_varied", "walkers", "nsample", "nsample_dimension")
_NUMBERS = ("log_z", "log_z_error")
_SYNONYMS = {"nwalkers": "walkers", "logz": "log_z", "log_z_err": "log_z_error", "logzerr": "log_z_error"}
_MAX_SAMPLER_NAME = 40
_SETTING = re.compile(r"\s?(\w+)\s*=([^#]*)")
_FISHER_CENTRE = re.compile(r"mu_\d+")


def sampler_name(stated: str) -> str:
    """A sampler's name as replies repeat it."""
    return stated.lower()[:_MAX_SAMPLER_NAME]


def section(parent: Any, key: str) -> JsonObject:
    """The mapping under a key of a sampler's JSON or YAML; empty if either is something else.

    >>> section({"a": {"b": 1}}, "a"), section({"a": 1}, "a"), section(None, "a")
    ({'b': 1}, {}, {})
    """
    found = parent.get(key) if isinstance(parent, Mapping) else None
    return dict(found) if isinstance(found, Mapping) else {}


def settings_of(meta: Mapping[str, Any]) -> JsonObject:
    """The settings in a table's ``meta``, where CosmoSIS's header may stand as ``comments``."""
    comments = meta.get("comments")
    lines = [str(line) for line in comments] if isinstance(comments, list | tuple) else []
    given: dict[str, Any] = {found[1].lower(): found[2] for line in lines if (found := _SETTING.match(line))}
    given |= {str(key).lower(): value for key, value in meta.items()}
    given = {_SYNONYMS.get(key, key): value for key, value in given.items() if value is not None}
    settings: JsonObject = {}
    if words := re.findall(r"[\w-]+", str(given.get("sampler", "")).lower()):
        settings["sampler"] = sampler_name(words[-1])
    for key, value in given.items():
        if key in _COUNTS and str(value).strip():
            settings[key] = _count(key, value)
        elif key in _NUMBERS or _FISHER_CENTRE.fullmatch(key):
            # Some versions write the whole history of the evidence, which ends with its final value.
            number = to_number((str(value).strip("[] ").split() or [""])[-1])
            if number is not None and math.isfinite(number):
                settings[key] = number
    if str(given.get("complete", "")).strip().lower() in ("0", "false"):
        settings["complete"] = False
    bounds = given["bounds"] if isinstance(given.get("bounds"), Mapping) else dict(_ranges(lines))
    if bounds:
        settings["bounds"] = bounds
    if wrapped := re.findall(r"\w+--\w+", str(given.get("wrapped_params", "")).lower()):
        settings["wrapped_params"] = " ".join(wrapped)
    return settings


def _count(key: str, value: object) -> int:
    number = to_number(str(value))
    if number is None or not number.is_integer() or not 0 <= number < 2**53:
        message = f"The table's metadata gives {key} as {str(value).strip()!r:.40}."
        raise InputError("invalid_metadata", message, "It must be a whole number that is not negative.")
    return int(number)


def _ranges(lines: Iterable[str]) -> Iterable[tuple[str, list[float]]]:
    """The ``min start max`` entries of the values file that CosmoSIS copies into its header."""
    inside, heading = False, ""
    for line in lines:
        if "_OF_VALUES_INI" in line:
            inside = "START" in line
        elif inside:
            entry = re.split(r"[;#]", line.lstrip("# "))[0].strip().lower()
            name, _, value = entry.partition("=")
            numbers = [to_number(word) for word in value.split()]
            if entry.startswith("["):
                heading = entry.strip("[] ")
            elif len(numbers) in (2, 3) and (low := numbers[0]) is not None:
                high = numbers[-1]
                if high is not None and low < high:
                    yield f"{heading}--{name.strip()}", [low, high]
