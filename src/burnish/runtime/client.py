"""One model's client: gets replies through retries, and pays for each attempt."""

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
from burnish.runtime.sizing import CallSize, Sizer
from burnish.runtime.spend import Spend
from burnish.runtime.store import StoredReply
from burnish.runtime.warming import Warming

ATTEMPTS = 12  # at one request, while the server answers others
FIRST_WAIT, LONGEST_WAIT = 0.05, 15.0  # seconds
LONGEST_OUTAGE = 60.0  # seconds for which a server may fail every call
PATIENCE = 900.0  # seconds after which a call is not tried again
BLANKS = 4  # how often a reply must come back blank before it is taken as the model's own
_WARMING_SECONDS = 20.0  # by then a provider has read the first call, even if it is still answering
_LONG_REPLY = 128  # tokens; a blank reply that cost more is asked for only once again
_CANARY = Request((Message("user", "Say OK."),), max_tokens=16)

Records = dict[bytes, StoredReply]


@dataclass
class _Call:
    role: str
    request: Request
    keys: Sequence[bytes]
    stop_at: Budget
    attempts: int = 0  # that gave no reply
    faults: int = 0  # those of them in which the server failed
    cut_at: int = 0  # the highest cap of our own that has cut the reply off
    blanks: Counter[str] = field(default_factory=Counter)  # by status


class ModelClient:
    """All of a run's calls to one model.

    Args:
        backend: The model.
        limiter: How fast calls may go to it.
        spend: The run's account of what was sent.
        tell: Called with each notice for the user.
    """

    def __init__(self, backend: Backend, limiter: Limiter, spend: Spend, tell: Callable[[str], None]) -> None:
        self.backend = backend
        self.limiter = limiter
        self._spend = spend
        self._tell = tell
        self._starting: asyncio.Task[None] | None = None
        self._health = Health()
        self._sizer = Sizer(backend, limiter.most)
        self._warming = Warming(None if backend.picks_host else _WARMING_SECONDS)
        # Where money is at stake, one call shows how the server behaves before many are sent.
        self._leads_with_one = backend.remote and (backend.picks_host or bool(backend.price(1, 1)))
        self._one_at_a_time = asyncio.Lock()
        self._cured_blanks: set[str] = set()  # the statuses that asking again has got rid of
        self._jitter = random.Random()
        if backend.picks_host:
            backend.host = spend.journal.recall(f"host/{backend.identity}")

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

    async def fetch(self, role: str, request: Request, keys: Sequence[bytes], stop_at: Budget) -> Records:
        """The replies that one call gives, once they are journaled. There is at least one.

        Args:
            role: Who asks.
            request: What is asked.
            keys: One for each sample that is wanted.
            stop_at: The run's spend at which this work stops.
        """
        await self.start()
        call = _Call(role, replace(request, seed=int.from_bytes(keys[0][:4]) >> 1), keys, stop_at)
        first_of_all = first_of_prompt = None
        try:
            if self._leads_with_one:
                first_of_all = await self._warming.wait_for_first(())
            if request.fixed and self.backend.remote:
                first_of_prompt = await self._warming.wait_for_first(request.fixed)
            # The slot is kept between attempts: in an outage, only the calls in flight spend any.
            async with self.limiter:
                return await self._persist(call)
        except Fatal as error:
            self._health.stop(error)
            raise RunStopped(str(error)) from error
        finally:
            for first in filter(None, (first_of_all, first_of_prompt)):
                first.set()

    async def _persist(self, call: _Call) -> Records:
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
                if records := await self._attempt(call):
                    return records
                cause = None
            except Adapted as change:
                self._tell(str(change))
                cause = None
            except TooLong as error:
                return self._give_up(call.keys, Reply(str(error), "too_long"))
            except Transient as error:
                cause = error
                call.attempts += 1
                if not (_is_busy(error) or isinstance(error, _Blank)):
                    call.faults += 1
                if error.pushback:
                    self.limiter.narrow()
            except OutOfBudget:
                if cause and self._health.is_down:  # this must not pass for the end of a search
                    raise Fatal(f"Calls that failed have used up the budget. The last: {cause}") from cause
                raise

    async def _pause(self, call: _Call, cause: Transient) -> None:
        """Wait before another attempt. While the server is down, one call at a time finds out for all."""
        health, busy = self._health, _is_busy(cause)
        longest = LONGEST_WAIT if busy else 10 * FIRST_WAIT
        backoff = min(FIRST_WAIT * 2 ** min(call.attempts - 1, 16), longest)
        until = time.monotonic() + max(backoff * self._jitter.uniform(0.5, 1), cause.wait or 0.0)
        async with self._one_at_a_time:
            while health.is_down:
                # The server may be failing only on this request, so a trivial one is tried.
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
            await self._attempt(_Call(call.role, _CANARY, [self.backend.identity.encode()], call.stop_at))
        return not self._health.is_down

    async def _attempt(self, call: _Call) -> Records:
        """One paid call. It gives no records if a cap of our own cut off every reply."""
        backend, spend = self.backend, self._spend
        booked = estimate_tokens(call.request.messages, call.request.tools)
        await self._health.rest(self.limiter.book(booked))
        size = await self._wait_for_budget(call)
        reservation = spend.reserve(call.role, call.keys[0], size.bound)
        if backend.rate_counts_cap:
            self.limiter.charge(size.samples * size.cap)
        request = call.request
        if size.cap != request.max_tokens and backend.reports_cuts:
            request = replace(request, max_tokens=size.cap)

        usage: Usage | None = None  # stays so if the call is lost
        records: Records = {}
        sent = time.monotonic()
        try:
            response = await backend.complete(request, size.samples)
        except CallError as error:
            if not (isinstance(error, Transient) and error.billed):
                usage = Usage(calls=int(error.sent))
            if isinstance(error, Transient) and backend.remote:
                self._health.failed(sent)
            raise
        else:
            usage = response.usage or self._guess_usage(request, size, response)
            self._note_answer(call, response, usage.tokens - booked)
            self._check_blank(call, size, response)
            replies = self._usable_replies(call, size, response, usage)
            records = _as_records(call.keys, replies, usage)
        finally:
            if usage is None:
                spend.write_off(reservation)
            else:
                spend.settle(reservation, usage, records.items())
        return records

    async def _wait_for_budget(self, call: _Call) -> CallSize:
        while True:
            samples = len(call.keys) if self.backend.honours_n else 1
            left, share = self._spend.left, (call.stop_at or self._spend.budget) - self._spend.total
            size = self._sizer.size(call.role, call.request, samples, call.cut_at, left, share)
            if size and self._spend.has_room(size.bound, call.stop_at):
                break
            await self._spend.wait_for_room()
            await self._health.rest(0)  # another call may have found that none can succeed
        if size.squeezed and self.backend.reports_cuts:
            self._tell(
                f"The budget is small beside the output cap of {self.backend.name}, so some calls are sent "
                "a lower one. A reply that is cut off by it is never scored."
            )
        return size

    def _note_answer(self, call: _Call, response: Response, unbooked_tokens: int) -> None:
        backend = self.backend
        self._health.answered()
        self.limiter.widen()
        if not backend.rate_counts_cap:
            self.limiter.charge(unbooked_tokens)
        if response.usage:
            self._spend.correct_lost(call.keys[0], response.usage.input_tokens, backend.price)
        for notice in response.notices:
            self._tell(notice)
        if backend.picks_host and response.host and not backend.host:
            backend.host = response.host
            self._spend.journal.note(f"host/{backend.identity}", response.host)
            self._tell(f"All calls to {backend.name} go to the host {response.host}, since hosts differ.")

    def _guess_usage(self, request: Request, size: CallSize, response: Response) -> Usage:
        if self.backend.remote:
            self._tell(f"{self.backend.name} does not always report usage; those tokens are estimated.")
        written = 0
        for reply in response.replies:
            calls = "".join(call.name + call.arguments for call in reply.tool_calls)
            length = len((reply.text + calls).encode()) // 4 + 1
            written += size.cap if reply.status == "truncated" else min(size.cap, length)
        return self.backend.call_cost(estimate_tokens(request.messages, request.tools), written)

    def _check_blank(self, call: _Call, size: CallSize, response: Response) -> None:
        """Servers now and then drop or cut a reply for no cause in the prompt, so it is asked for again.

        A refusal or a filter is the prompt's doing, and asking again would only hide how often it happens.
        """
        status = response.replies[0].status
        if status not in ("empty", "truncated") or any(reply.status != status for reply in response.replies):
            self._cured_blanks.update(call.blanks)
            return
        if not self.backend.remote:
            return
        written = response.usage.output_tokens if response.usage else None
        if written is None and status == "truncated":
            return
        if written and 2 * written >= min(size.cap, response.cap or size.cap):
            return
        call.blanks[status] += 1
        needed = BLANKS
        if written and written > _LONG_REPLY * size.samples:
            needed = 2
        elif status in self._cured_blanks:  # this server is known to send such replies by mistake
            needed = 2 * BLANKS
        if call.blanks[status] < needed:
            raise _Blank(f"the reply was {status}")

    def _usable_replies(self, call: _Call, size: CallSize, response: Response, usage: Usage) -> list[Reply]:
        """Those that are to be stored. A reply that was cut off counts only under a cap that was chosen."""
        request = call.request
        replies = response.replies[: size.samples]
        cap = min(size.cap, response.cap or size.cap)
        tokens_each = usage.output_tokens // len(replies)
        # Not every server says so when it has used the whole cap.
        filled = response.usage is not None and tokens_each == cap
        can_grow = cap == size.cap < request.max_tokens and self.backend.reports_cuts
        cap_is_chosen = not request.default_cap and (
            cap == request.max_tokens or not self.backend.reports_cuts
        )

        usable = []
        for reply in replies:
            if stopped := _up_to_stop(reply, request.stop):
                reply = stopped
            elif filled and (reply.status == "empty" or (reply.status == "ok" and can_grow)):
                reply = replace(reply, status="truncated")
            if reply.status != "truncated":
                self._sizer.note(call.role, size, tokens_each)
            elif can_grow and 2 * usage.output_tokens >= cap:
                call.cut_at = cap
                continue
            elif not cap_is_chosen:
                reply = self._unscored(call, "was cut off by a limit that you did not set")
            if reply.status == "empty" and (response.reasoned or tokens_each > _LONG_REPLY):
                reply = self._unscored(call, "was all reasoning")
            usable.append(reply)
        return usable

    def _unscored(self, call: _Call, fault: str) -> Reply:
        """A reply that says nothing of how good the prompt is."""
        cause = (
            f"A reply of {self.backend.name} {fault}, so it is not scored. "
            f"See the {call.role}'s max_tokens and reasoning."
        )
        self._tell(cause)
        return Reply(cause, "failed")

    def _give_up(self, keys: Sequence[bytes], reply: Reply) -> Records:
        records = _as_records(keys, [reply] * len(keys), Usage(calls=1))
        self._spend.journal.put(records.items())
        return records


class _Blank(Transient):
    """A reply that was paid for, but may be the server's mistake."""


def _up_to_stop(reply: Reply, stops: Sequence[str]) -> Reply | None:
    """The reply before its first stop, if it has one. Not every model can be told to end there."""
    places = [reply.text.index(stop) for stop in stops if stop and stop in reply.text]
    if not places or reply.status not in ("ok", "truncated"):
        return None
    return replace(reply, text=reply.text[: min(places)], status="ok")


def _is_busy(error: Transient) -> bool:
    """Whether the server only asks to wait. A timeout also calls for fewer calls, but is a failure."""
    return error.pushback and not error.billed


def _as_records(keys: Sequence[bytes], replies: Sequence[Reply], usage: Usage) -> Records:
    """Divide a call's cost among its samples. The first pays for the call and the prompt."""
    if not replies:
        return {}
    if len(replies) == 1:
        return {keys[0]: StoredReply(replies[0], usage)}
    later = Usage(output_tokens=usage.output_tokens // len(replies), usd=None if usage.usd is None else 0.0)
    shares = [usage - later * (len(replies) - 1)] + [later] * (len(replies) - 1)
    return dict(zip(keys, map(StoredReply, replies, shares, strict=True), strict=False))
