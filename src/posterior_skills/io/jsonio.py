"""JSON in and out."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.files import read_bytes


def parse_json(text: str | bytes, origin: str) -> Any:
    """Parse JSON from `origin`, which names it in errors.

    NaN and Infinity are let through, because Python writes them for failed simulations; whoever takes the
    numbers decides whether they may be there.
    """
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
        hint = "Mend it there: JSON needs double quotes, and allows no comments or trailing commas."
    except UnicodeDecodeError as error:
        cause, hint = f"byte {error.start} is not UTF-8", "Save the file as UTF-8 JSON."
    except RecursionError:
        cause, hint = "it is nested too deeply", "Flatten it."
    except ValueError as error:
        cause, hint = str(error), "Mend that entry."
    raise InputError("malformed_json", f"{origin} is not valid JSON: {cause}.", hint)


def _without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} appears twice in one object")
    return mapping


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    return parse_json(read_bytes(path), str(path))


def comma_separated(text: str) -> list[str]:
    """A list that is written without JSON's brackets and quotes.

    >>> comma_separated("mu, Z[1,1]")
    ['mu', 'Z[1,1]']
    """
    return [word.strip() for word in re.split(r",(?![^\[\]]*\])", text)]


def inline_or_file(value: Any, field: str) -> tuple[Any, str]:
    """Resolve a request field that holds JSON or the path of a JSON file, and say what errors call it."""
    return (read_json(Path(value)), value) if isinstance(value, str) else (value, field)


def plain(value: Any) -> Any:
    """Turn arrays, tuples and paths into JSON's own types, and numbers that are not finite into null.

    >>> plain({"x": np.array([1.0, np.nan]), "pair": (1, np.int64(2))})
    {'x': [1.0, None], 'pair': [1, 2]}
    """
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f" and not (finite := np.isfinite(value)).all():
            return np.where(finite, value.astype(object), np.array(None)).tolist()
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


def dump_json(value: Any) -> bytes:
    """Strict JSON in UTF-8, with each top-level field on a line of its own. It takes what `plain` takes."""
    if not isinstance(value, dict) or not value:
        return _encode(value) + b"\n"
    return b"{\n%s\n}\n" % b",\n".join(
        b" %s: %s" % (_encode(key), _encode(item)) for key, item in value.items()
    )


def _encode(value: Any) -> bytes:
    import orjson

    try:
        return orjson.dumps(value, default=plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:  # It is ten times faster, but refuses huge integers and file names that are not UTF-8.
        return json.dumps(plain(value), allow_nan=False).encode()
