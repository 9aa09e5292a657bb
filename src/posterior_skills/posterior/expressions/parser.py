"""From text to terms, by precedence climbing. Any text gives terms, or an error that names the place."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from posterior_skills.errors import InputError, InputTypeError, SkillError, listing
from posterior_skills.posterior.expressions.algebra import Operand, applied, constant
from posterior_skills.posterior.expressions.functions import CALLABLE_NAMES, COMPARISONS, CONSTANTS, FUNCTIONS
from posterior_skills.posterior.expressions.scope import PLAIN_NAME, NameScope
from posterior_skills.posterior.expressions.terms import Formula

MAX_LENGTH = 4000
MAX_DEPTH = 64  # Of brackets, calls and signs. It keeps the parser far from Python's limit of recursion.
QUOTED_NAME = re.compile(r"""`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|'(?:[^']|'')*+'""")
QUOTING_HINT = "Put a name with spaces or operators in it between backticks or quotes."

_CONTEXT = 24  # The characters that an error shows on each side of its place.


class _Binding(IntEnum):
    """How tightly an operator holds its operands."""

    CHOICE = 1
    OR = 2
    AND = 3
    NOT = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    POWER = 9


_BINDINGS = {
    "if": _Binding.CHOICE,
    "or": _Binding.OR,
    "and": _Binding.AND,
    **dict.fromkeys(COMPARISONS, _Binding.COMPARISON),
    **dict.fromkeys("+-", _Binding.SUM),
    **dict.fromkeys("*/%", _Binding.PRODUCT),
    "^": _Binding.POWER,
}
_SYNONYMS = {
    "**": "^",
    "&&": "and",
    "&": "and",
    "||": "or",
    "|": "or",
    "−": "-",
    "×": "*",
    "·": "*",
    "÷": "/",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
}
_SPACE = re.compile(r"\s*")
_OPERATOR = re.compile(r"\*\*|[<>=!]=|&&|\|\||[-+*/%^<>&|−×·÷≤≥≠]|(?:and|or|if|AND|OR)\b")
_SIGN = re.compile(r"[-+−]")
_NOT = re.compile(r"(?:not|NOT)\b|[!~]")
_ELSE = re.compile(r"else\b")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_OPEN, _CLOSE, _COMMA = re.compile(r"\("), re.compile(r"\)"), re.compile(",")
_AFTER_OPERAND = re.compile(rf"\s*(?:{_OPERATOR.pattern}|else\b|[),]|$)")
_SECTION_TAIL = re.compile(rf"--{PLAIN_NAME.pattern}")
_LIBRARY = re.compile(r"^(?:np|numpy|math|(?:scipy\.)?(?:special|stats))\.")
# What makes a star the end of a name, since a product could not go on so; and where it could be either.
_STAR_OF_NAME = re.compile(r"\*(?=\*\*|\s+\*|\s+[-+]\s|\s*(?:[/%^<>=!&|),≤≥≠]|(?:and|or|if|else)\b|$))")
_STAR_BEFORE_SIGN = re.compile(r"\*\s*[-+−]")


def parse(text: str, scope: NameScope, start: int = 0) -> Operand:
    """The terms of the expression from `start` to the end of the text.

    Examples
    --------
    >>> from posterior_skills.posterior.axes import AxisSpec
    >>> from posterior_skills.posterior.gaussian import GaussianPosterior
    >>> scope = NameScope(GaussianPosterior.checked([AxisSpec("x")], [0.0], [[1.0]]))
    >>> parse("-2^2 + (1 < 2 < 3)", scope).terms[0].number
    -3.0
    """
    require_text(text)
    return _Parser(text, scope, start).whole()


def require_text(text: object) -> None:
    """Refuse what is no text, or is too long."""
    if not isinstance(text, str):
        raise InputTypeError("wrong_type", f"An expression is given as {text!r:.60}.", "Give it as text.")
    if len(text) > MAX_LENGTH:
        message = f"An expression has {len(text)} characters, over {MAX_LENGTH}."
        raise InputError("too_large", message, "Give its parts names of their own, with --derive.")


def unquoted(name: str) -> str:
    """The name between the quotes, in which a doubled quote stands for one."""
    return name[1:-1].replace(2 * name[0], name[0])


def placed(message: str, text: str, position: int) -> str:
    """A message that ends with the place in the text."""
    before, after = text[max(position - _CONTEXT, 0) : position], text[position : position + _CONTEXT]
    return f"{message.removesuffix('.')}, at character {position + 1}: {f'{before}<here>{after}'!r}."


class _Parser:
    """Reads one text. With `plain_names`, a name that holds operators is not recognised as one."""

    def __init__(self, text: str, scope: NameScope, start: int, plain_names: bool = False) -> None:
        self._text, self._scope, self._position, self._plain_names = text, scope, start, plain_names
        self._depth = 0
        self._has_starred_name = False
        self._star_or_power: int | None = None

    def whole(self) -> Operand:
        """The expression, after which the text must end."""
        operand = self._expression(_Binding.CHOICE)
        if self._here() < len(self._text):
            raise self._unexpected("an operator")
        if self._has_starred_name and self._star_or_power is not None:
            raise self._doubtful_star(self._star_or_power)
        return operand

    def _expression(self, least: int) -> Operand:
        """An operand, and all that operators which bind at least this tightly add to it."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            message = placed(f"The expression is nested over {MAX_DEPTH} deep", self._text, self._here())
            raise InputError("too_large", message, "Give its parts names of their own, with --derive.")
        left = self._operand()
        compared = None  # The right side of the last comparison, from which a chain of them goes on.
        while found := _OPERATOR.match(self._text, self._here()):
            function, place = _SYNONYMS.get(found[0], found[0].lower()), found.start()
            binding = _BINDINGS[function]
            if binding < least:
                break
            self._position = found.end()
            if binding is _Binding.CHOICE:
                left = self._choice(left, place)
                continue
            right = self._expression(_Binding.SIGN if binding is _Binding.POWER else binding + 1)
            if binding is _Binding.COMPARISON and compared is not None:
                left = self._apply("and", [left, self._apply(function, [compared, right], place)], place)
            else:
                left = self._apply(function, [left, right], place)
            compared = right if binding is _Binding.COMPARISON else None
        self._depth -= 1
        return left

    def _choice(self, if_true: Operand, place: int) -> Operand:
        condition = self._expression(_Binding.OR)
        self._expect(_ELSE, "'else'")
        return self._apply("where", [condition, if_true, self._expression(_Binding.CHOICE)], place)

    def _operand(self) -> Operand:
        place = self._here()
        if name := self._unusual_name():
            return self._resolve(name, place, is_quoted=True)
        if quoted := self._take(QUOTED_NAME):
            return self._resolve(unquoted(quoted), place, is_quoted=True)
        if number := self._take(_NUMBER):
            return constant(float(number))
        if self._take(_OPEN):
            inner = self._expression(_Binding.CHOICE)
            self._expect(_CLOSE, "')'")
            return inner
        if sign := self._take(_SIGN):
            operand = self._expression(_Binding.SIGN)
            return operand if sign == "+" else self._apply("negative", [operand], place)
        if self._take(_NOT):
            return self._apply("not", [self._expression(_Binding.NOT)], place)
        if name := self._take(PLAIN_NAME):
            return self._call(name, place) if self._opens_call() else self._named(name, place)
        raise self._unexpected("a number, a name or '('")

    def _opens_call(self) -> bool:
        end_of_name = self._position
        if self._take(_OPEN):
            return True
        self._position = end_of_name
        return False

    def _call(self, name: str, place: int) -> Operand:
        function = CALLABLE_NAMES.get(_LIBRARY.sub("", name).lower())
        if function is None:
            import difflib

            near = difflib.get_close_matches(name.lower(), list(CALLABLE_NAMES), 3)
            examples = listing(near or ["sqrt", "exp", "log", "abs", "where", "normal_logpdf"])
            hint = f"Use one such as {examples}, or write * for a product."
            raise self._error(f"There is no function {name!r:.60}", place, hint)
        arguments = [self._expression(_Binding.CHOICE)]
        while self._take(_COMMA):
            arguments.append(self._expression(_Binding.CHOICE))
        self._expect(_CLOSE, "',' or ')'")
        _, least, most = FUNCTIONS[function]
        if not least <= len(arguments) <= (most or len(arguments)):
            wanted = least if least == most else f"{least} or {most}"
            raise self._error(f"{name} is given {len(arguments)} arguments", place, f"Give it {wanted}.")
        return self._apply(function, arguments, place)

    def _named(self, name: str, place: int) -> Operand:
        with self._errors_at(place):
            is_known, starred = self._scope.has(name), self._scope.starred_name(name)
        tail = None if self._plain_names else _SECTION_TAIL.match(self._text, self._position)
        if tail and not is_known:
            name, self._position = name + tail[0], tail.end()
        elif not is_known and _LIBRARY.match(name) and (bare := _LIBRARY.sub("", name)) in CONSTANTS:
            return constant(CONSTANTS[bare])
        elif starred and _STAR_OF_NAME.match(self._text, self._position):
            name, self._position, self._has_starred_name = starred, self._position + 1, True
        elif starred and _STAR_BEFORE_SIGN.match(self._text, self._position):
            raise self._doubtful_star(self._position)
        elif starred and self._text.startswith("**", self._position):
            self._star_or_power = self._position
        return self._resolve(name, place, is_quoted=False)

    def _unusual_name(self) -> str | None:
        """Take a name such as ``sfh--tau`` or ``E(B-V)``, unless it could as well be a formula."""
        place = self._position
        for name in () if self._plain_names else self._scope.unusual_names:
            if self._text.startswith(name, place) and _AFTER_OPERAND.match(self._text, place + len(name)):
                try:
                    as_formula = _Parser(name, self._scope, 0, plain_names=True).whole()
                except SkillError:
                    self._position += len(name)
                    return name
                if Formula(as_formula.terms).inputs:
                    message = placed(f"{name!r} is both a parameter and a formula", self._text, place)
                    hint = "Put the parameter between backticks, or add a space within the formula."
                    raise InputError("ambiguous_parameter", message, hint)
        return None

    def _resolve(self, name: str, place: int, is_quoted: bool) -> Operand:
        with self._errors_at(place):
            return self._scope.counted(self._scope.resolve(name, is_quoted))

    def _apply(self, function: str, operands: Sequence[Operand], place: int) -> Operand:
        with self._errors_at(place):
            return self._scope.counted(applied(function, operands))

    def _here(self) -> int:
        """The position, once it has passed any spaces."""
        if spaces := _SPACE.match(self._text, self._position):
            self._position = spaces.end()
        return self._position

    def _take(self, pattern: re.Pattern[str]) -> str | None:
        found = pattern.match(self._text, self._here())
        if found is None:
            return None
        self._position = found.end()
        return found[0]

    def _expect(self, pattern: re.Pattern[str], description: str) -> None:
        if not self._take(pattern):
            raise self._unexpected(description)

    def _unexpected(self, wanted: str) -> InputError:
        found = self._text[self._position : self._position + 1]
        hints = {
            "": "Complete it.",
            "=": "Compare with ==, <= or >=.",
            "|": "Write abs(x) for |x|.",
            **dict.fromkeys("`'\"", "Close the quote, and write * for a product."),
        }
        hint = hints.get(found, f"Write * for a product, and group with round brackets. {QUOTING_HINT}")
        cause = f"Expected {wanted}, but " + (f"found {found!r}" if found else "the expression ends")
        return self._error(cause, self._position, hint)

    def _doubtful_star(self, place: int) -> InputError:
        hint = "Leave the stars off the names, and write a negative factor in brackets."
        return self._error("This star could end a derived parameter's name, or be an operator", place, hint)

    def _error(self, cause: str, place: int, hint: str) -> InputError:
        return InputError("invalid_expression", placed(cause, self._text, place), hint)

    @contextmanager
    def _errors_at(self, place: int) -> Iterator[None]:
        try:
            yield
        except SkillError as error:
            raise type(error)(error.code, placed(error.message, self._text, place), error.hint) from None
