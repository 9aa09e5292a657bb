"""emcee's HDF5 backend: (steps, walkers, parameters), of which the first ``iteration`` steps are valid."""

from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.hdf5 import content, emcee_groups, members, open_hdf5
from posterior_skills.io.tables.table import made_up_names, require_size
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.run import Kind, SamplerRun


def read(path: Path) -> SamplerRun:
    """The run in the group ``mcmc``, or in the file's only group."""
    with open_hdf5(path) as file:
        groups = emcee_groups(file)
        if "mcmc" not in groups and len(groups) != 1:
            message = (
                f"{path} holds {f'several emcee runs, {listing(groups)}' if groups else 'no emcee run'}."
            )
            hint = "Copy one run to a file of its own, or to the group 'mcmc', for instance with h5copy."
            raise InputError("ambiguous_group", message, hint)
        group = groups.pop("mcmc" if "mcmc" in groups else next(iter(groups)))
        datasets = members(group)
        allocated, walkers, count = datasets["chain"].shape
        steps = min(max(int(group.attrs["iteration"]), 0), allocated)
        require_size(steps * walkers, count, path)
        values = content(datasets["chain"], path, steps).astype(np.float64, copy=False)
        values = values.reshape(steps * walkers, count)
        logpost = content(datasets["log_prob"], path, steps).astype(np.float64).reshape(steps * walkers)
    notices = []
    if groups:
        message = f"The group 'mcmc' of {path.name} was read, and not {listing(groups)}."
        notices.append(Notice("other_groups", message, "To read another, copy it to a file of its own."))
    if steps < allocated:
        message = f"{path.name} has {steps} of the {allocated} steps that were asked for."
        notices.append(Notice("unfinished_run", message, "Unless it stopped on purpose, resume the sampler."))
    return SamplerRun(
        format="emcee",
        sampler="emcee",
        kind=Kind.ENSEMBLE,
        weighting="equal",
        axes=tuple(map(AxisSpec, made_up_names(count))),
        values=values,
        chain=np.tile(np.arange(walkers), steps),
        logpost=logpost,
        notices=tuple(notices),
    )
