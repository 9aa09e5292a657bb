import numpy as np
import pytest

from posterior_skills.hvis.atlas.figure import PlottedArrivals, atlas_figure
from posterior_skills.hvis.atlas.novel_groups import novel_groups

ATLAS = np.random.default_rng(0).uniform(-10, 10, size=(200, 2))


def draw_atlas(points, novel):
    return atlas_figure(ATLAS, PlottedArrivals(points, novel, np.full(len(novel), "0"), "component"), "").axes


def test_novel_records_on_one_point_are_counted_and_chance_ones_are_not():
    points = np.vstack([np.random.default_rng(1).uniform(-10, 0, size=(1800, 2)), np.full((200, 2), 8.0)])
    novel = (np.arange(2000) % 100 == 0) | (np.arange(2000) >= 1800)
    axes, strip = draw_atlas(points, novel)
    assert [(text.get_text(), *text.xy) for text in axes.texts] == [("200", 8, 8)]
    rings, discs = axes.collections[-2:]
    assert discs.get_sizes().min() > 20 * rings.get_sizes().max()
    assert strip.patches[0].get_data().values[-8:] == pytest.approx(100)


def test_many_novel_records_make_few_groups_that_hold_them_all():
    points = np.random.default_rng(1).uniform(-10, 10, size=(20_000, 2))
    groups = novel_groups(points, np.arange(20_000) % 2 == 0, radius=2.0)
    assert len(groups) < 100
    assert sum(group.size for group in groups) == 10_000
    assert groups[0].share == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("count", [0, 3])
def test_no_novel_record_draws_no_circle(count):
    axes, _ = draw_atlas(ATLAS[:count], np.zeros(count, bool))
    assert not len(axes.collections[-1].get_offsets())
