"""Requests beyond the stated limits are refused within a cap on memory and processor time."""

import json
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from posterior_skills.io.documents import read_posterior

DRAWS = {"kind": "samples", "axes": [{"name": "a"}], "samples": [[1], [2]]}


def capped(*arguments, largest_file=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        if largest_file:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2)

    words = [json.dumps(word) if isinstance(word, dict) else str(word) for word in arguments]
    command = [sys.executable, "-B", "-m", "posterior_skills", *words]
    done = subprocess.run(command, capture_output=True, preexec_fn=limit, check=False)
    return done.returncode, json.loads(done.stdout)["errors"][0]["code"]


def npy_header(path, rows, whole):
    """An npy file that is all one hole, or that lacks its data."""
    with Path(path).open("wb") as stream:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": "<f8", "fortran_order": False, "shape": (rows, 1)}
        )
        stream.truncate(stream.tell() + 8 * rows * whole)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_huge_json_file():
    with Path("huge.json").open("wb") as stream:
        stream.truncate(2 << 30)
    assert capped("join", "huge.json") == (2, "too_large")


@pytest.mark.parametrize(("whole", "code"), [(True, "too_large"), (False, "malformed_array_file")])
def test_a_huge_array(whole, code):
    npy_header("huge.npy", 3 << 30, whole)
    assert capped("join", DRAWS | {"samples": {"file": "huge.npy"}}) == (2, code)


def test_an_archive_whose_array_promises_more_than_it_holds():
    npy_header("x.npy", 1 << 40, whole=False)
    with zipfile.ZipFile("pairs.npz", "w") as archive:
        archive.write("x.npy")
    assert capped("fit", "--simulations", "pairs.npz", "--observation", 1) == (2, "malformed_array_file")


def test_too_many_draws():
    wide = {
        "kind": "samples",
        "axes": [{"name": f"x{index}"} for index in range(200)],
        "samples": [[0] * 200],
    }
    assert capped("join", wide, "--sample-count", 10**7) == (2, "too_large")
    assert capped("join", DRAWS, "--sample-count", 10**12) == (2, "invalid_request")


def test_too_many_parameters():
    np.save("wide.npy", np.random.default_rng(0).normal(size=(5, 5001)))
    assert capped("summarize", "wide.npy", "--out", "run") == (2, "parameter_count")


def test_a_disk_that_fills_leaves_the_earlier_run(cli):
    cli("join", DRAWS, "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert capped("join", DRAWS, "--sample-count", 50_000, "--out", "run", largest_file=9999) == (
        2,
        "unwritable_output",
    )
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_an_interrupt_among_the_renames_does_not_mix_two_runs(cli, monkeypatch):
    cli("join", DRAWS, "--sample-count", 20_000, "--out", "run")
    real, calls = Path.replace, []

    def interrupted(self, target):
        calls.append(target)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert cli("join", DRAWS, "--sample-count", 30_000, "--out", "run").error["code"] == "interrupted"
    assert len(read_posterior("run/posterior.json").samples) == 30_000


def test_too_much_for_a_fit():
    rng = np.random.default_rng(0)
    for parameters, outputs, count in ((101, 2, 10), (10, 2, 10**7)):
        np.savez("pairs.npz", theta=rng.normal(size=(30, parameters)), x=rng.normal(size=(30, outputs)))
        np.save("observed.npy", np.zeros(outputs))
        flags = ("--observation", "observed.npy", "--sample-count", count)
        assert capped("fit", "--simulations", "pairs.npz", *flags) == (2, "too_large")


def test_too_much_for_a_stream():
    np.save("wide.npy", np.random.default_rng(0).normal(size=(60, 2001)))
    start = ("hvis", "init", "wide.npy", "--state", "state")
    assert capped(*start) == (2, "column_count")
    assert capped(*start, "--landmarks", 20_001) == (2, "invalid_request")
    assert not Path("state/state.json").exists()
