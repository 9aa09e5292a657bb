"""What ordinary records look like to a model that was not fitted to them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.hvis.fitting import run_em
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.traits import Scored, Traits, choose_traits, score

NOVEL_BELOW = 0.01
FOLDS = 10
FEWEST_RECORDS, MOST_RECORDS = 4, 10_000


@dataclass(frozen=True)
class Reference:
    """Ordinary records, and how they score.

    Attributes
    ----------
    records
        The encoded records.
    fits
        Their held-out fits, in ascending order.
    traits
        The yes-or-no questions that the drift alarm asks of each record.
    fewest, most
        How many reference records have each trait. They differ when the model may have seen the
        records, and the alarm then tests against whichever is nearer.
    """

    records: Floats
    fits: Floats
    traits: Traits
    fewest: Integers
    most: Integers

    def novelty(self, model: Mixture, records: Floats, fit: Floats) -> Floats:
        """The chance that an ordinary record fits as badly: a conformal p-value, (1 + rank)/(n + 1).

        Beyond the worst reference record it falls off exponentially, at the scale of the lowest tenth.
        A category that the model has never seen caps it at the chance of meeting a new one.
        """
        fits = self.fits
        tail = fits[: max(len(fits) // 10, 3)]
        scale = max(float(tail[-1] - tail[(len(tail) - 1) // 2]) / np.log(2), 1.0)
        beyond = np.exp(np.clip((fit - fits[0]) / scale, -690, 0))
        chance = beyond * (1 + np.searchsorted(fits, fit, side="right")) / (len(fits) + 1)
        for field in model.categorical:
            chance = np.where(
                field.is_unseen(records[:, field.columns]), np.minimum(chance, field.unseen), chance
            )
        return np.asarray(chance)


def held_out_reference(model: Mixture, records: Floats) -> Reference:
    """The reference from records that the model has not seen."""
    records = _checked(records)
    scored = score(model, records)
    return _reference(model, scored, scored, scored.fit)


def cross_fitted_reference(model: Mixture, records: Floats, rng: np.random.Generator) -> Reference:
    """The reference from records that the model may have been fitted to, wholly or in part.

    A record's optimism is how much better it fits a refit that saw it than one that did not. The model
    has the share λ of that optimism: 1 if it was fitted to just these records, 0 if to others. A refit
    gains (1 − λ)/2 of the optimism over the model, on average, which gives λ.
    """
    records = _checked(records)
    tamed = model.tamed(records)
    refit = run_em(model, model.design(tamed), steps=20, tolerance=3e-4)[0]
    given, inside, outside = score(model, records), score(refit, records), _out_of_fold(refit, records, rng)
    optimism = inside.fit - outside.fit
    ordinary = (np.isnan(tamed) == np.isnan(records)).all(axis=1)
    gain = (inside.fit - given.fit)[ordinary].sum() / max(optimism[ordinary].sum(), 1e-9)
    share = float(np.clip(1 - 2 * gain, 0, 1))
    optimism = np.where(ordinary, optimism, 0.0)
    residuals = given.residuals + outside.residuals - inside.residuals
    hard = Scored(records, np.round(given.fit - optimism, 6), given.component, residuals)
    if share > 0.5:
        hard = hard._replace(component=outside.component)
    return _reference(model, given, hard, np.round(given.fit - share * optimism, 6))


def in_model_proportions(model: Mixture, records: Floats, rng: np.random.Generator) -> Floats:
    """Thin records to the model's weights if they are plainly no random sample, such as a quota of each."""
    posterior = model.read(records).posterior
    found, expected = posterior.sum(axis=1) + 1e-9, len(records) * model.weights
    if 2 * found @ np.log(found / expected) < len(found) + 5 * np.sqrt(2 * len(found)) + 5:
        return records
    ratio = expected / found
    keep = (ratio / ratio[found >= min(10, found.max())].max()) @ posterior
    kept: Booleans = rng.random(len(records)) < keep
    return records[kept] if kept.sum() >= 30 else records


def _checked(records: Floats) -> Floats:
    if len(records) < FEWEST_RECORDS:
        message = f"The reference has {len(records)} records."
        raise InputError("too_few_records", message, "Give a few hundred ordinary records, or more.")
    return records.take(np.linspace(0, len(records) - 1, min(len(records), MOST_RECORDS)).astype(int), axis=0)


class _Fold(NamedTuple):
    rows: Integers
    scored: Scored


def _out_of_fold(model: Mixture, records: Floats, rng: np.random.Generator) -> Scored:
    design, folds = model.design(model.tamed(records)), []
    for rows in np.array_split(rng.permutation(len(records)), min(FOLDS, len(records))):
        rest = [np.delete(part, rows, axis=0) for part in design]
        folds.append(_Fold(rows, score(run_em(model, rest, steps=6, tolerance=1e-3)[0], records[rows])))
    order = np.argsort(np.concatenate([fold.rows for fold in folds]))
    return Scored(*(np.concatenate(parts)[order] for parts in zip(*(f.scored for f in folds), strict=True)))


def _reference(model: Mixture, easy: Scored, hard: Scored, fits: Floats) -> Reference:
    traits = choose_traits(model, easy._replace(fit=fits))
    counts = np.array([traits.of(scored).sum(axis=0) for scored in (easy, hard)])
    return Reference(easy.records, np.sort(fits), traits, counts.min(axis=0), counts.max(axis=0))
