import json
from pathlib import Path

import pytest
import world
from server import Server, prompt_of

import burnish
from burnish.core.events import Stage


def test_evaluate_scores_every_row():
    result = burnish.evaluate(
        world.SEED, world.rows(50), model=lambda prompt: "I pass" if prompt.endswith("0") else "even"
    )
    assert (result.rows, result.score, result.no_answer, result.usage.calls) == (50, 0.4, 5, 50)
    assert result.interval[0] < 0.4 < result.interval[1]


def test_evaluate_under_a_budget_scores_a_fair_sample():
    rows = sorted(world.rows(200), key=lambda row: row["label"])
    result = burnish.evaluate(world.SEED, rows, model=lambda prompt: "even", budget_calls=40)
    assert (result.rows, result.score) == (40, 0.5)


@pytest.mark.parametrize(("swap", "verdict"), [(False, "better"), (True, "no_gain")])
def test_compare_is_paired_and_has_a_direction(swap, verdict):
    prompts = [world.SEED, f"{world.MAGIC} {world.SEED}"]
    result = burnish.compare(*(prompts[::-1] if swap else prompts), world.rows(), model=world.function())
    assert (result.verdict, result.test.rows) == (verdict, 100)
    assert (result.test.interval[1] < 0) == swap


def test_compare_counts_a_repeated_input_once():
    result = burnish.compare(
        world.SEED, f"{world.MAGIC} {{text}}", world.rows(4) * 50, model=world.function()
    )
    assert result.test.rows == 4
    assert result.verdict != "better"


def test_compare_refuses_a_second_prompt_that_leaks_the_answer():
    with pytest.raises(burnish.InputError, match="right answer"):
        burnish.compare(world.SEED, "{label} {text}", world.rows(), model=world.function())


def test_a_conversation_row_sends_each_turn_after_the_last_answer():
    def model(messages):
        return "/".join(message["content"] for message in messages)

    result = burnish.evaluate(data=[{"turns": ["a", "b"], "answer": "a/a/b"}], model=model, metric="exact")
    assert result.score == 1


def test_rewrite_improves_each_turn_and_judges_against_the_original():
    with Server(lambda body: world.vectors(body) if "input" in body else world.handler(body)) as server:
        result = burnish.rewrite(
            ["Write a {tale}.", "Rate it."],
            model=server.model,
            optimizer=world.function(),
            encoder=server.model,
        )
    texts = [prompt_of(body) for body in server.requests if "input" not in body]
    assert world.MAGIC in result.turns[0].rewritten
    assert "{tale}" in result.turns[0].rewritten
    assert f"{result.turns[0].rewritten}\n\n{result.turns[0].answer}\n\nRate it." in texts
    assert not any(world.MAGIC in text for text in texts if "</answer" in text)
    assert result.score.after > result.score.before
    assert result.conversation == [turn.rewritten for turn in result.turns]


def test_a_rewrite_that_is_not_ahead_on_fresh_samples_is_not_handed_back():
    stage = []

    def model(text: str):
        """The rewrite's gain is luck: it is gone in the test."""
        return world.reply(text.replace(world.MAGIC, "") if stage and "</answer" not in text else text)

    result = burnish.rewrite(
        "Write a tale.",
        model=model,
        optimizer=lambda prompt: f"<prompt>{world.MAGIC} Write a tale.</prompt>",
        method="spo",
        temperature=0.8,
        samples=1,
        on_event=lambda event: stage.append(event) if event == Stage("Test") else None,
    )
    assert world.MAGIC in result.turns[0].rewritten
    assert (result.verdict, result.conversation) == ("no_gain", ["Write a tale."])


def test_rewrite_takes_a_prompt_file_as_its_only_turn():
    Path("turn.txt").write_text("Write a tale.\n")
    with Server(lambda body: world.vectors(body) if "input" in body else world.handler(body)) as server:
        settings = {"prompt_file": "turn.txt", "model": server.model, "encoder": server.model, "rounds": 1}
        assert [turn.original for turn in burnish.rewrite(**settings).turns] == ["Write a tale."]
        with pytest.raises(burnish.InputError, match="in one way"):
            burnish.rewrite("Another.", **settings)


def test_a_files_name_is_not_scored_as_a_prompt():
    Path("new.txt").write_text(world.SEED)
    job = {"data": world.rows(), "model": world.function()}
    with pytest.raises(burnish.InputError, match=r"new\.txt is a file"):
        burnish.evaluate("new.txt", **job)
    with pytest.raises(burnish.InputError, match=r"new\.txt is a file"):
        burnish.compare(world.SEED, "new.txt", **job)


@pytest.mark.parametrize("honours_n", [True, False])
def test_the_cost_of_1000_calls_is_for_one_answer_each(honours_n):
    def cost(samples):
        settings = {"model": server.model, "samples": samples, "price": {"input": 1, "output": 100}}
        result = burnish.compare(world.SEED, f"So. {world.SEED}", world.rows(10), **settings, cache=False)
        return result.details.per_1000_calls

    with Server(lambda body: ["It is even, I am sure."] * (body.get("n", 1) if honours_n else 1)) as server:
        assert cost(4) == cost(1)


@pytest.mark.parametrize(
    ("prompt", "named", "asked"),
    [(None, {}, "Help."), (None, {"input": "message"}, "Help."), ("Sort it.", {}, "Sort it.\n\nHelp.")],
)
def test_the_users_turn_is_sent_where_only_the_system_message_has_placeholders(prompt, named, asked):
    sent = []

    def model(messages):
        sent.append([message["content"] for message in messages])
        return "billing"

    rows = [{"plan": "gold", "message": "Help.", "label": "billing"}]
    job = {"system": "Their plan is {plan}.", "model": model, "metric": "exact", **named}
    burnish.evaluate(prompt, rows, **job)
    assert sent == [["Their plan is gold.", asked]]
    exported = burnish.export(burnish.optimize(prompt, rows, **job), "openai")
    assert json.loads(exported)["messages"][-1]["content"] == asked.replace("Help.", "{{message}}")
