"""bilby results, as JSON or HDF5. Priors name Python classes, which are read as text and never imported."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.samplers.bilby_rows import with_emcee_walkers, with_nested_points
from posterior_skills.io.samplers.draws_table import SAMPLINGS
from posterior_skills.io.samplers.settings import sampler_name, section
from posterior_skills.io.samplers.sidecars import declared_prior, described_axis
from posterior_skills.io.signatures import HDF5
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.numbers import finite_number
from posterior_skills.io.tables.objects import object_table
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior

_NESTED = re.compile(r"nest|nessai|polychord|nautilus")
_FIELDS = (
    "sampler", "posterior", "priors", "search_parameter_keys", "fixed_parameter_keys", "log_evidence",
    "log_evidence_err", "use_ratio", "log_noise_evidence", "nested_samples",
)  # fmt: skip
_REWEIGHTED = "reweighted_using_rejection_sampling"
_KEYWORD = re.compile(r"(\w+)=('[^']*'|[^,)]*)")
_FAMILIES = {"Uniform": "uniform", "LogUniform": "log_uniform"} | dict.fromkeys(
    ("Gaussian", "Normal", "TruncatedGaussian", "TruncatedNormal"), "normal"
)
_POSITIVE = ("HalfGaussian", "HalfNormal", "LogNormal", "LogGaussian", "Exponential", "Gamma", "ChiSquared")


def read(path: Path) -> SamplePosterior:
    """The posterior of a result: its weighted points where they serve, or else its equally weighted rows."""
    result = _load_hdf5(path) if first_bytes(path, 4) == HDF5 else read_json(path)
    run = run_of_result(result, path)
    nested = {name: item for name, item in _frame(result, "nested_samples").items() if _is_real(item)}
    if not nested or _REWEIGHTED in section(result, "meta_data"):
        return run
    return with_nested_points(run, object_table(nested, ColumnTypes(), str(path)))


def run_of_result(result: Any, path: Path) -> SamplePosterior:
    """The rows of a result's table ``posterior``, which bilby has already cut, thinned or resampled."""
    columns, sampled = _frame(result, "posterior"), _names(result, "search_parameter_keys")
    if not columns or not sampled:
        message = f"{path} is no bilby result with a posterior and its search_parameter_keys."
        raise InputError("no_parameters", message, "Give the result file of a finished run.")
    usable = {name: item for name, item in columns.items() if name in sampled or _is_real(item)}
    table = object_table(usable, ColumnTypes(), str(path))
    left_out = {*sampled, *_names(result, "fixed_parameter_keys"), "log_likelihood", "log_prior"}
    names = sampled + [name for name in table.numeric_names if name not in left_out]
    loglike, logprior = (table.columns.get(name) for name in ("log_likelihood", "log_prior"))
    with np.errstate(all="ignore"):
        if loglike is not None and result.get("use_ratio"):  # The column is then relative to pure noise.
            loglike = loglike + (finite_number(result.get("log_noise_evidence")) or 0.0)
        logpost = None if loglike is None or logprior is None else loglike + logprior
    sampler = sampler_name(str(result.get("sampler")))
    is_nested = SAMPLINGS.get(sampler) is Sampling.NESTED or _NESTED.search(sampler)
    priors, log_z = section(result, "priors"), finite_number(result.get("log_evidence"))
    run = SamplePosterior(
        sampling=Sampling.NESTED if is_nested else Sampling.MCMC,
        axes=tuple(_axis(name, priors.get(name), name not in sampled) for name in names),
        samples=table.matrix(names),
        logpost=logpost,
        loglike=loglike,
        origin=Origin(
            format="bilby",
            sampler=sampler,
            # A constraint cuts the prior, and log_prior may not allow for that.
            normalised=logpost is not None and bool(priors) and "Constraint" not in str(priors),
            log_z=log_z,
            log_z_error=None if log_z is None else finite_number(result.get("log_evidence_err")),
            marks_derived=True,
            warmed_up=not is_nested,
        ),
    )
    return with_emcee_walkers(run) if sampler == "emcee" else run


def _frame(result: Any, key: str) -> JsonObject:
    """The columns of a data frame, which JSON keeps one level deeper than HDF5 does."""
    frame = section(result, key)
    return section(frame, "content") or frame


def _names(result: Any, key: str) -> list[str]:
    found = result.get(key) if isinstance(result, dict) else None
    return [str(name) for name in found] if isinstance(found, list) else []


def _is_real(column: Any) -> bool:
    """Results also hold text and complex signal-to-noise ratios."""
    if isinstance(column, np.ndarray):
        return column.dtype.kind in "fiu" and column.ndim == 1
    return isinstance(column, list) and set(map(type, column)) <= {float, int}


def _axis(name: str, prior: Any, derived: bool) -> AxisSpec:
    if isinstance(prior, str):  # Older results hold the prior's repr.
        family = prior.partition("(")[0].rpartition(".")[2]
        found = {key: value.strip("'").replace("\\\\", "\\") for key, value in _KEYWORD.findall(prior)}
        keywords = {key: value for key, value in found.items() if value != "None"}
    else:
        family, keywords = (
            str(prior.get("__name__")) if isinstance(prior, dict) else "",
            section(prior, "kwargs"),
        )
    low, high = finite_number(keywords.get("minimum")), finite_number(keywords.get("maximum"))
    unit = keywords.get("unit")
    return described_axis(
        name,
        (0.0 if low is None and family in _POSITIVE else low, high),
        label=keywords.get("latex_label") if keywords.get("latex_label") != name else None,
        unit=unit.strip("$") if isinstance(unit, str) else "",
        derived=derived,
        periodic=keywords.get("boundary") == "periodic",
        prior=declared_prior(
            _FAMILIES.get(family),
            (low, high),
            finite_number(keywords.get("mu")),
            finite_number(keywords.get("sigma")),
        ),
    )


def _load_hdf5(path: Path) -> JsonObject:
    from posterior_skills.io.samplers.hdf5 import content, members, open_hdf5
    from posterior_skills.io.samplers.stored import text

    def value(item: Any) -> Any:
        if not hasattr(item, "dtype"):
            return {name: value(member) for name, member in members(item).items()}
        stored = content(item, path)
        if item.dtype.kind not in "OS":
            return stored
        if item.shape:
            return [text(entry) for entry in stored]
        return None if text(stored) == "__none__" else text(stored)

    with open_hdf5(path) as file:
        result = {name: value(item) for name, item in members(file).items() if name in _FIELDS}
        result["meta_data"] = dict.fromkeys(members(members(file).get("meta_data")))  # Its keys are enough.
        if isinstance(result.get("priors"), str):
            result["priors"] = json.loads(result["priors"])
    return result
