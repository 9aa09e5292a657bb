"""Other packages' objects, made by those packages and checked against their own answers."""

import arviz
import dynesty
import emcee
import getdist
import numpy as np
import pandas as pd
import pytest
import xarray
from anesthetic import MCMCSamples, NestedSamples, read_chains

from posterior_skills import SkillError, load_posterior
from posterior_skills.io.sources import holds_posterior

SCHOOLS = ["Choate", "Deerfield", "Hotchkiss"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(posterior):
    return [notice.code for notice in posterior.warnings]


@pytest.fixture
def dataset(rng):
    variables = {
        "mu": (("chain", "draw"), rng.normal(5, 1, (4, 500)), {"units": "kg"}),
        "theta": (("chain", "draw", "school"), rng.normal([1, 2, 3], 1, (4, 500, 3))),
    }
    return xarray.Dataset(variables, {"chain": range(4), "draw": range(500), "school": SCHOOLS})


def inference_data(**groups):
    """ArviZ 1 holds its groups in xarray's DataTree."""
    return arviz.InferenceData(**groups) if arviz.__version__ < "1" else xarray.DataTree.from_dict(groups)


DATASET_FORMS = {
    "Dataset": lambda data: data,
    "InferenceData": lambda data: inference_data(posterior=data),
    "DataTree": lambda data: xarray.DataTree.from_dict({"posterior": data}),
    "node": lambda data: xarray.DataTree.from_dict({"posterior": data})["posterior"],
    "transposed": lambda data: data.transpose("school", "draw", "chain"),
    "stacked": lambda data: data.stack(sample=("chain", "draw")),
    "stacked by draw": lambda data: data.stack(sample=("draw", "chain")),
    "walkers": lambda data: data.rename(chain="walker", draw="step"),
}


@pytest.mark.parametrize("form", DATASET_FORMS)
def test_a_dataset_keeps_its_chains_and_coordinates(dataset, form):
    source = DATASET_FORMS[form](dataset)
    posterior = load_posterior(source)
    assert posterior.names == ["mu", *(f"theta[{school}]" for school in SCHOOLS)]
    assert (posterior.axes[0].unit, posterior.trust, holds_posterior(source)) == ("kg", "ok", True)
    np.testing.assert_array_equal(
        posterior.samples[:, 2], dataset["theta"].sel(school="Deerfield").values.ravel()
    )
    assert posterior.diagnostics.rhat[0] == pytest.approx(float(arviz.rhat(dataset)["mu"]), abs=1e-4)


def test_a_data_array_is_named_by_itself_or_its_coordinates(dataset):
    theta = dataset["theta"]
    assert load_posterior(theta).names[0] == "theta[Choate]"
    assert load_posterior(theta.rename(None)).names == SCHOOLS
    assert load_posterior(xarray.DataArray(theta.values, dims=("chain", "draw", "k"))).names == [
        "x0",
        "x1",
        "x2",
    ]
    assert load_posterior(dataset.sel(chain=2)).samples.shape == (500, 4)


def test_sample_stats_give_divergences_and_weights(dataset, tmp_path):
    weights = np.exp(-dataset["mu"] / 5)
    statistics = xarray.Dataset({"diverging": dataset["mu"] > 7, "log_weight": np.log(weights)})
    data = inference_data(posterior=dataset, sample_stats=statistics)
    data.to_netcdf(tmp_path / "run.nc", engine="h5netcdf")
    for source in (data, tmp_path / "run.nc"):
        posterior = load_posterior(source, parameters="mu")
        assert posterior.mean[0] == pytest.approx(float(dataset["mu"].weighted(weights).mean()))
        assert (posterior.origin.divergences, codes(posterior)) == (
            int((dataset["mu"] > 7).sum()),
            ["divergences"],
        )


def test_a_variable_named_weight_is_a_parameter_until_the_caller_says(dataset):
    dataset["weight"] = np.exp(-dataset["mu"] / 5)
    assert codes(load_posterior(dataset)) == ["column_role"]
    weighted = load_posterior(dataset, weights="weight")
    assert (len(weighted.names), codes(weighted)) == (4, [])
    assert weighted.mean[0] == pytest.approx(float(dataset["mu"].weighted(dataset["weight"]).mean()))


def test_a_dataset_without_draws_is_refused(dataset):
    for source, code in [
        (inference_data(prior=dataset), "no_parameters"),
        (dataset.rename(chain="lat", draw="lon"), "wrong_shape"),
    ]:
        with pytest.raises(SkillError) as raised:
            load_posterior(source)
        assert raised.value.code == code


def test_a_frames_index_gives_chains_and_weights(dataset):
    frame = dataset[["mu"]].to_dataframe()
    assert (load_posterior(frame).names, load_posterior(frame).diagnostics.chains) == (["mu"], 4)
    weighted = pd.DataFrame(
        {"a": [0.0, 4.0]}, pd.MultiIndex.from_arrays([[7, 9], [1, 3]], names=["run", "weights"])
    )
    for source in (weighted, weighted["a"]):
        assert (load_posterior(source).names, load_posterior(source).mean[0]) == (["a"], 3)


@pytest.fixture
def mcsamples(rng):
    chains = [np.column_stack([abs(rng.normal(0, 1, n)), rng.uniform(-3, 3, n)]) for n in (900, 1100)]
    return getdist.MCSamples(
        samples=chains,
        weights=[rng.integers(1, 4, len(chain)).astype(float) for chain in chains],
        loglikes=[chain[:, 0] ** 2 / 2 for chain in chains],
        names=["m", "phi*"],
        labels=[r"m_\nu", r"\phi"],
        ranges={"m": [0, None], "phi": [-3, 3, True]},
    )


def test_getdist_keeps_weights_chains_ranges_and_labels(mcsamples):
    posterior = load_posterior(mcsamples)
    m, phi = posterior.axes
    assert (m.bounds, m.label, m.derived, phi.period, phi.derived) == ((0, np.inf), r"m_\nu", False, 6, True)
    assert (posterior.mean[0], posterior.std[0]) == pytest.approx((mcsamples.mean("m"), mcsamples.std("m")))
    assert np.bincount(posterior.chain).tolist() == [900, 1100]
    np.testing.assert_array_equal(posterior.logpost, -mcsamples.loglikes)


def test_getdist_after_filtering_and_at_a_temperature(mcsamples, rng):
    mcsamples.filter(mcsamples["m"] < 1)
    assert load_posterior(mcsamples).mean[0] == pytest.approx(mcsamples.mean("m"))
    x = rng.normal(0, 2**0.5, (20_000, 1))
    hot = getdist.MCSamples(samples=x, loglikes=x[:, 0] ** 2 / 4, temperature=2)
    assert load_posterior(hot).std[0] == pytest.approx(1, abs=0.03)
    hot.cool()
    assert load_posterior(hot).std[0] == pytest.approx(hot.std(0))


@pytest.fixture(scope="module")
def nested():
    """A unit normal likelihood about (1, -2), in a box of side 20."""
    sampler = dynesty.NestedSampler(
        lambda x: -np.sum((x - [1, -2]) ** 2) / 2 - np.log(2 * np.pi),
        lambda cube: 20 * cube - 10,
        ndim=2,
        nlive=150,
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(dlogz=0.1, print_progress=False)
    return sampler


def test_dynesty_keeps_its_weights_and_evidence(nested):
    results = nested.results
    mean, _ = dynesty.utils.mean_and_cov(results.samples, results.importance_weights())
    for source in (nested, results):
        posterior = load_posterior(source)
        assert posterior.mean == pytest.approx(mean)
        assert (posterior.log_z, posterior.log_z_error) == (results.logz[-1], results.logzerr[-1])
        assert (posterior.sampling, posterior.reading()["burn_in"]["rows"]) == ("nested", 0)


@pytest.fixture
def nested_frame(nested):
    results = nested.results
    labels = {"a": r"$\alpha$", "b": "$b$"}
    return NestedSamples(
        results.samples, columns=["a", "b"], logL=results.logl, logL_birth=150, labels=labels
    )


def test_anesthetic_keeps_its_weights_labels_and_evidence(nested_frame):
    posterior = load_posterior(nested_frame)
    assert (posterior.names, posterior.axes[0].label, posterior.sampling) == (["a", "b"], r"\alpha", "nested")
    assert posterior.mean == pytest.approx(nested_frame[["a", "b"]].mean().to_numpy())
    assert posterior.log_z == pytest.approx(nested_frame.logZ())
    assert posterior.log_z == pytest.approx(-np.log(400), abs=5 * posterior.log_z_error)
    assert "column_role" not in codes(posterior)


@pytest.mark.parametrize(
    "change",
    [
        lambda run: run[["a", "b"]],
        lambda run: run.set_beta(0.5),
        lambda run: run[run["a"].to_numpy() > 1],
        lambda run: run["a"],
    ],
    ids=["columns", "tempered", "cut", "series"],
)
def test_a_changed_nested_frame_keeps_its_weights_but_not_the_evidence(nested_frame, change):
    changed = change(nested_frame)
    posterior, a = load_posterior(changed), changed if changed.ndim == 1 else changed["a"]
    assert (posterior.mean[0], posterior.log_z) == (pytest.approx(a.mean()), None)


def test_anesthetics_chains_are_chains(rng):
    frame = MCMCSamples(rng.normal(size=(2000, 1)), columns=["a"], weights=rng.integers(1, 4, 2000))
    frame["logP"], frame["chain"] = -(frame["a"] ** 2) / 2, np.repeat([1, 2], 1000)
    posterior = load_posterior(frame)
    assert (posterior.names, posterior.diagnostics.chains) == (["a"], 2)
    assert posterior.mean[0] == pytest.approx(frame["a"].mean())


@pytest.mark.parametrize("root", ["polychord/pc/pc", "getdist/anesthetic_gd/gd", "cobaya/anesthetic_cb/cb"])
def test_a_run_is_the_same_through_anesthetic_as_from_its_files(shared_data, root):
    root = str(shared_data / "chains" / root)
    ours, theirs = load_posterior(root, burn_in=0), load_posterior(read_chains(root), burn_in=0)
    assert theirs.select(ours.names).mean == pytest.approx(ours.mean, rel=1e-6)
    assert (theirs.sampling, theirs.diagnostics.chains) == (ours.sampling, ours.diagnostics.chains)


def test_emcee_is_the_same_from_its_sampler_backend_file_and_arrays(rng, tmp_path):
    backend = emcee.backends.HDFBackend(tmp_path / "run.h5")
    sampler = emcee.EnsembleSampler(8, 2, lambda x: -x @ x / 2, backend=backend)
    with pytest.raises(SkillError, match="no draws yet"):
        load_posterior(sampler)
    sampler.run_mcmc(
        emcee.State(rng.normal(size=(8, 2)), random_state=np.random.RandomState(0).get_state()), 60
    )
    for source in (sampler, backend, tmp_path / "run.h5", sampler.get_chain()):
        posterior = load_posterior(source, burn_in=10)
        np.testing.assert_array_equal(posterior.samples, sampler.get_chain(discard=10, flat=True))
        assert (posterior.sampling, posterior.diagnostics.chains) == ("ensemble", 8)
        assert "ensemble_too_short" in codes(posterior)
    np.testing.assert_array_equal(load_posterior(sampler, burn_in=0).logpost, sampler.get_log_prob(flat=True))


def test_emcee_names_its_parameters(rng):
    names = {"w": [0, 2], "b": 1}
    sampler = emcee.EnsembleSampler(8, 3, lambda p: -np.sum(p["w"] ** 2) - p["b"] ** 2, parameter_names=names)
    sampler.run_mcmc(rng.normal(size=(8, 3)), 5)
    assert load_posterior(sampler).names == ["w[0]", "b", "w[1]"]


def test_a_resampled_nested_frame_has_equal_weights(nested_frame):
    points = nested_frame.posterior_points()
    assert load_posterior(points).mean == pytest.approx(points[["a", "b"]].to_numpy().mean(axis=0))


def test_given_weights_follow_their_draws(dataset):
    stacked = dataset.stack(z=("draw", "chain"))
    expected = float(dataset["mu"].where(dataset["mu"] > 5).mean())
    for source, weights in [
        (stacked, (stacked["mu"] > 5).values * 1.0),
        (dataset, (dataset["mu"] > 5).T),
        (dataset, (dataset["mu"] > 5).values * 1.0),
    ]:
        assert load_posterior(source, weights=weights).mean[0] == pytest.approx(expected)


def test_statistics_follow_a_posterior_that_was_cut_alone(dataset):
    statistics = xarray.Dataset({"weight": 1.0 * (dataset["mu"] > 5)})
    late = dataset.sel(draw=slice(100, None))
    posterior = load_posterior(inference_data(posterior=late, sample_stats=statistics))
    assert posterior.mean[0] == pytest.approx(float(late["mu"].where(late["mu"] > 5).mean()))


@pytest.mark.skipif(arviz.__version__ >= "1", reason="Only ArviZ 0 has InferenceData.")
def test_inference_data_that_was_flattened_is_its_posterior(dataset):
    statistics = xarray.Dataset({"diverging": dataset["mu"] > 7, "energy": dataset["mu"] ** 2})
    data = arviz.InferenceData(posterior=dataset, sample_stats=statistics, prior=dataset * 9)
    whole = load_posterior(data)
    for source in (data.to_dataframe(), data.to_dict()):
        flat = load_posterior(source)
        assert (flat.mean, flat.trust, flat.diagnostics.chains) == (pytest.approx(whole.mean), "doubtful", 4)
    assert load_posterior(data.to_dataframe(groups="posterior")).names == whole.names


def test_a_list_of_objects_is_the_chains_of_one_run(dataset, mcsamples):
    halves = [inference_data(posterior=dataset.sel(chain=chains)) for chains in ([0, 1], [2, 3])]
    assert load_posterior(halves).diagnostics.chains == 4
    assert load_posterior(mcsamples.getSeparateChains()).mean[0] == pytest.approx(mcsamples.mean("m"))
