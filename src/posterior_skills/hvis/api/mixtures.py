"""Fit a mixture to records, or bring one from outside."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.errors import Notice
from posterior_skills.hvis.api.inputs import all_columns, matched_columns
from posterior_skills.hvis.model.document import mixture_document
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.operations.carried import select_columns
from posterior_skills.hvis.operations.models import load_mixture
from posterior_skills.hvis.operations.records import RecordSource
from posterior_skills.hvis.operations.tables import modelled_arrays
from posterior_skills.hvis.state.baseline import ModelToFit
from posterior_skills.io.files import is_path
from posterior_skills.io.tables import Table


@dataclass(frozen=True, eq=False)
class RecordMixture(FieldMixture):
    """A mixture whose methods take records in any form that `fit_mixture` does.

    Attributes
    ----------
    columns
        The columns' ``names``, and the ``levels`` of the categorical ones.
    weights, moments
        Each component's weight, and its ``means`` and ``variances`` of each column.
    warnings
        What there was to say of the records that it was fitted to.
    """

    warnings: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, model: FieldMixture, warnings: tuple[Notice, ...] = ()) -> "RecordMixture":
        """The same model with these methods."""
        if isinstance(model, RecordMixture):
            return model
        return cls(model.columns, model.weights, model.blocks, model.training_statistics, warnings)

    def encode(self, data: Any, *, read_as: str = "auto") -> Floats:
        """Records as a matrix, with categories as codes and NaN for a missing value."""
        table = matched_columns(RecordSource(data, read_as), self.columns)
        return self.columns.encode(modelled_arrays(table, self.columns))

    def log_density(self, data: Any, *, read_as: str = "auto") -> Floats:
        """log p(x) of each record, with missing values integrated out."""
        return self.score(self.encode(data, read_as=read_as)).log_density

    def predict(self, data: Any, *, read_as: str = "auto") -> Integers:
        """The most probable component of each record."""
        return self.score(self.encode(data, read_as=read_as)).component


def fit_mixture(
    data: Any,
    *,
    components: int | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int | None = 0,
    read_as: str = "auto",
) -> RecordMixture:
    """Fit a mixture of independent normal, Poisson and categorical fields to every column of a table.

    Parameters
    ----------
    data
        Anything that `load_table` or `load_posterior` takes. None, NaN and masked cells are missing.
    components
        How many to fit. By default, the count up to 20 with the best BIC.
    kinds
        "numeric", "count" or "categorical", by column name or pattern. By default text is categorical, and
        a column of whole numbers is a count if the Poisson fits it better than the normal.
    seed
        Seeds the search.
    read_as
        "posterior", "records" or "auto"; see `init_stream`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> len(fit_mixture(rng.normal(size=(300, 2)) + 8 * rng.integers(3, size=(300, 1))).weights)
    3
    """
    kinds = kinds or {}
    # An object's categories may mix numbers and words. A file's stay numbers, so that 3 and 3.0 are one.
    text = [] if is_path(data) else [name for name, kind in kinds.items() if kind == "categorical"]
    table = all_columns(RecordSource(data, read_as), text)
    return RecordMixture.of(fit_table(table, components, kinds, seed), table.notices)


def fit_table(
    table: Table, components: int | None, kinds: Mapping[str, str], seed: int | None
) -> FieldMixture:
    """`fit_mixture` on a table that has been read."""
    kinds = {name: kind for wanted, kind in kinds.items() for name in select_columns([wanted], table)}
    arrays = list(table.columns.values())
    to_fit = ModelToFit.for_columns(list(table.columns), arrays, components, kinds)
    return to_fit.fitted(to_fit.columns.encode(arrays), np.random.default_rng(seed))


def as_mixture(model: Any) -> RecordMixture:
    """A `model` that is a mixture, its JSON form, a file of that, or scikit-learn's `GaussianMixture`."""
    return RecordMixture.of(load_mixture(model))


def mixture_to_json(model: Any) -> JsonObject:
    """The JSON form of any `model` that `as_mixture` takes, with its fields in column order."""
    return mixture_document(load_mixture(model))


def model_and_records(mix_model: Any, source: RecordSource, seed: int) -> tuple[FieldMixture, Table]:
    """The given model, or else one fitted to the records; and the records, matched to it."""
    if mix_model is None:
        table = all_columns(source)
        return fit_table(table, None, {}, seed), table
    model = load_mixture(mix_model)
    return model, matched_columns(source, model.columns)
