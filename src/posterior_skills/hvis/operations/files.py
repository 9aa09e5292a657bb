"""The names of the files in a state folder, and how one is written."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def step_name(number: int, suffix: str) -> str:
    """The path of a step's "json" or "npz" file, within the folder."""
    return f"steps/{number:08d}.{suffix}"


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    """The content of an npz file of these arrays."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def write_whole(folder: Path, name: str, content: bytes) -> None:
    """A file appears under its name only once all of it is on the disk."""
    path, partial = folder / name, folder / "partial"
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
