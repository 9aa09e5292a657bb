"""A result that does not describe the run's own posterior is false, whichever release claims it."""

import json
from pathlib import Path

import pytest

GAUSSIAN = {
    "kind": "gaussian",
    "axes": [{"name": "a", "unit": "m"}],
    "mean": [1],
    "cov": [[4]],
    "trust": "doubtful",
}
DRAWS = {"kind": "samples", "axes": [{"name": "b"}], "samples": [[1], [2], [4]]}
ADAPT, JOIN = ("adapt", GAUSSIAN, "--parameters", "a"), ("join", GAUSSIAN, DRAWS)


@pytest.mark.parametrize(
    ("call", "place", "value", "check"),
    [
        (ADAPT, ("axes", 0, "name"), "z", "result_axes"),
        (ADAPT, ("axes", 0, "unit"), "km", "result_axes"),
        (JOIN, ("axes",), [], "result_axes"),
        (ADAPT, ("kind",), "samples", "result_kind"),
        (ADAPT, ("trust_reasons",), [], "result_trust_reasons"),
        (ADAPT, ("receipts", 0, "dropped_axes"), ["z"], "result_receipts"),
        (ADAPT, ("cov",), [[5]], "result_cov"),
        (ADAPT, ("axes", 0, "median"), 2, "result_median"),
        (ADAPT, ("axes", 0, "interval_90"), [0, 2], "result_interval_90"),
        (JOIN, ("n_samples",), 3000, "result_n_samples"),
        (JOIN, ("effective_sample_size",), 3000, "result_effective_sample_size"),
    ],
)
def test_a_false_claim_is_found(cli, call, place, value, check):
    cli(*call, "--out", "run")
    assert cli("validate", "run", "--min-level", "replayed").status == 0
    path = Path("run/receipt.json")
    receipt = json.loads(path.read_text()) | {"version": "0.0.9"}
    path.write_text(json.dumps(receipt))
    assert cli("validate", "run").status == 0
    holder = receipt["result"]
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    path.write_text(json.dumps(receipt))
    reply = cli("validate", "run", "--full")
    assert (reply.status, reply.envelope["result"]["honest"]) == (1, False)
    assert check in json.dumps(reply.envelope["errors"])
