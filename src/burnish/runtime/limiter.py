"""How fast calls may go to one model: so many at once, so many a minute, and fewer when it pushes back."""

import asyncio
import time


class Limiter:
    """Used as `async with`, it holds one of the slots for calls in flight.

    Args:
        most: Calls at once, while the server does not push back.
        requests_per_minute: The server's limit, if the user gave it.
        tokens_per_minute: Likewise.
    """

    def __init__(self, most: int, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self.most = most
        self._slots = asyncio.Semaphore(most)
        self._width = float(most)
        self._withheld = 0  # slots kept out of use while the width is below `most`
        self._narrowed = 0.0
        self._seconds_per_request = 60 / requests_per_minute if requests_per_minute else 0.0
        self._seconds_per_token = 60 / tokens_per_minute if tokens_per_minute else 0.0
        self._next_start = 0.0

    async def __aenter__(self) -> None:
        await self._slots.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._withheld += 1
        while self._withheld > self.most - int(self._width):
            self._withheld -= 1
            self._slots.release()

    def book(self, tokens: int) -> float:
        """The seconds until this call's turn. Calls are spread evenly, since providers also limit bursts."""
        start = max(now := time.monotonic(), self._next_start)
        self._next_start = start + max(self._seconds_per_request, tokens * self._seconds_per_token)
        return start - now

    def charge(self, tokens: int) -> None:
        """Count tokens that were not known when the call was booked, such as those of its reply."""
        self._next_start += max(tokens, 0) * self._seconds_per_token

    def widen(self) -> None:
        self._width = min(self.most, self._width + 1 / self._width**0.5)

    def narrow(self) -> None:
        """Halve the calls at once. A burst of refusals counts as one."""
        if (now := time.monotonic()) - self._narrowed > 1:
            self._narrowed = now
            self._width = max(1.0, self._width / 2)
