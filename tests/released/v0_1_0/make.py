"""Write this folder's fixtures with release 0.1.0: ``python make.py CHECKOUT``."""

import contextlib
import csv
import io
import json
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
BLOCK = re.compile(r"^( *)```(bash|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
ANSWER_DRAWS = 40_000
NETWORK_KINDS = {
    "posterior",
    "summary_posterior",
    "joint_likelihood",
    "summary_likelihood",
    "trial_likelihood",
    "column_likelihood",
    "series_likelihood",
}


def call(command, *more):
    """Run a command whose words are split at spaces, and return its result. Further arguments go as JSON."""
    from posterior_skills.cli.main import run

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run(
            [
                *command.split(),
                *(item if isinstance(item, str) else json.dumps(item) for item in more),
                "--full",
            ]
        )
    reply = json.loads(printed.getvalue())
    assert reply["ok"], (command, reply["errors"])
    return reply["result"]


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_json(path, value, indent=None):
    text = json.dumps(value, indent=indent, ensure_ascii=False, default=np.ndarray.tolist)
    Path(path).write_text(text + "\n", encoding="utf-8")


def write_csv(path, columns):
    with Path(path).open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


@contextlib.contextmanager
def scratch_copy(*folders):
    """Work on a copy, so that continuing a fixture does not change it."""
    with tempfile.TemporaryDirectory() as scratch:
        for folder in folders:
            shutil.copytree(folder, Path(scratch, folder))
        with contextlib.chdir(scratch):
            yield


def write_posterior_inputs():
    rng = np.random.default_rng(1)
    for number in (1, 2):
        a, b = rng.standard_normal((2, 220))
        columns = [rng.integers(1, 4, 220), (a**2 + b**2) / 2, 2 + 0.3 * a, 0.5 * b, (2 + 0.3 * a) ** 2]
        np.savetxt(f"inputs/chain_{number}.txt", np.column_stack(columns), fmt="%.5g")
    Path("inputs/chain.paramnames").write_text("mass\tM_\\star\ntilt\t\\tau\nmass2*\tM^2\n")
    Path("inputs/chain.ranges").write_text("mass 0 N\ntilt -5 5\n")

    def draws(name, axes, samples, **fields):
        document = {"kind": "samples", "axes": axes, "samples": samples.round(4), **fields}
        write_json(f"inputs/{name}.json", document)

    axes = [
        {"name": "x", "unit": "m", "label": "x_0", "prior_dominated": False},
        {"name": "rate", "unit": "kg/s", "space": "log"},
    ]
    gaussian = {"kind": "gaussian", "axes": axes, "mean": [3, 0.4], "cov": [[4, 0.3], [0.3, 0.25]]}
    write_json("inputs/gaussian.json", gaussian)
    axes = [{"name": "onset", "unit": "s", "prior_dominated": True}]
    write_json("inputs/onset.json", {"kind": "gaussian", "axes": axes, "mean": [300], "cov": [[3600]]})

    values = rng.standard_normal((240, 2))
    axes = [{"name": "u", "space": "log10", "unit": "kg"}, {"name": "share", "space": "logit"}]
    draws("walkers", axes, values, chain=np.repeat(np.arange(8), 30), sampling="ensemble")

    values = rng.uniform(-3, 3, (200, 1))
    density = (-0.5 * values[:, 0] ** 2).round(4)
    axes = [{"name": "depth", "unit": "km", "bounds": [-3, 3]}]
    draws(
        "nested", axes, values, weights=np.exp(density).round(4), logpost=density, sampling="nested", ess=90
    )

    values = np.linspace(-4, 4, 81)[:, None]
    draws(
        "grid",
        [{"name": "level"}],
        values,
        weights=np.exp(-0.5 * values[:, 0] ** 2).round(6),
        sampling="grid",
    )

    phase = rng.normal(350, 20, 200).round(2) % 360
    lag = [None if row % 20 == 0 else round(value / 360, 4) for row, value in enumerate(phase.tolist())]
    axes = [
        {"name": "phase", "unit": "deg", "period": 360, "label": "\\phi"},
        {"name": "lag", "derived": True},
    ]
    write_json(
        "inputs/angle.json", {"kind": "samples", "axes": axes, "samples": [*zip(phase, lag, strict=True)]}
    )

    # Just over the 10,000 numbers at which draws go into a file of their own.
    values = rng.standard_normal((2510, 4))
    np.savez_compressed("inputs/many.npz", **dict(zip("abcd", values.round(1).T, strict=True)))
    np.save("inputs/side_samples.npy", values[:150, :2])
    np.save("inputs/side_weights.npy", rng.uniform(0.5, 2, 150))
    np.save("inputs/side_logpost.npy", -0.5 * (values[:150, :2] ** 2).sum(axis=1))
    np.save("inputs/side_chain.npy", np.repeat([0, 1], 75))
    files = {key: {"file": f"side_{key}.npy"} for key in ("samples", "weights", "logpost", "chain")}
    write_json("inputs/side.json", {"kind": "samples", "axes": [{"name": "p"}, {"name": "q"}], **files})


def make_documents():
    write_posterior_inputs()
    call("summarize inputs/chain --evidence --assume-normalised --fits --out runs/summarize_chain")
    call("summarize inputs/gaussian.json --out runs/summarize_gaussian")
    call("summarize inputs/walkers.json --burn-in 0 --out runs/summarize_walkers")
    call("summarize inputs/nested.json inputs/gaussian.json --each --fits --out runs/summarize_each")
    for name in ("gaussian", "nested", "grid", "angle", "side"):
        axes = read_json(f"inputs/{name}.json")["axes"]
        call(f"adapt inputs/{name}.json --out runs/adapt_{name} --to", {"axes": axes})
    call("adapt inputs/many.npz --out runs/adapt_many --to", {"axes": [{"name": name} for name in "abcd"]})
    target = {"axes": [{"name": "rate", "unit": "g/s"}, {"name": "x", "unit": "km"}]}
    call(
        "adapt runs/adapt_gaussian --transformation-model joint_log_normal --convert-units"
        " --out runs/adapt_lognormal --to",
        target,
    )
    call("adapt runs/summarize_chain --to-gaussian --rename tilt=slope --out runs/adapt_reduced")
    call("join runs/adapt_lognormal inputs/onset.json --out runs/join_gaussians")
    call("join runs/adapt_nested runs/adapt_lognormal --out runs/join_mixed")
    call("join runs/adapt_nested runs/adapt_side --sample-count 120 --seed 3 --out runs/join_draws")


def simulators():
    """For each model: theta, x, the axes, and the options of its fit.

    The seeds are those at which few networks are kept, and yet every kind in some model.
    """
    rng = np.random.default_rng(2)
    noise = rng.standard_normal

    theta = noise((200, 2))
    x = theta @ [[1, 0.5, 0], [0, 1, -1]] + 0.5 * noise((200, 3))
    yield "affine", theta, x, ["a", "b"], ["--model", "affine"]

    theta = rng.uniform(0, 1, (200, 1))
    options = ["--sample-variance", "0.09", "--steps", "120", "--learning-rate", "0.05"]
    axes = [{"name": "share", "bounds": [0, 1]}]
    yield "affine_bounded", theta, theta + 0.3 * noise((200, 1)), axes, options

    theta = rng.uniform([0, 0], [360, 2], (400, 2))
    turn = np.radians(theta[:, 0])
    x = np.column_stack([np.cos(turn), np.sin(turn), theta[:, 1]]) + 0.3 * noise((400, 3))
    axes = [{"name": "phase", "unit": "deg", "period": 360}, {"name": "height", "unit": "m"}]
    yield "periodic", theta, x, axes, ["--prior", {"kind": "uniform", "low": [0, 0], "high": [360, 2]}]

    # The draws are not from the stated prior, so the model holds both.
    theta = rng.multivariate_normal([1.5, 0], [[0.25, 0.1], [0.1, 0.25]], 600)
    x = rng.poisson(np.exp(theta[:, :1] + 0.5 * np.exp(theta[:, 1:]) * noise((600, 8))).clip(0, 1e4))
    prior = {"kind": "gaussian", "mean": [1.2, 0.2], "covariance": [[0.1, -0.04], [-0.04, 0.1]]}
    yield "trials", theta, x, ["level", "scatter"], ["--seed", 5, "--prior", prior]

    theta = np.exp(rng.uniform(np.log([0.1, 0.5]), np.log([0.95, 2]), (600, 2)))
    x = theta[:, 1:] * noise((600, 30))
    for step in range(1, 30):
        x[:, step] += theta[:, 0] * x[:, step - 1]
    prior = {"kind": "loguniform", "low": [0.1, 0.5], "high": [0.95, 2]}
    yield "series", theta, x, ["memory", "kick"], ["--seed", 7, "--prior", prior]

    # Failures that depend on theta call for the prior's classifier. The last five columns are idle.
    theta = np.exp(0.5 * noise((600, 2)))
    shared = noise((600, 1))
    x = np.column_stack([np.log(theta) + 0.4 * shared + 0.1 * noise((600, 2)), noise((600, 5))])
    x[(rng.uniform(size=600) < 0.7) & (theta[:, 0] > 1.2) & (np.arange(600) > 1)] = np.nan
    prior = {"kind": "lognormal", "log_mean": [0, 0], "log_sd": [0.5, 0.5]}
    yield "failures", theta, x, ["gain", "loss"], ["--prior", prior]


def make_models():
    """Fit each model, and return its draws' moments for a new observation.

    A network's training trace is twice its size, so only one such fit is kept whole.
    """
    answers, kinds = {}, set()
    for name, theta, x, axes, options in simulators():
        whole = name in ("affine", "affine_bounded", "periodic")
        pairs, folder = (
            Path(f"inputs/{name}_pairs.json"),
            Path(f"runs/fit_{name}" if whole else f"models/{name}"),
        )
        x = np.where(np.isnan(x), None, x.round(3))
        write_json(pairs, {"theta": theta.round(3), "x": x, "axes": axes})
        observation = x[1].tolist()
        if not name.startswith("affine"):
            options = [*options, "--steps", 60]
        call(
            f"fit --simulations {pairs} --sample-count 150 --out {folder}",
            *options,
            "--observation",
            x[0].tolist(),
        )
        if not whole:
            for path in [pairs, *folder.iterdir()]:
                if path.stem != "model":
                    path.unlink()
        with scratch_copy(folder):
            command = f"sample {folder} --sample-count {ANSWER_DRAWS} --out drawn --observation"
            (report,) = call(command, observation)["observations"]
            document = read_json("drawn/posterior.json")
            draws = np.load(Path("drawn", document["samples"]["file"]))
        answers[str(folder)] = {
            "observation": observation,
            "axes": document["axes"],
            "trust": report["trust"],
            "resemblance": report["resemblance"],
            "mean": draws.mean(axis=0),
            "std": draws.std(axis=0),
            "correlation": np.atleast_2d(np.corrcoef(draws.T)),
            "deciles": np.quantile(draws, np.arange(1, 10) / 10, axis=0),
        }
        if name != "affine":
            call(f"sample {folder} --sample-count 100 --out runs/sample_{name} --observation", observation)
        experts = read_json(folder / "model.json").get("experts", [])
        if experts:
            powers = np.load(folder / "model.npz")["posterior.powers"]
            kinds |= {e["name"].rstrip("_234") for e, power in zip(experts, powers, strict=True) if power > 0}
    assert kinds == NETWORK_KINDS, NETWORK_KINDS - kinds
    call(
        "sample runs/fit_affine --sample-count 100 --out runs/sample_affine --observation",
        [[0, 1, 0], [1, 0, 1]],
    )
    call("compare runs/fit_affine runs/sample_affine/posterior_0.json --out runs/compare")
    call("validate runs/fit_affine runs/compare --root . --out validation")
    return answers


def write_records(name, count, rng, shift=0):
    group = rng.uniform(size=count) < 0.4
    size = (6 * group + rng.standard_normal(count)).round(3)
    columns = {
        "id": [f"{name}-{row}" for row in range(count)],
        "size": np.where(rng.uniform(size=count) < 0.03, None, size),
        "heat": (20 - 3 * group + rng.standard_normal(count) + shift).round(3),
        "hits": rng.poisson(1 + 6 * group),
        "valve": np.where(rng.uniform(size=count) < 0.15 + 0.7 * group, "open", "shut"),
        "label": np.where(group, "busy", "idle"),
    }
    if name == "further":
        columns["valve"][7], columns["heat"][11] = "jam", 40
    write_csv(f"inputs/{name}.csv", columns)


def continue_stream(state):
    """What a state answers to each of a series of calls, the batch 'third' having been counted before."""
    commands = {
        "status": "status",
        "repeated": "add inputs/third.csv --batch-id third",
        "further": "add inputs/further.csv --batch-id further",
        "extend": "extend inputs/second.csv",
        "refresh": "refresh",
        "refreshed": "add inputs/first.csv --batch-id refreshed",
    }
    answers = {}
    with scratch_copy("inputs", state):
        for name, command in commands.items():
            result = call(f"hvis {command} --state {state} --out {name}")
            answers[name] = {"command": command.split(), "result": result}
            for table in Path(name).glob("*.csv"):
                answers[name][table.name] = table.read_text()
    return answers


def make_streams():
    import pandas as pd
    from sklearn.mixture import GaussianMixture

    from posterior_skills import as_mixture, mixture_to_json

    rng = np.random.default_rng(3)
    for name, count in {"baseline": 220, "first": 40, "second": 30, "third": 40, "further": 60}.items():
        write_records(name, count, rng)
    write_records("shifted", 60, rng, shift=4)

    def hvis(state, name, command):
        call(f"hvis {command} --state states/{state} --out runs/{state}_{name}")

    hvis("mixed", "init", "init inputs/baseline.csv --landmarks 60 --count hits --carry id,label")
    hvis("mixed", "add_first", "add inputs/first.csv --batch-id first")
    hvis("mixed", "extend", "extend inputs/first.csv")
    hvis("mixed", "refresh", "refresh")
    hvis("mixed", "add_second", "add inputs/second.csv --batch-id second")
    hvis("mixed", "add_third", "add inputs/third.csv --batch-id third")
    hvis("mixed", "add_repeated", "add inputs/second.csv --batch-id second")
    hvis("mixed", "status", "status")
    hvis("mixed", "plot", "plot runs/mixed_add_second runs/mixed_add_third --label label")

    # A supplied model with a vector field, a map of three dimensions, and an alarm that is up.
    model = GaussianMixture(2, random_state=0).fit(
        pd.read_csv("inputs/baseline.csv")[["size", "heat"]].dropna()
    )
    write_json("python/mixture.json", mixture_to_json(as_mixture(model)))
    options = (
        "--model python/mixture.json --landmarks 40 --no-estimator --affinity local --emb-dim 3 --alpha 0.8"
    )
    hvis("drifted", "init", f"init inputs/baseline.csv {options}")
    call("hvis add inputs/third.csv --batch-id third --state states/drifted")
    hvis("drifted", "add", "add inputs/shifted.csv")
    return {state: continue_stream(state) for state in ("states/mixed", "states/drifted")}


def make_python_files():
    from posterior_skills import (
        AxisSpec,
        PosteriorSchema,
        SchematizedPosterior,
        fit_affine_posterior,
        summarize_results_file,
    )

    target = PosteriorSchema([AxisSpec("x", "m"), AxisSpec("rate", "kg/s")])
    posterior = SchematizedPosterior.load("inputs/gaussian.json")
    posterior = posterior.adapt(target, transformation_model="joint_log_normal")
    posterior.save("python/posterior.json")
    summary = summarize_results_file("inputs/chain")
    summary.write_json("python/summary.json")
    fitted = fit_affine_posterior(read_json("inputs/affine_pairs.json"), [0, 1, 0], 0.05, 120, 20, 0.1, 4)
    write_json("python/affine.json", fitted)
    return {"interval_90": posterior.credible_interval(0.9)}


def summarize_documents():
    documents = sorted([*Path("runs").glob("*/posterior*.json"), Path("python/posterior.json")])
    answers = {}
    for path in documents:
        result = call(f"summarize {path} --burn-in 0")
        rows = [{key: row[key] for key in ("name", "mean", "std", "median")} for row in result["parameters"]]
        answers[str(path)] = {"trust": result["trust"], "parameters": rows}
    return answers


def manual(checkout):
    """The examples of every page, and the names that the package and each skill's script offer."""
    import posterior_skills

    patterns = ("*.md", "docs/*.md", "skills/*/*.md", "skills/*/references/*.md")
    pages = {
        page.relative_to(checkout).as_posix(): [
            {"language": language, "code": code}
            for _, language, code in BLOCK.findall(page.read_text("utf-8"))
        ]
        for pattern in patterns
        for page in sorted(checkout.glob(pattern))
    }
    scripts = {
        f"skills/{skill.name}/scripts/{skill.name.replace('-', '_')}.py"
        for skill in checkout.glob("skills/*")
    }
    return {
        "pages": {page: blocks for page, blocks in pages.items() if blocks},
        "package": sorted(posterior_skills.__all__),
        "scripts": {
            script: sorted(runpy.run_path(str(checkout / script))["__getattr__"]("__all__"))
            for script in sorted(scripts)
        },
    }


def main(checkout):
    sys.path.insert(0, str(checkout / "src"))
    import posterior_skills

    assert posterior_skills.__version__ == "0.1.0"
    assert Path(posterior_skills.__file__).is_relative_to(checkout)
    stored = HERE / "stored"
    shutil.rmtree(stored, ignore_errors=True)
    for name in ("inputs", "python"):
        (stored / name).mkdir(parents=True)
    with contextlib.chdir(stored):
        make_documents()
        answers = {"models": make_models(), "streams": make_streams(), "python": make_python_files()}
        answers["documents"] = summarize_documents()
    write_json(HERE / "answers.json", answers)
    write_json(HERE / "manual.json", manual(checkout), indent=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
