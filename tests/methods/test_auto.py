import itertools
import json
import re

import pytest
import world
from server import Server, completion

import burnish
from burnish.core.events import Estimate


def number(prompt):
    return int(re.findall(r"item (\d+)", prompt)[-1])


def parity(prompt, right=True):
    return ("even", "odd")[(number(prompt) + (not right)) % 2]


def idle(prompt):
    return ""


def recording(replies):
    """An optimizer that gives these replies in turn, and keeps what it was asked."""
    turns = itertools.chain(replies, itertools.repeat(replies[-1]))

    def optimizer(prompt):
        optimizer.requests.append(prompt)
        return next(turns)

    optimizer.requests = []
    return optimizer


def origins(result):
    return [each.origin for each in result.details.candidates]


def test_the_optimizer_reads_the_search_rows_by_label_and_no_test_row():
    optimizer = recording([f"<add>{world.MAGIC}</add>"])
    result = burnish.optimize(world.SEED, world.rows(200), model=world.classify, optimizer=optimizer)
    even, odd = optimizer.requests[0].split(
        'The answer is "odd"' if '"odd"' in optimizer.requests[0] else "The answer is odd"
    )
    read = [{int(n) for n in re.findall(r"item (\d+)", half)} for half in (even, odd)]
    assert [{n % 2 for n in each} for each in read] == [{0}, {1}]
    assert len(read[0] | read[1]) > 80
    held_out = {pair.row - 1 for pair in result.details.pairs}
    assert not held_out & {int(n) for n in re.findall(r"item (\d+)", " ".join(optimizer.requests))}
    assert result.verdict == "better"


def test_a_long_prompt_is_edited_without_being_typed_out():
    policy = "\n".join(f"Clause {n} concerns what happens in month {n} of a contract." for n in range(200))
    ending = '\n\nFor example: {"parity": "even"}\n\n<ticket>\n{text}\n</ticket>'
    optimizer = recording([f"<old>Guess\nwildly.</old><new>{world.MAGIC}</new><add>Take your time.</add>"])
    job = {"model": world.classify, "optimizer": optimizer, "no_examples": True}
    result = burnish.optimize(f"Say even or odd. Guess wildly.\n{policy}{ending}", world.rows(200), **job)
    assert result.prompt == f"Say even or odd. {world.MAGIC}\n{policy}{ending}".replace(
        "<ticket>", "Take your time.\n\n<ticket>"
    )


def test_edits_add_up_and_one_that_fails_is_remembered():
    def target(prompt):
        misled = any(number(prompt) % n == 0 and f"by {n}." not in prompt for n in (3, 5))
        return parity(prompt, not misled)

    lines = ["Be calm.", "Hum a tune.", "Mind those divisible by 3.", "Mind those divisible by 5."]
    optimizer = recording([f"<add>{line}</add>" for line in lines])
    job = {"model": target, "optimizer": optimizer, "no_examples": True, "candidates": 1}
    result = burnish.optimize(world.SEED, world.rows(300), **job)
    assert result.test.optimized == 1
    assert "Hum" not in result.prompt
    assert "did not help:\nHum a tune." in optimizer.requests[2]


def test_a_line_that_copies_a_row_is_left_out_and_the_rest_is_kept():
    rows = [
        row | {"text": f"my parcel number {n} went missing, {row['text']}"}
        for n, row in enumerate(world.rows())
    ]

    def optimizer(prompt):
        copied = re.search(r"my parcel .*", prompt)[0]
        return f"<add>{world.MAGIC}\nTake care with {copied}</add>"

    result = burnish.optimize(world.SEED, rows, model=world.classify, optimizer=optimizer, no_examples=True)
    assert result.prompt == f"{world.MAGIC}\n\n{world.SEED}"


def test_an_optimizer_that_cannot_write_edits_gets_a_small_question_for_each_label():
    def optimizer(prompt):
        if found := re.search(r"have the label\W+(\w+)", prompt):
            return f"Numbers that are {found[1]} in their last digit."
        return "Sure! Here is my analysis."

    def target(prompt):
        return parity(prompt, "last digit" in prompt or number(prompt) % 2 == 0)

    result = burnish.optimize(world.SEED, world.rows(), model=target, optimizer=optimizer)
    assert result.prompt.splitlines()[:2] == [
        "- even: Numbers that are even in their last digit.",
        "- odd: Numbers that are odd in their last digit.",
    ]


def test_a_prompt_that_seldom_errs_is_mended_from_its_errors():
    """Twelve random rows would mostly hold no error, to show the optimizer or to tell candidates apart."""

    def target(prompt):
        return parity(prompt, number(prompt) % 11 or "elevens" in prompt)

    def optimizer(prompt):
        shown = [int(each) for each in re.findall(r"Input: item (\d+)", prompt)]
        return "<add>Mind the elevens.</add>" * (len(shown) >= 8 and not any(each % 11 for each in shown))

    result = burnish.optimize(world.SEED, world.rows(400), model=target, optimizer=optimizer)
    assert (result.verdict, result.test.optimized) == ("better", 1.0)


def test_the_optimizer_is_told_which_keys_are_missed():
    rows = [{"text": f"item {n}", "answer": json.dumps({"n": n, "unit": "kg"})} for n in range(100)]

    def target(prompt):
        return json.dumps({"n": number(prompt), "unit": "kg" if "Abbreviate" in prompt else "kilos"})

    def optimizer(prompt):
        return "<add>Abbreviate units.</add>" * bool(re.search(r"unit\W* was wrong on", prompt))

    result = burnish.optimize("Give JSON with n and unit.\n\n{text}", rows, model=target, optimizer=optimizer)
    assert result.prompt == "Give JSON with n and unit.\n\nAbbreviate units.\n\n{text}"


def needs_examples(messages):
    said = " ".join(message["content"] for message in messages)
    return parity(said) if said.count("item") > 1 else "even"


def test_no_candidate_is_scored_on_its_own_examples():
    asked = []

    def target(messages):
        asked.append(re.findall(r"item \d+", messages[-1]["content"]))
        return needs_examples(messages) if number(messages[-1]["content"]) % 5 else "even"

    result = burnish.optimize(world.SEED, world.rows(200), model=target, optimizer=idle)
    assert result.verdict == "better"
    assert "more examples" in origins(result)
    assert all(items[-1] not in items[:-1] for items in asked)


def test_examples_that_do_not_pay_are_not_kept():
    optimizer = recording([f"<add>{world.MAGIC}</add>"])
    job = {"model": lambda prompt: parity(prompt, world.MAGIC in prompt or number(prompt) % 2 == 0)}
    result = burnish.optimize(world.SEED, world.rows(300), optimizer=optimizer, rounds=1, **job)
    assert "reading, with examples" in origins(result)
    assert result.prompt == f"{world.MAGIC}\n\n{world.SEED}"


def test_examples_never_use_up_a_rare_label():
    rows = [{"text": f"item {n}", "label": "rare" if n < 4 else ("even", "odd")[n % 2]} for n in range(100)]
    result = burnish.optimize(
        "Even, odd or rare? {text}", rows, model=needs_examples, optimizer=idle, test_size=0
    )
    shown = {n for each in result.details.candidates for n in re.findall(r"item ([0-3])\n", each.prompt)}
    assert len(shown) == 2


def test_examples_are_turns_only_when_allowed():
    def target(messages):
        return needs_examples(messages) if len(messages) > 1 else "even"

    allowed, usual = (
        burnish.optimize(world.SEED, world.rows(), model=target, optimizer=idle, allow_turns=on)
        for on in (True, False)
    )
    assert [message["role"] for message in allowed.messages][:3] == ["user", "assistant", "user"]
    assert usual.verdict == "no_gain"


def test_a_model_that_reasons_is_shown_its_own_working_and_never_a_bare_answer():
    rows = [{"text": f"item {n}", "answer": str(2 * n)} for n in range(100)]

    def target(prompt):
        return f"{'First I think it over. ' * 6}Answer: {2 * number(prompt) + (number(prompt) % 3 == 0)}"

    result = burnish.optimize("Double it.\n\n{text}", rows, model=target, optimizer=idle, metric="number")
    replies = [reply for each in result.details.candidates for reply in re.findall("Reply: .*", each.prompt)]
    assert replies
    assert all("First I think" in reply for reply in replies)


def test_a_row_with_braces_never_becomes_a_placeholder():
    rows = [row | {"text": f"{{label}} {row['text']}"} for row in world.rows()]
    result = burnish.optimize(world.SEED, rows, model=needs_examples, optimizer=idle)
    assert not any("{label}" in each.prompt for each in result.details.candidates)


def test_a_model_that_loses_sight_of_the_question_gets_it_after_the_input():
    def target(prompt):
        return parity(prompt) if prompt.endswith("odd?") else "What a nice document."

    prompt = "Even or odd?\n\n<doc>\n{text}\n</doc>"
    result = burnish.optimize(prompt, world.rows(), model=target, optimizer=idle)
    assert result.prompt == "<doc>\n{text}\n</doc>\n\nEven or odd?"


def test_the_search_stops_where_there_is_no_headroom():
    result = burnish.optimize(
        world.SEED, world.rows(200), model=lambda prompt: parity(prompt), optimizer=idle
    )
    assert (result.verdict, result.usage.calls) == ("no_gain", 120 + 80)
    assert any("stops early" in notice for notice in result.details.notices)


@pytest.mark.parametrize("tokens", [4_000, 12_000])
def test_a_small_budget_still_buys_the_reading(tokens):
    job = {"model": world.classify, "optimizer": recording([f"<add>{world.MAGIC}</add>"]), "test_size": 0}
    result = burnish.optimize(world.SEED, world.rows(400), budget_tokens=tokens, **job)
    assert world.MAGIC in result.candidate
    assert result.usage.tokens <= tokens


def test_the_prompt_grows_no_more_than_the_budget_can_test():
    rows = [row | {"text": f"{'lorem ' * 20}{row['text']}"} for row in world.rows(250)]
    result = burnish.optimize(world.SEED, rows, model=needs_examples, optimizer=idle, budget_tokens=40_000)
    assert (result.verdict, result.test.rows) == ("better", 100)


def test_the_estimate_allows_for_the_examples():
    rows = [row | {"text": f"{'lorem ' * 20}{row['text']}"} for row in world.rows(250)]
    job = {"model": needs_examples, "optimizer": idle, "budget_calls": 300}
    events = []
    spent = burnish.optimize(world.SEED, rows, **job, on_event=events.append).usage.tokens
    assert spent < burnish.estimate(world.SEED, rows, **job).usage.tokens < 3 * spent
    assert [each for each in events if isinstance(each, Estimate)][-1].usage.tokens < 2 * spent


def test_a_judged_task_is_edited_for_the_judges_reasons():
    optimizer = recording([f"<add>{world.MAGIC}</add>"])
    job = {"model": world.function(), "optimizer": optimizer, "prefer": "none", "rounds": 1}
    result = burnish.optimize("Answer this.\n\n{question}", world.questions(40), **job)
    assert (result.verdict, world.MAGIC in result.prompt) == ("better", True)
    assert "Feedback: Fine." in optimizer.requests[0]


@pytest.mark.parametrize(
    ("syntax", "prompt"),
    [
        ("jinja", "Even or odd?\n\n{% if text %}\n{{ text }}\n{% endif %}"),
        ("format", "Even or odd?\n\n{text}"),
    ],
)
def test_an_edit_may_hold_braces_whatever_the_prompts_syntax(syntax, prompt):
    addition = f'{world.MAGIC} Never write {{"parity": 1}}.'
    seen = []

    def target(prompt):
        seen.append(prompt)
        return world.classify(prompt)

    job = {"model": target, "optimizer": recording([f"<add>{addition}</add>"]), "template": syntax}
    assert burnish.optimize(prompt, world.rows(200), **job).verdict == "better"
    assert any(addition in each for each in seen)


def test_edits_from_a_reply_that_was_cut_off_are_not_used():
    def handler(body):
        reply = completion(body, ["<add>Half of it.</add><add>The re"])
        reply["choices"][0]["finish_reason"] = "length"
        return reply

    with Server(handler) as server:
        job = {"model": world.classify, "optimizer": {"model": server.model, "max_tokens": 16}, "rounds": 1}
        result = burnish.optimize(world.SEED, world.rows(), **job)
    assert "cut off" in result.details.candidates[1].fate
    assert "reading" not in origins(result)


def test_a_search_on_noisy_replies_ends_though_the_budget_is_vast():
    job = {"model": lambda prompt: parity(prompt, world.chance(prompt) < 0.5), "optimizer": world.function()}
    result = burnish.optimize(world.SEED, world.rows(300), budget_calls=1_000_000, **job)
    assert len(result.details.rounds) <= 9


@pytest.mark.parametrize("can_edit", [True, False])
def test_peoples_comments_are_the_first_evidence(can_edit):
    """An optimizer that cannot write edits is asked for a sentence on each of a few comments."""
    optimizer = recording([f"<add>{world.MAGIC}</add>"] if can_edit else ["", world.MAGIC])
    log = [
        row | {"reply": "Plain answer.", "comment": f"Check fact {n}.", "thumbs": ("up", "down")[n % 2]}
        for n, row in enumerate(world.questions(40))
    ]
    model = world.function()
    result = burnish.optimize(
        "{question}",
        log,
        feedback="comment",
        rating="thumbs",
        model=model,
        optimizer=optimizer,
        prefer="none",
    )
    read = {int(n) for n in re.findall(r"The comment: Check fact (\d+)", optimizer.requests[0])}
    assert len(read) == 24
    assert not read & {pair.row - 1 for pair in result.details.pairs}
    assert result.verdict == "better"
    assert "people's comments" in origins(result)
