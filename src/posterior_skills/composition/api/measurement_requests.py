"""What can be asked of ``combine`` and ``tension``, from the command line and from Python alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class _MeasurementsRequest:
    """The options of both."""

    parameters: Sequence[str] | None = None
    rename: Sequence[str] | None = None
    seed: int = 0
    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    out: str | None = None


@dataclass(frozen=True, kw_only=True)
class CombineRequest(_MeasurementsRequest):
    """The fields of ``combine.input.json``. From Python, the posteriors may be objects."""

    posteriors: Sequence[Any]
    assume_independent: bool = False


@dataclass(frozen=True, kw_only=True)
class TensionRequest(_MeasurementsRequest):
    """The fields of ``tension.input.json``. From Python, the posteriors may be objects."""

    first: Any
    second: Any
