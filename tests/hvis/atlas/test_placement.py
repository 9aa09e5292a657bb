import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness

from posterior_skills import StreamingHvis, htsne, place_in_atlas
from posterior_skills.hvis.atlas.frozen import freeze
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.atlas.normaliser import ExactNormaliser, bounding_box
from posterior_skills.hvis.atlas.perplexity import calibrate
from posterior_skills.hvis.atlas.placement import PlacementOptions
from posterior_skills.hvis.atlas.settings import AFFINITIES, AtlasSettings
from posterior_skills.hvis.atlas.spline import MAX_SPLINE_ERROR, SplineNormaliser, spline_coefficients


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
    frozen, scored = (
        freeze(LandmarkSet(model, draw(300, 101), AtlasSettings()), atlas),
        model.score(draw(400, 1)),
    )
    placed = frozen.place(scored, PlacementOptions()).coordinates
    best, rows = frozen.landmarks.best_for(scored, 35, frozen.shortlist), np.zeros((400, 300))
    np.put_along_axis(rows, best.indices, calibrate(best.scores, 10).probabilities, axis=1)
    assert frozen.spline is not None
    assert (kl(rows, placed, atlas) <= kl(rows, rows @ atlas, atlas) + 1e-12).all()
    assert (kl(rows, placed, atlas) - kl(rows, place_in_atlas(rows, atlas), atlas)).mean() < 1e-3


@pytest.mark.parametrize("alpha", [0.3, 1, 3])
def test_the_splines_error_is_within_its_allowance(alpha):
    rng = np.random.default_rng(0)
    atlas = rng.uniform(-15, 15, (20, 2))
    low, high = bounding_box(atlas)
    points = rng.uniform(low, high, (2, 20_000))
    spline = SplineNormaliser(low, alpha, spline_coefficients(atlas, alpha))
    assert np.abs(spline.value(points) - ExactNormaliser(atlas, alpha).value(points)).max() < MAX_SPLINE_ERROR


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
    assert (mapped[:, :, None] == true[:, None]).any(axis=2).mean() > 0.45  # By chance, 0.1.
    assert not placed.tied.any()
    apart = draw(200, 3, component=0) + 20 * (np.arange(200) % 2)[:, None]
    assert StreamingHvis(None, apart, within_weight=0, max_its=10).add_scored(apart).tied.all()


@pytest.mark.parametrize("options", [{}, {"alpha": 0.6}, {"emb_dim": 3}, {"perplexity": None}])
def test_htsne_keeps_neighbours_and_repeats(draw, model, options):
    records = draw(280, 0)
    points = htsne(records, model, **options)
    assert trustworthiness(records, points) > 0.97
    assert np.array_equal(*(htsne(records, model, max_its=10, **options) for _ in range(2)))
