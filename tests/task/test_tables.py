import csv
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from burnish.core.errors import InputError
from burnish.data import limits
from burnish.data.tables import column_key, read_table, write_csv

ROWS = [{"q": "Hi, you", "a": "007"}, {"q": "café", "a": "1.10"}]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix="csv", **options):
        path = tmp_path / f"rows.{suffix}"
        path.write_bytes(text.encode())
        return read_table(path, **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(edit=lambda sheet: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(sheet)
        book.save(tmp_path / "rows.xlsx")
        return tmp_path / "rows.xlsx"

    return workbook


def test_none_is_not_missing(read, workbook):
    row = {"q": "How many?", "A": "None", "B": "NA", "C": "007", "answer": "A"}
    assert read("q,A,B,C,answer\nHow many?,None,NA,007,A").records == [row]
    assert read_table(workbook(rows=[list(row), list(row.values())])).records == [row]


def test_a_byte_order_mark_is_not_part_of_the_first_column(read):
    assert read("\ufeffquestion,answer\nx,y").columns == ("question", "answer")


@pytest.mark.parametrize("expected", [(), ("Q",), ("q", "a"), ("absent",)])
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", "q;a\r\nHi, you;007\r\ncafé;1.10\r\n"),
        ("csv", "sep=|\nq|a\nHi, you|007\ncafé|1.10"),
        ("csv", 'q, a\n"Hi, you", 007\ncafé, 1.10'),
        ("csv", 'My rows\n\nq,a\n"Hi, you",007\ncafé,1.10'),
        ("csv", "Rows, May;;\n;;\n;q ;a\n;Hi, you;007\n;;\n;café;1.10\n"),
        ("csv", ',q,a\n0,"Hi, you",007\n1,café,1.10'),
        ("csv", 'q,a\n"Hi, you",007,\ncafé,1.10,'),
        ("csv", 'q,a\n"Hi, you",007\nq,a\ncafé,1.10'),
        ("csv", '```csv\nq,a\n"Hi, you",007\ncafé,1.10\n```\n'),
        ("tsv", "q\ta\nHi, you\t007\ncafé\t1.10"),
        ("txt", "q\ta\nHi, you\t007\ncafé\t1.10"),
        ("json", '[{"q": "Hi, you", "a": "007"}, {"Q": "café", "a": 1.10}]'),
        ("json", '{"tags": ["x"], "examples": [{"q": "Hi, you", "a": "007"}, {"q": "café", "a": 1.10}]}'),
        ("json", '{"q": ["Hi, you", "café"], "a": ["007", 1.10]}'),
        ("json", '{"q": {"0": "Hi, you", "1": "café"}, "a": {"0": "007", "1": 1.10}}'),
        ("json", '{"q": "Hi, you", "a": "007"}\n\n{"q": "café", "a": 1.10}'),
        ("jsonl", '[{"q": "Hi, you", "a": "007"}, {"q": "café", "a": 1.10}]'),
    ],
)
def test_the_same_rows_in_any_form(read, suffix, text, expected):
    assert read(text, suffix, expected=expected).records == ROWS


@pytest.mark.parametrize(
    ("suffix", "text", "cells"),
    [
        ("csv", "q\nHi, you\nBye, now\n", ["Hi, you", "Bye, now"]),
        ("csv", "q\n1,000\n2,500\n", ["1,000", "2,500"]),
        ("csv", 'q\n"a, b"\n"c\nd"\ne; f', ["a, b", "c\nd", "e; f"]),
        ("csv", 'q\n"Hi," she said\nb', ['"Hi," she said', "b"]),
        ("tsv", 'q\ta\n"Hi" she said\t1\nb\t2', ['"Hi" she said', "b"]),
        ("tsv", 'q\ta\n"Hi\t1\nbye"\t2', ['"Hi', 'bye"']),
        ("tsv", 'q\ta\n"two\nlines"\t1\n"a ""b"""\t2', ["two\nlines", 'a "b"']),
        ("txt", 'Hi, you\n\n"Bye", now\n', ["Hi, you", '"Bye", now']),
        ("txt", "[1] first\n", ["[1] first"]),
        ("csv", "q,a\n" + "x" * 200_000 + ",1", ["x" * 200_000]),
        ("jsonl", '{"q": "a\u2028b"}\n{"q": "\\ud83d"}', ["a\u2028b", "\ufffd"]),
        ("jsonl", '{"q": [{"é": 1.10, "b": null}, true]}', ['[{"é": 1.10, "b": null}, true]']),
    ],
    ids=range(12),
)
def test_text_that_looks_like_syntax_stays_text(read, suffix, text, cells):
    table = read(text, suffix)
    assert [record[table.columns[0]] for record in table.records] == cells


def test_expected_names_settle_where_the_header_is(read):
    assert read("q\nred,green\nblue,black", expected=["q"]).columns == ("q",)
    assert read("Exported,today\nq,a\nx,y", expected=["q", "a"]).records == [{"q": "x", "a": "y"}]
    assert read("text,kind\nWhy?,question\nNo.,reply", expected=["question"]).columns == ("text", "kind")


def test_records_are_full_and_numbered_as_their_owner_sees_them(read):
    table = read('sep=,\nq,a\n"x\ny",1\n\nz')
    assert (table.origin, table.numbers, table.records[1]) == ("rows.csv", [3, 5], {"q": "z", "a": ""})
    table = read('{"q": 1}\n\n{"a": null, "q": 2}', "jsonl")
    assert (table.numbers, table.records) == ([1, 3], [{"q": "1", "a": ""}, {"q": "2", "a": ""}])


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", "q,a\nx,1\nHi, you,2\n", "line 3 has 3 cells"),
        ("csv", "q,a\nOne, two, three, four,1\n", "line 2 has 5 cells"),
        ("csv", "q,a\nOne,two,three,four,1\nFive,six,seven,eight,2\n", "line 2 has 5 cells"),
        ("csv", "q,a,note\nx,1,\nHi, you,2,\ny,3,", "line 3 has 4 cells"),
        ("csv", "q,a,note\nHi, you,2,\n", "line 2 has 4 cells"),
        ("csv", "q,a,\nx,1,\nHi, you,2\n", "line 3 has 3 cells"),
        ("csv", 'q,a\n"open,1\n"y",2\n', "line 2: a quote mark"),
        ("csv", 'q,a\nx,1\n"open,2\n', "line 3: a quote mark"),
        ("csv", '"q,a\nx,1\n', "line 1: a quote mark"),
        ("csv", "gold_a,Gold A\nx,y", "two columns named 'Gold A'"),
        ("csv", "q,a\n", "no rows"),
        ("csv", "", "no rows"),
        ("csv", "<!DOCTYPE html>\n<p>Sign in", "web page"),
        ("jsonl", '{"q": 1}\n{"q": 2\n{"q": 3}', "line 2 is not valid JSON"),
        ("json", '[{"q": 1, "q": 2}]', "'q' twice"),
        ("json", '{"train": [{"q": 1}], "test": [{"q": 2}]}', "several lists"),
        ("json", '{"q": [1, 2], "a": [1]}', "differ in length"),
        ("json", "[[1, 2]]", "row 1: write every row"),
        ("json", "[" * 500_000, "nesting"),
        ("json", '[{"q": ' + "[" * 99 + "]" * 99 + "}]", "nesting"),
        ("xlsx", "PK\x03\x04 cut short", "damaged"),
        ("parquet", "PAR1 cut short", "damaged"),
    ],
    ids=range(22),
)
def test_what_could_be_misread_is_refused_in_one_line(read, suffix, text, message):
    with pytest.raises(InputError, match=rf"^(?=.*rows\.{suffix}).*{message}.*\Z"):
        read(text, suffix)


def test_spreadsheet_cells_read_as_shown(workbook):
    cells = [3, 0.1 + 0.2, True, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), None]
    table = read_table(workbook(rows=[["My rows"], [], [None, *"abcdef"], [None, *cells]]))
    assert list(table.records[0].values()) == ["3", "0.3", "TRUE", "2024-01-02", "2024-01-02T03:04:00", ""]
    assert table.numbers == [4]


def test_a_merged_label_counts_for_each_of_its_rows(workbook):
    path = workbook(lambda sheet: sheet.merge_cells("B2:B3"), rows=[["q", "a"], ["x", "yes"], ["y"]])
    assert read_table(path).records[1] == {"q": "y", "a": "yes"}


def test_a_sheet_is_chosen_only_when_that_is_clear(workbook):
    path = workbook(Blank=[], Readme=[["Hello"]], Sums=[["total"], ["=1+1"]], Rows=[["q"], ["x"]])
    assert read_table(path, sheet="rows").records == read_table(path, expected=["q"]).records == [{"q": "x"}]
    with pytest.raises(InputError, match=r"\('Sums', 'Rows'\).*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'Rows'"):
        read_table(path, sheet="Rowz")


@pytest.mark.parametrize(
    ("cell", "message"), [("#N/A", "row 2 holds the error #N/A"), ("=1+1", "B2 is a formula")]
)
def test_a_cell_without_a_value_is_not_read_as_empty(workbook, cell, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook(rows=[["q", "a"], ["x", cell]]))


def test_a_formula_gives_its_saved_result(workbook, tmp_path):
    unsaved = workbook(rows=[["q", "a"], ["x", "=1+1"]])
    with zipfile.ZipFile(unsaved) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, part.replace(b"<v></v>", b"<v>2</v>"))
    assert read_table(tmp_path / "saved.xlsx").records == [{"q": "x", "a": "2"}]


def test_a_tiny_workbook_of_billions_of_cells_is_refused(workbook):
    with pytest.raises(InputError, match="memory"):
        read_table(workbook(lambda sheet: sheet.cell(1_000_000, 16_000, "x"), rows=[["q"], ["x"]]))


def test_packed_files_are_limited_by_their_unpacked_size(workbook, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_INFLATED_BYTES", 10_000)
    pq.write_table(pa.table({"q": ["x" * 1000] * 100}), tmp_path / "rows.parquet")
    for path in (tmp_path / "rows.parquet", workbook(rows=[["q"], ["x" * 20_000]])):
        with pytest.raises(InputError, match="once unpacked"):
            read_table(path)


def test_a_row_can_be_too_long(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_CHARS", 10)
    for suffix, text in {"csv": "q\n" + "x" * 11, "jsonl": '"x"\n"' + "x" * 11 + '"'}.items():
        with pytest.raises(InputError, match="line 2 is over the limit"):
            read(text, suffix)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames(make):
    table = read_table(make({"q": ["NA", None], "n": [3.0, None], "f": np.float32([np.nan, 0.1])}))
    assert table.records == [{"q": "NA", "n": "3", "f": ""}, {"q": "", "n": "", "f": "0.1"}]
    assert (table.origin, table.numbers) == ("the data", [1, 2])


def test_what_is_particular_to_pandas(tmp_path):
    frame = pd.DataFrame(
        {"q": ["x", "y"], "n": pd.array([1, None], "Int64"), "d": pd.to_datetime(["2024-01-02", None])}
    )
    records = [{"q": "x", "n": "1", "d": "2024-01-02"}, {"q": "y", "n": "", "d": ""}]
    frame.set_axis(["k", "l"]).to_parquet(tmp_path / "rows.parquet")
    for source in (frame, frame.set_index("q"), frame.to_dict("records"), str(tmp_path / "rows.parquet")):
        assert read_table(source).records == records


def test_bare_inputs():
    for source in (["a", "b"], pd.Series(["a", "b"]), iter("ab")):
        assert read_table(source).records == [{"input": "a"}, {"input": "b"}]


@pytest.mark.parametrize("source", [None, 3, b"q,a", [], {}, ["a", {"q": "b"}], [{"q": 1, "Q": 2}]])
def test_what_is_not_rows_is_refused(source):
    with pytest.raises(InputError):
        read_table(source)


def test_column_key():
    assert len({column_key(name) for name in ("Gold Answer", " gold_answer", "ＧＯＬＤ-answer")}) == 1
    assert column_key("a1") != column_key("a2")


def test_written_text_never_becomes_a_formula(tmp_path):
    write_csv(tmp_path / "out.csv", ["=h"], [["=1+1", " @a", "-2+3", "\tx", -0.5, "-5", None, "é,\r=1"]])
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=h"],
            ["'=1+1", "' @a", "'-2+3", "'\tx", "-0.5", "-5", "", "é,\r=1"],
        ]
