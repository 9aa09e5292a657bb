import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

from posterior_skills import StreamingHvis, add_to_stream, init_stream
from posterior_skills.hvis.novelty.order import dependence_time
from posterior_skills.hvis.state.baseline import ModelToFit, baseline_from_table

QUICK = {"landmarks": 20, "max_its": 1}


def autoregression(rng, count, rho, width=4):
    noise = rng.normal(size=(count + 1000, width))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=0)[1000:]


def cycle(rng, count, period):
    phase = 2 * np.pi * np.arange(count)[:, None] / period + rng.uniform(0, 6, 3)
    return 3 * np.sin(phase) + rng.normal(size=(count, 3))


def embeddings(rng, topics, count):
    """Directions near the topics', whose lengths vary far more than the topics' shapes do."""
    directions = topics[rng.integers(len(topics), size=count)] + 0.5 * rng.normal(size=(count, 64))
    return directions * rng.lognormal(sigma=0.3, size=(count, 1))


@pytest.mark.parametrize(
    ("make", "parameter", "size"),
    [(autoregression, 0.9, 400), (autoregression, 0.99, 2000), (cycle, 288, 1000)],
)
def test_a_dependent_feed_keeps_its_rate_and_shows_a_spike(make, parameter, size):
    rates = []
    for seed in range(7):
        feed = make(np.random.default_rng(seed), size + 2000, parameter)
        stream = StreamingHvis.from_table(feed[:size], **QUICK)
        rates.append(stream.add_scored(feed[size:], max_its=0).novel.mean())
        spikes = feed[size : size + 20].copy()
        spikes[:, 1] += 12 * feed[:, 1].std()
        assert set(stream.add_scored(spikes, max_its=0).novel_field) == {"x1"}
    assert np.median(rates) < 0.015


@pytest.mark.parametrize("size", [800, 5000])
def test_a_table_sorted_by_class_is_no_feed(size):
    rng = np.random.default_rng(0)
    centres = 6 * rng.normal(size=(10, 4))
    table = centres[np.sort(rng.integers(10, size=size))] + rng.normal(size=(size, 4))
    stream = StreamingHvis.from_table(table, **QUICK)
    arrivals = centres[rng.integers(10, size=3000)] + rng.normal(size=(3000, 4))
    assert 0.001 < stream.add_scored(arrivals, max_its=0).novel.mean() < 0.03
    assert stream.add_scored(arrivals + np.array([6, 0, 0, 0]), max_its=0).novel.mean() > 0.7


def test_sorting_is_told_from_time():
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 3))
    for table in plain, plain[plain[:, 0].argsort()], load_wine().data, np.ones((100, 2)):
        assert dependence_time(table) == 1
    assert dependence_time(autoregression(rng, 20_000, 0.9, width=1)) == pytest.approx(19, rel=0.3)
    assert dependence_time(autoregression(rng, 1000, 0.997) + rng.normal(size=(1000, 4))) > 10
    assert dependence_time(cycle(rng, 3000, 1440)) > 100


@pytest.mark.parametrize(("size", "rho", "kept"), [(500, 0.9, 500), (4000, 0, 2000), (12_000, 0.9, 10_000)])
def test_the_reference_is_the_end_of_the_table_in_order(size, rho, kept):
    rng = np.random.default_rng(0)
    table = autoregression(rng, size, rho, width=2)
    to_fit = ModelToFit.for_columns(["a", "b"], list(table.T), 2, {})
    baseline = baseline_from_table(list(table.T), to_fit, 20, None, rng)
    np.testing.assert_array_equal(baseline.reference.records, table[-kept:])
    assert baseline.reference_rows.tolist() == list(range(size - kept, size))


def test_each_novel_row_names_its_field(hvis):
    rows = {"size": [0.1, 1e300, 8, 0, 0, None], "hits": [1, 1, 90, 1, -3, 70]}
    pd.DataFrame(rows | {"colour": ["blue", "blue", "red", "pink", "blue", ""]}).to_csv(
        "odd.csv", index=False
    )
    batch = hvis("add", "odd.csv", "--out", "run").result["batch"]
    named = pd.read_csv("run/placements.csv", keep_default_na=False)["novel_field"].tolist()
    assert named == ["", "size", "hits", "colour", "hits", "hits"]
    assert batch["most_novel_fields"] == [named[row] for row in batch["most_novel_rows"]]


def test_the_entry_of_a_vector_that_breaks_its_correlation_is_named():
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(500, 1)) + 0.05 * rng.normal(size=(500, 4))) * [1, 1e3, 1, 1e-2]
    stream = StreamingHvis(GaussianMixture().fit(table), table, max_its=1)
    assert stream.add_scored([[1.5, 1500, 0.5, 0.015]]).novel_field.tolist() == ["x2"]


def test_a_short_vector_in_a_new_direction_is_novel(tmp_path):
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(60, 64))
    init_stream(embeddings(rng, topics, 1000), tmp_path, **QUICK)
    ordinary = embeddings(rng, topics, 1500)
    ordinary[:500][rng.random((500, 64)) < 0.3] = np.nan
    ordinary[500] = 0
    foreign = 0.5 * embeddings(rng, rng.normal(size=(60, 64)), 100)
    placed = add_to_stream(np.vstack([ordinary, foreign]), tmp_path, max_its=0).placements
    assert placed.novel[:500].mean() < 0.04
    assert placed.novel[500:1500].mean() < 0.03
    assert placed.novel[1500:].mean() > 0.9
    assert all(placed.novel_field[placed.novel])
    assert placed.log_density[1500:].mean() > placed.log_density[500:1500].mean()


def test_one_gross_value_shows_in_a_wide_record_of_many_units():
    rng = np.random.default_rng(0)
    records = (rng.normal(size=(700, 300)) + 5) * np.logspace(-3, 3, 300)
    stream = StreamingHvis.from_table(records[:400], **QUICK)
    records[600:, 7] += 9 * records[:, 7].std()
    placed = stream.add_scored(records[400:], max_its=0)
    assert placed.novel[:200].mean() < 0.05
    assert (placed.novel_field[200:] == "x7").mean() > 0.95
