"""Learning from draws how some parameters set the location and the scale of others."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.conditionals import Conditional, Term, regressors
from posterior_skills.approximation.priors.continuous import are_standard, smooth_prior
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.tables import DensityTable
from posterior_skills.stats.location_scale import LocationScale, refit, select_location_scale

SELECTION_ROWS, MIN_ROWS = 2500, 200
MAX_HUBS = 6
MIN_HUB_INFLUENCE = 40  # A sum of squared correlations times the number of rows, beyond chance.
RESIDUAL_FLOOR = 0.05  # Standard deviations. It keeps the logarithm of a residual's size finite.
QUARTILES_PER_SD = 1.349  # A normal's interquartile range.


class _Candidate(NamedTuple):
    """A conditional, and the log likelihood of the draws under it less the cost of its coefficients."""

    evidence: float
    conditional: Conditional


def learn_conditionals(
    values: Floats, scores: Floats, alone: Floats, children: list[int]
) -> tuple[tuple[Conditional, ...], float]:
    """Conditionals in the order of drawing, and the nats that they gain over independent axes.

    The axes are tried in their own order and with the hubs first, and Schwarz's criterion decides.

    Parameters
    ----------
    values, scores
        The free values of the draws, (n, d), and their scores, (d, n).
    alone
        The log density of each value under its axis's own prior, (d, n).
    children
        The axes that may depend on others.
    """
    if len(values) < MIN_ROWS:
        return (), 0.0
    terms = [_terms(row, column) for row, column in enumerate(values.T)]
    hubs_first = dict.fromkeys([*_hubs(scores[:, :SELECTION_ROWS]), *range(len(terms))])
    roots = [row for row in range(len(terms)) if row not in children]
    orders = dict.fromkeys([(*roots, *children), (*roots, *(row for row in hubs_first if row in children))])
    fits = [_in_order(order, len(roots), terms, values[:SELECTION_ROWS], alone) for order in orders]
    chosen = [_finished(each.conditional, values) for each in max(fits, key=_total)]
    gains = [each.evidence - alone[each.conditional.child.row].sum() for each in chosen]
    kept = tuple(each.conditional for each, gain in zip(chosen, gains, strict=True) if gain > 0)
    return kept, float(np.clip(gains, 0, None).sum())


def _total(candidates: list[_Candidate]) -> float:
    return sum(candidate.evidence for candidate in candidates)


def _terms(row: int, draws: Floats) -> list[Term]:
    """The forms in which an axis may act or be acted on, each of about unit spread."""
    kinds = [LinkKind.LINEAR]
    if draws.min() > 0:
        kinds += [LinkKind.LOG, LinkKind.LOGIT] if draws.max() < 1 else [LinkKind.LOG]
    terms = []
    for kind in kinds:
        linked = Link(kind).forward(draws)
        lower_quartile, median, upper_quartile = np.quantile(linked, [0.25, 0.5, 0.75])
        if spread := (upper_quartile - lower_quartile) / QUARTILES_PER_SD or np.ptp(linked):
            terms.append(Term(row, Link(kind, centre=float(median), scale=float(spread))))
    return [*terms, terms[0]._replace(power=2)]


def _hubs(scores: Floats) -> list[int]:
    """The axes that say most about the level and the size of the others, given the hubs before them."""
    (dimension, count), hubs = scores.shape, list[int]()
    residuals = scores - scores.mean(axis=1, keepdims=True)
    while len(hubs) < min(MAX_HUBS, dimension - 1):
        rest = [row for row in range(dimension) if row not in hubs]
        units = residuals[rest] / (residuals[rest].std(axis=1, keepdims=True) + np.finfo(float).eps)
        sizes = np.log(np.abs(units) + RESIDUAL_FLOOR)
        sizes = (sizes - sizes.mean(axis=1, keepdims=True)) / (
            sizes.std(axis=1, keepdims=True) + RESIDUAL_FLOOR
        )
        squares = (units @ units.T / count) ** 2 + (units @ sizes.T / count) ** 2
        influence = count * (squares.sum(axis=1) - squares.diagonal()) - 2 * len(rest)
        if influence.max() < MIN_HUB_INFLUENCE:
            break
        best = int(influence.argmax())
        hubs.append(rest[best])
        residuals = residuals - np.outer(residuals @ units[best] / count, units[best])
    return hubs


def _in_order(
    order: tuple[int, ...], roots: int, terms: list[list[Term]], values: Floats, alone: Floats
) -> list[_Candidate]:
    """The best conditional of each axis on those before it. The evidence is relative to the axis alone."""
    flat = [term for row in order for term in terms[row]]
    matrix, found = regressors(flat, values), []
    for place in range(max(roots, 1), len(order)):
        row, earlier = order[place], sum(len(terms[row]) for row in order[:place])
        candidates = []
        for child in (term for term in terms[row] if term.power == 1):
            fit = select_location_scale(matrix[: earlier + 1], child(values))
            if len(used := np.flatnonzero(np.abs(fit).sum(axis=0)[1:])):
                pruned = LocationScale(*(each[np.append(0, used + 1)] for each in fit))
                conditional = Conditional(child, tuple(flat[index] for index in used), pruned)
                candidates.append(_with_noise(conditional, values))
        if candidates:
            evidence, conditional = max(candidates, key=lambda candidate: candidate.evidence)
            found.append(_Candidate(max(evidence - alone[row, : len(values)].sum(), 0), conditional))
    return found


def _finished(conditional: Conditional, values: Floats) -> _Candidate:
    """Fit the chosen terms to all the draws."""
    fit = refit(conditional.regression, regressors(conditional.terms, values), conditional.child(values))
    return _with_noise(replace(conditional, regression=fit), values)


def _with_noise(conditional: Conditional, values: Floats) -> _Candidate:
    """Give the noise its shape: normal if the residuals pass for that, and else a table."""
    fit, noise = conditional.regression, None
    residuals = fit.scores(regressors(conditional.terms, values), conditional.child(values))
    if not (sd := float(np.sqrt(np.mean(residuals**2)))) > 0:
        return _Candidate(-math.inf, conditional)
    if are_standard(residuals / sd, normal=True):
        fit = fit._replace(log_scale=fit.log_scale + math.log(sd) * np.eye(len(fit.log_scale))[0])
    else:
        noise = _table(residuals)
    finished = replace(conditional, regression=fit, noise=noise)
    cost = np.count_nonzero(fit) * math.log(len(values)) / 2
    return _Candidate(float(finished.log_density(values).sum()) - cost, finished)


def _table(residuals: Floats) -> DensityTable:
    margin = smooth_prior(residuals, -np.inf, np.inf, Link()).margin
    assert margin is not None
    assert margin.link is not None
    return margin.table.rescaled(-margin.link.centre / margin.link.scale, 1 / margin.link.scale)
