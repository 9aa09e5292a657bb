"""The objects of GetDist, anesthetic, emcee and dynesty."""

from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.samplers.emcee import ensemble_run
from posterior_skills.io.samplers.exported import with_record_in
from posterior_skills.io.samplers.getdist import STATED_SAMPLINGS
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.sidecars import described_axis
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.samplers.weights import checked_weights, cooled, describe_weights
from posterior_skills.io.tables import load_table
from posterior_skills.io.tables.numbers import finite_number
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.nested import look_nested
from posterior_skills.stats.weights import from_logarithms


def _require(source: Any, attribute: str, wanted: str) -> None:
    if not hasattr(source, attribute):
        raise InputTypeError("wrong_type", f"A {type(source).__name__} holds no draws.", f"Give {wanted}.")


def _floats(values: Any) -> Floats:
    """A copy, so that nothing that is done to a posterior can reach the caller's object, or the reverse."""
    return np.array(values, dtype=np.float64, order="F")


def read_getdist(source: Any) -> SamplePosterior:
    """An MCSamples, with its chains, names, labels, ranges and periods."""
    _require(source, "loglikes", "an MCSamples")
    if source.samples is None:
        raise InputError("no_rows", "The MCSamples holds no draws.", "Load them first, with loadMCSamples.")
    weights = checked_weights(source.weights, "The MCSamples")
    logpost = None if source.loglikes is None else -_floats(source.loglikes)  # It holds −ln of the posterior.
    sampling = STATED_SAMPLINGS.get(getattr(source, "sampler", "mcmc"))
    if sampling is None:
        sampling = Sampling.NESTED if look_nested(weights, logpost) else Sampling.MCMC
    offsets, chain = getattr(source, "chain_offsets", None), None
    if sampling.is_markov and offsets is not None and offsets[-1] == len(weights):
        chain = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    properties = getattr(getattr(source, "properties", None), "params", {})
    run = SamplePosterior(
        _getdist_axes(source),
        _floats(source.samples),
        weights,
        logpost,
        chain,
        sampling,
        origin=Origin(
            format="getdist",
            sampler=sampling.value,
            weighting=describe_weights(weights),
            warmed_up=str(properties.get("burn_removed", "")).lower().startswith("t"),
        ),
    )
    run = with_record_in(run, properties, "the MCSamples")
    return cooled(run, finite_number(properties.get("temperature", 1)), "the MCSamples")


def _getdist_axes(source: Any) -> tuple[AxisSpec, ...]:
    if not hasattr(source, "paramNames"):  # One of its separate chains.
        return tuple(map(AxisSpec, made_up_names(source.samples.shape[1])))
    return tuple(_getdist_axis(source, parameter) for parameter in source.paramNames.names)


def _getdist_axis(source: Any, parameter: Any) -> AxisSpec:
    ranges, name = getattr(source, "ranges", None), parameter.name
    return described_axis(
        name,
        None if ranges is None else (ranges.getLower(name), ranges.getUpper(name)),
        label=parameter.label,
        derived=bool(parameter.isDerived),
        periodic=name in getattr(ranges, "periodic", ()),
    )


def read_anesthetic(source: Any, columns: ColumnOptions) -> SamplePosterior:
    """A frame of anesthetic's: its weights are in the index, and a nested run knows its evidence."""
    table = load_table(source)
    if "weights" not in table.index_names and "nlive" in table.columns:  # A nested run that was resampled.
        table = replace(table, columns=table.columns | {"weights": np.ones(len(table))})
    bookkeeping = table.columns.keys() - dict(columns.roles()).keys()
    if "logP" in bookkeeping and columns.posterior_key is None:
        columns = replace(columns, posterior_key="logP")
    if "logL" in bookkeeping and columns.loglike_key is None:
        columns = replace(columns, loglike_key="logL")
    run = run_from_table(table, columns)
    # Its logL may be a log posterior, as GetDist's is, so it vouches for no normalised prior.
    return replace(run, origin=replace(run.origin, format="anesthetic", normalised=False))


def read_ensemble(source: Any) -> SamplePosterior:
    """An EnsembleSampler of emcee or zeus, or one of emcee's backends."""
    _require(source, "get_chain", "the sampler or its backend")
    try:
        samples, logpost = source.get_chain(), source.get_log_prob()
    except AttributeError:  # That is how emcee says that it has stored nothing.
        raise InputError(
            "no_rows", "The sampler holds no draws yet.", "Run it, and let it store them."
        ) from None
    names = made_up_names(samples.shape[2])
    given = getattr(source, "parameter_names", None) or {}
    for name, place in given.items():
        if isinstance(place, int):
            names[place] = name
        else:
            for element, position in enumerate(place):
                names[position] = f"{name}[{element}]"
    sampler = "zeus" if type(source).__module__.startswith("zeus") else "emcee"
    return ensemble_run(
        np.array(samples, dtype=np.float64), np.array(logpost, dtype=np.float64), names, sampler
    )


def read_dynesty(source: Any) -> SamplePosterior:
    """The Results of a static or dynamic run, or the sampler that holds them."""
    results = getattr(source, "results", source)
    _require(results, "logwt", "the sampler or its results")
    if not len(results.logwt):
        raise InputError("no_rows", "The sampler holds no draws yet.", "Call run_nested first.")
    samples = _floats(results.samples)
    log_z = finite_number(results.logz[-1])
    return SamplePosterior(
        tuple(map(AxisSpec, made_up_names(samples.shape[1]))),
        samples,
        from_logarithms(_floats(results.logwt))[0],
        sampling=Sampling.NESTED,
        loglike=_floats(results.logl),
        origin=Origin(
            format="dynesty",
            sampler="dynesty",
            weighting="exp(logwt)",
            marks_derived=True,
            log_z=log_z,
            log_z_error=None if log_z is None else finite_number(results.logzerr[-1]),
        ),
    )
