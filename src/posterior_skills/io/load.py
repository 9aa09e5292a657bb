"""A posterior from whatever the user has: a posterior document, a run's folder, or a sampler's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.documents import FILE_NAME, posterior_from_json
from posterior_skills.io.jsonio import read_json
from posterior_skills.posterior.kinds import Posterior, SamplePosterior

if TYPE_CHECKING:
    from posterior_skills.posterior.run import SamplerRun

DOCUMENT_FORMAT = "posterior"
_DOCUMENT_KEYS = {"axes", "kind", "mean", "cov", "schema_version"}


def find_document(source: str | Path | JsonObject, format: str | None = None) -> Posterior | None:
    """The posterior document that `source` is or names, or None if it is left to the chain readers."""
    if isinstance(source, dict):
        return posterior_from_json(source, "The posterior", Path())
    path = Path(source)
    path = path / FILE_NAME if (path / FILE_NAME).is_file() else path
    if format != DOCUMENT_FORMAT and (
        format is not None or not path.name.lower().endswith((".json", ".json.gz"))
    ):
        return None
    content: Any = read_json(path)
    if format is None and isinstance(content, dict) and not _DOCUMENT_KEYS & content.keys():
        return None
    return posterior_from_json(content, str(path), path.parent)


def document_run(posterior: SamplePosterior) -> "SamplerRun":
    """A document's draws as a run. They are a posterior already, so they have no burn-in left to cut."""
    from posterior_skills.posterior.run import Kind, SamplerRun

    plain = Kind.INDEPENDENT if posterior.chain is None else Kind.MCMC
    named = Kind(posterior.sampling or plain)
    return SamplerRun(
        format=DOCUMENT_FORMAT,
        sampler="unknown",
        kind=plain if named == Kind.ENSEMBLE and posterior.chain is None else named,
        weighting="equal" if posterior.weights is None else "weights",
        axes=posterior.axes,
        values=posterior.samples,
        weights=posterior.weights,
        chain=posterior.chain,
        logpost=posterior.logpost,
        warmed_up=True,
    )


def read_source(
    sources: Sequence[str | Path | JsonObject], format: str | None = None
) -> "Posterior | SamplerRun":
    """One posterior document, or the run in these files."""
    documents = [document for source in sources if (document := find_document(source, format))]
    if documents and len(sources) > 1:
        hint = "Give one document at a time; `join` combines independent posteriors."
        raise InputError("mixed_inputs", "A posterior document cannot be one of several chains.", hint)
    if documents:
        return documents[0]
    from posterior_skills.io.samplers import read_run

    return read_run([Path(str(source)) for source in sources], format)


def load_posterior(source: str | Path | JsonObject) -> tuple[Posterior, tuple[Notice, ...]]:
    """A document as it is, or a sampler's files with automatic burn-in and a verdict; and any warnings."""
    content = read_source([source])
    if isinstance(content, Posterior):
        return content, ()
    from posterior_skills.posterior.preparation import prepare

    if content.kind == "points":
        message = f"{source} holds points from {content.sampler}, which are no posterior sample."
        raise InputError("no_posterior_sample", message, "Use the output of a sampler.")
    draws = prepare(content)
    return draws.posterior, draws.notices
