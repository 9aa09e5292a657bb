"""Observations as people store them: each is laid out as x was, or refused."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.observations import load_catalog_rows, load_observations
from posterior_skills.errors import SkillError

NAN = np.nan
PLAIN, NAMED = OutputLayout((2,)), OutputLayout((2,), ("u", "v"))
IMAGE, TRIALS = OutputLayout((2, 3)), OutputLayout((3, 2), None, (0,))
SERIES = OutputLayout((3,), ("y[0]", "y[1]", "y[2]"))
VECTORS = OutputLayout((2, 3), tuple(f"{name}[{trial}]" for name in "tc" for trial in range(3)), (1,))


@pytest.fixture(autouse=True)
def _in_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(source):
    """Text is the content of a file, whose kind is told from it."""
    if not isinstance(source, str):
        return source
    name = "o.jsonl" if source.endswith("}\n") else "o.csv"
    Path(name).write_text(source)
    return name


def load(source, layout, **options):
    return load_observations(saved(source), layout, "auto", **options)


def codes(found):
    return [notice.code for notice in found.notices]


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@cases(
    {
        "reordered": "v,u\n0.7,1.2\n",
        "other case": "V,U\n0.7,1.2\n",
        "index and text": ",kind,v,u\n0,star,0.7,1.2\n",
        "saved series": ",0\nv,0.7\nu,1.2\n",
        "names beside values": "v,0.7\nu,1.2\n",
        "series": pd.Series({"v": 0.7, "u": 1.2}),
        "dict": {"v": 0.7, "u": 1.2, "name": "star"},
        "named dict": {"observation": {"v": 0.7, "u": 1.2}},
        "columns": {"v": [0.7], "grid": [1, 2, 3], "u": [1.2]},
        "records": [{"v": 0.7, "u": 1.2}],
        "astropy": Table({"v": [0.7], "u": [1.2]}),
        "json lines": '{"v": 0.7, "u": 1.2}\n',
        "empty last row": "v,u\n0.7,1.2\n,\n",
    }
)
def test_names_decide_where_both_sides_have_them(case):
    found = load(case, NAMED, single=True)
    assert (found.values.tolist(), codes(found)) == ([[1.2, 0.7]], [])


@cases(
    {
        "row names": ('"","x"\n"1",1.2\n"2",0.7\n', []),
        "blank index": (",a,b\n0,1.2,0.7\n", ["columns_by_position"]),
        "frame": (",0,1\n0,1.2,0.7\n", []),
        "identifier": ("id,a,b\n7,1.2,0.7\n", ["columns_by_position"]),
        "column": ("1.2\n0.7\n", []),
        "numbered": ("x_1,x_0\n0.7,1.2\n", []),
        "from one": ("V1,V2\n1.2,0.7\n", []),
        "list in a text file": ("[1.2, 0.7]", []),
        "any key": ({"measured": [1.2, 0.7]}, []),
        "beside its truth": ({"theta": [5.0], "x": [1.2, 0.7]}, ["unused_columns"]),
        "saved series": (",0\n0,1.2\n1,0.7\n", []),
    }
)
def test_otherwise_positions_decide_and_an_index_is_no_entry(case):
    source, expected = case
    found = load(source, PLAIN, single=True)
    assert (found.values.tolist(), codes(found)) == ([[1.2, 0.7]], expected)


def test_a_header_of_numbers_is_no_observation():
    found = load("0,1\n2,1\n", PLAIN)
    assert (found.values.tolist(), codes(found)) == ([[2, 1]], ["ambiguous_header"])
    assert load("0\n2\n1\n", PLAIN).values.tolist() == [[2, 1]]
    assert load("0\n1.5\n", OutputLayout((1,))).values.tolist() == [[1.5]]
    assert load("0,1\n", PLAIN).values.tolist() == [[0, 1]]
    assert load("500,400\n1.5,2.5\n", OutputLayout((2,), ("400", "500"))).values.tolist() == [[2.5, 1.5]]


def test_binary_files_may_be_gzipped_and_have_any_key():
    image = np.arange(6.0).reshape(2, 3)
    np.savez("o.npz", picture=image)
    np.save("o.npy", image)
    with h5py.File("o.h5", "w") as file:
        file["night/picture"] = image
    Path("o.json").write_text(json.dumps(image.tolist()))
    for name in ("o.npz", "o.npy", "o.h5", "o.json"):
        Path("packed.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
        for path in (name, "packed.gz"):
            assert load_observations(path, IMAGE, "auto").values.tolist() == [list(range(6))]


@cases(
    {
        "shaped": (IMAGE, [[0, 1, 2], [3, 4, 5]], [range(6)]),
        "flat": (IMAGE, np.arange(6), [range(6)]),
        "text image": (IMAGE, "0.5,1,2\n3,4,5\n", [[0.5, 1, 2, 3, 4, 5]]),
        "stack": (IMAGE, np.arange(12).reshape(2, 2, 3), [range(6), range(6, 12)]),
        "flat rows": (IMAGE, [list(range(6))] * 2, [range(6)] * 2),
        "fewer trials": (TRIALS, [[1, 2], [3, 4]], [[1, 2, 3, 4, NAN, NAN]]),
        "table of trials": (TRIALS, "t,c\n1,2\n3,4\n", [[1, 2, 3, 4, NAN, NAN]]),
        "several": (TRIALS, [[[1, 2]], [[1, 2], [3, 4]]], [[1, 2, *[NAN] * 4], [1, 2, 3, 4, NAN, NAN]]),
        "vectors": (VECTORS, {"c": [3, 4], "t": [1, 2]}, [[1, 2, NAN, 3, 4, NAN]]),
        "long form": (VECTORS, "trial,c,t\n1,3,1\n2,4,2\n", [[1, 2, NAN, 3, 4, NAN]]),
        "lists": (
            VECTORS,
            {"c": [[3], [3, 4]], "t": [[1], [1, 2]]},
            [[1, NAN, NAN, 3, NAN, NAN], [1, 2, NAN, 3, 4, NAN]],
        ),
        "other spelling": (SERIES, "y_2,y_0,y_1\n3,1,2\n", [[1, 2, 3]]),
        "complex": (OutputLayout((2, 2)), np.array([1 + 2j, 3 + 4j]), [[1, 2, 3, 4]]),
        "null": (PLAIN, [1, None], [[1, NAN]]),
        "masked": (PLAIN, np.ma.masked_equal([1, -99], -99), [[1, NAN]]),
        "empty cell": (NAMED, "u,v\n1,\n", [[1, NAN]]),
        "null by name": (NAMED, {"u": 1, "v": None}, [[1, NAN]]),
    }
)
def test_shapes_are_flattened_and_gaps_are_passed_on(case):
    layout, source, expected = case
    np.testing.assert_array_equal(load(source, layout).values, [list(row) for row in expected])


@cases(
    {
        "misspelt": (NAMED, "u,vv\n1,2\n", "missing_column", "Rename 'vv'"),
        "absent": (NAMED, {"u": 1}, "missing_column", "no 'v'"),
        "other names": (NAMED, "a,b\n1,2\n", "missing_column", "no 'u', 'v'"),
        "transposed": (IMAGE, np.ones((3, 2)), "wrong_shape", "(3, 2)"),
        "short": (PLAIN, [1], "wrong_shape", "(1,)"),
        "short by name": (SERIES, {"y": [1, 2]}, "missing_column", "'y[2]'"),
        "long by name": (SERIES, {"y": [1, 2, 3, 4]}, "wrong_shape", "4 entries, not 3"),
        "one more": (PLAIN, "x_0,x_1,x_2\n1,2,3\n", "wrong_shape", "longer"),
        "more trials": (TRIALS, np.ones((4, 2)), "wrong_shape", "at most"),
        "narrow trials": (TRIALS, np.ones((3, 1)), "wrong_shape", "(3, 1)"),
        "two subjects": (VECTORS, "subject_id,t,c\n1,1,1\n1,1,1\n2,1,1\n", "wrong_shape", "subject_id"),
        "infinite": (NAMED, [1, np.inf], "not_finite", "infinite at 'v'"),
        "nothing": (PLAIN, [None, None], "not_finite", "Every entry"),
        "no entries": (PLAIN, [], "wrong_shape", "(0,)"),
        "no rows": (NAMED, "u,v\n", "wrong_shape", "no rows"),
        "text": (NAMED, "u,v\n1,2\n1,oops\n", "not_numeric", "In observation 1"),
        "a name": (PLAIN, {"observation": "o.csv"}, "not_numeric", "'o.csv'"),
    }
)
def test_a_bad_observation_is_refused_with_the_cause(case):
    layout, source, code, words = case
    with pytest.raises(SkillError) as caught:
        load(source, layout)
    assert (caught.value.code, words in str(caught.value)) == (code, True), str(caught.value)


def test_the_affine_model_refuses_gaps():
    with pytest.raises(SkillError, match="'auto'"):
        load_observations([1, None], PLAIN, "affine")


def test_identifiers_are_carried_digit_for_digit():
    found = load("source_id,u,z,v,tile\n6917528443525529729,1,0.5,2,007\n", NAMED)
    assert found.carried_by(0) == {"source_id": "6917528443525529729", "z": "0.5", "tile": "007"}
    assert codes(found) == ["unused_columns"]
    frame = pd.DataFrame({"u": [1.0], "v": [2.0], "id": [2**62 + 1]}, index=["vega"])
    frame.to_parquet("o.parquet")
    for source in (frame, Path("o.parquet")):
        assert load(source, NAMED).carried_by(0) == {"index": "vega", "id": str(2**62 + 1)}
    assert load({"observations": [[1, 2], [3, 4]], "id": ["p", "q"]}, PLAIN).carried == {"id": ["p", "q"]}


BAD = {1: "not_numeric", 2: "not_finite", 3: "wrong_shape", 4: "wrong_shape", 5: "not_finite"}
LISTS = [[1, 2, 3], [1, "oops", 3], [1, np.inf, 3], [1, 2], [1, 2, 3, 4], None, [4, 5, 6]]
LINES = "1,2,3\n1,oops,3\n1,inf,3\n1,2\n1,2,3,4\n,,\n4,5,6\n"


@cases(
    {
        "named": (OutputLayout((3,), ("a", "b", "c")), f"a,b,c\n{LINES}"),
        "header": (OutputLayout((3,)), f"a,b,c\n{LINES}"),
        "no header": (OutputLayout((3,)), LINES),
        "lists": (OutputLayout((3,)), [*LISTS[:5], [None] * 3, LISTS[6]]),
        "cells": (SERIES, pd.DataFrame({"y": LISTS})),
        "cells by position": (OutputLayout((3,)), pd.DataFrame({"flux": LISTS})),
        "records": (SERIES, "".join(json.dumps({"y": row}) + "\n" for row in LISTS)),
    }
)
def test_in_a_catalogue_each_bad_row_has_its_own_fault(case):
    layout, source = case
    found = load_catalog_rows(saved(source), layout, "auto")
    assert {row: fault.code for row, fault in found.faults.items()} == BAD
    assert found.values[[0, 6]].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("first", ["1.5,oops", "1.5", "1.5,2,3"])
@pytest.mark.parametrize("header", ["", "a,b\n"], ids=["no header", "header"])
def test_a_bad_first_row_is_no_header_and_sets_no_width(header, first):
    found = load_catalog_rows(saved(f"{header}{first}\n" + "1.5,2.5\n" * 4), PLAIN, "auto")
    assert (list(found.faults), found.values[1:].tolist()) == ([0], [[1.5, 2.5]] * 4)


def test_in_a_catalogue_of_single_numbers_a_vector_is_many():
    for source in ([1, 2, 3], {"x": [1, 2, 3]}, "x\n1\n2\n3\n"):
        assert load_catalog_rows(saved(source), OutputLayout((1,)), "auto").values.tolist() == [[1], [2], [3]]
