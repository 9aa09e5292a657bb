"""Parquet files, as tables and as draws."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from posterior_skills.errors import InputError
from posterior_skills.io.load import load_posterior
from posterior_skills.io.sources import holds_posterior
from posterior_skills.io.tables import iter_table, load_table


def test_nulls_are_missing_in_every_type(tmp_path):
    columns = {
        "x": [1.5, None],
        "count": [None, 3],
        "id": [2**60 + 1, None],
        "kind": pa.array([None, "star"]).dictionary_encode(),
        "price": [Decimal("1.25"), None],
        "v": [[1.0, 2.0], None],
        "s": [{"a": 4.0}, None],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = load_table(tmp_path / "t.parquet", text=["id"])
    expected = [[1.5, np.nan, 1.25, 1, 2, 4], [np.nan, 3, *[np.nan] * 4]]
    np.testing.assert_array_equal(table.matrix(["x", "count", "price", "v[0]", "v[1]", "s.a"]), expected)
    assert table.columns["id"].tolist() == [str(2**60 + 1), ""]
    assert table.columns["kind"].tolist() == ["", "star"]


@pytest.mark.parametrize("index", [None, pd.Index([7, 3, 5]), pd.Index([7, 3, 5], name="galaxy")])
def test_a_pandas_index_is_no_parameter(tmp_path, index):
    pd.DataFrame({"x": [1.0, 2, 4], "weight": [0.5, 0.25, 0.25]}, index).to_parquet(tmp_path / "t.parquet")
    posterior = load_posterior(tmp_path)
    assert (posterior.names, posterior.mean.tolist()) == (["x"], [2])
    assert not holds_posterior(tmp_path / "t.parquet")


@pytest.mark.parametrize(("rows", "lengths"), [(0, [0]), (10, [4, 4, 2])])
def test_chunks_do_not_depend_on_row_groups(tmp_path, rows, lengths):
    pq.write_table(pa.table({"x": np.arange(rows)}), tmp_path / "t", row_group_size=3)
    assert [len(chunk.numbers("x")) for chunk in iter_table(tmp_path / "t", 4)] == lengths


def test_a_cut_file_is_explained_and_text_is_not_taken_for_parquet(tmp_path):
    path = tmp_path / "t"
    pq.write_table(pa.table({"x": [1.0]}), path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        load_table(path)
    path.write_text("PAR1,PAR2\n1,2\n")
    assert load_table(path).numeric_names == ["PAR1", "PAR2"]


def test_simulations_may_be_parquet(cli):
    theta, noise = np.random.default_rng(0).normal(size=(2, 600))
    pd.DataFrame({"theta_0": theta, "x_0": theta + noise}).to_parquet("s.parquet")
    arguments = ("--simulations", "s.parquet", "--observation", [1], "--model", "affine", "--out", "out")
    assert cli("--json", "fit", *arguments).status == 0
