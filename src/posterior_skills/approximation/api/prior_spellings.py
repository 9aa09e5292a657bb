"""The names that other libraries give to families and their fields, turned into those of the schema."""

import re
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError

# Kinds are compared in lower case, without spaces, hyphens or underscores.
_KINDS = {
    "uniform": "uniform flat boxuniform",
    "loguniform": "loguniform reciprocal",
    "gaussian": "gaussian normal norm truncatednormal truncnorm multivariatenormal",
    "halfnormal": "halfnormal halfnorm halfgaussian",
    "lognormal": "lognormal lognorm",
    "gamma": "gamma",
    "inverse_gamma": "inversegamma invgamma",
    "exponential": "exponential expon",
    "beta": "beta",
    "cauchy": "cauchy lorentzian",
    "halfcauchy": "halfcauchy",
    "student_t": "studentt student t",
    "laplace": "laplace",
    "discrete": "discrete categorical choice discreteuniform integer",
    "bernoulli": "bernoulli",
    "poisson": "poisson",
    "periodic": "periodic angle circular",
    "von_mises": "vonmises",
}
_KIND_OF = {spelling: kind for kind, spellings in _KINDS.items() for spelling in spellings.split()}
_KIND_FIELDS = ("kind", "type", "family", "dist", "distribution")
_EVERYWHERE = {
    "low": "min minimum lower",
    "high": "max maximum upper",
    "probabilities": "probs p weights",
    "values": "choices categories",
}
_CENTRED = {"location": "loc mu x0", "scale": "sigma gamma"}
_SHAPED = {"shape": "alpha a k concentration"}
# A log-normal's "mean" and "sd" are left out on purpose: some mean the logarithm's by them, and some do not.
_FIELDS = {
    "gaussian": {"mean": "mu loc location", "sd": "sigma std scale", "covariance": "cov"},
    "halfnormal": {"sd": "sigma std scale"},
    "lognormal": {"log_mean": "mu meanlog", "log_sd": "sigma sdlog log_std", "covariance": "cov"},
    "gamma": _SHAPED | {"rate": "beta", "scale": "theta"},
    "inverse_gamma": _SHAPED | {"scale": "beta"},
    "exponential": {"rate": "lambda lam", "scale": "mean"},
    "beta": {"alpha": "a concentration1", "beta": "b concentration0"},
    "cauchy": _CENTRED,
    "halfcauchy": {"scale": "sigma gamma beta"},
    "student_t": _CENTRED | {"df": "nu dof"},
    "laplace": {"location": "loc mu mean", "scale": "b"},
    "bernoulli": {"p": "probability probs"},
    "poisson": {"mean": "mu rate lambda lam"},
    "von_mises": {"mean": "mu loc location", "kappa": "concentration"},
}


def respelt(entry: Any, origin: str) -> Any:
    """An entry with the schema's names. What is not recognised is left for the schema to refuse."""
    if not isinstance(entry, dict):
        return entry
    kind = next((entry[field] for field in _KIND_FIELDS if field in entry), None)
    kind = _KIND_OF.get(re.sub(r"[-_ ]", "", kind.lower()), kind) if isinstance(kind, str) else None
    spellings = _EVERYWHERE | _FIELDS.get(kind or "", {})
    field_of = {spelling: field for field, each in spellings.items() for spelling in [field, *each.split()]}
    field_of |= dict.fromkeys(_KIND_FIELDS, "kind")
    found: JsonObject = {}
    for key, value in entry.items():
        if (field := field_of.get(key, str(key))) in found:
            raise InputError(
                "invalid_prior", f"{origin} gives {field!r} twice, once as {key!r}.", "Give it once."
            )
        found[field] = kind if field == "kind" and kind else value
    return found
