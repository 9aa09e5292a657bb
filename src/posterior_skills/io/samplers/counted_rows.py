"""Which rows of a table its sampler counts as draws."""

from dataclasses import replace

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.contents import flags
from posterior_skills.io.samplers.draws_table import APPENDING_SAMPLERS, SAMPLINGS, DrawsTable
from posterior_skills.io.samplers.roles import Role
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.origin import Sampling

_MAX_GRID_AXES = 64  # Keeps the count of cells small enough to compute; no file holds 2⁶⁴ rows.


def counted_rows(draws: DrawsTable) -> tuple[DrawsTable, int]:
    """The table without the rows that do not count, and how many of those were warm-up."""
    table, settings = draws.table, draws.settings
    if draws.sampler in APPENDING_SAMPLERS and settings.get("nsample"):
        return draws._replace(table=table.rows(slice(-settings["nsample"], None))), 0
    if draws.sampler == "fisher":
        return draws._replace(table=replace(table, columns=_fisher_centre(draws).columns), roles={}), 0
    if extra := _rows_of_partial_step(draws):
        message = f"The last step has {extra} of its {settings['walkers']} walkers, and was left out."
        hint = "If the sampler is still running, run again when it ends."
        notice = Notice("partial_step", message, hint)
        table = replace(table.rows(slice(-extra)), notices=(*table.notices, notice))
    size = len(table)
    if Role.WARMUP in draws.roles:
        table = table.rows(~flags(table.columns[draws.roles[Role.WARMUP]]))
    return draws._replace(table=table), size - len(table)


def is_unfinished(draws: DrawsTable) -> bool:
    """Whether the metadata says so, or a grid lacks some of its cells."""
    settings = draws.settings
    cells = settings.get("nsample_dimension", 0) ** min(settings.get("n_varied", 1), _MAX_GRID_AXES)
    return settings.get("complete") is False or (draws.sampler == "grid" and len(draws.table) < cells)


def _rows_of_partial_step(draws: DrawsTable) -> int:
    """Where rows cycle through the walkers, how many follow the last whole cycle."""
    walkers = draws.settings.get("walkers")
    is_ensemble = SAMPLINGS.get(draws.sampler, Sampling.ENSEMBLE) is Sampling.ENSEMBLE
    if not is_ensemble or not walkers or Role.WALKER in draws.roles or len(draws.table) <= walkers:
        return 0
    return int(len(draws.table) % walkers)


def _fisher_centre(draws: DrawsTable) -> Table:
    """Its rows are a matrix, not points. The header gives the point where that was computed."""
    count = draws.settings.get("n_varied", len(draws.parameters))
    centre = [draws.settings.get(f"mu_{index}", np.nan) for index in range(len(draws.parameters))]
    if np.isnan(centre[:count]).any():
        hint = "Invert the matrix, and give it as the covariance of a Gaussian posterior document."
        raise InputError("no_posterior_sample", "The table holds a Fisher matrix, and not its centre.", hint)
    values = dict.fromkeys(draws.table.columns, np.nan) | dict(zip(draws.parameters, centre, strict=True))
    return Table({name: np.array([value]) for name, value in values.items()})
