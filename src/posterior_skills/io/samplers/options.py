"""What a caller may say about the columns of a table of draws."""

from dataclasses import dataclass, fields
from typing import Any

from posterior_skills.posterior.names import SECTION_MARK


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnOptions:
    """`load_posterior` explains each. None leaves the choice to the usual names of columns."""

    posterior_key: str | None = None
    logprior_key: str | None = None
    loglike_key: str | None = None
    parameter_columns: tuple[str, ...] | None = None
    parameter_prefix: str | None = None
    weights: Any = None

    @property
    def prefix(self) -> str:
        """The text that marks the name of a parameter."""
        return SECTION_MARK if self.parameter_prefix is None else self.parameter_prefix

    def for_tables_only(self) -> list[str]:
        """The options that were given and that mean something only for a table."""
        given = [field.name for field in fields(self) if getattr(self, field.name) is not None]
        return [name for name in given if name != "weights"]
