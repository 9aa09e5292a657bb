"""The functions that work in memory."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from posterior_skills import (
    StreamingHvis,
    fit_mixture,
    htsne,
    load_posterior,
    mixture_to_json,
    place_in_atlas,
)
from posterior_skills.errors import SkillError

NAMES = ["x0", "x1", "x2", "x3"]
MASKED_FORMS = {
    "array": lambda masked: masked,
    "rows": list,
    "columns": lambda masked: dict(zip(NAMES, masked.T, strict=True)),
    "astropy": lambda masked: Table(masked, names=NAMES),
    "pandas": lambda masked: Table(masked, names=NAMES).to_pandas().convert_dtypes(),
}


@pytest.mark.parametrize("form", MASKED_FORMS)
def test_a_masked_cell_is_missing_in_every_entry_point(form, draw, model):
    records = draw(80, 0)
    mask = np.random.default_rng(1).random(records.shape) < 0.1
    masked, gappy = (
        MASKED_FORMS[form](np.ma.array(records + 7 * mask, mask=mask)),
        np.where(mask, np.nan, records),
    )

    def answers(data):
        stream = StreamingHvis(model, data, reference_data=data, max_its=5)
        stream.extend_landmarks(data)
        stream.refresh(reference_data=data)
        chosen = StreamingHvis.from_table(data, landmarks=20, max_its=5)
        return *stream.add_scored(data), htsne(data, max_its=5), fit_mixture(data).moments.means, chosen.atlas

    for found, expected in zip(answers(masked), answers(gappy), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("as_rows", [np.ma.array, list])
def test_a_masked_probability_or_coordinate_is_refused(as_rows):
    rows, atlas = np.ma.array([[0.5, 0.5, 0.0]]), np.ma.array([[0.0, 0], [1, 0], [0.5, 9]])
    assert place_in_atlas(as_rows(rows), as_rows(atlas))[0, 0] == pytest.approx(0.5, abs=0.01)
    for code, arguments in {
        "bad_rows": (np.ma.masked_equal(rows, 0), atlas),
        "bad_coordinates": (rows, np.ma.masked_equal(atlas, 9)),
    }.items():
        with pytest.raises(SkillError, match="missing") as refusal:
            place_in_atlas(*map(as_rows, arguments))
        assert refusal.value.code == code


def test_a_posterior_is_resampled_in_every_entry_point():
    a = np.random.default_rng(0).normal(scale=3, size=1500)
    frame = pd.DataFrame({"a": a, "weight": np.exp(-(a**2) / 2 + a**2 / 18)})
    posterior = load_posterior(frame)
    count = int(posterior.effective_size())
    with pytest.warns(UserWarning, match="posterior_records|resampled_records"):  # noqa: PT031
        model = fit_mixture(posterior, components=1)
        assert mixture_to_json(fit_mixture(frame, components=1, read_as="posterior")) == mixture_to_json(
            model
        )
        stream = StreamingHvis(model, posterior, max_its=1)
        assert (
            len(stream.atlas)
            == len(stream.add(posterior))
            == len(htsne(posterior, model, max_its=1))
            == count
        )
    assert (model.columns.names, model.moments.variances.item()) == (("a",), pytest.approx(1, abs=0.2))
    assert "resampled_records" in [notice.code for notice in stream.warnings]
    plain = fit_mixture(frame, components=1)
    assert (plain.columns.names, plain.warnings[0].code) == (("a", "weight"), "weights_not_applied")


def test_a_bad_verdict_is_raised_as_a_warning():
    few = load_posterior(np.random.default_rng(0).normal(size=(30, 2)))
    with pytest.warns(UserWarning, match="_") as raised:
        fit_mixture(few)
    assert any("verdict is unreliable" in str(warning.message) for warning in raised)


def test_records_may_come_from_a_generator_and_nest_their_vectors(make_stream, draw):
    records = draw(20, 1)
    expected = make_stream().add(records)
    assert np.array_equal(make_stream().add((row[:3], row[3]) for row in records), expected)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"affinity": "cosine"}, "invalid_option"),
        ({"alpha": 0}, "invalid_option"),
        ({"field_weights": [1]}, "invalid_option"),
        ({"field_weights": [1, 1, 1, -1]}, "invalid_option"),
        ({"field_weights": {"no": 1}}, "missing_parameter"),
        ({"atlas": [[0, 0]]}, "bad_coordinates"),
        ({"perplexity": 0.5}, "invalid_option"),
        ({"early_exaggeration": 4}, "invalid_option"),
        ({"read_as": "chain"}, "invalid_option"),
        ({"typo": 1}, "invalid_option"),
    ],
)
def test_a_bad_option_is_refused(make_stream, options, code):
    with pytest.raises(SkillError, match=next(iter(options)).replace("_", ".") + "|weight|'no'") as refusal:
        make_stream(**options)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda records: htsne(records, placement_perplexity=3), "invalid_option"),
        (lambda records: place_in_atlas([[1.0]], [[0.0]], momentum=0.5), "invalid_option"),
        (lambda records: place_in_atlas([[0.5]], [[0.0]]), "bad_rows"),
        (lambda records: htsne(records[:3], fit_mixture(records)), "landmark_count"),
        (lambda records: fit_mixture(records * [1, 1, 1, np.nan]), "empty_column"),
        (lambda records: fit_mixture([]), "too_few_records"),
        (lambda records: htsne(records, 3), "bad_model"),
    ],
)
def test_an_impossible_call_is_refused(draw, call, code):
    with pytest.raises(SkillError) as refusal:
        call(draw(40, 0))
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("batch", "code"),
    [
        ([[1, 2, 3]], "wrong_shape"),
        ([[1, 2, 3, "four"]] * 2, "not_numeric"),
        ({"x0": [1], "x3": [1]}, "missing_column"),
        (dict.fromkeys(NAMES, 1.0), "wrong_shape"),
    ],
)
def test_a_refused_batch_changes_nothing(make_stream, batch, code):
    stream = make_stream()
    with pytest.raises(SkillError) as refusal:
        stream.add(batch)
    assert refusal.value.code == code
    assert stream.add([]).shape == (0, 2)
    assert (stream.n_seen, stream.drift_score()) == (0, 0)
    assert stream.add([[1, 2, 3, 4]]).shape == (1, 2)
