"""`summarize --each`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from posterior_skills import summarize_catalog
from posterior_skills.summary.api.catalog import RowRecipe


def write_chain(path, centre, name="a--x", size=600):
    x = np.random.default_rng(centre).standard_normal(size)
    Path(path).parent.mkdir(exist_ok=True)
    np.savetxt(path, np.c_[centre + x, -(x**2) / 2], delimiter="\t", header=f"{name}\tpost", comments="#")


def rows(out="out"):
    with Path(out, "catalog.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def galaxies(cli):
    for number in range(6):
        write_chain(f"galaxies/g{number}.txt", number)
    return Path("galaxies")


def test_each_file_gets_its_row_and_a_bad_one_fails_alone(cli, galaxies):
    (galaxies / "g2.txt").write_text("#a--x\tpost\n1\t2\nnonsense\n3\t4\n")
    write_chain(galaxies / "=short.txt", 9, name="@b--y", size=30)
    reply = cli("summarize", "--each", galaxies, "--out", "out", "--fits", "--workers", 1)
    assert (reply.result["n_failed"], reply.result["verdicts"]["unreliable"]) == (1, 1)
    assert reply.result["failures"][0]["file"] == "g2.txt"
    assert reply.result["rows_by_code"]["low_ess"] >= 1
    table = rows()
    assert [row["file"] for row in table] == ["'=short.txt", *(f"g{number}.txt" for number in range(6))]
    assert (table[3]["status"], table[3]["a--x_mean"], table[0]["a--x_mean"]) == ("failed", "", "")
    assert float(table[0]["'@b--y_mean"]) == pytest.approx(9, abs=1)
    alone = cli("summarize", galaxies / "g4.txt").result["parameters"][0]
    assert (float(table[5]["a--x_mean"]), float(table[5]["a--x_p16"])) == (
        alone["mean"],
        alone["equal_tailed"][0],
    )
    assert fits.getdata("out/catalog.fits", "CATALOG")["a--x_std"][5] == alone["std"]
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "catalog.csv",
        "catalog.fits",
        "receipt.json",
    ]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_files_a_folder_a_list_and_workers_agree(cli, galaxies):
    Path("list.txt").write_bytes(
        b"\xef\xbb\xbf" + b"".join(b"galaxies/g%d.txt\r\n" % number for number in range(6))
    )
    cli("summarize", "--each", galaxies, "--out", "one", "--workers", 1)
    cli("summarize", "--each", *sorted(galaxies.iterdir()), "--out", "two", "--workers", 2)
    cli("summarize", "--each", "--list", "list.txt", "--out", "three")
    assert len(rows("one")) == 6
    assert rows("one") == rows("two") == rows("three")


def test_an_interrupted_catalogue_resumes_and_notices_a_changed_file(cli, galaxies, monkeypatch):
    real, command = RowRecipe.make_row, ("summarize", "--each", galaxies, "--out", "out", "--workers", 1)

    def interrupted(recipe, entry):
        if entry.name == "g4.txt":
            raise KeyboardInterrupt
        return real(recipe, entry)

    with monkeypatch.context() as patch:
        patch.setattr(RowRecipe, "make_row", interrupted)
        assert cli(*command).error["code"] == "interrupted"
    assert not Path("out/catalog.csv").exists()
    shutil.copytree("out", "other")
    assert cli(*command[:4], "other", "--burn-in", 5).result["environment"]["resumed_rows"] == 0
    write_chain(galaxies / "g1.txt", 50)
    assert cli(*command).result["environment"]["resumed_rows"] == 3
    assert np.allclose([float(row["a--x_mean"]) for row in rows()], [0, 50, 2, 3, 4, 5], atol=0.2)


def test_a_catalogue_in_its_own_input_folder_can_be_repeated(cli, galaxies):
    for _ in range(2):
        assert (
            cli("summarize", "--each", galaxies, "--out", galaxies, "--workers", 1).result["n_posteriors"]
            == 6
        )


def test_a_dask_cluster_makes_the_same_catalogue(cli, galaxies):
    from distributed import LocalCluster

    cli("summarize", "--each", galaxies, "--out", "local", "--workers", 1)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
    ) as cluster:
        reply = cli("summarize", "--each", galaxies, "--out", "out", "--scheduler", cluster.scheduler_address)
        assert reply.result["n_failed"] == 0
        assert cluster.scheduler.n_tasks == 6
    assert rows() == rows("local")
    assert cli("validate", "out").result["level"] == "replayed"


def test_the_function_returns_the_rows_that_the_command_writes(cli, galaxies):
    assert cli("summarize", "--each", galaxies, "--out", "out", "--workers", 1).result["n_failed"] == 0
    table = summarize_catalog(galaxies, out="python")
    assert rows("python") == rows()
    assert list(table.columns) == list(rows()[0])
    assert table.numbers("a--x_mean").tolist() == [float(row["a--x_mean"]) for row in rows()]
    assert [path.name for path in Path("python").iterdir()] == ["catalog.csv"]


def test_objects_are_sources_too_and_bad_rows_are_pointed_out():
    draws = np.random.default_rng(0).standard_normal((20_000, 1))
    assert summarize_catalog([draws, draws + 3]).notices == ()
    table = summarize_catalog({"good": draws + 3, "short": draws[:20], "bad": object()})
    assert table.columns["trust"].tolist() == ["ok", "unreliable", ""]
    assert table.numbers("x0_mean")[0] == pytest.approx(3, abs=0.05)
    assert [notice.code for notice in table.notices] == ["rows_failed", "rows_untrusted"]


def test_a_list_may_be_a_table_with_a_column_of_files(galaxies):
    Path("targets.csv").write_text("id,file\n7,galaxies/g4.txt\n8,galaxies/g2.txt\n")
    assert summarize_catalog(list_file="targets.csv").numbers("a--x_mean") == pytest.approx([4, 2], abs=0.25)


def test_a_replay_keeps_no_journal(cli, galaxies):
    from posterior_skills.summary.operations import SUMMARIZE, SummarizeRequest

    outcome = SUMMARIZE.replay(SummarizeRequest(files=[str(galaxies)], each=True, out="replayed"))
    assert (outcome.result["n_posteriors"], Path("replayed").exists()) == (6, False)


def test_an_empty_folder_is_refused(cli):
    Path("empty").mkdir()
    assert cli("summarize", "--each", "empty", "--out", "out").error["code"] == "no_inputs"


def test_a_resumed_row_keeps_its_infinite_numbers(tmp_path, monkeypatch):
    x = np.random.default_rng(0).standard_normal(600)
    np.savetxt(tmp_path / "run.csv", np.c_[x, np.where(x > 1, np.inf, x)], delimiter=",", header="a,b")
    with monkeypatch.context() as patch:
        patch.setattr("posterior_skills.presentation.catalog.files.discard_journal", lambda folder: None)
        fresh = summarize_catalog([tmp_path / "run.csv"], out=tmp_path / "out")
    monkeypatch.delattr(RowRecipe, "_summary")  # Only the journal can now give the row.
    resumed = summarize_catalog([tmp_path / "run.csv"], out=tmp_path / "out")
    assert fresh.numbers("b_p95") == resumed.numbers("b_p95") == np.inf
