"""The requests. Each field is described in the operation's input schema.

A field that names an input holds a path when it comes from a command, and may hold any object that the
loaders take when it comes from Python.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posterior_skills.hvis.state.retention import DEFAULT_KEEP_STEPS


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StreamRequest:
    """What every operation takes."""

    state: str | Path
    out: str | None = None

    @property
    def folder(self) -> Path:
        """The state folder."""
        return Path(self.state)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InitRequest(StreamRequest):
    """``hvis init``."""

    table: Any
    read_as: str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    landmarks: int = 1000
    seed: int = 0
    columns: Sequence[str] | None = None
    carry: Sequence[str] | None = None
    time: str | None = None
    numeric: Sequence[str] | None = None
    count: Sequence[str] | None = None
    categorical: Sequence[str] | None = None
    components: int | None = None
    model: Any = None
    reference: Any = None
    atlas: Any = None
    estimator: bool = True
    drift_threshold_nats: float | None = None
    affinity: str = "balanced"
    evidence_cap: float | None = 1.0
    field_weights: Sequence[float] | Mapping[str, float] | None = None
    within_weight: float = 8.0
    perplexity: float | None = 30.0
    placement_perplexity: float = 10.0
    alpha: float = 1.0
    emb_dim: int = 2
    max_its: int = 400
    keep_steps: int = DEFAULT_KEEP_STEPS


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StatusRequest(StreamRequest):
    """``hvis status`` and ``hvis acknowledge``, and what every operation on an existing stream takes."""

    at_step: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AddRequest(StatusRequest):
    """``hvis add``."""

    table: Any
    read_as: str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    batch_id: str | None = None
    max_its: int = 250
    eta: float | None = None
    counted_at: int | None = None
    keep_steps: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExtendRequest(StatusRequest):
    """``hvis extend``."""

    table: Any
    read_as: str = "auto"
    column_roles: str | Mapping[str, str] | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RefreshRequest(StatusRequest):
    """``hvis refresh``."""

    model: Any = None
    reference: Any = None
    read_as: str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StreamPlotRequest(StatusRequest):
    """``hvis plot``."""

    runs: Sequence[str | Path] | None = None
    label: str | None = None
