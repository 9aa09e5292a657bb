"""Findings and incidents, and what acknowledging and refreshing do with them."""

import numpy as np
import pytest

from posterior_skills import acknowledge_stream, plot_stream, refresh_stream, stream_status
from posterior_skills.hvis.operations.folder import load_stream

MEANS, SDS = np.array([100.0, -5, 0.001, 20]), np.array([10, 0.5, 0.0001, 2])


def plant(count, seed, shifts=(0, 0, 0, 0), correlation=0.0):
    standard = np.random.default_rng(seed).normal(size=(count, 4))
    standard[:, 1] = correlation * standard[:, 0] + np.sqrt(1 - correlation**2) * standard[:, 1]
    return MEANS + SDS * (standard + shifts)


@pytest.fixture
def stream(feed):
    return feed(plant(1500, 0), components=None)


@pytest.mark.parametrize(("column", "shift"), [(0, 1), (1, -3), (2, 1000)])
def test_a_finding_is_in_the_fields_own_units(stream, column, shift):
    changed = plant(400, 2, shift * np.eye(4)[column])
    changed[200, column] = -9999e3
    (finding,) = (found for found in stream.add(np.vstack([plant(310, 1), changed])).findings if found.fields)
    assert (finding.subject, finding.measure) == (f"x{column}", "mean")
    assert finding.direction == ("up" if shift > 0 else "down")
    assert finding.before == pytest.approx(MEANS[column], abs=0.1 * SDS[column])
    assert finding.after == pytest.approx(MEANS[column] + shift * SDS[column], abs=0.25 * SDS[column])
    assert finding.error == pytest.approx(SDS[column] * np.sqrt(1 / 1500 + 1 / 390), rel=0.2)
    assert finding.began_at == pytest.approx(310, abs=60 if shift == 1 else 5)


def test_a_change_of_spread_is_given_as_one(stream):
    changed = MEANS + (plant(400, 1) - MEANS) * [1, 1, 1, 3]
    (finding,) = (found for found in stream.add(changed).findings if found.fields)
    assert (finding.subject, finding.measure) == ("x3", "sd")
    assert (finding.before, finding.after) == pytest.approx((2, 6), rel=0.15)


def test_a_shift_within_distant_components_is_measured_within_them(make_stream, draw):
    stream = make_stream()
    evenly = np.random.default_rng(0).permutation(501) % 3
    stream.add(draw(501, 1, evenly) + np.array([0, 0, 1.0, 0]), max_its=0)
    finding = stream.drift_findings()[0]
    assert finding.after - finding.before == pytest.approx(1, abs=0.25)
    assert finding.error < 0.1


@pytest.mark.parametrize(("before", "after"), [(0, 0.5), (0.9, 0), (0.8, -0.8)])
def test_a_change_in_correlation_alone_names_the_pair(feed, before, after):
    added = feed(plant(2000, 0, correlation=before), components=None).add(plant(1000, 1, correlation=after))
    (finding,) = (found for found in added.findings if found.fields)
    assert (added.drifted_fields, finding.kind, finding.measure) == (
        ["x0", "x1"],
        "correlation",
        "correlation",
    )
    assert (finding.before, finding.after) == pytest.approx((before, after), abs=0.15)


@pytest.mark.parametrize("count", [50, 600])
def test_a_field_that_only_correlates_with_the_one_that_moved_is_not_named(feed, count):
    stream = feed(plant(2000, 0, correlation=0.95), components=None)
    assert stream.add(plant(count, 1, (0, 1.5, 0, 0), correlation=0.95)).drifted_fields == ["x1"]


def test_each_incident_has_its_ends_and_findings_are_of_the_latest(stream):
    stream.add(np.vstack([plant(210, 1), plant(300, 2, (4, 0, 0, 0))]))
    repaired = stream.add(plant(90, 3))
    assert (repaired.drifted, repaired.drift_ongoing, repaired.drifted_fields) == (True, False, ["x0"])
    assert repaired.findings[0].after == pytest.approx(140, abs=3)
    later = stream.add(plant(200, 4, (0, 0, 0, -2)))
    assert (later.drift_ongoing, later.drifted_fields, later.first_alarm_at) == (True, ["x3"], 225)
    first, second = stream_status(stream.state).incidents
    assert (first.began_at, first.ended_at, second.began_at) == pytest.approx((210, 510, 600), abs=10)
    assert (first.fields, second.fields, second.ended_at) == (("x0",), ("x3",), None)


def test_a_fault_that_begins_as_another_ends_is_another_incident(stream):
    added = stream.add(np.vstack([plant(300, 1, (4, 0, 0, 0)), plant(300, 2, (0, 0, 0, 4))]))
    assert [incident.fields for incident in added.incidents] == [("x0",), ("x3",)]
    assert added.drifted_fields == ["x3"]


def test_a_small_lasting_shift_stays_one_incident(stream):
    added = stream.add(plant(6000, 1, (0.5, 0, 0, 0)))
    assert (len(added.incidents), added.drift_ongoing) == (1, True)


def test_an_acknowledged_alarm_falls_when_the_fault_ends_and_nothing_is_learned(stream):
    before = stream.add(plant(200, 1, (4, 0, 0, 0)))
    seen_to = acknowledge_stream(stream.state)
    assert (seen_to.drifted, seen_to.incidents[0].acknowledged) == (True, True)
    assert (seen_to.generation, seen_to.n_reference) == (before.generation, before.n_reference)
    calm = stream.add(plant(200, 2))
    assert (calm.drifted, calm.findings, calm.first_alarm_at, len(calm.incidents)) == (False, (), None, 1)
    assert stream.add(plant(100, 3, (4, 0, 0, 0))).first_alarm_at == 425


def test_the_acknowledge_command_is_validated(hvis, cli, mixed):
    hvis("add", "a.csv")
    assert hvis("acknowledge", "--out", "seen").result["step"] == 2
    hvis("add", "b.csv")
    result = cli("validate", "seen", "--root", ".").result
    assert (result["honest"], result["level"]) == (True, "replayed")


@pytest.mark.parametrize(("length", "healthy"), [(300, 100), (300, 25), (2500, 100), (300, 2500)])
def test_a_refresh_after_a_repair_learns_nothing_of_the_fault(stream, length, healthy):
    stream.add(np.vstack([plant(200, 1), plant(length, 2, (4, 0, 0, 0)), plant(healthy, 3)]))
    refreshed = refresh_stream(stream.state)
    assert (refreshed.reference, refreshed.drifted, refreshed.incidents[0].accepted) == (
        "rescored",
        False,
        False,
    )
    assert 100 < refreshed.n_stream_obs_consumed <= 200 + healthy
    assert not stream.add(plant(500, 4)).drifted
    again = stream.add(plant(100, 5, (4, 0, 0, 0)))
    assert again.drifted_fields == ["x0"]
    assert again.placements.novel.mean() > 0.4


@pytest.mark.parametrize("rho", [0, 0.8])
@pytest.mark.parametrize(
    ("healthy", "reference"), [(0, "recent_arrivals"), (25, "rescored"), (29, "rescored")]
)
def test_a_repair_is_seen_by_a_refresh_between_two_looks(feed, autoregression, rho, healthy, reference):
    records = autoregression(2020 + healthy, rho, 0)
    records[1700:2020, 0] += 8
    stream = feed(records[:1500])
    assert stream.add(records[1500:]).drift_ongoing
    assert refresh_stream(stream.state).reference == reference


def test_accepting_an_incident_takes_no_record_of_the_one_before(stream):
    both = plant(6, 2, (8, 0, 0, 4))
    added = stream.add(np.vstack([plant(300, 1, (8, 0, 0, 0)), both, plant(300, 3, (0, 0, 0, 4))]))
    first, second = added.incidents
    assert second.began_at < first.ended_at
    assert refresh_stream(stream.state).reference == "recent_arrivals"
    assert load_stream(stream.state, None).stream.reference.records[:, 0].max() < MEANS[0] + 5 * SDS[0]


@pytest.mark.parametrize("reference", [None, plant(1000, 2)], ids=["same model", "with a reference"])
def test_a_supplied_model_does_not_keep_a_fault_that_was_not_accepted(stream, reference):
    stream.add(plant(500, 1, (4, 0, 0, 0)))
    model = stream.state / "generations/0/model.json"
    assert not refresh_stream(stream.state, model=model, reference=reference).incidents[0].accepted
    assert not stream.add(plant(300, 3)).drift_ongoing
    assert refresh_stream(stream.state).model_updated == "stream_em"
    learned = load_stream(stream.state, None).stream.model
    assert learned.weights @ learned.moments.means[:, 0] == pytest.approx(MEANS[0], abs=0.3 * SDS[0])


@pytest.mark.parametrize(("shift", "components"), [(2, 1), (15, 2), (500, 2)])
def test_accepting_a_new_kind_of_record_adds_a_component(stream, shift, components):
    def blend(count, seed):
        is_new = np.random.default_rng(seed).random((count, 1)) < 0.4
        return plant(count, seed + 100, is_new * np.array([shift, 0, 0, shift]))

    stream.add(blend(1000, 1))
    refreshed = refresh_stream(stream.state)
    assert (refreshed.n_components, refreshed.incidents[-1].accepted) == (components, True)
    later = stream.add(blend(1000, 2))
    assert not later.drifted
    assert later.placements.novel.mean() < 0.04
    assert np.bincount(later.placements.component)[-1] == pytest.approx(
        400 if components == 2 else 1000, abs=60
    )


def test_the_picture_has_a_panel_for_each_field_with_its_band_incidents_and_refreshes(stream):
    assert len(plot_stream(stream.state).drift_figure.axes) == 2
    stream.add(np.vstack([plant(300, 1, (4, 0, 0, 0)), plant(2200, 2)]))
    refresh_stream(stream.state)
    gaps = plant(1000, 3, correlation=0.9)
    gaps[::2, 3] = np.nan
    stream.add(gaps)
    figure = plot_stream(stream.state).drift_figure
    titles = sorted(panel.get_title("left").split(":")[0] for panel in figure.axes[:-2])
    assert titles == ["x0 and x1", "x3 missing"]
    labels = {text.get_text() for text in figure.legends[0].get_texts()}
    assert labels >= {"reference", "incident", "alarm", "refresh"}


def test_a_stream_in_memory_is_acknowledged_too(make_stream, draw):
    stream = make_stream()
    stream.add(np.vstack([draw(200, 1) + np.array([0, 0, 5.0, 0]), draw(300, 2)]), max_its=0)
    assert stream.drifted
    stream.acknowledge()
    assert not stream.drifted
