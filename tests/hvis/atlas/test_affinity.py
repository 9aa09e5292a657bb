import numpy as np
import pytest
from scipy import special, stats

from posterior_skills import fit_mixture
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.atlas.perplexity import calibrate
from posterior_skills.hvis.atlas.settings import AtlasSettings


@pytest.fixture(scope="module")
def close_case():
    rng = np.random.default_rng(0)
    records = rng.normal(size=(600, 3)) + rng.normal(scale=2, size=(3, 3))[rng.integers(3, size=600)]
    return fit_mixture(records, components=3), records


def defined(name, model, query, landmarks, cap, weights):
    """One row, straight from the definitions."""
    means, variances = model.moments
    points = np.vstack([query, landmarks])
    evidence = stats.norm(means, np.sqrt(variances)).logpdf(points[:, None])
    joint = special.softmax(evidence.sum(axis=2) + np.log(model.weights), axis=1)
    if name == "fisher":
        moments = [(np.ones_like(points[:, None]), np.ones_like(means))] * 2
        moments += [(points[:, None], means), (points[:, None] ** 2, variances + means**2)]
        parts = [joint[:, :, None] * seen - model.weights[:, None] * mean for seen, mean in moments]
        v = np.hstack([joint - model.weights, *(part.reshape(len(points), -1) for part in parts)])
        v /= np.sqrt((v[1:] ** 2).mean(axis=0) + 1e-8)
        return -0.5 * np.minimum(((v[1:] - v[0]) ** 2).sum(axis=1), 1400)
    likelihood = np.exp(evidence[0].sum(axis=1) - evidence[0].sum(axis=1).max())
    plain = {"coassign": joint[0] * joint[1:], "bhattacharyya": np.sqrt(joint[0] * joint[1:])}
    plain["likelihood"] = likelihood * joint[1:]
    if name in plain:
        return np.log(plain[name].sum(axis=1))
    z = special.softmax(evidence + np.log(model.weights)[:, None], axis=1)
    terms = np.sqrt(z[0] * z[1:])
    if name != "balanced":
        centres = np.average(landmarks[:, None] + 0 * z[1:], axis=0, weights=z[1:])
        spreads = np.average((landmarks[:, None] - centres) ** 2, axis=0, weights=z[1:]) * (1 + 1e-4) + 1e-8
        terms *= np.exp(-np.minimum((landmarks - query)[:, None] ** 2 / spreads, 80) / 8)
    return np.maximum(np.log(terms.sum(axis=1)), -(cap or np.inf)) @ weights


@pytest.mark.parametrize("cap", [0.3, None])
@pytest.mark.parametrize(
    "name", ["balanced", "local", "auto", "coassign", "bhattacharyya", "likelihood", "fisher"]
)
def test_each_affinity_follows_its_definition(close_case, name, cap):
    model, records = close_case
    settings = AtlasSettings(name, evidence_cap=cap, field_weights=[2, 0, 0.5], within_weight=0)
    found = LandmarkSet(model, records[:80], settings).affinity.scores(model.score(records[80:81]))[0]
    assert found == pytest.approx(defined(name, model, records[80], records[:80], cap, [2, 0, 0.5]), abs=1e-9)


def test_the_shortlist_gives_nearly_the_exact_rows(close_case):
    model, records = close_case
    landmarks = LandmarkSet(model, records[:400], AtlasSettings())
    size, dense = landmarks.shortlist_size(10), np.zeros((2, 200, 400))
    for matrix, shortlist in zip(dense, (None, size), strict=True):
        best = landmarks.best_for(model.score(records[400:]), 35, shortlist)
        np.put_along_axis(matrix, best.indices, calibrate(best.scores, 10).probabilities, axis=1)
    assert 0 < size < 100
    assert np.abs(dense[0] - dense[1]).sum(axis=1).mean() / 2 < 0.04


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_rows_have_the_perplexity_at_any_scale(scale):
    rows, tied = calibrate(-scale * np.random.default_rng(0).exponential(size=(200, 50)) ** 3, 12.5)
    assert np.exp(special.entr(rows).sum(axis=1)) == pytest.approx(12.5, rel=2e-5)
    assert not tied.any()


def test_ties_are_uniform_and_reported():
    rows, tied = calibrate(np.array([[0.0, 0, 0, 0, -1]]), 2)
    assert rows.tolist() == [[0.25] * 4 + [0]]
    assert tied.all()


def test_a_zero_weight_takes_a_field_off_the_map(make_stream, draw):
    stream, records = make_stream(field_weights={"x3": 0}), draw(30, 1)
    assert stream.add(records) == pytest.approx(stream.add(records + np.array([0, 0, 0, 1.5])), abs=1e-6)
