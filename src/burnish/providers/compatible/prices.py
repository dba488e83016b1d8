"""What a model's tokens cost: the user's price, else the provider's bill, else the bundled price list."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from burnish.providers.compatible.routes import Route
from burnish.task.model_spec import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


@dataclass(frozen=True, slots=True)
class Bill:
    """What a server says that one call used."""

    input: int  # includes `cached` and `written`
    output: int  # includes `reasoning`
    cached: int = 0
    written: int = 0  # to the provider's prompt cache
    reasoning: int = 0
    usd: float | None = None
    tier: str | None = None  # the service tier that answered


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cached: float
    written: float
    output: float
    reasoning: float
    call: float = 0.0  # dollars for each call

    def cost(self, bill: Bill) -> float:
        return self.call + 1e-6 * (
            self.input * (bill.input - bill.cached - bill.written)
            + self.cached * bill.cached
            + self.written * bill.written
            + self.output * (bill.output - bill.reasoning)
            + self.reasoning * bill.reasoning
        )

    def most(self, input_tokens: int, output_tokens: int) -> float:
        reading, writing = max(self.input, self.cached, self.written), max(self.output, self.reasoning)
        return self.call + 1e-6 * (reading * input_tokens + writing * output_tokens)


class Prices:
    def __init__(self, route: Route, own: Price | None, tier: str | None = None) -> None:
        self._route = route
        self._tier = tier
        self._fixed = Rates(0, 0, 0, 0, 0) if route.provider.free else None
        if own:
            cached = own.input if own.cached_input is None else own.cached_input
            self._fixed = Rates(own.input, cached, own.input, own.output, own.output)

    def cost(self, bill: Bill) -> float | None:
        if self._fixed:
            return self._fixed.cost(bill)
        if bill.usd is not None:
            return bill.usd
        if self._listed is None:
            return None
        return _rates(self._price_at(datetime.now(UTC), bill.tier or self._tier), bill.input).cost(bill)

    def most(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._fixed:
            return self._fixed.most(input_tokens, output_tokens)
        if self._listed is None:
            return None
        return max(_rates(price, input_tokens).most(input_tokens, output_tokens) for price in self._possible)

    @cached_property
    def _listed(self) -> ModelInfo | None:
        if (price_list := self._route.provider.price_list) is None:
            return None
        from genai_prices.data_snapshot import get_snapshot

        try:
            _, model = get_snapshot().find_provider_model(self._route.model, None, price_list, None)
        except LookupError:
            return None
        price = model.get_prices(datetime.now(UTC))
        return model if price.input_mtok and price.output_mtok else None  # a blank entry is not a free model

    @cached_property
    def _possible(self) -> list[ModelPrice]:
        """Each price of the next day: some change by the hour, and a tier may be denied."""
        now = datetime.now(UTC)
        times = [now + timedelta(hours=hour) for hour in range(25)]
        prices = [self._price_at(time, tier) for time in times for tier in {None, self._tier}]
        return [price for index, price in enumerate(prices) if price not in prices[:index]]

    def _price_at(self, time: datetime, tier: str | None) -> ModelPrice:
        assert self._listed
        return self._listed.get_prices(time, {"service_tier": tier} if tier else None)


def _rates(price: ModelPrice, input_tokens: int) -> Rates:
    """The library's own sum validates its whole table each time, which costs more than the call itself."""

    def rate(name: str, default: float) -> float:
        if (value := vars(price).get(name)) is None:
            return default
        if tiers := getattr(value, "tiers", None):  # a long prompt makes all its call's tokens dearer
            value = next((tier.price for tier in reversed(tiers) if input_tokens > tier.start), value)
        return float(getattr(value, "base", value))

    reading, writing = rate("input_mtok", 0), rate("output_mtok", 0)
    return Rates(
        reading,
        rate("cache_read_mtok", reading),
        rate("cache_write_mtok", reading),
        writing,
        rate("output_reasoning_mtok", writing),
        rate("requests_kcount", 0) / 1000,
    )
