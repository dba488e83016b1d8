"""Whether a model's server is answering, as all the calls to it see that together."""

import asyncio
import time
from contextlib import suppress

from burnish.providers.backend import Fatal

OUTAGE = 8  # failed attempts in a row


class Health:
    def __init__(self) -> None:
        self._streak = 0
        self._since = self._answered = 0.0
        self._fatal: Fatal | None = None
        self._stopped, self._changed = asyncio.Event(), asyncio.Event()

    @property
    def seconds_failing(self) -> float:
        return time.monotonic() - self._since if self._streak else 0.0

    @property
    def is_down(self) -> bool:
        return self._streak >= OUTAGE or (self._streak > 1 and self.seconds_failing > 60)

    def answered(self) -> None:
        self._streak, self._answered = 0, time.monotonic()
        self._changed.set()

    def failed(self, sent: float) -> None:
        """Count a failed attempt, unless another has been answered since the time when it was `sent`."""
        if sent < self._answered:
            return
        if not self._streak:
            self._since = time.monotonic()
            self._changed.clear()
        self._streak += 1

    def stop(self, error: Fatal) -> None:
        """End every call that has yet to be sent, or that waits to be sent again."""
        self._fatal = self._fatal or error
        self._stopped.set()
        self._changed.set()

    async def rest(self, seconds: float, *, until_up: bool = False) -> None:
        if seconds > 0 and not self._fatal:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await (self._changed if until_up else self._stopped).wait()
        if self._fatal:
            raise Fatal(str(self._fatal))
