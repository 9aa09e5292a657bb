"""The stored features and experts of the model ``auto``."""

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_format.parts import (
    SCALING,
    NamedArrays,
    has_part,
    network_arrays,
    stored,
    stored_network,
    stored_scaling,
)
from posterior_skills.approximation.api.model_format.proposal import proposal_arrays, stored_proposal
from posterior_skills.approximation.neural.estimator import Expert, ExpertRole, NeuralEstimator
from posterior_skills.approximation.neural.features import Encoding, Features
from posterior_skills.approximation.neural.heads import (
    BinnedLogisticHead,
    DensityHead,
    GaussianMixtureHead,
)

_HEADS: dict[str, type[DensityHead]] = {"JointHead": GaussianMixtureHead, "ColumnHead": BinnedLogisticHead}
_SCALING_AT = "posterior.features.scaling"
_SUMMARY_MAP_AT = "posterior.features.summary"
_SERIES_SCALING_AT = "posterior.features.series"
_EXPERT_AT = "posterior.experts.{}.network"
_POWERS_AT = "posterior.powers"


def expert_json(expert: Expert) -> JsonObject:
    """An entry of ``experts``."""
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


def neural_arrays(estimator: NeuralEstimator) -> NamedArrays:
    """The arrays of the model ``auto``, by their keys."""
    proposal, features = estimator.proposal, estimator.features
    arrays = proposal_arrays(proposal)
    arrays |= stored(features.scaling, SCALING, _SCALING_AT)
    arrays[_SUMMARY_MAP_AT] = features.summary_map
    if features.series_scaling is not None:
        arrays |= stored(features.series_scaling, SCALING, _SERIES_SCALING_AT)
    for index, expert in enumerate(estimator.experts):
        arrays |= network_arrays(expert.network, _EXPERT_AT.format(index))
    arrays[_POWERS_AT] = estimator.powers
    return arrays


def stored_estimator(document: JsonObject, arrays: NamedArrays) -> NeuralEstimator:
    """The model ``auto`` in a checked ``model.json`` and its arrays."""
    proposal = stored_proposal(arrays)
    features = Features(
        scaling=stored_scaling(arrays, _SCALING_AT),
        summary_map=arrays[_SUMMARY_MAP_AT],
        dimension=proposal.base.dimension,
        repeated_trials=document["repeats"],
        series_scaling=stored_scaling(arrays, _SERIES_SCALING_AT)
        if has_part(arrays, _SERIES_SCALING_AT)
        else None,
    )
    experts = []
    for index, entry in enumerate(document["experts"]):
        head = _HEADS[entry["head"]](entry["dimension"], entry["components"])
        network = stored_network(head, arrays, _EXPERT_AT.format(index))
        experts.append(Expert(entry["name"], ExpertRole(entry["role"]), Encoding(entry["view"]), network))
    return NeuralEstimator(proposal, features, tuple(experts), arrays[_POWERS_AT])
