"""What can be asked of ``adapt`` and ``join``, from the command line and from Python alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class AdaptRequest:
    """The fields of ``adapt.input.json``. From Python, the posterior and the schemas may be objects."""

    posterior: Any
    to: Any = None
    transformation_model: str | None = None
    convert_units: bool = False
    source: Any = None
    rename: Sequence[str] | None = None
    parameters: Sequence[str] | None = None
    derive: str | Sequence[str] | None = None
    reweight: str | Sequence[str] | None = None
    to_gaussian: bool = False
    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    format: str | None = None
    out: str | None = None


@dataclass(frozen=True, kw_only=True)
class JoinRequest:
    """The fields of ``join.input.json``. From Python, the posteriors may be objects."""

    posteriors: Sequence[Any]
    parameters: Sequence[str] | None = None
    seed: int = 0
    sample_count: int | None = None
    assume_independent: bool = False
    to_gaussian: bool = False
    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    out: str | None = None
