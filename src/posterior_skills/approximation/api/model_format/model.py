"""The stored model as a whole."""

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.affine.descent import AffineMap
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.model import FittedModel
from posterior_skills.approximation.api.model_format.neural import (
    neural_arrays,
    neural_json,
    stored_estimator,
)
from posterior_skills.approximation.api.model_format.parts import (
    SCALING,
    NamedArrays,
    attributes,
    has_part,
    stored,
    stored_scaling,
)
from posterior_skills.approximation.diagnostics.new_gaps import HeldOutPairs
from posterior_skills.approximation.diagnostics.outliers import OutlierTest
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.posterior.axes import axis_from_json, axis_to_json
from posterior_skills.posterior.trust import Trust, trust_from_json, trust_to_json

_OUTLIER_TEST = {
    "whitening": "whitening",
    "bank": "reference",
    "distances": "distances",
    "constant": "constant_columns",
    "constants": "constant_values",
}
_AFFINE_MAP = {"weights": "weights", "bias": "bias"}
_AFFINE = {"cov": "cov", "low": "low", "high": "high"}
_PAIRS = {"theta": "theta", "x": "x"}
_HELD_OUT_AT = "held_out"
_AFFINE_MAP_AT = "posterior.mean"
_AFFINE_AT = "posterior"
_AFFINE_UNITS_AT = "posterior.units"
_OUTLIER_SCALING_AT = "neighbourhood.scaling"
_OUTLIER_TEST_AT = "neighbourhood"
_PRIOR_QUANTILES_AT = "prior_quantiles"


def model_json(model: FittedModel) -> JsonObject:
    """All that is not an array."""
    document = {
        "schema_version": 2,
        "model": model.name,
        "axes": [axis_to_json(axis) for axis in model.axes],
        "columns": model.columns,
        "n_simulations": model.n_simulations,
        **trust_to_json(model.trust),
    }
    if model.layout != OutputLayout((model.columns,)):
        document["layout"] = model.layout.to_json()
    if isinstance(model.estimator, NeuralEstimator):
        document |= neural_json(model.estimator)
    return document


def model_arrays(model: FittedModel) -> NamedArrays:
    """Every array of a model, by its key."""
    estimator = model.estimator
    if isinstance(estimator, NeuralEstimator):
        arrays = neural_arrays(estimator)
    else:
        arrays = stored(estimator.mean, _AFFINE_MAP, _AFFINE_MAP_AT) | stored(estimator, _AFFINE, _AFFINE_AT)
        if estimator.units is not None:
            arrays[_AFFINE_UNITS_AT] = estimator.units
    arrays |= stored(model.outlier_test.scaling, SCALING, _OUTLIER_SCALING_AT)
    arrays |= stored(model.outlier_test, _OUTLIER_TEST, _OUTLIER_TEST_AT)
    arrays[_PRIOR_QUANTILES_AT] = model.prior_quantiles
    if model.held_out is not None:
        arrays |= stored(model.held_out, _PAIRS, _HELD_OUT_AT)
    return arrays


def model_from_stored(document: JsonObject, arrays: NamedArrays) -> FittedModel:
    """The model in a checked ``model.json`` and its arrays. A missing array raises KeyError."""
    estimator: NeuralEstimator | AffineEstimator
    if document["model"] == "auto":
        estimator = stored_estimator(document, arrays)
    else:
        mean = AffineMap(**attributes(arrays, _AFFINE_MAP, _AFFINE_MAP_AT))
        units = arrays.get(_AFFINE_UNITS_AT)
        estimator = AffineEstimator(mean, **attributes(arrays, _AFFINE, _AFFINE_AT), units=units)
    scaling = stored_scaling(arrays, _OUTLIER_SCALING_AT)
    held_out = None
    if has_part(arrays, _HELD_OUT_AT):
        held_out = HeldOutPairs(**attributes(arrays, _PAIRS, _HELD_OUT_AT))
    return FittedModel(
        axes=tuple(map(axis_from_json, document["axes"])),
        layout=OutputLayout.from_json(document.get("layout"), document["columns"]),
        estimator=estimator,
        outlier_test=OutlierTest(scaling, **attributes(arrays, _OUTLIER_TEST, _OUTLIER_TEST_AT)),
        prior_quantiles=arrays[_PRIOR_QUANTILES_AT],
        trust=trust_from_json(document) or Trust(),
        n_simulations=document["n_simulations"],
        held_out=held_out,
    )
