"""The expressions of a request as they are given, and the ``NAME =`` that starts a definition."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from posterior_skills.errors import InputError
from posterior_skills.posterior.expressions.parser import QUOTED_NAME, placed, require_text, unquoted

MAX_EXPRESSIONS = 100
_HEAD = re.compile(rf"\s*+(?:(?P<quoted>{QUOTED_NAME.pattern})\s*|(?P<plain>[^=<>!]*+))=(?!=)")


class Definition(NamedTuple):
    """A new name, the whole text that defines it, and where the expression starts in that."""

    name: str
    text: str
    start: int

    @property
    def expression(self) -> str:
        """What follows the equals sign."""
        return self.text[self.start :].strip()


def expression_list(given: Any) -> list[str]:
    """One expression or several, as a list. A dict of expressions by name gives their definitions."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        for text in (*given, *given.values()):
            require_text(text)
        given = [f"`{name.replace('`', '``')}` = {text}" for name, text in given.items()]
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if len(texts) > MAX_EXPRESSIONS:
        message = f"There are {len(texts)} expressions, over {MAX_EXPRESSIONS}."
        raise InputError("too_large", message, "Use whole vectors, or make several calls.")
    for text in texts:
        require_text(text)
    return texts


def definitions_in(given: Any) -> list[Definition]:
    """The definitions in whatever `expression_list` takes.

    >>> [(each.name, each.expression) for each in definitions_in(["S8 = a*b", "`a=b` = a == b"])]
    [('S8', 'a*b'), ('a=b', 'a == b')]
    """
    return [_definition(text) for text in expression_list(given)]


def _definition(text: str) -> Definition:
    if head := _HEAD.match(text):
        name = unquoted(head["quoted"]) if head["quoted"] else head["plain"].strip()
        if name.strip() and name.isprintable():
            return Definition(name, text, head.end())
    message = placed("Expected a name and '='", text, 0)
    raise InputError("invalid_expression", message, "Write NAME = EXPR, as in 'ratio = a/b'.")
