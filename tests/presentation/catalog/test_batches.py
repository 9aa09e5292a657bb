"""Rows that are made in other processes."""

from concurrent.futures import BrokenExecutor, Executor

import pytest

from posterior_skills.presentation.catalog.batches import finished_batches


def test_a_killed_worker_is_explained():
    class Broken(Executor):
        def submit(self, *arguments):
            raise BrokenExecutor

    with pytest.raises(ValueError, match="killed") as caught:
        list(finished_batches([1], print, Broken(), 1))
    assert caught.value.code == "worker_died"
