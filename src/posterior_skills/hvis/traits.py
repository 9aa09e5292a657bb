"""Yes-or-no questions about a record. Drift is a change in how often one is answered yes.

Counts of them need no assumption about a distribution, and one wild record moves each by at most one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.mixture import Mixture

MOST_WATCHED_LEVELS = 20


class Scored(NamedTuple):
    """n records, with each one's fit, component and standardised residuals from that component.

    In place of a residual, a category has its overall probability.
    """

    records: Floats
    fit: Floats
    component: Integers
    residuals: Floats


def scored_from(model: Mixture, records: Floats, posterior: Floats, fit: Floats) -> Scored:
    """Complete what the model has already said of the records."""
    component = posterior.argmax(axis=0)
    means, variances = model.moments
    residuals = (records - means[component]) / np.sqrt(variances)[component]
    for field in model.categorical:
        shares = np.append(model.weights @ field.probabilities, np.nan)
        residuals[:, field.columns] = shares[field.design(records[:, field.columns]).astype(int)]
    return Scored(records, fit, component, residuals)


def score(model: Mixture, records: Floats) -> Scored:
    """Score encoded records."""
    reading = model.read(records)
    return scored_from(model, records, reading.posterior, reading.fit)


class Traits(NamedTuple):
    """Each trait asks whether one quantity lies from ``low`` to ``high``, both included.

    With p columns, the quantities are the p values, the p residuals, p flags of being missing, the fit
    and the component.
    """

    quantity: Integers
    low: Floats
    high: Floats

    def of(self, scored: Scored) -> Booleans:
        """The answers, of shape (n, traits)."""
        parts = scored.records, scored.residuals, np.isnan(scored.records), scored.fit, scored.component
        values = np.column_stack(parts).take(self.quantity, axis=1)
        return (values >= self.low) & (values <= self.high)

    def describe(self, index: int, model: Mixture) -> tuple[str, str, str]:
        """A trait's kind, its subject and its question in words."""
        names = model.columns.names
        group, column = divmod(int(self.quantity[index]), len(names))
        low, high = float(self.low[index]), float(self.high[index])
        span = f"at most {high:.6g}" if low == -np.inf else f"from {low:.6g} to {high:.6g}"
        span = f"at least {low:.6g}" if high == np.inf else span
        if self.quantity[index] == 3 * len(names):
            return "density", "log_density", f"log density {span}"
        if self.quantity[index] > 3 * len(names):
            return "component", str(int(low)), f"in component {int(low)}"
        name = names[column]
        if group == 2:
            return "missing", name, f"{name} missing"
        if name not in model.columns.levels:
            unit = " sd from its component's mean" * group
            return "residual" if group else "value", name, f"{name} {span}{unit}"
        named = group == 0 and low > 0
        level = repr(model.columns.levels[name][int(low) - 1]) if named else "a rare or new category"
        return "category", name, f"{name} is {level}"


def choose_traits(model: Mixture, reference: Scored) -> Traits:
    """Ask about each field's level, spread and gaps, about the fit, and about each component."""
    width = reference.records.shape[1]
    asked = [(3 * width + 1, float(k), float(k)) for k in range(len(model.weights))]
    asked += [(2 * width + column, 1.0, 1.0) for column in range(width)]
    asked += [(3 * width, *span) for span in _spans(reference.fit, (0.02, 0.1, 0.9))]
    for column in model.numeric.tolist():
        asked += [(column, *span) for span in _spans(reference.records[:, column], ())]
        asked += [(width + column, *span) for span in ((-np.inf, -0.5), (0.5, np.inf), (-1.0, 1.0))]
    for field in model.categorical:
        column, shares = int(field.columns[0]), model.weights @ field.probabilities
        # Rare and new categories count together: in a long tail, new ones are ordinary.
        rare = max(np.sort(shares)[-MOST_WATCHED_LEVELS - 1], min(10 / len(reference.fit), 0.1)) + 1e-9
        asked += [(column, code, code) for code in np.flatnonzero(shares > rare).tolist()]
        asked.append((width + column, -np.inf, rare))
    quantity, low, high = np.array(list(dict.fromkeys(asked))).T
    return Traits(quantity.astype(int), low.copy(), high.copy())


def _spans(values: Floats, more: tuple[float, ...]) -> Iterator[tuple[float, float]]:
    """Below and above the bulk, inside it, and inside the whole range."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return

    def at(share: float) -> float:
        return float(ordered[round(share * (len(ordered) - 1))])

    yield from ((-np.inf, at(share)) for share in (0.15, 0.35, *more))
    yield from ((at(share), np.inf) for share in (0.65, 0.85))
    yield from ((at(share), at(1 - share)) for share in (0.0, 0.1, 0.3))
