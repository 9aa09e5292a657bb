"""Coverage of true parameters on fresh test pairs, from the draws that `sample` returns."""

import sys
from pathlib import Path

import click
import numpy as np
from tasks import OWN, fit_task

from posterior_skills import sample_posterior

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import print_table


def measure(task, simulations, pairs):
    fitted = fit_task(task, simulations)
    truths, observations = OWN[task].pairs(pairs, np.random.default_rng(2024))
    posteriors, density = (
        sample_posterior(fitted.model, observations, 500),
        fitted.model.estimator.log_density,
    )
    joint, marginal = [], []
    for truth, observation, each in zip(truths, observations, posteriors, strict=True):
        draws = each.posterior.samples
        heights = density(np.vstack([truth, draws]), observation)
        joint.append((heights[1:] > heights[0]).mean())
        marginal.append(np.abs((draws < truth).mean(axis=0) - 0.5) <= 0.45)
    doubted = np.mean([each.trust != fitted.model.trust for each in posteriors])
    intervals = " ".join(f"{share:.3f}" for share in np.mean(marginal, axis=0))
    coverage = [np.mean(np.array(joint) <= level) for level in (0.5, 0.9)]
    return [
        task,
        *coverage,
        intervals,
        fitted.result["calibration"]["coverage"]["0.9"],
        fitted.model.trust.verdict,
        doubted,
    ]


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice(list(OWN)))
@click.option("--simulations", default=10_000, show_default=True)
@click.option("--pairs", default=1000, show_default=True)
def main(tasks, simulations, pairs):
    header = [
        "Task",
        "50% region",
        "90% region",
        "90% interval by axis",
        "90% as fit reports it",
        "Verdict",
        "Observations doubted",
    ]
    rows = (measure(task, simulations, pairs) for task in tasks or OWN)
    print_table(f"Coverage over {pairs:,} test pairs, at {simulations:,} simulations", header, rows)


if __name__ == "__main__":
    main()
