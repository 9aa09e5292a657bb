"""Write the runs of the trial of the verdict into FOLDER, for judge.py. Runs already there are kept.

Five samplers run on eight targets, at lengths from far too short to ample. Each run is saved in several
forms, beside a run.json with the truth and whether each form has converged. This needs the packages in
benchmarks/requirements/verdicts.txt, and does not use posterior-skills.
"""

import json
import time
import warnings
import zlib
from dataclasses import asdict
from itertools import product
from pathlib import Path

import click
from markov import run_emcee, run_nuts
from nested import run_dynesty, run_nautilus, run_ultranest
from targets import TARGETS
from threadpoolctl import threadpool_limits

RUNNERS = {
    "emcee": run_emcee,
    "nuts": run_nuts,
    "dynesty": run_dynesty,
    "ultranest": run_ultranest,
    "nautilus": run_nautilus,
}
SETTINGS = {
    "emcee": [
        {"steps": 50, "start": "ball"},
        {"steps": 300, "start": "posterior"},
        {"steps": 300, "start": "prior"},
        {"steps": 1000, "start": "ball"},
        {"steps": 2000, "start": "posterior"},
        {"steps": 2500, "start": "prior"},
        {"steps": 6000, "start": "ball"},
        {"steps": 6000, "start": "prior"},
        {"steps": 15000, "start": "posterior"},
    ],
    "nuts": [
        {"tune": 20, "draws": 20, "start": "posterior"},
        {"tune": 20, "draws": 100, "start": "prior"},
        {"tune": 100, "draws": 100, "start": "ball"},
        {"tune": 150, "draws": 250, "start": "posterior"},
        {"tune": 300, "draws": 500, "start": "prior"},
        {"tune": 300, "draws": 1000, "start": "ball"},
        {"tune": 400, "draws": 1000, "start": "prior"},
        {"tune": 400, "draws": 2000, "start": "posterior"},
    ],
    "dynesty": [{"live": 100, "calls": 600}, {"live": 30}, {"live": 100}, {"live": 250}, {"live": 500}],
    "ultranest": [{"live": 100, "calls": 600}, {"live": 64}, {"live": 200}, {"live": 400}],
    "nautilus": [
        {"live": 200, "ess": 1000, "calls": 800},
        {"live": 100, "ess": 200},
        {"live": 300, "ess": 2000},
        {"live": 300, "ess": 10_000, "discard_exploration": True},
    ],
}


def write_run(folder, sampler, target_name, settings, seed_offset):
    """Sample and save one run. Its seed depends on its name alone, so that any run can be repeated."""
    target, started = TARGETS[target_name], time.process_time()
    seed = zlib.crc32(f"{folder.name} {seed_offset}".encode())
    folder.mkdir(parents=True, exist_ok=True)
    forms = [
        {"name": name, "path": str(path.relative_to(folder)), **asdict(assessment)}
        for name, path, assessment in RUNNERS[sampler](target, folder, seed, **settings)
    ]
    record = {
        "sampler": sampler,
        "target": target_name,
        "settings": settings,
        "seed": seed,
        "names": target.names,
        "mean": target.mean.tolist(),
        "std": target.std.tolist(),
        "forms": forms,
        "cpu_seconds": time.process_time() - started,
    }
    (folder / "run.json").write_text(json.dumps(record, indent=1))
    print(f"{folder.name}: ESS {forms[0]['ess']:.0f}, {record['cpu_seconds']:.1f} s", flush=True)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed-offset", default=0, help="Another number gives a fresh set, for another folder.")
@click.option("--sampler", "samplers", multiple=True, type=click.Choice(list(RUNNERS)), help="Only these.")
@click.option("--target", "targets", multiple=True, type=click.Choice(list(TARGETS)), help="Only these.")
def main(folder, seed_offset, samplers, targets):
    warnings.simplefilter("ignore")  # The samplers rightly complain of the runs that are too short.
    threadpool_limits(1)
    for target, sampler in product(targets or TARGETS, samplers or RUNNERS):
        for settings in SETTINGS[sampler]:
            label = "-".join(f"{key}_{value}" for key, value in settings.items())
            run_folder = folder / f"{sampler}-{target}-{label}-seed_{seed_offset}"
            if not (run_folder / "run.json").exists():
                write_run(run_folder, sampler, target, settings, seed_offset)


if __name__ == "__main__":
    main()
