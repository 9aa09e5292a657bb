"""The requests of the operations. Their input schemas describe each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from posterior_skills.errors import InputError

ModelName: TypeAlias = Literal["auto", "affine"]


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    """See ``fit.input.json``."""

    simulations: Any
    parameters: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    observation: Any = None
    prior: Any = None
    model: ModelName | None = None
    sample_count: int = 10_000
    seed: int = 0
    learning_rate: float | None = None
    steps: int | None = None
    sample_variance: float | None = None
    plots: bool | None = None
    samples_output: str | None = None
    trace_output: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        if self.model == "auto" and self.sample_variance is not None:
            message = "A sample variance was given, but the model 'auto' learns the posterior's spread."
            raise InputError(
                "invalid_request", message, "Leave the variance out, or ask for the model 'affine'."
            )
        if self.samples_output is not None and self.observation is None:
            message = "A file of draws was asked for, but there is no observation to draw for."
            raise InputError("invalid_request", message, "Add --observation.")

    @property
    def model_name(self) -> ModelName:
        """The model that is meant: a sample variance implies the affine one."""
        return self.model or ("auto" if self.sample_variance is None else "affine")


@dataclass(frozen=True, kw_only=True)
class SampleRequest:
    """See ``sample.input.json``."""

    model: Any
    observation: Any
    sample_count: int = 10_000
    seed: int = 0
    catalog: bool = False
    workers: int | None = None
    scheduler: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        if not self.catalog and (self.workers or self.scheduler):
            raise InputError(
                "invalid_request", "Workers and a scheduler are for catalogues.", "Add --catalog."
            )


@dataclass(frozen=True, kw_only=True)
class ProposeRequest:
    """See ``propose.input.json``."""

    model: Any
    observation: Any
    count: int = 5000
    margin: float = 1.5
    seed: int = 0
    out: str | None = None


@dataclass(frozen=True, kw_only=True)
class CompareRequest:
    """See ``compare.input.json``."""

    first: Any
    second: Any
    parameters: list[str] | None = None
    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    seed: int = 0
    out: str | None = None
