"""One verdict on whether numbers can be used, with its reasons."""

from collections.abc import Iterable
from typing import NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import Notice

VERDICTS = ("ok", "doubtful", "unreliable")
UNRELIABLE_ESS = 50  # With fewer draws, the error of a mean is over a seventh of the standard deviation.
DOUBTFUL_ESS = 400  # What Vehtari and others (2021) ask for before trusting R-hat and the size itself.


class Trust(NamedTuple):
    """A verdict, one of `VERDICTS`, and what counts against it."""

    verdict: str = "ok"
    reasons: tuple[Notice, ...] = ()


def doubtful(code: str, message: str, hint: str) -> Trust:
    """The numbers may be used with the caveat stated."""
    return Trust("doubtful", (Notice(code, message, hint),))


def unreliable(code: str, message: str, hint: str) -> Trust:
    """The numbers should not be quoted."""
    return Trust("unreliable", (Notice(code, message, hint),))


def worst(findings: Iterable[Trust | None]) -> Trust:
    """The worst verdict, with every reason once and the gravest first."""
    ranked = sorted((trust for trust in findings if trust), key=lambda trust: -VERDICTS.index(trust.verdict))
    reasons = dict.fromkeys(reason for trust in ranked for reason in trust.reasons)
    return Trust(ranked[0].verdict if ranked else "ok", tuple(reasons))


def judge_sample_size(ess: float, subject: str, hint: str) -> Trust:
    """The verdict on an effective sample size; `subject` completes "The ... is 12"."""
    if ess >= DOUBTFUL_ESS:
        return Trust()
    finding, needed = (doubtful, DOUBTFUL_ESS) if ess >= UNRELIABLE_ESS else (unreliable, UNRELIABLE_ESS)
    shown = int(ess * 10) / 10  # Rounded down, so that it never reads as the limit itself.
    return finding("low_ess", f"The {subject} is {shown:g}, under {needed}.", hint)


def trust_to_json(trust: Trust | None) -> JsonObject:
    """The fields ``trust`` and ``trust_reasons`` of a document or result; none if there is no verdict."""
    if trust is None:
        return {}
    return {"trust": trust.verdict, "trust_reasons": [reason._asdict() for reason in trust.reasons]}


def trust_from_json(document: JsonObject) -> Trust | None:
    """The verdict in a checked document. One that gives no reason gets a stand-in, so it is never silent."""
    if "trust" not in document:
        return None
    verdict = document["trust"]
    reasons = tuple(Notice(**reason) for reason in document.get("trust_reasons", ()))
    if verdict != "ok" and not reasons:
        hint = "Find out why from whatever made it, before quoting its numbers."
        reasons = (Notice("untrusted_input", f"An input is marked {verdict}.", hint),)
    return Trust(verdict, reasons)
