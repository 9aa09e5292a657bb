"""Where the validator may look, and how far it goes."""

from pathlib import Path
from typing import NamedTuple

from posterior_skills.contract.checks import LEVELS, Check, skipped


class Scope(NamedTuple):
    """The caller's limits on the checks of one target.

    Attributes
    ----------
    given
        The resolved paths that the caller named, the target's folder first. Nothing from outside them is
        ever printed.
    rooted
        Whether nothing outside them may be read either.
    max_level
        The highest level to try.
    time_limit
        Seconds for each run or attempt.
    """

    given: tuple[Path, ...]
    rooted: bool
    max_level: str
    time_limit: float

    @property
    def folder(self) -> Path:
        """The target, or the folder that holds it if it is a file."""
        return self.given[0]

    def contains(self, path: Path) -> bool:
        """Whether a path, with its links followed, lies in a given folder."""
        resolved = path.resolve()
        return any(resolved.is_relative_to(folder) for folder in self.given)

    def allows(self, level: str) -> bool:
        """Whether checks of this level are wanted."""
        return LEVELS.index(level) <= LEVELS.index(self.max_level)

    def not_wanted(self, name: str, level: str) -> Check:
        """The skipped check that stands for those above `max_level`."""
        return skipped(name, f"--max-level is {self.max_level}.", level)
