"""The stored experts of the model ``auto``, and that model as a whole."""

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_format.emulator import (
    EMULATOR_AT,
    emulator_arrays,
    stored_emulator,
)
from posterior_skills.approximation.api.model_format.features import (
    features_arrays,
    features_json,
    stored_features,
)
from posterior_skills.approximation.api.model_format.parts import (
    NamedArrays,
    has_part,
    network_arrays,
    stored_network,
)
from posterior_skills.approximation.api.model_format.proposal import proposal_arrays, stored_proposal
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.experts import AnyExpert, EmulatorExpert, Expert, ExpertRole
from posterior_skills.approximation.neural.features import Encoding
from posterior_skills.approximation.neural.heads import (
    BinnedLogisticHead,
    DensityHead,
    GaussianMixtureHead,
    MultinomialHead,
)

_HEADS: dict[str, type[DensityHead]] = {
    "JointHead": GaussianMixtureHead,
    "ColumnHead": BinnedLogisticHead,
    "CountHead": MultinomialHead,
}
_EXPERT_AT = "posterior.experts.{}.network"
_POWERS_AT = "posterior.powers"


def neural_json(estimator: NeuralEstimator) -> JsonObject:
    """The keys of ``model.json`` that only this model has."""
    return features_json(estimator.features) | {
        "experts": [_expert_json(each) for each in estimator.networks]
    }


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


def neural_arrays(estimator: NeuralEstimator) -> NamedArrays:
    """The arrays of the model ``auto``, by their keys."""
    arrays = proposal_arrays(estimator.proposal) | features_arrays(estimator.features)
    if estimator.emulator is not None:
        arrays |= emulator_arrays(estimator.emulator)
    for index, expert in enumerate(estimator.networks):
        arrays |= network_arrays(expert.network, _EXPERT_AT.format(index))
    arrays[_POWERS_AT] = estimator.powers
    return arrays


def stored_estimator(document: JsonObject, arrays: NamedArrays) -> NeuralEstimator:
    """The model ``auto`` in a checked ``model.json`` and its arrays."""
    proposal = stored_proposal(arrays)
    features = stored_features(document, arrays, proposal.base.dimension)
    experts: list[AnyExpert] = []
    for index, entry in enumerate(document["experts"]):
        head = _HEADS[entry["head"]](entry["dimension"], entry["components"])
        network = stored_network(head, arrays, _EXPERT_AT.format(index))
        experts.append(Expert(entry["name"], ExpertRole(entry["role"]), Encoding(entry["view"]), network))
    if has_part(arrays, EMULATOR_AT):
        experts.append(EmulatorExpert(stored_emulator(arrays)))
    return NeuralEstimator(proposal, features, tuple(experts), arrays[_POWERS_AT])
