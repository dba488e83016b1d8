"""One model's client: gets a reply for every key asked of it, through retries, and pays for each attempt."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from burnish.core.errors import OutOfBudget, RunStopped
from burnish.core.messages import Message, Reply
from burnish.core.usage import Budget, Usage
from burnish.providers.backend import (
    Adapted,
    Backend,
    CallError,
    Fatal,
    Request,
    Response,
    TooLong,
    Transient,
    estimate_tokens,
)
from burnish.runtime.health import Health
from burnish.runtime.limiter import Limiter
from burnish.runtime.meters import Spend
from burnish.runtime.store import StoredReply

ATTEMPTS = 12  # at one request, while the server answers others
FIRST_WAIT, LONGEST_WAIT = 0.05, 15.0  # seconds
LONGEST_OUTAGE = 60.0  # seconds for which a server may fail every call
PATIENCE = 900.0  # seconds after which a call is not tried again
BLANKS = 4  # a blank reply that comes this often is the model's own; twice that where some have passed
_CANARY = Request((Message("user", "Say OK."),), max_tokens=16)
_CHAT_TEMPLATE_TOKENS = 128  # room for the system message that some templates add


@dataclass
class _Call:
    role: str
    request: Request
    keys: Sequence[bytes]
    ceiling: Budget
    attempts: int = 0  # that gave no reply
    faults: int = 0  # of which the server's failures
    blanks: Counter[str] = field(default_factory=Counter)


class ModelClient:
    def __init__(self, backend: Backend, limiter: Limiter, spend: Spend, tell: Callable[[str], None]) -> None:
        self.backend = backend
        self.limiter = limiter
        self._spend = spend
        self._tell = tell
        self._starting: asyncio.Task[None] | None = None
        self._health = Health()
        self._one_at_a_time = asyncio.Lock()
        self._passing: set[str] = set()  # the kinds of blank reply that asking again has cured
        self._jitter = random.Random()

    async def start(self) -> None:
        self._starting = self._starting or asyncio.create_task(self.backend.start())
        try:
            await asyncio.shield(self._starting)
        except Fatal as error:
            raise RunStopped(str(error)) from error

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
            await self.backend.close()

    async def fetch(
        self, role: str, request: Request, keys: Sequence[bytes], ceiling: Budget
    ) -> dict[bytes, StoredReply]:
        """One call's worth of `keys`, journaled: at least the first, and all where the model honours `n`."""
        await self.start()
        call = _Call(role, replace(request, seed=int.from_bytes(keys[0][:4]) >> 1), keys, ceiling)
        # The slot is kept between attempts: in an outage, only the calls in flight spend any.
        async with self.limiter:
            try:
                return await self._persist(call)
            except Fatal as error:
                self._health.stop(error)
                raise RunStopped(str(error)) from error

    async def _persist(self, call: _Call) -> dict[bytes, StoredReply]:
        began, cause = time.monotonic(), None
        while True:
            try:
                if cause:
                    await self._pause(call, cause)
                    late = time.monotonic() - began > PATIENCE and call.attempts > 1
                    if late and _is_busy(cause):
                        raise Fatal(f"{self.backend.name} keeps asking to wait: {cause}")
                    if late or call.faults >= (ATTEMPTS if self.backend.remote else 2):
                        return self._give_up(call.keys, Reply(str(cause), "failed"))
                return await self._attempt(call)
            except Adapted as change:
                self._tell(str(change))
                cause = None
            except TooLong as error:
                return self._give_up(call.keys, Reply(str(error), "too_long"))
            except Transient as error:
                cause = error
                call.attempts += 1
                call.faults += not (_is_busy(error) or isinstance(error, _Blank))
                if error.pushback:
                    self.limiter.narrow()
            except OutOfBudget:
                if cause and self._health.is_down:  # this must not pass for the end of a search
                    raise Fatal(f"Calls that failed have used up the budget. The last: {cause}") from cause
                raise

    async def _pause(self, call: _Call, cause: Transient) -> None:
        """Wait before another attempt. While the server is down, one call at a time finds out for all."""
        health, busy = self._health, _is_busy(cause)
        backoff = min(FIRST_WAIT * 2 ** min(call.attempts - 1, 16), LONGEST_WAIT if busy else 10 * FIRST_WAIT)
        until = time.monotonic() + max(backoff * self._jitter.uniform(0.5, 1), cause.wait or 0.0)
        async with self._one_at_a_time:
            while health.is_down:
                # A request that the server cannot answer is not a server that answers nothing.
                if not busy and await self._is_alive(call):
                    break
                if not busy and health.seconds_failing > LONGEST_OUTAGE:
                    raise Fatal(f"{self.backend.name} is not answering: {cause}")
                lasted = min(max(health.seconds_failing, FIRST_WAIT), LONGEST_WAIT)
                await health.rest(max(lasted, cause.wait or 0.0), until_up=True)
                if busy:
                    break
        await health.rest(until - time.monotonic())

    async def _is_alive(self, call: _Call) -> bool:
        with suppress(Transient, Adapted, TooLong):
            await self._attempt(_Call(call.role, _CANARY, [b"canary"], call.ceiling))
        return not self._health.is_down

    async def _attempt(self, call: _Call) -> dict[bytes, StoredReply]:
        request, n = call.request, len(call.keys) if self.backend.honours_n else 1
        booked = estimate_tokens(request.messages)
        await self._health.rest(self.limiter.book(booked))
        held = await self._spend.reserve(call.role, self._bound(request, n), call.ceiling)
        usage, records = held.bound, {}  # what a call that is cut short may have cost
        sent = time.monotonic()
        try:
            response = await self.backend.complete(request, n)
        except CallError as error:
            if not (isinstance(error, Transient) and error.billed):
                usage = Usage(calls=int(error.sent))
            if isinstance(error, Transient) and self.backend.remote:
                self._health.failed(sent)
            raise
        else:
            usage = response.usage or self._guess(request, response)
            self._health.answered()
            self.limiter.charge(usage.tokens - booked)
            self.limiter.widen()
            self._check_blank(call, response)
            replies = response.replies[:n]
            records = dict(
                zip(
                    call.keys,
                    map(StoredReply, replies, _shares(usage, len(replies)), strict=True),
                    strict=False,
                )
            )
        finally:
            self._spend.settle(held, usage, records.items())
        return records

    def _bound(self, request: Request, n: int) -> Usage:
        """The most that a call can cost: no token is shorter than a byte."""
        texts = [
            *(message.text for message in request.messages),
            *(value for _, value in request.row),
            request.schema or "",
        ]
        read = sum(len(text.encode(errors="replace")) + 8 for text in texts) + _CHAT_TEMPLATE_TOKENS
        written = request.max_tokens * n
        return self.backend.call_cost(read, written)

    def _guess(self, request: Request, response: Response) -> Usage:
        if self.backend.remote:
            self._tell(f"{self.backend.name} does not always report usage; those tokens are estimated.")
        read, cap = estimate_tokens(request.messages), request.max_tokens
        written = sum(
            cap if reply.status == "truncated" else min(cap, len(reply.text.encode()) // 4 + 1)
            for reply in response.replies
        )
        return self.backend.call_cost(read, written)

    def _check_blank(self, call: _Call, response: Response) -> None:
        """Servers now and then drop or cut a reply for no cause in the prompt.

        A refusal or a filter is the prompt's doing, so asking again would only hide how often it happens.
        """
        status, usage = response.replies[0].status, response.usage
        if status not in ("empty", "truncated") or any(reply.status != status for reply in response.replies):
            self._passing.update(call.blanks)
            return
        reached_cap = not usage or usage.output_tokens * 2 >= call.request.max_tokens
        if not self.backend.remote or (status == "truncated" and reached_cap):
            return
        call.blanks[status] += 1
        if call.blanks[status] < BLANKS * (2 if status in self._passing else 1):
            raise _Blank(f"the reply was {status}")

    def _give_up(self, keys: Sequence[bytes], reply: Reply) -> dict[bytes, StoredReply]:
        records = dict(
            zip(
                keys, (StoredReply(reply, share) for share in _shares(Usage(calls=1), len(keys))), strict=True
            )
        )
        self._spend.journal.put(records.items())
        return records


class _Blank(Transient):
    """A reply that was paid for but is not believed yet."""


def _is_busy(error: Transient) -> bool:
    """Whether the server only asks to wait. A timeout also calls for fewer calls, but is a failure."""
    return error.pushback and not error.billed


def _shares(usage: Usage, count: int) -> list[Usage]:
    """Divide a call among its samples: the first pays for the call and the prompt."""
    rest = Usage(output_tokens=usage.output_tokens // count, usd=None if usage.usd is None else 0.0)
    return [usage - rest * (count - 1), *[rest] * (count - 1)] if count > 1 else [usage]
