"""``hvis status``."""

from posterior_skills.contract.operation import Outcome
from posterior_skills.hvis.operations.folder import load_stream
from posterior_skills.hvis.operations.products import StreamProduct, outcome_of
from posterior_skills.hvis.operations.requests import StatusRequest
from posterior_skills.hvis.operations.results import StreamStatus


def compute_status(request: StatusRequest) -> Outcome[StreamProduct[StreamStatus]]:
    """Say how the stream stands."""
    saved = load_stream(request.folder, request.at_step)
    return outcome_of(StreamProduct(StreamStatus.of(saved)), at_step=saved.step.number)
