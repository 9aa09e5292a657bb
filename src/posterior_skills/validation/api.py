"""The validator as a Python function."""

import os
from dataclasses import replace
from typing import Any, TypeAlias

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.runner import execute
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import plain
from posterior_skills.validation.operations import VALIDATE

_PathLike: TypeAlias = str | os.PathLike[str]


def validate(
    *targets: _PathLike,
    min_level: str | None = None,
    max_level: str = "replayed",
    time_limit: float = 120,
    root: _PathLike | None = None,
    require_change: bool | None = None,
    require_lower_loss: bool | None = None,
    min_trust: str | None = None,
    max_c2st: float | None = None,
    reference: Any = None,
    policy: _PathLike | JsonObject | None = None,
    out: _PathLike | None = None,
) -> JsonObject:
    """Check that runs, harness attempts or training traces did what they claim.

    Parameters
    ----------
    targets
        Run folders, folders of runs, attempts or traces.
    min_level
        Reject what does not reach this level: ``"consistent"``, ``"recomputed"`` or ``"replayed"``.
    max_level
        Stop at this level. Hashes are checked at every level.
    time_limit
        Seconds for each run or attempt. What does not finish is skipped, never passed.
    root
        Read nothing outside this folder and the targets. Values from within it may be shown.
    require_change
        A quality gate: the optimizer must have moved a parameter.
    require_lower_loss
        A quality gate: training must have lowered the loss.
    min_trust
        A quality gate: the worst verdict that is accepted, ``"ok"``, ``"doubtful"`` or ``"unreliable"``.
    max_c2st
        A quality gate: the highest accuracy with which a classifier may tell the draws from `reference`.
    reference
        The reference for `max_c2st`: anything that `load_posterior` takes.
    policy
        `min_level` and the gates as a dict or a JSON file. An argument that is not None overrides it.
    out
        A folder for ``validation_report.json``, which lists every check.

    Returns
    -------
    dict
        The command's whole reply: ``ok``, ``result``, ``files``, ``warnings`` and ``errors``.

    Raises
    ------
    SkillError
        On bad input. A run that is rejected raises nothing, and has ``ok`` false.
    """
    arguments = {
        "targets": [_as_text(target) for target in targets],
        "min_level": min_level,
        "max_level": max_level,
        "time_limit": time_limit,
        "root": root,
        "require_change": require_change,
        "require_lower_loss": require_lower_loss,
        "min_trust": min_trust,
        "max_c2st": max_c2st,
        "policy": policy,
        "out": out,
    }
    operation = VALIDATE
    if reference is None or isinstance(reference, str | os.PathLike):
        arguments["reference"] = reference
    elif out is None:  # An object cannot travel in a JSON request.
        operation = replace(
            VALIDATE, compute=lambda each: VALIDATE.compute(replace(each, reference=reference))
        )
    else:
        message = "out writes a receipt, which cannot record a reference that is not a file."
        raise InputError(
            "invalid_option", message, "Save the reference and give its path, or leave out unset."
        )
    request = {name: plain(_as_text(value)) for name, value in arguments.items() if value is not None}
    return execute(operation, request).envelope()


def _as_text(value: Any) -> Any:
    """A path as a string, and anything else as it is."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value
