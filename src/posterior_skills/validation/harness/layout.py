"""Where a harness keeps the files of an attempt, and the names that its result gives to its claims."""

import os
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.validation.traces.trace import TRACE_NAMES

# Relative to the attempt.
LOGS = "recovery/logs"
PLAN = "recovery/experiment_plan.md"
RESULT = "recovery/recovery_result.json"
MANIFEST = "recovery/source_manifest.json"
COMMAND_LOG = f"{LOGS}/experiment_command_log.json"
INVOCATION_LOG = f"{LOGS}/generated_skill_invocations.json"
DATA_ITEM = f"{LOGS}/generated_data_item.json"
REQUIRED_FILES = (PLAN, COMMAND_LOG, INVOCATION_LOG, RESULT, MANIFEST)

# Relative to its logs.
PAIRS = "simulation_pairs.json"
SAMPLES = "approximate_posterior_samples.json"
REFERENCE_SAMPLES = "reference_posterior_samples.json"
METRICS = "posterior_metrics.json"

# Among the result's `mechanism_checks`.
REDUCED_TRAINING = "reduced_training_executed"
OPTIMIZER_STEP = "optimizer_step_executed"
FULL_TRAINING = "training_step_executed"
MODEL_LOADED = "qwen3_model_loaded"
LOSS_DECREASED = "loss_decreased"


def is_attempt(folder: Path) -> bool:
    """Whether a folder has any of the entries that mark an attempt."""
    return any(os.path.lexists(folder / name) for name in (PLAN, RESULT, MANIFEST, LOGS))


def required_files_present(attempt: Path) -> list[str]:
    """Those of `REQUIRED_FILES` that are there."""
    return [name for name in REQUIRED_FILES if os.path.isfile(attempt / name)]  # noqa: PTH113 (never raises)


def trace_file(folder: Path) -> Path | None:
    """The trace in a folder, under either of its names."""
    return next((folder / name for name in TRACE_NAMES if os.path.lexists(folder / name)), None)


def section(result: JsonObject, name: str) -> JsonObject:
    """A part of the result that should be an object; empty if it is not."""
    return result[name] if isinstance(result.get(name), dict) else {}
