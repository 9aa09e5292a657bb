"""What counts against a combined posterior, and what its user should know of the priors."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from posterior_skills.composition.combine.densities import DensityQuality
from posterior_skills.composition.combine.priors import Basis, InputPrior, PriorChoice
from posterior_skills.composition.shared.draws import moments
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.composition.tension.measure import Tension
from posterior_skills.composition.tension.significance import Significance
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import DOUBTFUL_ESS, UNRELIABLE_ESS, Trust, doubtful, unreliable, worst
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.significance import pooled_sigma, sigma_after_trials

# The limits for a doubtful and for an unreliable result. The first pair is the field's convention, and the
# others were chosen by judgement.
_TENSION = (3.0, 5.0)
_DENSITY_ERROR = (0.1, 0.3)  # Standard deviations; the error of a mean of 100 and of 11 draws.
_EXTRAPOLATED = (0.15, 0.5)
_PRIOR_SHIFT = 0.3  # Standard deviations.
_MIN_SHARE_OF_DATA = 0.05  # Of an input's precision. Less is within the noise of a few thousand draws.
_DRAWS_FOR_PRIOR_SHIFT = 4000
_SAME_MARGINAL = 0.1  # Of a standard deviation, in the mean and in the width.
_FLAT_WIDTH = 0.25  # Of its range. A uniform's standard deviation is 0.29.


def judge_overlap(size: float, input_size: float) -> Trust:
    """Whether combining has left too few effective draws, of inputs that had more."""
    limit = UNRELIABLE_ESS if size < UNRELIABLE_ESS else DOUBTFUL_ESS
    if size >= limit or input_size < limit:
        return Trust()
    message = f"Where the inputs overlap, their draws are worth only {int(size)}, under {limit}."
    hint = "Give longer runs, or sample the joint likelihood."
    return (unreliable if limit == UNRELIABLE_ESS else doubtful)("thin_overlap", message, hint)


def judge_density(quality: DensityQuality, label: str, dimension: int) -> Trust:
    """Whether the density that was fitted to an input is known well enough where the result lies."""
    findings = []
    if quality.extrapolated > _EXTRAPOLATED[0]:
        finding = unreliable if quality.extrapolated > _EXTRAPOLATED[1] else doubtful
        message = f"{quality.extrapolated:.0%} of the result lies beyond the draws of {label}."
        findings.append(
            finding("thin_overlap", message, "Give a longer run, or sample the joint likelihood.")
        )
    hint = "Give more draws, or drop shared axes that the input does not constrain, with `adapt`."
    subject = f"The density of {label} over the {dimension} shared axes"
    if quality.error > _DENSITY_ERROR[0]:
        finding = unreliable if quality.error > _DENSITY_ERROR[1] else doubtful
        message = f"{subject} may put results off by {quality.error:.2f} standard deviations."
        findings.append(finding("uncertain_density", message, hint))
    elif not quality.is_resolved:
        findings.append(doubtful("uncertain_density", f"{subject} has more structure than was fitted.", hint))
    return worst(findings)


def judge_left_out(left_out: Mapping[str, str]) -> Trust:
    """Whether what an input says of a shared axis went unused."""
    if not (names := [name for name, reason in left_out.items() if reason == "missing_values"]):
        return Trust()
    message = f"Some draws have no value of {listing(names)}, so one input's constraint on it is ignored."
    return doubtful("axis_not_combined", message, "Cut those draws with `adapt --reweight` first.")


def overall_tension(tensions: Sequence[Tension]) -> Significance:
    """The steps' joint tests as one. They are independent: each is of an input against those before."""
    if len(tensions) == 1:
        return tensions[0].significance
    sigma = pooled_sigma([tension.significance.sigma for tension in tensions])
    return Significance(sigma, np.nan, any(tension.significance.is_lower_limit for tension in tensions))


def judge_tension(tensions: Sequence[Tension], labels: Sequence[str]) -> Trust:
    """Whether the inputs disagree: together, in one step, or on one axis, which others would dilute."""
    overall = overall_tension(tensions)
    tests = [(overall.sigma, overall, "The inputs")]
    axis_count = sum(len(tension.joint_axes) for tension in tensions)
    for tension, label in zip(tensions, labels, strict=True):
        sigma = _best_guess(tension.significance, tension.gaussian_sigma)
        tests.append((sigma_after_trials(sigma, len(tensions)), tension.significance, label))
        for axis in tension.axes:
            sigma = sigma_after_trials(_best_guess(axis.significance, axis.gaussian_sigma), axis_count)
            tests.append((sigma, axis.significance, f"In {axis.name!r}, {label[0].lower()}{label[1:]}"))
    sigma, found, subject = max(tests, key=lambda test: test[0])
    return _in_tension(subject, found, sigma)


def judge_hidden_tension(tension: Tension, removed: Sequence[InputPrior], sides: Sequence[int]) -> Trust:
    """A normal prior that is divided out had pulled its input to the other, which hides a conflict.

    So on each axis, the likelihood that the input's moments imply is tested against the other's posterior.
    `sides` says which of the two each removed prior is from.
    """
    tests = [(0.0, "")]
    for axis, prior, side in zip(tension.axes, removed, sides, strict=True):
        form, variance = prior.in_common_coordinate(), axis.std[side] ** 2
        if not (form and form.std and form.mean is not None) or prior.to_own.target.period:
            continue
        if (share := 1 - variance / form.std**2) > _MIN_SHARE_OF_DATA:
            mean = form.mean + (axis.mean[side] - form.mean) / share
            sigma = abs(mean - axis.mean[1 - side]) / np.sqrt(variance / share + axis.std[1 - side] ** 2)
            tests.append((float(sigma), axis.name))
    found, name = max(tests)
    subject = f"In {name!r}, once the prior counts only once, the inputs"
    return _in_tension(subject, Significance(found), sigma_after_trials(found, len(tension.axes)))


def _in_tension(subject: str, found: Significance, sigma: float) -> Trust:
    """`sigma` allows for the number of tests."""
    if sigma < _TENSION[0]:
        return Trust()
    message = f"{subject} differ by {'more than ' if found.is_lower_limit else ''}{found.sigma:.1f} sigma."
    hint = "Report them separately, with `tension`: their product lies where neither puts much probability."
    return (unreliable if sigma >= _TENSION[1] else doubtful)("in_tension", message, hint)


def _best_guess(found: Significance, gaussian_sigma: float) -> float:
    """Few draws give a low limit however far apart they are, which must not pass for agreement."""
    return max(found.sigma, gaussian_sigma) if found.is_lower_limit else found.sigma


def judge_priors(
    choices: Mapping[str, PriorChoice], result: AnyPosterior, rng: np.random.Generator
) -> Iterator[Trust]:
    """Whether a prior may be counted twice, or the choice among different ones matters."""
    unknown = [
        name
        for name, choice in choices.items()
        if any(each.basis is Basis.UNKNOWN for each in choice.removed)
    ]
    if unknown:
        message = (
            f"Several inputs have a prior on {listing(unknown)} that is not declared and may not be flat."
        )
        yield doubtful("prior_counted_twice", message, "Declare each one's prior with `adapt --source`.")
    for name, choice in choices.items():
        for rival in choice.alternatives():
            if (shift := _shift_by(rival, choice.kept, on_axes(result, [name]), rng)) > _PRIOR_SHIFT:
                message = (
                    f"The prior on {name!r} is that of {choice.kept.statement()}. With that of "
                    f"{rival.statement()}, the result could move by {shift:.1f} standard deviations."
                )
                yield doubtful("priors_differ", message, "State which prior the result has.")
                break


def _shift_by(rival: InputPrior, kept: InputPrior, marginal: AnyPosterior, rng: np.random.Generator) -> float:
    """The change in the mean or the width of an axis if it had the rival prior, in standard deviations."""
    if rival.in_common_coordinate() == kept.in_common_coordinate() is not None or not marginal.std[0]:
        return 0.0
    values = marginal.draws(_DRAWS_FOR_PRIOR_SHIFT, rng).T
    log_ratio = np.nan_to_num(rival.log_density(values[0]) - kept.log_density(values[0]), nan=-np.inf)
    (mean,), ((variance,),) = moments(values, softmax(log_ratio).shares)
    return float(max(abs(mean - values.mean()), abs(np.sqrt(variance) - values.std())) / marginal.std[0])


def prior_notices(choices: Mapping[str, PriorChoice], inputs: Sequence[AnyPosterior]) -> Iterator[Notice]:
    """The assumptions about priors that nothing could confirm."""
    assumed = {
        name: [each.number for each in choice.removed if each.basis is Basis.ASSUMED]
        for name, choice in choices.items()
    }
    assumed = {name: numbers for name, numbers in assumed.items() if numbers}
    hint = "If it is not, it counts too: declare it with `adapt --source`, and it is divided out."
    if assumed:
        numbers = sorted({number for each in assumed.values() for number in each})
        message = (
            f"Input {listing(numbers)} declares no prior on {listing(assumed)}, so it was taken to be flat."
        )
        yield Notice("prior_assumed_flat", message, hint)
    alike = [
        name
        for name, numbers in assumed.items()
        if any(_are_alike(name, inputs[choices[name].kept.number - 1], inputs[each - 1]) for each in numbers)
    ]
    if alike:
        message = f"Two runs have the same peaked distribution of {listing(alike)}, as if one prior set both."
        yield Notice("possibly_shared_prior", message, "If so, declare it with `adapt --source`.")


def _are_alike(name: str, first: AnyPosterior, second: AnyPosterior) -> bool:
    if not (isinstance(first, SamplePosterior) and isinstance(second, SamplePosterior)):
        return False
    ours, theirs = first.names.index(name), second.names.index(name)
    gap = max(abs(first.mean[ours] - second.mean[theirs]), abs(first.std[ours] - second.std[theirs]))
    return bool(gap / _SAME_MARGINAL < first.std[ours] < _FLAT_WIDTH * np.ptp(first.columns[ours]))
