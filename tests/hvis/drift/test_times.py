"""Timestamps, and the daily and weekly cycles that they give."""

import numpy as np
import pandas as pd
import pytest

from posterior_skills import plot_stream, refresh_stream
from posterior_skills.errors import InputError
from posterior_skills.hvis.drift.times import as_time_column

START = pd.Timestamp("2024-03-04")
DAY, WEEK = 86_400, 604_800


def hourly(first_day, days, shift=0.0, weekend=0.0):
    times = START + pd.to_timedelta(24 * first_day + np.arange(24 * days), "h")
    noise = np.random.default_rng(first_day).normal(size=(2, len(times)))
    load = 100 + 20 * np.sin(2 * np.pi * times.hour / 24) + weekend * (times.dayofweek >= 5)
    return pd.DataFrame({"when": times, "load": load + noise[0] + shift, "other": noise[1]})


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.mark.parametrize(
    "spelling",
    ["2024-03-04 05:06:07", "2024-03-04T05:06:07.000000", "2024/03/04 05:06:07", "2024-03-04T05:06:07+02:00"],
)
def test_dates_are_read_as_the_clock_showed_them(spelling):
    cells = np.array([spelling] * 10 + ["2024-13-45"])
    column = as_time_column("any", cells)
    assert column.spell(float(column.read(cells[:3])[0])) == "2024-03-04T05:06:07"
    assert np.isnan(column.read(cells)[-1])


@pytest.mark.parametrize(
    ("name", "first", "ticks"),
    [("ts", 1.7e9, 1), ("time_ms", 1.7e12, 1000), ("mjd", 6e4, 0), ("count", 1.7e9, None)],
)
def test_numbers_are_times_by_their_name_and_dates_by_their_size(name, first, ticks):
    column = as_time_column(name, first + np.arange(20))
    assert (column and column.ticks_per_second) == ticks


@pytest.mark.parametrize(("weekend", "periods"), [(0, (DAY,)), (-15, (DAY, WEEK))])
def test_a_small_shift_under_a_large_cycle_is_seen_and_dated(feed, weekend, periods):
    stream = feed(hourly(0, 42, weekend=weekend))
    started = stream.started
    assert (started.time_column, started.dependence.periods, started.alarm_trust) == ("when", periods, "ok")
    assert ("daily_cycle_only" in codes(started)) == (not weekend)
    assert not stream.add(hourly(45, 60, weekend=weekend)).drifted  # After a gap of three days.
    added = stream.add(hourly(105, 14, shift=1, weekend=weekend))
    (finding,), (incident,) = added.findings, added.incidents
    assert (finding.subject, finding.after - finding.before) == ("load", pytest.approx(1, abs=0.3))
    assert abs(pd.Timestamp(finding.began_time) - START - pd.Timedelta(days=105)) < pd.Timedelta(days=2)
    assert pd.Timestamp(incident.alarm_time) == START + pd.Timedelta(hours=24 * 45 + incident.alarm_at - 1)
    panels = plot_stream(stream.state).drift_figure.axes
    assert panels[-1].get_xlabel() == "when"
    assert "95% of the reference" in panels[0].get_legend_handles_labels()[1]


@pytest.mark.parametrize("shift", [0, 3])
def test_a_refresh_keeps_the_cycle(feed, shift):
    stream = feed(hourly(0, 28, weekend=-15))
    stream.add(hourly(28, 10, shift, weekend=-15))
    refreshed = refresh_stream(stream.state)
    assert (refreshed.reference, refreshed.dependence.periods) == (
        "recent_arrivals" if shift else "rescored",
        (DAY, WEEK),
    )
    assert not stream.add(hourly(38, 30, shift, weekend=-15)).drifted
    assert stream.add(hourly(68, 10, shift + 5, weekend=-15)).drifted_fields == ["load"]


def test_a_batch_without_times_is_refused_only_if_a_cycle_needs_them(feed):
    with pytest.raises(InputError) as refused:
        feed(hourly(0, 14)).add(hourly(14, 2).drop(columns="when"))
    assert refused.value.code == "bad_times"
    assert feed(hourly(0, 14).drop(columns="load")).add(hourly(14, 2)[["other"]]).n_seen == 48


def test_an_unreadable_time_is_reported_and_filled_in(feed):
    stream, batch = feed(hourly(0, 14)), hourly(14, 10).astype({"when": str})
    assert codes(stream.add(batch[:120])) == set()
    batch.loc[130::10, "when"] = "unknown"
    added = stream.add(batch[120:])
    assert (codes(added), added.drifted) == ({"unreadable_times"}, False)


@pytest.mark.parametrize("rows", [slice(None, 20), slice(220, None)])
def test_unreadable_times_at_the_end_of_a_batch_keep_the_cycles_phase(feed, rows):
    batch = hourly(28, 10).astype({"when": str})
    batch.loc[rows, "when"] = "unknown"
    added = feed(hourly(0, 28)).add(batch)
    assert (codes(added), added.drifted) == ({"unreadable_times"}, False)


def test_the_time_column_can_be_named(feed):
    table = hourly(0, 14).assign(
        when=lambda frame: (frame["when"] - START).dt.total_seconds() + 1_709_510_400
    )
    assert feed(table).started.time_column is None
    assert feed(table, time="when").started.dependence.periods == (DAY,)
    with pytest.raises(InputError) as refused:
        feed(table.assign(when="early"), time="when")
    assert refused.value.code == "bad_times"


def test_dates_that_repeat_are_no_category_and_dates_that_do_not_rise_are_no_clock(feed):
    table = hourly(0, 14).assign(when=lambda frame: frame["when"].dt.strftime("%Y-%m-%d"))
    started = feed(table).started
    assert (started.time_column, list(started.fields)) == ("when", ["load", "other"])
    assert feed(table.sample(frac=1, random_state=0)).started.time_column is None


def test_a_weekend_that_starts_more_sharply_than_the_profile_can_follow_is_no_drift(feed):
    times, alarms = pd.date_range(START, periods=9000, freq="5min"), 0
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=len(times))
        daily = 20 * np.sin(2 * np.pi * np.arange(len(times)) / 288)
        table = pd.DataFrame({"when": times, "load": daily - 15 * (times.dayofweek >= 5) + noise})
        alarms += feed(table[: 14 * 288]).add(table[14 * 288 :]).drifted
    assert alarms <= 1
