"""The alarm on records that depend on the ones before."""

import numpy as np
import pandas as pd
import pytest

from posterior_skills import refresh_stream


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.mark.parametrize("rho", [0.3, 0.9, 0.99])
def test_an_autoregression_raises_no_alarm(feed, autoregression, rho):
    series = [autoregression(4000, rho, seed) for seed in range(8)]
    assert sum(feed(records[:1000]).add(records[1000:]).drifted for records in series) <= 1


def test_independent_records_are_worth_their_number(feed, autoregression):
    started = feed(autoregression(500, 0, 0)).started
    assert (started.dependence.order, started.dependence.effective_size) == ("independent", 500)
    assert (started.alarm_trust, codes(started), started.dependence.periods) == ("ok", set(), ())


def test_the_effective_size_is_that_of_the_autoregression(feed, autoregression):
    started = feed(autoregression(3500, 0.8, 0, fields=1)).started
    assert (started.dependence.order, started.alarm_trust, codes(started)) == ("dependent", "ok", set())
    # The estimate is the most cautious of several, so it errs on the low side.
    assert 0.3 < started.dependence.effective_size / (3500 * 0.2 / 1.8) < 1.3


def test_a_reference_that_is_worth_few_records_is_short(feed, autoregression):
    started = [feed(autoregression(1000, 0.96, seed, fields=1)).started for seed in range(4)]
    short = [each for each in started if "short_reference" in codes(each)]
    assert short
    assert all((each.alarm_trust, each.dependence.short_fields) == ("doubtful", ("x0",)) for each in short)


@pytest.mark.parametrize(("fields", "verdict"), [(1, "unreliable"), (3, "doubtful")])
def test_a_reference_with_a_trend_is_drifting(feed, autoregression, fields, verdict):
    records = autoregression(1000, 0, 0, fields)
    records[:, 0] += np.linspace(0, 3, 1000)
    started = feed(records).started
    assert (started.alarm_trust, started.dependence.drifting_fields) == (verdict, ("x0",))
    assert codes(started) == {"drifting_reference"}


@pytest.mark.parametrize(("rho", "shift"), [(0.5, 2), (0.9, 6), (0.99, 5)])
def test_a_shift_is_caught_measured_and_its_repair_seen(feed, autoregression, rho, shift):
    records = autoregression(4200, rho, 1)
    records[3310:3810, 1] += shift
    stream = feed(records[:3000])
    during = stream.add(records[3000:3800])
    finding = during.findings[0]
    assert (during.drifted_fields, finding.measure, finding.direction) == (["x1"], "mean", "up")
    assert finding.after - finding.before == pytest.approx(shift, abs=4 * finding.error)
    assert finding.began_at == pytest.approx(310, abs=25)
    (incident,) = stream.add(records[3800:]).incidents
    assert incident.ended_at == pytest.approx(810, abs=25)


@pytest.mark.parametrize("fault", ["stuck", "noisy", "missing"])
def test_a_faulty_sensor_is_caught_although_its_field_wanders(feed, autoregression, fault):
    records = autoregression(2300, 0.99, 2)
    noise = np.random.default_rng(0).normal(size=200)
    records[2100:, 2] = {"stuck": records[2100, 2], "noisy": records[2100:, 2] + noise, "missing": np.nan}[
        fault
    ]
    assert feed(records[:2000]).add(records[2000:]).drifted_fields == ["x2"]


def test_two_fields_that_wander_together_are_named_when_they_part(feed, autoregression):
    records = autoregression(1400, 0.99, 3)
    records[:, 1] = records[:, 0] + 0.02 * autoregression(1400, 0, 4, fields=1)[:, 0]
    records[1100:, 1] += np.minimum(np.arange(300) / 100, 0.25)
    (finding,) = feed(records[:1000]).add(records[1000:]).findings
    assert (finding.fields, finding.measure) == (("x0", "x1"), "offset")
    assert finding.after - finding.before == pytest.approx(-0.25, abs=0.05)


def test_a_markov_chain_of_categories_raises_no_alarm_until_it_changes(feed):
    rng = np.random.default_rng(0)
    states = np.array(["idle", "run", "stop"])[rng.integers(3, size=7000)].repeat(rng.geometric(0.1, 7000))
    table = {"state": states[:7000], "x": rng.normal(size=7000)}
    stream = feed({name: cells[:3000] for name, cells in table.items()})
    assert stream.started.dependence.effective_size < 400
    assert not stream.add({name: cells[3000:] for name, cells in table.items()}).drifted
    assert stream.add({"state": np.full(1000, "fault"), "x": rng.normal(size=1000)}).drifted_fields == [
        "state"
    ]


@pytest.mark.parametrize("period", [7.3, 24, 500])
def test_a_cycle_without_timestamps_is_followed_from_any_phase(feed, autoregression, period):
    steps = np.append(np.arange(2000), 2137 + np.arange(3000))
    records = autoregression(5000, 0, 5)
    records[:, 0] += 10 * np.sin(2 * np.pi * steps / period)
    records[4000:, 0] += 1.5
    stream = feed(records[:2000])
    assert stream.started.dependence.periods == (pytest.approx(period, rel=0.01),)
    assert (stream.started.dependence.period_unit, stream.started.dependence.cyclic_fields) == (
        "records",
        ("x0",),
    )
    assert not stream.add(records[2000:4000]).drifted
    (finding,) = stream.add(records[4000:]).findings
    assert (finding.subject, finding.after - finding.before) == ("x0", pytest.approx(1.5, abs=0.3))


@pytest.mark.parametrize("amplitude", [0, 10])
def test_batch_size_changes_nothing(feed, autoregression, amplitude):
    records = autoregression(4500, 0.7, 6)
    records[:, 0] += amplitude * np.sin(np.arange(4500) / 30)
    records[1500:1800, 1] += 5
    records[1700:2000, 2] *= 5
    records[4000:, 0] -= 6
    found = []
    for size in (3500, 333, 91):
        stream = feed(records[:1000])
        for start in range(1000, 4500, size):
            added = stream.add(records[start : start + size])
        found.append((added, refresh_stream(stream.state)))
    whole, whole_refreshed = found[0]
    assert len(whole.incidents) >= 2
    for added, refreshed in found[1:]:
        assert added.incidents == whole.incidents
        assert [finding[:8] + finding[9:] for finding in added.findings] == [
            pytest.approx(finding[:8] + finding[9:]) for finding in whole.findings
        ]
        assert refreshed.n_stream_obs_consumed == whole_refreshed.n_stream_obs_consumed


def test_an_accepted_change_is_still_known_to_be_dependent(feed, autoregression):
    records = autoregression(4000, 0.9, 7)
    records[1100:] += 12
    stream = feed(records[:1000])
    stream.add(records[1000:1140])
    refreshed = refresh_stream(stream.state)
    assert (refreshed.reference, refreshed.dependence.order) == ("recent_arrivals", "dependent")
    assert refreshed.alarm_trust != "ok"


@pytest.mark.parametrize("rho", [0, 0.7])
def test_heavy_tails_are_a_doubt_only_for_dependent_records(feed, autoregression, rho):
    started = feed(np.exp(autoregression(2000, rho, 0, fields=1))).started
    assert (started.alarm_trust, codes(started)) == (("doubtful", {"heavy_tails"}) if rho else ("ok", set()))


def test_the_period_is_that_of_the_whole_cycle_although_a_harmonic_is_stronger(feed, autoregression):
    turns = 2 * np.pi * np.arange(1500)[:, None] / 96
    records = 4 * np.sin(turns) + 10 * np.sin(2 * turns) + autoregression(1500, 0, 0, fields=1)
    assert feed(records).started.dependence.periods == (pytest.approx(96, rel=0.01),)


def test_interleaved_walkers_are_dependent_and_no_cycle(feed, autoregression):
    walkers = autoregression(400, 0.97, 0, fields=64).reshape(-1, 2)
    assert feed(walkers[:1600]).started.dependence.periods == ()
    stream = feed(walkers[:9600])
    assert (stream.started.dependence.order, stream.add(walkers[9600:]).drifted) == ("dependent", False)


def test_a_surge_in_one_of_200_categories_is_seen_beside_a_dependent_field(feed, autoregression):
    rng = np.random.default_rng(0)
    shop = np.where((np.arange(4000) >= 3000) & (rng.random(4000) < 0.4), 77, rng.integers(200, size=4000))
    table = pd.DataFrame(
        {"x": autoregression(4000, 0.9, 0)[:, 0], "shop": np.char.add("s", shop.astype(str))}
    )
    assert feed(table[:3000]).add(table[3000:]).findings[0].trait == "shop is 's77'"
