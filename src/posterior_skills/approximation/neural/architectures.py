"""Which networks are worth trying on an x of a given width and structure."""

from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.experts import ExpertRole
from posterior_skills.approximation.neural.features import (
    MAX_JOINT_COLUMNS,
    MAX_RAW_COLUMNS,
    Encoding,
    Features,
)
from posterior_skills.approximation.neural.heads import (
    BinnedLogisticHead,
    DensityHead,
    GaussianMixtureHead,
    MultinomialHead,
)
from posterior_skills.approximation.neural.screening import depends_on

POSTERIOR_WIDTHS, LIKELIHOOD_WIDTHS = (56,) * 3, (48,) * 5
STATISTICS_WIDTHS = (40,) * 3
# The first is smaller because it runs once for each step, and the second because it has little to learn.
WIDTHS = {Encoding.SERIES: (32,) * 3, Encoding.GAP_CLASS: (32,) * 3}
MAX_FILLED_SHARE = 0.005  # Of the entries. A joint density would take more filled values for real ones.
SERIES_COMPONENTS, SPECTRUM_COMPONENTS = 3, 2

_Likelihood: TypeAlias = tuple[str, Encoding, DensityHead]


class _ComponentBudget(NamedTuple):
    """A head gets as many components as its cost allows, within limits."""

    total_cost: int
    fewest: int
    most: int

    def components(self, cost_of_one: int) -> int:
        return int(np.clip(self.total_cost // cost_of_one, self.fewest, self.most))


# A Gaussian component costs its number of outputs, and a logistic one the number of columns that it scores.
POSTERIOR_BUDGET = _ComponentBudget(total_cost=200, fewest=1, most=12)
STATISTICS_BUDGET = _ComponentBudget(total_cost=130, fewest=1, most=5)
LIKELIHOOD_BUDGET = _ComponentBudget(total_cost=50, fewest=1, most=8)
TRIAL_BUDGET = _ComponentBudget(total_cost=120, fewest=2, most=8)
COLUMN_BUDGET = _ComponentBudget(total_cost=50, fewest=1, most=3)


class Architecture(NamedTuple):
    """A kind of network. Its name appears in the training trace."""

    name: str
    role: ExpertRole
    encoding: Encoding
    head: DensityHead
    widths: tuple[int, ...]


def suitable_architectures(features: Features, points: Floats, x: Floats) -> list[Architecture]:
    """The networks to try, given some training pairs. At least one is a posterior network."""
    likelihoods = _column_likelihoods(features, x) + _pooled_likelihoods(features, points, x)
    return _posterior_architectures(features) + [
        Architecture(name, ExpertRole.LIKELIHOOD, encoding, head, WIDTHS.get(encoding, LIKELIHOOD_WIDTHS))
        for name, encoding, head in likelihoods
    ]


def _gaussian_head(dimension: int, budget: _ComponentBudget) -> GaussianMixtureHead:
    return GaussianMixtureHead(dimension, budget.components(GaussianMixtureHead(dimension, 1).size))


def _posterior_architectures(features: Features) -> list[Architecture]:
    columns, encodings = len(features.scaling.kept), {}
    # The order of repeated trials means nothing, so summaries serve better from a smaller number on.
    if columns <= (MAX_JOINT_COLUMNS if features.repeated_trials else MAX_RAW_COLUMNS):
        encodings["posterior"] = Encoding.MASKED_COLUMNS if len(features.gaps.columns) else Encoding.COLUMNS
    if columns <= MAX_JOINT_COLUMNS and features.uses_statistics:
        encodings["summary_posterior"] = Encoding.SUMMARIES
    head = _gaussian_head(features.dimension, POSTERIOR_BUDGET)
    found = [
        Architecture(name, ExpertRole.POSTERIOR, encoding, head, POSTERIOR_WIDTHS)
        for name, encoding in encodings.items()
    ]
    if features.summariser is not None:
        head = _gaussian_head(features.dimension, STATISTICS_BUDGET)
        found.append(
            Architecture(
                "statistics_posterior", ExpertRole.POSTERIOR, Encoding.STATISTICS, head, STATISTICS_WIDTHS
            )
        )
    return found


def _column_likelihoods(features: Features, x: Floats) -> list[_Likelihood]:
    columns, found = len(features.scaling.kept), list[_Likelihood]()
    if columns > MAX_RAW_COLUMNS:
        return found
    if (
        columns <= MAX_JOINT_COLUMNS
        and np.isnan(features.with_gaps(x)[:, features.scaling.kept]).mean() <= MAX_FILLED_SHARE
    ):
        found.append(("joint_likelihood", Encoding.COLUMNS, _gaussian_head(columns, LIKELIHOOD_BUDGET)))
    if features.repeated_trials:
        found.append(
            ("trial_likelihood", Encoding.BINS, BinnedLogisticHead(1, TRIAL_BUDGET.components(columns)))
        )
    elif features.histogram is None:
        found.append(("column_likelihood", Encoding.BINS, _column_head(columns)))
    if features.series_scaling is not None:
        found.append(("series_likelihood", Encoding.SERIES, BinnedLogisticHead(1, SERIES_COMPONENTS)))
    return found


def _column_head(columns: int) -> BinnedLogisticHead:
    return BinnedLogisticHead(columns, COLUMN_BUDGET.components(columns))


def _pooled_likelihoods(features: Features, points: Floats, x: Floats) -> list[_Likelihood]:
    found = list[_Likelihood]()
    if features.summariser is not None:
        found.append(
            (
                "statistics_likelihood",
                Encoding.LEADING_STATISTICS,
                GaussianMixtureHead(features.leading_statistics, 2 if features.dimension < 10 else 1),
            )
        )
    if features.histogram is not None:
        cells = len(features.encode(Encoding.HISTOGRAM, x[:1]))
        found.append(("histogram_likelihood", Encoding.HISTOGRAM, MultinomialHead(cells)))
    if features.summariser is not None and features.summariser.uses_spectrum:
        bands = features.encode(Encoding.SPECTRUM, x[:1]).shape[1]
        found.append(
            ("spectral_likelihood", Encoding.SPECTRUM, BinnedLogisticHead(bands, SPECTRUM_COMPONENTS))
        )
    if len(features.gaps.columns):
        classes = features.encode(Encoding.GAP_CLASS, x)
        if depends_on(classes, points):
            found.append(("gap_likelihood", Encoding.GAP_CLASS, MultinomialHead(len(classes))))
    return found
