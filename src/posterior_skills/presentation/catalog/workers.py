"""Where a catalogue's rows are computed: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from posterior_skills.errors import InputError

_CONNECTION_TIMEOUT = 10  # Seconds.


@contextmanager
def worker_pool(count: int, scheduler: str | None) -> Iterator[Executor | None]:
    """An executor, or None where one process is all there is to use."""
    if scheduler:
        with _cluster(scheduler) as executor:
            yield executor
    elif count > 1:
        # A fork starts with everything imported, but is safe only on Linux.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        pool = ProcessPoolExecutor(count, context, _start_worker)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield None


def _start_worker() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # The workers fill the cores between them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers an interrupt.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot shut its workers down."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECTION_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler answers at {address}: {error}"
        raise InputError(
            "scheduler_unreachable", message, "Check the address, or leave --scheduler out."
        ) from None
    with client:
        if not client.nthreads():
            message = f"The scheduler at {address} has no workers."
            raise InputError(
                "scheduler_unreachable", message, "Start some with `dask worker`, then run again."
            )
        yield client.get_executor(pure=False)
