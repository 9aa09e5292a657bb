"""Which networks are worth trying on an x of a given width and structure."""

from typing import NamedTuple

import numpy as np

from posterior_skills.approximation.neural.estimator import ExpertRole
from posterior_skills.approximation.neural.features import Encoding, Features
from posterior_skills.approximation.neural.heads import BinnedLogisticHead, DensityHead, GaussianMixtureHead

MAX_JOINT_COLUMNS = 24  # For a density with full covariances over x.
MAX_RAW_COLUMNS = 256  # Beyond them, every network reads summaries.
POSTERIOR_WIDTHS, LIKELIHOOD_WIDTHS = (56,) * 3, (48,) * 5
SERIES_WIDTHS = (32,) * 3  # Smaller, because it runs once for each step.
SERIES_COMPONENTS = 3


class _ComponentBudget(NamedTuple):
    """A head gets as many components as its cost allows, within limits."""

    total_cost: int
    fewest: int
    most: int

    def components(self, cost_of_one: int) -> int:
        return int(np.clip(self.total_cost // cost_of_one, self.fewest, self.most))


# A Gaussian component costs its number of outputs, and a logistic one the number of columns that it scores.
POSTERIOR_BUDGET = _ComponentBudget(total_cost=200, fewest=1, most=12)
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


def suitable_architectures(features: Features) -> list[Architecture]:
    """At least one posterior network and one likelihood network."""
    return _posterior_architectures(features) + _likelihood_architectures(features)


def _gaussian_head(dimension: int, budget: _ComponentBudget) -> GaussianMixtureHead:
    return GaussianMixtureHead(dimension, budget.components(GaussianMixtureHead(dimension, 1).size))


def _posterior_architectures(features: Features) -> list[Architecture]:
    columns, encodings = len(features.scaling.kept), {}
    # The order of repeated trials means nothing, so summaries serve better from a smaller number on.
    if columns <= (MAX_JOINT_COLUMNS if features.repeated_trials else MAX_RAW_COLUMNS):
        encodings["posterior"] = Encoding.COLUMNS
    if columns > MAX_JOINT_COLUMNS or features.uses_statistics:
        encodings["summary_posterior"] = Encoding.SUMMARIES
    head = _gaussian_head(features.dimension, POSTERIOR_BUDGET)
    return [
        Architecture(name, ExpertRole.POSTERIOR, encoding, head, POSTERIOR_WIDTHS)
        for name, encoding in encodings.items()
    ]


def _likelihood_architectures(features: Features) -> list[Architecture]:
    columns, found = len(features.scaling.kept), []

    def add(
        name: str, encoding: Encoding, head: DensityHead, widths: tuple[int, ...] = LIKELIHOOD_WIDTHS
    ) -> None:
        found.append(Architecture(name, ExpertRole.LIKELIHOOD, encoding, head, widths))

    if columns <= MAX_JOINT_COLUMNS:
        add("joint_likelihood", Encoding.COLUMNS, _gaussian_head(columns, LIKELIHOOD_BUDGET))
    else:
        add("summary_likelihood", Encoding.ESTIMATES, _gaussian_head(features.dimension, LIKELIHOOD_BUDGET))
    if columns <= MAX_RAW_COLUMNS and features.repeated_trials:
        add("trial_likelihood", Encoding.BINS, BinnedLogisticHead(1, TRIAL_BUDGET.components(columns)))
    elif columns <= MAX_RAW_COLUMNS:
        add(
            "column_likelihood", Encoding.BINS, BinnedLogisticHead(columns, COLUMN_BUDGET.components(columns))
        )
    if features.series_scaling is not None:
        add("series_likelihood", Encoding.SERIES, BinnedLogisticHead(1, SERIES_COMPONENTS), SERIES_WIDTHS)
    return found
