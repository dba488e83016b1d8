"""What the pages say, without a browser."""

import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
import world
from hypothesis import given
from hypothesis import strategies as st

import burnish
from burnish.cli.results import show
from burnish.core.results import Answered, Pair, Saving
from burnish.core.usage import Usage
from burnish.report import render_page, render_report
from burnish.report.diff import diff, removed
from burnish.report.html import changes, effects
from burnish.report.html.charts import Axis, plot
from burnish.report.phrases import describe_verdict, is_worse
from burnish.report.sections import BarChart, HeatMap, LineChart, Series, Table, Text


def marked(pieces, kind):
    return [piece.text for piece in pieces if piece.kind == kind]


@pytest.mark.parametrize(
    ("old", "new", "gone", "added"),
    [
        ("Say even or odd.", "Look first. Say even or odd.", [], ["Look first. "]),
        ("Be brief: {text}", "Be kind: {text}", ["brief"], ["kind"]),
        ("请回答问题", "请简短回答问题", [], ["简短"]),
        ("One two", "One\ntwo", [], ["\n"]),
        ("Read the text now", "Skim the page now", ["Read the text "], ["Skim the page "]),
        ("Do read all of the text now", "So read all of the text first", ["Do ", "now"], ["So ", "first"]),
        ("", "New", [], ["New"]),
    ],
)
def test_the_diff_marks_the_words_that_changed(old, new, gone, added):
    pieces = diff(old, new)
    assert (marked(pieces, "del"), marked(pieces, "ins")) == (gone, added)


@given(*[st.text(st.sampled_from("ab .1{}\n\r\t,好ก") | st.characters(), max_size=30)] * 2)
def test_the_diff_loses_no_character(old, new):
    pieces = diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "del") == new
    assert "".join(text for kind, text in pieces if kind != "ins").replace(" ", "") == old.replace(" ", "")


def test_a_sentence_that_moved_or_was_reworded_was_not_removed():
    old = "1. Be kind. 2 + 2 is 4.\nNever copy card numbers. Answer in plain French."
    assert removed(old, "2 + 2 is 4. Answer in simple French.\n1. Be kind.") == ["Never copy card numbers."]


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
    before, after = effects.confusions(with_details(labelled, pairs=pairs))
    assert (before.rows, before.columns) == (["cat", "dog"], ["cat", "dog", "(no answer)"])
    assert (before.values, after.values) == ([[0, 1, 1], [0, 1, 0]], [[2, 0, 0], [1, 0, 0]])


def test_options_in_brackets_get_confusions_too(labelled):
    result = with_details(labelled, pairs=answered(("(A)", "B", "A"), ("(B)", "B", "B")))
    before, _ = effects.confusions(result.model_copy(update={"metric": "choice"}))
    assert (before.rows, before.values) == (["A", "B"], [[0, 1], [0, 1]])


def test_outputs_with_no_answer_are_counted(labelled):
    pairs = answered(("cat", None, "cat"), ("cat", None, None), ("dog", "cat", "dog"))
    assert "2 with the original, and 1 with the new" in render_report(with_details(labelled, pairs=pairs))
    assert "no clear answer count" not in render_report(labelled)


def test_many_labels_get_a_list_of_confusions(labelled):
    pairs = answered(*((f"l{n}", f"l{n}", f"l{n}") for n in range(30)), *[("l1", "l2", "l1")] * 3)
    [table] = effects.confusions(with_details(labelled, pairs=pairs))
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


def test_a_judged_report_explains_itself(judged):
    page = unescape(render_report(judged))
    for words in (
        "Requirements: Be vivid.",
        "The judge prefers varied answers",
        "The search gave a bonus for varied answers",
        "(semantic entropy) is 0 when",
        "Answers that mean the same are grouped",
        "Win rate",
    ):
        assert words in page
    assert all(each.reasoning in page for each in judged.details.rounds)


def test_a_higher_score_that_lost_names_the_bonus(judged):
    tried = list(judged.details.candidates)
    loser = next(each for each in tried[1:] if each.prompt != judged.candidate)
    tried[loser.id] = loser.model_copy(update={"score": 1.0, "fate": "outscored on 8 rows"})
    fate = changes.candidates(with_details(judged, candidates=tried))[loser.id].fate
    assert fate == "outscored on 8 rows, counting the bonus for varied answers"


def test_an_original_that_was_already_perfect_is_called_so():
    def perfect(messages):
        return ("even", "odd")[int(messages[-1]["content"].split()[-1]) % 2]

    result = burnish.optimize(world.SEED, world.rows(60), model=perfect, optimizer=world.function())
    page = render_report(result)
    assert describe_verdict(result).startswith("The search had nothing to mend.")
    assert "ran out" not in page and "<polyline" not in page


def test_the_chart_moves_only_where_the_prompt_did(labelled):
    first = labelled.details.rounds[-1]
    rounds = [first.model_copy(update={"number": n, "score": n / 10}) for n in (1, 2, 3)]
    [chart] = changes.progress(with_details(labelled, rounds=rounds))
    scores = [labelled.details.candidates[each].score for each in (0, *[first.best] * 3)]
    assert [score for _, score in chart.series[0].points] == scores


def test_each_of_several_models_names_its_own_file_and_cost():
    result = burnish.optimize(
        world.SEED, world.rows(80), model=[world.function(), world.function()], budget_calls=900, out="run"
    )
    page = Path("run/report.html").read_text(encoding="utf-8")
    for part in result.parts:
        assert f"{Path(part.run_dir).relative_to('run').as_posix()}/prompt.txt " in page
    for part in result.models:
        own = unescape(Path(part.run_dir, "report.html").read_text(encoding="utf-8"))
        tokens = part.details.model_usage.tokens
        assert f"This model's part of the run</h2><p><b>{tokens:,} tokens" in own
        assert 0 < tokens < result.usage.tokens


@pytest.mark.parametrize(
    ("verdict", "interval", "cheaper", "said"),
    [
        ("no_worse", (-0.015, -0.005), True, "It is proven to lose less than 2 points."),
        ("unproven", (-0.04, 0.02), True, "a loss of 2 points is not ruled out."),
        ("no_gain", (-0.01, 0.01), False, "on these rows, but that could be chance."),
    ],
)
def test_a_cheaper_prompt_is_held_to_its_margin(labelled, verdict, interval, cheaper, said):
    test = labelled.test.model_copy(update={"margin": 0.02, "gain": -0.01, "interval": interval})
    saving = Saving(tokens=1000, usd=None, cheaper=cheaper)
    result = labelled.model_copy(update={"verdict": verdict, "test": test, "saving": saving})
    assert said in render_report(result) and not is_worse(result)


def test_the_terminal_shows_only_what_changed_in_a_long_prompt(long, capsys):
    show(long, as_json=False)
    out = capsys.readouterr().out
    assert "\n+ Look at the last digit.\n" in out and "Rule 7 " not in out
    assert "Removed from the original:\n- Never copy card numbers.\n" in out
    assert "Cost per 1,000 calls: " in out


def test_a_very_long_addition_says_how_much_of_it_is_folded(labelled):
    added = "".join(f"Example {n}\n" for n in range(100))
    page = render_report(labelled.model_copy(update={"candidate": added + labelled.original_prompt}))
    assert "Example 23\n</ins>" in page and "76 more added lines</summary><ins>Example 24\n" in page


def test_rows_that_a_model_wrote_are_declared(labelled):
    test = labelled.test.model_copy(update={"model_written": 12})
    assert "A model wrote 12 of these rows" in render_report(labelled.model_copy(update={"test": test}))


def test_a_result_of_the_first_release_still_renders():
    result = burnish.load(Path(__file__).parents[1] / "stored" / "0.1.0")
    page = unescape(render_report(result))
    assert f"{result.test.optimized:.1%}" in page and "<ins>" in page


def test_the_report_does_not_name_the_run_folder(labelled):
    assert labelled.run_dir not in render_report(labelled)


def test_jinja_is_loaded_only_to_render():
    code = "import sys, burnish.report, burnish.run.result; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
