"""How the rows of a table came about and what each weighs, for every CosmoSIS sampler and for bare tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.weights import checked, look_nested
from posterior_skills.posterior.run import Kind
from posterior_skills.stats.weights import are_whole, from_logarithms

_SAMPLERS = {
    Kind.MCMC: "metropolis weighted_metropolis mcmc pymc nuts cobaya",
    Kind.ENSEMBLE: "emcee zeus kombine",
    Kind.NESTED: "multinest polychord nautilus dynesty ultranest nestle nested",
    Kind.GRID: "grid snake",
    Kind.PRIOR: "apriori",
    Kind.INDEPENDENT: "pmc pocomc poco abc",
    Kind.POINTS: "maxlike pmaxlike minuit gridmax bumps fisher star list listppd test latinhypercube",
}
KINDS = {name: kind for kind, names in _SAMPLERS.items() for name in names.split()}
# These append whole sets of draws, of which only the last `nsample` rows count.
APPENDING = ("multinest", "polychord", "pmc")


class Weighting(NamedTuple):
    """Weights, where they come from, and the logarithm of a factor that was taken out of them."""

    description: str = "equal"
    weights: Floats | None = None
    log_scale: float = 0.0


def stated_weights(columns: Mapping[str, Floats], names: Mapping[str, str], sampler: str) -> Weighting:
    """The weights in a table's own columns, which are given by role."""
    roles = [role for role in ("weight", "log_weight") if role in columns]
    if len(roles) == 2 and sampler != "importance":
        _require_agreement(columns["weight"], columns["log_weight"], names)
        roles = ["weight"]
    roles += [role for role in ("old_weight", "old_log_weight") if roles and role in columns]
    if not roles:
        return Weighting()
    description = " × ".join(f"exp({names[role]})" if "log" in role else names[role] for role in roles)
    plain = [checked(columns[role], f"Column {names[role]!r}") for role in roles if "log" not in role]
    if len(roles) == len(plain) == 1:
        return Weighting(description, plain[0])
    with np.errstate(all="ignore"):
        terms = np.array([*map(np.log, plain), *(columns[role] for role in roles if "log" in role)])
        # A row that had no weight gains none, though its new weight is the undefined 0/0.
        total = np.where(np.isneginf(terms).any(axis=0), -np.inf, terms.sum(axis=0))
    return Weighting(description, *from_logarithms(total))


def _require_agreement(weights: Floats, logarithms: Floats, names: Mapping[str, str]) -> None:
    with np.errstate(all="ignore"):
        scaled = weights / np.max(weights, where=np.isfinite(weights), initial=0.0)
        agree = np.allclose(scaled, from_logarithms(logarithms)[0], atol=1e-3, equal_nan=True)
    if not agree:
        message = f"The columns {names['weight']!r} and {names['log_weight']!r} give different weights."
        hint = "Drop one. If they are to be multiplied, rename the earlier one old_weight or old_log_weight."
        raise InputError("ambiguous_weights", message, hint)


def implied_weights(kind: Kind, sampler: str, logpost: Floats | None, loglike: Floats | None) -> Weighting:
    """The weights of rows that have no column of them. `loglike` may be the difference of post and prior."""
    if kind is Kind.GRID and logpost is not None:
        return Weighting("exp(post)", *from_logarithms(logpost))
    if kind is Kind.PRIOR and loglike is not None:
        return Weighting("exp(post − prior)", *from_logarithms(loglike))
    if kind in (Kind.GRID, Kind.PRIOR, Kind.NESTED) or sampler in ("importance", "pmc", "pocomc", "poco"):
        needed = {Kind.GRID: "post", Kind.PRIOR: "post and prior, or like"}.get(kind, "weight or log_weight")
        message = f"The rows of the {sampler} sampler cannot be weighted without the column {needed}."
        raise InputError("no_weights", message, "Keep that column in the table, or give the weights.")
    return Weighting()


def kind_of_weighted(
    columns: Mapping[str, Floats], weights: Floats, height: Floats | None, sampler: str
) -> Kind:
    """The kind of rows whose sampler does not say. Importance sampling keeps the kind of its input."""
    if "old_log_weight" in columns or "birth" in columns:
        return Kind.NESTED
    if sampler == "importance" or "old_weight" in columns:
        earlier = columns.get("old_weight", columns.get("weight") if "log_weight" in columns else None)
        return Kind.MCMC if earlier is None or are_whole(earlier) else Kind.NESTED
    if are_whole(weights) and "log_weight" not in columns:
        return Kind.MCMC
    return Kind.NESTED if look_nested(weights, height) else Kind.INDEPENDENT
