"""The skills that exist. Each capability declares its own in ``skill.py``; nothing loads until it is used."""

import functools
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from posterior_skills.bundle import PACKAGE

if TYPE_CHECKING:
    from posterior_skills.contract.operation import AnyOperation

# Every skill offers these too.
_SHARED_API = (
    "errors:SkillError",
    "io.documents:save_posterior",
    "io.load:load_posterior",
    "io.tables.load:load_table",
    "io.tables.table:Table",
    "posterior.axes:AxisSpec",
    "posterior.base:Posterior",
    "posterior.gaussian:GaussianPosterior",
    "posterior.samples:SamplePosterior",
)


class Skill(NamedTuple):
    """A skill folder. A place is written ``"package.module:name"``, below ``posterior_skills``.

    Attributes
    ----------
    name
        The folder's name; its script has underscores in place of hyphens.
    operations
        The place of each `Operation`, by command.
    self_test
        The place of a function that takes a scratch folder and yields checks.
    api
        The places of the names that its script and the package offer to Python callers.
    requires
        The distributions that it needs beyond those that every skill does, which cover loading any input.
    group
        The subcommand of ``posterior-skills`` that its operations go under, if any.
    """

    name: str
    operations: Mapping[str, str]
    self_test: str
    api: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    group: str | None = None

    @property
    def script(self) -> str:
        """The name of its script, without ``.py``."""
        return self.name.replace("-", "_")


def load(place: str) -> Any:
    """Import what a place names."""
    module, _, name = place.partition(":")
    return getattr(import_module(f"posterior_skills.{module}"), name)


@functools.cache
def skills() -> dict[str, Skill]:
    """Every skill, by name."""
    declared = (
        skill for path in PACKAGE.glob("*/skill.py") for skill in load(f"{path.parent.name}.skill:SKILLS")
    )
    return {skill.name: skill for skill in sorted(declared, key=lambda skill: skill.name)}


def find_operation(name: str) -> "AnyOperation | None":
    """The operation with this command, if there is one."""
    for skill in skills().values():
        if name in skill.operations:
            operation: AnyOperation = load(skill.operations[name])
            return operation
    return None


def exports(skill: str | None = None) -> dict[str, str]:
    """The places of the Python API by name, for one skill or for all."""
    chosen = [skills()[skill]] if skill else skills().values()
    return {place.partition(":")[2]: place for each in chosen for place in (*each.api, *_SHARED_API)}


def exported(name: str, skill: str | None = None) -> Any:
    """A name of the Python API, for the ``__getattr__`` of the package or of a skill's script."""
    places = exports(skill)
    if name == "__all__":
        return list(places)
    if name not in places:
        raise AttributeError(f"{skill or 'posterior_skills'} has no {name!r}. It offers {', '.join(places)}.")
    return load(places[name])
