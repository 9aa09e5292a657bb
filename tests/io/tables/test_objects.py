"""Tables from Python: the same cells give the same table, whatever holds them."""

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import MaskedColumn, QTable, Table
from astropy.utils.masked import Masked

from posterior_skills import SkillError, load_table
from posterior_skills.io.tables import iter_table

MASK = [False, True, False]
MASS = np.ma.array([1.5, -999.0, 3.0], mask=MASK)
KIND = np.ma.array(["star", "junk", "planet"], mask=MASK)
FORMS = {
    "masked arrays": {"mass": MASS, "kind": KIND},
    "lists": {"mass": [1.5, None, 3], "kind": ["star", np.nan, "planet"]},
    "lists of masked cells": {"mass": list(MASS), "kind": list(KIND)},
    "dicts": [{"mass": 1.5, "kind": "star"}, {}, {"kind": "planet", "mass": np.float32(3)}],
    "structured": np.ma.array(
        [(1.5, "star"), (-999, "junk"), (3, "planet")],
        mask=[(each, each) for each in MASK],
        dtype=[("mass", float), ("kind", "U6")],
    ),
    "Astropy": Table({"mass": MaskedColumn(MASS), "kind": MaskedColumn(KIND)}),
    "quantities": QTable({"mass": Masked(MASS.data * units.kg, MASK), "kind": MaskedColumn(KIND)}),
    "pandas": pd.DataFrame({"mass": [1.5, np.nan, 3], "kind": ["star", None, "planet"]}),
    "nullable": pd.DataFrame(
        {"mass": pd.array([1.5, None, 3], "Float64"), "kind": pd.array(["star", None, "planet"], "string")}
    ),
    "categorical": pd.DataFrame(
        {"mass": pd.Series([1.5, pd.NA, 3], dtype=object), "kind": pd.Categorical(["star", None, "planet"])}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_masked_or_null_cell_is_missing(form):
    table = load_table(FORMS[form])
    np.testing.assert_array_equal(table.numbers("mass"), [1.5, np.nan, 3])
    assert table.columns["kind"].tolist() == ["star", "", "planet"]


MATRIX = np.ma.masked_equal([[1, -999], [3, 4]], -999)


@pytest.mark.parametrize(
    "source",
    [MATRIX, list(MATRIX), [[1, None], [3, 4]], iter([(1, np.nan), (3, [4])]), pd.DataFrame(MATRIX)],
    ids=["masked", "masked rows", "lists", "nested", "frame"],
)
def test_columns_without_names_are_numbered(source):
    table = load_table(source)
    assert (list(table.columns), table.named) == (["x0", "x1"], False)
    np.testing.assert_array_equal(table.matrix(), [[1, np.nan], [3, 4]])


def test_a_fits_null_is_missing(tmp_path):
    Table({"count": MaskedColumn([1, 7, 3], mask=MASK)}).write(tmp_path / "t.fits")
    np.testing.assert_array_equal(load_table(tmp_path / "t.fits").numbers("count"), [1, np.nan, 3])


def test_times_flags_and_codes_are_text_and_measurements_are_not():
    columns = {
        "when": pd.to_datetime(["2020-01-02", None]),
        "on": [True, False],
        "code": ["007", "12"],
        "size": ["1.5", "NA"],
    }
    table = load_table(pd.DataFrame(columns))
    assert table.numeric_names == ["size"]
    assert [cell[:10] for cell in table.columns["when"]] == ["2020-01-02", ""]
    forced = load_table(columns, numbers=["on", "code"], text=["size"])
    assert forced.matrix().tolist() == [[1, 7], [0, 12]]


def test_an_index_is_carried_but_is_no_measurement():
    table = load_table(pd.DataFrame({"a": [0.5, 1.5]}, pd.Index([10, 20], name="sensor")))
    assert (list(table.columns), table.numeric_names) == (["sensor", "a"], ["a"])


def test_units_are_kept():
    assert load_table(FORMS["quantities"]).units == {"mass": "kg"}


def test_an_object_comes_in_chunks_too():
    assert [len(chunk) for chunk in iter_table(np.ones((5, 2)), 2)] == [2, 2, 1]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ({"a": [1, 2], "b": [1]}, "wrong_shape"),
        ([[1, 2], [3]], "wrong_shape"),
        (np.ones((2, 2, 2)), "wrong_shape"),
        ({"a": [1.5, 2.5, "high"]}, "not_numeric"),
        ({"a": [1j]}, "not_numeric"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "duplicate_column"),
        (pd.DataFrame({"a": [1]}).to_dict(), "not_a_table"),
        (object(), "not_a_table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused(source, code):
    with pytest.raises(SkillError) as raised:
        load_table(source)
    assert raised.value.code == code


def test_a_long_id_keeps_its_digits_as_text():
    ids = [5853498713190525697, None]
    for column in (ids, pd.array(ids, "Int64"), np.ma.array([ids[0], 0], mask=[False, True])):
        assert load_table({"id": column}, text="id").columns["id"].tolist() == ["5853498713190525697", ""]
