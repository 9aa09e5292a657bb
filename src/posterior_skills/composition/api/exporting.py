"""Exporting any posterior to GetDist, ArviZ or CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.adapt.samples import detached_from_run
from posterior_skills.composition.api.inputs import as_names
from posterior_skills.composition.export.arviz import plan_arviz
from posterior_skills.composition.export.getdist import CHAIN_FILE, plan_getdist
from posterior_skills.composition.export.plan import ExportPlan
from posterior_skills.composition.export.rows import GAUSSIAN_DRAWS, drawn_from
from posterior_skills.composition.export.table import plan_table
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.files import recording
from posterior_skills.io.load import load_posterior
from posterior_skills.io.outputs import Outputs, staged
from posterior_skills.io.samplers.exported import export_record
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import standard_spelling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import trust_to_json


@dataclass(frozen=True, kw_only=True)
class ExportRequest:
    """The fields of ``export.input.json``. From Python, the posterior may be an object."""

    posterior: Any
    to: str
    out: str
    parameters: Sequence[str] | None = None
    sample_count: int | None = None
    seed: int = 0
    burn_in: float | str = "auto"
    bounds: Mapping[str, Sequence[float | None]] | None = None
    periods: Mapping[str, float] | None = None
    column_roles: str | Mapping[str, str] | None = None
    format: str | None = None


class Export(NamedTuple):
    """What `export_posterior` wrote.

    Attributes
    ----------
    path
        What to give to ``getdist.loadMCSamples``, ``arviz.from_netcdf`` or ``pandas.read_csv``.
    posterior
        The draws as the files hold them.
    trust, warnings
        The input's verdict, or None for a Gaussian that nothing has judged; its reasons, and all else.
    weights
        ``kept``; ``equal``; ``repeated``, if rows are written out as often as they count; or ``resampled``.
    renamed
        The names that the format cannot take, and what the files call them.
    """

    path: str
    posterior: SamplePosterior
    trust: str | None
    warnings: tuple[Notice, ...]
    weights: str
    renamed: dict[str, str]


def export_posterior(
    posterior: Any,
    to: str,
    out: Path | str,
    *,
    parameters: str | Iterable[str] | None = None,
    sample_count: int | None = None,
    seed: int = 0,
    burn_in: float | str = "auto",
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    periods: Mapping[str, float] | None = None,
    column_roles: str | Mapping[str, str] | None = None,
    format: str | None = None,
) -> Export:
    """Write a posterior for GetDist, ArviZ or a spreadsheet, without its burn-in and with its verdict.

    Parameters
    ----------
    posterior
        Anything that `load_posterior` takes.
    to
        ``"getdist"``, ``"arviz"`` or ``"csv"``.
    out
        The folder for the root name ``posterior``, for ``posterior.nc`` or for ``posterior.csv``.
    parameters
        The axes to keep. The verdict still rests on all.
    sample_count, seed
        How many draws to make of a Gaussian, or to resample from weighted draws for ArviZ; and their seed.
    burn_in, bounds, periods, column_roles, format
        As for `load_posterior`.
    """
    request = python_request(
        ExportRequest,
        "export.input",
        posterior=posterior,
        to=to,
        out=out,
        parameters=as_names(parameters),
        sample_count=sample_count,
        seed=seed,
        burn_in=burn_in,
        bounds=bounds,
        periods=periods,
        column_roles=column_roles,
        format=format,
    )
    with recording() as inputs:
        plan, _ = plan_export(request)
    with staged(Path(out), inputs) as outputs:
        stage_export(plan, outputs)
    path = str(Path(out).absolute() / plan.name)  # GetDist cannot open a root name that has no folder.
    return Export(path, plan.posterior, plan.posterior.trust, plan.notices, plan.weights, _renamed(plan))


def plan_export(request: ExportRequest) -> tuple[ExportPlan, JsonObject]:
    """The export that a checked request asks for, with every warning, and the result that describes it."""
    source = load_posterior(
        request.posterior,
        parameters=request.parameters,
        burn_in=request.burn_in,
        bounds=request.bounds,
        periods=request.periods,
        column_roles=request.column_roles,
        format=request.format,
    )
    rng = np.random.default_rng(request.seed)
    if isinstance(source, GaussianPosterior):
        draws = drawn_from(source, request.sample_count or GAUSSIAN_DRAWS, rng)
    else:
        draws = detached_from_run(source)
    if request.to == "arviz":
        plan = plan_arviz(draws, request.sample_count, rng)
    else:
        plan = plan_getdist(draws) if request.to == "getdist" else plan_table(draws)
    step = {"operation": "export", "to": request.to, "weights": plan.weights}
    written = replace(plan.posterior, provenance=plan.posterior.provenance.after(step))
    notices = (*draws.warnings, *plan.notices, *_notices(plan), *_unused(request, source, plan))
    plan = plan._replace(posterior=written, notices=notices)
    return plan, _result(request.to, source, plan)


def _renamed(plan: ExportPlan) -> dict[str, str]:
    pairs = zip(plan.posterior.names, plan.columns, strict=True)
    return {
        name: column
        for name, column in pairs
        if column not in (None, name) and column and standard_spelling(column) != standard_spelling(name)
    }


def _notices(plan: ExportPlan) -> Iterator[Notice]:
    if renamed := _renamed(plan):
        pairs = listing(f"{name} = {column}" for name, column in renamed.items())
        hint = "Use the new names in that package. These skills read the old ones back."
        yield Notice("renamed", f"Some names had to change in this format: {pairs}.", hint)
    if mapped := [f"{axis.name} ({axis.space})" for axis in plan.posterior.axes if axis.space != "linear"]:
        message = f"The numbers of {listing(mapped)} are not in linear space, which their names do not show."
        yield Notice("not_linear", message, "Say so, or change the space with `adapt` first.")
    if parted := _parted_angles(plan.posterior):
        message = f"The draws of {listing(parted)} lie on both sides of where the angle wraps."
        yield Notice("angle_wraps", message, "Other packages' means and intervals of it are wrong: use ours.")


def _parted_angles(posterior: SamplePosterior) -> list[str]:
    """Those of which some draws, but not all, must be moved by a turn to lie about their circular mean."""
    return [
        axis.name
        for index, axis in enumerate(posterior.axes)
        if axis.period and np.ptp(posterior.columns[index] - posterior.samples[:, index]) > axis.period / 2
    ]


def _unused(request: ExportRequest, source: AnyPosterior, plan: ExportPlan) -> Iterator[Notice]:
    is_random = isinstance(source, GaussianPosterior) or plan.weights == "resampled"
    if request.sample_count is not None and not is_random:
        message = "sample_count had no effect, since nothing was drawn or resampled."
        yield Notice("option_unused", message, "Leave it out.")


def _result(to: str, source: AnyPosterior, plan: ExportPlan) -> JsonObject:
    written = plan.posterior
    result = {
        **trust_to_json(written.provenance.trust),
        "to": to,
        "name": plan.name,
        "weights": plan.weights,
        "burn_in": source.reading()["burn_in"],
        "n_samples": len(written.samples),
        "n_chains": plan.chains,
        "n_parameters": sum(column is not None for column in plan.columns),
        "renamed": [{"name": name, "exported_as": column} for name, column in _renamed(plan).items()],
    }
    if {"resampled", "chains_thinned"} & {notice.code for notice in plan.notices}:
        result["largest_shift"] = _largest_shift(source, written)
    return result


def _largest_shift(source: AnyPosterior, written: SamplePosterior) -> float:
    """The most that any mean moved, in standard deviations."""
    shifts = np.abs(written.mean - source.mean)
    for index, axis in enumerate(source.axes):
        if axis.period:
            shifts[index] = abs((shifts[index] + axis.period / 2) % axis.period - axis.period / 2)
    varies = np.isfinite(shifts) & (source.std > 0)
    return float(np.max(shifts[varies] / source.std[varies], initial=0.0))


def stage_export(plan: ExportPlan, outputs: Outputs) -> None:
    """Write the files."""
    names = []
    for file in plan.files(export_record(plan.posterior, plan.columns)):
        outputs.write(file.name, *file.parts, key=file.key)
        names.append(file.name)
    if outputs.folder and any(map(CHAIN_FILE.fullmatch, names)):
        _refuse_other_chains(outputs.folder, names)
        outputs.files["root"] = outputs.folder / plan.name


def _refuse_other_chains(folder: Path, written: Sequence[str]) -> None:
    others = sorted({path.name for path in folder.iterdir() if CHAIN_FILE.fullmatch(path.name)} - {*written})
    if others:
        message = f"{folder} already holds {listing(others)}, which GetDist would mix into this run."
        raise InputError("other_chains", message, "Choose another output folder, or delete them.")
