"""What the pages say, without a browser."""

import subprocess
import sys
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.core.results import Answered, Pair
from burnish.core.usage import Usage
from burnish.report import render_page, render_report
from burnish.report.html import evidence
from burnish.report.html.charts import Axis, plot
from burnish.report.html.diff import word_diff
from burnish.report.sections import BarChart, HeatMap, LineChart, Series, Table, Text


def marked(side):
    return [text for text, differs in side if differs]


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ("Say even or odd.", "Look first. Say even or odd.", [], ["Look first. "]),
        ("Be brief: {text}", "Be kind: {text}", ["brief"], ["kind"]),
        ("请回答问题", "请简短回答问题", [], ["简短"]),
        ("One two", "One\ntwo", [], ["\n"]),
        ("Read the text now", "Skim the page now", ["Read the text "], ["Skim the page "]),
        ("", "New", [], ["New"]),
    ],
)
def test_the_diff_marks_the_words_that_changed(old, new, removed, added):
    assert tuple(map(marked, word_diff(old, new))) == (removed, added)


@given(*[st.text(st.sampled_from("ab {}\n\r\t,好ก") | st.characters(), max_size=30)] * 2)
def test_the_diff_loses_no_character(old, new):
    assert ["".join(text for text, _ in side) for side in word_diff(old, new)] == [old, new]


@pytest.mark.parametrize(
    ("values", "format", "ticks"),
    [
        ([0.43, 0.97], ".0%", [0.4, 0.6, 0.8, 1.0]),
        ([0.501, 0.509], ".0%", [0.5, 0.51]),
        ([1, 2], "g", [1, 2]),
        ([0, 0], ".0%", [0, 0.2, 0.4, 0.6, 0.8, 1]),
        ([float("nan"), None, 10], "g", [0, 2, 4, 6, 8, 10]),
    ],
)
def test_ticks_are_round_and_distinct(values, format, ticks):
    assert Axis.over(values, format=format).ticks == ticks


def test_points_are_placed_by_their_values():
    *_, [line] = plot(LineChart([Series("a", [(0, 0.0), (5, float("nan")), (4, 0.2), (10, 1.0)])]))
    assert line.path == "0.0,100.0 40.0,80.0 100.0,0.0"


def test_a_page_formats_its_cells_and_takes_empty_sections():
    empty = [Table([], []), LineChart([]), BarChart([]), HeatMap([], [], []), Text("")]
    page = render_page("Title", [Table(["a", "b", "c"], [[1200, 0.256, None]]), *empty])
    assert all(f">{cell}</td>" in page for cell in ("1,200", "25.6%", "–"))


def with_details(result, **details):
    return result.model_copy(update={"details": result.details.model_copy(update=details)})


def answered(*rows):
    def side(answer, target):
        return Answered(outputs=(answer or "",), score=float((answer or "") == target.lower()), answer=answer)

    return [
        Pair(row=number, input="", target=target, before=side(before, target), after=side(after, target))
        for number, (target, before, after) in enumerate(rows)
    ]


def test_confusions_count_each_spelling_of_a_label_as_one(labelled):
    pairs = answered(("cat", "dog", "cat"), ("Cat", None, "cat"), ("dog", "dog", "cat"))
    before, after = evidence.confusions(with_details(labelled, pairs=pairs))
    assert (before.rows, before.columns) == (["cat", "dog"], ["cat", "dog", "(no answer)"])
    assert (before.values, after.values) == ([[0, 1, 1], [0, 1, 0]], [[2, 0, 0], [1, 0, 0]])


def test_options_in_brackets_get_confusions_too(labelled):
    result = with_details(labelled, pairs=answered(("(A)", "B", "A"), ("(B)", "B", "B")))
    before, _ = evidence.confusions(result.model_copy(update={"metric": "choice"}))
    assert (before.rows, before.values) == (["A", "B"], [[0, 1], [0, 1]])


def test_outputs_with_no_answer_are_counted(labelled):
    pairs = answered(("cat", None, "cat"), ("cat", None, None), ("dog", "cat", "dog"))
    assert "2 with the original, and 1 with the new" in render_report(with_details(labelled, pairs=pairs))
    assert "no clear answer count" not in render_report(labelled)


def test_many_labels_get_a_list_of_confusions(labelled):
    pairs = answered(*((f"l{n}", f"l{n}", f"l{n}") for n in range(30)), *[("l1", "l2", "l1")] * 3)
    [table] = evidence.confusions(with_details(labelled, pairs=pairs))
    assert table.rows == [("l1", "l2", 3, 0)]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (Usage(1000, 100, 0, 2.0), Usage(1000, 400, 0, 3.0), ["+50%", "$2.00 → $3.00"]),
        (Usage(1000, 4000, 0, None), Usage(1000, 3000, 0, None), ["-25%", "4,000 → 3,000 tokens"]),
    ],
)
def test_cost_per_call_is_in_dollars_where_they_are_known(labelled, before, after, shown):
    page = render_report(with_details(labelled, per_1000_calls=(before, after)))
    assert all(f">{text}<" in page for text in shown)


def test_a_judged_report_holds_its_evidence(judged):
    page = unescape(render_report(judged))
    for words in ("The judge's check", "prefers varied answers", "Quality against entropy", "Win rate"):
        assert words in page
    assert all(each.reasoning in page for each in judged.details.rounds)
    assert all(each.fate in page and each.prompt in page for each in judged.details.candidates)


def test_the_report_does_not_name_the_run_folder(labelled):
    assert labelled.run_dir not in render_report(labelled)


def test_jinja_is_loaded_only_to_render():
    code = "import sys, burnish.report, burnish.run.result; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
