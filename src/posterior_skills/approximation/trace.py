"""The training trace: what the optimiser did, in a form that others can check."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.trained import Training
from posterior_skills.contract.environment import numerical_environment
from posterior_skills.io.outputs import LARGEST_INLINE_ARRAY, Outputs

TRACE_NAME = "training_trace.json"


def environment() -> JsonObject:
    """What float32 training depends on. It always runs on one thread."""
    return numerical_environment() | {"threads": 1}


def is_large(training: Training) -> bool:
    """Whether the parameters go into a file of their own, with digests in the trace."""
    return training.optimizer == "soap" or sum(map(np.size, training.after.values())) > LARGEST_INLINE_ARRAY


def _digests(parameters: Mapping[str, Floats]) -> JsonObject:
    return {
        name: {"sum": array.sum(dtype=float), "norm": np.sqrt((array.astype(float) ** 2).sum())}
        for name, array in parameters.items()
    }


def trace_json(training: Training, model: str, seed: int) -> JsonObject:
    """The trace, without the reference to a file of parameters."""
    large = is_large(training)
    return {
        "schema_version": 1,
        "model": model,
        "optimizer": training.optimizer,
        "learning_rate": training.learning_rate,
        "steps": training.steps,
        "seed": seed,
        "loss_before": training.loss_before,
        "loss_after": training.loss_after,
        "params_before": _digests(training.before) if large else training.before,
        "params_after": _digests(training.after) if large else training.after,
        "optimizer_state_changed": training.changed,
        **training.details,
        "loss_history": {
            name: {"step": [step for step, _ in history], "loss": [loss for _, loss in history]}
            for name, history in training.history.items()
        },
        **({"environment": environment()} if model == "auto" else {}),
    }


def write_arrays(arrays: Mapping[str, NDArray[Any]], name: str | Path, outputs: Outputs) -> JsonObject:
    """Stage an npz file, and return the reference to it from a document in the same folder."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return {"file": Path(name).name, "sha256": outputs.write(name, buffer.getbuffer())}


def stored_parameters(training: Training) -> dict[str, Floats]:
    """The arrays in a trace's file of parameters."""
    sides = {"before": training.before, "after": training.after}
    return {f"{side}/{name}": array for side, named in sides.items() for name, array in named.items()}


def write_trace(trace: JsonObject, training: Training, name: str | Path, outputs: Outputs, key: str) -> None:
    """Stage the trace, and beside it any large set of parameters."""
    if is_large(training):
        beside = Path(name).with_suffix(".params.npz")
        trace = trace | {
            "params_file": write_arrays(
                stored_parameters(training), beside if isinstance(name, Path) else str(beside), outputs
            )
        }
    outputs.json(name, trace, key=key)
