"""Every skill states a parameter as ``summarize`` does."""

import json
from types import SimpleNamespace

import numpy as np

from posterior_skills.contract.receipts import as_in_release
from posterior_skills.version import __version__


def constraints(records):
    return [record["constraint"] for record in records]


def test_adapt_and_join_state_what_summarize_does(cli, tmp_path):
    rng = np.random.default_rng(0)
    columns = [rng.normal(0, 5, 4000) % 360, rng.normal(rng.choice([-5, 5], 4000)), rng.random(4000) < 0.1]
    axes = [{"name": "phi", "period": 360, "bounds": [0, 360]}, {"name": "b"}, {"name": "k"}]
    draws, normal = tmp_path / "draws.json", tmp_path / "normal.json"
    draws.write_text(json.dumps({"kind": "samples", "axes": axes, "samples": np.transpose(columns).tolist()}))
    normal.write_text(json.dumps({"kind": "gaussian", "axes": [{"name": "g"}], "mean": [1], "cov": [[4]]}))
    calls = {
        "adapted": ("adapt", draws, "--to", json.dumps({"axes": axes})),
        "normal": ("adapt", normal, "--to", '{"axes": [{"name": "g"}]}'),
        "joined": ("join", draws, normal, "--assume-independent"),
    }
    for name, call in calls.items():
        stated = constraints(cli(*call, "--out", tmp_path / name).result["axes"])
        assert stated == constraints(cli("summarize", tmp_path / name).result["parameters"])
    assert "±" in stated[0] or "+" in stated[0]
    assert " and " in stated[1]
    assert stated[2].startswith("P(0)")


def test_fit_states_an_angle_on_its_circle(cli, tmp_path):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1500)
    x = np.c_[np.cos(angles), np.sin(angles)] + 0.1 * rng.normal(size=(1500, 2))
    document = {
        "axes": [{"name": "phi", "period": 2 * np.pi, "bounds": [0, 2 * np.pi]}],
        "theta": angles[:, None].tolist(),
        "x": x.tolist(),
    }
    (tmp_path / "s.json").write_text(json.dumps(document))
    flags = ("--observation", "[1, 0]", "--sample-count", 2000, "--out", tmp_path / "fit")
    (phi,) = cli("fit", "--simulations", tmp_path / "s.json", *flags).result["parameters"]
    assert phi["std"] < 0.5
    assert 0 <= phi["mean"] <= 2 * np.pi
    assert np.cos(phi["mean"]) > 0.95
    assert [phi["constraint"]] == constraints(cli("summarize", tmp_path / "fit").result["parameters"])


def test_only_a_run_of_an_earlier_release_may_lack_its_statements():
    claimed, found = {"axes": [{"mean": 1}]}, {"axes": [{"mean": 1, "std": 2, "constraint": "1 ± 2"}]}
    earlier, own = (SimpleNamespace(version=version, result=claimed) for version in ("0.1.0", __version__))
    assert as_in_release(found, earlier) == {"axes": [{"mean": 1, "std": 2}]}
    assert as_in_release(found, own) == found
