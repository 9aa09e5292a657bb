"""Nested runs that come as tables or arrays, and CosmoSIS's importance sampler."""

import anesthetic
import dynesty
import numpy as np
import pytest

from posterior_skills import SkillError, load_posterior


@pytest.fixture(scope="module")
def results():
    sampler = dynesty.NestedSampler(
        lambda x: -(x @ x) / 2, lambda u: 10 * u - 5, 2, nlive=50, rstate=np.random.default_rng(0)
    )
    sampler.run_nested(print_progress=False)
    return sampler.results


def test_dynestys_arrays(results, tmp_path):
    wanted, whole = load_posterior(results), results.asdict()
    numeric = {key: value for key, value in whole.items() if np.asarray(value).dtype.kind in "fi"}
    np.savez(tmp_path / "all.npz", **numeric)
    some = {key: whole[key] for key in ("samples", "logwt", "logz")}
    weighted = {"samples": results.samples, "importance_weights": results.importance_weights()}
    for source, log_z in (
        (whole, wanted.log_z),
        (tmp_path / "all.npz", wanted.log_z),
        (some, wanted.log_z),
        (weighted, None),
        (weighted | {"logz": results.logz, "samples_u": results.samples_u}, wanted.log_z),
        ({key: value[:150] for key, value in some.items()}, None),
    ):
        posterior = load_posterior(source)
        assert (posterior.names, posterior.log_z) == (["x0", "x1"], log_z)
    for source in (whole, weighted):
        assert load_posterior(source).std == pytest.approx(wanted.std)


def test_nautiluss_arrays(results):
    posterior = load_posterior({"points": results.samples, "log_w": results.logwt, "log_l": results.logl})
    assert (posterior.names, posterior.std) == (["x0", "x1"], pytest.approx(load_posterior(results).std))


@pytest.mark.parametrize("labels", [None, {"a": r"$\alpha$", "b": "$b$"}])
def test_anesthetics_csv(results, labels, tmp_path):
    frame = anesthetic.NestedSamples(
        results.samples, columns=["a", "b"], logL=results.logl, logL_birth=50, labels=labels
    )
    frame.to_csv(tmp_path / "run.csv")
    posterior, wanted = load_posterior(tmp_path / "run.csv"), load_posterior(frame)
    assert posterior.axes == wanted.axes
    assert posterior.mean == pytest.approx([frame["a"].mean(), frame["b"].mean()])
    assert posterior.log_z == pytest.approx(frame.logZ(), abs=0.02)


def test_ultranests_record_of_the_evidence_is_refused(tmp_path):
    rows = "-9 1 0 100 -8 -9 1.56\n-8 1 -0.01 100 -7 -8 0.86\n"
    (tmp_path / "run.txt").write_text(f"logz logzerr logvol nlive logl logwt insert_order\n{rows}")
    with pytest.raises(SkillError, match="UltraNest"):
        load_posterior(tmp_path / "run.txt")


def importance_run(points, path, width=1.0, prior=None):
    """The old likelihood is a normal about 0, and the new one about 0.2."""
    prior = np.full(len(points), -3.0) if prior is None else prior
    old, new = (prior - ((points - centre) / width) ** 2 / 2 for centre in (0, 0.2))
    header = "p--a\tprior\told_post\tlog_weight\tprior\tpost\nsampler=importance\nn_varied=1"
    rows = np.column_stack([points, prior, old, new - old, prior, new])
    np.savetxt(path / "imp.txt", rows, delimiter="\t", header=header, comments="#")
    return load_posterior(path / "imp.txt")


@pytest.mark.parametrize("seed", range(20))
def test_importance_sampling_keeps_the_weights_of_the_original_run(seed, tmp_path):
    rng = np.random.default_rng(seed)
    draws = rng.normal(size=3000)
    for points, sampling in (
        (rng.uniform(-5, 5, 3000), "prior"),
        (np.linspace(-6, 6, 100), "grid"),
        (np.repeat(draws, rng.geometric(0.5, 3000)), "mcmc"),
        (draws, "mcmc"),
    ):
        posterior = importance_run(points, tmp_path)
        assert posterior.sampling == sampling
        assert (posterior.mean[0], posterior.std[0]) == pytest.approx((0.2, 1), abs=0.15)
        assert "unknown_sampler" not in [notice.code for notice in posterior.warnings]
    assert importance_run(rng.uniform(-1, 1, 3000), tmp_path).sampling == "prior"
    unclear = importance_run(draws, tmp_path, prior=-(draws**2) / 2)
    assert "unknown_sampler" in [notice.code for notice in unclear.warnings]


def test_cosmosis_says_which_columns_were_sampled(tmp_path):
    rows = np.column_stack([np.random.default_rng(0).normal(size=1000), np.full(1000, 0.5)])
    for count, trust in ((1, ["ok"]), (2, ["doubtful", "unreliable"])):
        header = f"p--a\tp--b\nsampler=metropolis\nn_varied={count}"
        np.savetxt(tmp_path / "c.txt", rows, delimiter="\t", header=header, comments="#")
        assert load_posterior(tmp_path / "c.txt").trust in trust


def test_anesthetics_resampled_csv_has_equal_weights(results, tmp_path):
    frame = anesthetic.NestedSamples(results.samples, columns=["a", "b"], logL=results.logl, logL_birth=50)
    points = frame.posterior_points()
    points.to_csv(tmp_path / "points.csv")
    assert load_posterior(tmp_path / "points.csv").mean == pytest.approx(points[["a", "b"]].mean().tolist())
    frame.drop_weights().to_csv(tmp_path / "unweighted.csv")
    with pytest.raises(SkillError, match="cannot be weighted"):
        load_posterior(tmp_path / "unweighted.csv")


def test_named_log_weights_keep_one_scale_over_the_files_of_a_run(tmp_path):
    draws = np.random.default_rng(0).standard_normal((2, 200))
    paths = [tmp_path / f"output_{number}.csv" for number in (1, 2)]
    header = "# stan_version_major = 2\nlp__,x,log_weight"
    for path, x in zip(paths, draws, strict=True):
        np.savetxt(path, np.c_[-(x**2) / 2, x, 2 * x], delimiter=",", header=header, comments="")
    posterior = load_posterior(paths, weights="log_weight")
    assert posterior.mean[0] == pytest.approx(np.average(draws, weights=np.exp(2 * draws)))


def test_a_prior_volume_is_known_by_shrinking(results):
    run = {"a": results.samples[:, 0], "weight": results.importance_weights(), "logvol": results.logvol}
    order = np.random.default_rng(0).permutation(len(results.logl))
    shuffled = {name: column[order] for name, column in (run | {"logl": results.logl}).items()}
    for source in (run, shuffled):
        posterior = load_posterior(source)
        assert (posterior.names, posterior.sampling) == (["a"], "nested")
