"""Which of some records' columns are a model's."""

from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.names import are_unnamed, match_axes


class ColumnMatch(NamedTuple):
    """The position of each modelled column that was found, the names of the rest, and any warning."""

    positions: dict[str, int]
    absent: list[str]
    notices: tuple[Notice, ...]


def match_columns(modelled: Sequence[str], given: Sequence[str]) -> ColumnMatch:
    """Match by name, or by position where one side has no names and so the two must be equally wide."""
    if set(modelled) <= set(given):
        position_of = {name: position for position, name in enumerate(given)}
        return ColumnMatch({name: position_of[name] for name in modelled}, [], ())
    match = match_axes(modelled, given)
    shares_no_name = bool(match.notices) or not match.first  # Its only notice is that it went by position.
    if shares_no_name and (are_unnamed(modelled) or are_unnamed(given)) and len(modelled) != len(given):
        raise wrong_width(modelled, len(given))
    positions = {modelled[index]: position for index, position in zip(match.first, match.second, strict=True)}
    return ColumnMatch(positions, [name for name in modelled if name not in positions], match.notices)


def require_all(match: ColumnMatch, given: Sequence[str]) -> None:
    """Refuse records that lack a modelled column."""
    if match.absent:
        raise MissingNameError(
            "missing_column",
            f"The records have no column {listing(match.absent)}; they have {listing(given)}.",
            "Rename the column, or add it with empty cells if its values are not known.",
        )


def wrong_width(modelled: Sequence[str], width: int) -> InputError:
    """The refusal of records that can only be matched by position, and have another number of columns."""
    return InputError(
        "wrong_shape",
        f"The records have {width} values each, for {len(modelled)} columns.",
        f"Give one value for each of {listing(modelled)}, in that order.",
    )
