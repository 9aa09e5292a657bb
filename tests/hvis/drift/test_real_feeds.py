"""Labelled feeds of a pump, a chemical plant and web services."""

import json
import os
from pathlib import Path

import pytest

FEEDS = Path(os.environ.get("POSTERIOR_SKILLS_DATA", "absent"), "feeds")

pytestmark = pytest.mark.skipif(not FEEDS.is_dir(), reason="POSTERIOR_SKILLS_DATA has no feeds.")


def test_few_healthy_feeds_alarm_and_most_faults_are_caught(feed):
    false_alarms = caught = 0
    for labelled in json.loads((FEEDS / "index.json").read_text(encoding="utf-8")):
        seen = (
            feed(FEEDS / labelled["reference"], components=None)
            .add(FEEDS / labelled["stream"])
            .first_alarm_at
        )
        if seen is not None:
            is_false = labelled["fault_start"] is None or seen <= labelled["fault_start"]
            false_alarms += is_false
            caught += not is_false and seen <= labelled["fault_end"] + 25
    assert false_alarms <= 5
    assert caught >= 26


def test_the_cooling_water_fault_names_its_valve_alone(feed):
    added = feed(FEEDS / "tep/reference.csv.gz").add(FEEDS / "tep/d04.stream.csv.gz")
    assert (added.drifted_fields, added.findings[0].direction) == (["XMV10"], "up")
    assert added.findings[0].began_at == pytest.approx(160, abs=5)
