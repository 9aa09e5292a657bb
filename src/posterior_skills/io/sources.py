"""What kind of thing a source is, before it is loaded.

Every streaming call asks this of a file of plain records, so the posterior types are imported only when the
source could be one.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posterior_skills.errors import InputError
from posterior_skills.io.files import is_path

if TYPE_CHECKING:
    from posterior_skills.posterior.kinds import AnyPosterior


def holds_posterior(source: Any) -> bool:
    """Whether a file or an object is a posterior or a sampler's output, as opposed to plain records.

    A plain table is one only if it has columns that no one but a sampler writes.
    """
    paths = source_paths(source)
    try:
        if paths:  # An empty list is a table without rows.
            return _files_hold_posterior(paths)
        return _object_holds_posterior(source)
    except InputError as error:
        # No sampler mixes numbers and words in a column, but an id or a category may. If the column is meant
        # to be numeric, loading the table raises this again.
        if error.code == "not_numeric":
            return False
        raise


def source_paths(source: Any) -> list[Path] | None:
    """The paths that the source is, or None if it is an object."""
    if is_path(source):
        return [Path(source)]
    if isinstance(source, list | tuple) and all(map(is_path, source)):
        return [Path(item) for item in source]
    return None


def held_posterior(source: Any) -> "AnyPosterior | None":
    """The source if it is a `Posterior`, or the one that it holds if it is a result of this package."""
    from posterior_skills.posterior.kinds import AnyPosterior

    if isinstance(source, AnyPosterior):
        return source
    is_ours = type(source).__module__.startswith("posterior_skills.")
    held = getattr(source, "posterior", None) if is_ours else None
    return held if isinstance(held, AnyPosterior) else None


def _files_hold_posterior(paths: list[Path]) -> bool:
    from posterior_skills.io.samplers.recognise import files_hold_draws

    return any(map(_is_or_holds_document, paths)) or files_hold_draws(paths)


def _is_or_holds_document(path: Path) -> bool:
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on an overlong name)
    if not is_folder and ".json" not in path.name.lower():
        return False
    from posterior_skills.io.documents import names_document

    return names_document(path)


def _object_holds_posterior(source: Any) -> bool:
    from posterior_skills.io.documents import is_document
    from posterior_skills.io.objects.read import object_holds_draws

    return held_posterior(source) is not None or is_document(source) or object_holds_draws(source)
