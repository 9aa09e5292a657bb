"""R-hat, effective sizes and autocorrelation times, on processes whose answers are known."""

import numpy as np
import pytest
from processes import autoregressive
from scipy import stats

from posterior_skills.stats.autocorrelation import autocorrelation_time
from posterior_skills.stats.convergence import SplitChains, convergence


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def statistics_of(series):
    rows = np.arange(series[0].size)
    return convergence(
        series.reshape(len(series), -1), SplitChains(rows.reshape(series.shape[1:]), len(rows))
    )


@pytest.mark.parametrize(("memory", "steps"), [(0, 20_000), (0.5, 20_000), (0.97, 50_000), (0.995, 300_000)])
def test_effective_size_is_that_of_the_process(rng, memory, steps):
    series = autoregressive(rng, (3, 4, steps), memory)
    time = (1 + memory) / (1 - memory)
    assert np.allclose(statistics_of(series).ess_mean.mean(), 4 * steps / time, rtol=0.2)
    assert np.allclose(autocorrelation_time(series).mean(), time, rtol=0.2)


def test_rhat_agrees_with_its_definition_under_ties(rng):
    series = np.round(autoregressive(rng, (2, 3, 201), 0.8) * [[1], [1], [2]], 1)

    def rhat(halves):
        scores = stats.norm.ppf(
            (stats.rankdata(halves).reshape(halves.shape) - 3 / 8) / (halves.size + 1 / 4)
        )
        return np.sqrt(scores.mean(axis=1).var(ddof=1) / scores.var(axis=1, ddof=1).mean() + 99 / 100)

    splits = [np.concatenate([each[:, :100], each[:, 101:]]) for each in series]
    expected = [max(rhat(split), rhat(np.abs(split - np.median(split)))) for split in splits]
    assert np.allclose(statistics_of(series).rhat, expected, atol=2e-5)
