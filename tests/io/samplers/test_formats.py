"""Small files of each format whose right answer is known on paper, and the same files mangled."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

from posterior_skills.errors import InputError, MissingNameError, SkillError
from posterior_skills.io.files import recording
from posterior_skills.io.objects.read import read_object
from posterior_skills.io.samplers.detect import FORMATS
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.read import read_results_file, read_run
from posterior_skills.io.tables import load_table
from posterior_skills.posterior.origin import Sampling

LN3 = np.log(3)


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [Path(name) for name in files]


def read(files, format=None):
    return read_run(write(files), format)


def read_table(table, **options):
    return read_object(table, ColumnOptions(**options))


def mean(run):
    return np.average(run.samples[:, 0], weights=run.weights)


def codes(run):
    return [notice.code for notice in run.warnings]


def cosmosis(sampler, columns, rows, before="", after=""):
    body = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    header = "\t".join(["#a--x", *columns.split()])
    return f"{header}\n#sampler={sampler}\n#n_varied=1\n#username=someone\n{before}{body}{after}"


def stan(settings, body):
    return "# stan_version_major = 2\n" + "".join(f"#  {item}\n" for item in settings.split(",")) + body


SAMPLERS = [
    ("metropolis", "post", [(0, 0), (4, LN3)], "#nsample=1\n", "", Sampling.MCMC, 2),
    ("zeus", "post", [(0, 0), (4, LN3), (9, 0)], "#walkers=2\n", "", Sampling.ENSEMBLE, 2),
    ("multinest", "weight", [(9, 1), (0, 0.25), (4, 0.75)], "", "#nsample=2\n", Sampling.NESTED, 3),
    ("polychord", "weight", [(0, 0.1), (4, 0.3)], "", "#nsample=2\n9\t1\n", Sampling.NESTED, 3),
    ("dynesty", "log_weight like", [(0, -900, 0), (4, LN3 - 900, 0)], "", "", Sampling.NESTED, 3),
    ("pocomc", "log_weight", [(0, 0), (4, LN3)], "", "", Sampling.INDEPENDENT, 3),
    (
        "pmc",
        "component log_weight",
        [(9, 0, 0), (0, 0, 0), (4, 1, LN3)],
        "",
        "#nsample=2\n",
        Sampling.INDEPENDENT,
        3,
    ),
    ("grid", "like", [(0, 0), (4, LN3)], "", "", Sampling.GRID, 3),
    ("snake", "prior post", [(0, 1, 0), (4, 0, LN3)], "", "", Sampling.GRID, 3),
    (
        "apriori",
        "prior post",
        [(0, 0, 0), (4, -LN3, 0), (9, "-inf", "-inf")],
        "#nsample=1\n",
        "",
        Sampling.PRIOR,
        3,
    ),
    ("importance", "old_post log_weight post", [(0, 0, 0, 0), (4, 0, LN3, LN3)], "", "", Sampling.MCMC, 3),
    (
        "importance",
        "old_weight log_weight",
        [(0, 0.1, LN3), (4, 0.9, 0), (9, 0, "nan")],
        "",
        "",
        Sampling.NESTED,
        3,
    ),
    ("importance", "log_weight log_weight", [(0, -LN3, 0), (4, 0, 0)], "", "", Sampling.NESTED, 3),
    ("maxlike", "post", [(4, 0)], "", "", Sampling.POINTS, 4),
    ("fisher", "", [(2500,)], "#mu_0=0.3\n", "", Sampling.POINTS, 0.3),
]


@pytest.mark.parametrize(("sampler", "columns", "rows", "before", "after", "kind", "answer"), SAMPLERS)
def test_each_cosmosis_sampler_has_its_weight(sampler, columns, rows, before, after, kind, answer):
    direct = read({"c.txt": cosmosis(sampler, columns, rows, before, after)})
    table = read_results_file("c.txt")
    for run in (direct, read_table(table)):
        assert (run.sampling, mean(run), len(run.axes)) == (kind, pytest.approx(answer), 1)
    assert "someone" not in repr((direct, table.meta))


def test_a_derived_twin_keeps_its_own_column():
    run = read({"c.txt": cosmosis("metropolis", "A--X post", [(1, 2, 0)])})
    assert [(axis.name, axis.derived) for axis in run.axes] == [("a--x", False), ("a--x_derived", True)]


def test_unfinished_runs_are_doubted():
    nested = read({"c.txt": cosmosis("polychord", "weight", [(0, 0.5)])})
    grid = read({"c.txt": cosmosis("grid", "post", [(0, 0), (1, 0)], "#nsample_dimension=3\n")})
    assert [run.provenance.trust.reasons[0].code for run in (nested, grid)] == ["unfinished_run"] * 2


def test_log_weights_of_several_files_share_one_scale():
    rows = {"c_1.txt": (0, 0, -800), "c_2.txt": (4, 0, LN3 - 800)}
    run = read({name: cosmosis("apriori", "prior post", [row]) for name, row in rows.items()})
    assert mean(run) == pytest.approx(3)


GETDIST = {
    "r_1.txt": "1 5 0 7\n3 4 4 8\n",
    "r_2.txt": "4 5 3 7\n",
    "r.paramnames": "x\t\\xi\ny*\n",
    "r.ranges": "x 0 9 T\ny N 9\nz 1 1\n",
}


def test_a_root_name_gives_all_chains_and_every_file_is_recorded():
    write(GETDIST | {"r2_1.txt": "1 1 1 1\n"})
    with recording() as inputs:
        run = read_run([Path("r")])
    assert {path.name for path in inputs} == set(GETDIST)
    assert (mean(run), run.chain.tolist(), run.logpost.tolist()) == (3, [0, 0, 1], [-5, -4, -5])
    described = [(axis.label, axis.bounds, axis.period, axis.derived) for axis in run.axes]
    assert described == [("\\xi", (0, 9), 9, False), (None, (-np.inf, 9), None, True)]
    assert codes(read_run([Path("r_1.txt")])) == ["other_chains"]


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ("a,b\n1,2\n", "a,c\n1,2\n", "chains_disagree"),
        (cosmosis("metropolis", "post", [(1, 0)]), cosmosis("pymc", "post", [(1, 0)]), "chains_disagree"),
        (*[cosmosis("nautilus", "log_weight", [(1, 0)])] * 2, "cannot_merge"),
        (*["a\n" + "1.5\n2.5\n" * 20] * 2, "duplicate_file"),
    ],
)
def test_files_that_are_not_one_run_are_refused(first, second, code):
    with pytest.raises(InputError) as caught:
        read({"1.txt": first, "2.txt": second})
    assert caught.value.code == code
    with pytest.raises(InputError, match="same file"):
        read_run([Path("1.txt"), Path("1.txt").resolve()])


@pytest.mark.parametrize("root", ["planck2018", "base_3", "v1.2", "läuft 1"])
def test_side_files_are_found_whatever_the_root_name(root):
    write({root + name[1:]: content for name, content in GETDIST.items()})
    run = read_run([Path(root)])
    assert ([axis.name for axis in run.axes], len(run.samples)) == (["x", "y"], 3)


def test_multinest_stores_minus_twice_the_log_likelihood():
    stats = "Nested Sampling Global Log-Evidence  :  -0.25E+01  +/-  0.69-309\n"
    run = read({"m.txt": "1.0 10.0 0.5\n", "mstats.dat": stats})
    assert (run.origin.format, run.loglike.tolist(), run.log_z) == ("multinest", [-5], -2.5)
    assert read({"n.txt": "1.0 10.0 0.5\n"}, "multinest").loglike.tolist() == [-5]


def test_polychord_counts_a_point_that_is_both_dead_and_live_once():
    run = read({"p_dead-birth.txt": "1 0 -1e30\n2 0.5 -1e30\n", "p_phys_live-birth.txt": "2 0.5 -1e30\n"})
    # The volumes are 1, 2/3, 1/3 and 0, so each point has a third.
    assert run.log_z == pytest.approx(np.log((1 + np.exp(0.5)) / 3))


COBAYA = {
    "c.1.txt": f"# weight minuslogpost x d minuslogprior chi2\n1 {1 + LN3} 0 1 2 {4 * LN3}\n1 1 4 2 2 0\n",
    "c.updated.yaml": "params:\n x: {prior: {dist: halfnorm, loc: -1}}\n d: !custom {min: 0}\n",
}


def test_a_tempered_cobaya_chain_is_cooled():
    run = read(COBAYA)
    assert (mean(run), codes(run)) == (pytest.approx(3), ["tempered_chain"])
    assert [(axis.bounds[0], axis.derived) for axis in run.axes] == [(-1, False), (0, True)]


STAN = [
    ("save_warmup = true,num_warmup = 2", "lp__,x.2.1\n1,100\n1,100\n1,1\n1,3\n", Sampling.MCMC),
    ("save_warmup = 1,num_warmup = 3,thin = 2", "lp__;x.2.1\n1;100\n1;100\n1;1\n1;3\n", Sampling.MCMC),
    ("save_warmup = 1,num_warmup = 9,algorithm = fixed_param", "lp__,x.2.1\n0,1\n0,3\n", Sampling.MCMC),
    ("method = optimize", "lp__,x.2.1\n-9,100\n-1,2\n", Sampling.POINTS),
    ("method = variational", "lp__,log_g__,x.2.1\n0,0,100\n0,1,1\n0,1,3\n", Sampling.INDEPENDENT),
    ("method = pathfinder", "lp_approx__,lp__,x.2.1\n0, 1, 1\n0, 1, 3\n", Sampling.INDEPENDENT),
    ("method = laplace", "log_p__,log_q__,x.2.1\n0,1,1\n0,1,3\n", Sampling.INDEPENDENT),
]


@pytest.mark.parametrize(("settings", "body", "kind"), STAN)
def test_stan_keeps_only_its_draws(settings, body, kind):
    run = read({"s.csv": stan(settings, body)})
    assert (run.sampling, mean(run), [axis.name for axis in run.axes]) == (kind, 2, ["x[2,1]"])
    assert run.logpost is None


BILBY = {
    "sampler": "dynesty",
    "search_parameter_keys": ["phi"],
    "fixed_parameter_keys": ["k"],
    "log_evidence": -3.0,
    "priors": {
        "phi": "Uniform(minimum=0, maximum=6.0, latex_label='$\\\\phi$', unit=None, boundary='periodic')"
    },
    "posterior": {
        "content": {"phi": [1.0, 3.0], "k": [1, 1], "snr": [{"real": 1}] * 2, "q": [1.0, float("nan")]}
    },
}


def test_bilby_priors_are_read_as_text():
    run = read({"b_result.json.gz": gzip.compress(json.dumps(BILBY).encode())})
    assert [(a.name, a.label, a.period, a.derived) for a in run.axes] == [
        ("phi", "\\phi", 6, False),
        ("q", None, None, True),
    ]
    assert (run.sampling, run.log_z) == (Sampling.NESTED, -3)


def write_hdf5():
    with h5py.File("e.h5", "w") as file:
        file["run/chain"], file["run/log_prob"] = [[[1.0], [3.0]], [[0.0], [0.0]]], np.zeros((2, 2))
        file["run"].attrs["iteration"] = 1
    with h5py.File("a.nc", "w") as file:
        file["posterior/x"] = np.arange(8.0).reshape(2, 2, 2) - 1
    with h5py.File("b.hdf5", "w") as file:
        file["posterior/x"], file["search_parameter_keys"], file["sampler"] = [1.0, 3.0], ["x"], "dynesty"
    return {"e.h5": "emcee", "a.nc": "arviz", "b.hdf5": "bilby"}


def test_hdf5_formats_are_told_apart():
    for name, format in write_hdf5().items():
        run = read_run([Path(name)])
        assert (run.origin.format, mean(run)) == (format, 2)


def test_a_plain_table_knows_its_bookkeeping():
    run = read({"t.csv": ",ID,Chain,x,Log Weight,log_prob\n" + f"0,7,b,0,0,-1\n1,8,a,4,{LN3},-2\n"})
    assert ([axis.name for axis in run.axes], run.chain.tolist()) == (["x"], [1, 0])
    assert (mean(run), run.logpost.tolist(), run.origin.normalised) == (pytest.approx(3), [-1, -2], False)


def test_samplers_own_columns_in_a_plain_table_are_no_parameters():
    np.savez(
        "d.npz", samples=[[0.0], [4.0]], logwt=[0, LN3], logvol=[-1, -2], logz=[0, 1], samples_u=[[0], [1]]
    )
    nested, stan_draws = (
        read_run([Path("d.npz")]),
        read({"s.csv": "lp__,divergent__,a\n1,0,2\n2,1,3\n3,0,4\n"}),
    )
    assert (nested.sampling, mean(nested), len(nested.axes)) == (Sampling.NESTED, pytest.approx(3), 1)
    assert (stan_draws.logpost, stan_draws.origin.divergences, mean(stan_draws)) == (None, 1, 3)


def test_a_column_with_units_in_its_cells_is_not_dropped_silently():
    assert codes(read({"t.csv": "x,mass,kind\n1,1.5 kg,a\n2,2.5 kg,b\n"})) == ["text_columns"]


def test_arrays_with_an_axis_of_walkers():
    np.savez("w.npz", chain=np.zeros((30, 4, 2)), log_prob=np.zeros((30, 4)), names=["a", "b"])
    run = read_run([Path("w.npz")])
    assert (run.sampling, [axis.name for axis in run.axes], run.chain[:5].tolist()) == (
        Sampling.ENSEMBLE,
        ["a", "b"],
        [0, 1, 2, 3, 0],
    )


@pytest.mark.parametrize("convert", [dict, Table, pd.DataFrame, lambda columns: Table(columns).as_array()])
def test_draws_weigh_the_same_and_a_lattice_by_its_posterior(convert):
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.mgrid[-5:5:41j, -5:5:31j].reshape(2, -1), axis=1)
    for (x, y), kind in [(rng.normal(size=(2, 4000)), Sampling.MCMC), (grid, Sampling.GRID)]:
        run = read_table(convert({"a--x": x, "a--y": y, "a--r": x + y, "post": -(x**2 + y**2) / 2}))
        assert run.sampling is kind
        assert np.average(run.samples[:, 0] ** 2, weights=run.weights) == pytest.approx(1, abs=0.07)


def test_an_uneven_grid_is_weighted_by_its_cells():
    x = np.geomspace(1e-4, 30, 300)
    assert mean(read_table({"x": x, "post": -x})) == pytest.approx(1, abs=1e-3)


def test_keys_weights_and_masks():
    table = Table({"a--x": [0, 4], "a--y": MaskedColumn([1, 2], mask=[0, 1], unit="m"), "w": [1, 3]})
    assert mean(read_table(table, weights="w")) == mean(read_table(table, weights=[1, 3])) == 3
    run = read_table(table, parameter_columns=["w"])
    assert [(axis.name, axis.unit) for axis in run.axes] == [("a--x", ""), ("a--y", "m"), ("w", "")]
    assert np.isnan(run.samples[1, 1])
    with pytest.raises(MissingNameError):
        read_table(table, posterior_key="lp")
    with pytest.raises(InputError, match="no parameters"):
        read_table({"post": [1.0]})
    with pytest.raises(InputError, match="negative"):
        read_table(table, weights=[1, -1])


def samples():
    yield from ({"c.txt": cosmosis(*case[:5])} for case in SAMPLERS[1::3])
    yield from (GETDIST, COBAYA, {"s.csv": stan(*STAN[0][:2])}, {"b.json": json.dumps(BILBY)})
    yield {"p_dead-birth.txt": "1 0 -1e30\n2 0.5 -1e30\n3 1 0\n", "p.stats": "log(Z) = 1 +/- 2\n"}
    yield {"t.csv": 'Title\nchain;x;post;k\n1;0,5;-1;"a"\n1;1,5;-2;b\n2;2,5;-3;c\n'}
    yield {"t.jsonl": '{"x": 1, "y": {"z": [1, 2]}}\n{"x": 2, "weight": 3}\n'}
    np.save("n.npy", np.eye(3))
    np.savez("n.npz", x=np.ones(3), weight=np.ones(3))
    Table({"x": [1.0, 2.0]}).write("f.fits")
    yield from ({name: Path(name).read_bytes()} for name in ("n.npy", "n.npz", "f.fits"))


PIECES = [
    b"",
    b"\n",
    b"#",
    b'"',
    b",",
    b"\t",
    b" ",
    b"nan",
    b"-inf",
    b"1e999",
    b"1e308",
    b"-",
    b"\xff",
    b"\0",
    b"=",
    b"[",
    b"{",
    b"0",
]


@pytest.mark.parametrize("seed", range(4))
def test_any_mangled_file_gives_a_run_or_a_clean_error(seed):
    rng, outcomes = np.random.default_rng(seed), set()
    for files in samples():
        for _ in range(25):
            paths = write(files)
            target = paths[rng.integers(len(paths))]
            content = bytearray(target.read_bytes())
            for _ in range(rng.integers(1, 4)):
                start = rng.integers(len(content) + 1)
                content[start : start + rng.choice([0, 1, 1, 3, 9, 10**4])] = PIECES[
                    rng.integers(len(PIECES))
                ]
            target.write_bytes(content)
            try:
                run = read_run(paths, rng.choice(FORMATS) if rng.random() < 0.2 else None)
                for column in (run.weights, run.chain, run.logpost):
                    assert column is None or column.shape == run.samples.shape[:1]
                assert run.samples.shape[1] == len(run.axes)
                outcomes.add("run")
                load_table(target)
            except SkillError:
                outcomes.add("error")
    assert outcomes == {"run", "error"}
