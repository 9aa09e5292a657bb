"""Users' names and labels in LaTeX and Markdown, where they must stay text."""

import re
from itertools import accumulate

_GREEK = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi varpi rho "
    "varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon "
    "Phi Psi Omega"
)
_MATHS = (
    "rm it bf cal mathrm mathit mathbf mathcal mathsf log ln exp sin cos tan max min sqrt frac hat "
    "bar tilde dot "
    "vec overline langle rangle times cdot pm odot oplus star ast circ prime ell infty partial sum "
    "perp parallel "
    "dagger hbar"
)
_COMMANDS = frozenset(f"{_GREEK} {_MATHS}".split()) | set(",;! _{}%|")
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


def safe_maths(label: str | None) -> str | None:
    r"""The label if it is plain mathematics that cannot break a document, else None.

    >>> safe_maths(r"\Omega_{\rm m} h^2"), safe_maths(r"\input{secret}"), safe_maths("a_b_c")
    ('\\Omega_{\\rm m} h^2', None, None)
    """
    if not label or len(label) > 200 or not (label.isascii() and label.isprintable()):
        return None
    if not set(re.findall(r"\\([A-Za-z]+|.?)", label)) <= _COMMANDS:
        return None
    bare = re.sub(r"\\([A-Za-z]+|.)", "x", label).replace(" ", "")
    depths = list(accumulate(((char == "{") - (char == "}") for char in bare), initial=0))
    if min(depths) < 0 or depths[-1] or re.search(r"[$%#&]|\^\^|[_^]([_^}]|$)", bare):
        return None
    while True:  # TeX refuses two subscripts, or two superscripts, in a row at any depth.
        if re.search(r"([_^])[^{}]([_^][^{}])?\1", bare):
            return None
        bare, groups = re.subn(r"\{[^{}]*\}", "x", bare)
        if not groups:
            return (
                label
                if not re.search(r"\\(sqrt|frac|hat|bar|tilde|dot|vec|overline|math\w+)\s*([}_^]|$)", label)
                else None
            )


def one_line(text: str) -> str:
    """Text without line breaks or control characters."""
    return "".join(char if char.isprintable() else " " for char in text)


def latex_text(text: str) -> str:
    """Text that LaTeX prints as it is. Greek letters become commands, and other scripts code points."""
    return "".join(_ESCAPES.get(char) or _latex_character(char) for char in one_line(text)).replace(
        "--", "-{}-"
    )


def _latex_character(char: str) -> str:
    import unicodedata

    if char.isascii() or (char.isalpha() and "À" <= char <= "ÿ" and char not in "ÐðÞþ"):
        return char
    words = unicodedata.name(char, "").replace("LAMDA", "LAMBDA").split()
    name = "" if words[:1] != ["GREEK"] else words[-1].title() if "CAPITAL" in words else words[-1].lower()
    return f"$\\{name}$" if name in _GREEK.split() else f"U+{ord(char):04X}"


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore within a word is harmless, and is left."""
    return re.sub(r"[\\`*|<\[\]$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
