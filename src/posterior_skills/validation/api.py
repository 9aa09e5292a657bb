"""The validator as a Python function."""

from os import PathLike, fspath

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.runner import execute
from posterior_skills.io.jsonio import plain
from posterior_skills.validation.operations import VALIDATE


def validate(*targets: str | PathLike[str], **options: object) -> JsonObject:
    """Check traces, run folders and attempts."""
    return execute(VALIDATE, plain({"targets": [fspath(target) for target in targets], **options})).envelope()
