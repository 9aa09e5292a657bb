"""An operation, declared once. Its flags, help, receipt and replay all follow from this."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import Notice
from posterior_skills.io.outputs import Outputs

Request = TypeVar("Request")
Product = TypeVar("Product")


@dataclass(frozen=True)
class Outcome(Generic[Product]):
    """What `Operation.compute` returns.

    Attributes
    ----------
    result
        The reply's ``result``. Arrays become lists and NaN becomes null. Put anything that grows with the
        input in a list of records, since a long reply is shortened by cutting its largest list.
    product
        Whatever the writer needs.
    warnings
        What the caller should know.
    errors
        Why a validation failed. Any makes the exit status 1.
    resolved
        Request fields that the computation settled, for the receipt.
    """

    result: JsonObject
    product: Product
    warnings: tuple[Notice, ...] = ()
    errors: tuple[Notice, ...] = ()
    resolved: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class Operation(Generic[Request, Product]):
    """One thing that a skill does.

    Attributes
    ----------
    name
        Its command, unique over all skills.
    request_type
        A frozen dataclass with a field for each property of the input schema.
    compute
        Takes the request, and writes none of the outputs.
    write
        Stages the files. It is called on every run; ``outputs.folder`` is None without ``--out``.
    checks
        Tests a past run of this operation, beyond the hashes and replay that every run gets. First come any
        at the level ``consistent``, which compare the result with the run's own files and must hold whichever
        release made it. In a run of another release, a failure above that level only lowers the level.
    lock
        Held from before `compute` until the files are in place.
    schema_prefix
        Its schemas are ``<prefix><name>.input.json`` and ``<prefix><name>.output.json``.
    replay
        What the validator calls in place of a `compute` that has side effects, such as starting workers.
    pruned
        The files in a past run's receipt that later runs have deleted by design. Their absence is no
        forgery, but the run can then be checked only at the level ``consistent``.
    """

    name: str
    request_type: Callable[..., Request]
    compute: Callable[[Request], Outcome[Product]]
    write: Callable[[Product, Request, Outputs], None]
    checks: Callable[[Run], Iterable[Check]] = lambda run: ()
    lock: Callable[[Request], AbstractContextManager[object]] = lambda request: nullcontext()
    schema_prefix: str = ""
    replay: Callable[[Request], Outcome[Product]] | None = None
    pruned: Callable[[Run], Collection[Path]] = lambda run: ()

    @property
    def input_schema(self) -> str:
        """The name of the schema of its request."""
        return f"{self.schema_prefix}{self.name}.input"

    @property
    def output_schema(self) -> str:
        """The name of the schema of its result."""
        return f"{self.schema_prefix}{self.name}.output"


AnyOperation: TypeAlias = Operation[Any, Any]
