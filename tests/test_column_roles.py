"""Every operation that reads a posterior can be told what a table's columns are."""

import numpy as np
import pandas as pd
import pytest

ROLES = ("--column-roles", "w=weight,weight=parameter")
GAUSSIAN = '{"kind": "gaussian", "axes": [{"name": "%s"}], "mean": [1], "cov": [[0.5]]}'


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Standard normal draws, weighted towards a = 1."""
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).normal(size=(2, 4000))
    pd.DataFrame({"a": a, "weight": b, "w": np.exp(-((a - 2) ** 2) / 2)}).to_csv("t.csv", index=False)
    for name in "ac":
        (tmp_path / f"{name}.json").write_text(GAUSSIAN % name)


@pytest.mark.parametrize(
    "call",
    [
        ("summarize", "t.csv"),
        ("summarize", "t.csv", "--each", "--out", "o"),
        ("adapt", "t.csv", "--to-gaussian"),
        ("join", "t.csv", "c.json"),
        ("compare", "a.json", "t.csv"),
        ("hvis", "init", "t.csv", "--state", "s", "--read-as", "posterior"),
    ],
)
def test_the_roles_take_effect_or_are_refused(cli, call):
    assert "missing_column" in str(cli(*call, "--column-roles", "w=weight,weight=parameter,v=chain"))
    assert "invalid_weights" in str(cli(*call))
    reply = cli(*call, *ROLES)
    assert reply.result
    assert "invalid_weights" not in str(reply)


def test_a_run_with_roles_is_replayed(cli):
    reply = cli("summarize", "t.csv", *ROLES, "--out", "o")
    assert reply.result["parameters"][0]["mean"] == pytest.approx(1, abs=0.1)
    assert cli("validate", "o", "--root", ".").result["level"] == "replayed"
