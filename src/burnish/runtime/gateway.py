"""The one way to a model: the journal first, then the cache, and only then a paid call."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Protocol

from burnish.core.concurrent import gather
from burnish.core.events import Listener, Notice, Progress
from burnish.core.messages import Reply
from burnish.core.usage import Budget, Usage
from burnish.providers.backend import Backend, Request
from burnish.runtime.cache import Cache
from burnish.runtime.client import ModelClient
from burnish.runtime.journal import Journal
from burnish.runtime.keys import digest
from burnish.runtime.limiter import Limiter
from burnish.runtime.meters import Meter, Spend
from burnish.runtime.store import StoredReply
from burnish.task.model_spec import ModelSpec

_UNSHARED = ("failed", "too_long", "filtered", "empty")  # these may say more about a server than a prompt


class Caller(Protocol):
    """Whoever asks: a role, with its model's client and the meter that it pays from."""

    @property
    def name(self) -> str: ...
    @property
    def client(self) -> ModelClient: ...
    @property
    def meter(self) -> Meter: ...
    @property
    def phase(self) -> str: ...


class Gateway:
    """One for each run."""

    def __init__(
        self,
        journal: Journal,
        cache: Cache | None,
        cap: Budget,
        emit: Listener,
        concurrency: int | None = None,
        *,
        tests_reuse: bool = False,
    ) -> None:
        self._concurrency = concurrency
        self._tests_reuse = tests_reuse
        self.journal = journal
        self.spend = Spend(journal, cap)
        self.emit = emit
        self.answered = 0
        self.stored = 0
        self._cache = cache
        self._clients: dict[str, ModelClient] = {}
        self._in_flight: dict[bytes, asyncio.Event] = {}
        self._step: tuple[Meter, int] | None = None
        self._step_keys: set[bytes] = set()
        self._told: set[str] = set()

    def client(self, backend: Backend, spec: ModelSpec) -> ModelClient:
        """Roles that use one model share its client, and so its rate limits and its memory."""
        if backend.identity not in self._clients:
            limiter = Limiter(
                self._concurrency or backend.concurrency, spec.requests_per_minute, spec.tokens_per_minute
            )
            self._clients[backend.identity] = ModelClient(backend, limiter, self.spend, self._tell)
        return self._clients[backend.identity]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def replies(self, role: Caller, request: Request, keys: Sequence[bytes]) -> list[StoredReply]:
        """The reply that is stored under each key. Those that are missing are asked for."""
        cache = self._cache if role.client.backend.shareable else None
        self._note_step(role.meter, keys)
        while busy := next(filter(None, map(self._in_flight.get, keys)), None):
            await busy.wait()  # the same request is on its way for another row or model
        readable = cache if self._may_reuse(role) else None
        found = {key: record for key in keys if (record := self._stored(key, role.client.backend, readable))}
        self.stored += sum(record.usage.calls for record in found.values())
        if missing := [key for key in keys if key not in found]:
            done = asyncio.Event()
            self._in_flight.update(dict.fromkeys(missing, done))
            try:
                found |= await self._fetch(role, request, missing, cache)
            finally:
                for key in missing:
                    del self._in_flight[key]
                done.set()
        self.answered += sum(record.usage.calls for record in found.values())
        self.emit(Progress(self.spend.total, self.answered, self.stored))
        return [found[key] for key in keys]

    async def once(self, meter: Meter, content: object, work: Callable[[], Awaitable[Reply]]) -> Reply:
        """Journal work that costs nothing, but might come out otherwise in a replay, like a user's metric."""
        key = digest(json.dumps(content))
        self._note_step(meter, [key])
        if (record := self.journal.get(key)) is None:
            self.journal.put([(key, StoredReply(await work(), Usage()))])
            record = self.journal.get(key)  # the first to finish, if two were at it
        assert record
        return record.reply

    def forget_last_failures(self) -> None:
        """Let a resume try again what failed in the step that stopped the run.

        Earlier failures stand. The search has built on them, and would otherwise leave its paid path.
        """
        self.journal.forget_unanswered(self._step_keys)

    def _may_reuse(self, role: Caller) -> bool:
        """Whether another run's replies will do. A test must see it if a server's model has changed."""
        return role.phase != "test" or role.client.backend.embedded or self._tests_reuse

    def _note_step(self, meter: Meter, keys: Sequence[bytes]) -> None:
        if self._step != (meter, meter.steps):
            self._step, self._step_keys = (meter, meter.steps), set()
        self._step_keys.update(keys)

    def _tell(self, text: str) -> None:
        """What is learnt from a call is journaled, since a replay does not make the call."""
        if text not in self._told:
            self._told.add(text)
            self.journal.enter("notices", text)
            self.emit(Notice(text))

    def _stored(self, key: bytes, backend: Backend, cache: Cache | None) -> StoredReply | None:
        record = self.journal.get(key)
        if record is None and cache and (record := cache.get(key)):
            if (usage := record.usage).usd is None:  # this run may know the price
                usd = backend.price(usage.input_tokens, usage.output_tokens)
                record = StoredReply(record.reply, replace(usage, usd=usd))
            self.journal.put([(key, record)])  # so that the run's folder is complete by itself
        return record

    async def _fetch(
        self, role: Caller, request: Request, keys: Sequence[bytes], cache: Cache | None
    ) -> dict[bytes, StoredReply]:
        records: dict[bytes, StoredReply] = {}
        if len(keys) == 1 or role.client.backend.honours_n:
            records = await role.client.fetch(role.name, request, keys, role.meter.spend_ceiling)
            if cache:
                cache.put(pair for pair in records.items() if pair[1].reply.status not in _UNSHARED)
        if rest := [key for key in keys if key not in records]:
            for more in await gather(lambda key: self._fetch(role, request, [key], cache), rest):
                records |= more
        return records
