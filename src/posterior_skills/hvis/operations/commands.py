"""The operations.

Each one on an existing stream starts from the current step and records its number as ``at_step``, so that it
can be replayed. Those that change a stream hold the BLAS to one thread, so that they repeat on any number of
cores.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from posterior_skills.contract.operation import Operation
from posterior_skills.contract.registry import load
from posterior_skills.hvis.operations.folder import current_step, locked, require_vacant
from posterior_skills.hvis.operations.products import StreamProduct, write_product
from posterior_skills.hvis.operations.requests import (
    AddRequest,
    ExtendRequest,
    InitRequest,
    RefreshRequest,
    StatusRequest,
    StreamPlotRequest,
    StreamRequest,
)
from posterior_skills.hvis.operations.results import (
    AddedBatch,
    ExtendedStream,
    PlottedStream,
    RefreshedStream,
    StartedStream,
    StreamStatus,
)

_PREFIX = "hvis-"


@contextmanager
def _vacant(request: StreamRequest) -> Iterator[None]:
    """Refuse a folder that is in use before any work is done. The commit checks again, under the lock."""
    require_vacant(request.folder)
    yield


@contextmanager
def _exclusive(request: StreamRequest) -> Iterator[None]:
    current_step(request.folder)  # Locking would create a folder that holds no stream.
    with locked(request.folder):
        yield


def _on_demand(place: str) -> Callable[..., Any]:
    """A function that is imported when it is called, so that a command loads only its own code."""
    return lambda *arguments: load(f"hvis.{place}")(*arguments)


INIT: Operation[InitRequest, StreamProduct[StartedStream]] = Operation(
    "init",
    InitRequest,
    compute=_on_demand("operations.init:compute_init"),
    write=write_product,
    checks=_on_demand("checks:check_init"),
    lock=_vacant,
    schema_prefix=_PREFIX,
)
ADD: Operation[AddRequest, StreamProduct[AddedBatch]] = Operation(
    "add",
    AddRequest,
    compute=_on_demand("operations.add:compute_add"),
    write=write_product,
    checks=_on_demand("checks:check_add"),
    pruned=_on_demand("checks:pruned_files"),
    lock=_exclusive,
    schema_prefix=_PREFIX,
)
EXTEND: Operation[ExtendRequest, StreamProduct[ExtendedStream]] = Operation(
    "extend",
    ExtendRequest,
    compute=_on_demand("operations.update:compute_extend"),
    write=write_product,
    checks=_on_demand("checks:check_extend"),
    pruned=_on_demand("checks:pruned_files"),
    lock=_exclusive,
    schema_prefix=_PREFIX,
)
REFRESH: Operation[RefreshRequest, StreamProduct[RefreshedStream]] = Operation(
    "refresh",
    RefreshRequest,
    compute=_on_demand("operations.update:compute_refresh"),
    write=write_product,
    checks=_on_demand("checks:check_refresh"),
    pruned=_on_demand("checks:pruned_files"),
    lock=_exclusive,
    schema_prefix=_PREFIX,
)
STATUS: Operation[StatusRequest, StreamProduct[StreamStatus]] = Operation(
    "status",
    StatusRequest,
    compute=_on_demand("operations.status:compute_status"),
    write=write_product,
    checks=_on_demand("checks:check_view"),
    pruned=_on_demand("checks:pruned_files"),
    schema_prefix=_PREFIX,
)
ACKNOWLEDGE: Operation[StatusRequest, StreamProduct[StreamStatus]] = Operation(
    "acknowledge",
    StatusRequest,
    compute=_on_demand("operations.update:compute_acknowledge"),
    write=write_product,
    checks=_on_demand("checks:check_acknowledge"),
    pruned=_on_demand("checks:pruned_files"),
    lock=_exclusive,
    schema_prefix=_PREFIX,
)
PLOT: Operation[StreamPlotRequest, StreamProduct[PlottedStream]] = Operation(
    "plot",
    StreamPlotRequest,
    compute=_on_demand("operations.plot:compute_plot"),
    write=_on_demand("operations.plot:write_plots"),
    checks=_on_demand("checks:check_view"),
    pruned=_on_demand("checks:pruned_files"),
    schema_prefix=_PREFIX,
)
