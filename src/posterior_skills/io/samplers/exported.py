"""The export record: what GetDist's, ArviZ's and CSV files cannot say of a posterior that `export` wrote.

It lies in GetDist's ``.properties.ini`` and in the attributes of ArviZ's posterior, so it follows the draws
into those packages' objects, and beside a CSV file. The draws may have been thinned or cut since. Then the
verdict and the meaning of the axes still hold, and the evidence and any marks of single rows do not.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.io.documents import with_divergent_rows
from posterior_skills.io.jsonio import parse_json, plain, read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.samplers.paths import sidecar
from posterior_skills.io.samplers.sidecars import sidecar_text
from posterior_skills.io.samplers.weights import checked_weights, describe_weights
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, axis_to_json
from posterior_skills.posterior.export_names import (
    CSV_COLUMNS,
    INCOMPLETE_ENDING,
    RECORD_ENDING,
    RECORD_KEY,
    SOURCE_CHAIN,
    TOTAL_LOG_LIKELIHOOD,
    verdict_column,
)
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import VERDICTS, Trust, trust_from_json, trust_to_json, worst
from posterior_skills.stats.weights import normalised_weights

_PRINTING_ERROR = 1e-6  # Relative. GetDist saves a chain again with nine digits.


def export_record(posterior: SamplePosterior, columns: Sequence[str | None]) -> str:
    """The record as one line of JSON. `columns` has each axis's name in the files, or None if it has none."""
    trust, receipts, lineage = posterior.provenance
    optional = {
        "ess": posterior.ess,
        "multiplicity": posterior.multiplicity,
        "log_z": posterior.log_z,
        "log_z_error": posterior.log_z_error,
        "divergent_rows": None if posterior.divergent is None else np.flatnonzero(posterior.divergent),
    }
    record = {
        "schema_version": 1,
        **trust_to_json(trust),
        "axes": [axis_to_json(axis) for axis in posterior.axes],
        "columns": list(columns),
        "sampling": posterior.sampling.value,
        "has_logpost": posterior.logpost is not None,
        "has_loglike": posterior.loglike is not None,
        "normalised": posterior.origin.normalised,
        "rows": len(posterior.samples),
        "checksum": _checksum(posterior, [index for index, name in enumerate(columns) if name is not None]),
        **{key: value for key, value in optional.items() if value is not None},
        "receipts": receipts,
        "lineage": lineage,
    }
    # GetDist would take $(...) in a label for a variable of the environment.
    return json.dumps(plain(record)).replace("$", r"\u0024")


def _checksum(run: SamplePosterior, columns: Sequence[int]) -> float:
    """A number that changes with the weights, the order of the rows and the first of these columns."""
    sizes = np.abs(np.nan_to_num(run.samples[:, columns[0]], posinf=0, neginf=0))
    shares = normalised_weights(run.weights, len(sizes))
    return float((shares * np.linspace(1, 2, len(sizes))) @ (sizes / 2))


def with_record_in(
    run: SamplePosterior,
    attributes: Mapping[str, Any],
    origin: str,
    statistics: Mapping[str, Floats] | None = None,
) -> SamplePosterior:
    """The run as the record among a dataset's or an MCSamples' attributes describes it, if there is one.

    `statistics` is a dataset's ``sample_stats``, whose ``lp`` is then known to be a density over the axes.
    """
    if RECORD_KEY not in attributes:
        return run
    if statistics:
        chain = statistics[SOURCE_CHAIN].astype(np.int32) if SOURCE_CHAIN in statistics else run.chain
        run = replace(
            run, logpost=statistics.get("lp"), loglike=statistics.get(TOTAL_LOG_LIKELIHOOD), chain=chain
        )
    return _restored(run, _parsed(str(attributes[RECORD_KEY]), origin))


def with_record_beside(run: SamplePosterior, path: Path) -> SamplePosterior:
    """The same for the record beside a GetDist chain or a table."""
    if run.origin.format == "table" and (file := sidecar(path, RECORD_ENDING)):
        return _restored(run, _checked(read_json(file), str(file)))
    if run.origin.format == "getdist" and (file := sidecar(path, ".properties.ini")):
        for line in sidecar_text(file).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == RECORD_KEY:
                return _restored(run, _parsed(value, str(file)), sidecar(path, INCOMPLETE_ENDING))
    return run


def verdict_in_header(names: Iterable[str]) -> Trust | None:
    """The verdict that an exported table's header gives, wherever the table has been taken."""
    marked = [verdict for verdict in VERDICTS[1:] if verdict_column(verdict) in names]
    return trust_from_json({"trust": marked[-1]}) if marked else None


def read_exported_table(path: Path) -> SamplePosterior | None:
    """The rows of an exported CSV file, whose record says what each column is; None for any other file."""
    file = sidecar(path, RECORD_ENDING) if ".csv" in path.suffixes else None
    if file is None:
        return None
    from posterior_skills.io.tables import load_table

    table, record = load_table(path), _checked(read_json(file), str(file))
    names = [name for name in record["columns"] if name in table.columns]
    known = {*names, *CSV_COLUMNS, *map(verdict_column, VERDICTS)}
    if not (names and len(table) and CSV_COLUMNS.weight in table.columns and known.issuperset(table.columns)):
        return None  # It has been edited, so its columns are identified as any table's are.
    chain, _, _, logpost, loglike, divergent = (
        table.numbers(name) if name in table.columns else None for name in CSV_COLUMNS
    )
    weights = checked_weights(table.numbers(CSV_COLUMNS.weight), str(path))
    divergences = None if divergent is None else int(np.count_nonzero(divergent))
    return SamplePosterior(
        tuple(map(AxisSpec, names)),
        table.matrix(names),
        weights,
        logpost,
        None if chain is None else np.unique(chain, return_inverse=True)[1],
        loglike=loglike,
        divergent=None if divergent is None else divergent > 0,
        origin=Origin(format="table", weighting=describe_weights(weights), divergences=divergences),
        notices=table.notices,
    )


def _parsed(text: str, origin: str) -> JsonObject:
    origin = f"The entry {RECORD_KEY} of {origin}"
    return _checked(parse_json(text, origin), origin)


def _checked(record: Any, origin: str) -> JsonObject:
    check_schema(record, "export-record", origin)
    return dict(record)


def _restored(run: SamplePosterior, record: JsonObject, incomplete: Path | None = None) -> SamplePosterior:
    """`incomplete` is the file of the axes that the chains leave out."""
    position = {name: index for index, name in enumerate(run.names)}
    written = [position.get(name) for name in record["columns"] if name is not None]
    present = [index for index in written if index is not None]
    if not present:
        return run
    is_unchanged = len(run.samples) == record["rows"] and math.isclose(
        _checksum(run, present), record["checksum"], rel_tol=_PRINTING_ERROR
    )
    run = _with_recorded_axes(run, record, _left_out(incomplete, record) if is_unchanged else None)
    run = _with_recorded_rows(run, record)
    if is_unchanged:
        evidence: JsonObject = {key: record.get(key) for key in ("log_z", "log_z_error")}
        normalised = record["normalised"] and run.logpost is not None
        run = replace(run, origin=replace(run.origin, normalised=normalised, **evidence))
        run = with_divergent_rows(run, record.get("divergent_rows"))
        if len(record.get("multiplicity", ())) == len(run.samples):
            run = replace(run, multiplicity=np.array(record["multiplicity"], dtype=np.int64))
    return replace(run, provenance=_provenance(run, record), ess=record.get("ess"))


def _left_out(file: Path | None, record: JsonObject) -> Floats | None:
    values = None if file is None else read_numpy(file)
    expected = (record["rows"], record["columns"].count(None))
    return values.astype(np.float64) if isinstance(values, np.ndarray) and values.shape == expected else None


def _with_recorded_axes(run: SamplePosterior, record: JsonObject, left_out: Floats | None) -> SamplePosterior:
    """The recorded axes that are still there, in their own order, and then any that were added since."""
    remaining = {axis.name: (axis, values) for axis, values in zip(run.axes, run.samples.T, strict=True)}
    spare = iter(() if left_out is None else left_out.T)
    columns, has_sampled_axes = [], True
    for entry, name in zip(record["axes"], record["columns"], strict=False):
        axis = axis_from_json(entry)
        values = next(spare, None) if name is None else remaining.pop(name, (None, None))[1]
        if values is not None:
            columns.append((axis, values))
        elif not axis.derived:
            has_sampled_axes = False
    columns += [(replace(axis, derived=True), values) for axis, values in remaining.values()]
    axes, arrays = zip(*columns, strict=True)
    logpost, loglike = run.logpost if has_sampled_axes else None, run.loglike
    if not record["has_logpost"]:  # GetDist's second column is then the likelihood, or only zeros.
        logpost, loglike = None, run.logpost if loglike is None and record["has_loglike"] else loglike
    return replace(run, axes=axes, samples=np.array(arrays).T, logpost=logpost, loglike=loglike)


def _with_recorded_rows(run: SamplePosterior, record: JsonObject) -> SamplePosterior:
    """The run as the kind of sample that it was, with no burn-in left to find."""
    sampling, origin = Sampling(record["sampling"]), replace(run.origin, warmed_up=True)
    weights = run.weights
    if weights is not None and (weights == 1).all() and sampling is not Sampling.GRID:
        weights, origin = None, replace(origin, weighting="equal")
    if origin.format == "getdist":  # Its reader names the sampler by a guess at the kind of sample.
        origin = replace(origin, sampler=sampling.value)
    chain = run.chain if sampling.is_markov else None
    return replace(run, sampling=sampling, chain=chain, weights=weights, origin=origin)


def _provenance(run: SamplePosterior, record: JsonObject) -> Provenance:
    recorded, found = trust_from_json(record), run.provenance.trust
    if recorded and found == verdict_in_header([verdict_column(recorded.verdict)]):
        found = None  # The header only repeats the record, without its reasons.
    return Provenance(worst([recorded, found]), tuple(record["receipts"]), tuple(record["lineage"]))
