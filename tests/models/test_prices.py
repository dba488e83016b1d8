from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from burnish.providers.remote.prices import Bill, Prices
from burnish.providers.remote.routes import PROVIDERS, find_route
from burnish.task.model_spec import ModelSpec, Price


def prices(model, own=None, tier=None):
    return Prices(find_route(ModelSpec(model=model)), own, tier)


def test_the_users_price_comes_first():
    own = prices("openai:gpt-4o-mini", Price(input=2, output=10, cached_input=0.5))
    assert own.cost(Bill(1000, 100, cached=400, usd=9.0)) == pytest.approx(0.0012 + 0.0002 + 0.001)
    assert own.most(1000, 100) == pytest.approx(0.003)


def test_a_reported_cost_comes_before_the_list():
    assert prices("openrouter:openai/gpt-4o").cost(Bill(1000, 100, usd=0.5)) == 0.5


@pytest.mark.parametrize("model", ["openai:unheard-of", "gpt-4o@http://localhost:1/v1", "openai:whisper-1"])
def test_an_unknown_price_is_not_zero(model):
    assert prices(model).cost(Bill(10, 10)) is None
    assert prices(model).most(10, 10) is None


@pytest.mark.parametrize("model", ["ollama:llama3:8b", "lmstudio:qwen3"])
def test_desktop_servers_are_free(model):
    assert prices(model).cost(Bill(10, 10)) == prices(model).most(10, 10) == 0


def test_the_tier_that_answered_sets_the_cost():
    flex = prices("openai:gpt-5", tier="flex")
    standard = prices("openai:gpt-5").cost(Bill(1000, 100))
    assert flex.cost(Bill(1000, 100)) < standard
    assert flex.cost(Bill(1000, 100, tier="default")) == standard
    assert flex.most(1000, 100) >= standard * 0.999999


@pytest.mark.parametrize("provider", [p for p in PROVIDERS.values() if p.price_list], ids=lambda p: p.id)
def test_costs_match_the_library_and_stay_under_the_bound(provider):
    listed = get_snapshot().find_provider(None, provider.price_list, None)
    checked = 0
    for model in listed.models[:: len(listed.models) // 12 + 1]:
        ours = prices(f"{provider.id}:{model.id}")
        for size in (2_000, 400_000):  # the larger is past the price steps for long prompts
            if (cost := ours.cost(Bill(size, 300, cached=500, written=1400, reasoning=100))) is None:
                continue
            usage = genai_prices.Usage(
                input_tokens=size,
                output_tokens=300,
                cache_read_tokens=500,
                cache_write_tokens=1400,
                output_reasoning_tokens=100,
            )
            theirs = genai_prices.calc_price(
                usage, model.id, provider_id=listed.id, genai_request_timestamp=datetime.now(UTC)
            )
            assert cost == pytest.approx(float(theirs.total_price)), model.id
            assert cost <= ours.most(size, 300) * 1.000001, model.id
            checked += 1
    assert checked
