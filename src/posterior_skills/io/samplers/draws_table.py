"""A table of draws whose columns have been identified, and the samplers that such a table may name."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.io.samplers.roles import Role
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.origin import Sampling

_SAMPLERS = {
    Sampling.MCMC: "metropolis weighted_metropolis mcmc pymc nuts cobaya",
    Sampling.ENSEMBLE: "emcee zeus kombine",
    Sampling.NESTED: "multinest polychord nautilus dynesty ultranest nestle nested",
    Sampling.GRID: "grid snake",
    Sampling.PRIOR: "apriori",
    Sampling.INDEPENDENT: "pmc pocomc poco abc",
    Sampling.POINTS: "maxlike pmaxlike minuit gridmax bumps fisher star list listppd test latinhypercube",
}
SAMPLINGS = {name: sampling for sampling, names in _SAMPLERS.items() for name in names.split()}
# These append whole sets of draws, of which only the last `nsample` rows count.
APPENDING_SAMPLERS = ("multinest", "polychord", "pmc")


class LogDensities(NamedTuple):
    """Of each row, where the table has them or they follow from what it has."""

    posterior: Floats | None
    likelihood: Floats | None


class DrawsTable(NamedTuple):
    """A table, what its metadata says, the column that fills each role, and those that are parameters."""

    table: Table
    settings: JsonObject
    roles: dict[Role, str]
    parameters: list[str]

    @property
    def sampler(self) -> str:
        """The sampler as the metadata names it."""
        return str(self.settings.get("sampler", "unknown"))

    def column(self, role: Role) -> Floats | None:
        """A copy of the numbers that fill a role, if any do."""
        return np.array(self.table.numbers(self.roles[role])) if role in self.roles else None

    def log_densities(self) -> LogDensities:
        """Any two of the log posterior, likelihood and prior give the third."""
        post, like, prior = (
            self.column(Role.LOG_POSTERIOR),
            self.column(Role.LOG_LIKELIHOOD),
            self.column(Role.LOG_PRIOR),
        )
        if post is None and (negated := self.column(Role.MINUS_LOG_POSTERIOR)) is not None:
            post = -negated
        if self.sampler == "importance" and post is not None:
            return LogDensities(post, None)  # The other two may be copies from the original chain.
        has_only_like = (
            self.roles.get(Role.LOG_LIKELIHOOD, "").lower() == "like" and prior is None and post is None
        )
        if has_only_like and SAMPLINGS.get(self.sampler) not in (Sampling.NESTED, Sampling.PRIOR):
            return LogDensities(like, None)  # Older CosmoSIS files call the posterior "like".
        with np.errstate(invalid="ignore", over="ignore"):
            if post is None and like is not None and prior is not None:
                post = like + prior
            elif like is None and post is not None and prior is not None:
                like = np.where(np.isneginf(post), -np.inf, post - prior)
        return LogDensities(post, like)
