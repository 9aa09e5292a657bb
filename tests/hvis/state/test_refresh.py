import numpy as np
import pytest

from posterior_skills import StreamingHvis, fit_mixture, mixture_to_json

SHIFT = np.array([0, 0, 1.0, 0])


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


@pytest.mark.parametrize("same_model", [False, True])
def test_a_refresh_that_changes_no_model_keeps_the_alarm(make_stream, draw, model, same_model):
    stream, moved = make_stream(max_its=20), draw(250, 1) + 5 * SHIFT
    stream.add(moved)
    # The batch's mean and the model's mean and variance give the score an error of 0.6.
    assert stream.drift_score() == pytest.approx(12.5, abs=2.4)
    stream.extend_landmarks(moved)
    assert stream.refresh(model if same_model else None)["reference"] == "unchanged"
    assert (stream.drifted, stream.drift_score()) == (True, 0)


def test_drift_that_the_model_has_learned_is_the_new_ordinary(make_stream, draw):
    stream = make_stream(estimator=True, max_its=20)
    stream.add(draw(1000, 1) + 3 * SHIFT)
    assert stream.refresh()["reference"] == "recent_arrivals"
    stream.add(draw(1000, 2) + 3 * SHIFT)
    assert not stream.drifted
    stream.add(draw(200, 3))
    assert stream.drifted


def test_a_learned_mean_is_not_forgotten_at_the_next_refresh():
    rng = np.random.default_rng(0)
    parts = [rng.normal(8, 1, (200, 1)), rng.normal(11, 1, (5000, 1)), rng.normal(11, 1, (10, 1))]
    model = {"weights": [1], "fields": [{"kind": "numeric", "name": "a", "means": [8], "variances": [1]}]}
    stream = StreamingHvis(model, parts[0], estimator=True, max_its=20)
    for seen in (2, 3):
        stream.add(parts[seen - 1])
        stream.extend_landmarks(parts[seen - 1][:5])
        report = stream.refresh()
        assert (report["model_updated"], report["n_stream_obs_consumed"]) == (
            "stream_em",
            len(parts[seen - 1]),
        )
        assert stream.mix_model.moments[0].item() == pytest.approx(np.vstack(parts[:seen]).mean(), abs=1e-9)
    assert stream.refresh()["model_updated"] is None


def test_a_new_category_is_learned_and_a_sentinel_is_not(mixed):
    stream = StreamingHvis(None, mixed(300, 0), estimator=True, max_its=50)
    batch = mixed(200, 1) | {"colour": np.full(200, "pink")}
    batch["size"][0] = 9999
    assert stream.add_scored(batch).novel.all()
    stream.refresh()
    assert "pink" in mixture_to_json(stream.mix_model)["fields"][2]["levels"]
    assert stream.mix_model.moments[1][:, 0].max() < 2
    assert stream.add_scored(mixed(200, 2) | {"colour": np.full(200, "pink")}).novel.mean() < 0.06


def test_an_explicit_model_discards_pending_statistics(make_stream, draw):
    stream, other = make_stream(estimator=True, max_its=20), fit_mixture(draw(300, 5), components=4)
    stream.add(draw(100, 6))
    report = stream.refresh(other)
    assert (report["model_updated"], report["n_stream_obs_consumed"]) == ("explicit", 0)
    assert stream.refresh()["model_updated"] is None
    assert np.array_equal(stream.mix_model.weights, other.weights)


def test_a_small_reference_is_topped_up_from_calm_arrivals(make_stream, draw):
    stream = make_stream(reference_data=draw(60, 3), estimator=True, max_its=20)
    stream.add(draw(150, 4))
    assert stream.refresh()["reference"] == "rescored"
    # With 60 records, p-values would be multiples of 1/61.
    assert len(np.unique(stream.add_scored(draw(1000, 6)).p_value)) > 150


def test_a_supplied_model_may_reorder_the_columns_and_their_categories(mixed):
    stream = StreamingHvis(None, mixed(300, 0), max_its=20)
    before = stream.add_scored(mixed(100, 1)).log_density
    document = mixture_to_json(stream.mix_model)
    colour = document["fields"][2]
    colour["levels"].reverse()
    colour["probabilities"] = [row[::-1] for row in colour["probabilities"]]
    document["fields"].reverse()
    stream.refresh(document)
    placed = stream.add_scored(mixed(100, 1))
    assert placed.log_density == pytest.approx(before)
    assert placed.novel.mean() < 0.1
