"""Taking in what `adapt_posterior` and `join_posteriors` are given."""

from collections.abc import Iterable, Mapping
from typing import Any

from posterior_skills.io.documents import is_document
from posterior_skills.io.files import is_path
from posterior_skills.io.load import load_posterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior


def load_input(
    source: Any,
    burn_in: float | str = "auto",
    format: str | None = None,
    column_roles: str | Mapping[str, str] | None = None,
) -> AnyPosterior:
    """Load a posterior and let go of its burn-in, which no result keeps and which may be large."""
    posterior = load_posterior(source, burn_in=burn_in, format=format, column_roles=column_roles)
    if isinstance(posterior, SamplePosterior):
        from posterior_skills.composition.adapt.samples import detached_from_run

        return detached_from_run(posterior)
    return posterior


def is_read_from_file(source: Any) -> bool:
    """Whether loading the source makes an array of draws that no caller can hold."""
    if is_document(source):
        return isinstance(source.get("samples"), dict)  # A reference to an npy file.
    return is_path(source) or (isinstance(source, list | tuple) and all(map(is_path, source)))


def as_names(names: Any) -> Any:
    """One name or several as a list. Anything else is left for the request's schema to refuse."""
    if isinstance(names, str):
        return [names]
    return list(names) if isinstance(names, Iterable) else names
