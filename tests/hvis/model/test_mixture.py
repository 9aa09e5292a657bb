import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

from posterior_skills import StreamingHvis, as_mixture, fit_mixture, mixture_to_json
from posterior_skills.errors import SkillError


def test_components_kinds_and_parameters_are_recovered(mixed):
    found = mixture_to_json(fit_mixture(mixed(3000, 0)))
    size, hits, colour = found["fields"]
    assert [field["kind"] for field in found["fields"]] == ["numeric", "count", "categorical"]
    assert found["weights"] == pytest.approx([0.6, 0.4], abs=0.03)
    assert size["means"] == pytest.approx([0, 8], abs=0.1)
    assert hits["rates"] == pytest.approx([1, 6], abs=0.25)
    assert np.array(colour["probabilities"]) == pytest.approx(
        np.array([[0.9, 0.1, 0], [0, 0.1, 0.9]]), abs=0.03
    )


@pytest.mark.parametrize("count", [1, 4, 12])
def test_the_number_of_components_is_found(count):
    rng = np.random.default_rng(count)
    records = rng.normal(scale=5, size=(count, 8))[rng.integers(count, size=1500)] + rng.normal(
        size=(1500, 8)
    )
    assert len(fit_mixture(records).weights) == count


def test_density_agrees_with_scipy_and_integrates_out_gaps():
    fields = [
        {"kind": "categorical", "name": "c", "levels": ["u", "v"], "probabilities": [[0.2, 0.8], [0.7, 0.3]]},
        {"kind": "count", "name": "n", "rates": [1, 4]},
        {"kind": "numeric", "name": "a", "means": [0, 3], "variances": [1, 4]},
    ]
    model, weights = as_mixture({"weights": [0.25, 0.75], "fields": fields}), np.array([0.25, 0.75])
    normal, count = stats.norm([0, 3], [1, 2]).pdf(1.5), stats.poisson([1, 4]).pmf(2)
    expected = [weights @ (normal * count * [0.8, 0.3]), weights @ count, 1e-6 * weights @ normal]
    records = [{"a": 1.5, "n": 2, "c": "v"}, {"n": 2}, {"a": 1.5, "c": "never seen"}]
    assert model.log_density(records) == pytest.approx(np.log(expected))


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_scikit_learn_mixture_keeps_its_density_and_streams(kind, draw):
    records = draw(300, 0) @ np.triu(np.ones((4, 4)))
    theirs = GaussianMixture(3, covariance_type=kind, random_state=0).fit(records)
    assert as_mixture(theirs).log_density(records) == pytest.approx(theirs.score_samples(records))
    stream = StreamingHvis(theirs, records[:100], estimator=True, max_its=50)
    records[::7, 1] = np.nan
    assert np.isfinite(stream.add(records[100:])).all()
    assert stream.refresh()["n_stream_obs_consumed"] == 200
    assert stream.mix_model.moments[0] == pytest.approx(theirs.means_, abs=0.3)


def test_json_round_trip_is_exact(mixed):
    model = fit_mixture(mixed(300, 0))
    again = as_mixture(json.loads(json.dumps(mixture_to_json(model))))
    assert np.array_equal(again.log_density(mixed(50, 1)), model.log_density(mixed(50, 1)))


def test_every_form_of_records_gives_the_same_density(mixed):
    model, frame = fit_mixture(mixed(300, 0)), pd.DataFrame(mixed(20, 1))
    frame.loc[3, "colour"], frame.loc[4, "size"] = None, np.nan
    forms = frame[["colour", "hits", "size"]], frame.to_dict("records"), list(frame.itertuples(index=False))
    for form in (*forms, frame.convert_dtypes()):
        assert np.array_equal(model.log_density(form), model.log_density(frame))


def test_a_sentinel_and_a_large_offset_do_not_spoil_the_fit(draw):
    records = draw(900, 0) + 1e9
    records[5, 0], records[::20, 1] = -9999, np.inf
    means, variances = fit_mixture(records).moments
    assert len(means) == 3
    assert variances == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"kind": "numeric", "name": "a", "means": [0], "variances": [0]}, "variances of 'a' include 0"),
        ({"kind": "numeric", "name": "a", "means": [0, 1], "variances": [1]}, "shape"),
        ({"kind": "categorical", "name": "a", "levels": ["u"], "probabilities": [[0.5]]}, "sum to 1"),
        (
            {"kind": "vector", "names": ["a", "b"], "means": [[0, 0]], "covariances": [[[1, 2], [2, 1]]]},
            "definite",
        ),
        ({"kind": "gamma", "name": "a"}, "gamma"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(field, cause):
    with pytest.raises(SkillError, match=cause):
        as_mixture({"weights": [1], "fields": [field]})


def test_a_vector_field_integrates_out_gaps_and_learns_through_them():
    rng, cov = np.random.default_rng(0), np.array([[1.0, 0.8], [0.8, 1.0]])
    field = {"kind": "vector", "names": ["a", "b"], "means": [[1e9, 0]], "covariances": [cov]}
    model = as_mixture({"weights": [1], "fields": [field]})
    expected = [stats.multivariate_normal(cov=cov).logpdf([1, 2]), stats.norm.logpdf(2), 0]
    assert model.log_density([[1e9 + 1, 2], [None, 2], [None, None]]) == pytest.approx(expected)
    records = rng.multivariate_normal([1e9, 0], cov, 40_000)
    records[records[:, 1] > 0, 0] = np.nan  # The values that remain have a mean of −0.64.
    refitted = model.from_statistics(model.statistics(records)).blocks[0]
    assert refitted.means[0] - [1e9, 0] == pytest.approx([0, 0], abs=0.03)
    assert refitted.covariances[0] == pytest.approx(cov, abs=0.04)
