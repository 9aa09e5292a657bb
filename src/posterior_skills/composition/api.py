"""The Python interface to Gaussian posteriors whose axes have a declared meaning."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.composition.adaptation import adapt_posterior
from posterior_skills.composition.derived import DerivedQuantity, interval_levels
from posterior_skills.composition.joining import join_gaussians
from posterior_skills.composition.receipt import AdaptationReceipt
from posterior_skills.composition.schema import PosteriorSchema
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.documents import read_posterior, save_posterior
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior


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
        copies = to_floats(mean, "mean").copy(), to_floats(cov, "cov").copy()
        self._adopt(GaussianPosterior.checked(_axes(schema, prior_dominated), *copies), adaptation_receipt)

    def _adopt(self, document: GaussianPosterior, receipt: AdaptationReceipt | None) -> Self:
        self._document = document
        self.mean: Floats = document.mean.copy()
        self.cov: Floats = document.cov.copy()
        self.schema = PosteriorSchema(document.axes)
        self.prior_dominated = _overall(document.axes)
        self.adaptation_receipt = receipt
        return self

    @classmethod
    def _of(cls, document: GaussianPosterior, receipt: AdaptationReceipt | None = None) -> Self:
        return cls.__new__(cls)._adopt(document, receipt)

    def _current(self) -> GaussianPosterior:
        """The posterior as the attributes now have it, checked again only if one was changed."""
        known = self._document
        flag = None if self.prior_dominated is _overall(self.schema.axes) else self.prior_dominated
        axes = _axes(self.schema, flag)
        if (
            axes is known.axes
            and np.array_equal(self.mean, known.mean)
            and np.array_equal(self.cov, known.cov)
        ):
            return known
        return GaussianPosterior.checked(axes, self.mean, self.cov, known.provenance)

    def __repr__(self) -> str:
        return f"SchematizedPosterior(mean={self.mean!r}, cov={self.cov!r}, schema={self.schema!r})"

    @property
    def receipts(self) -> tuple[JsonObject, ...]:
        """Everything that was done to this posterior and its sources, oldest first."""
        return self._document.provenance.receipts

    @property
    def trust(self) -> str | None:
        """The worst verdict on any of its sources, or None if none was judged."""
        return self._document.provenance.trust and self._document.provenance.trust.verdict

    def samples(self, n: int, rng: np.random.Generator) -> Floats:
        """n draws, (n, d), in the declared coordinates."""
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
            raise InputError("invalid_count", f"n is {n!r}.", "Give a positive whole number of draws.")
        if not callable(getattr(rng, "multivariate_normal", None)):
            raise InputTypeError("wrong_type", f"rng is {rng!r:.60}.", "Give numpy.random.default_rng(seed).")
        posterior = self._current()
        # Standard numbers, scaled by us: the generator's own factoring loses axes whose scales differ widely.
        count = n * len(posterior.axes)
        noise = to_floats(rng.multivariate_normal([0.0], [[1.0]], size=count), "The rng's output")
        require_shape(noise, (count, 1), "The rng's output", "Give a NumPy generator.")
        draws = posterior.from_standard(noise.reshape(n, -1))
        require_finite(draws, "The draws")
        return draws

    def credible_interval(self, level: float) -> tuple[Floats, Floats]:
        """The exact equal-tailed interval of each axis: the lows (d,) and the highs (d,)."""
        low, high = self._current().quantiles(interval_levels(level)).T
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
        return self._of(*adapt_posterior(self._current(), _axes(target), transformation_model, convert_units))

    def save(self, path: Path | str) -> None:
        """Write a posterior document."""
        save_posterior(self._current(), path)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a Gaussian posterior document."""
        if not isinstance(document := read_posterior(path), GaussianPosterior):
            raise InputError(
                "not_gaussian", f"{path} holds draws.", "Reduce them with `adapt --to-gaussian`."
            )
        return cls._of(document)


def _axes(schema: PosteriorSchema, prior_dominated: Any = None) -> tuple[AxisSpec, ...]:
    if not isinstance(schema, PosteriorSchema):
        raise InputTypeError("wrong_type", f"The schema is {schema!r:.60}.", "Give a PosteriorSchema.")
    if prior_dominated is None:
        return schema.axes
    if not isinstance(prior_dominated, bool | np.bool_):
        raise InputTypeError(
            "wrong_type", f"prior_dominated is {prior_dominated!r:.60}.", "Give a bool or None."
        )
    return tuple(replace(axis, prior_dominated=bool(prior_dominated)) for axis in schema.axes)


def _overall(axes: tuple[AxisSpec, ...]) -> bool | None:
    """True if the prior dominates any axis, False if it is known to dominate none."""
    flags = {axis.prior_dominated for axis in axes}
    return True if True in flags else None if None in flags else False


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

    Parameters
    ----------
    transformation_model
        ``"joint_log_normal"``, needed to go between linear and log space.
    convert_units
        Convert units that differ, instead of refusing.

    Raises
    ------
    KeyError
        If a target axis has no source axis of its name.
    ValueError
        If the moments are invalid or infeasible, the units differ, or the model is missing.
    """
    posterior = GaussianPosterior.checked(_axes(source, prior_dominated), mean, cov)
    return SchematizedPosterior._of(
        *adapt_posterior(posterior, _axes(target), transformation_model, convert_units)
    )


def join_independent(
    *blocks: SchematizedPosterior | tuple[ArrayLike, ArrayLike, PosteriorSchema],
    assume_independent: bool = False,
) -> SchematizedPosterior:
    """Join independent posteriors, each a `SchematizedPosterior` or ``(mean, cov, schema)``.

    Raises
    ------
    ValueError
        If two blocks share an axis name, or descend from one posterior and `assume_independent` is not set.
    """
    return SchematizedPosterior._of(join_gaussians([_block(block) for block in blocks], assume_independent))


def _block(block: Any) -> GaussianPosterior:
    if isinstance(block, SchematizedPosterior):
        return block._current()
    if not isinstance(block, tuple | list) or len(block) != 3:
        message = f"A block is {block!r:.60}."
        raise InputTypeError("wrong_type", message, "Give a SchematizedPosterior, or (mean, cov, schema).")
    return GaussianPosterior.checked(_axes(block[2]), block[0], block[1])
