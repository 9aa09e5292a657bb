"""Linear constraints among the parameters: simplices, other equalities, and inequalities."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

BOUND_SLACK = 1e-6  # In the units of an inequality, which are about the prior's spread: float32 rounding.


@dataclass(frozen=True, eq=False)
class Constraints:
    """How the D parameters follow from d free values, and which combinations are allowed.

    The free values of a simplex are the shares of stick-breaking: each part over the sum of itself and the
    later ones. They lie in a box, and under a Dirichlet prior they are independent.

    Attributes
    ----------
    free
        The parameters that have a free value, (d,).
    simplex, totals
        For each parameter, the index of its simplex or −1, (D,); and the sum of each simplex's parts.
    equalities
        Shape (D, D + 1). A parameter that is neither free nor a part is its row times [theta, 1].
    tolerances
        How far rounding may take each parameter from the value that the others give it, (D,).
    inequalities
        Shape (m, D + 1). Each row times [theta, 1] is at most zero.
    """

    free: Integers
    simplex: Integers
    totals: Floats
    equalities: Floats
    tolerances: Floats
    inequalities: Floats

    @classmethod
    def none(cls, size: int) -> "Constraints":
        """For so many parameters, all free."""
        rows = np.zeros((size, size + 1))
        return cls(np.arange(size), np.full(size, -1), np.empty(0), rows, np.zeros(size), rows[:0])

    @property
    def are_shares(self) -> Booleans:
        """Which free values are shares of a simplex, (d,)."""
        return self.simplex[self.free] >= 0

    def reduce(self, theta: Floats) -> Floats:
        """From theta (n, D) to the free values (n, d)."""
        values = theta.astype(float)
        for index in range(len(self.totals)):
            parts = values[:, self.simplex == index].clip(0, None)
            rests = _rests(parts)
            values[:, self.simplex == index] = np.divide(
                parts, rests, out=np.ones_like(parts), where=rests > 0
            )
        return values[:, self.free]

    def complete(self, values: Floats) -> Floats:
        """The inverse of `reduce`."""
        theta = np.ones((len(values), len(self.simplex)))
        theta[:, self.free] = values
        for index, total in enumerate(self.totals):
            shares = theta[:, self.simplex == index]
            shares[:, 1:] *= np.cumprod(1 - shares[:, :-1], axis=1)
            theta[:, self.simplex == index] = total * shares
        dependent = np.setdiff1d(np.flatnonzero(self.simplex < 0), self.free)
        theta[:, dependent] = _applied(self.equalities[dependent], theta)
        return theta

    def log_jacobian(self, theta: Floats) -> Floats:
        """log |d free values / d free parameters| at each row."""
        jacobian = np.zeros(len(theta))
        for index in range(len(self.totals)):
            rests = _rests(theta[:, self.simplex == index])[:, :-1]
            jacobian -= np.log(rests.clip(np.finfo(float).tiny, None)).sum(axis=1)
        return jacobian

    def allow(self, theta: Floats) -> Booleans:
        """Which rows meet the inequalities."""
        return np.asarray((_applied(self.inequalities, theta) <= BOUND_SLACK).all(axis=1))

    def hold(self, theta: Floats) -> Booleans:
        """Which rows meet the equalities."""
        if len(self.free) == len(self.simplex):
            return np.ones(len(theta), bool)
        return np.asarray((np.abs(self.complete(self.reduce(theta)) - theta) <= self.tolerances).all(axis=1))


def _rests(parts: Floats) -> Floats:
    """The sum of each part and the later ones; added from the end, so that tiny parts keep their digits."""
    return parts[:, ::-1].cumsum(axis=1)[:, ::-1]


def _applied(rows: Floats, theta: Floats) -> Floats:
    return theta @ rows[:, :-1].T + rows[:, -1]
