"""What a model's tokens cost: the user's price, else the provider's bill, else the bundled price list."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from burnish.providers.remote.routes import Route
from burnish.task.model_spec import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_CACHE_WRITE = 1.25  # times the price of input, at the providers that count such tokens apart
_MARKED_READ = 0.1  # times the price of input, for the models that take a mark
_FLEX = 0.5
_SIZE_STEP = 8000  # tokens; the lengths at which a long prompt becomes dearer are multiples of this
_MILLION = 1_000_000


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
    call: float = 0.0  # dollars for each call

    def cost(self, bill: Bill) -> float:
        fresh = bill.input - bill.cached - bill.written
        reading = self.input * fresh + self.cached * bill.cached + self.written * bill.written
        return self.call + (reading + self.output * bill.output) / _MILLION


class Prices:
    """The prices of one model.

    Args:
        route: Says whose price list applies.
        own: The user's price, which comes before any other.
        tier: The service tier that calls ask for.
        writes: False for a model that only reads, and so has no price for output.
    """

    def __init__(
        self, route: Route, own: Price | None, tier: str | None = None, *, writes: bool = True
    ) -> None:
        self._route = route
        self._tier = tier
        self._writes = writes
        self._own: Rates | None = None
        self._by_size: dict[tuple[int, str | None], Rates] = {}
        if own:
            self._own = _own_rates(own, route)
        elif route.free:
            self._own = Rates(0, 0, 0, 0)

    def cost(self, bill: Bill) -> float | None:
        """What a call did cost."""
        if self._own:
            return self._own.cost(bill)
        if bill.usd is not None:
            return bill.usd
        if self._listed is None:
            return None
        return self._listed_cost(bill, datetime.now(UTC), bill.tier or self._tier)

    def usual(self, input_tokens: int, output_tokens: int, cached: int = 0) -> float | None:
        """What a call is likely to cost. It does not change with the hour, so a replay plans the same."""
        rates = self._highest_rates(input_tokens, self._tier)
        if rates is None:
            return None
        return rates.cost(Bill(input_tokens, output_tokens, min(cached, input_tokens)))

    def most(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that a call can cost. A tier may be denied, so the usual one counts too."""
        costs = []
        for tier in {None, self._tier}:
            rates = self._highest_rates(input_tokens, tier)
            if rates is None:
                return None
            reading = max(rates.input, rates.cached, rates.written)
            costs.append(rates.call + (reading * input_tokens + rates.output * output_tokens) / _MILLION)
        return max(costs)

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
        if not price.input_mtok or (self._writes and not price.output_mtok):
            return None  # a blank entry is not a free model
        return model

    def _highest_rates(self, input_tokens: int, tier: str | None) -> Rates | None:
        """For a prompt of this length, at any hour of the next day. Planning asks often, so they are kept."""
        if self._own or self._listed is None:
            return self._own
        size = _SIZE_STEP * max(1, math.ceil(input_tokens / _SIZE_STEP))
        if (size, tier) not in self._by_size:
            now = datetime.now(UTC)
            times = [now + timedelta(hours=hour) for hour in range(25)]
            distinct = {id(self._price(time, tier)): time for time in times}
            each = [self._rates(size, time, tier) for time in distinct.values()]
            self._by_size[size, tier] = Rates(*map(max, zip(*each, strict=True)))
        return self._by_size[size, tier]

    def _rates(self, size: int, time: datetime, tier: str | None) -> Rates:
        def cost(bill: Bill) -> float:
            return self._listed_cost(bill, time, tier)

        call, reading = cost(Bill(0, 0)), cost(Bill(size, 0))
        writing = max(cost(Bill(size, _MILLION)), cost(Bill(size, _MILLION, reasoning=_MILLION)))
        return Rates(
            input=(reading - call) * _MILLION / size,
            cached=(cost(Bill(size, 0, cached=size)) - call) * _MILLION / size,
            written=(cost(Bill(size, 0, written=size)) - call) * _MILLION / size,
            output=writing - reading,
            call=call,
        )

    def _price(self, time: datetime, tier: str | None) -> ModelPrice:
        assert self._listed
        return self._listed.get_prices(time, {"service_tier": tier} if tier else None)

    def _listed_cost(self, bill: Bill, time: datetime, tier: str | None) -> float:
        from genai_prices import Usage

        usage = Usage(
            input_tokens=bill.input,
            output_tokens=bill.output,
            cache_read_tokens=bill.cached,
            cache_write_tokens=bill.written,
            output_reasoning_tokens=bill.reasoning,
        )
        price = self._price(time, tier)
        cost = float(price.calc_price(usage)["total_price"])
        flex_is_unlisted = tier == "flex" and price == self._price(time, None)
        if flex_is_unlisted and self._route.provider.has_flex:
            return cost * _FLEX
        return cost


def _own_rates(own: Price, route: Route) -> Rates:
    """The user's price, with the provider's usual rates for its cache where the user gives none."""
    cached, written = own.cached_input, own.cache_write
    if cached is None:
        marked_by_us = route.cache_marks and route.provider.id != "azure"
        cached = own.input * (_MARKED_READ if marked_by_us else route.provider.cached_share)
    if written is None:
        charges_for_writes = route.cache_marks or route.matches("claude")
        written = own.input * (_CACHE_WRITE if charges_for_writes else 1)
    return Rates(own.input, cached, written, own.output)
