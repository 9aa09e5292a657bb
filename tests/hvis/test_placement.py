import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness

from posterior_skills import StreamingHvis, htsne, place_in_atlas
from posterior_skills.errors import SkillError
from posterior_skills.hvis.atlas import Reservoir, freeze
from posterior_skills.hvis.normaliser import ExactNormaliser, SplineNormaliser, bounds, spline_coefficients
from posterior_skills.hvis.placement import SPLINE_DOUBT, Descent
from posterior_skills.hvis.settings import AFFINITIES, Settings


def kl(rows, points, atlas, alpha=1.0):
    kernel = (1 + cdist(points, atlas, "sqeuclidean") / alpha) ** (-(alpha + 1) / 2)
    return special.rel_entr(rows, kernel / kernel.sum(axis=1, keepdims=True)).sum(axis=1)


@pytest.mark.parametrize(("alpha", "dimensions"), [(1, 2), (0.5, 2), (1, 3), (4, 1)])
def test_a_row_made_by_a_point_gives_that_point_back(alpha, dimensions):
    rng = np.random.default_rng(0)
    atlas, points = rng.uniform(-5, 5, (80, dimensions)), rng.uniform(-4, 4, (40, dimensions))
    kernel = (1 + cdist(points, atlas, "sqeuclidean") / alpha) ** (-(alpha + 1) / 2)
    rows = kernel / kernel.sum(axis=1, keepdims=True)
    assert place_in_atlas(rows, atlas, alpha=alpha) == pytest.approx(points, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"eta": 1.0, "max_its": 30}, {"eta": 14.0, "max_its": 30}, {"max_its": 1}]
)
def test_no_point_ends_above_its_starting_kl(atlas, options):
    rows = np.random.default_rng(0).dirichlet(np.full(300, 0.02), 100)
    rows[0] = 1 / 300
    placed = place_in_atlas(rows, atlas, **options)
    assert (kl(rows, placed, atlas) <= kl(rows, rows @ atlas, atlas) + 1e-12).all()
    assert np.abs(placed).max() < 1.2 * np.abs(atlas).max()
    assert np.array_equal(place_in_atlas(rows[3:4], atlas, **options)[0], placed[3])


def test_zero_steps_give_the_barycentre_and_no_rows_give_no_points(atlas):
    rows = np.random.default_rng(0).dirichlet(np.ones(300), 3)
    assert place_in_atlas(rows, atlas, max_its=0) == pytest.approx(rows @ atlas)
    assert place_in_atlas(rows[:0], atlas).shape == (0, 2)


def test_the_spline_lands_points_where_the_exact_sum_does(model, draw, atlas):
    frozen = freeze(Reservoir(model, draw(300, 101), Settings()), atlas)
    placed, found = frozen.place(draw(400, 1), Descent())
    rows = np.zeros((400, 300))
    np.put_along_axis(rows, found.neighbours, found.shares, axis=1)
    assert frozen.spline is not None
    assert (kl(rows, placed, atlas) <= kl(rows, rows @ atlas, atlas) + 1e-12).all()
    assert (kl(rows, placed, atlas) - kl(rows, place_in_atlas(rows, atlas), atlas)).mean() < 1e-3


@pytest.mark.parametrize("alpha", [0.3, 1, 3])
def test_the_splines_error_is_within_its_allowance(alpha):
    rng = np.random.default_rng(0)
    atlas = rng.uniform(-15, 15, (20, 2))
    low, high = bounds(atlas)
    points = rng.uniform(low, high, (2, 20_000))
    spline = SplineNormaliser(low, alpha, spline_coefficients(atlas, alpha))
    assert np.abs(spline.value(points) - ExactNormaliser(atlas, alpha).value(points)).max() < SPLINE_DOUBT / 2


@pytest.mark.parametrize("affinity", AFFINITIES)
def test_a_record_lands_alike_alone_batched_shuffled_or_beside_an_outlier(affinity, mixed):
    stream, batch = StreamingHvis(None, mixed(150, 0), affinity=affinity, max_its=100), mixed(60, 1)
    batch["size"][[5, 6]], batch["colour"][[7, 8]] = (np.nan, 1e6), ("", "pink")
    before, together = stream.atlas.tobytes(), stream.add(batch)
    order = np.random.default_rng(0).permutation(60)
    assert stream.add({name: cells[order] for name, cells in batch.items()}) == pytest.approx(
        together[order], abs=1e-7
    )
    for row in range(10):
        assert stream.add({name: cells[[row]] for name, cells in batch.items()})[0] == pytest.approx(
            together[row], abs=1e-7
        )
    assert stream.atlas.tobytes() == before


def test_structure_inside_far_components_shows_and_its_absence_is_reported(make_stream, draw):
    stream, records = make_stream(), draw(200, 1)
    placed = stream.add_scored(records)
    mapped, true = (
        np.argsort(gaps)[:, :10]
        for gaps in (cdist(placed.coordinates, stream.atlas), cdist(records, draw(300, 101)))
    )
    assert (mapped[:, :, None] == true[:, None]).any(axis=2).mean() > 0.55
    assert not placed.tied.any()
    apart = draw(200, 3, component=0) + 20 * (np.arange(200) % 2)[:, None]
    assert StreamingHvis(None, apart, within_weight=0, max_its=10).add_scored(apart).tied.all()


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


@pytest.mark.parametrize("options", [{}, {"alpha": 0.6}, {"emb_dim": 3}, {"perplexity": None}])
def test_htsne_keeps_neighbours_and_repeats(draw, model, options):
    records = draw(280, 0)
    points = htsne(records, model, **options)
    assert trustworthiness(records, points) > 0.97
    assert np.array_equal(*(htsne(records, model, max_its=10, **options) for _ in range(2)))


def test_extend_moves_nothing_and_refresh_reports_how_far_it_moved(make_stream, draw, atlas):
    stream, more = make_stream(), draw(20, 1)
    stream.extend_landmarks(more)
    stream.extend_landmarks(draw(1, 2), [[1.0, 2.0]])
    assert np.array_equal(stream.atlas, np.vstack([atlas, make_stream().add(more), [[1, 2]]]))
    assert stream.n_seen == 0
    old, report = stream.atlas, stream.refresh()
    assert report["alignment_residual_rms"] == pytest.approx(
        np.sqrt(((stream.atlas - old) ** 2).sum(axis=1).mean())
    )
    calm = make_stream().refresh()
    assert calm["alignment_residual_rms"] < 0.15 * calm["atlas_spread"]
    scrambled = make_stream(atlas=np.random.default_rng(0).permutation(atlas)).refresh()
    assert scrambled["alignment_residual_rms"] > 0.5 * scrambled["atlas_spread"]


@pytest.mark.parametrize(
    "options",
    [
        {"affinity": "cosine"},
        {"alpha": 0},
        {"field_weights": [1]},
        {"field_weights": {"no": 1}},
        {"atlas": [[0, 0]]},
        {"field_weights": [1, 1, 1, -1]},
        {"perplexity": 0.5},
        {"typo": 1},
    ],
)
def test_a_bad_option_is_refused(make_stream, options):
    with pytest.raises(SkillError):
        make_stream(**options)


def test_a_refused_batch_changes_nothing(make_stream):
    stream = make_stream()
    for batch in ([[1, 2, 3]], [[1, 2, 3, "four"]], {"x0": [1]}):
        with pytest.raises(SkillError):
            stream.add(batch)
    assert stream.add([]).shape == (0, 2)
    assert (stream.n_seen, stream.drift_score()) == (0, 0)
