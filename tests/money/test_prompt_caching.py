"""Against stand-ins that keep a prompt cache by their providers' rules."""

import pytest
import services
import world
from services import RULES

import burnish
from burnish.core.messages import Message
from burnish.providers.backend import Request
from burnish.providers.caching import FixedTextFinder, fixed_start, mark

LAYOUTS = {"system": {"system": RULES, "prompt": world.SEED}, "one message": {"prompt": RULES + world.SEED}}
MODELS = {services.Anthropic: "anthropic:claude-sonnet-5-6", services.OpenAI: "openai:gpt-6.2-sol"}


@pytest.fixture(params=MODELS)
def service(request):
    with request.param() as running:
        running.model = {
            "model": f"{MODELS[request.param]}@{running.url}",
            "api": "native",
            "price": services.PRICE,
        }
        yield running


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_prompt_is_written_to_the_cache_once(service, layout):
    result = burnish.evaluate(data=world.rows(30), model=service.model, **LAYOUTS[layout])
    assert 2000 < service.written < 2100 and service.cached == 29 * service.written
    assert result.usage.usd == pytest.approx(service.billed)


def test_a_run_costs_under_a_third_of_its_uncached_price(service):
    result = burnish.optimize(data=world.rows(120), model=service.model, rounds=2, **LAYOUTS["one message"])
    assert len(result.details.candidates) > 2
    assert result.usage.usd == pytest.approx(service.billed)
    assert service.billed < service.uncached / 3


def test_the_judge_finds_the_prompt_in_the_cache_too(service):
    rows = [{"question": f"Write about topic {number}."} for number in range(30)]
    burnish.evaluate(system=RULES, data=rows, model=service.model, samples=1, concurrency=2)
    assert service.billed < service.uncached / 3


def test_a_short_prompt_is_sent_unmarked_and_whole():
    with services.Anthropic() as service:
        burnish.evaluate(world.SEED, world.rows(4), model=f"anthropic:m@{service.url}")
    assert [len(body["messages"][0]["content"]) for body in service.requests] == [1] * 4
    assert "cache_control" not in str(service.requests)


@pytest.mark.parametrize("rules", [RULES, RULES.replace("\n", " "), "天地玄黄宇宙洪荒" * 200])
def test_marking_never_changes_the_text(rules):
    requests = [(Message("user", f"{rules}{row}"),) for row in ("one row", "another")]
    fixed = fixed_start(requests)
    [marked], last_fixed = mark(Request(requests[0], 9, fixed=fixed))
    assert (marked.text, last_fixed) == (requests[0][0].text, 0)
    assert rules.startswith(marked.parts[0]) and len(marked.parts[0]) > 0.95 * len(rules)


def test_the_fixed_text_of_other_roles_is_learnt_from_their_requests():
    finder = FixedTextFinder()
    rows = ("Row 1\nAnswer A", "Row 1\nAnswer B", "Row 2\nAnswer A", "Row 3\nAnswer A")
    found = [finder.find((Message("user", RULES + row),)) for row in rows]
    assert found[0] == () and found[2] == found[3] == (Message("user", RULES),)
