"""Runs in several files: UltraNest, CODA and PyMultiNest; and files that hold no posterior."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from posterior_skills.errors import InputError
from posterior_skills.io.files import recording
from posterior_skills.io.load import load_posterior
from posterior_skills.io.sources import holds_posterior

WEIGHTS, LOGLIKE = np.array([0.1, 0.2, 0.3, 0.4]), np.array([-4.0, -3, -2, -1])
POINTS = np.array([[1.0, 10], [2, 20], [3, 30], [4, 40]])


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(source):
    with pytest.raises(InputError) as caught:
        load_posterior(source)
    return caught.value


def reasons(posterior):
    return [reason.code for reason in posterior.provenance.trust.reasons]


def ultranest_results(names=("a", "twice"), converged=True, best=-1.0):
    return {
        "logz": -5.9,
        "logzerr": 0.2,
        "paramnames": list(names),
        "maximum_likelihood": {"logl": best, "point_untransformed": [0.4]},
        "insertion_order_MWW_test": {"independent_iterations": np.inf, "converged": converged},
    }


def write_ultranest(folder="out/run1", **options):
    results, folder = ultranest_results(**options), Path(folder)
    for name in ("chains", "info"):
        (folder / name).mkdir(parents=True)
    (folder / "info/results.json").write_text(json.dumps(results))
    names = " ".join(results["paramnames"])
    for name, header, columns in (
        ("weighted_post", f"weight logl {names}", [WEIGHTS, LOGLIKE, POINTS]),
        ("weighted_post_untransformed", f"weight logl {names}", [WEIGHTS, LOGLIKE, POINTS / 50]),
        ("equal_weighted_post", names, [np.repeat(POINTS, [1, 2, 3, 4], axis=0)]),
        ("run", "logz logzerr logvol nlive logl logwt insert_order", [np.ones((4, 7))]),
    ):
        np.savetxt(folder / f"chains/{name}.txt", np.column_stack(columns), header=header, comments="")


@pytest.mark.parametrize(
    "pattern",
    ["out", "out/run1", "out/run1/*", "*/*/chains", "*/*/chains/*", "*/*/info/*", "*/*/*/weighted_post.txt"],
)
def test_any_level_of_ultranests_folder_gives_the_weighted_posterior(pattern):
    write_ultranest()
    with recording() as read:
        posterior = load_posterior(sorted(Path().glob(pattern)))
    assert posterior.mean == pytest.approx([3, 30])
    assert (posterior.log_z, posterior.log_z_error) == (-5.9, 0.2)
    assert [(axis.name, axis.derived) for axis in posterior.axes] == [("a", False), ("twice", True)]
    assert {path.name for path in read} == {"weighted_post.txt", "results.json"}
    assert posterior.origin.marks_derived
    assert "not_converged" not in reasons(posterior)


def test_ultranests_resampled_rows_are_worth_no_more_than_their_points():
    write_ultranest(names=("log mass", "weight"))
    posterior = load_posterior("out/run1/chains/equal_weighted_post.txt")
    assert posterior.names == ["log mass", "weight"]
    assert posterior.effective_size() == pytest.approx(1 / (WEIGHTS**2).sum())


def test_ultranests_own_test_counts_and_another_runs_results_do_not():
    write_ultranest("failed", converged=False)
    write_ultranest("mixed", best=-7.0)
    assert "not_converged" in reasons(load_posterior("failed"))
    assert load_posterior("mixed").log_z is None


def test_several_ultranest_runs_are_listed():
    write_ultranest("out/run1")
    write_ultranest("out/run2")
    assert "run2" in str(refusal("out"))


@pytest.mark.parametrize(
    ("name", "cause"), [("weighted_post_untransformed", "unit cube"), ("run", "no param")]
)
def test_ultranests_working_tables_are_refused_by_name(name, cause):
    write_ultranest()
    error = refusal(f"out/run1/chains/{name}.txt")
    assert error.code == "no_posterior_sample"
    assert cause in str(error)


def test_ultranests_dict_of_results():
    points = {"upoints": POINTS / 50, "points": POINTS, "weights": WEIGHTS, "logl": LOGLIKE}
    results = ultranest_results() | {
        "weighted_samples": points,
        "samples": POINTS,
        "posterior": {"mean": [3, 30]},
    }
    posterior = load_posterior(results)
    assert holds_posterior(results)
    assert (posterior.names, posterior.log_z) == (["a", "twice"], -5.9)
    assert posterior.mean == pytest.approx([3, 30])


@pytest.mark.parametrize("explored", [True, False])
def test_a_nautilus_sampler_gives_its_transformed_points(explored):
    class Sampler:
        __module__ = "nautilus.sampler"
        prior, n_like, log_z = object(), 4, -5.9

        def posterior(self, return_as_dict):
            return {"a": POINTS[:, 0]}, np.log(WEIGHTS), LOGLIKE

    Sampler.explored = explored
    posterior = load_posterior(Sampler())
    assert (posterior.names, posterior.log_z, posterior.mean[0]) == (["a"], -5.9, pytest.approx(3))
    assert ("unfinished_run" in reasons(posterior)) != explored


@pytest.mark.parametrize("discarded", [0, 100])
def test_a_nautilus_checkpoint_gives_its_evidence_and_blobs_and_says_what_it_lacks(discarded):
    """The likelihood is 2u on the unit interval, which is cut into two shells at 0.75."""
    shells = [(np.arange(count) + 0.5) / count for count in (1000, 2000)]
    shells = [np.r_[np.full(discarded, 0.5), u] for u in (0.75 * shells[0], 0.75 + 0.25 * shells[1])]
    with h5py.File("run.h5", "w") as file:
        for index, u in enumerate(shells):
            file[f"sampler/points_{index}"], file[f"sampler/log_l_{index}"] = u[:, None], np.log(2 * u)
            file[f"sampler/blobs_{index}"] = np.rec.fromarrays([30 * u], names="mass")
        file["sampler"].attrs.update(shell_log_v=np.log([0.75, 0.25]), shell_n=[1000, 2000], explored=True)
    posterior = load_posterior("run.h5")
    assert (posterior.names, reasons(posterior)) == (["prior_quantile_0", "mass"], ["unit_cube"])
    assert (*posterior.mean, posterior.log_z) == pytest.approx((2 / 3, 20, 0), abs=1e-4)


def write_coda(index="CODAindex.txt", chain="CODAchain{}.txt", start=501):
    Path("bugs").mkdir()
    Path("bugs", index).write_text(f"a 1 20\nb[1, 2]\t21\t{40 + 501 - start}\n")
    iterations = np.r_[501:521, start:521]
    for number in (1, 2):
        values = np.r_[np.full(20, number), np.full(521 - start, -2)] + (-1.0) ** iterations
        np.savetxt(Path("bugs", chain.format(number)), np.column_stack([iterations, values]), "%g")


@pytest.mark.parametrize("given", ["bugs", "bugs/CODA", "bugs/CODAindex.txt", "bugs/*"])
def test_coda_is_split_by_its_index(given):
    write_coda()
    posterior = load_posterior(sorted(Path().glob(given)) or given, burn_in=0)
    assert (posterior.names, posterior.chain.max()) == (["a", "b[1, 2]"], 1)
    assert posterior.mean == pytest.approx([1.5, -2])


def test_one_coda_chain_with_monitors_that_started_apart():
    write_coda("codaIndex.txt", "coda{}.txt", start=511)
    posterior = load_posterior("bugs/coda2.txt", burn_in=0)
    assert (len(posterior.samples), posterior.mean.tolist()) == (10, [2, -2])
    assert {"other_chains", "partial_step"} <= {notice.code for notice in posterior.notices}


@pytest.mark.parametrize(
    ("index", "code"),
    [
        (None, "invalid_metadata"),
        ("a one 20\n", "invalid_metadata"),
        ("a 1 20\nb 21 50\n", "names_disagree"),
        ("a 1 10\nb 11 40\n", "names_disagree"),
    ],
)
def test_a_coda_chain_without_its_own_index_is_refused(index, code):
    write_coda()
    Path("bugs/CODAindex.txt").unlink()
    if index:
        Path("bugs/CODAindex.txt").write_text(index)
    assert refusal("bugs/CODAchain1.txt").code == code


def test_pymultinests_folder_has_its_names_in_json():
    np.savetxt("toy_.txt.gz", np.column_stack([WEIGHTS, -2 * LOGLIKE, POINTS]))
    Path("toy_stats.dat").write_text("Nested Sampling Global Log-Evidence : -5.8 +/- 0.14\n")
    Path("toy_params.json").write_text('["a", "b"]')
    for name in ("toy_stats.json", "notes.json", "toy_summary.txt", "toy_post_separate.dat"):
        Path(name).write_text("{}")
    posterior = load_posterior(".")
    assert (posterior.names, posterior.log_z) == (["a", "b"], -5.8)


@pytest.mark.parametrize(("first", "expected"), [("p--a", ["p--a"]), ("a", ["a", "prior"])])
def test_only_cosmosis_lists_its_prior_among_the_parameters(first, expected):
    np.savetxt("c.txt", np.column_stack([np.ones(4), -LOGLIKE, POINTS]))
    Path("c.paramnames").write_text(f"{first}\nprior\n")
    assert load_posterior("c.txt").names == expected


@pytest.mark.parametrize(("limits", "marks"), [("0 N", True), ("1 1", False), ("N N", False)])
def test_only_a_true_range_says_that_a_getdist_parameter_was_sampled(limits, marks):
    np.savetxt("c.txt", np.column_stack([np.ones(4), -LOGLIKE, np.ones((4, 2))]))
    Path("c.paramnames").write_text("a\nb*\n")
    Path("c.ranges").write_text(f"a {limits}\n")
    assert load_posterior("c.txt").origin.marks_derived == marks


def test_stans_diagnostic_file_is_refused_but_not_a_model_with_such_names():
    Path("d.csv").write_text("# stan_version_major = 2\nlp__,x.1,c,p_x.1,p_c,g_x.1,g_c\n-1,1,2,3,4,5,6\n")
    Path("o.csv").write_text("# stan_version_major = 2\nlp__,x,p_x,g_y\n-1,1,2,3\n")
    assert "diagnostic file" in str(refusal("d.csv"))
    assert load_posterior("o.csv").names == ["x", "p_x", "g_y"]


def test_two_files_with_one_chain_number_are_not_chosen_between():
    for name in ("run_1.csv", "run_01.csv", "run_2.csv"):
        Path(name).write_text("a\n0.5\n1.5\n")
    assert refusal("run").code == "ambiguous_root"
