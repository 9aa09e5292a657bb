"""A run from a table, be it a CosmoSIS file, a plain file or a table in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers import samplers
from posterior_skills.io.samplers.doubts import with_doubts
from posterior_skills.io.samplers.lattice import find_lattice
from posterior_skills.io.samplers.merge import ScaledRun
from posterior_skills.io.samplers.names import with_cosmosis_names
from posterior_skills.io.samplers.roles import (
    default_parameters,
    doubtful_roles,
    find_roles,
    numbers_as_text,
)
from posterior_skills.io.samplers.samplers import Weighting
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.samplers.sides import axis
from posterior_skills.io.samplers.weights import checked
from posterior_skills.io.tables.arrays import as_table
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.axes import AxisSpec, require_distinct
from posterior_skills.posterior.run import Kind, SamplerRun
from posterior_skills.stats.weights import from_logarithms

_LABELS = ("chain", "walker", "divergent", "warmup", "other")  # roles that may hold text


def run_from_table(
    table: Any,
    *,
    posterior_key: str | None = "post",
    parameter_keys: Sequence[str] | None = None,
    parameter_prefix: str = "--",
    weights: Any = None,
    logprior_key: str | None = "prior",
    loglike_key: str | None = None,
) -> SamplerRun:
    """Read a table of draws, with the weights that its sampler calls for.

    Parameters
    ----------
    table
        An Astropy table, a DataFrame, a structured array or a dict of arrays. Its ``meta`` (a DataFrame's
        ``attrs``) may give ``sampler``, ``n_varied``, ``walkers``, ``nsample``, ``log_z`` and ``bounds``.
    posterior_key, logprior_key, loglike_key
        The columns of logarithms. With the defaults, the usual names are tried, and none need be there.
    parameter_keys
        Parameters beside the columns that hold `parameter_prefix`, which the run always has. If no column
        holds it, these are all the parameters, by default every column of numbers that is not bookkeeping.
    weights
        A column's name, or one weight for each row, in place of the table's own.

    Examples
    --------
    >>> run = run_from_table({"sfh--tau": [1.0, 2.0, 3.0], "post": [-1.0, 0.0, -1.0]})
    >>> run.kind.value, run.weighting
    ('grid', 'exp(post)')
    """
    source = as_table(table)
    settings = settings_of(source.meta)
    if settings.keys() >= {"sampler", "n_varied"}:
        source = with_cosmosis_names(source)
    keys = {"post": posterior_key, "prior": logprior_key, "like": loglike_key}
    named = {role: source.find(key) for role, key in keys.items() if key not in (None, role) and key}
    if isinstance(weights, str):
        name = source.find(weights)
        named[
            "log_weight"
            if "log_weight" in find_roles(Table({name: source.columns[name]}), {}, [])
            else "weight"
        ] = name
    elif weights is not None:
        given = to_floats(weights, "weights")
        require_shape(given, (len(source),), "weights", "Give one weight for each row of the table.")
        named["weight"] = "the given weights"
        source = replace(source, columns=source.columns | {named["weight"]: checked(given, "weights")})
    if isinstance(parameter_keys, str):
        parameter_keys = [parameter_keys]
    chosen = None if parameter_keys is None else [source.find(key) for key in parameter_keys]
    roles = find_roles(source, named, chosen or [])
    everything = default_parameters(source, roles, parameter_prefix)
    if weights is not None:
        roles = {role: name for role, name in roles.items() if "weight" not in role or role in named}
    draft = _Draft(source, settings, roles, [*source.notices, *_kept_notices(source.meta)])
    draft.notices += doubtful_roles(roles, named) + numbers_as_text(source, roles)
    if chosen and parameter_prefix and any(parameter_prefix in name for name in everything):
        chosen = everything = list(dict.fromkeys(everything + chosen))
    run = draft.run(everything if chosen is None else chosen, everything)
    # Only CosmoSIS's own name for it, or the caller, vouches that a log prior is normalised.
    vouched = roles.get("prior", "").lower() == "prior" or not named.keys().isdisjoint(("prior", "like"))
    return with_doubts(replace(run, normalised=run.normalised and vouched))


def _kept_notices(meta: Mapping[str, Any]) -> list[Notice]:
    kept = meta.get("notices")
    entries = kept if isinstance(kept, list) else []
    return [
        Notice(*map(str, entry)) for entry in entries if isinstance(entry, list | tuple) and len(entry) == 3
    ]


@dataclass
class _Draft:
    """A table on its way to becoming a run."""

    table: Table
    settings: JsonObject
    roles: dict[str, str]
    notices: list[Notice]
    columns: dict[str, Floats] = field(default_factory=dict)

    @property
    def sampler(self) -> str:
        return str(self.settings.get("sampler", "unknown"))

    def run(self, names: list[str], everything: list[str]) -> SamplerRun:
        """The run over the parameters `names`, where the table has `everything`."""
        if not len(self.table):
            raise InputError("no_rows", "The table has no rows.", "Give a table with one row for each draw.")
        if not names:
            message = f"The table has no parameters among its columns, {listing(self.table.columns)}."
            raise InputError("no_parameters", message, "Give at least one column of numbers as a parameter.")
        warmup_rows = self._keep_counted_rows(everything)
        roles = {role: name for role, name in self.roles.items() if role not in _LABELS}
        self.columns = {role: np.array(self.table.numbers(name)) for role, name in roles.items()}
        logpost, loglike, logprior = self._logarithms()
        values = self.table.matrix(names)
        kind, weighting, sampled = self._weigh(values, names, everything, logpost, loglike)
        chain = self._chain(kind)
        if kind is Kind.ENSEMBLE and chain is None:
            kind = Kind.MCMC
        axes = tuple(self._axis(name, name in everything and name not in sampled) for name in names)
        require_distinct(axes, "Name each parameter once.")
        is_whole = set(sampled) <= set(names) and self.sampler != "importance"
        has_evidence = self.sampler != "importance" and "log_z" in self.settings
        return ScaledRun(
            format="cosmosis" if self.settings.keys() >= {"sampler", "n_varied"} else "table",
            sampler=self.sampler,
            kind=kind,
            weighting=weighting.description,
            axes=axes,
            values=values,
            weights=weighting.weights,
            log_scale=weighting.log_scale,
            chain=chain,
            logpost=logpost,
            loglike=loglike,
            logprior=logprior,
            normalised=is_whole
            and logpost is not None
            and loglike is not None
            and "volume" not in weighting[0],
            log_z=self.settings["log_z"] if has_evidence else None,
            log_z_error=self.settings.get("log_z_error") if has_evidence else None,
            warmed_up=warmup_rows > 0,
            warmup_rows=warmup_rows,
            divergences=int(self._flags("divergent").sum()) if "divergent" in self.roles else None,
            notices=tuple(self.notices),
        )

    def _say(self, code: str, message: str, hint: str) -> None:
        self.notices.append(Notice(code, message, hint))

    def _flags(self, role: str) -> np.ndarray[Any, Any]:
        column = self.table.columns[self.roles[role]]
        return (
            column > 0
            if column.dtype.kind == "f"
            else np.isin(np.char.lower(column.astype(str)), ("true", "t"))
        )

    def _keep_counted_rows(self, parameters: list[str]) -> int:
        """Leave out the rows that the sampler does not count, and say how many of them were warm-up."""
        count, walkers = len(self.table), self.settings.get("walkers")
        cells = self.settings.get("nsample_dimension", 0) ** min(self.settings.get("n_varied", 1), 64)
        if self.settings.get("complete") is False or (self.sampler == "grid" and count < cells):
            self._say("unfinished_run", "The sampler had not finished.", "Let it finish, and run again.")
        if self.sampler in samplers.APPENDING and self.settings.get("nsample"):
            self.table = self.table.rows(slice(-self.settings["nsample"], None))
        elif self.sampler == "fisher":
            self.table, self.roles = self._fisher_centre(parameters), {}
        elif samplers.KINDS.get(self.sampler, Kind.ENSEMBLE) is Kind.ENSEMBLE and walkers and count > walkers:
            if count % walkers and "walker" not in self.roles:
                self.table = self.table.rows(slice(count - count % walkers))
                message = f"The last step has {count % walkers} of its {walkers} walkers, and was left out."
                self._say("partial_step", message, "If the sampler is still running, run again when it ends.")
        elif "warmup" in self.roles:
            self.table = self.table.rows(~self._flags("warmup"))
            return count - len(self.table)
        return 0

    def _fisher_centre(self, parameters: list[str]) -> Table:
        """Its rows are a matrix, not points. The header gives the point where that was computed."""
        count = self.settings.get("n_varied", len(parameters))
        centre = [self.settings.get(f"mu_{index}", np.nan) for index in range(len(parameters))]
        if np.isnan(centre[:count]).any():
            hint = "Invert the matrix, and give it as the covariance of a Gaussian posterior document."
            raise InputError("not_a_sample", "The table holds a Fisher matrix, and not its centre.", hint)
        columns = {name: np.array([np.nan]) for name in self.table.columns}
        return Table(columns | {name: np.array([x]) for name, x in zip(parameters, centre, strict=True)})

    def _logarithms(self) -> tuple[Floats | None, Floats | None, Floats | None]:
        """The log posterior, likelihood and prior, of which any two give the third."""
        post, like, prior = (self.columns.get(role) for role in ("post", "like", "prior"))
        if post is None and "minuspost" in self.columns:
            post = -self.columns["minuspost"]
        if self.sampler == "importance" and post is not None:
            return post, None, None  # The other two may be copies from the original chain.
        is_posterior = self.roles.get("like", "").lower() == "like" and prior is None and post is None
        if is_posterior and samplers.KINDS.get(self.sampler) not in (Kind.NESTED, Kind.PRIOR):
            return like, None, None  # Older CosmoSIS files call the posterior "like".
        with np.errstate(invalid="ignore", over="ignore"):
            if post is None and like is not None and prior is not None:
                post = like + prior
            elif like is None and post is not None and prior is not None:
                like = np.where(np.isneginf(post), -np.inf, post - prior)
            elif prior is None and post is not None and like is not None:
                prior = post - like
        return post, like, prior

    def _weigh(
        self,
        values: Floats,
        names: list[str],
        everything: list[str],
        post: Floats | None,
        like: Floats | None,
    ) -> tuple[Kind, Weighting, list[str]]:
        """The kind of run, its weights, and the parameters that were sampled rather than derived."""
        sampled = everything[: self.settings.get("n_varied") or None]
        weighting = samplers.stated_weights(self.columns, self.roles, self.sampler)
        kind = samplers.KINDS.get(self.sampler)
        if kind is None and self.sampler not in ("unknown", "importance"):
            message = f"The sampler {self.sampler!r} is not known, so its rows were judged by their columns."
            self._say("unknown_sampler", message, "Check the weighting that the result states.")
        if kind is None and ("walker" in self.roles or self.settings.get("walkers")):
            kind = Kind.ENSEMBLE
        elif kind is None and "chain" in self.roles:
            kind = Kind.MCMC
        if weighting.weights is not None:
            height = post if like is None else like
            kind = kind or samplers.kind_of_weighted(self.columns, weighting.weights, height, self.sampler)
            return kind, weighting, sampled
        if kind is None and (post is not None or like is not None) and self.sampler != "importance":
            spanning = sampled if set(names) <= set(everything) else names
            if lattice := find_lattice(values if spanning == names else self.table.matrix(spanning)):
                weighting = self._cells(like if post is None else post, lattice.log_volumes)  # type: ignore[arg-type]
                return Kind.GRID, weighting, [spanning[index] for index in lattice.axes]
        kind = kind or (Kind.NESTED if "birth" in self.roles else Kind.MCMC)
        return (
            kind,
            samplers.implied_weights(kind, self.sampler, like if post is None else post, like),
            sampled,
        )

    def _cells(self, heights: Floats, log_volumes: Floats | None) -> Weighting:
        description = f"exp({self.roles.get('post') or self.roles.get('like') or 'post'})"
        if log_volumes is None:
            return Weighting(description, *from_logarithms(heights))
        message = "The grid is not evenly spaced, so each row was weighted by the volume of its cell too."
        self._say("uneven_grid", message, "For a prior that is flat in a logarithm, tabulate the logarithm.")
        return Weighting(f"{description} × cell volume", *from_logarithms(heights + log_volumes))

    def _chain(self, kind: Kind) -> Integers | None:
        if kind not in (Kind.MCMC, Kind.ENSEMBLE):
            return None
        if name := self.roles.get("walker") or self.roles.get("chain"):
            chain = np.unique(self.table.columns[name], return_inverse=True)[1]
            return chain if chain.any() else None
        if kind is Kind.ENSEMBLE and self.settings.get("walkers"):
            return np.arange(len(self.table)) % int(self.settings["walkers"])
        if kind is Kind.ENSEMBLE:
            message = (
                f"The number of walkers is not given, so the {self.sampler} rows were taken as one chain."
            )
            self._say(
                "no_walkers", message, "Give `walkers` in the metadata, or diagnostics are too hopeful."
            )
        return None

    def _axis(self, name: str, derived: bool) -> AxisSpec:
        bounds = self.settings.get("bounds", {})
        periodic = name.lower() in self.settings.get("wrapped_params", "").split()
        kept = self.table.meta.get("units")
        unit = self.table.units.get(name) or (kept.get(name, "") if isinstance(kept, Mapping) else "")
        limits = bounds.get(name, bounds.get(name.lower()))
        return axis(name, limits, unit=str(unit), derived=derived, periodic=periodic)
