"""netCDF, Zarr and HDF5, and what a sampler's own records say about its draws."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

from posterior_skills.errors import InputError
from posterior_skills.io.files import recording
from posterior_skills.io.load import load_posterior
from posterior_skills.io.sources import holds_posterior

DIMS = ("chain", "draw")


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draws(chains=4, **attributes):
    values = np.random.default_rng(0).normal(5, 1, (chains, 500, 3))
    return xr.Dataset(
        {"c": (DIMS, values[..., 0]), "x": ((*DIMS, "k"), values[..., 1:])},
        {"chain": range(chains), "draw": range(500), "k": ["p", "qq"]},
        attributes,
    )


def tree(posterior, **groups):
    return xr.DataTree.from_dict({"posterior": posterior, **groups})


def reasons(source):
    return [reason.code for reason in load_posterior(source).provenance.trust.reasons]


def refusal(source):
    with pytest.raises(InputError) as caught:
        load_posterior(source)
    return caught.value


def saved(data, form):
    if form == "object":
        return data
    if form.startswith("zarr"):
        data.to_zarr("run", zarr_format=int(form[-1]), consolidated=False)
    else:
        data.to_netcdf("run", engine=form)
    return "run"


@pytest.mark.filterwarnings("ignore:.*Zarr V3 specification")
@pytest.mark.parametrize("mark", ["_FillValue", "missing_value"])
@pytest.mark.parametrize("form", ["h5netcdf", "scipy", "zarr2", "zarr3"])
def test_packed_numbers_are_unpacked(form, mark):
    data = draws()
    data["c"][0, 0] = np.nan
    data["c"].encoding = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 5.0, mark: -32000}
    with recording() as read:
        posterior = load_posterior(saved(data if form == "scipy" else tree(data), form))
    assert sorted(posterior.names) == ["c", "x[p]", "x[qq]"]
    np.testing.assert_allclose(posterior.select("c").samples[:, 0], data["c"].values.ravel(), atol=0.001)
    assert {path.resolve() for path in Path("run/posterior").rglob("*/*") if path.is_file()} <= set(read)


def test_zarr_without_the_extra_names_it(monkeypatch):
    saved(tree(draws()), "zarr2")
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert "posterior-skills[zarr]" in str(refusal("run"))


def test_a_missing_compression_filter_is_named():
    with h5py.File("run.nc", "w") as file:
        options = {"chunks": (2, 5), "compression": 32015, "allow_unknown_filter": True}
        file.create_dataset("posterior/c", (2, 5), "f8", **options).id.write_direct_chunk((0, 0), b"packed")
    error = refusal("run.nc")
    assert error.code == "unsupported_format"
    assert "32015" in str(error)


def statistics(chains=1, **values):
    return xr.Dataset({name: (DIMS, np.broadcast_to(each, (chains, 500))) for name, each in values.items()})


def unchained(library):
    return draws(1, inference_library=library).isel(chain=0, drop=True).rename(draw="sample")


MARKED = {
    "PyMC's ADVI": (True, tree(draws(1, inference_library="pymc"), sample_stats=xr.Dataset())),
    "Laplace": (True, tree(draws(), fit=xr.Dataset({"mean_vector": ("rows", [1.0])}))),
    "Pathfinder": (True, tree(draws(1), sample_stats=xr.Dataset({"lbfgs_niter_mean": 3.0}))),
    "Stan's Pathfinder": (True, tree(draws(1), sample_stats=statistics(lp_approx=-1.0))),
    "Stan's Laplace": (True, tree(draws(1, stan_version="2.36", model="m"))),
    "a stated method": (True, tree(draws(1, method="variational"))),
    "NumPyro's SVI": (True, tree(unchained("numpyro"))),
    "PyMC's NUTS": (False, tree(draws(1, inference_library="pymc", tuning_steps=1000))),
    "PyMC's SMC": (False, tree(draws(1, inference_library="pymc"), sample_stats=statistics(beta=1.0))),
    "SMC's posterior alone": (False, tree(draws(2, inference_library="pymc"))),
    "NumPyro's MCMC": (False, tree(draws(1, inference_library="numpyro"))),
    "made by hand": (False, tree(draws(1))),
    "made by hand, without chains": (False, tree(unchained("mine"))),
}


@pytest.mark.parametrize("form", ["object", "h5netcdf", "zarr2"])
@pytest.mark.parametrize("name", MARKED)
def test_only_an_approximation_is_doubted(name, form):
    is_approximate, data = MARKED[name]
    assert ("approximate_draws" in reasons(saved(data, form))) == is_approximate


@pytest.mark.parametrize("form", ["h5netcdf", "zarr2"])
def test_prior_draws_are_no_posterior(form):
    data = xr.DataTree.from_dict({"prior": draws()})
    assert refusal(saved(data, form)).code == refusal(data["prior"]).code == "no_posterior_sample"


MOVING, LAST = np.arange(2000.0).reshape(4, 500), np.arange(4)[:, None] == 3
STATISTICS = {
    "one of four rejects": (
        True,
        {"acceptance_rate": np.where(LAST, 0, 0.9), "lp": np.where(LAST, 1, MOVING)},
    ),
    "one of four diverges": (True, {"diverging": LAST}),
    "a few divergences": (False, {"diverging": MOVING % 100 == 0, "acceptance_rate": 0.8}),
    "a flat posterior": (False, {"acceptance_rate": 0.3, "lp": 0.0}),
    "thinned, and rarely accepts": (False, {"acceptance_rate": 0.005, "lp": MOVING}),
}


@pytest.mark.parametrize("form", ["object", "h5netcdf"])
@pytest.mark.parametrize("name", STATISTICS)
def test_a_frozen_chain_is_found_although_its_variables_move(name, form):
    is_frozen, values = STATISTICS[name]
    data = tree(draws(), sample_stats=statistics(4, **values))
    assert ("stuck_chain" in reasons(saved(data, form))) == is_frozen


@pytest.mark.parametrize("acceptance", [0.0, 0.9])
def test_a_frozen_stan_chain_is_named(acceptance):
    rng = np.random.default_rng(0)
    for number, rate in enumerate([0.9, acceptance]):
        rows = np.column_stack([np.full(500, -24.0), np.full(500, rate), rng.normal(size=500)])
        header = "# stan_version_major = 2\nlp__,accept_stat__,generated"
        np.savetxt(f"s-{number}.csv", rows, delimiter=",", header=header, comments="")
    posterior = load_posterior("s")
    assert (posterior.trust == "unreliable") == (acceptance == 0)
    assert ("s-1.csv is frozen" in str(posterior.provenance.trust)) == (acceptance == 0)


def records(mean):
    rng = np.random.default_rng(mean)
    mass = rng.normal(mean, 0.01, 500)
    return np.rec.fromarrays([mass, 2 * mass, rng.normal(size=500)], names="mass,twice,log_likelihood")


def test_pesummarys_analyses_are_listed_and_chosen(cli):
    with h5py.File("event.h5", "w") as file:
        file["history/program"] = [b"summarypages"]
        for label, mean in (("C01:Mixed", 30), ("C01:XPHM", 31)):
            file[f"{label}/posterior_samples"] = records(mean)
        file["C01:XPHM/priors/analytic/mass"] = [b"Uniform(minimum=5, maximum=80, name='mass', unit=None)"]
        file["C01:XPHM/meta_data/sampler/ln_evidence"] = [-7.5]
    assert "'C01:Mixed', 'C01:XPHM'" in str(refusal("event.h5"))
    assert refusal("event.h5/C02").code == "ambiguous_group"
    assert refusal("event.h5/C01:XPHM/priors/samples").code == "no_posterior_sample"
    assert load_posterior("event.h5/C01:Mixed").mean == pytest.approx([30, 60], abs=0.01)
    chosen = load_posterior("event.h5/C01:XPHM")
    assert (chosen.log_z, chosen.axes[0].bounds, chosen.axes[1].derived) == (-7.5, (5, 80), True)
    assert cli("--json", "summarize", "event.h5/C01:XPHM", "--out", "out").status == 0
    assert cli("--json", "validate", "out").status == 0


def test_other_hdf5_is_read_only_where_there_is_one_table():
    with h5py.File("gwtc1.h5", "w") as file:
        file["Overall_posterior"], file["prior"] = records(30), records(50)
    with h5py.File("mine.h5", "w") as file:
        file["fit/samples"], file["fit/weights"], file["fit/names"] = [[1.0], [3.0]], [1, 3], [b"mass"]
    assert "'Overall_posterior', 'prior'" in str(refusal("gwtc1.h5"))
    assert refusal("gwtc1.h5/prior").code == "no_posterior_sample"
    assert load_posterior("gwtc1.h5/Overall_posterior").mean[0] == pytest.approx(30, abs=0.01)
    mine = load_posterior("mine.h5")
    assert (mine.names, mine.mean.tolist()) == (["mass"], [2.5])
    assert holds_posterior("gwtc1.h5/Overall_posterior")
    assert not holds_posterior("mine.h5")
    assert "assumed_format" in [notice.code for notice in mine.notices]


def test_an_emcee_run_is_chosen_by_its_group():
    with h5py.File("runs.h5", "w") as file:
        for name, value in (("mcmc", 1.0), ("second", 2.0)):
            file[f"{name}/chain"], file[f"{name}/log_prob"] = np.full((5, 4, 1), value), np.zeros((5, 4))
            file[name].attrs["iteration"] = 5
    assert load_posterior("runs.h5/second").mean == [2]
