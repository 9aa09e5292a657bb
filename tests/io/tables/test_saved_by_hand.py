"""Tables as spreadsheets and pandas leave them."""

import json

import numpy as np
import pandas as pd
import pytest

from posterior_skills import SkillError, load_posterior
from posterior_skills.io.tables import load_table

VALUES = np.random.default_rng(0).normal(1.4, 0.1, 100).round(4)


def written(text, folder, name="t.csv"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "footer",
    [
        "Average,1.4,\nStDev,0.1,\n",
        ",,\nMin,1,\nMax,2,\n",
        ",1.4,mean\n,0.1,STDEV.S\n",
        "Median,1.4,\nmy range,1,\n",
        "7,Std. Dev.,\n",
    ],
)
def test_footer_rows_are_refused(footer, tmp_path):
    rows = "id,a,\n" + "".join(f"{row},{value},\n" for row, value in enumerate(VALUES))
    assert load_posterior(written(rows, tmp_path)).names == ["a"]
    with pytest.raises(SkillError) as caught:
        load_posterior(written(rows + footer, tmp_path))
    assert caught.value.code == "totals_row"


def test_a_frames_footer_is_refused():
    frame = pd.DataFrame({"a": VALUES})
    frame.loc["std"] = frame.std()
    with pytest.raises(SkillError, match="totals"):
        load_posterior(frame)


def test_a_name_is_no_footer(tmp_path):
    assert len(load_table(written("name,age\nAda,3\nBo,4\nCy,5\nMax,6\n", tmp_path))) == 4


def test_an_index_that_was_saved_twice_is_ignored(tmp_path):
    rows = "".join(f"{row},{row},{row},{value}\n" for row, value in enumerate(VALUES))
    assert load_posterior(written(f",Unnamed: 0.1,Unnamed: 0,a\n{rows}", tmp_path)).names == ["a"]


@pytest.mark.parametrize("header", ["", "mass\n", "# Masses, in kg\nmass\n"])
@pytest.mark.parametrize("values", [VALUES, (VALUES * 100 - 130).round(2)])
def test_a_lone_column_of_decimal_commas(header, values, tmp_path):
    text = header + "".join(f"{value:g}\n".replace(".", ",") for value in values)
    assert load_table(written(text, tmp_path)).matrix().T.tolist() == [values.tolist()]


def test_two_columns_of_whole_numbers_stay_two(tmp_path):
    rows = "".join(f"{row % 5},{1990 + row}\n" for row in range(30))
    assert [len(load_table(written(top + rows, tmp_path)).columns) for top in ("", "a,b\n")] == [2, 2]


def test_json_rows_are_draws(tmp_path):
    text = json.dumps([{"a": value} for value in VALUES])
    assert load_posterior(written(text, tmp_path, "t.json"), burn_in=0).mean == pytest.approx(VALUES.mean())


@pytest.mark.parametrize("text", ["a\n1.5\n#DIV/0!\n2.5\n3.5\n", "a,b\n1,2.5-\n2,1.5-\n3,0.5\n"])
def test_cells_that_are_nearly_numbers_are_not_passed_over(text, tmp_path):
    with pytest.raises(SkillError, match="column of numbers"):
        load_table(written(text, tmp_path))


def test_decimal_commas_between_blanks(tmp_path):
    (tmp_path / "t.txt").write_text("0,1257 5,8520\n-1,05 4,5\n2,25 6,0\n")
    assert load_table(tmp_path / "t.txt").matrix().tolist() == [[0.1257, 5.852], [-1.05, 4.5], [2.25, 6]]
