"""Every operator and function that an expression can apply.

All values are floats. A condition is 1 or 0, or NaN where a missing value leaves it undecided.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI


class Function(NamedTuple):
    """What to call, and the least and the most arguments. One with no most also works across a vector."""

    apply: Callable[..., Any]
    least: int = 1
    most: int | None = 1


def _comparison(compare: Callable[[Floats, Floats], Any]) -> Function:
    return Function(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b)), 2, 2)


def _and(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _or(a: Floats, b: Floats) -> Floats:
    return 1 - _and(1 - a, 1 - b)


def _where(condition: Floats, if_true: Floats, if_false: Floats) -> Floats:
    return np.where(condition == 1, if_true, np.where(condition == 0, if_false, np.nan))


def _across(combine: Callable[[Any, Any], Any]) -> Function:
    return Function(lambda *values: functools.reduce(combine, values), 1, None)


def _statistic(statistic: Callable[..., Any]) -> Function:
    return Function(lambda *values: statistic(np.broadcast_arrays(*values), axis=0), 1, None)


def _sample_std(values: Floats, axis: int) -> Floats:
    squares = np.square(values - np.mean(values, axis)).sum(axis)
    return np.asarray(np.sqrt(squares / (len(values) - 1)))


def _special(name: str) -> Function:
    def apply(x: Floats) -> Floats:
        from scipy import special

        return np.asarray(getattr(special, name)(x))

    return Function(apply)


def _log(x: Floats, base: Floats | None = None) -> Floats:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _wrap(x: Floats, period: Floats) -> Floats:
    return (x + period / 2) % period - period / 2


def _normal_logpdf(x: Any, mean: Any, std: Any) -> Any:
    return -(((x - mean) / std) ** 2) / 2 - np.log(std) - HALF_LOG_TWO_PI


def _lognormal_logpdf(x: Floats, mean: Floats, std: Floats) -> Floats:
    return np.where(x <= 0, -np.inf, _normal_logpdf(np.log(x), mean, std) - np.log(x))


def _uniform_logpdf(x: Floats, low: Floats, high: Floats) -> Floats:
    return np.where(np.isnan(x), np.nan, np.where((x >= low) & (x <= high), -np.log(high - low), -np.inf))


COMPARISONS = {
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
}
LOGIC = {
    "and": Function(_and, 2, 2),
    "or": Function(_or, 2, 2),
    "not": Function(lambda a: 1 - a),
    "all": _across(_and),
    "any": _across(_or),
}
_ARITHMETIC = {
    "+": Function(operator.add, 2, 2),
    "-": Function(operator.sub, 2, 2),
    "*": Function(operator.mul, 2, 2),
    "/": Function(operator.truediv, 2, 2),
    "%": Function(operator.mod, 2, 2),
    "^": Function(operator.pow, 2, 2),
    "negative": Function(operator.neg),
}
_AS_IN_NUMPY = """
    abs sign sqrt cbrt exp expm1 log10 log2 log1p floor ceil round sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arccosh arctanh degrees radians
"""
_NAMED = {
    **{name: Function(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{name: _special(name) for name in ("erf", "erfc", "gamma", "gammaln")},
    "square": Function(lambda x: x * x),
    "log": Function(_log, 1, 2),
    "logit": Function(lambda p: np.log(p) - np.log1p(-p)),
    "expit": Function(lambda x: np.exp(-np.logaddexp(0, -x))),
    "arctan2": Function(np.arctan2, 2, 2),
    "wrap": Function(_wrap, 2, 2),
    "clip": Function(lambda x, low, high: np.minimum(np.maximum(x, low), high), 3, 3),
    "where": Function(_where, 3, 3),
    "min": _across(np.minimum),
    "max": _across(np.maximum),
    "sum": _across(operator.add),
    "prod": _across(operator.mul),
    "hypot": _across(np.hypot),
    "logsumexp": _across(np.logaddexp),
    "mean": Function(lambda *values: sum(values) / len(values), 1, None),
    "median": _statistic(np.median),
    "sd": _statistic(_sample_std),
    "normal_logpdf": Function(_normal_logpdf, 3, 3),
    "lognormal_logpdf": Function(_lognormal_logpdf, 3, 3),
    "uniform_logpdf": Function(_uniform_logpdf, 3, 3),
}
FUNCTIONS = COMPARISONS | LOGIC | _ARITHMETIC | _NAMED

# What may stand before a bracket, with the spellings of C, R, Stan, NumPy and SciPy.
CALLABLE_NAMES = {name: name for name in (*_NAMED, "all", "any")} | {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **dict.fromkeys(("inv_logit", "sigmoid", "logistic"), "expit"),
    **dict.fromkeys(("normal_lpdf", "norm.logpdf"), "normal_logpdf"),
    **dict.fromkeys(("pow", "power"), "^"),
    **dict.fromkeys(("logaddexp", "log_sum_exp"), "logsumexp"),
    "ln": "log",
    "fabs": "abs",
    "mod": "%",
    "minimum": "min",
    "maximum": "max",
    "ifelse": "where",
    "lgamma": "gammaln",
    "deg2rad": "radians",
    "rad2deg": "degrees",
    "lognormal_lpdf": "lognormal_logpdf",
    "uniform_lpdf": "uniform_logpdf",
}
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf, "Inf": math.inf, "nan": math.nan}
