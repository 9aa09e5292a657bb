"""Using other cores for work that releases the GIL: hashing, sorting and other array work."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Value = TypeVar("Value")

_MAX_THREADS = 4  # The work is bound by memory bandwidth, and by the GIL between NumPy calls.


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit the BLAS to one thread inside a block, or inside a function that this decorates.

    That is quicker for small matrices and beside threads of our own, and it makes the rounding independent
    of the number of cores.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        yield


def in_background(call: Callable[[], Value]) -> "Future[Value]":
    """Start a call in a thread of its own."""
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(max_workers=1)
    future = executor.submit(call)
    executor.shutdown(wait=False)
    return future


def map_threads(
    function: Callable[[Item], Value], items: Sequence[Item], worthwhile: bool = True
) -> list[Value]:
    """``[function(item) for item in items]``, spread over the cores if the caller finds that `worthwhile`."""
    count = min(usable_cores(), _MAX_THREADS, len(items))
    if count < 2 or not worthwhile:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    def run_share(index: int) -> list[Value]:
        start, stop = index * len(items) // count, (index + 1) * len(items) // count
        return [function(item) for item in items[start:stop]]

    with one_blas_thread(), ThreadPoolExecutor(count - 1) as executor:
        others = executor.map(run_share, range(1, count))
        return run_share(0) + [value for share in others for value in share]
