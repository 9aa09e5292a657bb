"""Checks of stored draws and claims, which hold across BLAS builds where a replay would not."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.estimator import Draws, Estimator
from posterior_skills.approximation.model import Conditioned, Model, draw
from posterior_skills.approximation.sampling import MOST_PARTICLES, SamplerReport
from posterior_skills.approximation.trace import environment
from posterior_skills.approximation.two_sample import ks_distances
from posterior_skills.contract.checks import Check, close, equal, holds, skipped
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.posterior.axes import axis_to_json
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior

LEVEL = "recomputed"
NOT_COMPARED = ("environment", "params_file", "arrays")
# Figures that pass through float32, or count rows of which rounding can move a few. Each tolerance is
# absolute below one and relative above.
ROUGH = {
    "coverage": 0.012,
    "rank_distance": 0.012,
    "information_nats": 0.005,
    "information_error": 0.005,
    "p_value": 0.004,
    "isolation": 1e-4,
}
SAMPLER_TOLERANCES = {
    "support_acceptance": 0.1,
    "move_acceptance": 0.2,
    "stages": 3,
    "sweeps": 10,
    "distinct": 0.05,
}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key in value.keys() - NOT_COMPARED:
            yield from _leaves(value[key], f"{path}.{key}")
    elif isinstance(value, list) and any(isinstance(item, dict | str) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, re.sub(r"[\d.]+", "#", value) if path.endswith(".message") else value


def agree(name: str, claimed: Any, found: Any, rough: Mapping[str, float] = ROUGH) -> Check:
    """Compare two JSON values leaf by leaf, up to the first difference; not the figures in messages."""
    stated, exact = dict(_leaves(plain(claimed), name)), dict(_leaves(plain(found), name))
    if odd := sorted(stated.keys() ^ exact.keys()):
        return holds(name, False, f"{odd[0]} is {'unexpected' if odd[0] in stated else 'missing'}.", LEVEL)
    for path, value in sorted(exact.items()):
        if isinstance(value, float | list):
            slack = max(rough.get(part, 0) for part in path.split("."))
            scale = np.abs(np.nan_to_num(np.array(value, float))).max(initial=0)
            check = close(
                path, stated[path], value, rtol=0, atol=slack * max(1, scale) + 1e-8 * scale, level=LEVEL
            )
        else:
            check = equal(path, stated[path], value, LEVEL)
        if check.status == "failed":
            return check._replace(name=name)
    return holds(name, True, "", LEVEL)


def check_warnings(claimed: Sequence[Notice], found: Sequence[Notice]) -> Check:
    """Compare two lists of warnings."""
    return agree("warnings", [each._asdict() for each in claimed], [each._asdict() for each in found])


def check_draws(
    model: Model,
    observation: Floats,
    stored: AnyPosterior,
    sampler: JsonObject,
    request: JsonObject,
    index: int = 0,
) -> tuple[Draws, list[Check]]:
    """Test stored draws against fresh ones from the model, and return the draws that the run must have had.

    With the same BLAS the two are identical. Otherwise one changed Metropolis decision parts them, so they
    are compared within Monte Carlo error, and each stored draw with its stored log density.
    """
    count = request["sample_count"]
    fresh = draw(model, observation, count, request["seed"], index)
    if not isinstance(stored, SamplePosterior) or stored.samples.shape != fresh.theta[:count].shape:
        return fresh, [holds("draws", False, f"The posterior does not hold {count} draws.", LEVEL)]
    found, limit = asdict(fresh.report), 3.5 * (1 / count + 1 / min(len(fresh.theta), MOST_PARTICLES)) ** 0.5
    checks = [
        close(f"sampler.{key}", sampler[key], found[key], atol=slack, level=LEVEL)
        for key, slack in SAMPLER_TOLERANCES.items()
    ]
    checks.append(equal("sampler.converged", sampler["converged"], fresh.report.converged, LEVEL))
    if fresh.report.stages == 0:
        slack = 1e-6 * fresh.theta.std(axis=0)
        checks.append(close("draws", stored.samples, fresh.theta[:count], atol=slack, level=LEVEL))
    else:
        checks.append(
            close("draws", ks_distances(stored.samples, fresh.theta).max(), 0, atol=limit, level=LEVEL)
        )
    if isinstance(model.posterior, Estimator) and fresh.log_density is not None:
        density = model.posterior.log_density(np.vstack([fresh.theta[:1], stored.samples]), observation)
        checks += _check_density(
            stored, density[1:] - density[0] + fresh.log_density[0], fresh.log_density, limit
        )
    theta = np.vstack([stored.samples, fresh.theta[count:]])
    return Draws(theta, fresh.log_density, SamplerReport(**sampler)), checks


def _check_density(stored: SamplePosterior, density: Floats, fresh: Floats, limit: float) -> list[Check]:
    """Each draw has the log density stored with it, and they are as high as those of fresh draws."""
    if stored.logpost is None or not np.isfinite(density).all():
        return [holds("logpost", False, "A draw has no log density, or is outside the support.", LEVEL)]
    shift = np.median(density - stored.logpost)
    return [
        close("logpost", stored.logpost, density - shift, atol=0.02, level=LEVEL),
        close("logpost_normalised", shift, 0, atol=0.5, level=LEVEL),
        close(
            "logpost_spread", ks_distances(density[:, None], fresh[:, None])[0], 0, atol=limit, level=LEVEL
        ),
    ]


def check_posterior(stored: AnyPosterior, expected: Conditioned) -> Check:
    """Compare all of a posterior document but its draws."""

    def described(posterior: AnyPosterior) -> JsonObject:
        trust, receipts, lineage = posterior.provenance
        optional = {
            name: getattr(posterior, name, None) is not None
            for name in ("weights", "logpost", "chain", "ess")
        }
        reasons = [reason._asdict() for reason in trust.reasons] if trust else []
        axes = [axis_to_json(axis) for axis in posterior.axes]
        return {
            "axes": axes,
            "trust": trust and trust.verdict,
            "reasons": reasons,
            "receipts": receipts,
            "lineage": lineage,
            **optional,
        }

    return agree("posterior", described(stored), described(expected.posterior))


def check_environment(recorded: JsonObject) -> Iterator[Check]:
    """Stop a replay that could not match: float32 training and Metropolis steps amplify rounding."""
    if differing := [key for key, value in environment().items() if recorded.get(key) != value]:
        why = f"The run was made with another {' and '.join(differing)}, so it cannot be repeated here."
        yield skipped("replay", why, "replayed")
