"""C2ST against reference posteriors, with default settings. sbibm's tasks need $POSTERIOR_SKILLS_DATA."""

import subprocess
import sys
from pathlib import Path

import click
import numpy as np
from scoring import sbibm_c2st
from tasks import CACHE, OWN, PAPER_NPE, fit_task, folder

from posterior_skills import sample_posterior

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import print_table


def peer_samples(python, method, task, observations):
    """The peer's draws, kept between runs: its accuracy does not change with ours."""
    path = CACHE / "peer" / f"{method}-{task}.npy"
    if not path.exists() or len(np.load(path)) < observations:
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [python, Path(__file__).with_name("peer.py"), method, folder(task), str(observations), path]
        subprocess.run(command, check=True, capture_output=True)
    return np.load(path)[:observations]


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice([*PAPER_NPE, *OWN]))
@click.option("--own", is_flag=True, help="Our non-Gaussian tasks, not sbibm's.")
@click.option("--simulations", default=10_000, show_default=True)
@click.option("--prior/--no-prior", default=True)
@click.option("--observations", default=5, show_default=True, help="The first so many of five.")
@click.option("--folds", default=5, show_default=True, help="The first so many of five.")
@click.option("--seed", default=0, show_default=True)
@click.option("--peer", metavar="PYTHON", help="Also score the sbi package, on 10,000 simulations.")
@click.option("--method", default="NPE", type=click.Choice(["NPE", "NLE"]), help="The peer's.")
def main(tasks, own, simulations, prior, observations, folds, seed, peer, method):
    rows = []
    for task in tasks or (OWN if own else PAPER_NPE):
        reference, fitted = np.load(folder(task) / "reference.npz"), fit_task(task, simulations, prior, seed)
        ours = sample_posterior(fitted.model, reference["observations"][:observations], seed=seed)
        contenders = [[each.posterior.samples for each in ours]]
        contenders += [peer_samples(peer, method, task, observations)] if peer else []
        scores = [
            [sbibm_c2st(*pair, folds) for pair in zip(reference["samples"], draws, strict=False)]
            for draws in contenders
        ]
        others = np.mean(scores[1]) if peer else PAPER_NPE.get(task, np.nan)
        reasons = sorted({reason.code for each in ours for reason in each.trust.reasons})
        each = " ".join(f"{score:.3f}" for score in scores[0])
        rows.append(
            [
                task,
                np.mean(scores[0]),
                others,
                each,
                fitted.result["calibration"]["coverage"]["0.9"],
                ", ".join(reasons),
            ]
        )
        print(*rows[-1], file=sys.stderr, flush=True)
    rows.append(["mean", *np.mean([row[1:3] for row in rows], axis=0), "", "", ""])
    setting = f"{simulations:,} simulations, {'with' if prior else 'without'} the prior"
    title = f"C2ST at {setting}, {observations} observations, {folds} folds"
    other = f"sbi {method}" if peer else "Paper's NPE at 10,000"
    print_table(title, ["Task", "Ours", other, "By observation", "Held-out 90% coverage", "Doubts"], rows)


if __name__ == "__main__":
    main()
