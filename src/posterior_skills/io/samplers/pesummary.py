"""PESummary's HDF5 files, such as those of the gravitational-wave catalogues: a group for each analysis."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError
from posterior_skills.io.samplers.approximate import refuse_other_draws
from posterior_skills.io.samplers.bilby import run_of_result
from posterior_skills.io.samplers.bilby_rows import with_emcee_walkers
from posterior_skills.io.samplers.hdf5 import ambiguous_group, content, members, open_hdf5, pesummary_analyses
from posterior_skills.io.samplers.layouts import split_group
from posterior_skills.io.samplers.merge import merged
from posterior_skills.io.samplers.stored import text
from posterior_skills.io.samplers.weights import checked_weights
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior

_NOT_SAMPLED = ("Constraint", "DeltaFunction")


def read(path: Path) -> SamplePosterior:
    """The file's only analysis, or the one that the path names, as in ``event.h5/C01:Mixed``."""
    path, name = split_group(path)
    with open_hdf5(path) as file:
        analyses = pesummary_analyses(file)
        if name is None and len(analyses) == 1:
            (name,) = analyses
        label, _, inside = (name or "").partition("/")
        refuse_other_draws(inside, path)
        if label not in analyses or inside not in ("", "posterior_samples"):
            raise ambiguous_group(path, list(analyses), "analyses", name)
        parts = members(analyses[label])
        priors = _entries(members(parts.get("priors")).get("analytic"), path)
        sampler = _entries(members(parts.get("meta_data")).get("sampler"), path)
        # The first versions keep the draws of each analysis directly in its group.
        tables = members(parts.get("mcmc_chains")) or {label: parts.get("posterior_samples", analyses[label])}
        runs = [_run(_columns(table, path), priors, sampler, path) for table in tables.values()]
    return merged(runs, list(tables))


def _columns(table: Any, path: Path) -> dict[str, Any]:
    """A dataset with named fields, or a matrix beside its names."""
    if hasattr(table, "dtype") and table.dtype.names:
        rows = content(table, path)
        return {name: rows[name] for name in rows.dtype.names}
    parts = members(table)
    if not {"parameter_names", "samples"} <= parts.keys():
        message = f"{table.name} in {path} holds no named draws."
        raise InputError("no_parameters", message, "Give the file as PESummary wrote it.")
    names = map(text, content(parts["parameter_names"], path))
    return dict(zip(names, content(parts["samples"], path).T, strict=True))


def _entries(group: Any, path: Path) -> dict[str, Any]:
    """A group of single values, each of which is stored as a list of one."""
    datasets = {name: item for name, item in members(group).items() if getattr(item, "size", None) == 1}
    values = {name: np.ravel(content(item, path)).tolist()[0] for name, item in datasets.items()}
    return {name: text(value) if isinstance(value, bytes) else value for name, value in values.items()}


def _run(
    columns: dict[str, Any], priors: dict[str, Any], sampler: dict[str, Any], path: Path
) -> SamplePosterior:
    """The columns and the priors are those of a bilby result, whichever sampler made them."""
    if not any(map(len, columns.values())):
        raise InputError("no_rows", f"The analysis in {path} holds no draws.", "Give another.")
    weights = columns.pop("weights", None)
    families = {name: str(prior).partition("(")[0] for name, prior in priors.items()}
    sampled = [name for name in columns if name in families and not families[name].endswith(_NOT_SAMPLED)]
    has_priors = bool(sampled)
    if not has_priors:
        # The log prior is a density over the sampled parameters, and nothing says which those are.
        columns.pop("log_prior", None)
        sampled = [name for name in columns if name != "log_likelihood" and columns[name].dtype.kind in "fiu"]
    result = {
        "posterior": columns,
        "search_parameter_keys": sampled,
        "priors": priors,
        "sampler": sampler.get("pe_algorithm", "unknown"),
        "log_evidence": sampler.get("ln_evidence"),
        "log_evidence_err": sampler.get("ln_evidence_error"),
    }
    run = run_of_result(result, path)
    # The file names the pipeline and not its sampler, but only a nested sampler's draws climb in likelihood.
    if run.loglike is not None and run.loglike[0] < run.loglike[-1] and (np.diff(run.loglike) >= 0).all():
        run = replace(run, sampling=Sampling.NESTED)
    elif weights is None:
        run = with_emcee_walkers(run)
    # The likelihood may be relative to pure noise, and the draws may have been reweighted to another prior.
    origin = replace(run.origin, format="pesummary", normalised=False, marks_derived=has_priors)
    if weights is None:
        return replace(run, origin=origin)
    return replace(
        run, weights=checked_weights(weights, str(path)), origin=replace(origin, weighting="weights")
    )
