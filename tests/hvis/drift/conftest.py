import itertools

import pytest

from posterior_skills import add_to_stream, init_stream


class Feed:
    """A stream in a folder of its own, with a map too small to take any time."""

    def __init__(self, state, table, **options):
        self.state = state
        self.started = init_stream(table, state, **{"landmarks": 20, "max_its": 1, "components": 2} | options)

    def add(self, table):
        return add_to_stream(table, self.state, max_its=0)


@pytest.fixture
def feed(tmp_path):
    numbers = itertools.count()
    return lambda table, **options: Feed(tmp_path / f"state{next(numbers)}", table, **options)
