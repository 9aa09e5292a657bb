"""Using other cores for work that releases the GIL: hashing, sorting and other array work."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_MOST_THREADS = 4


class Background(Generic[Value]):
    """A call that runs in a thread of its own."""

    def __init__(self, call: Callable[[], Value]) -> None:
        self._values: list[Value] = []
        self._errors: list[Exception] = []
        self._thread = threading.Thread(target=self._run, args=(call,), daemon=True)
        self._thread.start()

    def _run(self, call: Callable[[], Value]) -> None:
        try:
            self._values.append(call())
        except Exception as error:
            self._errors.append(error)

    def result(self) -> Value:
        """Wait for the call, and return or raise as it did."""
        self._thread.join()
        if self._errors:
            raise self._errors[0]
        return self._values[0]


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(
    function: Callable[[Item], Value], items: Sequence[Item], worthwhile: bool = True
) -> list[Value]:
    """``[function(item) for item in items]``, spread over the cores if the caller finds that `worthwhile`."""
    count = max(1, min(usable_cores(), _MOST_THREADS, len(items))) if worthwhile else 1

    def share(index: int) -> Callable[[], list[Value]]:
        part = items[index * len(items) // count : (index + 1) * len(items) // count]
        return lambda: [function(item) for item in part]

    if count == 1:
        return share(0)()
    from threadpoolctl import threadpool_limits

    # The BLAS's own threads would fight ours for the cores, and leave the work slower than on one.
    with threadpool_limits(1, user_api="blas"):
        others = [Background(share(index)) for index in range(1, count)]
        return share(0)() + [value for other in others for value in other.result()]
