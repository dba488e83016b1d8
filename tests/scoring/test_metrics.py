import asyncio

import pytest

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.scoring.metrics import METRICS
from burnish.scoring.metrics.inference import infer_metric
from burnish.scoring.metrics.selection import make_metric
from burnish.scoring.metrics.targets import labels_of
from burnish.task.settings import Settings


def rows_of(*targets, question="Q?"):
    return [Row(number, question, target, {}) for number, target in enumerate(targets, 2)]


def labelled_scorer(name, rows, pattern=None):
    return make_metric(name, rows, rows, Settings(pattern=pattern)).score


def score(metric, target, output, *, others=(), question="Q?", pattern=None):
    rows = rows_of(target, *others, question=question)
    return asyncio.run(labelled_scorer(metric, rows, pattern=pattern)(rows[0], output))


@pytest.mark.parametrize(
    ("metric", "target", "output", "value"),
    [
        ("exact", "New York", ' "new  york". ', 1),
        ("exact", "Paris", "It is in France.\n**Answer:** Paris", 1),
        ("exact", "Paris", "Paris or Lyon", 0),
        ("exact", "C", "C++", 0),
        ("exact", "5", "-5", 0),
        ("exact", "SELECT 1", "```sql\nSELECT 1\n```", 1),
        ("exact", '["NYC", "New York"]', "new york", 1),
        ("choice", "(B)", "b", 1),
        ("choice", "A, D", "Answer: D and A", 1),
        ("choice", "A", "Answer: A, B, C, D", 0),
        ("number", "6 * 7 = 42\n#### 42", "It is 42.0", 1),
        ("number", r"So \boxed{1/2}", "0.5", 1),
        ("number", "$1,000", "1000 dollars", 1),
        ("number", "50%", "0.5", 1),
        ("number", "50", "50%", 1),
        ("number", "50", "0.5", 0),
        ("number", "1/3", "0.333", 1),
        ("number", "1/3", "0.3", 0),
        ("number", "0.30000000000000004", "0.3", 1),
        ("number", "1000000001", "1000000000", 0),
        ("number", "0", "0", 1),
        ("contains", "art", "Modern Art, mostly", 1),
        ("contains", "art", "a party", 0),
        ("contains", "5", "15, 5.5 or -5", 0),
        ("contains", "北京", "首都是北京市", 1),
        ("contains", '["UK", "Britain"]', "in Britain.", 1),
        ("f1", "red car", "Red bus.", 0.5),
        ("f1", "red car", "red red red red red red", 0.25),
        ("f1", "北京大学", "北京", 2 / 3),
        ("f1", '["x", "red car"]', "car, red", 1),
        ("regex", r"^\d{3}$", "123\n", 1),
        ("regex", r"^\d{3}$", "1234", 0),
        ("json", '{"a": 1, "b": "X"}', 'Here:\n```json\n{"b": "x", "a": 1.0}\n```', 1),
        ("json", '{"a": 1}', '{"a": 1, "b": 2}', 0.5),
        ("json", '{"a": 1}', '{"a": true}', 0),
        ("json", '{"a": null}', "{}", 0),
        ("json", '{"a": {"b": 1, "c": 2}, "d": []}', '{"d": []}', 1 / 3),
        ("json", "[1, 2]", "[1, 3]", 0.5),
    ],
)
def test_value(metric, target, output, value):
    assert score(metric, target, output).value == pytest.approx(value)


@pytest.mark.parametrize("target", ["No", "1.10", "12:30"])
def test_targets_match_as_written(target):
    assert score("exact", target, target).value == 1
    assert score("label", target, target, others=["Yes", "1.1"]).answer == target
    assert score("exact", target, "1.1").value == 0


def test_no_answer_is_counted_apart_from_a_wrong_one():
    silent, wrong = score("choice", "C", "Answer: Cannot tell"), score("choice", "C", "Answer: B")
    assert (silent.value, silent.answer) == (0, None)
    assert (wrong.value, wrong.answer, wrong.feedback) == (0, "B", "Expected option C, but got 'B'.")


@pytest.mark.parametrize("metric", METRICS)
def test_an_empty_output_holds_no_answer(metric):
    result = score(metric, {"choice": "A", "json": "{}"}.get(metric, "1"), " ")
    assert (result.value, result.answer) == (0, None)


def test_choice_takes_the_options_text_in_target_and_output():
    question = "Capital?\nA. Lyon\nB. Paris"
    assert score("choice", "Paris", "B", question=question).value == 1
    assert score("choice", "B", "The capital is Paris.", question=question).answer == "B"
    assert score("choice", "E. coli", "B", question="Which?\nA. Yeast\nB. E. coli").value == 1


def test_labels_are_one_across_case_and_spacing():
    assert labels_of(rows_of("Not Spam", "spam ", "not  spam", None)) == ("Not Spam", "spam")
    assert score("label", "Spam", "SPAM!", others=["spam", "ham"]).answer == "Spam"


def test_regex_with_a_pattern():
    assert score("regex", "17", "Order #17 of 20", pattern=r"#(\d+)").value == 1
    assert score("regex", "20", "Order #17 of 20", pattern=r"#(\d+)").answer == "17"
    assert score("regex", None, "Order #17", pattern=r"#\d+").value == 1
    assert score("regex", "17", "17", pattern=r"#(\d+)").answer is None


def test_json_feedback_names_the_wrong_fields():
    result = score("json", '{"a": 1, "b": {"c": 2}, "d": 3}', '{"a": 1, "b": {"c": 5}, "e": 3}')
    assert result.feedback == "b.c should be 2; d is missing; e should not be there."


@pytest.mark.parametrize(
    ("metric", "good", "bad"),
    [
        ("number", "1", "many"),
        ("number", "1", "1,5"),
        ("json", "{}", "{'a': 1}"),
        ("regex", "a", "("),
        ("choice", "A", "Paris"),
        ("label", "a", " "),
        ("exact", "a", None),
    ],
)
def test_a_bad_target_is_refused_up_front(metric, good, bad):
    with pytest.raises(InputError, match=r"^Row 3\b[^\n]*$"):
        labelled_scorer(metric, rows_of(good, bad))


@pytest.mark.parametrize(
    ("metric", "pattern", "message"),
    [
        ("lable", None, "Did you mean 'label'"),
        ("regex", "(", "The pattern"),
        ("exact", "a", "takes no pattern"),
    ],
)
def test_a_bad_setting_is_refused(metric, pattern, message):
    with pytest.raises(InputError, match=message):
        labelled_scorer(metric, rows_of("a"), pattern=pattern)


@pytest.mark.parametrize(
    ("targets", "metric"),
    [
        (["A", "c", "(B)", "A,D"], "choice"),
        (["Y", "N"] * 3, "label"),
        (["spam", "not spam", "Spam"], "label"),
        (["0", "1"] * 5, "label"),
        (["12", "3.5", "$1,000", "work\n#### 7"], "number"),
        (["12", "15"] * 5, "number"),
        (['{"a": 1}', '{"a": 1}'], "json"),
        (["Paris", "New York", "Apollo 11"], "exact"),
        (['["UK", "Britain"]', '["US"]'], "exact"),
        (["Thank you for writing, we will send a new one today.", "Hello"], None),
        ([None, ""], None),
    ],
)
def test_infer_metric(targets, metric):
    assert infer_metric(rows_of(*targets)) == metric
