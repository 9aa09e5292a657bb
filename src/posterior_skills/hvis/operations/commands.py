"""The six operations.

Each one on an existing stream starts from the current step and records its number as ``at_step``, so that it
can be replayed. Those that change a stream hold the BLAS to one thread, so that they repeat on any number of
cores.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from posterior_skills.contract.operation import Operation
from posterior_skills.hvis.checks import check_add, check_extend, check_init, check_refresh, check_view
from posterior_skills.hvis.operations.add import compute_add
from posterior_skills.hvis.operations.folder import current_step, locked, require_vacant
from posterior_skills.hvis.operations.init import compute_init
from posterior_skills.hvis.operations.products import write_product
from posterior_skills.hvis.operations.requests import (
    AddRequest,
    ExtendRequest,
    InitRequest,
    RefreshRequest,
    StatusRequest,
    StreamPlotRequest,
    StreamRequest,
)
from posterior_skills.hvis.operations.update import compute_extend, compute_refresh
from posterior_skills.hvis.operations.views import compute_plot, compute_status, write_plots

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


INIT = Operation("init", InitRequest, compute_init, write_product, check_init, _vacant, _PREFIX)
ADD = Operation("add", AddRequest, compute_add, write_product, check_add, _exclusive, _PREFIX)
EXTEND = Operation("extend", ExtendRequest, compute_extend, write_product, check_extend, _exclusive, _PREFIX)
REFRESH = Operation(
    "refresh", RefreshRequest, compute_refresh, write_product, check_refresh, _exclusive, _PREFIX
)
STATUS = Operation("status", StatusRequest, compute_status, write_product, check_view, schema_prefix=_PREFIX)
PLOT = Operation("plot", StreamPlotRequest, compute_plot, write_plots, check_view, schema_prefix=_PREFIX)
