"""What the readers say about a faulty file, and that they do not say it about the mended one."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from posterior_skills import SkillError, read_results_file
from posterior_skills.io.samplers.read import read_run

ROWS = "0.5\t-1.5\n1.5\t-2.5\n0.25\t-1.25\n1.25\t-2.25\n"
STAN = "# stan_version_major = 2\n# method = {}\nlp__,a\n{},1.5\n{},2.5\n"
CHAIN = "3 0.5 0.1\n1 0.7 0.3\n4 0.6 0.2\n2 0.9 0.4\n"
COBAYA = "# weight minuslogpost a\n" + CHAIN


def cosmosis(sampler, settings="", column="post", rows=ROWS):
    return {"c.txt": f"#a--x\t{column}\n#sampler={sampler}\n#n_varied=1\n{settings}{rows}"}


def read(files, folder, given=None, format=None):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(content)
    return read_run([folder / (given or next(iter(files)))], format)


DOUBTS = {
    "unknown_sampler": (cosmosis("mystery"), cosmosis("metropolis")),
    "no_walkers": (cosmosis("emcee"), cosmosis("emcee", "#walkers=2\n")),
    "unfinished_run": (
        cosmosis("grid", "#nsample_dimension=5\n"),
        cosmosis("grid", "#nsample_dimension=4\n"),
    ),
    "approximate_draws": (
        {"s.csv": STAN.format("pathfinder", -1, -2)},
        {"s.csv": STAN.format("sample", -1, -2)},
    ),
    "fixed_parameters": ({"s.csv": STAN.format("sample", 0, 0)}, {"s.csv": STAN.format("sample", -1, -2)}),
}


@pytest.mark.parametrize("code", DOUBTS)
def test_a_doubt_counts_against_the_verdict(code, tmp_path):
    faulty, mended = (read(files, tmp_path / name) for name, files in zip("ab", DOUBTS[code], strict=True))
    assert (faulty.trust, [reason.code for reason in faulty.provenance.trust.reasons]) == ("doubtful", [code])
    assert (mended.trust, mended.warnings) == (None, ())


NOTICES = {
    "assumed_format": ({"c.txt": CHAIN}, {"c.txt": CHAIN, "c.paramnames": "a\n"}),
    "no_names": ({"t.csv": "0.5,1.5\n0.7,2.5\n"}, {"t.csv": "a,b\n0.5,1.5\n0.7,2.5\n"}),
    "no_side_file": ({"c.1.txt": COBAYA}, {"c.1.txt": COBAYA, "c.updated.yaml": "sampler:\n  mcmc:\n"}),
    "empty_rows": ({"t.csv": "a,b\n1,2\n,\n3,4\n"}, {"t.csv": "a,b\n1,2\n3,4\n"}),
    "uneven_grid": tuple(
        {"t.csv": "a,log_post\n" + "".join(f"{x},-1.5\n" for x in nodes)}
        for nodes in (2.0 ** np.arange(8), range(8))
    ),
}


@pytest.mark.parametrize("code", NOTICES)
def test_a_notice_says_how_a_file_was_read(code, tmp_path):
    faulty, mended = (read(files, tmp_path / name) for name, files in zip("ab", NOTICES[code], strict=True))
    assert code in [notice.code for notice in faulty.notices]
    assert (faulty.trust, mended.warnings) == (None, ())


@pytest.mark.parametrize(
    ("code", "files", "options"),
    [
        ("ambiguous_root", {"c_1.txt": CHAIN, "c.1.txt": CHAIN}, {"given": "c"}),
        ("ambiguous_root", {"c_1.txt": CHAIN, "c.txt": CHAIN}, {"given": "c"}),
        ("ambiguous_weights", {"t.csv": "a,weight,log_weight\n1,1,0\n2,1,-3\n"}, {}),
        ("invalid_axis", {"c.txt": CHAIN, "c.paramnames": "a\n", "c.ranges": "a 2 1\n"}, {}),
        ("invalid_metadata", cosmosis("emcee", "#walkers=some\n"), {}),
        ("invalid_weights", {"t.csv": "a,weight\n1,1\n2,-3\n"}, {}),
        ("malformed_file", {"r_dead-birth.txt": "0.5 -3 -1\n0.7 -4 -2\n"}, {}),
        ("malformed_ranges", {"c.txt": CHAIN, "c.paramnames": "a\n", "c.ranges": "a 0 high\n"}, {}),
        ("malformed_yaml", {"c.1.txt": COBAYA, "c.updated.yaml": "params: [\n"}, {}),
        ("names_disagree", {"c.txt": CHAIN, "c.paramnames": "a\nb\n"}, {}),
        ("no_posterior_sample", cosmosis("fisher"), {}),
        ("no_weights", cosmosis("nautilus"), {}),
        ("unknown_format", {"c.txt": CHAIN}, {"format": "stan"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_by_name(code, files, options, tmp_path):
    with pytest.raises(SkillError) as raised:
        read(files, tmp_path / "run", **options)
    assert raised.value.code == code


def test_a_root_is_not_rivalled_by_another_kind_of_file(tmp_path):
    files = {"c_1.txt": CHAIN, "c_2.txt": CHAIN.replace("0.1", "0.8"), "c.json": "{}", "c.paramnames": "a\n"}
    assert len(read(files, tmp_path / "run", given="c").samples) == 8


def test_a_results_table_is_only_for_tables(tmp_path):
    Path(path := tmp_path / "c.1.txt").write_text(COBAYA)
    with pytest.raises(SkillError) as raised:
        read_results_file(path)
    assert raised.value.code == "wrong_format"


def test_a_stack_of_chains_says_how_it_was_read(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((30, 4, 2)))
    (notice,) = read_run([tmp_path / "a.npy"]).notices
    assert (notice.code, "30 steps of 4 walkers" in notice.message) == ("array_layout", True)


def test_of_several_emcee_runs_only_the_usual_one_is_taken(tmp_path):
    def written(*groups):
        with h5py.File(path := tmp_path / f"{groups[0]}.h5", "w") as file:
            for name in groups:
                file[f"{name}/chain"], file[f"{name}/log_prob"] = np.ones((3, 2, 1)), np.ones((3, 2))
                file[name].attrs["iteration"] = 3
        return [path]

    assert [notice.code for notice in read_run(written("mcmc", "second")).notices] == ["other_groups"]
    with pytest.raises(SkillError) as raised:
        read_run(written("first", "second"))
    assert raised.value.code == "ambiguous_group"


@pytest.mark.parametrize(("label", "is_scaled"), [("10^{-9}A", True), ("100~A", True), ("10^{9}A", False)])
def test_scaled_values_are_those_whose_statement_has_a_factor(label, is_scaled, tmp_path):
    run = read({"c__1.txt": CHAIN, "c_.paramnames": f"A {label}\n"}, tmp_path / "run")
    assert ("scaled_values" in [notice.code for notice in run.notices]) == is_scaled
