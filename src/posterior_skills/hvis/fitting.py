"""Fit a mixture to a table by EM, choosing the number of components and the kind of each field."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.errors import InputError, MissingNameError, listing
from posterior_skills.hvis.columns import INFINITE, MOST_LEVELS, Columns, infer_columns
from posterior_skills.hvis.fields import Block, CategoricalField, CountFields, GaussianFields
from posterior_skills.hvis.mixture import Mixture

KINDS = ("numeric", "count", "categorical")
MOST_COMPONENTS = 20
SEARCH_RECORDS = 2500
FEWEST_RECORDS = 10
PATIENCE = 5
"""How many components are dropped past the best count before the search gives up."""


def fit_mixture(
    data: Any, *, components: int | None = None, kinds: Mapping[str, str] | None = None, seed: int | None = 0
) -> Mixture:
    """Fit a mixture of independent normal, Poisson and categorical fields.

    EM starts with too many components and drops the least useful, one at a time; the count with the
    best BIC is kept (after Figueiredo and Jain 2002).

    Parameters
    ----------
    data
        An array, a data frame, a mapping of columns or a list of records. None and NaN are missing.
    components
        How many to fit. By default, the best count up to 20.
    kinds
        "numeric", "count" or "categorical", by column name. By default text is categorical, and a
        column of whole numbers is a count if the Poisson fits it better than the normal.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> len(fit_mixture(rng.normal(size=(300, 2)) + 8 * rng.integers(3, size=(300, 1))).weights)
    3
    """
    kinds = kinds or {}
    columns = infer_columns(data, [name for name, kind in kinds.items() if kind == "categorical"])
    records = columns.encode(columns.select(data)) if columns.names else np.empty((0, 0))
    return fit_records(columns, records, components, kinds, np.random.default_rng(seed))


def fit_records(
    columns: Columns,
    records: Floats,
    components: int | None,
    kinds: Mapping[str, str],
    rng: np.random.Generator,
) -> Mixture:
    """`fit_mixture` on encoded records."""
    _check(columns, records, components, kinds)
    numeric = np.array([name not in columns.levels for name in columns.names])
    records = _without_sentinels(records, numeric)
    counts = np.array([kinds.get(name) == "count" for name in columns.names])
    sample = records[rng.permutation(len(records))[: max(SEARCH_RECORDS, 20 * (components or 0))]]
    model, score = _search(_blank(columns, records, counts), sample, components, rng)
    free = numeric & np.array([name not in kinds for name in columns.names]) & _are_counts(records)
    if free.any() and (likely := free & _poisson_is_close(model, sample)).any():
        other, other_score = _search(_blank(columns, records, counts | likely), sample, components, rng)
        model = other if other_score > score else model
    largest_first = np.argsort(-model.weights, kind="stable")
    design = model.design(records)
    model = model.maximised(model.totals(design, model.expect(design)[0][largest_first]))
    return run_em(model, design, steps=50, tolerance=3e-4)[0]


def run_em(
    model: Mixture, design: list[Floats], steps: int, tolerance: float
) -> tuple[Mixture, Floats, float]:
    """Step until the mean log density gains under ``tolerance``. Returns the posterior and that mean too."""
    posterior, density = model.expect(design)
    for _ in range(steps):
        before = density.mean()
        model = model.maximised(model.totals(design, posterior))
        posterior, density = model.expect(design)
        if density.mean() - before < tolerance:
            break
    return model, posterior, float(density.mean())


def _check(columns: Columns, records: Floats, components: int | None, kinds: Mapping[str, str]) -> None:
    if len(records) < max(FEWEST_RECORDS, components or 0) or (components is not None and components < 1):
        raise InputError(
            "too_few_records",
            f"{len(records)} records cannot fit a mixture of {components or 'any'} components.",
            f"Give at least {FEWEST_RECORDS} records, and between one component and one per record.",
        )
    if empty := [
        name
        for name, cells in zip(columns.names, records.T, strict=True)
        if not (np.abs(cells) < INFINITE).any()
    ]:
        raise InputError("empty_column", f"Column {listing(empty)} has no finite values.", "Leave it out.")
    for name, kind in kinds.items():
        if name not in columns.names:
            raise MissingNameError(
                "missing_column", f"There is no column {name!r}.", f"Use {listing(columns.names)}."
            )
        if kind not in KINDS or (kind != "categorical" and name in columns.levels):
            raise InputError(
                "bad_kind",
                f"Column {name!r} cannot be {kind!r}.",
                f"Use one of {listing(KINDS)}; text is categorical.",
            )
        if kind == "count" and not _are_counts(records[:, [columns.names.index(name)]]).all():
            raise InputError(
                "bad_kind", f"Column {name!r} has negative or fractional values.", "Model it as 'numeric'."
            )


def _are_counts(records: Floats) -> Booleans:
    values = np.nan_to_num(records)
    return np.asarray(((values >= 0) & (values == np.round(values))).all(axis=0))


def _without_sentinels(records: Floats, numeric: Booleans) -> Floats:
    """Make missing each value that is infinite, or lies ten times the width of the central 98% beyond it."""
    records = np.where(np.abs(records) < INFINITE, records, np.nan)
    quantile = np.nanquantile if np.isnan(records).any() else np.quantile
    low, high = (
        quantile(records, 0.01, axis=0, method="higher"),
        quantile(records, 0.99, axis=0, method="lower"),
    )
    reach = np.where(numeric & (high > low), 10 * (high - low), np.inf)
    reach = np.where(_are_counts(records), np.maximum(reach, 50), reach)
    return np.where((records < low - reach) | (records > high + reach), np.nan, records)


def _blank(columns: Columns, records: Floats, counts: Booleans) -> Mixture:
    """A model with the right blocks, whose parameters the first M-step sets."""
    categorical = np.array([name in columns.levels for name in columns.names])
    blocks: list[Block] = []
    if (normal := np.flatnonzero(~categorical & ~counts)).size:
        values = records[:, normal]
        origin, variance = np.nanmean(values, axis=0), np.nanvar(values, axis=0)
        blocks.append(GaussianFields(normal, origin[None], variance[None], origin, _variance_floor(values)))
    if counts.any():
        blocks.append(CountFields(np.flatnonzero(counts), np.ones((1, counts.sum()))))
    blocks += [
        CategoricalField(np.array([column]), np.zeros((1, MOST_LEVELS + 1)), 1.0)
        for column in np.flatnonzero(categorical)
    ]
    return Mixture(columns, np.ones(1), tuple(blocks))


def _variance_floor(values: Floats) -> Floats:
    """(step/2)² for values rounded to a step. A narrower normal would give them more than probability 1."""
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    step = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    whole = _are_counts(np.abs(values))
    constant = np.where(whole, 1.0, 1e-3 * np.nanmax(np.abs(values), axis=0))
    step = np.where(np.isinf(step), constant, step)
    return np.asarray(np.maximum(step**2 / 4, 1e-9 * np.nanvar(values, axis=0)))


def _search(
    model: Mixture, records: Floats, components: int | None, rng: np.random.Generator
) -> tuple[Mixture, float]:
    """The model with the best count of components, and its BIC as a log evidence."""
    design, count = model.design(records), len(records)
    most = components or min(MOST_COMPONENTS, count // FEWEST_RECORDS)
    posterior = _seed_posterior(model, records, min(most + most // 2 + 1, count), rng)
    per_component = (
        1 + 2 * len(model.numeric) + sum(len(levels) - 1 for levels in model.columns.levels.values())
    )
    per_component -= sum(len(block.columns) for block in model.blocks if isinstance(block, CountFields))
    best, best_score = model, -np.inf
    while True:
        size = len(posterior)
        model = model.maximised(model.totals(design, posterior))
        model, posterior, density = run_em(model, design, steps=8 if size <= most else 1, tolerance=2e-3)
        score = count * density - 0.5 * size * per_component * np.log(count)
        if size <= most and score > best_score:
            best, best_score = model, score
        if size <= (components or 1) or (size <= most and size <= len(best.weights) - PATIENCE):
            return best, best_score
        posterior = _without_weakest(model, posterior)


def _without_weakest(model: Mixture, posterior: Floats) -> Floats:
    """Drop the component whose records lose least by moving to the others."""
    others = np.log(np.maximum((1 - np.eye(len(posterior))) @ posterior, 1e-300)).sum(axis=1)
    loss = posterior.shape[1] * np.log(np.maximum(1 - model.weights, 1e-300)) - others
    kept = np.delete(posterior, loss.argmin(), axis=0)
    return np.asarray(kept / kept.sum(axis=0))


def _seed_posterior(model: Mixture, records: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), on standardised values and one-hot categories."""
    values = records[:, model.numeric]
    present = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / present)
    parts = [np.clip(centred / np.maximum(centred.std(axis=0), 1e-300), -4, 4)]
    for field in model.categorical:
        codes = records[:, field.columns]
        parts.append(codes == np.unique(codes))
    points = np.hstack(parts)
    norms = (points**2).sum(axis=1)
    nearest, owner = np.full(len(points), 1e30), np.zeros(len(points), int)
    for index in range(size):
        tries = rng.choice(len(points), 4, p=nearest / nearest.sum())
        distances = np.maximum(norms[tries, None] + norms - 2 * points[tries] @ points.T, 1e-12)
        winner = distances[np.minimum(distances, nearest).sum(axis=1).argmin()]
        owner[winner < nearest] = index
        nearest = np.minimum(nearest, winner)
    return np.asarray(np.eye(size)[:, owner] + 1e-12)


def _poisson_is_close(model: Mixture, records: Floats) -> Booleans:
    """The normal columns that a Poisson fits within 0.2 nats a record, under these components."""
    posterior, scores = model.read(records).posterior, []
    normal = next(block for block in model.blocks if isinstance(block, GaussianFields))
    for block in normal, CountFields(normal.columns, normal.means):
        design = block.design(np.clip(records[:, normal.columns], None, 1e15))
        totals = block.totals(design, posterior)
        scores.append(_column_scores(block.fitted(totals), totals, design))
    close = np.zeros(records.shape[1], bool)
    close[normal.columns] = scores[1] > scores[0] - 0.2 * len(records)
    return close


def _column_scores(block: Block, totals: Floats, design: Floats) -> Floats:
    """Each column's expected log likelihood, from its sufficient statistics."""
    means, variances = block.moments()
    if isinstance(block, GaussianFields):
        counts, sums, squares = np.hsplit(totals, 3)
        means = means - block.origin
        scatter = squares - 2 * means * sums + counts * means**2
        return np.asarray(-0.5 * (scatter / variances + counts * np.log(2 * np.pi * variances)).sum(axis=0))
    counts, sums = np.hsplit(totals, 2)
    return np.asarray(
        (sums * np.log(means) - counts * means).sum(axis=0) + np.hsplit(design, 3)[2].sum(axis=0)
    )
