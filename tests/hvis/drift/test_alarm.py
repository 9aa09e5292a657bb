import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits

from posterior_skills import StreamingHvis
from posterior_skills.hvis.drift.history import MAX_ENTRIES, DriftHistory
from posterior_skills.hvis.drift.sequential_test import fisher_neg_log_p, share_of_level

SHIFT = np.array([0, 0, 1.0, 0])


def test_the_tail_bound_is_valid_and_tight():
    count, other = np.meshgrid(np.arange(40, 101, 5), np.arange(0, 90, 7))
    exact = -stats.hypergeom(400, count + other, 100).logsf(count - 1)
    bound = fisher_neg_log_p(count, np.array(100), other, 300)
    assert (bound <= exact + 1e-8).all()
    assert (bound > exact - 0.2).all()


@pytest.mark.parametrize(("load", "size"), [(load_digits, 600), (load_breast_cancer, 250)])
def test_real_data_raises_no_alarm_against_its_own_landmarks(load, size):
    records = np.random.default_rng(0).permutation(load().data)
    stream = StreamingHvis(None, records[:size], max_its=10)
    assert stream.add_scored(records[size:]).novel.mean() < 0.035
    assert not stream.drifted


def test_a_model_fitted_to_other_records_raises_no_alarm(model, draw):
    stream = StreamingHvis(model, draw(200, 1), max_its=10)
    stream.add(draw(3000, 2))
    assert not stream.drifted


def test_a_quota_of_landmarks_per_component_is_not_taken_for_the_stream(draw):
    which = np.random.default_rng(0).choice(3, 3000, p=[0.8, 0.1, 0.1])
    model = StreamingHvis.from_table(draw(1500, 1, which[:1500]), landmarks=30, max_its=1).mix_model
    stream = StreamingHvis(model, draw(450, 2, np.arange(450) % 3), max_its=10)
    stream.add(draw(1500, 3, which[1500:]))
    assert not stream.drifted


@pytest.mark.parametrize("kind", ["shift", "spread", "collapse", "stuck", "gaps"])
def test_each_kind_of_drift_is_caught_within_300_records(make_stream, draw, kind):
    stream, records = make_stream(), draw(300, 2)
    stream.add(draw(1000, 1))
    assert not stream.drifted
    centres = 20 * np.round(records / 20)
    changed = {
        "shift": records + SHIFT,
        "spread": (records + centres) / 2,
        "collapse": draw(300, 2, component=1),
        "stuck": records[[0] * 300],
        "gaps": np.where([0, 1, 0, 0], np.nan, records),
    }
    stream.add(changed[kind])
    assert stream.drifted
    named = {finding.subject for finding in stream.drift_findings()} - {"log_density"}
    if kind in ("shift", "gaps"):
        assert named == {"x2" if kind == "shift" else "x1"}
    if kind == "collapse":
        assert str(stream.mix_model.predict(changed[kind])[0]) in named
    if kind in ("shift", "spread"):
        assert stream.drift_score() == pytest.approx(0.5 if kind == "shift" else -1.5, abs=0.35)


def test_batch_size_changes_nothing(make_stream, draw):
    records, found = np.vstack([draw(200, 1), draw(133, 2) + 2 * SHIFT, draw(1200, 3)]), []
    for size in (1533, 100, 37):
        stream = make_stream()
        for start in range(0, len(records), size):
            stream.add(records[start : start + size], max_its=0)
        found.append((stream.drifted, stream.drift_score(), stream.drift_findings(), stream.incidents()))
    assert found[0] == found[1] == found[2]
    assert stream.drifted
    assert not any(finding.ongoing for finding in stream.drift_findings())
    stream.refresh()
    assert not stream.drifted


@pytest.mark.parametrize("threshold", [None, 2.0])
def test_one_sentinel_raises_no_alarm(make_stream, draw, threshold):
    stream, records = make_stream(drift_threshold_nats=threshold), draw(100, 1)
    records[50, 0] = 9999
    stream.add(records)
    assert not stream.drifted
    assert abs(stream.drift_score()) < 0.6


def test_an_explicit_threshold_selects_the_nats_rule(make_stream, draw):
    stream = make_stream(drift_threshold_nats=2.0)
    for shift, drifted in (1, False), (3, True), (0, False):
        stream.add(draw(250, shift) + shift * SHIFT)
        assert stream.drifted == drifted


def test_the_history_stays_short_and_keeps_its_peaks():
    history = DriftHistory.empty(1)
    for part in range(100):
        numbers = 400 * part + np.arange(1, 401)
        looks = DriftHistory.without_fields(
            25.0 * numbers, np.ones(400), 1.0 * (numbers == 77), np.ones(400), 1
        )
        history = history.followed_by(looks)
        assert len(history) <= MAX_ENTRIES
    assert (history.records_seen[-1], history.evidence.max(), history.looks.sum()) == (1e6, 1, 40_000)
    assert (history.score == 1).all()


def test_the_looks_share_the_whole_level_and_no_more():
    assert share_of_level(np.arange(1, 99_991)).sum() == pytest.approx(0.99)


@pytest.mark.parametrize("size", [400, 4000])
def test_new_categories_are_ordinary_in_a_long_tail_and_drift_in_a_flood(size):
    rng = np.random.default_rng(size)

    def table(count):
        return {"a": rng.normal(size=count), "word": rng.zipf(1.6, count).astype(str)}

    streams = [StreamingHvis.from_table(table(size), landmarks=50, max_its=10) for _ in range(3)]
    for stream in streams:
        assert stream.add_scored(table(3000), max_its=0).novel.mean() < 0.05
    assert sum(stream.drifted for stream in streams) <= 1  # Each may alarm by chance, one time in fifty.
    stream.add(table(100) | {"word": np.full(100, "new")})
    assert "word is a rare or new category" in [finding.trait for finding in stream.drift_findings()]


def shops(rng, count, shares):
    return {
        "x": rng.normal(size=count),
        "shop": np.char.add("s", rng.choice(len(shares), count, p=shares).astype(str)),
    }


@pytest.mark.parametrize("size", [1000, 3000])
@pytest.mark.parametrize("power", [0, 1])
def test_a_thousand_categories_raise_no_alarm(size, power):
    rng, shares = np.random.default_rng(size), np.arange(1.0, 1001) ** -power
    alarms = doubts = 0
    for _ in range(3):
        stream = StreamingHvis.from_table(shops(rng, size, shares / shares.sum()), landmarks=30, max_its=1)
        stream.add(shops(rng, 3000, shares / shares.sum()), max_its=0)
        alarms += stream.drifted
        doubts += stream.alarm_trust != "ok"
    assert alarms <= 1
    assert not doubts


def test_a_surge_in_one_of_200_categories_is_named():
    rng, even = np.random.default_rng(0), np.full(200, 1 / 200)
    stream = StreamingHvis.from_table(shops(rng, 3000, even), landmarks=30, max_its=1)
    stream.add(shops(rng, 500, 0.6 * even + 0.4 * (np.arange(200) == 77)), max_its=0)
    (finding,) = (found for found in stream.drift_findings() if found.fields)
    assert (finding.trait, finding.measure, finding.direction) == ("shop is 's77'", "share", "up")
    assert (finding.before, finding.after) == (pytest.approx(0.005, abs=0.006), pytest.approx(0.4, abs=0.1))


def test_more_categories_than_codes_do_not_make_independent_records_look_dependent(feed):
    table = shops(np.random.default_rng(0), 1000, np.full(1000, 0.001))
    assert feed(table, categorical="shop").started.dependence.order == "independent"
