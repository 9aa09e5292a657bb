"""What self-tests share: calling an operation as the command line would, and expecting a refusal."""

from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, equal
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.runner import execute
from posterior_skills.errors import SkillError
from posterior_skills.io.jsonio import plain


def call(operation: AnyOperation, **request: Any) -> JsonObject:
    """The result of a whole call. Paths and arrays may be given as they are."""
    return dict(execute(operation, plain(request)).result)


def refuses(code: str, operation: AnyOperation, **request: Any) -> Check:
    """Check that a request is refused with this error code."""
    found = None
    try:
        call(operation, **request)
    except SkillError as error:
        found = error.code
    return equal(f"refuses_{code}", found, code)
