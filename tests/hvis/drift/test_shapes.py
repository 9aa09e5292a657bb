"""Faults that are no single step, and feeds whose times change."""

import numpy as np
import pandas as pd
import pytest
from processes import autoregressive

from posterior_skills import acknowledge_stream, refresh_stream

REFERENCE, FAULT = 2000, 2500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sensors(rng, count=3500, memory=0.7, period=144.0):
    """A record every ten minutes, so that the default period is a day."""
    noise = autoregressive(rng, (2, count), memory)
    wave = np.sin(2 * np.pi * np.arange(count) / period)
    times = pd.date_range("2025-03-01", periods=count, freq="10min")
    return pd.DataFrame({"ts": times, "heat": 20 + 5 * wave + 0.5 * noise[0], "flow": 100 + 2 * noise[1]})


def watched(feed, table):
    return feed(table[:REFERENCE]).add(table[REFERENCE:])


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.mark.parametrize(
    ("fault", "measure", "before", "after"),
    [
        (lambda heat: 0 * heat + 24.5, "mean", 20, 24.5),
        (lambda heat: 0 * heat + 20, "sd", 3.57, 0),
        (lambda heat: 20 + (heat - 20) / 5, "sd", 3.57, 0.71),
    ],
    ids=["stuck high", "stuck at its mean", "damped"],
)
def test_a_lasting_change_of_a_cycle_is_one_incident_in_the_fields_units(
    feed, rng, fault, measure, before, after
):
    table = sensors(rng)
    table.loc[FAULT:, "heat"] = fault(table.heat[FAULT:])
    found = watched(feed, table)
    assert [each.ongoing for each in found.incidents] == [True]
    finding = found.findings[0]
    assert (finding.subject, finding.measure) == ("heat", measure)
    assert (finding.before, finding.after) == pytest.approx((before, after), abs=0.4)


def test_a_repaired_shift_under_a_cycle_clears_within_that_cycle(feed, rng):
    table = sensors(rng, FAULT + 400)
    table.loc[FAULT : FAULT + 299, "heat"] += 4
    assert [each.ongoing for each in watched(feed, table).incidents] == [False]


@pytest.mark.parametrize(("first", "second"), [(40, 8), (8, 28), (10, -10)])
def test_a_finding_gives_the_present_level(feed, rng, first, second):
    table = sensors(rng)
    table.loc[FAULT:, "flow"] += np.repeat([first, second], 500)
    finding = watched(feed, table).findings[0]
    assert (finding.measure, finding.after) == ("mean", pytest.approx(100 + second, abs=1.2))


def test_spikes_that_go_on_are_one_incident(feed, rng):
    table = sensors(rng)
    table.loc[(table.index >= FAULT) & (rng.random(len(table)) < 0.15), "flow"] = -999
    assert [each.ongoing for each in watched(feed, table).incidents] == [True]


def test_another_fields_fault_is_not_acknowledged_in_advance(feed, rng):
    table = sensors(rng)
    table.loc[FAULT:, "flow"] += 12
    table.loc[3200:, "heat"] += 5
    stream = feed(table[:REFERENCE])
    stream.add(table[REFERENCE:2800])
    acknowledge_stream(stream.state)
    assert stream.add(table[2800:3200]).incidents[-1].acknowledged
    assert not stream.add(table[3200:]).incidents[-1].acknowledged


@pytest.mark.parametrize(("healthy", "code"), [(30, "change_not_accepted"), (0, "reference_replaced")])
def test_a_refresh_says_whether_it_accepted_the_change(feed, rng, healthy, code):
    table = sensors(rng, 2800 + healthy)
    table.loc[FAULT:2799, "flow"] += 20
    stream = feed(table[:REFERENCE])
    stream.add(table[REFERENCE:])
    assert codes(refresh_stream(stream.state)) & {"change_not_accepted", "reference_replaced"} == {code}


@pytest.mark.parametrize(("stride", "doubts"), [(1, set()), (6, {"spacing_changed"})])
def test_slower_sampling_is_no_drift(feed, rng, stride, doubts):
    table = sensors(rng, REFERENCE + 600 * stride, memory=0.8)
    found = feed(table[:REFERENCE]).add(table[REFERENCE::stride])
    assert (found.drifted, codes(found) & {"spacing_changed"}) == (False, doubts)


def test_missing_rows_keep_the_phase_of_any_cycle(feed, rng):
    table = sensors(rng, 2800, period=37.3)
    assert not watched(feed, table.drop(range(FAULT, FAULT + 15))).drifted


@pytest.mark.parametrize(
    "spellings",
    [
        (
            lambda ts: ts.dt.strftime("%FT%TZ"),
            lambda ts: (ts + pd.Timedelta("9h")).dt.strftime("%FT%T+09:00"),
        ),
        (lambda ts: ts.dt.as_unit("s").astype(int), lambda ts: ts.dt.as_unit("ms").astype(int)),
    ],
    ids=["another zone", "another unit"],
)
def test_the_same_moments_written_otherwise_are_no_drift(feed, rng, spellings):
    table = sensors(rng, 2400)
    reference, batch = (
        part.assign(ts=spell(part.ts))
        for part, spell in zip((table[:REFERENCE], table[REFERENCE:]), spellings, strict=True)
    )
    assert not feed(reference).add(batch).drifted


def test_a_new_category_among_many_names_its_field(feed, rng):
    table = pd.DataFrame(
        {"x": rng.normal(size=3000), "kind": [f"k{code}" for code in rng.integers(0, 200, 3000)]}
    )
    table.loc[(table.index >= FAULT) & (rng.random(3000) < 0.2), "kind"] = "new"
    found = watched(feed, table)
    assert (found.drifted_fields, len(found.incidents)) == (["kind"], 1)


def test_the_score_is_near_zero_when_a_reference_had_one_odd_stretch(feed, rng):
    flow = autoregressive(rng, (2, 1000), 0.9)
    flow[0, 200:230] += np.hanning(30) * 40
    table = pd.DataFrame({"a": flow[0], "b": flow[1]})
    assert abs(feed(table[:700]).add(table[700:]).drift_score) < 2
