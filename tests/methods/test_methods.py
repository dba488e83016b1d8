import functools
import re

import pytest
import world
from server import Server, prompt_of

import burnish
from burnish.methods import METHODS

IMPROVING = [name for name in METHODS if name != "shorten"]
PLAIN = [name for name in IMPROVING if "entropy" not in name]


@pytest.fixture
def server():
    with Server(lambda body: world.vectors(body) if "input" in body else world.handler(body)) as server:
        yield server


def asks(server, phrase="<prompt>"):
    return [text for body in server.requests if "input" not in body and phrase in (text := prompt_of(body))]


def judged(server, **settings):
    settings = {"system": "Be a writer.", "model": server.model, "encoder": server.model} | settings
    return burnish.optimize(data=world.questions(50), **settings)


@pytest.mark.parametrize("method", PLAIN)
def test_each_method_finds_a_planted_gain_without_seeing_a_test_row(server, method):
    with Server(world.handler) as target:
        result = burnish.optimize(
            world.SEED,
            world.rows(200),
            model=target.model,
            optimizer=server.model,
            method=method,
            budget_calls=900,
        )
    assert result.verdict == "better"
    assert world.MAGIC in result.prompt
    held_out = {pair.input for pair in result.details.pairs}
    seen = set(
        re.findall(
            r"item \d+", " ".join([*asks(server, ""), *(each.prompt for each in result.details.candidates)])
        )
    )
    assert len(held_out) == 80
    assert not held_out & seen
    assert sum(re.findall(r"item \d+", text)[-1] in held_out for text in asks(target, "")) == 160


@pytest.mark.parametrize("method", IMPROVING)
def test_each_method_works_with_a_judge_that_never_sees_a_candidate(server, method):
    result = judged(server, method=method, optimizer=world.function())
    assert result.verdict == "better"
    assert result.win_rate.rate == 1
    assert result.entropy is not None
    assert not any(re.search("last digit|Note 0|Be original", text) for text in asks(server, "</answer"))


def test_promise_follows_its_paper(server):
    result = burnish.optimize(
        world.SEED, world.rows(200), model=server.model, optimizer=world.function(), paper=True
    )
    scored = [each for each in result.details.candidates if each.score is not None]
    assert result.test.rows == 170
    assert {each.rows for each in scored} == {30}
    assert 30 <= sum(each.round == 1 for each in scored) <= 50
    assert {body["temperature"] for body in server.requests} == {0}


def test_promise_shows_the_best_and_worst_five_and_passes_the_advice_on(server):
    burnish.optimize(world.SEED, world.rows(200), model=server.model, method="promise")
    [introspection] = asks(server, "Do not write a new prompt")
    assert len(re.findall(r"Score \d+:", introspection)) == 10
    assert asks(server, "The good ones point at a digit.")


def test_promise_without_introspection_and_with_more_rounds(server):
    result = burnish.optimize(
        world.SEED, world.rows(), model=server.model, method="promise", introspect=False, rounds=4
    )
    assert not asks(server, "Do not write a new prompt")
    assert [each.number for each in result.details.rounds] == [1, 2, 3, 4]


def test_several_models_share_the_first_pool(server):
    with Server(world.handler) as targets:
        models = [f"one@{targets.url}", f"two@{targets.url}"]
        result = burnish.optimize(
            world.SEED,
            world.rows(),
            model=models,
            optimizer=server.model,
            method="promise",
            rounds=1,
            candidates=6,
        )
    assert [each.model for each in result.models] == models
    one, two = ([each.prompt for each in own.details.candidates] for own in result.models)
    assert one == two
    asked = len(server.requests)
    settings = {"method": "promise", "rounds": 1, "candidates": 6, "cache": False}
    burnish.optimize(world.SEED, world.rows(), model=world.function(), optimizer=server.model, **settings)
    assert len(server.requests) == 2 * asked  # so two targets cost the optimizer what one does


def test_ape_induces_from_five_examples_where_there_is_no_prompt(server):
    result = burnish.optimize(data=world.rows(200), model=server.model, method="ape")
    assert asks(server)[0].count("Right answer:") == 5
    assert result.verdict == "better"


def test_opro_shows_the_best_five_worst_first_with_a_nonce(server):
    burnish.optimize(world.SEED, world.rows(), model=server.model, method="opro")
    scores = [int(score) for score in re.findall(r"Score (\d+):", asks(server)[-1])]
    assert len(scores) == 5
    assert scores == sorted(scores)
    assert len({re.search(r"attempt (\w+)", text)[1] for text in asks(server)}) == len(asks(server))


def test_spo_judges_both_orders_and_hands_the_reasons_on(server):
    judged(server, method="spo", rounds=2)
    pairs = {
        tuple(re.findall(r"<answer_[ab]>(.*?)</answer", text, re.DOTALL))
        for text in asks(server, "<verdict>")
    }
    assert pairs == {(second, first) for first, second in pairs}
    assert "It is fuller." in asks(server)[-1]
    assert "Be concrete" in asks(server)[-1]


@pytest.mark.parametrize(("likes", "preference"), [("Vivid", 1), ("Plain", -1), ("neither", 0)])
def test_the_probe_finds_what_the_judge_likes(server, likes, preference):
    found = burnish.probe(
        "{question}",
        world.questions(),
        model=server.model,
        encoder=server.model,
        judge=lambda prompt: world.judge(prompt, likes),
    )
    entropy = {each.style: each.entropy for each in found.styles}
    assert found.preference == preference
    assert entropy["creative"] > 0.5 > entropy["conservative"]


def test_shaping_picks_variety_at_equal_quality_but_only_quality_earns_better(server):
    def judge(prompt):
        return world.judge(prompt, "neither")

    def idle(prompt):
        return "<prompt>Be an author.</prompt>"

    result = judged(server, method="promise", prefer="creative", judge=judge, optimizer=idle)
    assert result.entropy.interval[0] > 0
    assert (result.verdict, result.test.gain, result.prompt) == ("no_gain", 0, "Be a writer.")
    assert {each.score for each in result.details.candidates if each.rows} == {0.4}


def test_shaping_does_not_trade_quality_away(server):
    result = judged(
        server, method="opro", prefer="creative", judge=lambda prompt: world.judge(prompt, "Plain")
    )
    assert result.test.gain >= 0


def test_a_users_own_method_plugs_in(server):
    async def shorter(search):
        for count in search.rounds([4]):
            await search.select(
                await search.propose('Shorten it.\n{% include "closing.txt" %}', count, search.best)
            )

    result = burnish.optimize(world.SEED, world.rows(), model=server.model, method=shorter)
    assert result.method == "shorter"
    assert asks(server)[0].startswith("Shorten it.")


def test_a_chinese_prompt_gets_chinese_meta_prompts(server):
    burnish.optimize(
        "这个数是奇数还是偶数？{text}", world.rows(), model=server.model, method="promise", budget_calls=200
    )
    assert "请改写下面的提示词" in asks(server)[0]


def test_a_method_may_be_a_partial_that_adds_its_own_text():
    async def prepend(search, sentence):
        for _ in search.rounds([1]):
            await search.select([search.add(f"{sentence} {world.SEED}", "prepended", search.seed)])

    method = functools.partial(prepend, sentence=world.MAGIC)
    result = burnish.optimize(world.SEED, world.rows(), model=world.function(), method=method)
    assert (result.method, result.verdict) == ("prepend", "better")
    assert result.prompts == {"user": f"{world.MAGIC} {world.SEED}"}


def test_a_fate_names_no_more_rows_than_there_are():
    async def long_race(search):
        for count in search.rounds([3]):
            await search.select([search.add(f"{n}. {world.SEED}", "numbered") for n in range(count)], 50)

    result = burnish.optimize(world.SEED, world.rows(10), model=world.function(), method=long_race)
    named = re.findall(r"(\d+) rows", " ".join(each.fate for each in result.details.candidates))
    assert set(named) == {"6"}
