"""Summarise every saved form that sample.py wrote into FOLDER, with default settings, and report two rates.

Wrongly ok: the verdict is ok, yet a mean or a width is more than five of the summary's own Monte Carlo
errors off, or has no error, or the parameters are not the run's. A form in which no draw came near one of
the modes is set aside. The aim is at most 1%.

Falsely doubted: the form has converged, as convergence.py defines it, and its verdict is not ok. The aim is
at most 5%. Refused forms, and nautilus's checkpoints, which do not hold the parameters, are counted apart.

A run fails if any of its forms does. The exit status is 1 if a rate, by runs or by forms, misses its aim.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

from posterior_skills import summarize_results_file

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import print_table

MAX_ERRORS = 5
MAX_WRONG_SHARE = 0.01
MAX_DOUBTED_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one saved form fared. `verdict` is None if it was refused, and `fault` if its numbers are right."""

    run: str
    sampler: str
    target: str
    form: str
    converged: bool
    missed_mode: bool
    verdict: str | None = None
    reasons: str = ""
    fault: str | None = None

    @property
    def refused(self):
        return self.verdict is None

    @property
    def counted(self):
        """Whether it counts in the first rate."""
        return not self.refused and not self.missed_mode

    @property
    def ok(self):
        return self.counted and self.verdict == "ok"

    @property
    def wrongly_ok(self):
        return self.ok and self.fault is not None

    @property
    def deserves_ok(self):
        """Whether it counts in the second rate."""
        return self.converged and not self.refused

    @property
    def falsely_doubted(self):
        return self.deserves_ok and self.verdict != "ok"


def judge_form(folder, run, form):
    outcome = Outcome(
        run=folder.name,
        sampler=run["sampler"],
        target=run["target"],
        form=form["name"],
        converged=form["meets_criteria"] and form["is_right"],
        missed_mode=form["missed_mode"],
    )
    try:
        summary = summarize_results_file(folder / form["path"])
    except Exception as error:  # A crash is listed with the refusals, and must not end the trial.
        return replace(outcome, reasons=getattr(error, "code", f"CRASH {error!r}"))
    reasons = ", ".join(reason.code for reason in summary.trust_reasons)
    if "unit_cube" in reasons:  # It says that it lacks the parameters, so there is nothing to judge.
        return replace(outcome, reasons="unit_cube")
    fault = find_fault(summary, run) if summary.trust == "ok" else None
    return replace(outcome, verdict=summary.trust, reasons=reasons, fault=fault)


def find_fault(summary, run):
    """Describe the worst number of a summary, or give None if all are within their errors of the truth."""
    keys, names = list(summary.parameter_keys), run["names"]
    if len(keys) != len(names):
        return f"read the parameters as {', '.join(keys)}"
    order = [names.index(key) for key in keys] if set(keys) == set(names) else slice(None)
    comparisons = {
        "mean": (summary.mean, np.array(run["mean"])[order], summary.diagnostics.mcse_mean),
        "width": (summary.std, np.array(run["std"])[order], error_of_width(summary)),
    }
    worst, fault = MAX_ERRORS, None
    for quantity, (found, truth, error) in comparisons.items():
        with np.errstate(all="ignore"):
            distances = np.nan_to_num(np.abs(found - truth) / error, nan=np.inf, posinf=np.inf)
        index = distances.argmax()
        if distances[index] > worst:
            worst = distances[index]
            stated = f"{found[index]:.4g} ± {error[index]:.2g}"
            fault = f"{quantity} of {keys[index]} is {stated}, not {truth[index]:.4g} ({worst:.1f} errors)"
    return fault


def error_of_width(summary):
    """The summary's own, or for a release that states none, the delta method's from its ESS."""
    diagnostics = summary.diagnostics
    if hasattr(diagnostics, "mcse_std"):
        return diagnostics.mcse_std
    standardised = (summary.samples.T - summary.mean) / summary.std
    kurtosis = np.average(standardised**4, axis=0, weights=summary.weights)
    ess = np.where(np.isfinite(diagnostics.ess_bulk), diagnostics.ess_bulk, diagnostics.ess or np.nan)
    return summary.std * np.sqrt((kurtosis - 1) / (4 * ess))


def count(outcomes, quality, unit):
    """How many forms have a quality, or how many runs have a form that has it."""
    runs = [outcome.run for outcome in outcomes if getattr(outcome, quality)]
    return len(set(runs)) if unit == "runs" else len(runs)


def rate(outcomes, quality, among, unit):
    part, whole = count(outcomes, quality, unit), count(outcomes, among, unit)
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


def print_rates(title, groups, unit):
    header = ["", "Wrongly ok, of all", "Of those ok", "Falsely doubted", "Refused", "Missed a mode"]
    rows = [
        [
            label,
            rate(outcomes, "wrongly_ok", "counted", unit),
            rate(outcomes, "wrongly_ok", "ok", unit),
            rate(outcomes, "falsely_doubted", "deserves_ok", unit),
            count(outcomes, "refused", unit),
            count(outcomes, "missed_mode", unit),
        ]
        for label, outcomes in groups.items()
    ]
    print_table(title, header, rows)


def grouped(outcomes, *fields):
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[": ".join(str(getattr(outcome, field)) for field in fields)].append(outcome)
    return dict(sorted(groups.items()))


def print_offenders(outcomes):
    """Forms of one run that fail in the same way share a line."""
    lists = {
        "Wrongly ok": ("wrongly_ok", ("run", "fault")),
        "Falsely doubted": ("falsely_doubted", ("run", "verdict", "reasons")),
    }
    for title, (quality, fields) in lists.items():
        print(f"\n{title}\n")
        for label, group in grouped([each for each in outcomes if getattr(each, quality)], *fields).items():
            print(f"- {label} [{'; '.join(each.form for each in group)}]")
    print("\nRefused\n")
    refused = [each for each in outcomes if each.refused]
    for label, group in grouped(refused, "sampler", "form", "reasons").items():
        converged = sum(each.converged for each in group)
        print(f"- {label}: {len(group)} forms, {converged} converged, such as {group[0].run}")


def meets_aims(outcomes, unit):
    wrong, doubted = count(outcomes, "wrongly_ok", unit), count(outcomes, "falsely_doubted", unit)
    counted, deserving = count(outcomes, "counted", unit), count(outcomes, "deserves_ok", unit)
    return counted > 0 and wrong <= MAX_WRONG_SHARE * counted and doubted <= MAX_DOUBTED_SHARE * deserving


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--runs", "pattern", default="*", help="Only runs whose names match, such as 'emcee-funnel*'.")
def main(folder, pattern):
    runs = {path.parent: json.loads(path.read_text()) for path in sorted(folder.glob(f"{pattern}/run.json"))}
    if not runs:
        raise click.UsageError(f"No run in {folder} matches '{pattern}'. Write the runs with sample.py.")
    outcomes = [judge_form(place, run, form) for place, run in runs.items() for form in run["forms"]]

    by_sampler = {"all": outcomes} | grouped(outcomes, "sampler")
    print_rates(f"{len(runs)} runs", by_sampler | grouped(outcomes, "target"), "runs")
    print_rates(f"{len(outcomes)} saved forms", by_sampler | grouped(outcomes, "sampler", "form"), "forms")
    print_offenders(outcomes)
    sys.exit(0 if meets_aims(outcomes, "runs") and meets_aims(outcomes, "forms") else 1)


if __name__ == "__main__":
    main()
