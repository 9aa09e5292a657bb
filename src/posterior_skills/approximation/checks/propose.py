"""Checks of a past run of ``propose``."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterior_skills.approximation.api.model_format.proposal import prior_arrays
from posterior_skills.approximation.api.propose import (
    PRIOR_NAME,
    THETA_NAME,
    Groundwork,
    lay_groundwork,
    propose_result,
)
from posterior_skills.approximation.api.requests import ProposeRequest
from posterior_skills.approximation.api.round_file import RoundPrior, read_round
from posterior_skills.approximation.checks.claims import (
    LEVEL,
    check_arrays,
    check_environment,
    check_json,
    check_warnings,
)
from posterior_skills.approximation.priors.inference import describes
from posterior_skills.approximation.priors.rounds import MASS_DRAWS
from posterior_skills.contract.checks import Check, close, equal, holds
from posterior_skills.contract.comparison import DOUBLE_PRECISION
from posterior_skills.contract.receipts import Run
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_array
from posterior_skills.parallel import one_blas_thread

MIN_POSTERIOR_SHARE = 0.98
# Both allow for the Monte Carlo error of fresh draws, on a machine that rounds differently.
SHARE_TOLERANCES = {"posterior_share": 0.005, "prior_share": 0.01}
LOG_MASS_TOLERANCE = 0.5
MIN_TESTED_DRAWS = 100


def check_propose(run: Run) -> Iterator[Check]:
    """The thetas follow the stored prior, which is the model's own, cut to where its posterior lies."""
    request, document = ProposeRequest(**run.request), read_json(run.folder / PRIOR_NAME)
    stored = read_round(document, PRIOR_NAME)
    theta = read_array({"file": THETA_NAME}, "theta", run.folder)
    yield equal(
        "count", [list(theta.shape), run.result["count"]], [[request.count, len(stored.axes)], request.count]
    )
    if theta.shape != (request.count, len(stored.axes)):
        return
    yield holds("region", stored.prior.admits(theta).all(), "A proposed theta lies outside the region.")
    with one_blas_thread():
        groundwork, rng = lay_groundwork(request), np.random.default_rng(0)
        found = propose_result(groundwork, stored.prior, theta)
        follows = len(theta) < MIN_TESTED_DRAWS or describes(stored.prior, theta, rng)
        log_mass = np.log(stored.prior.sample(MASS_DRAWS, rng).mass_in_box)
    yield holds("theta", follows, "The proposed thetas do not follow the round's prior.", LEVEL)
    yield close("prior_mass", log_mass, 0, atol=LOG_MASS_TOLERANCE, level=LEVEL)
    holds_posterior = found.result["posterior_share"] >= MIN_POSTERIOR_SHARE
    yield holds("posterior", holds_posterior, "The region leaves out part of the model's posterior.", LEVEL)
    yield _check_uncut(stored, groundwork)
    yield check_json("prior", document | {"arrays": None}, found.prior | {"arrays": None})
    yield check_json("result", run.result, found.result, SHARE_TOLERANCES)
    yield check_warnings(run.warnings, found.warnings)
    yield from check_environment(run.result["environment"])


def _check_uncut(stored: RoundPrior, groundwork: Groundwork) -> Check:
    """But for its last cut, the round's prior is that of the model."""
    region, earlier = stored.prior.region, groundwork.prior.region
    assert region is not None
    uncut = replace(stored.prior, region=earlier and replace(earlier, rounds=region.rounds[:-1]))
    claimed = prior_arrays(uncut, "prior") | {"quantiles": stored.earlier.prior_quantiles}
    found = prior_arrays(groundwork.prior, "prior") | {"quantiles": groundwork.model.prior_quantiles}
    return check_arrays("original_prior", claimed, found, DOUBLE_PRECISION)
