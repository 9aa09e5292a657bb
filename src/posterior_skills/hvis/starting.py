"""The ``init`` operation.

BLAS is held to one thread, here and in the other operations, so that a run repeats on any number of cores.
"""

from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.errors import InputError, Notice
from posterior_skills.hvis import store
from posterior_skills.hvis.atlas import Reservoir, freeze
from posterior_skills.hvis.checks import check_generation
from posterior_skills.hvis.columns import Cells, infer_columns
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.model_json import as_mixture, mixture_to_json
from posterior_skills.hvis.placement import as_coordinates
from posterior_skills.hvis.preparation import prepare
from posterior_skills.hvis.report import axis_columns, status_of, warnings_of, with_carried, write_columns
from posterior_skills.hvis.settings import Settings
from posterior_skills.hvis.sources import all_records, not_data, whole_table
from posterior_skills.hvis.stream import Stream
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.tables import Table, load_table

MOST_COLUMNS = 2000


class Generation(NamedTuple):
    """A change of state that makes a new atlas, and that atlas as columns."""

    change: store.Change
    parts: list[dict[str, Cells]]


def atlas_columns(stream: Stream) -> dict[str, Cells]:
    """Each landmark's number, coordinates and component."""
    model, atlas = stream.model, stream.atlas
    component = model.read(atlas.reservoir.records).posterior.argmax(axis=0)
    return {"row": np.arange(len(component)), **axis_columns(atlas.coordinates), "component": component}


def write_generation(made: Generation, request: JsonObject, outputs: Outputs) -> None:
    """Stage ``atlas.csv`` and the new state."""
    if outputs.folder is not None:
        write_columns(outputs.path("atlas.csv", "atlas"), made.parts)
    store.stage(Path(request["state"]), made.change, outputs)


def _compute(request: JsonObject) -> Outcome[Generation]:
    path, rng = Path(request["table"]), np.random.default_rng(request["seed"])
    settings = Settings(
        **{field.name: request[field.name] for field in fields(Settings) if field.name in request}
    )
    model = as_mixture(inline_or_file(request["model"], "model")[0]) if "model" in request else None
    table = whole_table(path, text=request.get("carry", ()))
    if model is None:
        reasons = _carried(table, request)
        cells = {name: column for name, column in table.columns.items() if name not in reasons}
    else:
        cells, rest, _ = all_records(path, model.columns)
        reasons = dict.fromkeys(rest, "the model does not have it")
    _require_data(cells, reasons, path)
    kinds = {
        table.find(name): kind
        for kind in ("numeric", "count", "categorical")
        for name in request.get(kind, ())
    }
    count = len(table) if "atlas" in request else request["landmarks"]
    with threadpool_limits(1):
        held_out = _held_out(request, model, cells, kinds)
        model, reference, records, rows = prepare(
            cells, model, count, held_out, rng, request.get("components"), kinds
        )
        reservoir = Reservoir(model, records[rows], settings)
        coordinates = (
            _supplied(request["atlas"], len(rows), settings) if "atlas" in request else reservoir.embed(rng)
        )
        atlas = freeze(reservoir, coordinates)
    stream = Stream.start(atlas, reference, request["estimator"], request.get("drift_threshold_nats"))
    verbatim = whole_table(path, text=reasons).columns if reasons and "out" in request else {}
    carried = {name: verbatim[name][rows] for name in reasons if name in verbatim}
    made = store.change("init", None, stream, carried=list(reasons))
    result = status_of(stream, made.step) | _description(model, len(records), reasons)
    product = Generation(made, [with_carried(atlas_columns(stream) | {"row": rows}, carried)])
    return Outcome(result, product, (*table.notices, *_carried_notice(reasons), *warnings_of(stream, result)))


def _carried(table: Table, request: JsonObject) -> dict[str, str]:
    asked = dict.fromkeys(map(table.find, request.get("carry", ())), "as asked")
    if "columns" in request:
        chosen = set(map(table.find, request["columns"]))
        return dict.fromkeys((name for name in table.columns if name not in chosen), "as asked") | asked
    typed = {
        table.find(name) for kind in ("numeric", "count", "categorical") for name in request.get(kind, ())
    }
    return {name: reason for name, reason in not_data(table).items() if name not in typed} | asked


def _require_data(cells: dict[str, Cells], reasons: dict[str, str], path: Path) -> None:
    if not 1 <= len(cells) <= MOST_COLUMNS:
        message = f"{path} has {len(cells)} columns to model, and {len(reasons)} that are not data."
        hint = f"Give a table with rows, and name from 1 to {MOST_COLUMNS} of its columns with --columns."
        raise InputError("column_count", message, hint)


def _held_out(
    request: JsonObject, model: Mixture | None, cells: dict[str, Cells], kinds: dict[str, str]
) -> dict[str, Cells] | None:
    if "reference" not in request:
        return None
    categorical = [name for name, kind in kinds.items() if kind == "categorical"]
    return all_records(
        Path(request["reference"]), model.columns if model else infer_columns(cells, categorical)
    ).cells


def _supplied(path: str, count: int, settings: Settings) -> Cells:
    table = load_table(Path(path))
    axes = list(axis_columns(np.empty((0, settings.emb_dim))))
    return as_coordinates(
        table.matrix(axes if "x" in table.columns else None), path, (count, settings.emb_dim)
    )


def _description(model: Mixture, count: int, reasons: dict[str, str]) -> JsonObject:
    kinds = [
        {"name": name, "kind": field["kind"]}
        for field in mixture_to_json(model)["fields"]
        for name in field.get("names") or [field["name"]]
    ]
    carried = [{"name": name, "reason": reason} for name, reason in reasons.items()]
    return {"n_records": count, "fields": kinds, "carried": carried}


def _carried_notice(reasons: dict[str, str]) -> tuple[Notice, ...]:
    guessed = [f"{name!r} ({reason})" for name, reason in reasons.items() if reason.startswith("it")]
    if not guessed:
        return ()
    message = f"These columns are carried along, not modelled or watched: {', '.join(guessed[:8])}."
    return (Notice("columns_carried", message, "To choose for yourself, start again with --columns."),)


def _vacant(request: JsonObject) -> nullcontext[None]:
    store.require_vacant(Path(request["state"]))
    return nullcontext()


INIT = Operation(
    "init", dict, _compute, write_generation, lambda run: check_generation(run, _compute), _vacant, "hvis-"
)
