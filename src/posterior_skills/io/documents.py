"""The posterior document: a posterior as JSON, with its large arrays beside it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.arrays import require_finite
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_array
from posterior_skills.io.outputs import Outputs, staged
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, axis_to_json
from posterior_skills.posterior.kinds import GaussianPosterior, Posterior, Provenance, SamplePosterior
from posterior_skills.posterior.trust import trust_from_json, trust_to_json

FILE_NAME = "posterior.json"


def read_posterior(path: Path | str) -> Posterior:
    """Read and check a posterior document."""
    return posterior_from_json(read_json(Path(path)), str(path), Path(path).parent)


def posterior_from_json(document: Any, origin: str, folder: Path) -> Posterior:
    """Check a parsed document. Errors call it `origin`; the files that it names are relative to `folder`."""
    check_schema(document, "posterior", origin)
    provenance = Provenance(
        trust_from_json(document), tuple(document.get("receipts", ())), tuple(document.get("lineage", ()))
    )
    try:
        axes = tuple(map(axis_from_json, document["axes"]))
        build = _gaussian if document["kind"] == "gaussian" else _samples
        return build(document, axes, provenance, folder)
    except InputError as error:
        raise InputError(error.code, f"{origin}: {error.message}", error.hint) from None


def _gaussian(
    document: JsonObject, axes: tuple[AxisSpec, ...], provenance: Provenance, folder: Path
) -> GaussianPosterior:
    mean, cov = (read_array(document[field], field, folder) for field in ("mean", "cov"))
    if "normal" not in document:
        return GaussianPosterior.checked(axes, mean, cov, provenance)
    stored = (read_array(document["normal"][field], f"normal.{field}", folder) for field in ("mean", "cov"))
    unlinked = [replace(axis, link=None) for axis in axes]
    underlying = GaussianPosterior.checked(unlinked, next(stored), next(stored), provenance)
    posterior = GaussianPosterior.from_normal(axes, underlying.normal, underlying.provenance)
    std = np.sqrt(np.diagonal(posterior.cov))
    if not (_agree(mean, posterior.mean, std) and _agree(cov, posterior.cov, np.outer(std, std))):
        message = "mean and cov are not the moments of the stored normal, so one of them was edited."
        raise InputError(
            "inconsistent_link", message, "Delete 'normal' to have it derived from mean and cov."
        )
    return posterior


def _agree(stated: Floats, exact: Floats, scale: Floats) -> bool:
    return stated.shape == exact.shape and bool((abs(stated - exact) <= 1e-6 * (abs(exact) + scale)).all())


def _samples(
    document: JsonObject, axes: tuple[AxisSpec, ...], provenance: Provenance, folder: Path
) -> SamplePosterior:
    weights, logpost, chain = (
        read_array(document[field], field, folder) if field in document else None
        for field in ("weights", "logpost", "chain")
    )
    return SamplePosterior(
        axes,
        read_array(document["samples"], "samples", folder),
        weights,
        logpost,
        None if chain is None else _whole_numbers(chain),
        document.get("sampling"),
        document.get("ess"),
        provenance,
    ).checked()


def _whole_numbers(chain: Floats) -> Integers:
    require_finite(chain, "chain")
    if (chain != np.round(chain)).any() or (abs(chain) > 2**31 - 1).any():
        raise InputError("not_numeric", "chain must hold whole numbers.", "Number the chains 0, 1, 2, ...")
    return chain.astype(np.int32)


def write_posterior(posterior: Posterior, outputs: Outputs, name: str = FILE_NAME) -> None:
    """Stage a posterior document, with its large arrays as npy files beside it."""
    prefix = "" if name == FILE_NAME else f"{Path(name).stem}."

    def stored(arrays: JsonObject, part: str = "") -> JsonObject:
        present = {field: array for field, array in arrays.items() if array is not None}
        return {field: outputs.array(f"{prefix}{part}{field}.npy", array) for field, array in present.items()}

    if isinstance(posterior, GaussianPosterior):
        kind, body = "gaussian", stored({"mean": posterior.mean, "cov": posterior.cov})
        if any(axis.link for axis in posterior.axes):
            body["normal"] = stored(posterior.normal._asdict(), "normal_")
    else:
        fields = ("samples", "weights", "logpost", "chain")
        kind, body = "samples", stored({field: getattr(posterior, field) for field in fields})
        body |= {field: value for field in ("sampling", "ess") if (value := getattr(posterior, field))}
    trust, receipts, lineage = posterior.provenance
    head = {"schema_version": 1, "kind": kind, "axes": [axis_to_json(axis) for axis in posterior.axes]}
    tail = {**trust_to_json(trust), "receipts": receipts, "lineage": lineage}
    outputs.json(name, head | body | tail, key=Path(name).stem)


def save_posterior(posterior: Posterior, path: Path | str) -> None:
    """Write a posterior document to `path`, atomically."""
    with staged(Path(path).parent) as outputs:
        write_posterior(posterior, outputs, Path(path).name)
