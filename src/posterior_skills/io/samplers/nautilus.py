"""nautilus's HDF5 checkpoint: weighted points, shell by shell, with their blobs.

The points are in the unit cube, and the prior that turns them into parameters is not in the file.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.hdf5 import content, is_nautilus_checkpoint, members, open_hdf5
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful, worst
from posterior_skills.stats.weights import from_logarithms


def read(path: Path) -> SamplePosterior:
    """The run as ``Sampler.posterior`` would weigh it."""
    with open_hdf5(path) as file:
        if not is_nautilus_checkpoint(file):
            raise InputError("wrong_format", f"{path} holds no nautilus run.", "Leave the format out.")
        settings, datasets = dict(file["sampler"].attrs), members(file["sampler"])
        counts = np.asarray(settings["shell_n"], dtype=int)
        if not counts.sum():
            raise InputError("no_rows", f"{path} holds no points yet.", "Let the sampler run on.")
        points, loglike = (_of_shells(datasets, name, counts, path) for name in ("points", "log_l"))
        blobs = _numeric_blobs(_of_shells(datasets, "blobs", counts, path)) if "blobs_0" in datasets else {}
    log_volumes = np.repeat(settings["shell_log_v"] - np.log(np.maximum(counts, 1)), counts)
    axes = [AxisSpec(f"prior_quantile_{index}", bounds=(0, 1)) for index in range(points.shape[1])]
    axes += [AxisSpec(name, derived=True) for name in blobs]
    message = (
        f"{path.name} does not hold the prior, so each parameter is given as its place in the unit cube, not "
        "in its own units. The evidence and any blobs are as they should be."
    )
    hint = "Resume it with nautilus.Sampler(prior, likelihood, filepath=...), and load that in Python."
    log_weights = log_volumes + loglike
    log_z = float(np.logaddexp.reduce(log_weights))
    trust = worst([doubtful("unit_cube", message, hint), judge_exploration(bool(settings["explored"]))])
    return nautilus_run(axes, np.column_stack([points, *blobs.values()]), log_weights, loglike, log_z, trust)


def _of_shells(datasets: Mapping[str, Any], name: str, counts: Any, path: Path) -> Any:
    """The last rows of each shell: those before them are of the exploration, if that was discarded."""
    shells = [content(datasets[f"{name}_{index}"], path) for index in range(len(counts))]
    return np.concatenate([rows[len(rows) - count :] for rows, count in zip(shells, counts, strict=True)])


def _numeric_blobs(blobs: Any) -> dict[str, Floats]:
    fields = {name: blobs[name] for name in blobs.dtype.names} if blobs.dtype.names else {"blob": blobs}
    columns = {}
    for name, values in fields.items():
        if values.dtype.kind in "biuf":
            for index in np.ndindex(values.shape[1:]):
                label = f"{name}[{','.join(map(str, index))}]" if index else name
                columns[label] = values[:, *index].astype(np.float64)
    return columns


def judge_exploration(is_finished: bool) -> Trust | None:
    """The doubt about a run that is still looking for the posterior."""
    if is_finished:
        return None
    message = "nautilus has not finished exploring, so part of the posterior may be missing."
    return doubtful("unfinished_run", message, "Call run again, until it returns True.")


def nautilus_run(
    axes: list[AxisSpec],
    samples: Floats,
    log_weights: Floats,
    loglike: Floats,
    log_z: float | None,
    trust: Trust | None,
) -> SamplePosterior:
    """The run with these points, (n, d)."""
    return SamplePosterior(
        tuple(axes),
        samples,
        from_logarithms(log_weights)[0],
        sampling=Sampling.NESTED,
        provenance=Provenance(trust=trust),
        loglike=loglike,
        origin=Origin(format="nautilus", sampler="nautilus", weighting="exp(log_w)", log_z=log_z),
    )
