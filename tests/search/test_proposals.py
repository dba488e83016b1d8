import pytest
import world
from server import Server, completion, error, prompt_of

import burnish
from burnish.core.messages import Reply
from burnish.search.proposing.vetting import Rejected, read_proposal


def search_with(replies, prompt=world.SEED, data=None, **settings):
    """Optimize with an optimizer that always says the same. Gives the result and all the target was asked."""
    asked = []

    def target(prompt):
        asked.append(prompt)
        return "even"

    settings = {"method": "promise", "rounds": 1, "candidates": 2, "metric": "label"} | settings
    optimizer = replies if callable(replies) else lambda prompt: replies
    return burnish.optimize(
        prompt, data or world.rows(), model=target, optimizer=optimizer, **settings
    ), asked


def fates(result):
    return {each.fate for each in result.details.candidates[1:]}


@pytest.mark.parametrize(
    ("proposal", "why"),
    [
        ("Translate with care.", "lost the placeholder {text}"),
        ("Translate with care. {text} {tone}", "invented the placeholder {tone}"),
        ("Translate with care. {text} It is {label}.", "invented the placeholder {label}"),
        (world.SEED.replace(" ", "  "), "repeats another"),
    ],
)
def test_an_unsound_proposal_costs_no_call(proposal, why):
    result, asked = search_with(f"<prompt>{proposal}</prompt>")
    assert fates(result) == {f"dropped: {why}"}
    assert all(text.startswith("Is this number even or odd? item") for text in asked)


def test_a_placeholder_gets_its_original_spelling_back():
    result, _ = search_with("<prompt>Even or odd: {{ Text }}</prompt>")
    assert [each.prompt for each in result.details.candidates[1:] if each.rows] == ["Even or odd: {text}"]


def test_a_cut_off_proposal_is_no_candidate():
    def handler(body):
        if "<prompt>" not in prompt_of(body):
            return "even"
        reply = completion(body, "<think>Maybe.</think><prompt>The prompt should", "length")
        return reply | {"usage": reply["usage"] | {"completion_tokens": 1024}}

    task = {"optimizer": {"max_tokens": 1024}, "method": "promise", "candidates": 2}
    with Server(handler) as server:
        result = burnish.optimize(world.SEED, world.rows(), model=server.model, **task)
    assert fates(result) == {"dropped: cut off at the optimizer's output cap"}
    assert any("Raise the optimizer's max_tokens" in notice for notice in result.details.notices)


def test_a_reply_without_tags_is_asked_for_again_and_then_skipped():
    result, _ = search_with("Sure! Try being brief.")
    assert result.details.usage_by_role["optimizer"].calls == 6
    assert (result.verdict, result.prompt) == ("no_gain", world.SEED)


INNER = 'Reply like this:\n```json\n{"a": 1}\n```\nBe brief.'


@pytest.mark.parametrize(
    "wrapper", ["```text\n{}\n```", "Here:\n```text\n{}\n```", "<prompt>\n```text\n{}\n```\n</prompt>"]
)
def test_only_the_outer_fence_goes(wrapper):
    assert read_proposal(Reply(wrapper.format(INNER)), "old") == INNER


@pytest.mark.parametrize(
    "reply",
    [
        "I put it between <prompt> and </prompt>:\n<prompt>New.</prompt> Done.",
        "<think><prompt>Draft.</prompt></think><prompt>New.</prompt>",
        "<prompt>New.",
    ],
)
def test_the_proposal_is_the_last_one_outside_thinking(reply):
    assert read_proposal(Reply(reply), "old") == "New."


def test_a_proposal_that_was_cut_off_inside_its_tags_is_dropped():
    with pytest.raises(Rejected, match="cut off"):
        read_proposal(Reply("<prompt>Half a sen", "truncated"), "old")


@pytest.mark.parametrize("method", ["auto", "promise", "ape", "opro", "spo"])
def test_the_optimizer_sees_all_of_a_long_prompt(method):
    seed = f"{'word ' * 1500}Never quote prices. {'word ' * 1500}{{text}}"
    with Server(world.handler) as server:
        burnish.optimize(seed, world.rows(), model=server.model, method=method, budget_calls=200)
    asks = [body for body in server.requests if "<prompt>" in prompt_of(body)]
    assert asks
    assert all("Never quote prices." in prompt_of(body) and body["max_tokens"] > 3000 for body in asks)


def test_evidence_shrinks_to_fit_the_optimizer():
    def handler(body):
        if "<prompt>" in (text := prompt_of(body)) and len(text) > 1800:
            return error(
                400, "This model's maximum context length is exceeded", code="context_length_exceeded"
            )
        return world.handler(body)

    rows = [row | {"text": f"{'filler ' * 1400}{row['text']}"} for row in world.rows(60)]
    with Server(handler) as server:
        result = burnish.optimize(world.SEED, rows, model=server.model, method="spo", budget_calls=400)
    assert any(each.score is not None for each in result.details.candidates[1:])


def test_a_cached_wrong_answer_still_reaches_the_optimizer():
    rows = [{"text": f"Capital of France? ({n})", "answer": "Paris"} for n in range(20)]
    with (
        Server(lambda body: "Lyon") as target,
        Server(lambda body: "<prompt>Name it. {text}</prompt>") as optimizer,
    ):
        for run in ("cold", "warm"):
            calls = len(target.requests)
            burnish.optimize(
                "{text}",
                rows,
                model=target.model,
                optimizer=f"{run}@{optimizer.url}",
                method="spo",
                rounds=1,
                cache=True,
            )
    assert len(target.requests) == calls
    assert "Lyon" in prompt_of(optimizer.requests[-1])
    assert optimizer.requests[-1]["model"] == "warm"


def test_a_proposal_that_memorizes_a_row_is_dropped():
    rows = [{"text": f"story{n} begins with word{n} and ends on note{n}", "label": "odd"} for n in range(30)]

    def copying(prompt):
        return f"<prompt>If you see {prompt.split('Input: ')[1].splitlines()[0]}, say odd. {{text}}</prompt>"

    result, _ = search_with(copying, data=[*rows, {"text": "x", "label": "even"}], method="spo")
    assert fates(result) == {"dropped: copies an example"}


def test_locks_and_the_length_cap_hold():
    locked, _ = search_with("<prompt>Is it odd or even? {text}</prompt>", lock="even or odd")
    capped, _ = search_with(f"<prompt>{'Think hard. ' * 20}{{text}}</prompt>", max_length=20)
    assert fates(locked) == {"dropped: changed a locked passage"}
    assert fates(capped) == {"dropped: longer than 20 words"}


def test_a_proposal_that_copies_the_coaching_example_is_dropped():
    result, _ = search_with("<prompt>Read the text and decide how its writer feels. {text}</prompt>")
    assert fates(result) == {"dropped: copies an example"}


def test_the_coaching_examples_own_prompt_is_dropped():
    result, _ = search_with("<prompt>Is the writer happy or upset? {text}</prompt>")
    assert fates(result) == {"dropped: copies an example"}


@pytest.mark.parametrize(
    "echo",
    [
        "Something for the same task that differs from all of these and scores higher. {text}",
        "Write a better prompt than the best so far. {text}",
    ],
)
def test_a_proposal_that_echoes_our_request_is_dropped(echo):
    result, _ = search_with(f"<prompt>{echo}</prompt>", method="opro")
    assert fates(result) == {"dropped: repeats the request for a prompt"}


def test_an_optimizer_is_tried_on_two_proposals_before_it_is_asked_for_many():
    with Server(world.handler) as server:
        search = {"method": "promise", "rounds": 1, "candidates": 8}
        burnish.optimize(world.SEED, world.rows(), model=world.function(), optimizer=server.model, **search)
    assert server.requests[0]["n"] == 2


def test_a_task_may_be_to_write_prompts():
    result, _ = search_with("<prompt>Write an image prompt for {text}</prompt>", "Make a prompt of {text}")
    assert any(each.rows for each in result.details.candidates[1:])
