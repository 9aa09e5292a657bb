"""Checks of a past run of ``sample --catalog``, whose cost does not grow with the sampling that it took.

Every row is checked for what needs no draws, and some rows are drawn again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.api.catalog import (
    ObservationEntry,
    ObservationRecipe,
    SampledCatalog,
    observation_entries,
)
from posterior_skills.approximation.api.model import MIN_JUDGED_DRAWS, FittedModel
from posterior_skills.approximation.api.observation_arrays import Observations
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.sample import load_sample_inputs
from posterior_skills.approximation.checks.claims import LEVEL, check_environment, check_json, check_warnings
from posterior_skills.contract.checks import Check, failed, passed, skipped
from posterior_skills.contract.receipts import Run
from posterior_skills.io.spreadsheet import inert
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.catalog.files import CSV_NAME, check_counts, stored_rows
from posterior_skills.presentation.catalog.rows import DONE, CatalogRow, RowText, percentile_name
from posterior_skills.presentation.catalog.table import Catalog
from posterior_skills.presentation.density.options import DEFAULT_HDI_MASS, DEFAULT_PERCENTILES

# In rows times draws. Each is a few seconds' work.
MAX_REDRAWN, MAX_REPLAYED = 500_000, 2_000_000
MAX_REDRAWN_ROWS = 50
MAX_ERRORS = 6  # Standard errors of the difference between two honest runs.
ATTEMPTS = 8
STRAY_DRAWS = 5  # In a far mode, which one run may have and another not.
ROUNDING = 1e-6  # Relative.
_SAMPLER_CODES = frozenset(("mass_outside_prior", "slow_mixing", "sampler_stuck"))


def check_catalog(run: Run) -> Iterator[Check]:
    """Compare the result with the catalogue, its rows with the observations, and some with fresh draws."""
    yield (counts := check_counts(run))
    if counts.status != "passed":
        return
    request = SampleRequest(**run.request)
    model, found = load_sample_inputs(request)
    stored, entries = _stored_catalog(run, len(found.carried)), observation_entries(found)
    if [row.text.file for row in stored.rows] != [entry.name for entry in entries]:
        yield failed("rows", f"The catalogue has not a row for each of {len(entries)} observations.", LEVEL)
        return
    expected = SampledCatalog.of(stored, model, found, request.sample_count)
    yield _check_every_row(run, expected.catalog, model, found)
    yield _check_redrawn(
        run, stored.rows, entries, ObservationRecipe(model, request.sample_count, request.seed)
    )
    yield check_json("result", run.result, expected.result)
    yield check_warnings(run.warnings, expected.warnings)
    if len(entries) * max(request.sample_count, MIN_JUDGED_DRAWS) > MAX_REPLAYED:
        yield skipped("replay", f"Of {len(entries):,} rows, only some were drawn again.", "replayed")
    else:
        yield from check_environment(run.result["environment"])


def _stored_catalog(run: Run, carried: int) -> Catalog:
    """The rows, without the carried columns."""
    rows = []
    for cells in stored_rows(run.folder / CSV_NAME):
        columns = tuple(islice(cells, len(RowText._fields), len(cells) - carried))
        numbers = [float(cells[column] or math.nan) for column in columns]
        rows.append(CatalogRow(RowText(*(cells[name] for name in RowText._fields)), columns, numbers, {}))
    return Catalog.of(rows)


def _check_every_row(run: Run, expected: Catalog, model: FittedModel, found: Observations) -> Check:
    """A row has its identifiers, fails if its observation is bad, and is no better than the model."""
    allowed = VERDICTS[VERDICTS.index(model.trust.verdict) :]
    for row, cells in enumerate(stored_rows(run.folder / CSV_NAME)):
        carried = [cells.get(str(inert(name))) for name in expected.carried]
        if carried != [_as_written(column[row]) for column in expected.carried.values()]:
            return failed("rows", f"Row {row} does not have the identifiers of its observation.", LEVEL)
        if cells["status"] == DONE and (row in found.faults or cells["trust"] not in allowed):
            return failed("rows", f"Row {row} has a status or verdict that it cannot have.", LEVEL)
    return passed("rows", level=LEVEL)


def _as_written(cell: str) -> str:
    return str(inert(cell)).encode(errors="backslashreplace").decode()


def _check_redrawn(
    run: Run, rows: Sequence[CatalogRow], entries: Sequence[ObservationEntry], recipe: ObservationRecipe
) -> Check:
    """The file's own hash chooses the rows, so changing one changes the choice."""
    rng = np.random.default_rng(int(run.outputs[run.folder / CSV_NAME], 16))
    count = int(np.clip(MAX_REDRAWN // recipe.count, 1, MAX_REDRAWN_ROWS))
    chosen = sorted(rng.permutation(len(rows))[:count].tolist())
    with one_blas_thread():
        wrong = next((row for row in chosen if not _agree(rows[row], entries[row], recipe)), None)
    if wrong is not None:
        return failed("redrawn_rows", f"Row {wrong} is not what the model gives for its observation.", LEVEL)
    return passed("redrawn_rows", f"{len(chosen)} of {len(rows)} rows were drawn again.", LEVEL)


def _agree(claimed: CatalogRow, entry: ObservationEntry, recipe: ObservationRecipe) -> bool:
    """With the same BLAS the rows are identical. Otherwise they may part, by Monte Carlo error."""
    fresh = recipe.make_row(entry)
    if claimed.text.status != DONE or fresh.text.status != DONE:
        return (claimed.text.status, claimed.text.codes) == (fresh.text.status, fresh.text.codes)
    ours = dict(zip(claimed.columns, claimed.numbers, strict=True))
    theirs = {str(inert(name)): value for name, value in zip(fresh.columns, fresh.numbers, strict=True)}
    by_chance = _SAMPLER_CODES & {*claimed.text.codes.split(), *fresh.text.codes.split()}
    if claimed.text.trust != fresh.text.trust and not by_chance:
        return False
    if all(
        math.isclose(ours.get(name, math.nan), value, rel_tol=ROUNDING) or math.isnan(value)
        for name, value in theirs.items()
    ):
        return True
    # One run may miss a small mode that another finds, so a row need only be like one of several.
    others = (replace(recipe, seed=recipe.seed + attempt) for attempt in range(ATTEMPTS))
    return any(_within_error(ours, other.posterior(entry.values, entry.position)) for other in others)


def _within_error(claimed: dict[str, float], fresh: SamplePosterior) -> bool:
    """Whether the moments agree, and each percentile has its share of the fresh draws below it."""
    error = MAX_ERRORS * (2 / fresh.effective_size()) ** 0.5
    levels = np.arcsin(np.sqrt(DEFAULT_PERCENTILES))
    suffixes = ["mean", *map(percentile_name, DEFAULT_PERCENTILES), "std"]
    for axis, draws, mean, std in zip(fresh.axes, fresh.columns, fresh.mean, fresh.std, strict=True):
        *places, spread = (claimed.get(f"{inert(axis.name)}_{suffix}", math.nan) for suffix in suffixes)
        offsets = np.array(places) - mean
        if axis.period:
            offsets = (offsets + axis.period / 2) % axis.period - axis.period / 2
        squares, slack = np.sort(np.square(draws - mean)), ROUNDING * (std + abs(mean))
        stray = STRAY_DRAWS / fresh.effective_size()
        widest = np.ptp(axis.bounds) if np.isfinite(axis.bounds).all() else np.ptp(draws)
        bulk = squares[: -math.ceil(stray * len(squares))]
        # A share's error is the same at every level once it is on the arcsine scale.
        below, up_to = (
            np.arcsin(np.sqrt((draws[:, None] - mean < offsets[1:] + side * slack).mean(axis=0)))
            for side in (-1, 1)
        )
        agreements = [
            abs(offsets[0]) <= error * max(std, spread) + slack,
            spread**2 >= bulk.mean() - error * bulk.std() - slack**2,
            spread**2 <= std**2 + error * squares.std() + stray * widest**2 + slack**2,
            ((below - error / 2 <= levels) & (levels <= up_to + error / 2)).all(),
        ]
        if not all(agreements) or not (
            axis.period or _interval_agrees(claimed, axis.name, draws, error, slack)
        ):
            return False
    return True


def _interval_agrees(claimed: dict[str, float], name: str, draws: Floats, error: float, slack: float) -> bool:
    """Whether a claimed highest-density interval spans its mass of the draws, and if in one piece no more."""
    low, high, pieces = (
        claimed.get(f"{inert(name)}_hdi_{part}", math.nan) for part in ("low", "high", "pieces")
    )
    if math.isnan(pieces):
        return True
    spanned = ((draws >= low - slack) & (draws <= high + slack)).mean()
    inside = ((draws > low + slack) & (draws < high - slack)).mean()
    return bool(spanned >= DEFAULT_HDI_MASS - error and (pieces > 1 or inside <= DEFAULT_HDI_MASS + error))
