"""A damaged HDF5 file gives a result or a clean error."""

import random
from pathlib import Path

import h5py
import numpy as np
import pytest


def write_emcee(file, draws):
    group = file.create_group("mcmc")
    group.attrs["iteration"] = len(draws)
    group["chain"], group["log_prob"] = draws, -np.square(draws).sum(axis=2)


def write_arviz(file, draws):
    file.create_group("posterior")["theta"] = draws.transpose(1, 0, 2)


@pytest.mark.parametrize("write", [write_emcee, write_arviz])
def test_cuts_and_lost_blocks_are_never_our_own_fault(cli, write):
    with h5py.File("whole.h5", "w") as file:
        write(file, np.random.default_rng(0).normal(size=(30, 4, 2)))
    assert cli("summarize", "whole.h5").result["n_parameters"] == 2
    content, rng, statuses = Path("whole.h5").read_bytes(), random.Random(0), set()
    for number in range(40):
        start = rng.randrange(len(content))
        rest = b"" if number % 2 else bytes(256) + content[start + 256 :]
        Path(f"{number}.h5").write_bytes(content[:start] + rest)
        statuses.add(cli("summarize", f"{number}.h5").status)
    assert statuses == {0, 2}
