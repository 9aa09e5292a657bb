"""Cobaya chains, with the bounds, labels and sampler in their ``.updated.yaml``."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.paths import roots, sidecar
from posterior_skills.io.samplers.settings import sampler_name, section
from posterior_skills.io.samplers.sidecars import declared_prior, described_axis, sidecar_text
from posterior_skills.io.samplers.text import read_numeric_text
from posterior_skills.io.samplers.weights import checked_weights, cooled, describe_weights
from posterior_skills.io.tables.numbers import finite_number, to_number
from posterior_skills.posterior.axes import AxisSpec, DeclaredPrior
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.nested import look_nested

_BOOKKEEPING = re.compile(r"weight|minuslogpost|(?:minuslogprior|chi2)(?:__.*)?")
_MINIMUM = re.compile(r"\.(?:minimum|bestfit)$")
_SAMPLINGS = {"polychord": Sampling.NESTED, "minimize": Sampling.POINTS, "evaluate": Sampling.POINTS}
# The support of SciPy's distributions, before `loc` and `scale`.
_SUPPORTS = dict.fromkeys(("uniform", "beta", "triang", "powerlaw", "arcsine"), (0, 1)) | dict.fromkeys(
    ("halfnorm", "expon", "gamma", "invgamma", "lognorm", "halfcauchy", "rayleigh", "chi2"), (0, math.inf)
)
_FAMILIES = {"uniform": "uniform", "loguniform": "log_uniform", "reciprocal": "log_uniform"}
_NO_YAML = Notice(
    "no_side_file",
    "No .updated.yaml lies beside the chain, so bounds, labels and derived parameters are unknown.",
    "Copy it along with the chains.",
)
_PRINTING_ERROR = 1e-3  # Relative, in a ratio of two printed log densities.
_MIN_LOG_DENSITY = 0.1  # Nearer zero than this, a printed log density has too few digits to divide by.
_MAX_NESTING = 5000  # The compiled YAML parser recurses without a limit, and survives this depth.


def read(path: Path) -> SamplePosterior:
    """The run in one chain file."""
    rows = read_numeric_text(path)
    header = rows.comments[0].text.split() if rows.comments else []
    table = rows.table(header, path, "A Cobaya chain starts with # and the name of each column.")
    info = _load_yaml(sidecar(path, ".updated.yaml", ".updated.yml", ".input.yaml", stems=_stems(path)))
    weights, logpost = checked_weights(table.numbers("weight"), str(path)), -table.numbers("minuslogpost")
    loglike = -table.columns["chi2"] / 2 if "chi2" in table.columns else None
    logprior = -table.columns["minuslogprior"] if "minuslogprior" in table.columns else None
    sampler, options = _sampler(info, path)
    sampling = _SAMPLINGS.get(sampler, Sampling.MCMC)
    may_be_nested = sampler not in _SAMPLINGS and "mcmc" not in section(info, "sampler")
    if may_be_nested and look_nested(weights, logpost if loglike is None else loglike):
        sampling = Sampling.NESTED
    evidence = _load_yaml(sidecar(path, ".logZ")) if sampling is Sampling.NESTED else {}
    # Cobaya normalises each parameter's own prior, which is minuslogprior__0, but no external one.
    priors = [name for name in table.columns if "minuslogprior__" in name]
    origin = Origin(
        format="cobaya",
        sampler=sampler,
        weighting=describe_weights(weights),
        normalised=bool(info) and priors == ["minuslogprior__0"],
        log_z=finite_number(evidence.get("logZ")),
        log_z_error=finite_number(evidence.get("logZstd")),
        marks_derived=bool(section(info, "params")),
        warmed_up=bool(_number(section(info, "post").get("skip"))),
    )
    names = [name for name in table.columns if not _BOOKKEEPING.fullmatch(name)]
    run = SamplePosterior(
        axes=tuple(_axis(name, section(info, "params")) for name in names),
        samples=table.matrix(names),
        weights=weights,
        logpost=logpost,
        sampling=sampling,
        loglike=loglike,
        origin=origin,
        notices=table.notices if info else (*table.notices, _NO_YAML),
    )
    temperature = _temperature(logpost, loglike, logprior) or _number(options.get("temperature")) or 1
    return cooled(run, temperature, str(path))


def _stems(path: Path) -> list[str]:
    """The root names of a chain's YAML files. The minimiser's have a suffix of their own."""
    return [*roots(path), _MINIMUM.sub(".minimize", roots(path)[0])]


def _sampler(info: JsonObject, path: Path) -> tuple[str, JsonObject]:
    """The sampler's name and its options."""
    key = next(iter(section(info, "sampler")), "mcmc")
    is_minimum = _stems(path)[-1].endswith(".minimize")
    name = "minimize" if is_minimum else sampler_name(str(key).rpartition(".")[2])
    return name, section(section(info, "sampler"), key)


def _temperature(logpost: Floats, loglike: Floats | None, logprior: Floats | None) -> float | None:
    """Only the stored posterior is tempered, so the columns tell the temperature, even after reweighting."""
    if loglike is None or logprior is None:
        return None
    with np.errstate(all="ignore"):
        ratios = ((loglike + logprior) / logpost)[np.abs(logpost) > _MIN_LOG_DENSITY]
        if not len(ratios) or not np.ptp(ratios) < _PRINTING_ERROR * ratios[0]:
            return None
    return 1.0 if abs(ratios[0] - 1) < _PRINTING_ERROR else float(f"{np.median(ratios):.6g}")


def _load_yaml(path: Path | None) -> JsonObject:
    if path is None:
        return {}
    import yaml

    try:
        content = _parse_yaml(sidecar_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        message = f"{path} is not valid YAML{f', at line {mark.line + 1}' if mark else ''}."
        raise InputError(
            "malformed_yaml", message, "Mend it, or move it away to read the chain alone."
        ) from None
    return content if isinstance(content, dict) else {}


@lru_cache(maxsize=1)  # The chains of a run share the file.
def _parse_yaml(text: str) -> Any:
    """Text, lists and mappings only: the base loader ignores tags, so nothing is imported or run."""
    import yaml

    is_shallow = sum(map(text.count, ("[", "{", "- ", "? "))) < _MAX_NESTING
    return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader) if is_shallow else yaml.BaseLoader)


def _number(value: Any) -> float | None:
    number = to_number(value.lower().replace(".inf", "inf")) if isinstance(value, str) else None
    return None if number is None or math.isnan(number) else number


def _axis(name: str, parameters: JsonObject) -> AxisSpec:
    entry = section(parameters, name)
    prior = entry.get("prior")
    is_sampled = isinstance(prior, dict | list)
    if isinstance(prior, list):
        prior = dict(zip(("min", "max"), prior, strict=False))
    return described_axis(
        name,
        _limits(prior if isinstance(prior, dict) else entry),
        label=entry.get("latex"),
        derived=bool(parameters) and not is_sampled,
        periodic=str(entry.get("periodic")).lower() == "true",
        prior=_prior(prior) if isinstance(prior, dict) else None,
    )


def _prior(prior: JsonObject) -> DeclaredPrior | None:
    name = str(prior.get("dist", "uniform"))
    if name in ("norm", "truncnorm"):
        mean, std = _number(prior.get("loc", "0")), _number(prior.get("scale", "1"))
        # Given min and max in place of loc and scale, Cobaya works those out by a rule of its own.
        is_plain = "min" not in prior and "max" not in prior
        return declared_prior("normal", _limits(prior), mean, std) if is_plain else None
    is_shifted = name != "uniform" and (bool(_number(prior.get("loc"))) or "min" in prior)
    return None if is_shifted else declared_prior(_FAMILIES.get(name), _limits(prior))


def _limits(prior: JsonObject) -> tuple[float | None, float | None]:
    low, high, start, scale, a, b = (
        _number(prior.get(key)) for key in ("min", "max", "loc", "scale", "a", "b")
    )
    if low is not None or high is not None:
        return low, high
    family = str(prior.get("dist", "uniform" if scale is not None else ""))
    support: tuple[float, float] | None = _SUPPORTS.get(family)
    if family in ("truncnorm", "loguniform", "reciprocal") and a is not None and b is not None:
        support = (a, b)
    if support is None:
        return None, None
    return (start or 0) + (scale or 1) * support[0], (start or 0) + (scale or 1) * support[1]
