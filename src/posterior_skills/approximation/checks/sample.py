"""Checks of a past run of ``sample``."""

from collections.abc import Iterator

from posterior_skills.approximation.api.model import draw, judge_draws
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.results import ConditionedPosterior, SampleResult
from posterior_skills.approximation.api.sample import load_sample_inputs
from posterior_skills.approximation.checks.claims import check_environment, check_json, check_warnings
from posterior_skills.approximation.checks.draws import check_draws, check_posterior
from posterior_skills.approximation.report import posterior_file_name
from posterior_skills.contract.checks import Check
from posterior_skills.contract.receipts import Run, as_in_release
from posterior_skills.io.documents import read_posterior
from posterior_skills.io.jsonio import plain
from posterior_skills.parallel import one_blas_thread


def check_sample(run: Run) -> Iterator[Check]:
    """Test each observation's draws against the model, and work the result out again from them."""
    request = SampleRequest(**run.request)
    (model, found), count = load_sample_inputs(request), request.sample_count
    observations = found.values
    answers = []
    with one_blas_thread():
        for index, observation in enumerate(observations):
            stored = read_posterior(run.folder / posterior_file_name(index, len(observations)))
            sampler = run.result["observations"][index]["sampler"]
            fresh = draw(model, observation, count, request.seed, index)
            draws, checks = check_draws(model, observation, stored, sampler, fresh, count)
            judged = judge_draws(model, observation, draws, count, "sample")
            answers.append(ConditionedPosterior.of(judged, found.carried_by(index)))
            yield from checks
            yield check_posterior(stored, judged.posterior)
    again = SampleResult(answers, model, found.notices)
    yield check_json("result", run.result, as_in_release(plain(again.result), run))
    yield check_warnings(run.warnings, again.warnings)
    yield from check_environment(run.result["environment"])
