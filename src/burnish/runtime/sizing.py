"""The output cap and the number of samples that one attempt is sent with.

A call reserves all that it could write, so a large cap would stall a small budget. A reply that ends by
itself is the same under any cap, though. So a lower cap may be sent, as long as a reply that it cuts off is
thrown away and asked for again with more room. The budget then decides how many replies are had, and never
what they say.
"""

import math
from collections import Counter
from typing import NamedTuple

from burnish.core.usage import Budget, Usage
from burnish.providers.backend import Backend, Request, most_tokens
from burnish.runtime.spend import IN_FLIGHT_SHARE

_GROWTH = 4  # a cap is this many times the longest reply so far, or the cap that last cut this one off
_LOWEST_CAP = 256
_SHORTEST_USEFUL = 16  # tokens; the last of a budget is not spent on a lower cap
_FEWEST_TO_GO_BY = 8  # replies
_AT_ONCE_UNDER_OWN_CAP = 2  # the user's cap is sent as it is while this many calls can be in flight
_UNCAPPED_REASONING = 8192  # the least that is reserved for reasoning that no cap bounds
_OVERRUN = 64  # tokens past the cap, which show that it does not bound the reasoning


class CallSize(NamedTuple):
    samples: int
    cap: int
    bound: Usage  # the most that the call can cost
    squeezed: bool = False  # the budget no longer covers the cap that was chosen, or the usual one


class Sizer:
    """Sizes the calls to one model.

    Args:
        backend: The model.
        concurrency: How many calls should be in flight.
    """

    def __init__(self, backend: Backend, concurrency: int) -> None:
        self.caps_reasoning = backend.caps_reasoning
        self._backend = backend
        self._concurrency = concurrency
        self._longest: Counter[str] = Counter()  # by role
        self._seen: Counter[str] = Counter()

    def note(self, role: str, size: CallSize, tokens: int) -> None:
        """Learn from a reply of so many tokens that ended by itself."""
        self._seen[role] += 1
        self._longest[role] = max(self._longest[role], tokens)
        if tokens > size.cap + _OVERRUN:
            self.caps_reasoning = False

    def size(
        self, role: str, request: Request, samples: int, cut_at: int, left: Budget, share: Budget
    ) -> CallSize | None:
        """The size of the next attempt; None if what is left of the budget covers none.

        Args:
            role: Who asks.
            request: What is asked.
            samples: How many are wanted.
            cut_at: The cap that cut off an earlier attempt, or 0.
            left: What remains of the budget.
            share: What remains of it for this piece of work.
        """
        left, read = Budget(None, left.tokens, left.usd), most_tokens(request)
        ample = _GROWTH * max(self._longest[role], cut_at)
        first_cap = self._backend.first_cap
        cap, at_once = request.max_tokens, _AT_ONCE_UNDER_OWN_CAP
        if request.default_cap:
            first_is_enough = not cut_at and 2 * self._longest[role] <= first_cap
            cap = min(cap, first_cap if first_is_enough else max(first_cap, ample))
            at_once = self._concurrency
        one = self._bound(role, read, 1, cap)
        lower = cap
        if left.fits(one) * IN_FLIGHT_SHARE < at_once:
            least = _LOWEST_CAP if self._seen[role] >= _FEWEST_TO_GO_BY else first_cap
            lower = min(cap, max(least, ample))
        elif samples == 1:
            return CallSize(1, cap, one)

        squeezed = lower < cap and (not request.default_cap or left.fits(one) < 1)
        # A call that is lost keeps its reservation, so one for many samples could take the test's share too.
        at_risk = Budget(None, share.tokens, share.usd) * IN_FLIGHT_SHARE
        for count in range(samples, 0, -1):
            bound = self._bound(role, read, count, lower)
            if left.fits(bound) >= 1 and (count == 1 or at_risk.fits(bound) >= 1):
                return CallSize(count, lower, bound, squeezed)
        return self._with_all_that_is_left(role, read, lower, cut_at, left)

    def _with_all_that_is_left(
        self, role: str, read: int, cap: int, cut_at: int, left: Budget
    ) -> CallSize | None:
        """One call, if there is room for a reply as long as any so far."""
        longest = self._longest[role]
        written = self._affordable(read, left)
        room = written if self.caps_reasoning else written - 2 * longest
        needed = min(cap, max(longest, _SHORTEST_USEFUL))
        if room < max(needed, cut_at + 1, self._backend.least_cap):
            return None
        bound = Usage(1, read, written, self._backend.price(read, written))
        return CallSize(1, min(cap, room), bound, squeezed=room < cap)

    def _affordable(self, read: int, left: Budget) -> int:
        """How many tokens a call that reads so many can write."""
        tokens = math.inf if left.tokens is None else left.tokens - read
        reading = self._backend.price(read, 0)
        if left.usd is not None and reading is not None:
            each = ((self._backend.price(read, 1000) or 0.0) - reading) / 1000
            if each > 0:
                tokens = min(tokens, (left.usd - reading) / each - 1)
            elif reading > left.usd:
                return 0
        return int(tokens) if math.isfinite(tokens) else 0

    def _bound(self, role: str, read: int, samples: int, cap: int) -> Usage:
        written = max(cap, self._backend.least_cap)
        if not self.caps_reasoning:
            written += max(_UNCAPPED_REASONING, 2 * self._longest[role])
        return Usage(1, read, samples * written, self._backend.price(read, samples * written))
