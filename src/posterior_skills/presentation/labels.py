"""Users' names and labels in LaTeX and Markdown, where they must stay text."""

import re

from posterior_skills.posterior.axes import AxisSpec

_GREEK = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho
    varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
    Phi Psi Omega
"""
_OTHER_MATHS = """
    rm it bf cal mathrm mathit mathbf mathcal mathsf log ln exp sin cos tan max min sqrt frac hat bar tilde
    dot vec overline langle rangle times cdot pm odot oplus star ast circ prime ell infty partial sum perp
    parallel dagger hbar
"""
_GREEK_COMMANDS = frozenset(_GREEK.split())
_SAFE_COMMANDS = _GREEK_COMMANDS | set(_OTHER_MATHS.split()) | set(",;! _{}%|")
_MAX_LABEL_LENGTH = 200
_COMMAND = re.compile(r"\\([A-Za-z]+|.?)")
_COMMAND_WITHOUT_ARGUMENT = re.compile(r"\\(sqrt|frac|hat|bar|tilde|dot|vec|overline|math\w+)\s*([}_^]|$)")
# Characters that are special in a table, TeX's ^^ escape, and a subscript or superscript of nothing.
_FORBIDDEN_SYNTAX = re.compile(r"[$%#&]|\^\^|[_^]([_^}]|$)")
_DOUBLE_SCRIPT = re.compile(r"([_^])[^{}]([_^][^{}])?\1")
_INNERMOST_GROUP = re.compile(r"\{[^{}]*\}")
_ESCAPES = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_MATHS_OF_SYMBOL = {
    "°": r"^\circ",
    "º": r"^\circ",
    "℃": r"^\circ\mathrm{C}",
    "℉": r"^\circ\mathrm{F}",
    "′": "'",
    "″": "''",
    "±": r"\pm",
    "∓": r"\mp",
    "×": r"\times",
    "·": r"\cdot",
    "⋅": r"\cdot",
    "÷": r"\div",
    "−": "-",
    "⁄": "/",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "∼": r"\sim",
    "∞": r"\infty",
    "√": r"\surd",
    "∂": r"\partial",
    "∆": r"\Delta",
    "☉": r"_\odot",
    "⊙": r"_\odot",
    "⊕": r"_\oplus",
    "ℓ": r"\ell",
    "ℏ": r"\hbar",
    "‰": r"{}^0\!/\!{}_{00}",
    "ς": r"\varsigma",
    "ϑ": r"\vartheta",
    "ϖ": r"\varpi",
}
# LaTeX has no commands for these.
_LATIN_OF_GREEK = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_SUPERSCRIPTS, _SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱ", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₐₑₒₓₕₖₗₘₙₚₛₜ"
_RUN_OR_CHARACTER = re.compile(f"[{_SUPERSCRIPTS}]+|[{_SUBSCRIPTS}]+|.")


def safe_maths(label: str | None) -> str | None:
    r"""The label if it is plain mathematics that cannot break a document, else None.

    >>> safe_maths(r"\Omega_{\rm m} h^2"), safe_maths(r"\input{secret}"), safe_maths("a_b_c")
    ('\\Omega_{\\rm m} h^2', None, None)
    """
    if not label or len(label) > _MAX_LABEL_LENGTH or not (label.isascii() and label.isprintable()):
        return None
    if not set(_COMMAND.findall(label)) <= _SAFE_COMMANDS or _COMMAND_WITHOUT_ARGUMENT.search(label):
        return None
    syntax = _COMMAND.sub("x", label).replace(" ", "")  # A command counts as one symbol.
    if not _has_balanced_braces(syntax) or _FORBIDDEN_SYNTAX.search(syntax) or _has_double_script(syntax):
        return None
    return label


def _has_balanced_braces(text: str) -> bool:
    depth = 0
    for char in text:
        if char == "{":
            depth += 1
        elif char == "}":
            depth -= 1
        if depth < 0:
            return False
    return depth == 0


def _has_double_script(text: str) -> bool:
    """TeX refuses two subscripts, or two superscripts, on one symbol; inside any number of braces."""
    while not _DOUBLE_SCRIPT.search(text):
        text, groups = _INNERMOST_GROUP.subn("x", text)
        if not groups:
            return False
    return True


def display_name(name: str, axis: AxisSpec) -> str:
    """A parameter's name with its space and unit, such as ``log(rate / (kg/s))``."""
    if axis.space == "linear":
        return name + unit_suffix(axis)
    return f"{axis.space}({name} / ({axis.unit}))" if axis.unit else f"{axis.space}({name})"


def unit_suffix(axis: AxisSpec) -> str:
    """The unit as it follows a name or a label. The numbers of a logarithm have none."""
    return f" [{axis.unit}]" if axis.unit and axis.space == "linear" else ""


def one_line(text: str) -> str:
    """Text without line breaks or control characters."""
    return "".join(char if char.isprintable() else " " for char in text)


def latex_text(text: str) -> str:
    r"""Text that LaTeX prints as it is. Greek letters and signs become commands, other scripts code points.

    >>> print(latex_text("µm s⁻²"))
    $\mu$m s$^{-2}$
    """
    escaped = "".join(map(_latex_piece, _RUN_OR_CHARACTER.findall(one_line(text))))
    return escaped.replace("--", "-{}-")  # Or TeX would join them into a dash.


def latex_unit(unit: str) -> str:
    r"""A unit as text, or as mathematics if it is written in LaTeX, as ``M_{\odot}`` is."""
    maths = safe_maths(unit.strip("$")) if re.search(r"[\\{]", unit) else None
    return rf"$\mathrm{{{maths}}}$" if maths else latex_text(unit)


def _latex_piece(piece: str) -> str:
    """One character, or a run of superscripts or of subscripts."""
    import unicodedata

    if piece.isascii():
        return _ESCAPES.get(piece, piece)
    if piece in _MATHS_OF_SYMBOL:
        return f"${_MATHS_OF_SYMBOL[piece]}$"
    # This turns the micro, ohm and ångström signs into letters, and scripts into ordinary digits.
    plain = unicodedata.normalize("NFKC", piece).replace("−", "-")
    if piece[0] in _SUPERSCRIPTS + _SUBSCRIPTS:
        return f"${'^' if piece[0] in _SUPERSCRIPTS else '_'}{{{plain}}}$"
    if plain != piece:
        return "".join(map(_latex_piece, plain))
    if piece == "Å":
        return r"\AA{}"
    # LaTeX's default font encoding has the letters of Latin-1, apart from eth and thorn.
    if piece.isalpha() and "À" <= piece <= "ÿ" and piece not in "ÐðÞþ":
        return piece
    words = unicodedata.name(piece, "").replace("LAMDA", "LAMBDA").split()
    if words and words[0] == "GREEK":
        command = words[-1].title() if "CAPITAL" in words else words[-1].lower()
        if command in _GREEK_COMMANDS:
            return f"$\\{command}$"
    return _LATIN_OF_GREEK.get(piece, f"U+{ord(piece):04X}")


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore within a word is harmless, and is left."""
    return re.sub(r"[\\`*|<\[\]$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
