"""`export`: each format in the real package, and read back."""

import json
import shutil
from pathlib import Path

import arviz
import getdist
import numpy as np
import pandas as pd
import pytest

from posterior_skills import adapt_posterior, export_posterior, load_posterior
from posterior_skills.posterior.axes import axis_to_json

TARGETS = ("getdist", "arviz", "csv")
AXES = [
    {"name": "a--Mass", "unit": "kg", "bounds": [0, None], "label": r"M_\star"},
    {"name": "phase", "bounds": [0, 360], "period": 360},
    {"name": "theta[St. Paul's]"},
    {"name": "theta[Mt Hermon]"},
    {"name": "ratio", "derived": True, "space": "log"},
]


def document(lengths=(600, 600), weights=None, names=None, seed=0, **fields):
    rng, size = np.random.default_rng(seed), sum(lengths)
    z = rng.standard_normal((size, 5))
    samples = np.column_stack([np.exp(z[:, 0] / 3), 20 * z[:, 1] % 360, z[:, 2:]])
    axes = AXES if names is None else [{"name": name} for name in names]
    content = {
        "kind": "samples",
        "axes": axes,
        "samples": samples if names is None else rng.standard_normal((size, len(names))),
        "logpost": -(z[:, :4] ** 2).sum(axis=1) / 2,
        "chain": np.repeat(np.arange(len(lengths)), lengths),
    }
    return content | ({} if weights is None else {"weights": weights(rng, size)}) | fields


def counts(rng, size):
    return rng.geometric(0.5, size).astype(float)


def importance(rng, size):
    return np.exp(rng.standard_normal(size) / 2)


def in_getdist(path):
    return getdist.loadMCSamples(str(path), no_cache=True, settings={"ignore_rows": 0.3})


def codes(export):
    return [notice.code for notice in export.warnings]


@pytest.mark.parametrize("target", TARGETS)
def test_the_round_trip_gives_the_same_posterior(tmp_path, target):
    source = load_posterior(document(divergent_rows=[3, 700], log_z=-4.5))
    back = load_posterior(export_posterior(source, target, tmp_path).path)
    assert list(map(axis_to_json, back.axes)) == list(map(axis_to_json, source.axes))
    for field in ("samples", "logpost", "chain", "divergent", "weights", "log_z", "sampling"):
        np.testing.assert_array_equal(getattr(back, field), getattr(source, field))
    assert (back.provenance.trust, back.provenance.lineage) == (source.provenance[0], source.provenance[2])
    assert load_posterior(tmp_path).names == source.names


@pytest.mark.parametrize("target", TARGETS)
def test_no_second_burn_in_is_cut(tmp_path, target):
    drift = np.random.default_rng(0).standard_normal(2000) + 30 * np.exp(-np.arange(2000) / 100)
    assert load_posterior({"x": drift}).cut.burn_in.steps > 100
    back = load_posterior(export_posterior({"x": drift}, target, tmp_path, burn_in=10).path)
    np.testing.assert_array_equal(back.samples[:, 0], drift[10:])


@pytest.mark.parametrize("verdict", ["ok", "doubtful", "unreliable"])
@pytest.mark.parametrize(
    ("target", "opened"), [("getdist", in_getdist), ("arviz", arviz.from_netcdf), ("csv", pd.read_csv)]
)
def test_a_verdict_that_the_draws_do_not_show_follows_them_everywhere(tmp_path, target, opened, verdict):
    export = export_posterior(document(trust=verdict), target, tmp_path)
    assert export.trust == load_posterior(export.path).trust == verdict
    assert load_posterior(opened(export.path)).trust == verdict


def test_a_csv_file_keeps_its_verdict_without_its_record(tmp_path):
    path = export_posterior(document(names="abcde", trust="unreliable"), "csv", tmp_path / "out").path
    alone = load_posterior(shutil.copy(path, tmp_path / "alone.csv"))
    assert (alone.trust, len(alone.names)) == ("unreliable", len(AXES))


def test_getdist_has_the_weights_chains_labels_and_ranges(tmp_path):
    source = load_posterior(document((700, 400, 500), counts, trust="doubtful"))
    export = export_posterior(source, "getdist", tmp_path)
    found = in_getdist(export.path)
    assert export.renamed == {
        "theta[St. Paul's]": "theta[St._Paul's]",
        "theta[Mt Hermon]": "theta[Mt_Hermon]",
    }
    assert np.diff(found.chain_offsets).tolist() == [700, 400, 500]
    np.testing.assert_array_equal(found.samples, source.samples)
    np.testing.assert_array_equal([found.weights, -found.loglikes], [source.weights, source.logpost])
    assert [name.isDerived for name in found.paramNames.names] == [False] * 4 + [True]
    assert found.paramNames.names[0].label.startswith(r"M_\star")
    assert (found.getLower("a--Mass"), found.getUpper("a--Mass")) == (0, None)
    assert (found.ranges.periodic, found.label) == ({"phase"}, "posterior (doubtful)")


def test_arviz_has_vectors_with_their_coordinates_and_the_divergences(tmp_path):
    source = load_posterior(document(divergent_rows=[3, 700]))
    found = arviz.from_netcdf(export_posterior(source, "arviz", tmp_path).path)
    theta = found.posterior["theta"].sel(theta_dim_0="Mt Hermon")
    np.testing.assert_array_equal(theta, source.samples[:, 3].reshape(2, 600))
    assert np.argwhere(found.sample_stats["diverging"].values).tolist() == [[0, 3], [1, 100]]
    assert (found.sample_stats["diverging"].dtype, found.posterior.attrs["trust"]) == (bool, "doubtful")
    np.testing.assert_array_equal(found.sample_stats["lp"].values.ravel(), source.logpost)


def test_a_matrix_in_stans_order_keeps_each_element(tmp_path):
    source = load_posterior(document(names=["Z[1,1]", "Z[2,1]", "Z[1,2]", "Z[2,2]"]))
    path = export_posterior(source, "arviz", tmp_path).path
    element = arviz.from_netcdf(path).posterior["Z"].sel(Z_dim_0=2, Z_dim_1=1)
    np.testing.assert_array_equal(element.values.ravel(), source.samples[:, 1])
    np.testing.assert_array_equal(load_posterior(path).samples, source.samples)


ODD_NAMES = [
    *("weight", "chain", "draw", "prior", "s--T", "a b", "a_b", "x*", "why?", "#n", "kg/s", 'say "x", y'),
    *("Ω_m", "a_b_c", "$(HOME)", "L", "L[1,1]", "L[2,1]", "L[2,2]", "L_dim_0", "lp__", "id", "7", ".", "a;b"),
]


@pytest.mark.parametrize(
    ("target", "count"),
    [
        ("getdist", lambda path: in_getdist(path).n),
        ("arviz", lambda path: len(arviz.summary(arviz.from_netcdf(path), kind="stats"))),
        ("csv", lambda path: pd.read_csv(path).shape[1] - 4),
    ],
    ids=TARGETS,
)
def test_any_name_is_taken_and_comes_back(tmp_path, target, count):
    source = load_posterior(document((900, 900), names=ODD_NAMES))
    export = export_posterior(source, target, tmp_path)
    back = load_posterior(export.path)
    assert (back.names, count(export.path), "renamed" in codes(export)) == (ODD_NAMES, len(ODD_NAMES), True)
    np.testing.assert_array_equal(back.samples, source.samples)


def test_getdist_labels_keep_their_signs(tmp_path):
    found = in_getdist(export_posterior(document(names=["50%", "a&b", "{c}"]), "getdist", tmp_path).path)
    expected = [r"\mathrm{50\%}", r"\mathrm{a\ and\ b}", r"\mathrm{\{c\}}"]
    assert [name.label for name in found.paramNames.names] == expected


def test_getdist_can_typeset_every_label(tmp_path):
    from posterior_skills.presentation.plots.appearance import can_typeset

    found = in_getdist(export_posterior(document(names=ODD_NAMES), "getdist", tmp_path).path)
    assert [name.label for name in found.paramNames.names if not can_typeset(name.label)] == []


@pytest.mark.parametrize("target", TARGETS)
def test_missing_and_infinite_derived_values_come_back(tmp_path, target):
    content = document()
    content["samples"][[5, 9, 11], 4] = np.nan, np.inf, -np.inf
    export = export_posterior(content, target, tmp_path)
    np.testing.assert_array_equal(load_posterior(export.path).samples, content["samples"])
    assert ("left_out" in codes(export)) == (target == "getdist")
    if target == "getdist":  # It fails on all parameters if one has such a value.
        assert in_getdist(export.path).getMargeStats().parWithName("a--Mass").mean == pytest.approx(
            1.06, abs=0.05
        )


def test_multiplicities_are_written_out_exactly_for_arviz(tmp_path):
    source = load_posterior(document((800,), counts))
    export = export_posterior(source, "arviz", tmp_path)
    assert (export.weights, "resampled" in codes(export)) == ("repeated", False)
    np.testing.assert_allclose(load_posterior(export.path).cov, source.cov, rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_resampling_keeps_the_moments_and_claims_no_more_draws(tmp_path, seed):
    x = np.sort(np.random.default_rng(seed).uniform(-8, 8, 5000))
    source = load_posterior(
        {"kind": "samples", "axes": [{"name": "x"}], "samples": x[:, None], "weights": np.exp(-(x**2) / 2)}
    )
    export = export_posterior(source, "arviz", tmp_path, seed=seed)
    found, size = arviz.from_netcdf(export.path), source.effective_size()
    assert (export.weights, "resampled" in codes(export)) == ("resampled", True)
    assert float(found.posterior["x"].mean()) == pytest.approx(source.mean[0], abs=size**-0.5)
    assert float(found.posterior["x"].std()) == pytest.approx(source.std[0], abs=size**-0.5)
    # For the mean of a normal under a flat proposal, the true effective size is twice Kish's.
    assert float(arviz.ess(found, method="mean")["x"]) == pytest.approx(2 * size, rel=0.5)
    assert load_posterior(export.path).effective_size() <= size


@pytest.mark.parametrize(
    ("lengths", "weights", "shape", "code"),
    [
        ((900, 600, 700), None, (3, 600), "chains_thinned"),
        ((1500, 100), None, (1, 1600), "chains_joined"),
        ((900, 900), importance, (2,), "resampled"),
    ],
    ids=["thinned", "joined", "weighted"],
)
def test_chains_of_unequal_length_become_a_rectangle(tmp_path, lengths, weights, shape, code):
    source = load_posterior(document(lengths, weights))
    export = export_posterior(source, "arviz", tmp_path)
    back = load_posterior(export.path)
    assert arviz.from_netcdf(export.path).posterior["ratio"].shape[: len(shape)] == shape
    assert (code in codes(export), len(np.unique(back.chain))) == (True, len(lengths))
    assert (np.abs(back.mean - source.mean)[2:] < 0.1).all()


@pytest.mark.parametrize("target", TARGETS)
def test_a_gaussian_is_drawn_from_with_its_exact_moments(tmp_path, target):
    mean, cov = [2e-9, 70], [[1e-20, 1e-10], [1e-10, 4]]
    gaussian = {"kind": "gaussian", "axes": [{"name": "a"}, {"name": "b"}], "mean": mean, "cov": cov}
    export = export_posterior(gaussian, target, tmp_path, sample_count=1000)
    back = load_posterior(export.path)
    assert (codes(export), back.trust, len(back.samples)) == (["drawn"], "ok", 1000)
    np.testing.assert_allclose(back.mean, mean)
    np.testing.assert_allclose(back.cov, cov)


def test_draws_that_were_changed_since_lose_the_evidence_and_keep_the_verdict(tmp_path):
    found = in_getdist(export_posterior(document(log_z=-3.0, trust="unreliable"), "getdist", tmp_path).path)
    assert load_posterior(found).log_z == -3
    found.reweightAddingLogLikes(found.samples[:, 2] ** 2 / 8)
    assert (load_posterior(found).log_z, load_posterior(found).trust) == (None, "unreliable")


def test_chains_of_an_earlier_export_are_not_left_to_mix_in(tmp_path):
    export_posterior(document((300, 300, 300)), "getdist", tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=r"posterior_3\.txt"):
        export_posterior(document(seed=1), "getdist", tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_receipt_replays_and_a_better_verdict_in_it_is_caught(cli, target):
    np.save("chains.npy", np.random.default_rng(0).normal([[[0]], [[3]]], size=(2, 200, 2)))
    assert cli("export", "chains.npy", "--to", target, "--out", "run").result["trust"] == "unreliable"
    assert cli("validate", "run").result["level"] == "replayed"
    receipt = json.loads(Path("run/receipt.json").read_text())
    receipt["result"]["trust"] = "ok"
    Path("run/receipt.json").write_text(json.dumps(receipt))
    assert cli("validate", "run").status == 1


@pytest.mark.parametrize("run", ["getdist/planck18/Planck18TTTEEE", "cosmosis/nautilus_des_lcdm/chain.txt"])
def test_the_peers_find_the_same_means_in_real_chains(shared_data, tmp_path, run):
    source = load_posterior(shared_data / "chains" / run)
    paths = {target: export_posterior(source, target, tmp_path / target).path for target in TARGETS}
    chains, frame, dataset = (
        in_getdist(paths["getdist"]),
        pd.read_csv(paths["csv"]),
        arviz.from_netcdf(paths["arviz"]),
    )
    for name, mean, std in zip(source.names, source.mean, source.std, strict=True):
        if std > 0:
            assert chains.mean(name) == pytest.approx(mean, abs=1e-9 * std)
            assert np.average(frame[name], weights=frame["weight"]) == pytest.approx(mean, abs=1e-9 * std)
            error = std / source.effective_size() ** 0.5
            assert float(dataset.posterior[name].mean()) == pytest.approx(mean, abs=error)


@pytest.mark.parametrize("target", ["getdist", "csv"])
def test_a_reweighted_chain_keeps_its_multiplicities(tmp_path, target):
    source = adapt_posterior(document(weights=counts, names="ab"), reweight="-a^2/8")
    back = load_posterior(export_posterior(source, target, tmp_path).path)
    assert (back.pareto_k, back.multiplicity.tolist()) == (source.pareto_k, source.multiplicity.tolist())
