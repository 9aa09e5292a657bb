"""One BLAS thread: quicker for matrices this small, and the numbers do not depend on the thread count."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread inside the block."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
