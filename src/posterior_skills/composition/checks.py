"""Whether the result of a past run describes the posterior that it wrote, and agrees with itself.

The validator itself checks the document, the verdict, the means and the standard deviations.
"""

import math
from collections.abc import Iterator

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.report import COMBINATION_FIELDS, overall_figures, quantile_figures
from posterior_skills.contract.checks import Check, close, equal, failed, holds, passed
from posterior_skills.contract.receipts import Run
from posterior_skills.io.documents import FILE_NAME, posterior_from_json
from posterior_skills.io.jsonio import read_json
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.statements.records import STATEMENT_FIELDS
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.stats.significance import log_p_of_sigma
from posterior_skills.version import __version__

_AXIS_FIGURES = ("mean", "std", "median", "interval_90", *STATEMENT_FIELDS)
# Relative, or of a standard deviation: far above rounding, and far below what could mislead.
_TOLERANCE = 1e-6


def check_result(run: Run) -> Iterator[Check]:
    """Compare the result with the run's own posterior document. These hold whichever release made it."""
    path = run.folder / FILE_NAME
    if path not in run.outputs:
        yield failed("posterior_written", f"The receipt lists no {FILE_NAME}, which {run.operation} writes.")
        return
    document = read_json(path)
    yield equal("result_kind", run.result["kind"], document["kind"])
    yield _check_axes(run.result["axes"], document["axes"])
    yield holds(
        "result_trust_reasons",
        all(run.result.get(key) == document.get(key) for key in ("trust", "trust_reasons")),
        f"The result and {FILE_NAME} do not give the same verdict and reasons.",
    )
    yield holds(
        "result_receipts",
        _is_subsequence(run.result["receipts"], document.get("receipts", [])),
        f"The result lists a step that {FILE_NAME} does not record.",
    )
    if run.version != __version__:  # In a run of this release, the replay compares every figure.
        yield from _check_figures(run.result, posterior_from_json(document, str(path), run.folder))


def check_combination(run: Run) -> Iterator[Check]:
    """As `check_result`, and that the document records the same priors, steps and tension."""
    yield from check_result(run)
    if run.folder / FILE_NAME in run.outputs:
        recorded = (read_json(run.folder / FILE_NAME).get("receipts") or [{}])[-1]
        for field in COMBINATION_FIELDS:
            yield equal(f"result_{field}", run.result[field], recorded.get(field))


def check_tension(run: Run) -> Iterator[Check]:
    """Whether the figures of a past ``tension`` follow from each other."""
    result = run.result
    if result["sigma"] is not None:
        yield close(
            "p_value", result["p_value"], math.exp(log_p_of_sigma(abs(result["sigma"]))), rtol=_TOLERANCE
        )
    inherited = [VERDICTS.index(verdict) for verdict in result["input_trust"] if verdict in VERDICTS]
    yield holds(
        "result_trust",
        VERDICTS.index(result["trust"]) >= max(inherited, default=0),
        "The verdict is better than that of an input.",
    )


def _check_axes(reported: list[JsonObject], written: list[JsonObject]) -> Check:
    if len(reported) != len(written):
        return failed(
            "result_axes", f"The result has {len(reported)} axes, and {FILE_NAME} has {len(written)}."
        )
    for index, (record, axis) in enumerate(zip(reported, written, strict=True)):
        claimed = {key: record[key] for key in record if key not in _AXIS_FIGURES}
        if claimed != axis:
            why = f"Axis {index} is {claimed!r:.200} in the result, and {axis!r:.200} in {FILE_NAME}."
            return failed("result_axes", why).comparing(claimed, axis, f"result.axes[{index}]")
    return passed("result_axes")


def _is_subsequence(some: list[JsonObject], every: list[JsonObject]) -> bool:
    remaining = iter(every)
    return all(receipt in remaining for receipt in some)  # Each search goes on from where the last ended.


def _check_figures(result: JsonObject, posterior: AnyPosterior) -> Iterator[Check]:
    for key, found in overall_figures(posterior).items():
        if key != "kind" and key in result:
            yield close(f"result_{key}", result[key], found, rtol=_TOLERANCE)
    for key, found in quantile_figures(posterior).items():
        # An angle may be reported in another turn.
        linear = [index for index, axis in enumerate(posterior.axes) if not axis.period]
        if linear:
            claimed = [result["axes"][index][key] for index in linear]
            std = posterior.std if found.ndim == 1 else posterior.std[:, None]
            yield close(f"result_{key}", claimed, found[linear], atol=_TOLERANCE * std[linear])
