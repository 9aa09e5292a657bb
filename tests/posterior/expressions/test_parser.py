"""The language: what a text means, and that any text gives a value or an error that names the place."""

import math
import operator
import random
import re

import numpy as np
import pytest
from scipy import special, stats

from posterior_skills import AxisSpec, SamplePosterior, SkillError
from posterior_skills.posterior.expressions.functions import CALLABLE_NAMES
from posterior_skills.posterior.expressions.parser import MAX_DEPTH, MAX_LENGTH, parse
from posterior_skills.posterior.expressions.scope import NameScope, values_in
from posterior_skills.posterior.expressions.terms import Formula
from posterior_skills.posterior.provenance import Provenance

NAN, INF = math.nan, math.inf


def value(text, columns, axes=(), format="table"):
    """The expression in one draw, whose axes have the values in `columns`."""
    declared = {axis.name: axis for axis in axes}
    posterior = SamplePosterior(
        tuple(declared.get(name, AxisSpec(name)) for name in columns),
        np.array([list(columns.values())], dtype=float),
        provenance=Provenance(receipts=({"operation": "read", "format": format},)),
    )
    return values_in(posterior, Formula(parse(text, NameScope(posterior)).terms))[:, 0].squeeze().tolist()


def refusal(*arguments, **keywords):
    with pytest.raises(SkillError) as caught:
        value(*arguments, **keywords)
    return caught.value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b*4 - 6/b", 12),
        ("-a^2 + 2^b^2 + a**-1", 508.5),
        ("a - b - 4 + 12/a/b", -3),
        ("a--b", 5),
        ("7 % b + 1e1 + .5 + 2.", 13.5),
        ("1 < a < b <= 3", 1),
        ("1 < b < a", 0),
        ("a<-1 or not b > 5 and a == 2", 1),
        ("(a > 1) & ~(b > 1) | !(a != 2)", 1),
        ("a > 1 && b > 5", 0),
        ("a × b − 1 ≥ 5", 1),
        ("10*(a > 1) + (b > 5)", 10),
        ("0 if a > b else -inf", -INF),
        ("where(a < b, 7, log(-1))", 7),
        ("ln(e) + log(8, a) + log10(100) + np.sqrt(4) + cos(np.pi) + EXP(0)", 8),
        ("max(a, b, 1) + min(a, b) + hypot(b, 4) + pow(a, b) + clip(a, 0, 1)", 19),
        ("wrap(350*a, 360)", -20),
        ("erf(a) + lgamma(b) + expit(logit(0.25))", special.erf(2) + math.log(2) + 0.25),
        ("normal_logpdf(a, 1, b)", stats.norm.logpdf(2, 1, 3)),
        ("lognormal_logpdf(a, 1, b)", stats.lognorm.logpdf(2, 3, scale=math.e)),
        ("uniform_logpdf(a, 0, 4)", -math.log(4)),
        ("uniform_logpdf(a, b, 4)", -INF),
        ("a/0", INF),
        ("9^9^9^9 * a", INF),
        ("(-a)^0.5", NAN),
        ("sqrt(-a) > 0", NAN),
        ("not sqrt(-a) > 0", NAN),
        ("a < 0 and sqrt(-a) > 0", 0),
        ("a > 0 or sqrt(-a) > 0", 1),
    ],
)
def test_operators_and_functions(text, expected):
    assert value(text, {"a": 2, "b": 3}) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("theta[St. Paul's] - theta['Choate']", ["theta[St. Paul's]", "theta[Choate]"]),
        ("theta.1-theta[2]", ["theta[1]", "theta.2"]),
        ("Z[1, 2] - Z[2][1]", ["Z.1.2", "Z[2,1]"]),
        ("sfh--tau-av", ["sfh--tau", "dust--av"]),
        ("SFH--TAU - dust--tau", ["sfh--tau", "dust--tau"]),
        ("[Fe/H] - E(B-V)", ["[Fe/H]", "E(B-V)"]),
        ("mass ratio - (Intercept)", ["mass ratio", "(Intercept)"]),
        ("M* - M", ["M*", "M"]),
        ("e - pi", ["orbit--e", "pi"]),
        ("lambda - gamma", ["lambda", "gamma"]),
        ("σ8 - sigma.y", ["σ8", "sigma.y"]),
        ("`0` - 'not' + 0", ["0", "not"]),
        ('`a``b` - "c\'d"', ["a`b", "c'd"]),
    ],
)
def test_names_are_found_as_they_are_written(text, names):
    assert value(text, dict(zip(names, (7, 2), strict=True))) == 5


def test_any_name_can_be_quoted():
    rng = random.Random(0)
    for _ in range(300):
        name = "".join(rng.choices("ab1 *+-^()[],.`'\"=<\\σ", k=rng.randint(1, 6))) + "z"
        for quote in "`'\"":
            assert value(f"2*{quote}{name.replace(quote, 2 * quote)}{quote}", {name: 4, "a": 5}) == 8


def test_a_star_ends_a_derived_name_only_where_it_can_be_nothing_else():
    columns = {"s": 3, "m": 8}
    starred = {"axes": [AxisSpec(name, derived=True) for name in columns], "format": "getdist"}
    for text, expected in {"s* * m*/2": 12, "s***2": 9, "s**2": 9, "s*m": 24, "m* - 1": 7, "m*>5": 1}.items():
        assert value(text, columns, **starred) == expected
    for text in ("m*-1", "s**sqrt(m*/2)"):
        assert "star" in refusal(text, columns, **starred).message
    assert value("m*-1", columns) == -8


@pytest.mark.parametrize(
    ("text", "names", "code"),
    [
        ("g-r", ["g", "r", "g-r"], "ambiguous_parameter"),
        ("log(M)", ["M", "log(M)"], "ambiguous_parameter"),
        ("tau", ["a--tau", "b--tau"], "ambiguous_parameter"),
        ("H0", ["h0"], "missing_parameter"),
        ("sigma", ["sigma_8"], "missing_parameter"),
        ("`pi`", ["a"], "missing_parameter"),
        ("logprior", ["a"], "missing_parameter"),
        ("a - mean(a)", ["a"], "invalid_expression"),
        ("a and a > 0", ["a"], "invalid_expression"),
        ("u + v", ["u[0]", "u[1]", "v[1]", "v[2]"], "invalid_expression"),
    ],
)
def test_what_could_mean_something_else_is_refused(text, names, code):
    assert refusal(text, dict.fromkeys(names, 2)).code == code


def test_vectors_go_element_by_element():
    columns = {"t[0]": 2, "t[1]": 4, "t[2]": 9, "Z[1,1]": 5, "Z[1,2]": 6, "Z[2,1]": 7}
    assert value("t - mean(t)", columns) == [-3, -1, 4]
    assert value("max(t, 3)", columns) == [3, 4, 9]
    assert value("sd(t)^2 + median(t) + sum(Z[1,:]) + prod(Z[*,1])", columns) == pytest.approx(63)
    assert value("any(t > 8) and not all(t > 2)", columns) == 1


def test_units_and_angles_are_not_mixed_up():
    axes = [AxisSpec("d", "km"), AxisSpec("h", "m"), AxisSpec("p", period=360), AxisSpec("q", period=360)]
    columns = {"d": 2, "h": 500, "p": 30, "q": 350}
    for text in ("d + h", "d > h + 1", "sin(p)", "cos(2*p - 10)"):
        assert refusal(text, columns, axes).code == "unit_mismatch"
    for text, expected in {
        "d + h/1000": 2.5,
        "sin(radians(p))": 0.5,
        "sin(p*pi/180)": 0.5,
        "p - q": 40,
    }.items():
        assert value(text, columns, axes) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "character"),
    [
        ("", 1),
        ("a +", 4),
        ("2a", 2),
        ("(a + 1", 7),
        ("a = 1", 3),
        ("a + bogus", 5),
        ("1 + sqrt(a, a)", 5),
        ("`a", 1),
        ("__import__('os').getpid()", 1),
        ("a.__class__", 1),
        ("[a for a in a]", 1),
        ("lambda: 1", 1),
        ("a; a", 2),
    ],
)
def test_an_error_points_at_its_place(text, character):
    assert f"at character {character}:" in refusal(text, {"a": 2}).message


def test_size_and_depth_are_limited():
    assert value("+".join("a" * (MAX_LENGTH // 2)), {"a": 2}) == MAX_LENGTH
    assert value("(" * (MAX_DEPTH - 1) + "a" + ")" * (MAX_DEPTH - 1), {"a": 2}) == 2
    for text in ("a" * (MAX_LENGTH + 1), "(" * 3000, "-" * 3000, "a^" * 1500, "abs(" * 900, "not " * 900):
        assert refusal(text, {"a": 2}).code == "too_large"
    assert refusal("+".join("t" * 500), {f"t[{index}]": 2 for index in range(100)}).code == "too_large"


def random_tree(rng, depth):
    """A text that Python's rules of precedence give a value, and that value; with how tightly it binds."""
    if not depth or rng.random() < 0.2:
        return (*rng.choice([("a", 1.5), ("b", -0.75), ("2", 2.0), ("0.5", 0.5)]), 9)
    symbol, binding, apply = rng.choice(
        [
            *[
                ("+", 1, operator.add),
                ("-", 1, operator.sub),
                ("*", 2, operator.mul),
                ("/", 2, operator.truediv),
            ],
            *[
                ("^", 4, operator.pow),
                ("**", 4, operator.pow),
                ("neg", 3, operator.neg),
                ("tanh", 9, np.tanh),
            ],
        ]
    )

    def part(least):
        text, number, own = random_tree(rng, depth - 1)
        return text if own >= least else f"({text})", np.float64(number)

    if symbol in ("neg", "tanh"):
        text, number = part(3)
        return f"-{text}" if symbol == "neg" else f"tanh({text})", apply(number), binding
    (left, x), (right, y) = (part(5), part(3)) if binding == 4 else (part(binding), part(binding + 1))
    return f"{left}{rng.choice(['', ' '])}{symbol}{right}", apply(x, y), binding


def test_a_random_formula_has_the_value_of_its_tree():
    rng = random.Random(0)
    for _ in range(1000):
        with np.errstate(all="ignore"):
            text, expected, _ = random_tree(rng, 4)
        assert value(text, {"a": 1.5, "b": -0.75}) == pytest.approx(expected, nan_ok=True), text


def test_any_text_gives_a_value_or_a_clean_error():
    rng, outcomes = random.Random(0), []
    columns = {"a": 2, "s--b": NAN, "t[0]": 0, "t[1]": INF, "M*": 3, "g-r": 4, "p": 5}
    atoms = [*columns, "b", "t", "t[*]", "1", "0", "1e999", "pi", "nan", "post", "(a>1)"]
    joints = [*"+-*/^%<>,&", "**", "==", " and ", " or ", " if ", " else "]
    noise = [
        *"()[]`'\".!~=\\\0\n ²٣\ud800",
        "not ",
        "--",
        *(f"{name}(" for name in list(CALLABLE_NAMES)[::3]),
    ]
    for _ in range(6000):
        pieces = [rng.choice(joints if index % 2 else atoms) for index in range(rng.choice([1, 3, 5, 7]))]
        if rng.random() < 0.5:
            pieces = [rng.choice(list(CALLABLE_NAMES)), "(", *pieces, ")"]
        for _ in range(rng.choice([0, 0, 1, 3])):
            pieces.insert(rng.randrange(len(pieces) + 1), rng.choice(noise))
        text = "".join(pieces)
        try:
            outcomes.append(
                np.asarray(value(text, columns, [AxisSpec("p", "deg", period=360)])).dtype == float
            )
        except SkillError as error:
            outcomes.append(
                error.hint and re.search(r"at character \d+: .*<here>", error.message) and "refused"
            )
        assert outcomes[-1], text
    assert min(outcomes.count(True), outcomes.count("refused")) > 1000
