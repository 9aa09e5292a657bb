"""Options that go together, settled in the same way for the command and for the functions."""

from collections.abc import Sequence
from typing import Any

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import is_path
from posterior_skills.posterior.statements.marginal import LIMIT_LEVEL
from posterior_skills.presentation.density.options import DEFAULT_HDI_MASS
from posterior_skills.presentation.evidence import DEFAULT_TRIM, EvidenceMethod, EvidenceOptions


def given(**is_given: object) -> list[str]:
    """The names of the options for which that is true."""
    return [name for name, flag in is_given.items() if flag]


def refuse(names: Sequence[str], unless: str, hint: str) -> None:
    """Refuse any options that could have no effect. `unless` completes "... has no effect"."""
    if names:
        verb = "has" if len(names) == 1 else "have"
        raise InputError("invalid_option", f"{', '.join(names)} {verb} no effect {unless}.", hint)


def unused(names: Sequence[str], unless: str, hint: str) -> tuple[Notice, ...]:
    """The warning for any settings of a step that does not run. `unless` completes "... had no effect"."""
    return (Notice("option_unused", f"{', '.join(names)} had no effect {unless}.", hint),) if names else ()


def overridden(names: Sequence[str], switch: str) -> tuple[Notice, ...]:
    """That warning where the caller has expressly switched the step off."""
    return unused(names, f"with {switch} set to False", f"Set {switch} to True, or leave the others out.")


def as_list(value: Any) -> list[Any] | None:
    """A list of names or paths, of which one may be given alone."""
    if value is None:
        return None
    return [value] if is_path(value) else list(value)


def levels(hdi_mass: float | None, limit_level: float | None) -> dict[str, Any]:
    """The probability in intervals and in limits: 68% and 95%, unless one is given for the intervals."""
    if limit_level is None:
        limit_level = LIMIT_LEVEL if hdi_mass is None else hdi_mass
    return {"hdi_mass": DEFAULT_HDI_MASS if hdi_mass is None else hdi_mass, "limit_level": limit_level}


def expressions(derive: Any, probability: Any) -> dict[str, Any]:
    """The definitions and conditions as lists. The parser is loaded only by a call that has some."""
    if derive is None and probability is None:
        return {}
    from posterior_skills.posterior.expressions.definitions import definitions_in, expression_list

    return {
        "derive": [each.text for each in definitions_in(derive)],
        "probabilities": expression_list(probability),
    }


def evidence_options(
    wanted: bool | None, method: str | None, assume_normalised: bool, seed: int, trim: float = DEFAULT_TRIM
) -> tuple[EvidenceOptions | None, tuple[Notice, ...]]:
    """How to estimate the evidence, or None if it is not wanted; and a warning of settings without effect.

    Where `wanted` is None, naming a method asks for it.
    """
    if wanted or (wanted is None and method is not None):
        options = EvidenceOptions(
            method=method or "auto", assume_normalised=assume_normalised, trim=trim, seed=seed
        )
        return options, unused_trim(options)
    settings = given(
        evidence_method=method not in (None, "auto"),
        assume_normalised=assume_normalised,
        seed=seed != 0,
        hme_trim_frac=trim != DEFAULT_TRIM,
    )
    hint = "Add --evidence (in Python, estimate_evidence=True) if you want log Z."
    return None, unused(settings, "without the evidence", hint)


def unused_trim(options: EvidenceOptions) -> tuple[Notice, ...]:
    """The warning for a fraction to trim, given to a method that trims nothing."""
    trims = options.chosen_method() is EvidenceMethod.TRIMMED_HARMONIC_MEAN
    names = given(hme_trim_frac=options.trim != DEFAULT_TRIM and not trims)
    return unused(
        names, f"with the method {options.method!r}", "Leave it out, or use the method 'hme_robust'."
    )
