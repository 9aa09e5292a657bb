import numpy as np
import pytest

from posterior_skills import StreamingHvis


def test_gross_outliers_are_novel_and_one_percent_of_the_rest(make_stream, draw):
    stream, outliers = make_stream(), draw(200, 2)
    outliers[:100] += 8
    outliers[100:, 0] = np.resize([9999, -1e300, np.inf], 100)
    placed = stream.add_scored(outliers)
    assert placed.novel.all()
    assert np.isfinite(placed.coordinates).all()
    chance = stream.add_scored(draw(4000, 3)).p_value
    assert (chance <= 0.01).mean() == pytest.approx(0.01, abs=0.008)
    assert (chance <= 0.5).mean() == pytest.approx(0.5, abs=0.05)


def test_a_gap_is_not_novel_whatever_the_unit(draw):
    unit = np.array([1, 1e-9, 1, 1e9])
    stream, records = StreamingHvis(None, draw(300, 0) * unit, max_its=50), draw(300, 1) * unit
    records[:100, 1] = records[100:200, 3] = records[200] = np.nan
    placed = stream.add_scored(records)
    assert placed.novel.mean() < 0.04
    assert np.isfinite(placed.coordinates).all()
