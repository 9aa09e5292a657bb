"""CODA, from JAGS and BUGS: a chain lists one variable after another, and an index says where each lies."""

from functools import reduce
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.layouts import coda_index
from posterior_skills.io.samplers.sidecars import sidecar_text
from posterior_skills.io.samplers.text import read_numeric_text
from posterior_skills.io.tables.table import require_unique
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior

_SAME_RUN = "Give the index and the chains that one coda command wrote."


def read(path: Path) -> SamplePosterior:
    """One chain, at the iterations where every variable was monitored."""
    index = coda_index(path)
    if index is None:
        message = (
            f"{path} is a CODA chain, but its index, which says where each variable lies, is not beside it."
        )
        raise InputError("invalid_metadata", message, "Copy CODAindex.txt along with the chains.")
    lines, rows = _lines_of_variables(index), read_numeric_text(path)
    expected = max(span.stop for span in lines.values())
    if rows.values.shape != (expected, 2):
        count, width = rows.values.shape
        message = f"{index.name} calls for {expected} rows of 2 numbers, but {path} has {count} of {width}."
        raise InputError("names_disagree", message, _SAME_RUN)
    iterations = {name: rows.values[span, 0] for name, span in lines.items()}
    shared = _shared_iterations(iterations, path)
    columns = [rows.values[span, 1][np.isin(iterations[name], shared)] for name, span in lines.items()]
    notices = rows.notices
    if any(len(own) > len(shared) for own in iterations.values()):
        message = f"Only the {len(shared)} iterations at which every variable was monitored were read."
        notices += (Notice("partial_step", message, "Start all monitors together, with one thinning."),)
    return SamplePosterior(
        tuple(AxisSpec(name, derived=name == "deviance") for name in lines),
        np.array(columns).T,
        sampling=Sampling.MCMC,
        origin=Origin(format="coda", sampler="mcmc"),
        notices=notices,
    )


def _lines_of_variables(index: Path) -> dict[str, slice]:
    """Each line of an index has a name, and its first and last line in a chain, counted from 1."""
    names, spans = [], []
    for line in sidecar_text(index).strip().split("\n"):
        words = line.rsplit(maxsplit=2)
        if not words:
            continue
        name, *cells = words
        numbers = [int(cell) for cell in cells if cell.isdecimal()]
        if len(numbers) != 2 or not 0 < numbers[0] <= numbers[1]:
            message = f"{index} has the line {line!r:.80}."
            raise InputError("invalid_metadata", message, "Each line has a name and two line numbers.")
        first, last = numbers
        names.append(name.strip().strip('"'))
        spans.append(slice(first - 1, last))
    if not names:
        raise InputError("no_parameters", f"{index} lists no variables.", "Set monitors before sampling.")
    require_unique(names, index)
    return dict(zip(names, spans, strict=True))


def _shared_iterations(iterations: dict[str, Floats], path: Path) -> Floats:
    for name, own in iterations.items():
        if not (np.diff(own) > 0).all():
            message = f"The iterations of {name!r} in {path} do not count up, so the index does not fit."
            raise InputError("names_disagree", message, _SAME_RUN)
    shared: Floats = reduce(np.intersect1d, iterations.values())
    if not len(shared):
        message = f"The variables in {path} were never monitored at the same iteration."
        raise InputError("no_rows", message, "Start all monitors together, with one thinning.")
    return shared
