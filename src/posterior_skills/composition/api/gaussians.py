"""The Python interface to Gaussian posteriors whose axes have a declared meaning."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral, Number
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.composition.adapt.adaptation import apply_maps
from posterior_skills.composition.adapt.matching import target_maps
from posterior_skills.composition.adapt.receipt import AdaptationReceipt
from posterior_skills.composition.api.derived import DerivedQuantity, interval_levels
from posterior_skills.composition.api.schema import PosteriorSchema
from posterior_skills.composition.join.gaussian import join_gaussians
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.documents import save_posterior
from posterior_skills.io.files import is_path
from posterior_skills.io.load import load_posterior
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.provenance import Provenance


class SchematizedPosterior:
    """A Gaussian posterior with its schema. An axis that came from log space stays exactly log-normal.

    Parameters
    ----------
    mean, cov
        The moments of the axes as they stand. They are copied, and may be changed later.
    schema
        What the axes mean.
    prior_dominated
        Whether the prior rather than the data sets the width; None leaves it to the axes.
    adaptation_receipt
        The record of the change that made this posterior.

    Examples
    --------
    >>> log_rate, rate = (PosteriorSchema([AxisSpec("rate", "kg/s", space)]) for space in ("log", "linear"))
    >>> posterior = adapt([0.0], [[1.0]], log_rate, rate, transformation_model="joint_log_normal")
    >>> np.round(posterior.credible_interval(0.9), 2).ravel()
    array([0.19, 5.18])
    """

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        schema: PosteriorSchema,
        prior_dominated: bool | None = None,
        adaptation_receipt: AdaptationReceipt | None = None,
    ) -> None:
        if not isinstance(adaptation_receipt, AdaptationReceipt | None):
            message = f"adaptation_receipt is {adaptation_receipt!r:.60}."
            raise InputTypeError("wrong_type", message, "Give an AdaptationReceipt, or None.")
        self._set(_copied_gaussian(_schema_axes(schema, prior_dominated), mean, cov), adaptation_receipt)

    def _set(self, posterior: GaussianPosterior, receipt: AdaptationReceipt | None) -> Self:
        self._posterior = posterior
        self.mean: Floats = posterior.mean.copy()
        self.cov: Floats = posterior.cov.copy()
        self.schema = PosteriorSchema(posterior.axes)
        self.prior_dominated = _prior_dominates(posterior.axes)
        self.adaptation_receipt = receipt
        return self

    @classmethod
    def _wrap(cls, posterior: GaussianPosterior, receipt: AdaptationReceipt | None = None) -> Self:
        """One that holds a posterior which is valid already, and so needs no second check."""
        return cls.__new__(cls)._set(posterior, receipt)

    @property
    def posterior(self) -> GaussianPosterior:
        """This as a `Posterior`, with any changes to its attributes, which are checked first."""
        known = self._posterior
        flag_was_changed = self.prior_dominated is not _prior_dominates(self.schema.axes)
        axes = _schema_axes(self.schema, self.prior_dominated if flag_was_changed else None)
        if (
            axes is known.axes
            and np.array_equal(self.mean, known.mean)
            and np.array_equal(self.cov, known.cov)
        ):
            return known
        return _copied_gaussian(axes, self.mean, self.cov, known.provenance)

    def __repr__(self) -> str:
        return f"SchematizedPosterior(mean={self.mean!r}, cov={self.cov!r}, schema={self.schema!r})"

    @property
    def receipts(self) -> tuple[JsonObject, ...]:
        """Everything that was done to this posterior and its sources, oldest first."""
        return self._posterior.provenance.receipts

    @property
    def trust(self) -> str | None:
        """The worst verdict on any of its sources, or None if none was judged."""
        return self._posterior.trust

    def samples(self, n: int, rng: np.random.Generator) -> Floats:
        """n draws, (n, d), in the declared coordinates."""
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
            raise InputError("invalid_count", f"n is {n!r}.", "Give a positive whole number of draws.")
        if not callable(getattr(rng, "multivariate_normal", None)):
            raise InputTypeError("wrong_type", f"rng is {rng!r:.60}.", "Give numpy.random.default_rng(seed).")
        posterior = self.posterior
        # Standard numbers, scaled by us: the generator's own factoring loses axes whose scales differ widely.
        count = n * len(posterior.axes)
        noise = to_floats(rng.multivariate_normal([0.0], [[1.0]], size=count), "The rng's output")
        require_shape(noise, (count, 1), "The rng's output", "Give a NumPy generator.")
        draws = posterior.from_standard(noise.reshape(n, -1))
        require_finite(draws, "The draws")
        return draws

    def credible_interval(self, level: float) -> tuple[Floats, Floats]:
        """The exact equal-tailed interval of each axis: the lows (d,) and the highs (d,)."""
        low, high = self.posterior.quantiles(interval_levels(level)).T
        return low, high

    def derived_quantity(
        self, fn: Callable[[Floats], ArrayLike], n: int, rng: np.random.Generator
    ) -> DerivedQuantity:
        """Call `fn` once on n draws, (n, d); it returns finite values, (n,) or (n, k)."""
        if not callable(fn):
            raise InputTypeError("wrong_type", f"fn is {fn!r:.60}.", "Give a function of the (n, d) draws.")
        values = np.asarray(fn(self.samples(n, rng)))
        values = to_floats(values.astype(float) if values.dtype == bool else values, "The result of fn")
        shape = (n,) if values.ndim < 2 else (n, None)
        require_shape(values, shape, "The result of fn", "Return one value, or one row, for each draw.")
        require_finite(values, "The result of fn")
        return DerivedQuantity(values, self.prior_dominated)

    def adapt(
        self, target: PosteriorSchema, *, transformation_model: str | None = None, convert_units: bool = False
    ) -> Self:
        """`adapt` from this posterior, keeping its receipts, verdict and lineage."""
        return self._wrap(*_adapted(self.posterior, target, transformation_model, convert_units))

    def save(self, path: Path | str) -> None:
        """Write a posterior document."""
        save_posterior(self.posterior, path)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a Gaussian posterior document, or the folder that holds one."""
        hint = "Reduce them with `adapt --to-gaussian`, or use load_posterior and adapt_posterior."
        return cls._wrap(_load_gaussian(path, hint))


def _load_gaussian(source: Any, hint: str) -> GaussianPosterior:
    posterior = load_posterior(source)
    if not isinstance(posterior, GaussianPosterior):
        subject = source if is_path(source) else f"The {type(source).__name__}"
        raise InputError("not_gaussian", f"{subject} holds draws, and no Gaussian.", hint)
    return posterior


def _copied_gaussian(
    axes: Sequence[AxisSpec], mean: ArrayLike, cov: ArrayLike, provenance: Provenance | None = None
) -> GaussianPosterior:
    """A posterior that later changes to these arrays do not reach."""
    return GaussianPosterior.checked(
        axes, to_floats(mean, "mean").copy(), to_floats(cov, "cov").copy(), provenance
    )


def _adapted(
    posterior: GaussianPosterior, target: PosteriorSchema, model: str | None, convert_units: bool
) -> tuple[GaussianPosterior, AdaptationReceipt | None]:
    """Both schemas name their axes, so none is matched by position."""
    maps = target_maps(posterior.axes, range(len(posterior.axes)), _schema_axes(target), convert_units)
    return apply_maps(posterior, maps, model)


def _schema_axes(schema: PosteriorSchema, prior_dominated: Any = None) -> tuple[AxisSpec, ...]:
    """The schema's axes, each with this `prior_dominated` unless it is None."""
    if not isinstance(schema, PosteriorSchema):
        raise InputTypeError("wrong_type", f"The schema is {schema!r:.60}.", "Give a PosteriorSchema.")
    if prior_dominated is None:
        return schema.axes
    if not isinstance(prior_dominated, bool | np.bool_):
        raise InputTypeError(
            "wrong_type", f"prior_dominated is {prior_dominated!r:.60}.", "Give a bool or None."
        )
    return tuple(replace(axis, prior_dominated=bool(prior_dominated)) for axis in schema.axes)


def _prior_dominates(axes: tuple[AxisSpec, ...]) -> bool | None:
    """True if the prior dominates any axis, False if it is known to dominate none."""
    flags = {axis.prior_dominated for axis in axes}
    if True in flags:
        return True
    return None if None in flags else False


def adapt(
    mean: ArrayLike,
    cov: ArrayLike,
    source: PosteriorSchema,
    target: PosteriorSchema,
    *,
    transformation_model: str | None = None,
    prior_dominated: bool | None = None,
    convert_units: bool = False,
) -> SchematizedPosterior:
    """Convert a Gaussian posterior from the `source` convention to the `target` one.

    Axes are matched by name, transformed, reordered, and marginalised if the target lacks them.
    `adapt_posterior` also takes draws, files and other packages' objects.

    Parameters
    ----------
    mean, cov
        The moments in the source's coordinates, (d,) and (d, d).
    source, target
        What the axes mean, and what they are to become.
    transformation_model
        ``"joint_log_normal"``, needed to go between linear and log space.
    prior_dominated
        Whether the prior rather than the data sets the width; None leaves it to the axes.
    convert_units
        Convert units that differ, instead of refusing.

    Raises
    ------
    KeyError
        If a target axis has no source axis of its name.
    ValueError
        If the moments are invalid or infeasible, the units differ, or the model is missing.
    """
    posterior = GaussianPosterior.checked(_schema_axes(source, prior_dominated), mean, cov)
    return SchematizedPosterior._wrap(*_adapted(posterior, target, transformation_model, convert_units))


def join_independent(*blocks: Any, assume_independent: bool = False) -> SchematizedPosterior:
    """Join independent Gaussian posteriors. `join_posteriors` also takes draws.

    Parameters
    ----------
    blocks
        Each a `SchematizedPosterior`, a tuple ``(mean, cov, schema)``, or any Gaussian that
        `load_posterior` takes.
    assume_independent
        Join blocks even if they descend from the same posterior. This is recorded in the receipts.

    Raises
    ------
    ValueError
        If a block holds draws, if two blocks share an axis name, or if they descend from one posterior and
        `assume_independent` is not set.
    """
    gaussians = [_gaussian_block(block) for block in blocks]
    return SchematizedPosterior._wrap(join_gaussians(gaussians, assume_independent))


def _gaussian_block(block: Any) -> GaussianPosterior:
    if isinstance(block, tuple | list) and len(block) == 3 and isinstance(block[2], PosteriorSchema):
        mean, cov, schema = block
        return GaussianPosterior.checked(schema.axes, mean, cov)
    if block is None or isinstance(block, tuple | list | Number):
        hint = "Give a SchematizedPosterior or (mean, cov, schema). For draws, use join_posteriors."
        raise InputTypeError("wrong_type", f"A block is {block!r:.60}.", hint)
    return _load_gaussian(block, "Use join_posteriors, which takes draws too.")
