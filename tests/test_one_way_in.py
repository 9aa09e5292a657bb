"""One weighted, burnt-in posterior, in every form that the loader takes, is the same to every operation."""

import json
from pathlib import Path

import arviz
import emcee
import getdist
import numpy as np
import pandas as pd
import pytest
import xarray
from anesthetic import MCMCSamples
from astropy.table import Table
from dynesty.utils import Results

import posterior_skills as skills

CHAINS, ROWS, TRANSIENT = 4, 700, 30
NAMES = ["a", "b"]
OTHER = {"kind": "gaussian", "axes": [{"name": "other"}], "mean": [0], "cov": [[1]]}


class Run:
    """Chains that stay longer at large `a`, so that ignoring the weights moves its mean by 0.25."""

    def __init__(self, draws, weights):
        self.draws, self.weights = draws, weights  # (chains, rows, 2) and (chains, rows)
        self.logpost = -np.square(draws - [0.25, 10]).sum(axis=-1) / 2

    @classmethod
    def sampled(cls):
        rng = np.random.default_rng(0)
        # A 1 and a 3 in each pair of rows, so that the chains have equally many steps after an even cut.
        weights = rng.permuted(np.tile([1.0, 3.0], (CHAINS, ROWS // 2, 1)), axis=2).reshape(CHAINS, ROWS)
        draws = rng.normal([0, 10], 1, (CHAINS, ROWS, 2))
        draws[..., 0] += weights / 2 - 1
        draws[:, :TRANSIENT, 0] += np.linspace(40, 10, TRANSIENT)
        return cls(draws, weights)

    def after(self, rows):
        return Run(self.draws[:, rows:], self.weights[:, rows:])

    def frame(self):
        columns = dict(zip(NAMES, self.draws.reshape(-1, 2).T, strict=True))
        chain = np.repeat(np.arange(CHAINS), self.weights.shape[1])
        return pd.DataFrame(
            columns | {"weight": self.weights.ravel(), "post": self.logpost.ravel(), "chain": chain}
        )

    def steps(self):
        """Each row as often as it counts, for the forms that have no weights."""
        return np.repeat(self.draws.reshape(-1, 2), self.weights.ravel().astype(int), axis=0).reshape(
            CHAINS, -1, 2
        )

    def dataset(self):
        return xarray.Dataset(
            {name: (("chain", "draw"), self.steps()[..., i]) for i, name in enumerate(NAMES)}
        )


def chain_files(run, folder, pattern, header=""):
    for number in range(CHAINS):
        rows = np.column_stack([run.weights[number], -run.logpost[number], run.draws[number]])
        np.savetxt(folder / pattern.format(number + 1), rows, header=header)
    (folder / "c.paramnames").write_text("a\nb\n")
    return folder / "c"


def saved(path, write):
    write(path)
    return path


def backend(run, store):
    steps = run.steps().swapaxes(0, 1)
    store.reset(CHAINS, 2)
    store.grow(len(steps), None)
    for positions in steps:
        state = emcee.State(
            positions, log_prob=-np.square(positions - [0.25, 10]).sum(axis=1) / 2, random_state=()
        )
        store.save_step(state, np.ones(CHAINS, bool))
    return store


def nested_results(run):
    size = run.weights.size
    entries = {
        "samples": run.draws.reshape(-1, 2),
        "logwt": np.log(run.weights.ravel()),
        "logl": run.logpost.ravel(),
    }
    entries |= {"logz": np.zeros(size), "logzerr": np.ones(size), "samples_id": np.arange(size), "nlive": 100}
    return Results(entries | {"samples_u": entries["samples"]})


def document(run):
    frame = run.frame()
    arrays = {"samples": frame[NAMES], "weights": frame["weight"], "chain": frame["chain"]}
    return {"kind": "samples", "axes": [{"name": name} for name in NAMES]} | {
        key: value.to_numpy().tolist() for key, value in arrays.items()
    }


def inference_data(run):
    groups = {"posterior": run.dataset()}
    return arviz.InferenceData(**groups) if arviz.__version__ < "1" else xarray.DataTree.from_dict(groups)


def summary_folder(run, folder):
    skills.save_posterior(skills.summarize_results(run.frame()).posterior, folder / "run" / "posterior.json")
    return folder / "run"


# These still hold the transient, which must be cut.
WHOLE_RUNS = {
    "GetDist files": lambda run, folder: chain_files(run, folder, "c_{}.txt"),
    "Cobaya files": lambda run, folder: chain_files(run, folder, "c.{}.txt", "weight minuslogpost a b"),
    "CSV": lambda run, folder: saved(folder / "t.csv", run.frame().to_csv),
    "JSON rows": lambda run, folder: saved(
        folder / "t.json", lambda path: path.write_text(json.dumps(run.frame().to_dict("records")))
    ),
    "FITS": lambda run, folder: saved(folder / "t.fits", Table.from_pandas(run.frame()).write),
    "npz": lambda run, folder: saved(folder / "t.npz", lambda path: np.savez(path, **run.frame())),
    "DataFrame": lambda run, folder: run.frame(),
    "DataFrame with an index": lambda run, folder: run.frame().set_index(["chain", "weight"]),
    "Astropy": lambda run, folder: Table.from_pandas(run.frame()),
    "dict": lambda run, folder: run.frame().to_dict("list"),
    "structured array": lambda run, folder: run.frame().to_records(index=False),
    "list of frames": lambda run, folder: [
        rows.drop(columns="chain") for _, rows in run.frame().groupby("chain")
    ],
    "GetDist": lambda run, folder: getdist.MCSamples(
        samples=list(run.draws), weights=list(run.weights), loglikes=list(-run.logpost), names=NAMES
    ),
    "anesthetic": lambda run, folder: MCMCSamples(
        run.frame().drop(columns="weight").rename(columns={"post": "logP"}), weights=run.weights.ravel()
    ),
    "Posterior": lambda run, folder: skills.load_posterior(run.frame()),
    "ResultsSummary": lambda run, folder: skills.summarize_results(run.frame()),
    "summary folder": summary_folder,
}
# These are made from the rows after the burn-in.
BURNT_IN = {
    "document": lambda run, folder: document(run),
    "npz of samples and weights": lambda run, folder: saved(
        folder / "s.npz",
        lambda path: np.savez(path, samples=run.draws.reshape(-1, 2), weights=run.weights.ravel()),
    ),
    "2-D array": lambda run, folder: run.steps().reshape(-1, 2),
    "3-D array": lambda run, folder: run.steps(),
    "3-D npy": lambda run, folder: saved(folder / "s.npy", lambda path: np.save(path, run.steps())),
    "xarray": lambda run, folder: run.dataset(),
    "ArviZ": lambda run, folder: inference_data(run),
    "netCDF": lambda run, folder: saved(
        folder / "s.nc", lambda path: inference_data(run).to_netcdf(path, engine="h5netcdf")
    ),
    "emcee": lambda run, folder: backend(run, emcee.backends.Backend()),
    "dynesty": lambda run, folder: nested_results(run),
}


@pytest.fixture(scope="module")
def run():
    return Run.sampled()


@pytest.fixture(scope="module")
def kept(run):
    steps = skills.load_posterior(run.frame()).reading()["burn_in"]["steps"]
    assert TRANSIENT <= steps <= 4 * TRANSIENT
    return run.after(steps)


@pytest.fixture(params=[*WHOLE_RUNS, *BURNT_IN])
def source(request, run, kept, tmp_path):
    if request.param in WHOLE_RUNS:
        return WHOLE_RUNS[request.param](run, tmp_path)
    return BURNT_IN[request.param](kept, tmp_path)


def from_python(source, reference):
    """Each operation's means, standard deviations and verdict."""
    for result in (
        skills.load_posterior(source),
        skills.summarize_results(source),
        skills.adapt_posterior(source, to=NAMES),
        skills.adapt_posterior(source, to_gaussian=True),
        skills.join_posteriors(source, OTHER),
    ):
        yield result.mean[:2], result.std[:2], result.trust
    row = skills.summarize_catalog([source])
    names = [name.removesuffix("_mean") for name in row.columns if name.endswith("_mean")]
    yield (
        *([row.numbers(f"{name}_{what}")[0] for name in names] for what in ("mean", "std")),
        row.columns["trust"][0],
    )
    yield compared(skills.compare_posteriors(source, reference).result)


def from_commands(source, reference, cli):
    for result in (
        cli("summarize", source).result,
        cli("adapt", source, "--to", [{"name": name} for name in NAMES]).result,
        cli("join", source, OTHER).result,
    ):
        axes = (result.get("parameters") or result["axes"])[:2]
        yield [axis["mean"] for axis in axes], [axis["std"] for axis in axes], result["trust"]
    yield compared(cli("compare", source, reference).result)


def compared(result):
    assert not result["distinguishable"]
    return (
        [axis["mean"][0] for axis in result["axes"]],
        [axis["std"][0] for axis in result["axes"]],
        result["trust"],
    )


def test_every_operation_agrees(source, kept, cli):
    steps, reference = kept.steps().reshape(-1, 2), document(kept)
    answers = list(from_python(source, reference))
    if isinstance(source, Path):
        answers += from_commands(source, reference, cli)
    for mean, std, trust in answers:
        assert (mean, std, trust) == (
            pytest.approx(steps.mean(axis=0)),
            pytest.approx(steps.std(axis=0)),
            "ok",
        )


def test_a_stream_models_the_parameters_of_the_same_posterior(source, kept, tmp_path):
    skills.init_stream(source, tmp_path / "state", components=1, landmarks=30, max_its=5, read_as="posterior")
    (model,) = (tmp_path / "state").rglob("model.json")
    means = [field["means"][0] for field in json.loads(model.read_text())["fields"]]
    assert means == pytest.approx(
        kept.steps().mean(axis=(0, 1)), abs=0.12
    )  # Four errors of a resampled half.
