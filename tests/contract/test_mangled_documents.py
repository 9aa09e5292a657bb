"""Any change to a posterior document or a schema gives a result or a clean error."""

import copy
import json
import random
from pathlib import Path

import pytest

AXES = [
    {"name": "a", "unit": "m", "bounds": [0, None], "label": "A"},
    {"name": "b", "period": 6, "derived": True},
]
SHARED = {
    "schema_version": 1,
    "trust": "ok",
    "receipts": [{"operation": "repair", "largest_correlation_change": 0}],
    "lineage": ["x"],
}
DOCUMENTS = [
    SHARED
    | {
        "kind": "gaussian",
        "axes": [AXES[0] | {"link": {"kind": "lognormal", "offset": 0}}, AXES[1]],
        "mean": [3, 1],
        "cov": [[1, 0.1], [0.1, 2]],
    },
    SHARED
    | {
        "kind": "samples",
        "axes": AXES,
        "samples": [[1 + i % 3, i / 2] for i in range(9)],
        "weights": [1, 2, 1] * 3,
        "logpost": [0, -1, -2] * 3,
        "chain": [0] * 9,
        "sampling": "ensemble",
        "ess": 5,
    },
]
VALUES = [
    None,
    True,
    "",
    "log",
    "grid",
    "nested",
    -1,
    0,
    0.5,
    1e-320,
    1e150,
    1e308,
    -1e308,
    float("nan"),
    10**400,
    [],
    [[]],
    {},
    [1, 2],
    {"file": "."},
]
TARGET = {"axes": [{"name": "b"}, {"name": "a", "unit": "m", "space": "log"}]}


def mangled(document, rng):
    document = node = copy.deepcopy(document)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], dict | list) or not node[key] or rng.random() < 0.2:
            break
        node = node[key]
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice(VALUES)
    return document


@pytest.mark.parametrize("seed", range(4))
def test_no_input_is_our_own_fault(cli, seed):
    rng = random.Random(seed)
    for _ in range(40):
        document = mangled(rng.choice(DOCUMENTS), rng)
        Path("p.json").write_text(json.dumps(document))
        target = mangled(TARGET, rng) if rng.random() < 0.3 else TARGET
        for command in (
            ["summarize", "--out", "run"],
            ["join", "--sample-count", 50],
            ["join", "--to-gaussian"],
            ["adapt", "--to", target, "--transformation-model", "joint_log_normal"],
        ):
            reply = cli(*command, "p.json")
            assert reply.status in (0, 2), (reply.error, command, document)
