import asyncio
import itertools
import re

import pytest
import world

import burnish
from burnish.methods.auto.layout import Composer, Form, Layout, Recipe
from burnish.methods.auto.listing import relist
from burnish.run.choose import make_plan as prepare
from burnish.scoring.metrics.selection import choose_metric
from burnish.task.chat import messages_of
from burnish.task.settings import Settings

WORD = Form("Answer with one word.")
TAGS = Form("Use tags.", "<answer>{}</answer>")


def composed(prompt, layout=None, examples=0, as_turns=False, **settings):
    job = prepare(Settings(prompt=prompt, data=world.rows(20), **settings), "eval", lambda event: None)
    recipe = Recipe(job.task.prompts, layout or Layout(), tuple(job.task.rows[:examples]), as_turns)
    return Composer(job.task, choose_metric(job.whole, job.task.rows), 16).compose(recipe)


@pytest.mark.parametrize("prompt", ["Is it even or odd?\n\n{text}", "Is it even or odd? {text}"])
def test_the_question_can_follow_the_input(prompt):
    layout = Layout(question_last=True, named=True, form=WORD, cue=True)
    assert (
        composed(prompt, layout)["user"]
        == "Text: {text}\n\nIs it even or odd?\nAnswer with one word.\nLabel:"
    )


def test_a_layout_that_is_applied_twice_changes_nothing_more():
    layout = Layout(question_last=True, named=True, form=WORD, cue=True)
    once = composed("Is it even or odd?\n\n{text}", layout)["user"]
    assert composed(once, layout)["user"] == once


def test_a_placeholder_inside_a_sentence_stays_there():
    assert (
        "Say if {text} is even."
        in composed("Say if {text} is even.", Layout(question_last=True, named=True, quoted=True, cue=True))[
            "user"
        ]
    )


def test_examples_follow_the_prompts_own_format():
    assert composed("Even or odd?\nN: {text}\nA:", examples=2)["user"] == (
        "Even or odd?\n\nN: item 0\nA: even\n\nN: item 1\nA: odd\n\nN: {text}\nA:"
    )


def test_examples_answer_in_the_form_that_is_asked_for():
    prompt = composed("Even or odd?\nN: {text}\nA:", Layout(form=TAGS), examples=1)
    assert prompt["user"] == "Even or odd?\nUse tags.\n\nN: item 0\n<answer>even</answer>\n\nN: {text}"
    prompt = composed("Even or odd?\n\n{text}", Layout(form=TAGS), examples=1, as_turns=True)
    said = [message.content for message in messages_of(prompt)]
    assert said == ["Even or odd?\nUse tags.\n\nitem 0", "<answer>even</answer>", "{text}"]


@pytest.mark.parametrize("prompt", ["Answer this.", "请回答这个问题。"])
@pytest.mark.parametrize(
    ("metric", "targets"),
    [
        ("label", ["a => b", "{}"]),
        ("choice", ["A", "(B)"]),
        ("number", ["1.5", "-2"]),
        ("exact", ["up", "U.S."]),
    ],
)
def test_the_metric_reads_an_example_in_every_form(prompt, metric, targets):
    data = [{"text": f"item {n}", "answer": targets[n % 2]} for n in range(8)]
    job = prepare(Settings(prompt=prompt, data=data, metric=metric), "eval", lambda event: None)
    forms = Composer(job.task, choose_metric(job.whole, job.task.rows), 256).forms
    assert any(form.is_field for form in forms)
    for form, row in itertools.product(forms, job.task.rows[:2]):
        assert asyncio.run(choose_metric(job.whole, job.task.rows).score(row, form.answer(row))).value == 1, (
            form
        )


def test_a_layout_keeps_the_users_order_of_the_labels():
    layout = Layout(named=True, form=Form("Is it even or odd?"))
    assert composed("Say odd or even.\n\n{text}", layout)["user"] == (
        "Say odd or even.\n\nText: {text}\n\nIs it odd or even?"
    )


def test_only_the_system_prompt_changes_when_there_is_one():
    prompt = composed(
        "N: {text}",
        Layout(question_last=True, named=True, form=WORD, cue=True),
        examples=1,
        system="Even or odd?",
    )
    assert prompt["user"] == "N: {text}"
    assert prompt["system"] == "Even or odd?\nAnswer with one word.\n\nExamples:\n\nText: item 0\nLabel: even"


def needs_examples(messages):
    numbers = re.findall(r"item (\d+)", " ".join(message["content"] for message in messages))
    return ("even", "odd")[int(numbers[-1]) % 2] if len(numbers) > 1 else "even"


def idle(prompt):
    return "<prompt>Even or odd? {text}</prompt>"


def test_no_candidate_is_scored_on_its_own_examples():
    asked = []

    def target(messages):
        asked.append(re.findall(r"item \d+", messages[-1]["content"]))
        return needs_examples(messages)

    result = burnish.optimize(world.SEED, world.rows(), model=target, optimizer=idle)
    assert result.verdict == "better"
    assert [message["role"] for message in result.messages] == ["user"]
    assert all(items[-1] not in items[:-1] for items in asked)


def test_examples_are_turns_only_when_allowed():
    def target(messages):
        return needs_examples(messages) if len(messages) > 1 else "even"

    allowed, usual = (
        burnish.optimize(world.SEED, world.rows(), model=target, optimizer=idle, allow_turns=on)
        for on in (True, False)
    )
    assert [message["role"] for message in allowed.messages][:3] == ["user", "assistant", "user"]
    assert usual.verdict == "no_gain"


def test_a_row_with_braces_never_becomes_a_placeholder():
    rows = [row | {"text": f"{{label}} {row['text']}"} for row in world.rows()]
    result = burnish.optimize(world.SEED, rows, model=needs_examples, optimizer=idle)
    assert not any("{label}" in each.prompt for each in result.details.candidates)


def test_the_search_stops_where_there_is_no_headroom():
    def perfect(prompt):
        return ("even", "odd")[int(prompt.split()[-1]) % 2]

    result = burnish.optimize(world.SEED, world.rows(200), model=perfect, optimizer=idle)
    assert (result.verdict, result.usage.calls) == ("no_gain", 120 + 80)
    assert any("stops early" in notice for notice in result.details.notices)


@pytest.mark.parametrize(
    ("text", "bullet", "expected"),
    [
        ("Is it Red, green or blue?", "", "Is it blue, Red or green?"),
        ("Pick red/green/blue. Be brief.", "{}. ", "Pick:\n1. blue\n2. red\n3. green\nBe brief."),
        ("Say red, green or blue, and why.", "- ", "Say blue, red or green, and why."),
        ("Pick:\n- red\n- green\n- blue", "{}. ", "Pick:\n- blue\n- red\n- green"),
        ("red: hot\ngreen: mild\nblue: cold", "- ", "red: hot\ngreen: mild\nblue: cold"),
        ("red:\ngreen or blue, if {red} is bored", "", "red:\ngreen or blue, if {red} is bored"),
    ],
)
def test_only_a_plain_list_of_the_labels_is_relisted(text, bullet, expected):
    assert relist([text], ["blue", "red", "green"], bullet) == [expected]


def test_turns_give_the_instruction_once():
    prompt = composed("Even or odd?\n\n{text}", examples=2, as_turns=True)
    said = [message.content for message in messages_of(prompt)]
    assert said == ["Even or odd?\n\nitem 0", "even", "item 1", "odd", "{text}"]


def test_turns_keep_a_variable_in_the_template():
    prompt = composed("Is it {kinds}?\n\n{text}", examples=2, as_turns=True, var={"kinds": "even or odd"})
    assert prompt["user"] == "Is it {kinds}?\n\n{text}"


def test_a_prompt_that_seldom_errs_is_mended_from_its_errors():
    """Twelve random rows would mostly hold no error, to show the optimizer or to tell candidates apart."""

    def target(prompt):
        number = int(re.findall(r"item (\d+)", prompt)[-1])
        return ("even", "odd")[(number + (number % 11 == 0 and "elevens" not in prompt)) % 2]

    draws = itertools.count()

    def optimizer(prompt):
        shown = [int(number) for number in re.findall(r"Input: item (\d+)", prompt)]
        finds = next(draws) == 9 and len(shown) == 4 and not any(number % 11 for number in shown)
        return f"<prompt>{'Mind the elevens.' if finds else world.chance(next(notes))} {world.SEED}</prompt>"

    notes = itertools.count()
    result = burnish.optimize(world.SEED, world.rows(400), model=target, optimizer=optimizer, concurrency=1)
    assert (result.verdict, result.test.optimized) == ("better", 1.0)
    assert any("of the leader's errors" in each.fate for each in result.details.candidates)


def test_prompts_that_give_one_answer_to_everything_leave_at_the_first_batch():
    result = burnish.optimize(world.SEED, world.rows(), model=lambda prompt: "even", optimizer=idle, rounds=1)
    rows = sorted(each.rows for each in result.details.candidates if each.round and each.rows)
    assert len(rows) > 10
    assert set(rows[:-1]) == {6}


@pytest.mark.parametrize("seed", range(3))
def test_of_prompts_that_score_alike_one_that_uses_both_labels_wins(seed):
    """Every prompt gets half of the rows right."""

    def target(prompt):
        number = int(re.findall(r"item (\d+)", prompt)[-1])
        return ("even", "odd")[(number + (number % 4 > 1)) % 2] if "Mixed" in prompt else "even"

    def optimizer(prompt):
        return f"<prompt>Mixed, and somewhat longer than the original. {world.SEED}</prompt>"

    settings = {"model": target, "optimizer": optimizer, "test_size": 0, "rounds": 1, "seed": seed}
    assert "Mixed" in burnish.optimize(world.SEED, world.rows(8), **settings).candidate


def test_the_last_of_a_budget_checks_the_leader_and_tries_nothing_new():
    settings = {"model": world.classify, "optimizer": idle, "budget_calls": 300}
    result = burnish.optimize(world.SEED, world.rows(400), **settings)
    last = result.details.rounds[-1].number
    assert last > 1
    assert not any(each.round == last for each in result.details.candidates)
    assert not any("found nothing" in notice for notice in result.details.notices)
