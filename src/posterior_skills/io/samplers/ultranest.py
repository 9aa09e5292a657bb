"""UltraNest's results: the tables in a run's folder ``chains``, with ``info/results.json``."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import anchored, decoding
from posterior_skills.io.samplers.paths import sidecar, unpacked_name
from posterior_skills.io.samplers.settings import section
from posterior_skills.io.samplers.sidecars import sidecar_text
from posterior_skills.io.samplers.weights import checked_weights
from posterior_skills.io.tables import load_table
from posterior_skills.io.tables.numbers import finite_number
from posterior_skills.io.tables.streams import open_text
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful
from posterior_skills.stats.weights import kish_size

_BOOKKEEPING = ["weight", "logl"]
_NO_RESULTS = Notice(
    "no_side_file",
    "No info/results.json of this run lies beside the folder of the table, so the evidence is unknown.",
    "Copy the run's whole folder.",
)


def read(path: Path) -> SamplePosterior:
    """The run in ``weighted_post.txt``, or its resampled copy in ``equal_weighted_post.txt``."""
    results = _results(path)
    is_weighted = not unpacked_name(path).endswith("equal_weighted_post.txt")
    names, values, notices = _columns(path, results, _BOOKKEEPING if is_weighted else [])
    if is_weighted:
        weights, loglike, samples = values[:, 0], values[:, 1].copy(), values[:, 2:]
        best = finite_number(section(results, "maximum_likelihood").get("logl"))
        if best is not None and not np.isclose(best, loglike.max()):
            results = {}  # They are another run's, or the table was cut.
        run = nested_run(names, samples, checked_weights(weights, str(path)), loglike, results)
    else:
        # The rows were drawn with replacement, and a repeated point adds nothing.
        repeats = np.unique(values, axis=0, return_counts=True)[1]
        run = replace(nested_run(names, values, None, None, results), ess=kish_size(repeats.astype(float)))
    return replace(run, notices=notices if results else (*notices, _NO_RESULTS))


def nested_run(
    names: Sequence[str],
    samples: Floats,
    weights: Floats | None,
    loglike: Floats | None,
    results: Mapping[str, Any],
) -> SamplePosterior:
    """Points, with what UltraNest's dict of results says about them."""
    # Derived parameters come last, and have no coordinate in the unit cube.
    in_cube = section(results, "maximum_likelihood").get("point_untransformed")
    sampled = len(in_cube) if isinstance(in_cube, list | np.ndarray) else None
    log_z = finite_number(results.get("logz"))
    return SamplePosterior(
        tuple(AxisSpec(name, derived=index >= (sampled or len(names))) for index, name in enumerate(names)),
        samples,
        weights,
        sampling=Sampling.NESTED,
        provenance=Provenance(trust=_insertion_order_finding(results)),
        loglike=loglike,
        origin=Origin(
            format="ultranest",
            sampler="ultranest",
            weighting="equal" if weights is None else "weight",
            marks_derived=sampled is not None,
            log_z=log_z,
            log_z_error=None if log_z is None else finite_number(results.get("logzerr")),
        ),
    )


def _insertion_order_finding(results: Mapping[str, Any]) -> Trust | None:
    if section(results, "insertion_order_MWW_test").get("converged", True):
        return None
    message = "UltraNest's insertion-order test failed: its new live points were not drawn without bias."
    return doubtful(
        "not_converged", message, "Run again with more live points, or more steps in the sampler."
    )


def _columns(
    path: Path, results: JsonObject, bookkeeping: list[str]
) -> tuple[list[str], Floats, tuple[Notice, ...]]:
    """The parameters' names, and all the numbers. The header cannot show where a name holds a blank."""
    stated = results.get("paramnames")
    if isinstance(stated, list) and any(" " in str(name) or name in bookkeeping for name in stated):
        with open_text(path) as stream, decoding(path, "an UltraNest table"):
            header, values = stream.readline().split(), np.loadtxt(stream, ndmin=2)
        names = list(map(str, stated))
        if header != " ".join(bookkeeping + names).split() or values.shape[1] != len(bookkeeping + names):
            message = f"The columns of {path} are not those that its results.json names."
            raise InputError("names_disagree", message, "Check that both are of one run.")
        return names, values, ()
    table = load_table(path)
    columns = list(table.columns)
    if not table.named or columns[: len(bookkeeping)] != bookkeeping or not len(table):
        message = f"{path} does not have the header and rows of an UltraNest posterior."
        raise InputError("wrong_format", message, "Give the run's folder, or the format 'table'.")
    return columns[len(bookkeeping) :], table.matrix(columns), table.notices


def _results(path: Path) -> JsonObject:
    file = sidecar(anchored(path).parent.parent / "info" / path.name, ".json", stems=["results"])
    if file is None:
        return {}
    with decoding(file, "JSON"):
        results = json.loads(sidecar_text(file))  # It may hold Infinity, which stricter parsers refuse.
    return results if isinstance(results, dict) else {}
