"""Tasks for a worker. A new interpreter must be able to import them."""

import os
import signal

from posterior_skills.contract.checks import passed
from posterior_skills.io.files import confined, read_bytes


def process_id():
    yield passed("pid", str(os.getpid()))


def printing():
    print("This is no part of the answer.", flush=True)
    yield from process_id()


def endless():
    """It never returns to the interpreter, where an exception could stop it."""
    yield from process_id()
    sum(range(10**18))


def dying():
    yield from process_id()
    os.kill(os.getpid(), signal.SIGKILL)


def raising():
    raise KeyError("mean")


def reading(path, roots=None):
    if roots is None:
        yield passed("read", read_bytes(path).decode())
    else:
        with confined(roots):
            yield from reading(path)
