"""A fitted model on disk: ``model.json``, and the arrays that it vouches for in ``model.npz``.

An array's key is the path of attribute names that leads to it, so renaming one changes the format.
"""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.affine.descent import AffineMap
from posterior_skills.approximation.affine_posterior import AffinePosterior
from posterior_skills.approximation.design import Design
from posterior_skills.approximation.estimator import Estimator, Expert
from posterior_skills.approximation.features import Features
from posterior_skills.approximation.model import Model
from posterior_skills.approximation.neighbourhood import Neighbourhood
from posterior_skills.approximation.networks.heads import BinaryHead, ColumnHead, Head, JointHead
from posterior_skills.approximation.networks.network import Network
from posterior_skills.approximation.priors import Prior
from posterior_skills.approximation.scaling import Scaling
from posterior_skills.approximation.trace import write_arrays
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import axis_from_json, axis_to_json
from posterior_skills.posterior.trust import Trust, trust_from_json, trust_to_json

MODEL_NAME = "model.json"
HEADS: dict[str, type[Head]] = {"JointHead": JointHead, "ColumnHead": ColumnHead}
Arrays: TypeAlias = dict[str, NDArray[Any]]
T = TypeVar("T")


def model_arrays(value: Any, path: str = "") -> Arrays:
    """Every array in a model or a part of one, by its path."""
    if isinstance(value, np.ndarray):
        return {path: value}
    parts = (
        vars(value).items() if is_dataclass(value) else enumerate(value) if isinstance(value, tuple) else ()
    )
    return {
        key: array
        for name, part in parts
        for key, array in model_arrays(part, f"{path}.{name}".lstrip(".")).items()
    }


def model_json(model: Model) -> JsonObject:
    """All that is not an array."""
    document = {
        "schema_version": 1,
        "model": model.name,
        "axes": [axis_to_json(axis) for axis in model.axes],
        "columns": model.columns,
        "n_simulations": model.n_simulations,
        **trust_to_json(model.trust),
    }
    if isinstance(model.posterior, Estimator):
        document["repeats"] = model.posterior.features.repeats
        document["experts"] = [
            {
                "name": e.name,
                "role": e.role,
                "view": e.view,
                "head": type(e.network.head).__name__,
                **vars(e.network.head),
            }
            for e in model.posterior.experts
        ]
    return document


def write_model(model: Model, outputs: Outputs) -> None:
    """Stage both files."""
    arrays = write_arrays(model_arrays(model), "model.npz", outputs)
    outputs.json(MODEL_NAME, model_json(model) | {"arrays": arrays}, key="model")


def read_model(path: Path | str) -> Model:
    """Read a model, given its ``model.json`` or the folder of the fit that wrote it."""
    path = Path(path) / MODEL_NAME if Path(path).is_dir() else Path(path)
    document = read_json(path)
    check_schema(document, "fitted-model", str(path))
    arrays = read_numpy(path.parent / document["arrays"]["file"], document["arrays"]["sha256"])
    try:
        model = _model(document, arrays if isinstance(arrays, dict) else {})
        with np.errstate(all="ignore"):  # Arrays that do not fit together fail here, not during sampling.
            _exercise(model)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        message = f"{path} does not agree with its arrays ({type(error).__name__}: {error})."
        raise InputError("malformed_model", message, "Fit the model again.") from None
    return model


def _exercise(model: Model) -> None:
    observation, theta = np.zeros(model.columns), model.prior_quantiles[:, :1].T.reshape(1, len(model.axes))
    model.neighbourhood.compare(observation)
    if isinstance(model.posterior, Estimator):
        model.posterior.start(observation[None])
        model.posterior.log_density(theta, observation)
    else:
        (model.posterior.mean(observation) - theta) @ model.posterior.cov


def _load(kind: type[T], arrays: Arrays, path: str, **given: Any) -> T:
    """An instance whose fields are the arrays under `path`, apart from those given."""
    names = (field.name for field in fields(kind) if field.name not in given)  # type: ignore[arg-type]
    return kind(**{name: arrays[f"{path}.{name}"] for name in names}, **given)


def _network(head: Head, arrays: Arrays, path: str) -> Network:
    depth = sum(key.startswith(f"{path}.layers.") for key in arrays)
    return _load(
        Network, arrays, path, head=head, layers=tuple(arrays[f"{path}.layers.{i}"] for i in range(depth))
    )


def _estimator(document: JsonObject, arrays: Arrays) -> Estimator:
    place = "posterior.design"
    design = Design(
        _load(Prior, arrays, f"{place}.prior"),
        _load(Prior, arrays, f"{place}.support"),
        _network(BinaryHead(), arrays, f"{place}.correction")
        if f"{place}.correction.line" in arrays
        else None,
        _load(Prior, arrays, f"{place}.target") if f"{place}.target.low" in arrays else None,
    )
    scaling = _load(Scaling, arrays, "posterior.features.scaling")
    place = "posterior.features"
    series = _load(Scaling, arrays, f"{place}.series") if f"{place}.series.kept" in arrays else None
    features = Features(
        scaling, arrays[f"{place}.summary"], len(document["axes"]), document["repeats"], series
    )
    experts = []
    for index, entry in enumerate(document["experts"]):
        head = HEADS[entry["head"]](entry["dimension"], entry["components"])
        network = _network(head, arrays, f"posterior.experts.{index}.network")
        experts.append(Expert(entry["name"], entry["role"], entry["view"], network))
    return Estimator(design, features, tuple(experts), arrays["posterior.powers"])


def _model(document: JsonObject, arrays: Arrays) -> Model:
    return Model(
        tuple(map(axis_from_json, document["axes"])),
        document["columns"],
        _estimator(document, arrays)
        if document["model"] == "auto"
        else _load(AffinePosterior, arrays, "posterior", mean=_load(AffineMap, arrays, "posterior.mean")),
        _load(
            Neighbourhood, arrays, "neighbourhood", scaling=_load(Scaling, arrays, "neighbourhood.scaling")
        ),
        arrays["prior_quantiles"],
        trust_from_json(document) or Trust(),
        document["n_simulations"],
    )
