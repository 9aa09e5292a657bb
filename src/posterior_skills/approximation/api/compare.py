"""The ``compare`` operation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.run_checks import LEVEL, agree, check_environment, check_warnings
from posterior_skills.approximation.trace import environment
from posterior_skills.approximation.two_sample import BLOCKS, MOST_CLASSIFIED, c2st, ks_distances, mmd_squared
from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.contract.checks import Check, close
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.load import load_posterior
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.posterior.axes import AxisSpec, unwrapped
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, judge_sample_size, trust_to_json, worst
from posterior_skills.stats.moments import mean_and_std

MOST_AXES = 500


def read_draws(source: str | Path | JsonObject) -> AnyPosterior:
    """A posterior document, a sampler's files, or bare rows of draws, whose axes are ``theta_0``, ..."""
    suffix = "" if isinstance(source, dict) else Path(source).suffix.lower()
    content = None
    if suffix in (".npy", ".npz", ".json"):
        content = read_json(Path(str(source))) if suffix == ".json" else read_numpy(Path(str(source)))
    if isinstance(content, dict):
        content = None if content.keys() & {"axes", "kind", "names", "weights"} else content.get("samples")
    if (
        content is None
        or isinstance(content, dict)
        or getattr(getattr(content, "dtype", None), "names", None)
    ):
        return load_posterior(source)
    rows = to_floats(content, str(source))
    rows = rows[:, None] if rows.ndim == 1 else rows
    require_shape(rows, (None, None), str(source), "Give one set of draws, with a row for each.")
    return SamplePosterior(
        tuple(AxisSpec(f"theta_{index}") for index in range(rows.shape[1])), rows
    ).checked()


def _complete(posterior: AnyPosterior) -> dict[str, AxisSpec]:
    """The axes that have no missing values, by name."""
    if isinstance(posterior, GaussianPosterior):
        return {axis.name: axis for axis in posterior.axes}
    gaps = np.isnan(posterior.samples).sum(axis=0)
    return {axis.name: axis for axis, gap in zip(posterior.axes, gaps, strict=True) if not gap}


def _shared_axes(first: AnyPosterior, second: AnyPosterior) -> list[AxisSpec]:
    ours, theirs = _complete(first), _complete(second)
    shared = [axis for name, axis in ours.items() if name in theirs]
    if not shared:
        message = f"The first posterior has the axes {listing(ours)}, and the second {listing(theirs)}."
        raise InputError("no_shared_axes", message, "Name the same quantities alike in both.")
    if len(shared) > MOST_AXES:
        message = f"The posteriors share {len(shared)} axes; the limit is {MOST_AXES}."
        raise InputError("too_large", message, "Keep the axes that matter, with `adapt`.")
    for axis in shared:
        other = theirs[axis.name]
        if axis.space != other.space or (axis.unit and other.unit and axis.unit != other.unit):
            message = (
                f"Axis {axis.name!r} is in {axis.space} space and unit {axis.unit!r} in the first posterior, "
                f"but in {other.space} space and unit {other.unit!r} in the second."
            )
            raise InputError("axis_mismatch", message, "Convert one to the other's axes with `adapt`.")
    return [axis if axis.period else theirs[axis.name] for axis in shared]


def _columns(posterior: AnyPosterior, axes: Sequence[AxisSpec]) -> list[int]:
    places = {axis.name: index for index, axis in enumerate(posterior.axes)}
    return [places[axis.name] for axis in axes]


def _size(posterior: AnyPosterior) -> float:
    return posterior.effective_size() if isinstance(posterior, SamplePosterior) else np.inf


def _equal_draws(posterior: AnyPosterior, axes: Sequence[AxisSpec], rng: np.random.Generator) -> Floats:
    """Unweighted draws of these axes, with each chain's in their order."""
    if isinstance(posterior, GaussianPosterior):
        draws = posterior.from_standard(rng.standard_normal((MOST_CLASSIFIED, len(posterior.axes))))
        return draws[:, _columns(posterior, axes)]
    total, weights = len(posterior.samples), posterior.weights
    shares = None if weights is None else weights / weights.max() / (weights / weights.max()).sum()
    count = min(total, MOST_CLASSIFIED) if weights is None else MOST_CLASSIFIED
    rows = np.sort(rng.choice(total, count, replace=weights is not None, p=shares))
    if posterior.chain is not None:
        rows = rows[np.argsort(posterior.chain[rows], kind="stable")]
    return posterior.samples[rows][:, _columns(posterior, axes)]


def _moments(posterior: AnyPosterior, axes: Sequence[AxisSpec], draws: Floats) -> Floats:
    """Exact means and spreads, (2, d); an angle's come from its draws, laid out about one centre."""
    columns = _columns(posterior, axes)
    if isinstance(posterior, GaussianPosterior):
        exact = posterior.mean[columns], np.sqrt(np.diagonal(posterior.cov))[columns]
    else:
        exact = mean_and_std(posterior.samples[:, columns], posterior.weights)
    return np.where([bool(axis.period) for axis in axes], mean_and_std(draws, None), exact)


def _axis_records(
    axes: Sequence[AxisSpec], first: Floats, second: Floats, distances: Floats
) -> list[JsonObject]:
    with np.errstate(divide="ignore", invalid="ignore"):
        shifts, ratios = (second[0] - first[0]) / first[1], second[1] / first[1]
    return [
        {"name": axis.name, "mean": [first[0, i], second[0, i]], "std": [first[1, i], second[1, i]]}
        | {"shift": shifts[i], "std_ratio": ratios[i], "ks_distance": distances[i]}
        for i, axis in enumerate(axes)
    ]


def compare_posteriors(first: AnyPosterior, second: AnyPosterior, seed: int = 0) -> Outcome[None]:
    """Compare two posteriors on the axes that they share by name."""
    axes, rng = _shared_axes(first, second), np.random.default_rng(seed)
    ours, theirs = _equal_draws(first, axes, rng), _equal_draws(second, axes, rng)
    if min(len(ours), len(theirs)) < BLOCKS:
        message = (
            f"A posterior has only {min(len(ours), len(theirs))} draws, and a comparison needs {BLOCKS}."
        )
        raise InputError("too_few_draws", message, "Give more draws; 10,000 each is best.")
    ours, theirs = np.split(unwrapped(axes, np.vstack([ours, theirs]), None), [len(ours)])
    size = min(_size(first), _size(second), MOST_CLASSIFIED)
    accuracy, error = c2st(ours, theirs, rng), 0.5 / (2 * size) ** 0.5
    trust = judge_sample_size(
        size, "smaller effective sample size", "Give more draws: small differences are missed."
    )
    moments = _moments(first, axes, ours), _moments(second, axes, theirs)
    names = {axis.name for axis in axes}
    unmatched = list(
        dict.fromkeys(axis.name for axis in (*first.axes, *second.axes) if axis.name not in names)
    )
    result = {
        "c2st": accuracy,
        "c2st_error": error,
        "distinguishable": bool(accuracy > 0.5 + 3.5 * error),
        "mmd_squared": mmd_squared(ours, theirs, rng),
        **trust_to_json(trust),
        "input_trust": [(each.provenance.trust or Trust("unknown")).verdict for each in (first, second)],
        "axes": _axis_records(axes, *moments, ks_distances(ours, theirs)),
        "unmatched_axes": unmatched,
        "environment": environment(),
    }
    warnings = worst([trust, first.provenance.trust, second.provenance.trust]).reasons
    if unmatched:
        message = f"The axes {listing(unmatched)} are not complete in both posteriors, and were left out."
        warnings += (Notice("unmatched_axes", message, "If they are the same quantities, name them alike."),)
    return Outcome(result, None, warnings)


def _compute(request: JsonObject) -> Outcome[None]:
    return compare_posteriors(read_draws(request["first"]), read_draws(request["second"]), request["seed"])


def _checks(run: Run) -> Iterator[Check]:
    """The classifier's training differs between BLAS builds, so its accuracy has a Monte Carlo tolerance."""
    found, accuracy = _compute(run.request), run.result["c2st"]
    error = found.result["c2st_error"]
    yield close("c2st", accuracy, found.result["c2st"], atol=0.01 + 3 * error, level=LEVEL)
    claimed = {"c2st": accuracy, "distinguishable": accuracy > 0.5 + 3.5 * error}
    yield agree("result", run.result, found.result | claimed)
    yield check_warnings(run.warnings, found.warnings)
    yield from check_environment(run.result["environment"])


COMPARE = Operation("compare", dict, _compute, lambda product, request, outputs: None, _checks)
