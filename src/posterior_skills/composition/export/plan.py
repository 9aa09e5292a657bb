"""What every format's export consists of."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from posterior_skills.errors import Notice
from posterior_skills.posterior.samples import SamplePosterior

ROOT = "posterior"


class ExportFile(NamedTuple):
    """A file's name, what a reply calls it if it lists it, and its content."""

    name: str
    key: str | None
    parts: Sequence[bytes | memoryview]


FileMaker: TypeAlias = Callable[[str], Iterator[ExportFile]]


class ExportPlan(NamedTuple):
    """An export that is settled, and still to be written.

    Attributes
    ----------
    posterior
        The draws as the files hold them, row for row.
    columns
        Each axis's name in the files, or None if they leave it out.
    name
        What the other package is to open, within the folder.
    files
        Makes the files, given the export record.
    weights
        What became of them: ``kept``, ``equal``, ``repeated`` or ``resampled``.
    chains
        How many chains the other package will see.
    """

    posterior: SamplePosterior
    columns: Sequence[str | None]
    name: str
    files: FileMaker
    weights: str
    chains: int
    notices: tuple[Notice, ...] = ()


def weights_as_they_are(posterior: SamplePosterior) -> str:
    """`ExportPlan.weights` in a format that has a column for them."""
    return "equal" if posterior.weights is None else "kept"


def distinct_names(
    names: Iterable[str], allowed: Callable[[str], str], reserved: Collection[str] = ()
) -> list[str]:
    """The names as a format allows them. One that needs no change gets none; another may get a number.

    >>> distinct_names(["a b", "a_b", "draw"], lambda name: name.replace(" ", "_"), ["draw"])
    ['a_b_2', 'a_b', 'draw_2']
    """
    pairs = [(name, allowed(name)) for name in names]
    unchanged = {name for name, spelt in pairs if name == spelt and name not in reserved}
    taken, chosen = {*unchanged, *reserved}, []
    for name, spelt in pairs:
        candidate, number = spelt, 1
        while name not in unchanged and candidate in taken:
            number += 1
            candidate = f"{spelt}_{number}"
        taken.add(candidate)
        chosen.append(candidate)
    return chosen
