"""Which axes of several posteriors are the same quantity."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from posterior_skills.composition.adapt.declaration import declare
from posterior_skills.composition.adapt.naming import Renaming, missing_axes
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import require_distinct
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import AxisLookup, match_axes, split_key

# Columns such as chi2_prior or log_lik[3] have one name in many runs, but each describes its own run's data.
_FIT_STATISTIC = re.compile(
    r"(chi2|(minus)?_?(log|ln)_?(lik|like|likelihood|prior|post|posterior)|lprior)([_.\[].*)?", re.IGNORECASE
)
_RENAME_HINT = "If two names mean one quantity in one unit, give --rename OLD=NEW."


def with_renamings(posteriors: Sequence[AnyPosterior], pairs: Sequence[str]) -> list[AnyPosterior]:
    """Each ``OLD=NEW`` applied to every posterior that has OLD, which one at least must."""
    renamings = [Renaming(*pair.split("=", 1)) for pair in pairs]
    lookups = [AxisLookup(posterior.names, ignore_case=False) for posterior in posteriors]
    if missing := [old for old, _ in renamings if not any(lookup.find(old) for lookup in lookups)]:
        raise missing_axes(missing, all_names(posteriors), "to rename")
    return [
        declare(posterior, [], [renaming for renaming in renamings if lookup.find(renaming.old)])
        for posterior, lookup in zip(posteriors, lookups, strict=True)
    ]


def with_common_names(posteriors: Sequence[AnyPosterior]) -> tuple[list[AnyPosterior], list[Notice]]:
    """The posteriors with each quantity under the name that the first to have it gives it."""
    named, notices = [posteriors[0]], list[Notice]()
    for posterior in posteriors[1:]:
        known = all_names(named)
        match = match_axes(known, posterior.names)
        axes = list(posterior.axes)
        for earlier, own in zip(match.first, match.second, strict=True):
            axes[own] = replace(axes[own], name=known[earlier])
        require_distinct(axes, _RENAME_HINT)
        named.append(posterior.annotated(axes=tuple(axes)))
        notices += match.notices
    return named, [*notices, *_near_names(named)]


def all_names(posteriors: Sequence[AnyPosterior]) -> list[str]:
    """Every name once, in order of appearance."""
    return list(dict.fromkeys(name for posterior in posteriors for name in posterior.names))


def shared_names(posteriors: Sequence[AnyPosterior]) -> list[str]:
    """The names that more than one posterior has, in order of appearance."""
    counts = Counter(name for posterior in posteriors for name in posterior.names)
    return [name for name, count in counts.items() if count > 1]


def is_fit_statistic(name: str) -> bool:
    """Whether an axis of this name says how well a run fits its data, and so is no parameter.

    >>> [is_fit_statistic(name) for name in ("chi2_prior", "minuslogprior__0", "log_lik[2]", "logA", "chi")]
    [True, True, True, False, False]
    """
    return _FIT_STATISTIC.fullmatch(split_key(name)[1]) is not None


def no_shared_axes(posteriors: Sequence[AnyPosterior], subject: str) -> InputError:
    """The error for posteriors that measure nothing in common; `subject` starts its message."""
    suspects = " ".join(notice.message for notice in _near_names(posteriors))
    each = "; ".join(listing(posterior.names) for posterior in posteriors)
    hint = f"{_RENAME_HINT} To put different quantities side by side, use `join`."
    return InputError(
        "no_shared_axes", f"{subject} no parameter. The axes are {each}. {suspects}".strip(), hint
    )


def _near_names(posteriors: Sequence[AnyPosterior]) -> Iterator[Notice]:
    """They are never matched unasked: ``h0`` is a hundredth of ``H0``, and ``omega_b`` is not ``Omega_b``."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in all_names(posteriors):
        spellings[re.sub(r"[_\s]", "", split_key(name)[1]).casefold()].append(name)
    name_sets = [set(posterior.names) for posterior in posteriors]
    suspects = [
        " and ".join(names)
        for names in spellings.values()
        if len(names) > 1 and not any(own.issuperset(names) for own in name_sets)
    ]
    if suspects:
        message = f"These were taken for different quantities: {listing(suspects)}."
        yield Notice("possibly_same_quantity", message, _RENAME_HINT)
