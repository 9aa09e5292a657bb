"""C2ST and widths on spectra, curves, trials, series and images, with default settings."""

import sys
from pathlib import Path

import click
import numpy as np
from scoring import sbibm_c2st
from simulators import TASKS
from tasks import REALISTIC, fit_task, folder
from unseen_simulators import UNSEEN

from posterior_skills import sample_posterior

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import print_table


def widths(draws):
    """The shortest interval that holds 68% of the draws, along each axis."""
    ordered, inside = np.sort(draws, axis=0), int(0.68 * len(draws))
    return (ordered[inside:] - ordered[:-inside]).min(axis=0)


def width_ratio(draws, reference, angles):
    """The worst axis's width over the exact one, leaving out a discrete axis that has none."""
    centres = np.angle(np.exp(1j * reference).sum(axis=0))
    draws, reference = (
        np.where(angles, (each - centres + np.pi) % (2 * np.pi), each) for each in (draws, reference)
    )
    exact = widths(reference)
    return float((widths(draws)[exact > 0] / exact[exact > 0]).max())


def score(task, seed):
    reference, fitted = np.load(folder(task) / "reference.npz"), fit_task(task, 10_000, seed=seed)
    answers = sample_posterior(fitted, reference["observations"], sample_count=2000, seed=seed)
    pairs = [
        (exact, answer.posterior.samples) for exact, answer in zip(reference["samples"], answers, strict=True)
    ]
    angles = np.isclose(np.ptp([axis.bounds for axis in fitted.model.axes], axis=1), 2 * np.pi)
    return [
        task,
        np.mean([sbibm_c2st(exact, draws, folds=1) for exact, draws in pairs]),
        " ".join(f"{width_ratio(draws, exact, angles):.1f}" for exact, draws in pairs),
        " ".join(answer.trust.verdict for answer in answers),
        ", ".join(sorted({reason.code for answer in answers for reason in answer.trust.reasons})),
    ]


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice(list(REALISTIC)))
@click.option("--unseen", is_flag=True, help="The five simulators that were not in view during the design.")
@click.option("--seed", default=0, show_default=True)
def main(tasks, unseen, seed):
    rows = []
    for task in tasks or (UNSEEN if unseen else TASKS):
        rows.append(score(task, seed))
        print(*rows[-1], file=sys.stderr, flush=True)
    rows.append(["mean", np.mean([row[1] for row in rows]), "", "", ""])
    print_table(
        "10,000 simulations, three observations", ["Task", "C2ST", "Widths", "Verdicts", "Doubts"], rows
    )


if __name__ == "__main__":
    main()
