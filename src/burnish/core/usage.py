"""What calls cost, and caps on it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0  # includes the cached ones
    output_tokens: int = 0  # includes reasoning
    usd: float | None = 0.0  # None: some price is unknown, which is not the same as free
    partial_usd: float = 0.0  # where `usd` is None, the dollars of those calls whose price is known

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def known_usd(self) -> float:
        """The dollars that a budget counts."""
        return self.partial_usd if self.usd is None else self.usd

    def as_tuple(self) -> tuple[int, int, int, float | None]:
        return self.calls, self.input_tokens, self.output_tokens, self.usd

    def __add__(self, other: Usage) -> Usage:
        return self._combine(other, 1)

    def __sub__(self, other: Usage) -> Usage:
        return self._combine(other, -1)

    def __mul__(self, times: float) -> Usage:
        calls, read, written = (math.ceil(round(count * times, 6)) for count in self.as_tuple()[:3])
        usd = round(self.known_usd * times, 12)
        if self.usd is None:
            return Usage(calls, read, written, None, usd)
        return Usage(calls, read, written, usd)

    def _combine(self, other: Usage, sign: int) -> Usage:
        calls = self.calls + sign * other.calls
        read = self.input_tokens + sign * other.input_tokens
        written = self.output_tokens + sign * other.output_tokens
        # Rounding makes a sum the same in whatever order the replies arrived.
        usd = round(self.known_usd + sign * other.known_usd, 12)
        if self.usd is None or other.usd is None:
            return Usage(calls, read, written, None, usd)
        return Usage(calls, read, written, usd)


@dataclass(frozen=True, slots=True)
class Budget:
    """Caps on all roles together. None means no cap of that kind."""

    calls: int | None = None
    tokens: int | None = None
    usd: float | None = None

    def fits(self, cost: Usage) -> float:
        """How many times over this budget would pay for `cost`."""
        pairs = ((self.calls, cost.calls), (self.tokens, cost.tokens), (self.usd, cost.known_usd))
        return min((max(cap, 0) / used for cap, used in pairs if cap is not None and used), default=math.inf)

    def __sub__(self, used: Usage) -> Budget:
        return Budget(
            None if self.calls is None else self.calls - used.calls,
            None if self.tokens is None else self.tokens - used.tokens,
            None if self.usd is None else self.usd - used.known_usd,
        )

    def __add__(self, used: Usage) -> Budget:
        return self - used * -1

    def __mul__(self, share: float) -> Budget:
        return Budget(
            None if self.calls is None else math.floor(self.calls * share),
            None if self.tokens is None else math.floor(self.tokens * share),
            None if self.usd is None else self.usd * share,
        )

    def __bool__(self) -> bool:
        return (self.calls, self.tokens, self.usd) != (None, None, None)

    def __str__(self) -> str:
        caps = ((self.calls, "{:,} calls"), (self.tokens, "{:,} tokens"), (self.usd, "${:g}"))
        return ", ".join(form.format(cap) for cap, form in caps if cap is not None) or "no cap"
