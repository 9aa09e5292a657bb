"""The choices that shape an atlas, checked once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.posterior.names import select_axes

AFFINITIES = ("balanced", "local", "auto", "coassign", "bhattacharyya", "likelihood", "fisher")
MAX_DIMENSIONS = 10
_FIELDWISE_AFFINITIES = ("balanced", "local", "auto")
_MIN_POSITIVE = 1e-9  # The least value of an option that must be above zero.
_MIN_RATE = 1e-12
_MIN_ALPHA, _MAX_ALPHA = 0.01, 1000
_MAX_MOMENTUM = 0.999


@dataclass(frozen=True)
class AtlasSettings:
    """How records are compared, laid out and placed.

    Attributes
    ----------
    affinity
        One of `AFFINITIES`.
    evidence_cap
        The most nats that one field's posterior can count against a pair. None for no cap.
    field_weights
        One number ≥ 0 per field in column order, or some of them by column name. 0 drops the field.
    within_weight
        The weight of distance inside a component, under "balanced". 0 is the plain definition.
    perplexity
        The effective number of neighbours of a landmark. None leaves affinities uncalibrated.
    placement_perplexity
        The same for an arrival. It is never more than `perplexity`.
    alpha
        The kernel's degrees of freedom. 1 is t-SNE's, and less gives heavier tails.
    emb_dim
        The map's dimensions.
    max_its
        The most steps of the layout.
    early_exaggeration
        The factor on attraction in the first fifth of those steps.
    eta
        The layout's learning rate; by default from the number of landmarks.
    momentum
        Its momentum after the first fifth.
    tol
        The relative gain in KL over 50 steps below which it stops.
    """

    affinity: str = "balanced"
    evidence_cap: float | None = 1.0
    field_weights: Sequence[float] | Mapping[str, float] | None = None
    within_weight: float = 8.0
    perplexity: float | None = 30.0
    placement_perplexity: float = 10.0
    alpha: float = 1.0
    emb_dim: int = 2
    max_its: int = 400
    early_exaggeration: float = 12.0
    eta: float | None = None
    momentum: float = 0.8
    tol: float = 1e-7

    def __post_init__(self) -> None:
        if self.affinity not in AFFINITIES:
            message = f"There is no affinity {self.affinity!r}."
            raise InputError("invalid_option", message, f"Use {listing(AFFINITIES)}.")
        check_alpha(self.alpha)
        check_optimiser(self.max_its, self.eta, self.momentum, self.tol)
        check_range("emb_dim", self.emb_dim, 1, MAX_DIMENSIONS, whole=True)
        check_range("within_weight", self.within_weight, 0)
        check_range("early_exaggeration", self.early_exaggeration, 1)
        check_range("placement_perplexity", self.placement_perplexity, 1)
        if self.perplexity is not None:
            check_range("perplexity", self.perplexity, 1)
        if self.evidence_cap is not None:
            check_range("evidence_cap", self.evidence_cap, _MIN_POSITIVE)

    def require_all_in_effect(self) -> None:
        """Refuse a setting that the others leave without effect. A stored stream is not held to this."""
        default, because = AtlasSettings(), f"with the affinity {self.affinity!r}"
        if self.affinity != "balanced" and self.within_weight not in (0, default.within_weight):
            raise without_effect("within_weight", because)
        if self.affinity not in _FIELDWISE_AFFINITIES:
            if self.field_weights is not None:
                raise without_effect("field_weights", because)
            if self.evidence_cap not in (None, default.evidence_cap):
                raise without_effect("evidence_cap", because)
        if self.perplexity is None and self.placement_perplexity != default.placement_perplexity:
            raise without_effect("placement_perplexity", "without a perplexity")

    def weights_of_fields(self, model: FieldMixture) -> Floats:
        """The field weights, in the order of the model's `field_log_likelihoods`."""
        weights = np.ones(model.field_count)
        if isinstance(self.field_weights, Mapping):
            for name, weight in self.field_weights.items():
                weights[model.field_of_column[select_axes([name], model.columns.names)]] = weight
        elif self.field_weights is not None:
            if len(self.field_weights) != len(weights):
                raise InputError(
                    "invalid_option",
                    f"There are {len(self.field_weights)} field weights for {len(weights)} fields.",
                    "Give one per field, or give them by name. A vector-valued normal is one field.",
                )
            fields_in_column_order = list(dict.fromkeys(model.field_of_column.tolist()))
            weights[fields_in_column_order] = self.field_weights
        for weight in weights.tolist():
            check_range("Each field weight", weight, 0)
        check_range("The largest field weight", float(weights.max()), _MIN_POSITIVE)
        return weights


def without_effect(option: str, because: str) -> InputError:
    """The refusal of an option that would be ignored. `because` completes "It has no effect ..."."""
    return InputError("invalid_option", f"{option} has no effect {because}.", f"Leave {option} out.")


def check_alpha(alpha: float) -> None:
    """Refuse bad degrees of freedom for the kernel."""
    check_range("alpha", alpha, _MIN_ALPHA, _MAX_ALPHA)


def check_optimiser(max_its: int, eta: float | None, momentum: float, tol: float) -> None:
    """Refuse bad values of the options that the layout and the placement share."""
    check_range("max_its", max_its, 0, whole=True)
    check_range("momentum", momentum, 0, _MAX_MOMENTUM)
    check_range("tol", tol, 0)
    if eta is not None:
        check_range("eta", eta, _MIN_RATE)


def check_range(name: str, value: float, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and math.isfinite(value) and low <= value <= high:
        return
    noun = "whole number" if whole else "number"
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise InputError("invalid_option", f"{name} is {value!r}.", f"Give a {noun} {span}.")
