"""Sends one call with a new start ahead of the others, so that they find it in the provider's cache."""

import asyncio
import time
from contextlib import suppress

from burnish.core.messages import Messages

_KEPT_SECONDS = 240  # a provider may forget a start five minutes after its last use


class Warming:
    """Holds calls back while the first of their kind is under way.

    Args:
        patience: The most seconds that a call is held back; None for as long as it takes.
    """

    def __init__(self, patience: float | None) -> None:
        self._patience = patience
        self._firsts: dict[Messages, asyncio.Event] = {}
        self._last_used: dict[Messages, float] = {}

    async def wait_for_first(self, start: Messages) -> asyncio.Event | None:
        """Wait for the first call with this start. The first itself gets an event, to set when it ends."""
        now, first = time.monotonic(), self._firsts.get(start)
        forgotten = first is None or (first.is_set() and now - self._last_used[start] > _KEPT_SECONDS)
        self._last_used[start] = now
        if first is None or forgotten:
            self._firsts[start] = asyncio.Event()
            return self._firsts[start]
        if not first.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._patience):
                    await first.wait()
            first.set()
        return None
