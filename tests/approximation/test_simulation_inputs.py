"""Simulations as people store them: each form gives the same theta and x."""

import gzip
import json
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from astropy.io import fits
from astropy.table import Table

from posterior_skills.approximation.api.simulations import load_simulations
from posterior_skills.errors import SkillError
from posterior_skills.io.tables import parquet, records

ROWS = 40
RNG = np.random.default_rng(0)
THETA, X, IMAGES = RNG.normal(size=(ROWS, 2)), RNG.normal(size=(ROWS, 3)), RNG.normal(size=(ROWS, 4, 5))
PARAMETERS = {"a": THETA[:, 0], "b": THETA[:, 1]}
COLUMNS = {
    "sim_id": np.arange(ROWS),
    "u": X[:, 0],
    "b": THETA[:, 1],
    "v": X[:, 1],
    "seed": RNG.integers(10**9, size=ROWS),
    "a": THETA[:, 0],
    "w": X[:, 2],
}
FRAME = pd.DataFrame(COLUMNS | {"host": "node"})
LENGTHS = np.r_[3, RNG.integers(3, 10, ROWS - 2), 9]
TRIALS = np.where(np.arange(9)[:, None] < LENGTHS[:, None, None], RNG.normal(size=(ROWS, 9, 2)), np.nan)
LISTS = [trials[:length] for trials, length in zip(TRIALS, LENGTHS, strict=True)]


@pytest.fixture(autouse=True)
def _in_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hdf5(path, datasets):
    with h5py.File(path, "w", track_order=True) as file:
        for name, values in datasets.items():
            file[name] = values


def json_lines(path, columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    Path(path).write_text("".join(json.dumps(row, default=lambda each: each.tolist()) + "\n" for row in rows))


def arrow(path, columns):
    lists = {name: [np.asarray(cell).tolist() for cell in cells] for name, cells in columns.items()}
    pyarrow.parquet.write_table(pyarrow.table(lists), path)


def refusal(*arguments):
    with pytest.raises(SkillError) as caught:
        load_simulations(*arguments)
    return caught.value


WRITERS = {
    "s.csv": lambda path: FRAME.to_csv(path),
    "s.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "s.dat": lambda path: FRAME.to_csv(path, sep=" ", index=False),
    "s.parquet": lambda path: FRAME.set_index(["sim_id", "host"]).to_parquet(path),
    "s.fits": lambda path: Table.from_pandas(FRAME).write(path),
    "s.npz": lambda path: np.savez(path, **COLUMNS, version=3),
    "s.npy": lambda path: np.save(path, pd.DataFrame(COLUMNS).to_records(index=False)),
    "s.h5": lambda path: hdf5(path, COLUMNS),
    "compound.h5": lambda path: Table(COLUMNS).write(path, path="runs/table", serialize_meta=True),
    "s.json": lambda path: Path(path).write_text(json.dumps(FRAME.to_dict("records"))),
    "columns.json": lambda path: Path(path).write_text(json.dumps(FRAME.to_dict("list"))),
    "s.jsonl": lambda path: json_lines(path, COLUMNS),
}


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzipped"])
@pytest.mark.parametrize("name", WRITERS)
def test_any_table_gives_the_same_pairs_and_says_what_was_left_out(name, packed):
    WRITERS[name](name)
    if packed:
        with Path(name).open("rb") as plain, gzip.open(name := f"{name}.gz", "wb") as target:
            shutil.copyfileobj(plain, target)
    pairs, layout, (notice,) = load_simulations(name, ["a", "b"])
    np.testing.assert_array_equal(pairs.theta, THETA)
    np.testing.assert_array_equal(pairs.x, X)
    assert ([axis.name for axis in pairs.axes], layout.names) == (["a", "b"], ("u", "v", "w"))
    assert "'sim_id', 'seed' (index, identifier or seed)" in notice.message


@pytest.mark.parametrize(
    ("name", "column", "is_output"),
    [
        ("Run", np.arange(ROWS) // 10, False),
        ("rngSeed", RNG.integers(10**6, size=ROWS), False),
        ("k", RNG.permutation(ROWS), False),
        ("notes", np.full(ROWS, np.nan), False),
        ("count", RNG.poisson(30, ROWS), True),
        ("peak_index", RNG.integers(100, size=ROWS), True),
        ("index", RNG.normal(size=ROWS), True),
        ("seed_count", RNG.poisson(5, ROWS), True),
        ("correct", RNG.random(ROWS) < 0.5, True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_counters_and_seeds_are_no_outputs_but_counts_and_truth_values_are(name, column, is_output):
    pd.DataFrame(PARAMETERS | {"u": X[:, 0], name: column}).to_csv("s.csv", index=False)
    pairs, layout, _ = load_simulations("s.csv", ["a", "b"])
    assert layout.names == (("u", name) if is_output else ("u",))
    np.testing.assert_array_equal(pairs.x[:, -1], column if is_output else X[:, 0])


def test_the_outputs_may_be_named():
    pairs, layout, (notice,) = load_simulations(FRAME, ["a"], ["w", "seed"])
    assert (layout.names, pairs.x[0, 0]) == (("w", "seed"), X[0, 2])
    assert "'b'" in notice.message
    assert refusal(FRAME, ["a"], ["a"]).code == "missing_column"


SHAPED = {
    "document.npz": lambda path, x: np.savez(path, theta=THETA, x=x, names=["a", "b"]),
    "document.h5": lambda path, x: hdf5(path, {"theta": THETA, "x": x, "names": [b"a", b"b"]}),
    "keys.npz": lambda path, x: np.savez(path, image=x, params=THETA, names=["a", "b"], grid=np.arange(5)),
    "groups.h5": lambda path, x: hdf5(path, {"in/a": THETA[:, 0], "in/b": THETA[:, 1], "out/image": x}),
    "rows.h5": lambda path, x: hdf5(
        path,
        {
            f"sim{row}/{key}": each[row]
            for row in range(ROWS)
            for key, each in (PARAMETERS | {"y": x}).items()
        },
    ),
    "s.fits": lambda path, x: Table(PARAMETERS | {"image": x}).write(path),
    "s.parquet": lambda path, x: arrow(path, PARAMETERS | {"image": x}),
    "s.jsonl": lambda path, x: json_lines(path, PARAMETERS | {"image": x}),
    "s.csv": lambda path, x: pd.DataFrame(PARAMETERS | {"image": x.tolist()}).to_csv(path),
}


@pytest.mark.parametrize("x", [IMAGES, IMAGES.reshape(ROWS, 2, 2, 5)], ids=["images", "deeper"])
@pytest.mark.parametrize("name", SHAPED)
def test_x_keeps_its_shape_and_is_flattened_by_rows(name, x):
    SHAPED[name](name, x)
    pairs, layout, _ = load_simulations(name, ["a", "b"])
    assert pairs.shape == layout.shape == x.shape[1:]
    np.testing.assert_array_equal(pairs.x, x.reshape(ROWS, -1))
    np.testing.assert_array_equal(pairs.theta, THETA)
    assert layout.ragged_axes == ()


def test_fits_images_and_arrays_in_column_order_are_read_by_rows():
    units = [fits.PrimaryHDU(), fits.ImageHDU(THETA, name="THETA"), fits.ImageHDU(IMAGES, name="X")]
    fits.HDUList(units).writeto("s.fits")
    for source in ("s.fits", {"theta": THETA, "x": np.asfortranarray(IMAGES)}):
        np.testing.assert_array_equal(load_simulations(source).pairs.x, IMAGES.reshape(ROWS, -1))


RAGGED = {
    "document.json": lambda path: Path(path).write_text(
        json.dumps({"theta": THETA.tolist(), "names": ["a", "b"], "x": [each.tolist() for each in LISTS]})
    ),
    "s.parquet": lambda path: arrow(path, PARAMETERS | {"trials": LISTS}),
    "s.jsonl": lambda path: json_lines(path, PARAMETERS | {"trials": LISTS}),
    "s.csv": lambda path: pd.DataFrame(PARAMETERS | {"trials": [each.tolist() for each in LISTS]}).to_csv(
        path
    ),
    "padded.npz": lambda path: np.savez(path, **PARAMETERS, trials=TRIALS),
}


@pytest.mark.parametrize("name", RAGGED)
def test_lists_of_different_lengths_are_padded_also_when_read_in_pieces(name, monkeypatch):
    monkeypatch.setattr(parquet, "_CELLS_PER_PIECE", 3)
    monkeypatch.setattr(records, "BLOCK", 1)
    RAGGED[name](name)
    pairs, layout, _ = load_simulations(name, ["a", "b"])
    assert (layout.shape, layout.ragged_axes) == ((9, 2), (0,))
    np.testing.assert_array_equal(pairs.x, TRIALS.reshape(ROWS, -1))


def test_ragged_vectors_of_any_container_become_the_rows_of_x():
    times, choices = ([each[:, column] for each in LISTS] for column in (0, 1))
    cells = PARAMETERS | {"time": times, "choice": choices}
    Table(
        {
            name: np.array(each, dtype=object if each is times or each is choices else float)
            for name, each in cells.items()
        }
    ).write("s.fits")
    with h5py.File("s.h5", "w", track_order=True) as file:
        for name, each in cells.items():
            is_list = isinstance(each, list)
            file.create_dataset(
                name,
                data=np.array(each, object) if is_list else each,
                dtype=h5py.vlen_dtype(float) if is_list else float,
            )
    trials = [[{"time": time, "choice": choice} for time, choice in each.tolist()] for each in LISTS]
    # Older versions of pyarrow sort the fields of a type that they infer.
    trial_type = pyarrow.struct([("time", pyarrow.float64()), ("choice", pyarrow.float64())])
    column = pyarrow.array(trials, pyarrow.list_(trial_type))
    pyarrow.parquet.write_table(pyarrow.table(PARAMETERS | {"trial": column}), "s.parquet")
    for source in (cells, pd.DataFrame(cells), "s.fits", "s.h5", "s.parquet"):
        pairs, layout, _ = load_simulations(source, ["a", "b"])
        assert (layout.shape, layout.ragged_axes) == ((2, 9), (1,))
        np.testing.assert_array_equal(pairs.x, TRIALS.mT.reshape(ROWS, -1))


@pytest.mark.parametrize("columns", [2, 3, 20])
def test_gaps_at_random_do_not_make_x_ragged(columns, rng):
    x = np.where(rng.random((1000, columns)) < 0.3, np.nan, 1.0)
    assert load_simulations({"theta": rng.normal(size=1000), "x": x}).layout.ragged_axes == ()


@pytest.mark.parametrize(
    ("names", "shape"),
    [
        ([f"{kind}_{trial}" for trial in range(10) for kind in ("time", "choice")], (10, 2)),
        ([f"p_{row}_{column}" for row in range(2) for column in range(10)], (2, 10)),
        ([f"flux_{400 + step / 2}" for step in range(20)], (20,)),
        (["mean_1", "mean_2", "sd_1", "sd_2"], (4,)),
    ],
    ids=["trials", "pixels", "wavelengths", "statistics"],
)
def test_numbered_columns_have_the_shape_of_their_numbering(names, shape):
    table = PARAMETERS | dict(zip(names, IMAGES.reshape(ROWS, -1).T, strict=False))
    assert load_simulations(table, ["a", "b"]).pairs.shape == shape


def test_complex_outputs_become_their_two_parts():
    x = X + 1j * X[::-1]
    pd.DataFrame(PARAMETERS | dict(zip("uvw", x.T, strict=True))).to_csv("s.csv")
    for source in ({"theta": THETA, "x": x, "names": ["a", "b"]}, PARAMETERS | {"field": x}, "s.csv"):
        pairs = load_simulations(source, ["a", "b"]).pairs
        assert pairs.shape == (3, 2)
        np.testing.assert_array_equal(pairs.x.reshape(ROWS, 3, 2), np.stack([X, X[::-1]], axis=-1))
    assert refusal({"theta": x, "x": X}).code == "not_numeric"


def test_parameters_choose_among_a_documents_own_and_the_others_do_not_become_outputs():
    for source, name in (
        ({"theta": THETA, "x": X, "names": ["a", "b"]}, "b"),
        ({"p": THETA, "y": X}, "p[1]"),
    ):
        pairs = load_simulations(source, [name]).pairs
        np.testing.assert_array_equal(pairs.theta, THETA[:, 1:])
        np.testing.assert_array_equal(pairs.x, X)


def test_arrays_may_be_grouped_in_dicts():
    pairs = load_simulations({"inputs": PARAMETERS, "outputs": {"y": X}}, ["a", "b"]).pairs
    np.testing.assert_array_equal(np.c_[pairs.theta, pairs.x], np.c_[THETA, X])


def test_a_table_without_a_header_is_divided_by_position():
    np.savetxt("s.txt", np.c_[X, THETA])
    pairs, layout, _ = load_simulations("s.txt", ["3", "4"])
    assert ([axis.name for axis in pairs.axes], layout.names) == (["theta_0", "theta_1"], None)
    np.testing.assert_array_equal(pairs.x, X)


@pytest.mark.parametrize(
    ("source", "parameters", "code", "words"),
    [
        (FRAME, None, "invalid_document", "--parameters"),
        (FRAME, ["aa"], "missing_parameter", "such as 'a'"),
        (FRAME, ["host"], "not_numeric", "text"),
        (FRAME[["a", "seed", "host"]], ["a"], "invalid_document", "No column is left"),
        (FRAME[:0], ["a"], "too_few_simulations", "no rows"),
        (PARAMETERS | {"y": ["[1. 2. ... 9.]"] * ROWS}, ["a"], "not_numeric", "'...'"),
        ({"first": THETA, "second": THETA, "names": ["a", "b"]}, ["a"], "invalid_document", "could name"),
        ({"theta": THETA[:2], "x": [[1, 2], [[1], [2]]]}, None, "wrong_shape", "depths"),
        (
            {"theta": [[1, 2], [1]], "x": [1, 2]},
            None,
            "not_finite",
            "'theta_1' is missing or infinite in rows 1",
        ),
        ({"train/theta": THETA, "test/theta": THETA[:5]}, None, "invalid_document", "'train/theta'"),
    ],
    ids=[
        "none",
        "misspelt",
        "text",
        "no outputs",
        "no rows",
        "abridged",
        "ambiguous",
        "depths",
        "uneven",
        "groups",
    ],
)
def test_bad_simulations_are_refused_with_the_cause(source, parameters, code, words):
    error = refusal(source, parameters)
    assert (error.code, words in str(error)) == (code, True)


@pytest.mark.parametrize("keys", [("theta", "x"), ("a", "flux")], ids=["document", "table"])
@pytest.mark.parametrize(("dtype", "copies"), [(np.float32, 1), (np.float64, 0)], ids=["single", "double"])
def test_x_is_copied_only_to_widen_it(keys, dtype, copies):
    x = np.ones((20_000, 200), dtype)
    source = dict(zip(keys, (np.arange(len(x)) / 7, x), strict=True))
    tracemalloc.start()
    loaded = load_simulations(source, keys[:1]).pairs.x
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (copies + 0.3) * loaded.nbytes
    assert x.flags.writeable
    assert not loaded.flags.writeable
