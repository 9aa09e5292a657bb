"""emcee's HDF5 backend: (steps, walkers, parameters), of which the first ``iteration`` steps are valid."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.hdf5 import ambiguous_group, content, emcee_groups, members, open_hdf5
from posterior_skills.io.samplers.layouts import split_group
from posterior_skills.io.tables.table import require_size
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior


def read(path: Path) -> SamplePosterior:
    """The run in the group that the path names, in the group ``mcmc``, or in the file's only group."""
    path, asked = split_group(path)
    with open_hdf5(path) as file:
        groups = emcee_groups(file)
        if not groups:
            raise InputError("wrong_format", f"{path} holds no emcee run.", "Leave the format out.")
        name = asked or (next(iter(groups)) if len(groups) == 1 else "mcmc")
        if name not in groups:
            raise ambiguous_group(path, list(groups), "emcee runs", asked)
        group = groups.pop(name)
        datasets = members(group)
        allocated, walkers, count = datasets["chain"].shape
        steps = min(max(int(group.attrs["iteration"]), 0), allocated)
        require_size(steps * walkers, count, path)
        samples = content(datasets["chain"], path, steps).astype(np.float64, copy=False)
        logpost = content(datasets["log_prob"], path, steps).astype(np.float64, copy=False)
    notices = []
    if groups and not asked:
        message = f"The group 'mcmc' of {path.name} was read, and not {listing(groups)}."
        notices.append(Notice("other_groups", message, f"To read another, give {path.name}/ and its name."))
    if steps < allocated:
        message = f"{path.name} has {steps} of the {allocated} steps that were asked for."
        notices.append(Notice("unfinished_run", message, "Unless it stopped on purpose, resume the sampler."))
    return replace(ensemble_run(samples, logpost, made_up_names(count)), notices=tuple(notices))


def ensemble_run(
    samples: Floats, logpost: Floats, names: Sequence[str], sampler: str = "emcee"
) -> SamplePosterior:
    """The run with these draws, (steps, walkers, parameters), and log posteriors, (steps, walkers)."""
    steps, walkers, count = samples.shape
    return SamplePosterior(
        tuple(map(AxisSpec, names)),
        samples.reshape(steps * walkers, count),
        logpost=logpost.reshape(steps * walkers),
        chain=np.tile(np.arange(walkers), steps),
        sampling=Sampling.ENSEMBLE,
        origin=Origin(format="emcee", sampler=sampler, marks_derived=True),
    )
