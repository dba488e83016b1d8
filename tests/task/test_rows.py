"""Rows as people have them: nested, as conversations, with lists of options, and under any names."""

import json
from pathlib import Path

import pytest
import world
from recording import evaluated, refusal, sent, write, write_lines
from server import Server

import burnish
from burnish.api.starter import write_own
from burnish.run.choose import choose_task
from burnish.task.settings import Settings


def columns(names, prompt=None, **settings):
    rows = [dict.fromkeys(names.split(), "x")] if isinstance(names, str) else [names]
    found = choose_task(Settings(prompt=prompt, data=rows, **settings)).columns
    return " ".join(found.inputs), found.target


@pytest.mark.parametrize(
    ("names", "prompt", "expected"),
    [
        ("text output GroundTruth", "{text}", ("text", "GroundTruth")),
        ("label query expected_answer", "{query}", ("query", "expected_answer")),
        ("text category gold_label", "{text}", ("text", "gold_label")),
        ("text category created_at", "{text}", ("text", "category")),
        ("text label author", "{text}", ("text", "label")),
        ("review category", None, ("review", "category")),
        ("input output", None, ("input", "output")),
        ("id input ideal topic", None, ("input", "ideal")),
        ("question verdict", None, ("question", "verdict")),
        ({"inputs": {"ask": "x"}, "outputs": {"town": "x"}}, None, ("inputs.ask", "outputs.town")),
        (
            {"inputs": {"q": "x"}, "outputs": "x", "expectations": {"a": "x"}},
            "{q}",
            ("inputs.q", "expectations.a"),
        ),
        ({"item": {"q": "x", "label": "x"}}, "{{ item.q }}", ("item.q", "item.label")),
        ({"text": "x", "answer": {"town": "x"}}, None, ("text", "answer")),
    ],
)
def test_columns_are_inferred_where_one_reading_is_plain(names, prompt, expected):
    assert columns(names, prompt) == expected


@pytest.mark.parametrize(
    ("names", "prompt", "said"),
    [
        ("text category mood", "{text}", "'category', 'mood' holds the right answers"),
        ("text category language", "{text}", "holds the right answers"),
        ("text order_id author", "{text}", "holds the right answers"),
        ("text output team", "{text}", "holds the right answers"),
        ("text label corrected_label", "{text}", "holds the right answers"),
        ("text gold ground_truth", "{text}", "holds the right answers"),
        ("text output thumbs_up", "{text}", "logged reply"),
        ("question answer user_rating", "{question}", "logged reply"),
        ("instruction input output", None, "is the input"),
        ("input context output", None, "is the input"),
    ],
)
def test_otherwise_the_user_is_asked(names, prompt, said):
    with pytest.raises(burnish.InputError, match=said):
        columns(names, prompt)


def test_a_rated_reply_is_no_reference_for_a_judge():
    assert columns("text output rating", "{text}", requirements="Kind.") == ("text", None)


def test_a_dotted_name_reaches_a_field_wherever_a_column_is_named():
    rows = [
        {"case": {"says": [f"item {n}"], "by": {"id": n // 2}}, "marks": [{"is": ("even", "odd")[n % 2]}]}
        for n in range(40)
    ]
    settings = {"input": "case.says.0", "target": "marks.0.is", "group": "case.by.id", "test_size": 8}
    result = burnish.optimize(
        "Even or odd?", rows, model=world.function(), method="opro", rounds=1, **settings
    )
    tested = [int(pair.input.split()[1]) for pair in result.details.pairs]
    assert len({number // 2 for number in tested}) == len(tested) == 8  # one row of each group
    assert [pair.target for pair in result.details.pairs] == [("even", "odd")[n % 2] for n in tested]


def test_a_nested_number_keeps_its_spelling():
    rows = write("rows.jsonl", '{"in": {"v": 1.10}, "out": {"v": 2.50}}\n')
    result, requests = evaluated("{in.v}", rows, "2.50", target="out.v", metric="exact")
    assert (result.score, requests) == (1, [[("user", "1.10")]])


def test_an_object_that_holds_the_target_is_never_shown():
    rows = [{"text": "Hi", "meta": {"label": "ok"}}]
    assert "right answer" in refusal("{text} {meta}", rows, target="meta.label")

    def pipeline(prompt, row):
        return "ok" if row == {"text": "Hi"} else "leaked"

    assert burnish.evaluate("{text}", rows, model=pipeline, target="meta.label").score == 1


def chat(*turns, role="role", content="content"):
    return [{role: speaker, content: text} for speaker, text in turns]


OPENING = [("system", "Name the {animal}."), ("user", "It purrs.")]


@pytest.mark.parametrize(
    "row",
    [
        {"input": chat(*OPENING), "ideal": "cat"},
        {"dialog": json.dumps(chat(*OPENING)), "label": "cat"},
        {"prompt": chat(*OPENING), "completion": chat(("assistant", "cat"))},
        {"dialog": str(chat(*OPENING)), "label": "cat"},
        {"messages": chat(*OPENING, ("assistant", "dog")), "ground_truth": "cat"},
    ],
)
def test_a_conversation_is_sent_as_messages(row):
    result, requests = evaluated(None, write_lines([row]), "cat")
    assert (result.score, requests) == (1, [OPENING])


@pytest.mark.parametrize(
    "row",
    [
        {"messages": chat(*OPENING, ("assistant", "cat"))},
        {"id": 1, "Messages": chat(OPENING[0], ("USER", "It purrs."), ("Assistant", "cat"), role="Role")},
        {
            "conversations": chat(
                OPENING[0], ("human", "It purrs."), ("gpt", "cat"), role="from", content="value"
            )
        },
        {
            "messages": chat(
                OPENING[0], ("user", [{"type": "text", "text": "It purrs."}]), ("assistant", "cat")
            )
        },
    ],
)
def test_the_last_turn_is_the_target_where_the_conversation_is_named_so(row):
    result, requests = evaluated(None, write_lines([row]), "cat", target=list(row)[-1])
    assert (result.score, requests) == (1, [OPENING])


def test_a_new_system_message_replaces_the_logged_one():
    earlier = [("user", "It barks."), ("assistant", "dog")]
    row = {"shop": "Acme", "log": chat(OPENING[0], *earlier, OPENING[1])}
    assert sent(None, row, system="For {shop}.") == [("system", "For Acme."), *earlier, OPENING[1]]


def test_earlier_turns_may_be_a_column_of_their_own():
    row = {"history": chat(("user", "Hi"), ("assistant", "Hello")), "text": "Bye"}
    assert sent("Say: {text}", row, input="history") == [
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "Say: Bye"),
    ]


def test_a_prompt_that_places_a_transcript_gets_its_text():
    row = {"transcript": chat(("user", "Hi"))}
    assert sent("Sum up {transcript}", row) == [("user", 'Sum up [{"role": "user", "content": "Hi"}]')]


def test_tool_results_in_a_log_are_sent_on():
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "fur"},
        {"role": "user", "content": "What is it?"},
    ]
    got = []

    def model(messages):
        got.append(messages)
        return "cat"

    burnish.evaluate(data=[{"messages": history, "label": "cat"}], model=model)
    assert got == [history]


def test_the_system_message_of_a_fine_tuning_file_is_what_is_improved():
    rows = [
        {"messages": chat(("system", "Even or odd?"), ("user", row["text"]), ("assistant", row["label"]))}
        for row in world.rows(200)
    ]

    def model(text: str):
        assert text.count("Even or odd?") <= 1
        return world.classify(text)

    def optimizer(messages):
        return f"<prompt>Even or odd? {world.MAGIC}</prompt>"

    result = burnish.optimize(
        data=rows, target="messages", model=model, optimizer=optimizer, method="opro", rounds=1
    )
    assert (result.verdict, result.original_prompt) == ("better", "Even or odd?")
    assert result.prompts == {"system": f"Even or odd? {world.MAGIC}"}


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"messages": chat(*OPENING, ("assistant", "dog")), "thumbs": "down"}, "pass --target messages"),
        ({"messages": chat(("user", [{"type": "image_url"}]), ("assistant", "cat"))}, "'image_url'"),
        ({"messages": chat(("narrator", "Hi"), ("user", "Hi")), "label": "x"}, "'narrator'"),
        ({"messages": chat(*OPENING, ("assistant", "dog"))}, "pass --target messages"),
        ({"messages": chat(*OPENING, ("system", "Be brief.")), "label": "x"}, "system message follows"),
        ({"photo": "pets/cat 1.JPG", "label": "cat"}, "no image file"),
        ({"phrase": "Hi", "__expected": "icontains:ciao"}, "promptfoo"),
        ({"phrase": "Hi", "expected": "starts-with: Ciao"}, "promptfoo"),
        ({"vars": {"phrase": "Hi"}, "assert": [{"type": "contains", "value": "ciao"}]}, "promptfoo"),
    ],
)
def test_rows_that_would_be_misread_are_refused(row, said):
    assert said in refusal(None, [row])


def test_the_last_turn_can_be_named_as_the_target():
    row = {"messages": chat(*OPENING, ("assistant", "cat")), "thumbs": "up"}
    assert evaluated(None, [row], "cat", target="messages")[0].score == 1


TREES = ["oak", "elm", "fir"]
LETTERED = "A. oak\nB. elm\nC. fir"


@pytest.mark.parametrize(
    ("options", "targets", "shown"),
    [
        (TREES, [0, 2], LETTERED),
        (TREES, ["1", "3"], LETTERED),
        (TREES, ["0.0", "2.0"], LETTERED),
        (TREES, ["A", "c"], LETTERED),
        (TREES, ["oak", "fir"], LETTERED),
        (str(TREES), [0, 2], LETTERED),
        (["a) oak", "b) elm", "c) fir"], ["A", "C"], "a) oak\nb) elm\nc) fir"),
        ({"B": "elm", "A": "oak", "C": "fir"}, ["A", "C"], LETTERED),
        ({"text": TREES, "label": ["A", "B", "C"]}, ["A", "C"], LETTERED),
    ],
)
@pytest.mark.parametrize("replies", [("A", "C"), ("The answer is oak.", "It is the fir.")])
def test_options_in_a_list_are_lettered(options, targets, shown, replies):
    rows = [{"question": f"Q{n}", "choices": options, "answer": target} for n, target in enumerate(targets)]
    result, requests = evaluated(
        "{question}\n{choices}\nGive the letter.", rows, lambda text: replies["Q1" in text]
    )
    assert (result.metric, result.score) == ("choice", 1)
    assert [("user", f"Q0\n{shown}\nGive the letter.")] in requests


def test_a_template_with_logic_lists_the_options_itself():
    rows = [{"options": TREES, "answer": target} for target in (0, 0)]
    by_letter = "{% for o in options %}{{ 'ABC'[loop.index0] }}) {{ o }} {% endfor %}"
    result, requests = evaluated(by_letter, rows, "A")
    assert (result.score, requests[0]) == (1, [("user", "A) oak B) elm C) fir ")])
    assert evaluated("{{ options | join }} Give its index.", rows, "0")[0].score == 1


@pytest.mark.parametrize(
    ("options", "said"), [(TREES, "from 0 or from 1"), (["2", "1", "0"], "place or its text")]
)
def test_an_index_that_could_mean_two_options_is_refused(options, said):
    assert said in refusal(None, [{"question": "Q", "choices": options, "answer": n} for n in (1, 2)])


@pytest.mark.parametrize("opening", [OPENING, OPENING[1:]])
def test_init_writes_a_task_that_reads_a_fine_tuning_file_as_it_did(opening):
    write_own(
        Path(), {"data": write_lines([{"dialog": chat(*opening, ("assistant", "cat"))}]), "target": "dialog"}
    )
    result, [request] = evaluated(None, None, "cat", task="task.yaml")
    assert (result.score, request[0][0], request[1:]) == (1, "system", OPENING[1:])


def test_a_reply_that_only_calls_a_tool_is_scored_as_its_call():
    call = {"id": "1", "type": "function", "function": {"name": "dim", "arguments": '{"level": 30}'}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    with Server(lambda body: {"choices": [{"message": message, "finish_reason": "tool_calls"}]}) as server:
        rows = [{"text": "Dim to 30.", "expected": [{"dim": {"level": [30]}}]}]
        assert burnish.evaluate(data=rows, model=server.model).score == 1
    assert len(server.requests) == 1


def test_an_index_that_is_no_options_place_is_refused():
    rows = [{"question": "Q", "choices": TREES, "answer": answer} for answer in (0, 2, "n/a")]
    assert "'n/a' is none" in refusal(None, rows)
