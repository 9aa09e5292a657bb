"""Version 1 of the stored model: which key of ``model.json`` and ``model.npz`` holds what.

The keys are fixed for good. An attribute may be renamed by changing the right-hand side of its table.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.affine.descent import AffineMap
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.api.model import FittedModel
from posterior_skills.approximation.diagnostics.outliers import OutlierTest
from posterior_skills.approximation.neural.estimator import Expert, ExpertRole, NeuralEstimator
from posterior_skills.approximation.neural.features import Encoding, Features
from posterior_skills.approximation.neural.heads import (
    BinnedLogisticHead,
    ClassifierHead,
    DensityHead,
    GaussianMixtureHead,
    Head,
)
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.approximation.neural.scaling import Scaling
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.posterior.axes import axis_from_json, axis_to_json
from posterior_skills.posterior.trust import Trust, trust_from_json, trust_to_json

NamedArrays: TypeAlias = dict[str, NDArray[Any]]

# The last part of a key, and the attribute that it holds.
_PRIOR = {
    "logarithmic": "logarithmic",
    "normal": "normal",
    "centre": "centre",
    "scale": "scale",
    "low": "low",
    "high": "high",
    "correlation": "correlation",
}
_SCALING = {
    "kept": "kept",
    "origin": "origin",
    "knee": "softening",
    "mean": "mean",
    "sd": "sd",
    "step": "grid_step",
    "least": "minimum",
    "most": "maximum",
}
_NETWORK = {"whitening": "whitening", "line": "regression"}
_OUTLIER_TEST = {
    "whitening": "whitening",
    "bank": "reference",
    "distances": "distances",
    "constant": "constant_columns",
    "constants": "constant_values",
}
_AFFINE_MAP = {"weights": "weights", "bias": "bias"}
_AFFINE = {"cov": "cov", "low": "low", "high": "high"}
_HEADS: dict[str, type[DensityHead]] = {"JointHead": GaussianMixtureHead, "ColumnHead": BinnedLogisticHead}

# Whole keys, and what comes before the last part of the others.
_BASE_AT = "posterior.design.prior"
_SUPPORT_AT = "posterior.design.support"
_CORRECTION_AT = "posterior.design.correction"
_TARGET_PRIOR_AT = "posterior.design.target"
_SCALING_AT = "posterior.features.scaling"
_SUMMARY_MAP_AT = "posterior.features.summary"
_SERIES_SCALING_AT = "posterior.features.series"
_EXPERT_AT = "posterior.experts.{}.network"
_POWERS_AT = "posterior.powers"
_AFFINE_MAP_AT = "posterior.mean"
_AFFINE_AT = "posterior"
_OUTLIER_SCALING_AT = "neighbourhood.scaling"
_OUTLIER_TEST_AT = "neighbourhood"
_PRIOR_QUANTILES_AT = "prior_quantiles"


def model_json(model: FittedModel) -> JsonObject:
    """All that is not an array."""
    document = {
        "schema_version": 1,
        "model": model.name,
        "axes": [axis_to_json(axis) for axis in model.axes],
        "columns": model.columns,
        "n_simulations": model.n_simulations,
        **trust_to_json(model.trust),
    }
    if isinstance(model.estimator, NeuralEstimator):
        document["repeats"] = model.estimator.features.repeated_trials
        document["experts"] = [_expert_json(expert) for expert in model.estimator.experts]
    return document


def _expert_json(expert: Expert) -> JsonObject:
    head = expert.network.head
    for head_name, head_type in _HEADS.items():
        if isinstance(head, head_type):
            return {
                "name": expert.name,
                "role": expert.role.value,
                "view": expert.encoding.value,
                "head": head_name,
                "dimension": head.dimension,
                "components": head.components,
            }
    raise TypeError(f"The format has no name for a {type(head).__name__}.")


def model_arrays(model: FittedModel) -> NamedArrays:
    """Every array of a model, by its key."""
    estimator = model.estimator
    if isinstance(estimator, NeuralEstimator):
        arrays = neural_arrays(estimator)
    else:
        arrays = _stored(estimator.mean, _AFFINE_MAP, _AFFINE_MAP_AT) | _stored(
            estimator, _AFFINE, _AFFINE_AT
        )
    arrays |= _stored(model.outlier_test.scaling, _SCALING, _OUTLIER_SCALING_AT)
    arrays |= _stored(model.outlier_test, _OUTLIER_TEST, _OUTLIER_TEST_AT)
    arrays[_PRIOR_QUANTILES_AT] = model.prior_quantiles
    return arrays


def neural_arrays(estimator: NeuralEstimator) -> NamedArrays:
    """The arrays of the model ``auto``, by their keys."""
    proposal, features = estimator.proposal, estimator.features
    arrays = _stored(proposal.base, _PRIOR, _BASE_AT) | _stored(proposal.support, _PRIOR, _SUPPORT_AT)
    if proposal.correction is not None:
        arrays |= _network_arrays(proposal.correction, _CORRECTION_AT)
    if proposal.target_prior is not None:
        arrays |= _stored(proposal.target_prior, _PRIOR, _TARGET_PRIOR_AT)
    arrays |= _stored(features.scaling, _SCALING, _SCALING_AT)
    arrays[_SUMMARY_MAP_AT] = features.summary_map
    if features.series_scaling is not None:
        arrays |= _stored(features.series_scaling, _SCALING, _SERIES_SCALING_AT)
    for index, expert in enumerate(estimator.experts):
        arrays |= _network_arrays(expert.network, _EXPERT_AT.format(index))
    arrays[_POWERS_AT] = estimator.powers
    return arrays


def _network_arrays(network: Network, prefix: str) -> NamedArrays:
    layers = {f"{prefix}.layers.{depth}": layer for depth, layer in enumerate(network.layers)}
    return layers | _stored(network, _NETWORK, prefix)


def _stored(part: object, table: Mapping[str, str], prefix: str) -> NamedArrays:
    return {f"{prefix}.{key}": getattr(part, attribute) for key, attribute in table.items()}


def model_from_stored(document: JsonObject, arrays: NamedArrays) -> FittedModel:
    """The model in a checked ``model.json`` and its arrays. A missing array raises KeyError."""
    estimator: NeuralEstimator | AffineEstimator
    if document["model"] == "auto":
        estimator = _neural_estimator(document, arrays)
    else:
        mean = AffineMap(**_attributes(arrays, _AFFINE_MAP, _AFFINE_MAP_AT))
        estimator = AffineEstimator(mean, **_attributes(arrays, _AFFINE, _AFFINE_AT))
    scaling = _scaling(arrays, _OUTLIER_SCALING_AT)
    return FittedModel(
        axes=tuple(map(axis_from_json, document["axes"])),
        columns=document["columns"],
        estimator=estimator,
        outlier_test=OutlierTest(scaling, **_attributes(arrays, _OUTLIER_TEST, _OUTLIER_TEST_AT)),
        prior_quantiles=arrays[_PRIOR_QUANTILES_AT],
        trust=trust_from_json(document) or Trust(),
        n_simulations=document["n_simulations"],
    )


def _neural_estimator(document: JsonObject, arrays: NamedArrays) -> NeuralEstimator:
    proposal = Proposal(
        base=_prior(arrays, _BASE_AT),
        support=_prior(arrays, _SUPPORT_AT),
        correction=_network(ClassifierHead(), arrays, _CORRECTION_AT)
        if _has(arrays, _CORRECTION_AT)
        else None,
        target_prior=_prior(arrays, _TARGET_PRIOR_AT) if _has(arrays, _TARGET_PRIOR_AT) else None,
    )
    features = Features(
        scaling=_scaling(arrays, _SCALING_AT),
        summary_map=arrays[_SUMMARY_MAP_AT],
        dimension=len(document["axes"]),
        repeated_trials=document["repeats"],
        series_scaling=_scaling(arrays, _SERIES_SCALING_AT) if _has(arrays, _SERIES_SCALING_AT) else None,
    )
    experts = []
    for index, entry in enumerate(document["experts"]):
        head = _HEADS[entry["head"]](entry["dimension"], entry["components"])
        network = _network(head, arrays, _EXPERT_AT.format(index))
        experts.append(Expert(entry["name"], ExpertRole(entry["role"]), Encoding(entry["view"]), network))
    return NeuralEstimator(proposal, features, tuple(experts), arrays[_POWERS_AT])


def _network(head: Head, arrays: NamedArrays, prefix: str) -> Network:
    count = sum(key.startswith(f"{prefix}.layers.") for key in arrays)
    layers = tuple(arrays[f"{prefix}.layers.{depth}"] for depth in range(count))
    return Network(head, layers, **_attributes(arrays, _NETWORK, prefix))


def _prior(arrays: NamedArrays, prefix: str) -> Prior:
    return Prior(**_attributes(arrays, _PRIOR, prefix))


def _scaling(arrays: NamedArrays, prefix: str) -> Scaling:
    return Scaling(**_attributes(arrays, _SCALING, prefix))


def _has(arrays: NamedArrays, prefix: str) -> bool:
    return any(key.startswith(f"{prefix}.") for key in arrays)


def _attributes(arrays: NamedArrays, table: Mapping[str, str], prefix: str) -> NamedArrays:
    return {attribute: arrays[f"{prefix}.{key}"] for key, attribute in table.items()}
