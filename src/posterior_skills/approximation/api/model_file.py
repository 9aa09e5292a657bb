"""A fitted model on disk: ``model.json``, and the arrays that it vouches for in ``model.npz``."""

import io
from pathlib import Path

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model import FittedModel
from posterior_skills.approximation.api.model_format.model import model_arrays, model_from_stored, model_json
from posterior_skills.approximation.api.model_format.parts import NamedArrays
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.files import is_path
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema

MODEL_NAME, ARRAYS_NAME = "model.json", "model.npz"


def write_arrays(arrays: NamedArrays, name: str | Path, outputs: Outputs) -> JsonObject:
    """Stage an npz file, and return the reference to it from a document in the same folder."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return {"file": Path(name).name, "sha256": outputs.write(name, buffer.getbuffer())}


def read_arrays(reference: JsonObject, folder: Path) -> NamedArrays:
    """The arrays that such a reference stands for; none if the file is not an archive."""
    arrays = read_numpy(folder / reference["file"], reference["sha256"])
    return arrays if isinstance(arrays, dict) else {}


def write_model(model: FittedModel, outputs: Outputs) -> None:
    """Stage both files."""
    reference = write_arrays(model_arrays(model), ARRAYS_NAME, outputs)
    outputs.json(MODEL_NAME, model_json(model) | {"arrays": reference}, key="model")


def read_model(path: Path | str) -> FittedModel:
    """Read a model that ``fit`` saved, to give to `sample_posterior` many times.

    Parameters
    ----------
    path
        Its ``model.json``, or the folder that holds it.
    """
    if not is_path(path):
        hint = "Give the folder of a fit, its model.json, or what fit_posterior returned."
        raise InputTypeError("wrong_type", f"The model is a {type(path).__name__}.", hint)
    path = Path(path) / MODEL_NAME if Path(path).is_dir() else Path(path)
    document = read_json(path)
    check_schema(document, "fitted-model", str(path))
    arrays = read_arrays(document["arrays"], path.parent)
    try:
        model = model_from_stored(document, arrays)
        with np.errstate(all="ignore"):
            _try_out(model)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        message = f"{path} does not agree with its arrays ({type(error).__name__}: {error})."
        raise InputError("malformed_model", message, "Fit the model again.") from None
    return model


def _try_out(model: FittedModel) -> None:
    """Use every array once, so that any which do not fit together fail here and not during sampling."""
    observation = np.zeros(model.columns)
    theta = model.prior_quantiles[:, 0].reshape(1, len(model.axes))
    model.outlier_test.resemblance(observation)
    if isinstance(model.estimator, NeuralEstimator):
        model.estimator.starting_mixtures(model.estimator.encode(observation[None]))
        model.estimator.log_density(theta, observation)
    else:
        np.matmul(model.estimator.mean(observation) - theta, model.estimator.cov)
