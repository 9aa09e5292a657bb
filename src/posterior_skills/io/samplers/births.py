"""Nested sampling weights from the likelihoods at which points were born and died."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.samplers.paths import nested_stems, sidecar
from posterior_skills.io.samplers.runs import as_unfinished
from posterior_skills.io.samplers.sidecars import described_axes
from posterior_skills.io.samplers.text import read_numeric_text
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.nested import weigh_dead_points

_LOG_ZERO = -1e30  # what both samplers write for a likelihood of zero
_DEATH, _BIRTH = -2, -1  # Their columns follow the parameters.
_MAX_FINAL_WEIGHT = 0.01  # Of the largest. A run that ends with more has part of its posterior still to come.
_MAX_INVERTED_SHARE = 0.01  # Rounding can put a few births above their deaths.


class _Points(NamedTuple):
    """Parameters, (n, d), and the log likelihoods at which each point died and was born."""

    parameters: Floats
    deaths: Floats
    births: Floats


def read_births(
    path: Path, root: str, format: str, dead_extras: int = 0, live_extras: int = 0
) -> SamplePosterior:
    """A run from its dead and live points: parameters, ln L, ln L at birth, and some extra columns."""
    dead = read_numeric_text(path)
    width = dead.values.shape[1] - dead_extras
    if width < 3:
        message = f"{path} has too few columns for a parameter and the likelihoods at death and birth."
        raise InputError("no_parameters", message, "Give the dead-birth file as the sampler wrote it.")
    live = _live_points(path, root, width + live_extras)
    rows = dead.values[:, :width] if live is None else _with_live(dead.values[:, :width], live[:, :width])
    points = _in_order_of_death(rows, path, format)
    nested = weigh_dead_points(points.deaths, points.births)
    axes, notices = described_axes(path, width - 2, nested_stems(root))
    run = SamplePosterior(
        axes=axes,
        samples=points.parameters,
        weights=nested.weights,
        sampling=Sampling.NESTED,
        loglike=points.deaths,
        notices=(*dead.notices, *notices),
        origin=Origin(
            format=format,
            sampler=format,
            weighting="likelihood × prior volume, from births and deaths",
            log_z=nested.log_z,
            log_z_error=nested.log_z_error,
        ),
    )
    if live is None and nested.weights[-1] > _MAX_FINAL_WEIGHT * nested.weights.max():
        message = f"{path.name} ends while its points still carry weight, and no live points lie beside it."
        return as_unfinished(run, message, "Copy the phys_live-birth.txt file along with it.")
    return run


def _with_live(dead: Floats, live: Floats) -> Floats:
    """At the end of a run, the live points may be among the dead ones too."""
    suspects = dead[np.isin(dead[:, _DEATH], live[:, _DEATH])]
    known = {row.tobytes() for row in suspects}
    return np.concatenate([dead, live[[row.tobytes() not in known for row in live]]])


def _in_order_of_death(rows: Floats, path: Path, format: str) -> _Points:
    deaths, births = rows[:, _DEATH], np.where(rows[:, _BIRTH] <= _LOG_ZERO, -np.inf, rows[:, _BIRTH])
    are_numbers = not (np.isnan(deaths).any() or np.isnan(births).any() or np.isposinf(deaths).any())
    if not are_numbers or np.mean(births > deaths) > _MAX_INVERTED_SHARE:
        message = f"The columns of {path} are not the likelihoods at death and birth where {format} has them."
        raise InputError("malformed_file", message, "Check the format: PolyChord's and MultiNest's differ.")
    # First live points of no likelihood stay, since the prior volume that they stand for counts.
    kept = np.flatnonzero((deaths > births) | np.isneginf(births))
    kept = kept[np.argsort(deaths[kept], kind="stable")]
    loglike = np.where(deaths[kept] <= _LOG_ZERO, -np.inf, deaths[kept])
    if not np.isfinite(loglike).any():
        raise InputError("no_draws", f"No point in {path} has a likelihood above zero.", "Check the model.")
    return _Points(rows[kept, :_DEATH], loglike, births[kept])


def _live_points(path: Path, root: str, width: int) -> Floats | None:
    file = sidecar(path, "_phys_live-birth.txt", "phys_live-birth.txt", stems=[root])
    try:
        live = read_numeric_text(file).values if file else None
    except InputError as error:
        if error.code == "no_rows":  # PolyChord empties the file when it ends.
            return None
        raise
    if live is not None and live.shape[1] != width:
        message = f"{file} has {live.shape[1]} columns, where {path.name} calls for {width}."
        raise InputError("chains_disagree", message, "Check that both are of one run, and check the format.")
    return live
