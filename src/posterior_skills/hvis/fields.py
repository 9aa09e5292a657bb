"""The distributions that a component gives its fields. Each class holds several fields of one kind."""

import math
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.columns import MOST_LEVELS

LOG_TAU = math.log(math.tau)
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(256)])
PRIOR_RECORDS = 3.0
"""Records' worth of pull towards the pooled estimate, which keeps a small component from collapsing."""


class Block(Protocol):
    """Some columns of a record, under each of K components. ``x`` holds just those columns."""

    @property
    def columns(self) -> Integers:
        """Where the columns stand in a record."""

    def evidence(self, x: Floats) -> Floats:
        """log p_kf(x_f), of shape (K, n, fields); 0 where the value is missing."""

    def design(self, x: Floats) -> Floats:
        """What `joint` and `totals` need of the records, so that EM computes it once."""

    def joint(self, design: Floats) -> Floats:
        """The evidence summed over fields, of shape (K, n)."""

    def totals(self, design: Floats, posterior: Floats) -> Floats:
        """Sufficient statistics weighted by a (K, n) posterior, of shape (K, statistics)."""

    def fitted(self, totals: Floats) -> Self:
        """The M-step."""

    def moments(self) -> tuple[Floats, Floats]:
        """Means and variances, each of shape (K, columns)."""

    def entropy(self) -> Floats:
        """Minus the expected evidence of each column, of shape (K, columns)."""


@dataclass(frozen=True)
class GaussianFields:
    """Independent normal fields, with moments of shape (K, fields).

    Statistics are taken about ``origin``, so that a large offset costs no precision. No variance is
    fitted below ``floor``.
    """

    columns: Integers
    means: Floats
    variances: Floats
    origin: Floats
    floor: Floats

    def evidence(self, x: Floats) -> Floats:
        evidence = x - self.means[:, None]
        evidence *= evidence
        evidence *= -0.5 / self.variances[:, None]
        evidence -= 0.5 * (LOG_TAU + np.log(self.variances[:, None]))
        evidence[:, np.isnan(x)] = 0.0
        return evidence

    def design(self, x: Floats) -> Floats:
        gaps = np.isnan(x)
        centred = np.where(gaps, 0.0, x - self.origin)
        return np.hstack([~gaps, centred, centred**2])

    def joint(self, design: Floats) -> Floats:
        means, precisions = self.means - self.origin, 1 / self.variances
        constant = -0.5 * (LOG_TAU + np.log(self.variances) + means**2 * precisions)
        return np.hstack([constant, means * precisions, -0.5 * precisions]) @ design.T

    def totals(self, design: Floats, posterior: Floats) -> Floats:
        return posterior @ design

    def fitted(self, totals: Floats) -> Self:
        counts, sums, squares = np.hsplit(totals, 3)
        means = (sums + 1e-9 * _pooled(sums, counts)) / (counts + 1e-9)
        scatter = np.maximum(squares - 2 * means * sums + counts * means**2, 0.0)
        variances = (scatter + PRIOR_RECORDS * _pooled(scatter, counts)) / (counts + PRIOR_RECORDS)
        return replace(self, means=means + self.origin, variances=np.maximum(variances, self.floor))

    def moments(self) -> tuple[Floats, Floats]:
        return self.means, self.variances

    def entropy(self) -> Floats:
        return 0.5 * (1 + LOG_TAU + np.log(self.variances))


@dataclass(frozen=True)
class CountFields:
    """Independent Poisson fields, with rates of shape (K, fields).

    A value that no count can take is scored, not refused: the factorial is continued to fractions,
    and a negative value costs 50 nats, and one more for each unit below zero.
    """

    columns: Integers
    rates: Floats

    def evidence(self, x: Floats) -> Floats:
        present, counts, base = np.hsplit(self.design(x), 3)
        return np.asarray(counts * np.log(self.rates[:, None]) - present * self.rates[:, None] + base)

    def design(self, x: Floats) -> Floats:
        present = x >= 0
        counts = np.where(present, x, 0.0)
        whole = np.minimum(counts, len(_LOG_FACTORIALS) - 1).astype(np.intp)
        factorials, other = _LOG_FACTORIALS.take(whole), whole != counts
        factorials[other] = [math.lgamma(count + 1) for count in counts[other].tolist()]
        return np.hstack([present, counts, np.where(x < 0, x - 50, -factorials)])

    def joint(self, design: Floats) -> Floats:
        natural: Floats = np.hstack([-self.rates, np.log(self.rates), np.ones_like(self.rates)])
        return natural @ design.T

    def totals(self, design: Floats, posterior: Floats) -> Floats:
        return posterior @ design[:, : 2 * len(self.columns)]

    def fitted(self, totals: Floats) -> Self:
        counts, sums = np.hsplit(totals, 2)
        pooled = np.maximum(_pooled(sums, counts), 1e-3)
        # At most half an event is added, so a silent component keeps a rate above zero.
        prior = np.minimum(0.5 / pooled, 0.5)
        return replace(self, rates=(sums + prior * pooled) / (counts + prior))

    def moments(self) -> tuple[Floats, Floats]:
        return self.rates, self.rates

    def entropy(self) -> Floats:
        # The normal approximation, with a term that makes it right as the rate goes to zero.
        return np.asarray(0.5 * np.log1p(math.tau * math.e * self.rates))


@dataclass(frozen=True)
class CategoricalField:
    """One categorical field, with probabilities of shape (K, MOST_LEVELS + 1), by code.

    A category that no component gives any probability is unseen. It gets the probability ``unseen``
    under all of them, so it lowers the density and says nothing of the component.
    """

    columns: Integers
    probabilities: Floats
    unseen: float

    def is_unseen(self, x: Floats) -> Floats:
        """1 for each record whose category is unseen, else 0."""
        return np.append(~self.probabilities.any(axis=0), 0.0).take(self.design(x)[:, 0].astype(int))

    def evidence(self, x: Floats) -> Floats:
        return self.joint(self.design(x))[:, :, None]

    def design(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), MOST_LEVELS + 1, x)

    def joint(self, design: Floats) -> Floats:
        table = np.where(self.probabilities.any(axis=0), np.maximum(self.probabilities, 1e-30), self.unseen)
        logs = np.hstack([np.log(table), np.zeros((len(table), 1))])
        return logs.take(design[:, 0].astype(int), axis=1)

    def totals(self, design: Floats, posterior: Floats) -> Floats:
        codes = design[:, 0].astype(int)
        return np.array([np.bincount(codes, weights, MOST_LEVELS + 2)[:-1] for weights in posterior])

    def fitted(self, totals: Floats) -> Self:
        overall = totals.sum(axis=0)
        # Good and Turing: the share of categories met once estimates the chance of a new one.
        unseen = (np.count_nonzero(np.isclose(overall, 1.0)) + 0.5) / (overall.sum() + 1)
        smoothed = totals + overall / max(overall.sum(), 1.0)
        probabilities = smoothed / np.maximum(smoothed.sum(axis=1, keepdims=True), 1e-300)
        return replace(self, probabilities=probabilities, unseen=float(unseen))

    def moments(self) -> tuple[Floats, Floats]:
        return np.zeros((len(self.probabilities), 1)), np.ones((len(self.probabilities), 1))

    def entropy(self) -> Floats:
        logs = np.log(np.maximum(self.probabilities, 1e-300))
        return np.asarray(-(self.probabilities * logs).sum(axis=1, keepdims=True))


def _pooled(sums: Floats, counts: Floats) -> Floats:
    return np.asarray(sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1e-9))
