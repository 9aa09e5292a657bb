import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_skills import StreamingHvis, add_to_stream, as_mixture, fit_mixture, init_stream
from posterior_skills.errors import SkillError
from posterior_skills.hvis.model.columns import as_text
from posterior_skills.io.tables import load_table

QUICK = {"landmarks": 30, "max_its": 5}
DECOMPOSED = unicodedata.normalize("NFD", "Zürich")


def start(tmp_path, levels, **options):
    rng = np.random.default_rng(0)
    pd.DataFrame({"a": rng.normal(size=400), "c": rng.choice(levels, 400)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    return init_stream(tmp_path / "t.csv", tmp_path / "state", **QUICK, **options)


def codes(result):
    return [notice.code for notice in result.warnings if notice.code != "too_early"]


@pytest.mark.parametrize(
    ("levels", "spellings"),
    [
        (["True", "False"], ["True", True, "TRUE", "true", 1]),
        (["1", "0"], ["1", True, "TRUE", 1.0]),
        (["3", "4", "5", "X"], ["3", 3, 3.0, "3.00"]),
        (["0.5", "2"], ["0.5", 0.5, "0.50"]),
        (["Zürich", "Bern"], ["Zürich", DECOMPOSED]),
    ],
)
def test_the_spellings_of_a_category_are_one(tmp_path, levels, spellings):
    start(tmp_path, levels, categorical="c")
    rows = [{"a": 0.0, "c": cell} for cell in [*spellings, "other"]]
    (tmp_path / "b.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    added = add_to_stream(tmp_path / "b.jsonl", tmp_path / "state")
    assert added.placements.novel_field.tolist() == [""] * len(spellings) + ["c"]
    assert np.ptp(added.placements.log_density[:-1]) < 1e-9
    assert added.warnings[0].message == "First seen in this batch: 'c=other'."


def test_a_fit_merges_spellings_and_a_model_that_tells_them_apart_still_does():
    cells = ["True"] * 20 + ["true"] * 5 + ["Zürich"] * 9 + [DECOMPOSED, "1.1", "1.10", "07", "7"]
    assert fit_mixture({"c": cells}).columns.levels["c"] == ("07", "1.1", "1.10", "7", "True", "Zürich")
    field = {"kind": "categorical", "name": "c", "levels": ["True", "true"], "probabilities": [[0.7, 0.3]]}
    density = as_mixture({"weights": [1], "fields": [field]}).log_density({"c": ["true", "TRUE"]})
    assert np.exp(density) == pytest.approx([0.3, 0.7])


def test_a_spelling_that_the_first_release_took_for_new_is_known(tmp_path):
    start(tmp_path, ["True", "False"])
    path = tmp_path / "state/steps/00000000.json"
    step = json.loads(path.read_text())
    step["levels"]["c"].append("true")
    path.write_text(json.dumps(step))
    assert not add_to_stream({"a": [0.0], "c": ["true"]}, tmp_path / "state").placements.novel.any()


@pytest.mark.parametrize("size", [1000, 6000])
def test_categories_beyond_the_limit_are_not_novel(size):
    rng = np.random.default_rng(0)
    shops = np.char.add("s", rng.integers(400, size=size + 3000).astype(str))
    frame = pd.DataFrame({"a": rng.normal(size=len(shops)), "shop": shops})
    stream = StreamingHvis.from_table(frame[:size], **QUICK)
    assert stream.add_scored(frame[size:], max_its=0).novel.mean() < 0.025


@pytest.mark.parametrize(
    ("options", "fields"),
    [({"categorical": "c*"}, ["a", "c"]), ({"columns": "a"}, ["a"]), ({"carry": "c*"}, ["a"])],
)
def test_codes_may_mix_numbers_and_letters(tmp_path, options, fields):
    with pytest.raises(SkillError) as refusal:
        start(tmp_path, list("12345678XY"))
    assert "--categorical" in refusal.value.hint
    assert list(start(tmp_path, list("12345678XY"), **options).fields) == fields
    assert add_to_stream(tmp_path / "t.csv", tmp_path / "state").n_novel < 15


@pytest.mark.parametrize(
    "text",
    [
        "size,hits,colour\n0.5,1,blue\nERR,2,blue\n1.5,NA,blue\n",
        "size;hits;colour\n0,5;1;blue\nERR;2;blue\n1,5;NA;blue\n",
    ],
)
def test_a_bad_cell_is_missing_and_reported(hvis, text):
    Path("bad.csv").write_text(text)
    Path("gap.csv").write_text("size,hits,colour\n0.5,1,blue\n,2,blue\n1.5,,blue\n")
    assert "bad_cells" not in hvis("add", "gap.csv", "--out", "gap").warning_codes
    warning = hvis("add", "bad.csv", "--out", "bad").envelope["warnings"][0]
    assert warning["code"] == "bad_cells"
    assert warning["message"].endswith("missing: 'ERR' in row 1 of 'size'.")
    assert Path("bad/placements.csv").read_text() == Path("gap/placements.csv").read_text()


def test_a_bad_cell_late_in_a_long_file_spoils_no_other(tmp_path):
    values = np.random.default_rng(0).normal(size=120_000)
    cells = list(map(repr, values.tolist()))
    cells[100_000] = "ERR"
    (tmp_path / "long.csv").write_text("a\n" + "\n".join(cells) + "\n")
    assert load_table(tmp_path / "long.csv", mixed=True).columns["a"].tolist() == cells
    with pytest.warns(UserWarning, match="'ERR' in row 100000 of 'a'"):
        encoded = fit_mixture({"a": values[:50]}).encode(tmp_path / "long.csv")
    values[100_000] = np.nan
    np.testing.assert_array_equal(encoded[:, 0], values)


def test_numbers_in_another_form_are_refused_not_dropped(hvis):
    Path("b.csv").write_text("size,hits,colour\n" + "1,2,red\n" * 20 + '1,"1,200",red\n' * 2)
    assert "'1,200' in row 20" in hvis("add", "b.csv").error["message"]


def test_an_added_column_is_mentioned_whatever_it_holds(tmp_path):
    start(tmp_path, ["on", "off"], carry="c")
    batch = pd.DataFrame({"a": [0.0, 1, 2], "c": "on", "rpm": ["1", "2", "stalled"]})
    batch.to_csv(tmp_path / "b.csv", index=False)
    added = add_to_stream(tmp_path / "b.csv", tmp_path / "state")
    assert (codes(added), added.carried.columns["rpm"].tolist()) == (["new_columns"], ["1", "2", "stalled"])
    assert "'rpm'" in added.warnings[0].message
    assert not codes(add_to_stream(batch[["a", "c"]].rename(columns=str.upper), tmp_path / "state"))


@pytest.mark.parametrize("scale", [1e120, 1e-120])
def test_a_column_beyond_the_range_of_squares_is_told_to_be_rescaled(scale):
    values = np.random.default_rng(0).normal(size=100)
    with pytest.raises(SkillError) as refusal:
        fit_mixture({"a": values * scale})
    assert (refusal.value.code, refusal.value.hint[:7]) == ("extreme_scale", "Rescale")
    assert fit_mixture({"a": np.append(values, scale)}).moments.variances.max() < 3


def test_an_atlas_with_more_axes_than_the_map_is_refused(tmp_path):
    table = np.random.default_rng(0).normal(size=(60, 3))
    atlas = pd.DataFrame(table, columns=list("xyz")).assign(component=0)
    with pytest.raises(SkillError, match="emb_dim is 2"):
        init_stream(table, tmp_path / "flat", atlas=atlas)
    np.testing.assert_array_equal(init_stream(table, tmp_path / "deep", atlas=atlas, emb_dim=3).atlas, table)


def test_one_long_label_does_not_widen_the_others():
    assert as_text(np.array(["x" * 2000, *["a"] * 1000], dtype=object)).nbytes < 10_000
