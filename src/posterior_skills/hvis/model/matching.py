"""Which of some records' columns are a model's."""

from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.posterior.names import are_unnamed, match_axes


class ColumnMatch(NamedTuple):
    """For each modelled column its position among the given ones, or None; and what the user should know."""

    positions: list[int | None]
    notices: tuple[Notice, ...]


def match_columns(modelled: Sequence[str], given: Sequence[str]) -> ColumnMatch:
    """Match by name, or by position where one side has no names and so the two must be equally wide."""
    if list(modelled) == list(given):
        return ColumnMatch(list(range(len(given))), ())
    match = match_axes(modelled, given)
    by_position = bool(match.notices) or not match.first
    if by_position and (are_unnamed(modelled) or are_unnamed(given)) and len(modelled) != len(given):
        raise wrong_width(modelled, len(given))
    found = dict(zip(match.first, match.second, strict=True))
    return ColumnMatch([found.get(index) for index in range(len(modelled))], match.notices)


def required_positions(modelled: Sequence[str], given: Sequence[str], match: ColumnMatch) -> list[int]:
    """The positions of a match, which must have found every modelled column."""
    absent = [name for name, position in zip(modelled, match.positions, strict=True) if position is None]
    if absent:
        raise MissingNameError(
            "missing_column",
            f"The records have no column {listing(absent)}; they have {listing(given)}.",
            "Rename the column, or add it with empty cells if its values are not known.",
        )
    return [position for position in match.positions if position is not None]


def wrong_width(modelled: Sequence[str], width: int) -> InputError:
    """The refusal of records that can only be matched by position, and have another number of columns."""
    return InputError(
        "wrong_shape",
        f"The records have {width} values each, for {len(modelled)} columns.",
        f"Give one value for each of {listing(modelled)}, in that order.",
    )
