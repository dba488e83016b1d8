"""Logs as rows: the reply that was given, and people's marks and comments."""

import json

import pytest
from recording import evaluated, refusal, write

import burnish
from burnish.run.choose import choose_task
from burnish.task.settings import Settings

CALL = {"id": "1", "type": "function", "function": {"name": "look", "arguments": '{"at": "fur"}'}}
ASKED = {"role": "user", "content": "What is it?"}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}
FOUND = {"role": "tool", "tool_call_id": "1", "content": "stripes"}
SAID = {"role": "assistant", "content": "A dog."}


def task_of(data, prompt=None, **settings):
    return choose_task(Settings(prompt=prompt, data=data, **settings))


def ratings(marks, **settings):
    data = [{"text": f"item {n}", "output": "x", "mark": mark} for n, mark in enumerate(marks)]
    return [row.rating for row in task_of(data, "{text}", rating="mark", **settings).rows]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (["👍🏽", "👎", "", "N/A"], [1, 0, None, None]),
        (["thumbs_up", "Thumbs Down", "THUMBSUP", "neutral"], [1, 0, 1, 0.5]),
        (["Yes", "no", True, False, None], [1, 0, 1, 0, None]),
        (["helpful", "Not helpful"], [1, 0]),
        ([0, 1, 0.25], [0, 1, 0.25]),
        ([-1, "+1", 0], [0, 1, 0.5]),
        ([1, 5, 3, "4,5"], [0, 1, 0.5, 0.875]),
        (["1 star", "5 stars"], [0, 1]),
        (["★★☆☆☆", "★★★☆☆"], [0.25, 0.5]),
        (["2/5", "3 out of 5"], [0.25, 0.5]),
        ([1, 10], [0, 1]),
        (["１", "5.0E+00", "[3]"], [0, 1, 0.5]),
        ([0, 9], [0, 0.9]),
        (["5%", "40 %"], [0.05, 0.4]),
        ([20, 95], [0.2, 0.95]),
    ],
)
def test_marks_become_numbers_from_0_to_1(marks, expected):
    assert ratings(marks) == expected


@pytest.mark.parametrize("marks", [[1, 1], [1, 2], [1, 4], [0, 5], [1, 7], [3, 20], [-2, 2], [5, 500]])
def test_a_scale_that_is_not_plain_is_asked_for(marks):
    with pytest.raises(burnish.InputError, match=r"several scales.*--rating-scale"):
        ratings(marks)


@pytest.mark.parametrize(
    ("scale", "expected"), [("1-5", [0, 0.5]), ("-1 to 3", [0.5, 1]), ("3-1", [1, 0]), ("0..4", [0.25, 0.75])]
)
def test_the_scale_can_be_given(scale, expected):
    assert ratings([1, 3], rating_scale=scale) == expected


@pytest.mark.parametrize(
    ("marks", "scale", "said"),
    [
        (["up", "too long"], None, "row 2: 'too long' is not a rating"),
        ([0, 5], "1-5", "row 1: the rating '0' is not on the scale of 1 to 5"),
        (["4/5", "4/10"], None, "mixes marks out of 5 and 10"),
        ([1, 5], "five", "like 1-5"),
    ],
)
def test_marks_that_cannot_be_read_are_refused(marks, scale, said):
    with pytest.raises(burnish.InputError, match=said):
        ratings(marks, rating_scale=scale)


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        ({"question": "What is it?", "answer": "A dog.", "created_at": "May"}, None),
        ({"ask": "What is it?", "Model Output": "A dog.", "response_time": 2}, "{ask}"),
        ({"ask": "What is it?", "guess": "A dog.", "user_id": 7}, "{ask}"),
        ({"inputs": {"ask": "What is it?"}, "outputs": {"text": "A dog."}}, None),
        ({"messages": [ASKED, SAID]}, None),
        ({"input": [ASKED], "output": SAID}, None),
    ],
)
def test_a_logged_reply_is_found_and_is_no_target(row, prompt):
    [read] = task_of(
        [row | {"note": " It is a cat. ", "ok": "no"}], prompt, feedback="note", rating="ok"
    ).rows
    assert (read.input, read.target) == ("What is it?", None)
    assert (read.logged_reply, read.comment, read.rating) == ("A dog.", "It is a cat.", 0)


def test_the_reply_is_asked_for_where_it_is_not_plain():
    rows = [{"text": "Hi", "draft": "a", "sent": "b", "note": "Rude."}]
    assert "--reply" in refusal("{text}", rows, feedback="note")
    assert task_of(rows, "{text}", feedback="note", reply="sent").rows[0].logged_reply == "b"


def test_a_log_may_have_right_answers_too():
    rows = [{"text": "Hi", "output": "dog", "expected": "cat", "note": "Wrong."}]
    [row] = task_of(rows, "{text}", feedback="note").rows
    assert (row.logged_reply, row.target) == ("dog", "cat")


@pytest.mark.parametrize(
    ("row", "target"),
    [({"text": "Hi", "output": "A dog."}, "output"), ({"messages": [ASKED, SAID]}, "messages")],
)
def test_a_reply_that_was_rated_badly_cannot_be_the_target(row, target):
    assert task_of([row | {"ok": "yes"}], rating="ok", target=target).rows[0].target == "A dog."
    assert "row 1: the reply is rated 'no'" in refusal(None, [row | {"ok": "no"}], rating="ok", target=target)


@pytest.mark.parametrize(
    ("prompt", "settings"),
    [
        ("{text} {note}", {}),
        ("{text} {output}", {"reply": "output"}),
        (None, {"input": "note"}),
        ("{text} {model_written}", {}),
    ],
)
def test_what_was_added_afterwards_cannot_be_an_input(prompt, settings):
    rows = [{"text": "Hi", "output": "a", "note": "Rude.", "model_written": True}]
    assert "must not be shown" in refusal(prompt, rows, feedback="note", **settings)


def test_neither_the_model_nor_a_program_gets_the_log():
    data = write(
        "log.csv",
        'text,output,note,meta,label,model_written\nHi,dog,Rude.,"{""shop"": 1.10, ""stars"": 5}",ok,true\n',
    )
    settings = {"feedback": "note", "rating": "meta.stars"}
    assert evaluated("{text} {meta}", data, **settings)[1] == [[("user", 'Hi {"shop": 1.10}')]]
    got = []

    def pipeline(prompt, row):
        got.append(row)
        return "ok"

    burnish.evaluate("{text}", data, model=pipeline, **settings)
    assert got == [{"text": "Hi", "meta": '{"shop": 1.10}'}]


def test_rows_that_a_model_wrote_are_known():
    task = task_of([{"ask": "a", "model_written": True}, {"ask": "b"}], requirements="Kind.")
    assert [(row.input, row.model_written) for row in task.rows] == [("a", True), ("b", False)]


def test_a_conversation_may_end_in_a_tool_result():
    got = []

    def model(messages):
        got.append(messages)
        return "A dog."

    rows = [{"messages": [ASKED, CALLED, FOUND], "label": "A dog."}]
    assert burnish.evaluate(data=rows, model=model).score == 1
    rows = [{"messages": [ASKED, CALLED, FOUND, SAID]}]
    assert burnish.evaluate(data=rows, model=model, target="messages", cache=False).score == 1
    assert got == [[ASKED, CALLED, FOUND]] * 2


def test_a_last_turn_may_be_a_tool_call():
    [row] = task_of([{"messages": [ASKED, CALLED]}], target="messages").rows
    assert json.loads(row.target) == [{"type": "function", "function": CALL["function"]}]
    assert (row.logged_reply, row.tool_turns) == (row.target, ())


def test_a_log_of_requests_and_responses_is_read_by_dotted_names():
    response = {"choices": [{"message": SAID | {"refusal": None, "annotations": []}}]}
    rows = [{"request": {"model": "m", "messages": [ASKED]}, "response": response}]
    [row] = task_of(rows, input="request.messages", reply="response.choices.0.message").rows
    assert (row.input, row.logged_reply, row.target) == ("What is it?", "A dog.", None)
