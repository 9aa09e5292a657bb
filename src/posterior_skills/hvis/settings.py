"""The choices that shape an atlas, checked once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, MissingNameError, listing
from posterior_skills.hvis.mixture import Mixture

AFFINITIES = ("balanced", "local", "auto", "coassign", "bhattacharyya", "likelihood", "fisher")


@dataclass(frozen=True)
class Settings:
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
        The same for an arrival. It is never more than ``perplexity``.
    alpha
        The kernel's degrees of freedom. 1 is t-SNE's, and less gives heavier tails.
    emb_dim
        The map's dimensions.
    max_its, early_exaggeration, eta, momentum, tol
        The layout's most steps; the factor on attraction in the first fifth of them; its rate
        (by default from the number of landmarks); its momentum after that fifth; and the
        relative gain in KL over 50 steps below which it stops.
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
            raise InputError(
                "bad_option", f"There is no affinity {self.affinity!r}.", f"Use {listing(AFFINITIES)}."
            )
        check_descent(self.alpha, self.max_its, self.eta, self.momentum, self.tol)
        check_range("emb_dim", self.emb_dim, 1, 10, whole=True)
        check_range("within_weight", self.within_weight, 0)
        check_range("early_exaggeration", self.early_exaggeration, 1)
        check_range("placement_perplexity", self.placement_perplexity, 1)
        if self.perplexity is not None:
            check_range("perplexity", self.perplexity, 1)
        if self.evidence_cap is not None:
            check_range("evidence_cap", self.evidence_cap, 1e-9)

    def weights_of_fields(self, model: Mixture) -> Floats:
        """The field weights, in the order of the model's evidence."""
        names, fields = model.columns.names, model.field_of_column
        weights = np.ones(fields.max() + 1)
        if isinstance(self.field_weights, Mapping):
            if unknown := [name for name in self.field_weights if name not in names]:
                raise MissingNameError(
                    "missing_column", f"field_weights names {listing(unknown)}.", f"Use {listing(names)}."
                )
            weights[[fields[names.index(name)] for name in self.field_weights]] = list(
                self.field_weights.values()
            )
        elif self.field_weights is not None:
            if len(self.field_weights) != len(weights):
                raise InputError(
                    "bad_option",
                    f"There are {len(self.field_weights)} field weights for {len(weights)} fields.",
                    "Give one per field, or give them by name. A vector-valued normal is one field.",
                )
            weights[list(dict.fromkeys(fields.tolist()))] = self.field_weights
        for weight in weights.tolist():
            check_range("Each field weight", weight, 0)
        check_range("The largest field weight", float(weights.max()), 1e-9)
        return weights


def check_descent(alpha: float, max_its: int, eta: float | None, momentum: float, tol: float) -> None:
    """Refuse bad values of the options that the layout and the placement share."""
    check_range("alpha", alpha, 0.01, 1000)
    check_range("max_its", max_its, 0, whole=True)
    check_range("momentum", momentum, 0, 0.999)
    check_range("tol", tol, 0)
    if eta is not None:
        check_range("eta", eta, 1e-12)


def check_range(name: str, value: float, low: float, high: float = math.inf, whole: bool = False) -> None:
    """Refuse anything but a finite number from ``low`` to ``high``."""
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (number and math.isfinite(value) and low <= value <= high):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError("bad_option", f"{name} is {value!r}.", f"Give a {'whole ' * whole}number {span}.")
