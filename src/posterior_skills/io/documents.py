"""The posterior document: a posterior as JSON, with its large arrays beside it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.files import is_path, read_bytes
from posterior_skills.io.jsonio import parse_json, read_json
from posterior_skills.io.numpy_files import read_array
from posterior_skills.io.outputs import Outputs, staged
from posterior_skills.io.schemas import check_schema
from posterior_skills.io.signatures import HEAD_BYTES, is_json_lines
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, axis_to_json
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import trust_from_json, trust_to_json

FILE_NAME = "posterior.json"
_STORED_ROUNDING = 1e-6  # Relative. Another program may have saved the document with fewer digits.
# The other kinds of draws are told apart by whether they have chains.
_STORED_SAMPLINGS = (Sampling.ENSEMBLE, Sampling.NESTED, Sampling.GRID)


def read_posterior(path: Path | str) -> AnyPosterior:
    """Read and check a posterior document."""
    return posterior_from_json(read_json(Path(path)), str(path), Path(path).parent)


def is_document(content: object) -> bool:
    """Whether parsed JSON is meant as a posterior document, rather than as a table with such columns."""
    if not isinstance(content, dict):
        return False
    axes = content.get("axes")
    has_axes = isinstance(axes, list) and all(isinstance(axis, dict) for axis in axes)
    return has_axes or isinstance(content.get("kind"), str) or content.keys() >= {"mean", "cov"}


def find_document(path: Path, required: bool = False) -> AnyPosterior | None:
    """The posterior document that is this file, or is in this folder; None if it is something else."""
    file, content = _document_at(path, required)
    if content is None:
        return None
    if isinstance(content, dict) and "parameter_keys" in content:
        hint = f"Give its folder, or the {FILE_NAME} in that."
        raise InputError("invalid_document", f"{file} is a summary, which holds no draws.", hint)
    return posterior_from_json(content, str(file), file.parent)


def names_document(path: Path) -> bool:
    """Whether a path is a posterior document, or a folder that holds one."""
    return _document_at(path, required=False)[1] is not None


def _document_at(path: Path, required: bool) -> tuple[Path, Any]:
    if os.path.isfile(path / FILE_NAME):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        path, required = path / FILE_NAME, True
    if required:
        return path, read_json(path)
    if not path.name.lower().endswith((".json", ".json.gz")):
        return path, None
    text = read_bytes(path)
    # Other JSON can be large, and should not be parsed twice.
    is_other = len(text) > HEAD_BYTES and not any(key in text for key in (b'"axes"', b'"kind"', b'"cov"'))
    if is_other or (text.strip() and is_json_lines(path, text[:HEAD_BYTES])):
        return path, None
    content = parse_json(text, str(path))
    return path, content if is_document(content) else None


def bare_gaussian(source: Any, names: Sequence[str]) -> AnyPosterior | None:
    """The Gaussian with these names, if the source is or holds a mean and a covariance without axes."""
    origin, folder, content = "The posterior", Path(), source
    if is_path(source) and os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        file, content = _document_at(Path(source), required=False)
        origin, folder = str(file), file.parent
    if not _lacks_only_axes(content):
        return None
    return posterior_from_json(_with_names(content, names), origin, folder)


def _with_names(moments: JsonObject, names: Sequence[str]) -> JsonObject:
    return {"kind": "gaussian", **moments, "axes": [{"name": name} for name in names]}


def _lacks_only_axes(content: object) -> bool:
    return isinstance(content, dict) and content.keys() >= {"mean", "cov"} and "axes" not in content


def posterior_from_json(document: Any, origin: str, folder: Path) -> AnyPosterior:
    """Check a parsed document. Errors call it `origin`; the files that it names are relative to `folder`."""
    if _lacks_only_axes(document):
        size = read_array(document["mean"], "mean", folder).size
        document = _with_names(document, made_up_names(size))
    check_schema(_without_arrays(document), "posterior", origin)
    provenance = Provenance(
        trust_from_json(document), tuple(document.get("receipts", ())), tuple(document.get("lineage", ()))
    )
    try:
        axes = tuple(map(axis_from_json, document["axes"]))
        build = _gaussian if document["kind"] == "gaussian" else _samples
        return build(document, axes, provenance, folder)
    except InputError as error:
        raise InputError(error.code, f"{origin}: {error.message}", error.hint) from None


def _without_arrays(document: Any) -> Any:
    """A document from Python may hold arrays, which the schema would not know as lists."""
    if not isinstance(document, dict):
        return document
    return {
        field: [] if hasattr(value, "__array__") and value.ndim else value
        for field, value in document.items()
    }


def _gaussian(
    document: JsonObject, axes: tuple[AxisSpec, ...], provenance: Provenance, folder: Path
) -> GaussianPosterior:
    mean, cov = (read_array(document[field], field, folder) for field in ("mean", "cov"))
    if "normal" not in document:
        return GaussianPosterior.checked(axes, mean, cov, provenance)
    normal_mean, normal_cov = (
        read_array(document["normal"][field], f"normal.{field}", folder) for field in ("mean", "cov")
    )
    unlinked = [replace(axis, link=None) for axis in axes]
    underlying = GaussianPosterior.checked(unlinked, normal_mean, normal_cov, provenance)
    posterior = GaussianPosterior.from_normal(axes, underlying.normal, underlying.provenance)
    std = np.sqrt(np.diagonal(posterior.cov))
    if not (_agree(mean, posterior.mean, std) and _agree(cov, posterior.cov, np.outer(std, std))):
        message = "mean and cov are not the moments of the stored normal, so one of them was edited."
        raise InputError(
            "inconsistent_link", message, "Delete 'normal' to have it derived from mean and cov."
        )
    return posterior


def _agree(stated: Floats, exact: Floats, scale: Floats) -> bool:
    return stated.shape == exact.shape and bool(
        (abs(stated - exact) <= _STORED_ROUNDING * (abs(exact) + scale)).all()
    )


def _samples(
    document: JsonObject, axes: tuple[AxisSpec, ...], provenance: Provenance, folder: Path
) -> SamplePosterior:
    weights, logpost, chain, multiplicity = (
        read_array(document[field], field, folder) if field in document else None
        for field in ("weights", "logpost", "chain", "multiplicity")
    )
    posterior = SamplePosterior(
        axes,
        read_array(document["samples"], "samples", folder),
        weights,
        logpost,
        None if chain is None else _whole_numbers(chain),
        _sampling(document),
        document.get("ess"),
        provenance,
        multiplicity=None if multiplicity is None else _multiplicities(multiplicity),
        origin=replace(DOCUMENT_ORIGIN, log_z=document.get("log_z"), log_z_error=document.get("log_z_error")),
    ).checked()
    return with_divergent_rows(posterior, document.get("divergent_rows"))


def with_divergent_rows(posterior: SamplePosterior, rows: list[int] | None) -> SamplePosterior:
    """The draws with the transitions to these rows, counted from 0, marked as divergent."""
    if rows is None:
        return posterior
    divergent = np.isin(np.arange(len(posterior.samples)), rows)
    origin = replace(posterior.origin, divergences=int(divergent.sum()))
    return replace(posterior, divergent=divergent, origin=origin)


def _sampling(document: JsonObject) -> Sampling:
    if "sampling" in document and (document["sampling"] != Sampling.ENSEMBLE or "chain" in document):
        return Sampling(document["sampling"])
    return Sampling.MCMC if "chain" in document else Sampling.INDEPENDENT


def _multiplicities(counts: Floats) -> Integers:
    if not ((counts >= 1) & (counts <= np.iinfo(np.int32).max) & (counts == np.round(counts))).all():
        raise InputError("invalid_weights", "multiplicity must hold whole numbers from 1.", "Remove it.")
    return counts.astype(np.int64)


def _whole_numbers(chain: Floats) -> Integers:
    require_finite(chain, "chain")
    if (chain != np.round(chain)).any() or (abs(chain) > np.iinfo(np.int32).max).any():
        raise InputError("not_numeric", "chain must hold whole numbers.", "Number the chains 0, 1, 2, ...")
    return chain.astype(np.int32)


def write_posterior(posterior: AnyPosterior, outputs: Outputs, name: str = FILE_NAME) -> None:
    """Stage a posterior document, with its large arrays as npy files beside it."""
    prefix = "" if name == FILE_NAME else f"{Path(name).stem}."

    def stored(arrays: JsonObject, part: str = "") -> JsonObject:
        present = {field: array for field, array in arrays.items() if array is not None}
        return {field: outputs.array(f"{prefix}{part}{field}.npy", array) for field, array in present.items()}

    if isinstance(posterior, GaussianPosterior):
        kind, body = "gaussian", stored({"mean": posterior.mean, "cov": posterior.cov})
        if any(axis.link for axis in posterior.axes):
            body["normal"] = stored(posterior.normal._asdict(), "normal_")
    elif isinstance(posterior, SamplePosterior):
        fields = ("samples", "weights", "logpost", "chain", "multiplicity")
        kind, body = "samples", stored({field: getattr(posterior, field) for field in fields})
        if posterior.sampling in _STORED_SAMPLINGS:
            body["sampling"] = posterior.sampling.value
        if posterior.divergent is not None and posterior.divergent.any():
            body["divergent_rows"] = np.flatnonzero(posterior.divergent).tolist()
        figures = {"ess": posterior.ess, "log_z": posterior.log_z, "log_z_error": posterior.log_z_error}
        body |= {field: value for field, value in figures.items() if value is not None}
    else:
        message = f"Only a Posterior can be saved, not a {type(posterior).__name__}."
        raise InputTypeError("wrong_type", message, "Pass it through load_posterior first.")
    trust, receipts, lineage = posterior.provenance
    head = {"schema_version": 1, "kind": kind, "axes": [axis_to_json(axis) for axis in posterior.axes]}
    tail = {**trust_to_json(trust), "receipts": receipts, "lineage": lineage}
    outputs.json(name, head | body | tail, key=Path(name).stem)


def save_posterior(posterior: AnyPosterior, path: Path | str) -> None:
    """Write a posterior document, with any large arrays beside it, all or nothing.

    Parameters
    ----------
    posterior
        What `load_posterior` or an operation gave.
    path
        The JSON file. Its folder is made if need be.
    """
    with staged(Path(path).parent) as outputs:
        write_posterior(posterior, outputs, Path(path).name)
