"""Tables as people and programs save them."""

import gzip
import json

import numpy as np
import pytest

from posterior_skills.errors import InputError
from posterior_skills.io.files import recording
from posterior_skills.io.samplers.text import read_numeric_text
from posterior_skills.io.tables import iter_table, load_table

CLEAN = "a,größe\n1.5,2\n-0.25,1234.5\n3,0.004\n"
FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'a,größe\n"1,5",2\n"-0,25","1234,5"\n3,"0,004"\n',
    "title": "Results, run 3\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "empty rows": CLEAN.replace("2\n", "2\n\n,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "commented header": "# " + CLEAN,
    "no last newline": CLEAN[:-1],
    "still writing": CLEAN + "7.2",
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "rule": CLEAN.replace("e\n", "e\n-,-\n"),
    "minus sign": CLEAN.replace("-", "−"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="täble 1.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def plain(table):
    return {name: column.tolist() for name, column in table.columns.items()}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_everyday_forms_give_the_clean_table(saved, form, pack):
    table = load_table(saved(pack(FORMS[form].encode())))
    assert plain(table) == {"a": [1.5, -0.25, 3], "größe": [2, 1234.5, 0.004]}


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("a\tb\n1,234\t1\n2,500\t2\n", "not_numeric", "Line 2 .* ambiguous"),
        ("a;b\n1,5;1.234\n2,5;2\n", "not_numeric", "'1.234'"),
        ("x,y\n1,5,2\n2,25,3\n3,5,4\n", "ragged_row", "Decimal commas"),
        ("a,b\n1,2\n#DIV/0!,3\n4,5\n", "not_numeric", "Line 3"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "ragged_row", "Line 3"),
        ("a,a\n1,2\n", "duplicate_column", "'a'"),
        ("k,b\nu,1\nv,2\nTotal,3\n", "totals_row", "'Total'"),
        ('a,b\n1,2\n3,4\n5,"x\n6,7\n', "malformed_table", "quote"),
        (CLEAN.encode("latin-1"), "not_utf8", "UTF-8"),
        (CLEAN.encode("utf-16"), "unsupported_format", "UTF-16"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "malformed_gzip", "gzip"),
        ('{"a":' * 40 + "1" + "}" * 40 + '\n{"a":1}\n', "too_large", "nested"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(saved, content, code, words):
    with pytest.raises(InputError, match=words) as caught:
        load_table(saved(content))
    assert caught.value.code == code


def test_types_can_be_forced(saved):
    path = saved('ID,note,x\n007,"two\n\nlines",\n8,NA,2\n')
    table = load_table(path, text=["id"])
    assert plain(table)["ID"] == ["007", "8"]
    assert plain(table)["note"] == ["two\n\nlines", "NA"]
    np.testing.assert_array_equal(table.numbers(" X"), [np.nan, 2])
    with pytest.raises(InputError, match="Line 2"):
        load_table(path, numbers=["note"])


@pytest.mark.parametrize("content", ["", "a,b\n"])
def test_no_rows_is_one_empty_chunk(saved, content):
    assert [len(chunk) for chunk in iter_table(saved(content))] == [0]


@pytest.mark.parametrize("kind", ["csv", "txt", "jsonl", "json", "npy", "npz", "fits"])
def test_every_format_gives_the_same_bits_in_even_chunks(tmp_path, kind):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(6000, 3)) * 10.0 ** rng.integers(-300, 300, size=(6000, 3))
    path = tmp_path / f"t.{kind}"
    rows = [dict(zip("abc", row, strict=True)) for row in values.tolist()]
    if kind in ("csv", "txt"):
        np.savetxt(path, values, "%.17g", delimiter="," if kind == "csv" else "  ")
    elif "json" in kind:
        path.write_text(json.dumps(rows) if kind == "json" else "\n".join(map(json.dumps, rows)))
    elif kind == "fits":
        pytest.importorskip("astropy.table").Table(values).write(path)
    else:
        (np.save if kind == "npy" else np.savez)(path, values)
    with recording() as read:
        chunks = list(iter_table(path, 2500))
    assert [len(chunk) for chunk in chunks] == [2500, 2500, 1000]
    np.testing.assert_array_equal(np.concatenate([chunk.matrix() for chunk in chunks]), values)
    assert [len(digest) for digest in read.values()] == [64]


def test_json_lines_are_flattened(saved):
    table = load_table(saved('{"a": {"b": 1}, "c": [2, "u"]}\n{"a": {"b": 3}, "c": [4]}\n{"a": {', "t.jsonl"))
    assert plain(table) == {"a.b": [1, 3], "c[0]": [2, 4], "c[1]": ["u", ""]}
    assert [notice.code for notice in table.notices] == ["cut_off_line"]


@pytest.mark.parametrize("length", range(1, 29))
def test_a_line_cut_anywhere_is_left_out(saved, length):
    line = "1.23456789e-05 9.87654321e-07\n"
    rows = read_numeric_text(saved(line * 5 + line[:length]))
    assert (len(rows.values), rows.notices[0].code) == (5, "cut_off_line")


def test_rows_take_fortran_numbers_and_place_comments(saved):
    rows = read_numeric_text(saved("# top\n 0.69-309  1.0D+02\n# middle\n-Infinity +.5"))
    assert rows.values.tolist() == [[0.69e-309, 100], [-np.inf, 0.5]]
    assert rows.comments == [(0, " top"), (1, " middle")]


@pytest.mark.parametrize("line", ["3\n4 5 6", "true 1", "1,5 2", "#DIV/0! 1", "[1 2]"])
def test_a_bad_row_deep_in_a_file_is_found(saved, line):
    with pytest.raises(InputError, match="Line 40002 "):
        read_numeric_text(saved("# a b\n" + "1 2\n" * 40000 + line + "\n1 2\n"))
