"""`summarize --each`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from posterior_skills.summary.catalog import making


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
    real, command = making.summarise_batch, ("summarize", "--each", galaxies, "--out", "out", "--workers", 1)

    def interrupted(paths, *rest):
        if paths[0].name == "g4.txt":
            raise KeyboardInterrupt
        return real(paths, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(making, "summarise_batch", interrupted)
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
