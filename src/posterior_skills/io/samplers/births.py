"""Nested sampling weights from the likelihoods at which points were born and died."""

from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.paths import side_file
from posterior_skills.io.samplers.sidecars import described_axes
from posterior_skills.io.samplers.text import read_rows
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.nested import weigh_dead_points

_LOG_ZERO = -1e30  # what both samplers write for a likelihood of zero


def read_births(
    path: Path, root: str, format: str, dead_extras: int = 0, live_extras: int = 0
) -> SamplePosterior:
    """A run from its dead and live points: parameters, ln L, ln L at birth, and some extra columns."""
    dead = read_rows(path)
    width = dead.values.shape[1] - dead_extras
    if width < 3:
        message = f"{path} has too few columns for a parameter and the likelihoods at death and birth."
        raise InputError("no_parameters", message, "Give the dead-birth file as the sampler wrote it.")
    live = _live_points(path, root, width + live_extras)
    points = dead.values[:, :width]
    if live is not None:  # At the end of a run, the live points may be among the dead ones too.
        known = {row.tobytes() for row in points[np.isin(points[:, -2], live[:, width - 2])]}
        points = np.concatenate(
            [points, live[[row.tobytes() not in known for row in live[:, :width]], :width]]
        )
    births = np.where(points[:, -1] <= _LOG_ZERO, -np.inf, points[:, -1])
    if (
        np.isnan(points[:, -2:]).any()
        or np.isposinf(points[:, -2]).any()
        or np.mean(births > points[:, -2]) > 0.01
    ):
        message = f"The columns of {path} are not the likelihoods at death and birth where {format} has them."
        raise InputError("malformed_file", message, "Check the format: PolyChord's and MultiNest's differ.")
    # First live points of no likelihood stay, since the prior volume that they stand for counts.
    kept = np.flatnonzero((points[:, -2] > births) | np.isneginf(births))
    kept = kept[np.argsort(points[kept, -2], kind="stable")]
    loglike = np.where(points[kept, -2] <= _LOG_ZERO, -np.inf, points[kept, -2])
    if not np.isfinite(loglike).any():
        raise InputError("no_rows", f"No point in {path} has a likelihood above zero.", "Check the model.")
    weights, log_z, error = weigh_dead_points(loglike, births[kept])
    axes, notices = described_axes(path, width - 2, [root, root.rstrip("_-.")])
    if live is None and weights[-1] > 1e-2 * weights.max():
        message = f"{path.name} ends while its points still carry weight, and no live points lie beside it."
        notices += (Notice("unfinished_run", message, "Copy the phys_live-birth.txt file along with it."),)
    return SamplePosterior(
        sampling=Sampling.NESTED,
        axes=axes,
        samples=points[kept, :-2],
        weights=weights,
        loglike=loglike,
        notices=(*dead.notices, *notices),
        origin=Origin(
            format=format,
            sampler=format,
            weighting="likelihood × prior volume, from births and deaths",
            log_z=log_z,
            log_z_error=error,
        ),
    )


def _live_points(path: Path, root: str, width: int) -> Floats | None:
    file = side_file(path, "_phys_live-birth.txt", "phys_live-birth.txt", stems=[root])
    try:
        live = read_rows(file).values if file else None
    except InputError as error:
        if error.code == "no_rows":  # PolyChord empties the file when it ends.
            return None
        raise
    if live is not None and live.shape[1] != width:
        message = f"{file} has {live.shape[1]} columns, where {path.name} calls for {width}."
        raise InputError("chains_disagree", message, "Check that both are of one run, and check the format.")
    return live
