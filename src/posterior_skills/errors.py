"""What we tell a caller when something is wrong: each has a code, the cause and the fix."""

from collections.abc import Iterable
from typing import NamedTuple


class Notice(NamedTuple):
    """A warning or an error as it appears in a reply.

    Attributes
    ----------
    code
        A stable name in snake case, for programs.
    message
        What was found, and where.
    hint
        What to do about it.
    """

    code: str
    message: str
    hint: str


class SkillError(Exception):
    """A refusal of the caller's input."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code, self.message, self.hint = code, message, hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"

    @property
    def notice(self) -> Notice:
        """The error as a reply shows it."""
        return Notice(self.code, self.message, self.hint)


class InputError(SkillError, ValueError):
    """A value, shape or file that cannot be used."""


class InputTypeError(SkillError, TypeError):
    """An argument of the wrong type."""


class MissingNameError(SkillError, KeyError):
    """An axis or column that was asked for and is not there."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Name the first few of many things in a message.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    names = [repr(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
