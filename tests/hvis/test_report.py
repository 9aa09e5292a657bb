"""Each warning is given when it should be, and not on a stream just short of that."""

import numpy as np
import pytest

from posterior_skills import add_to_stream, init_stream, refresh_stream, stream_status

SHIFT = np.array([0, 0, 3.0, 0])


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.fixture
def start(tmp_path, draw, model, atlas):
    def call(**options):
        defaults = {"model": model, "atlas": atlas, "reference": draw(1000, 102), "max_its": 100}
        return init_stream(draw(300, 101), tmp_path, **defaults | options)

    return call


@pytest.mark.parametrize("threshold", [None, 2.0])
def test_drifted(start, tmp_path, draw, threshold):
    start(drift_threshold_nats=threshold)
    calm, doubts = add_to_stream(draw(100, 1), tmp_path), {"uncalibrated_threshold"} if threshold else set()
    assert calm.alarm_trust == ("doubtful" if threshold else "ok")
    assert (calm.drifted, calm.drift_ongoing, calm.first_alarm_at, codes(calm)) == (
        False,
        False,
        None,
        doubts,
    )
    for moved in add_to_stream(draw(250, 2) + SHIFT, tmp_path), stream_status(tmp_path):
        assert (moved.drifted, moved.drift_ongoing, moved.drifted_fields) == (True, True, ["x2"])
        assert (moved.first_alarm_at, codes(moved)) == (125, {"drifted"} | doubts)


def test_too_early(start, tmp_path, draw):
    assert codes(start()) == set()
    assert codes(add_to_stream(draw(24, 1), tmp_path)) == {"too_early"}
    assert codes(add_to_stream(draw(1, 2), tmp_path)) == set()


@pytest.mark.parametrize(("size", "expected"), [(199, {"small_reference"}), (200, set())])
def test_small_reference(start, draw, size, expected):
    assert codes(start(reference=draw(size, 1))) == expected


@pytest.mark.parametrize("within_weight", [0, 8])
def test_tied_records(tmp_path, draw, within_weight):
    apart = draw(200, 3, component=0) + 20 * (np.arange(200) % 2)[:, None]
    init_stream(apart, tmp_path, within_weight=within_weight, max_its=10)
    assert ("tied_records" in codes(add_to_stream(apart, tmp_path))) == (within_weight == 0)


@pytest.mark.parametrize("scrambled", [False, True])
def test_geometry_changed(start, tmp_path, atlas, scrambled):
    start(atlas=np.random.default_rng(0).permutation(atlas) if scrambled else atlas)
    assert ("geometry_changed" in codes(refresh_stream(tmp_path))) == scrambled


@pytest.mark.parametrize("shifted", [False, True])
def test_reference_replaced(start, tmp_path, draw, shifted):
    start(max_its=5)
    add_to_stream(draw(300, 1) + shifted * SHIFT, tmp_path)
    assert ("reference_replaced" in codes(refresh_stream(tmp_path))) == shifted


def test_duplicate_batch(start, tmp_path, draw):
    start()
    assert codes(add_to_stream(draw(30, 1), tmp_path, batch_id="a")) == set()
    assert codes(add_to_stream(draw(30, 1), tmp_path, batch_id="a")) == {"duplicate_batch"}


@pytest.mark.parametrize("carry", [None, "id"])
def test_columns_carried(tmp_path, mixed, carry):
    started = init_stream(mixed(50, 0) | {"id": np.arange(50)}, tmp_path, carry=carry, max_its=1)
    assert ("columns_carried" in codes(started)) == (carry is None)


def test_new_categories(tmp_path, mixed):
    init_stream(mixed(200, 0), tmp_path, landmarks=20, max_its=1)
    pink = mixed(1, 1) | {"colour": ["pink"]}
    found = ["new_categories" in codes(add_to_stream(batch, tmp_path)) for batch in (mixed(9, 1), pink, pink)]
    assert found == [False, True, False]
