"""GetDist, CosmoMC and MontePython chains: weight, minus log posterior, then the parameters."""

import re
from dataclasses import replace
from pathlib import Path

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.paths import side_file
from posterior_skills.io.samplers.sides import described_axes, side_text
from posterior_skills.io.samplers.weights import checked, look_nested
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.rows import Rows, read_rows
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.run import Kind, SamplerRun
from posterior_skills.stats.weights import are_whole

_PROPERTY = re.compile(r"^\s*(\w+)\s*=\s*(\S+)", re.MULTILINE)
_SCALED_LABEL = re.compile(r"10\^\{[-+]?\d+\}")
_MONTEPYTHON_NAME = re.compile(r".*__\d+\.txt(\.gz)?")


def read(path: Path) -> SamplerRun:
    """The run in one chain file."""
    rows = read_rows(path)
    run = weighted_rows(rows, path)
    properties = _properties(path)
    updates = [comment.row for comment in rows.comments if "update proposal" in comment.text]
    is_montepython = bool(updates or _MONTEPYTHON_NAME.fullmatch(path.name))
    kind = {"nested": Kind.NESTED, "uncorrelated": Kind.INDEPENDENT}.get(
        properties.get("sampler", ""), run.kind
    )
    notices = [*run.notices, *(_scaled(run.axes) if is_montepython else ())]
    if side_file(path, ".paramnames") is None:
        message = (
            "The first two columns were taken as weight and minus log posterior, as GetDist writes them."
        )
        notices.append(Notice("assumed_format", message, "If they are parameters, give the format 'table'."))
    run = replace(
        run,
        sampler="montepython" if is_montepython else "mcmc" if kind is Kind.MCMC else kind.value,
        kind=kind,
        warmed_up=properties.get("burn_removed", "").startswith(("t", ".t")),
        adaptation_rows=(updates[-1],) if updates and kind is Kind.MCMC else (),
        notices=tuple(notices),
    )
    temperature = to_number(properties.get("temperature", "1"))
    if temperature == 1:
        return run
    from posterior_skills.io.samplers.cobaya import cooled

    return cooled(run, temperature, path)


def weighted_rows(rows: Rows, path: Path, stems: list[str] | None = None) -> SamplerRun:
    """Rows in GetDist's layout, which nested samplers write too."""
    if rows.values.shape[1] < 3:
        message = f"{path} has {rows.values.shape[1]} columns: too few for weight, posterior and a parameter."
        raise InputError("no_parameters", message, "If every column is a parameter, give the format 'table'.")
    axes, notices = described_axes(path, rows.values.shape[1] - 2, stems)
    weights, logpost = checked(rows.values[:, 0], str(path)), -rows.values[:, 1]
    return SamplerRun(
        format="getdist",
        sampler="mcmc",
        kind=Kind.NESTED if look_nested(weights, logpost) else Kind.MCMC,
        weighting="multiplicity" if are_whole(weights) else "weight",
        axes=axes,
        values=rows.values[:, 2:],
        weights=weights,
        logpost=logpost,
        notices=(*rows.notices, *notices),
    )


def _properties(path: Path) -> dict[str, str]:
    file = side_file(path, ".properties.ini")
    return dict(_PROPERTY.findall(side_text(file).lower())) if file else {}


def _scaled(axes: tuple[AxisSpec, ...]) -> list[Notice]:
    scaled = [
        f"{axis.name} ({found[0]})" for axis in axes if (found := _SCALED_LABEL.match(axis.label or ""))
    ]
    message = (
        f"MontePython stores these in scaled form, with the factor only in the label: {listing(scaled)}."
    )
    hint = "Quote each with its label, or apply the `scale` in the run's log.param."
    return [Notice("scaled_values", message, hint)] if scaled else []
