"""The stored emulator."""

from typing import Any

from posterior_skills.approximation.api.model_format.parts import (
    NamedArrays,
    attributes,
    count_parts,
    has_part,
    stored,
)
from posterior_skills.approximation.emulator.basis import AxisBasis
from posterior_skills.approximation.emulator.expansion import Expansion
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.emulator.noise import Noise
from posterior_skills.approximation.emulator.transform import OutputTransform
from posterior_skills.approximation.emulator.trials import TrialEmulator

_TRANSFORM = {
    "columns": "columns",
    "scales": "scales",
    "unit": "unit",
    "centre": "centre",
    "spread": "spread",
}
_BASIS = {"ends": "ends", "combinations": "combinations"}
_EXPANSION = {"terms": "terms", "coefficients": "coefficients"}
_NOISE = {"directions": "directions", "variances": "variances"}
_EMULATOR = {
    "loadings": "loadings",
    "freedom": "freedom",
    "starts": "starts",
    "tolerance": "tolerance",
    "worst_misfit": "worst_misfit",
}
EMULATOR_AT = "posterior.emulator"


def emulator_arrays(emulator: Emulator) -> NamedArrays:
    """The arrays of an emulator, by their keys."""
    arrays = stored(emulator, _EMULATOR, EMULATOR_AT) | stored(
        emulator.transform, _TRANSFORM, f"{EMULATOR_AT}.transform"
    )
    arrays |= _expansion_arrays(emulator.mean, f"{EMULATOR_AT}.mean")
    arrays |= _expansion_arrays(emulator.log_scale, f"{EMULATOR_AT}.log_scale")
    if isinstance(emulator, TrialEmulator):
        arrays |= _expansion_arrays(emulator.regressors, f"{EMULATOR_AT}.regressors")
    return arrays | stored(emulator.noise, _NOISE, f"{EMULATOR_AT}.noise")


def _expansion_arrays(expansion: Expansion, prefix: str) -> NamedArrays:
    arrays = stored(expansion, _EXPANSION, prefix)
    for axis, basis in enumerate(expansion.bases):
        arrays |= stored(basis, _BASIS, f"{prefix}.bases.{axis}")
    return arrays


def stored_emulator(arrays: NamedArrays) -> Emulator:
    """The emulator in a model's arrays."""
    parts: dict[str, Any] = dict(
        transform=OutputTransform(**attributes(arrays, _TRANSFORM, f"{EMULATOR_AT}.transform")),
        mean=_expansion(arrays, f"{EMULATOR_AT}.mean"),
        log_scale=_expansion(arrays, f"{EMULATOR_AT}.log_scale"),
        noise=Noise(**attributes(arrays, _NOISE, f"{EMULATOR_AT}.noise")),
        **attributes(arrays, _EMULATOR, EMULATOR_AT),
    )
    if has_part(arrays, f"{EMULATOR_AT}.regressors"):
        return TrialEmulator(**parts, regressors=_expansion(arrays, f"{EMULATOR_AT}.regressors"))
    return Emulator(**parts)


def _expansion(arrays: NamedArrays, prefix: str) -> Expansion:
    axes = range(count_parts(arrays, f"{prefix}.bases"))
    bases = tuple(AxisBasis(**attributes(arrays, _BASIS, f"{prefix}.bases.{axis}")) for axis in axes)
    return Expansion(bases, **attributes(arrays, _EXPANSION, prefix))
