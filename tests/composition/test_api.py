"""`adapt_posterior` and `join_posteriors`: what they take, and what a result keeps of its inputs."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from posterior_skills import (
    AxisSpec,
    PosteriorSchema,
    SamplePosterior,
    SchematizedPosterior,
    SkillError,
    adapt_posterior,
    join_independent,
    join_posteriors,
    load_posterior,
    save_posterior,
    summarize_results,
)
from posterior_skills.contract.comparison import Tolerance, document_difference
from posterior_skills.posterior.origin import DOCUMENT_ORIGIN, Origin, Sampling

ONSET = {"kind": "gaussian", "axes": [{"name": "onset", "unit": "s"}], "mean": [7], "cov": [[4]]}
LOG_A = [{"name": "b"}, {"name": "a", "space": "log"}]


def run(rng, sampling=Sampling.MCMC, **fields):
    """Draws as a sampler's files would give them, with a density whose integral is exp(3)."""
    samples = np.c_[rng.lognormal(0, 0.3, 2000), rng.normal(size=2000)]
    logpost = stats.lognorm(0.3).logpdf(samples[:, 0]) + stats.norm.logpdf(samples[:, 1]) + 3
    origin = Origin(format="table", normalised=True, log_z=3.0, log_z_error=0.1)
    axes = (AxisSpec("a"), AxisSpec("b"))
    raw = SamplePosterior(
        axes, samples, logpost=logpost, sampling=sampling, loglike=logpost - 1, origin=origin
    )
    return load_posterior(replace(raw, **fields), burn_in=100 if sampling is Sampling.MCMC else "auto")


def test_every_form_of_a_schema_means_the_same(document, rng):
    draws, specs = run(rng), [AxisSpec("b"), AxisSpec("a", space="log")]
    Path("target.json").write_text(json.dumps({"axes": LOG_A}))
    forms = [PosteriorSchema(specs), specs, iter(specs), ["b", specs[1]], LOG_A, {"axes": LOG_A}]
    for form in [*forms, json.dumps(LOG_A), "target.json", Path("target.json")]:
        adapted = adapt_posterior(draws, to=form)
        assert adapted.axes == tuple(specs)
        assert np.array_equal(adapted.samples, np.c_[draws.samples[:, 1], np.log(draws.samples[:, 0])])
    for form in (PosteriorSchema(specs), LOG_A, "target.json"):
        declared = adapt_posterior(draws, source=form)
        assert declared.axes == tuple(specs[::-1])
        assert np.array_equal(declared.samples, draws.samples)


def test_a_bare_name_keeps_its_unit():
    bounded = ONSET | {"axes": [{"name": "onset", "unit": "s", "bounds": [5, None]}]}
    adapted = adapt_posterior(bounded, to="onset")
    assert (adapted.axes, adapted.axes[0].bounds, adapted.warnings) == (
        (AxisSpec("onset", "s"),),
        (5, np.inf),
        (),
    )


def test_the_functions_and_the_commands_agree(cli, rng):
    np.savetxt("chain.csv", rng.uniform(1, 2, (900, 2)), delimiter=",", header="a,b", comments="")
    flags = ("--burn-in", 600, "--format", "table", "--out", "adapted")
    replies = {
        "adapted": cli("adapt", "chain.csv", "--to", LOG_A, *flags),
        "joined": cli("join", "adapted", ONSET, "--seed", 3, "--parameters", "onset,a", "--out", "joined"),
    }
    adapted = adapt_posterior("chain.csv", LOG_A, burn_in=600, format="table")
    joined = join_posteriors(adapted, ONSET, seed=3, parameters=["onset", "a"])
    for (folder, reply), result in zip(replies.items(), (adapted, joined), strict=True):
        assert len(result.samples) == 300
        assert np.allclose(load_posterior(folder).samples, result.samples)
        assert reply.envelope["warnings"] == [warning._asdict() for warning in result.warnings] != []
    assert not cli("adapt", "chain.csv", "--to", LOG_A, "--format", "emcee").envelope["ok"]
    assert [axis["name"] for axis in cli("adapt", "chain.csv", "--to", ["a"]).result["axes"]] == ["a"]


@pytest.mark.parametrize("order", "CF")
def test_a_caller_s_draws_never_change(rng, order):
    array = np.array(rng.uniform(1, 2, (500, 2)), order=order)
    before, axes = array.copy(), [{"name": "a"}, {"name": "b"}]
    inline = {"kind": "samples", "axes": axes, "samples": array}
    loaded = load_posterior(inline)
    for given in (array, inline, loaded, {"a": array[:, 0], "b": array[:, 1]}):
        assert not np.shares_memory(adapt_posterior(given, LOG_A).samples, array)
        assert not np.shares_memory(join_posteriors(given).samples, array)
        assert np.array_equal(array, before)
    assert np.array_equal(loaded.samples, before)


def test_a_change_of_coordinates_keeps_the_evidence(rng):
    draws = run(rng)
    adapted = adapt_posterior(draws, LOG_A)
    assert (draws.cut is not None, adapted.cut, adapted.log_z, adapted.origin.normalised) == (
        True,
        None,
        3,
        True,
    )
    assert np.allclose(adapted.logpost, stats.norm(0, [1, 0.3]).logpdf(adapted.samples).sum(axis=1) + 3)
    assert np.array_equal(adapted.loglike, draws.loglike)


@pytest.mark.parametrize("sampling", [Sampling.MCMC, Sampling.PRIOR, Sampling.NESTED])
@pytest.mark.parametrize(
    "operation",
    [
        lambda draws: adapt_posterior(draws, parameters="a"),
        lambda draws: join_posteriors(draws),
        lambda draws: join_posteriors(draws, ONSET),
        lambda draws: join_posteriors(draws, ONSET, parameters=["onset", "a"]),
        lambda draws: join_posteriors(draws, ONSET, sample_count=500),
    ],
)
def test_any_other_result_is_what_saving_and_loading_would_give(rng, tmp_path, operation, sampling):
    result = operation(run(rng, sampling))
    save_posterior(result, tmp_path / "result.json")
    loaded = load_posterior(tmp_path / "result.json")
    assert (result.cut, result.loglike, result.origin) == (None, None, DOCUMENT_ORIGIN)
    assert result.sampling.is_markov == (result.chain is not None)
    assert (result.sampling, result.warnings) == (loaded.sampling, loaded.warnings)
    assert result.effective_size() == pytest.approx(loaded.effective_size())
    for field in ("samples", "logpost", "chain"):
        np.testing.assert_equal(getattr(result, field), getattr(loaded, field))
    assert np.allclose([result.mean, result.std], [loaded.mean, loaded.std], rtol=1e-12)


def test_no_evidence_is_claimed_where_it_needed_the_whole_run(rng):
    samples = rng.uniform(1, 2, (2000, 2))
    samples[500, 1] = np.nan
    table = {"a": samples[:, 0], "b": samples[:, 1], "post": -samples[:, 0]}
    with_gap = load_posterior(table)
    with_gap = replace(with_gap, origin=replace(with_gap.origin, normalised=True))
    assert not adapt_posterior(with_gap, LOG_A).origin.normalised
    assert "missing_values" in [each.code for each in adapt_posterior(with_gap, LOG_A).warnings]
    assert "missing_values" not in [each.code for each in adapt_posterior(with_gap, "a").warnings]
    for lightest, is_normalised in ((0.0, False), (0.1, True)):
        grid = run(rng, Sampling.GRID, weights=np.r_[lightest, np.ones(1999)])
        assert adapt_posterior(grid, LOG_A).origin.normalised == is_normalised


def test_the_gaussian_class_and_the_loader_take_each_other_s_posteriors(document):
    rate = SchematizedPosterior([1.0], [[0.25]], PosteriorSchema([AxisSpec("rate")]))
    rate.mean += 1
    loaded = load_posterior(rate)
    rate.mean += 1
    assert (loaded.mean, join_posteriors(rate, ONSET).mean.tolist()) == (2, [3, 7])
    save_posterior(load_posterior(ONSET), "onset/posterior.json")
    assert SchematizedPosterior.load("onset").schema.names == ["onset"]
    for block in (ONSET, "onset", load_posterior(ONSET)):
        assert join_independent(rate, block).mean.tolist() == [3, 7]
    with pytest.raises(ValueError, match="join_posteriors"):
        join_independent(rate, document("draws.json", ["a"], [1, 2]))
    with pytest.raises(ValueError, match="holds draws"):
        SchematizedPosterior.load("draws.json")


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (join_posteriors, "no_blocks"),
        (lambda: join_posteriors(ONSET, sample_count=0), "invalid_request"),
        (lambda: join_posteriors(ONSET, parameters=3), "invalid_request"),
        (lambda: adapt_posterior(ONSET, "onset", convert_units="yes"), "invalid_request"),
        (lambda: adapt_posterior(ONSET, "onset", format="table"), "invalid_option"),
        (lambda: adapt_posterior(ONSET, "onset", burn_in=5), "burn_in_not_applicable"),
        (lambda: adapt_posterior(ONSET, [{"name": "onset", "units": "s"}]), "invalid_document"),
        (lambda: join_independent(ONSET).samples(0, np.random.default_rng(0)), "invalid_count"),
        (lambda: join_independent(ONSET).credible_interval(90), "invalid_level"),
    ],
)
def test_a_bad_argument_is_refused(call, code):
    with pytest.raises(SkillError) as refusal:
        call()
    assert refusal.value.code == code


@pytest.mark.parametrize("sampling", [Sampling.MCMC, Sampling.PRIOR])
def test_a_summary_is_the_same_in_memory_as_after_saving(rng, tmp_path, sampling):
    adapted = adapt_posterior(run(rng, sampling), LOG_A)
    save_posterior(adapted, tmp_path / "result.json")
    summaries = []
    for given in (adapted, load_posterior(tmp_path / "result.json")):
        assert given.log_z == 3
        summarize_results(given).write_json(tmp_path / "summary.json")
        summaries.append(json.loads((tmp_path / "summary.json").read_text()))
    assert document_difference(*summaries, Tolerance()) is None
