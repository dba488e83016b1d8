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
from burnish.providers.caching import FixedTextFinder, fixed_start
from burnish.runtime.cache import Cache
from burnish.runtime.client import ModelClient, Records
from burnish.runtime.journal import Journal
from burnish.runtime.keys import digest
from burnish.runtime.limiter import Limiter
from burnish.runtime.meters import Meter
from burnish.runtime.spend import Spend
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
    """One for each run.

    Args:
        journal: The run's own.
        cache: The replies of other runs, if they may be used.
        budget: What the run's real spend must never pass.
        emit: Told of progress and notices.
        concurrency: Calls at once to each model, where the user says.
        tests_reuse: Whether a test may read the cache too.
    """

    def __init__(
        self,
        journal: Journal,
        cache: Cache | None,
        budget: Budget,
        emit: Listener,
        concurrency: int | None = None,
        *,
        tests_reuse: bool = False,
    ) -> None:
        self._concurrency = concurrency
        self._tests_reuse = tests_reuse
        self.journal = journal
        self.spend = Spend(journal, budget)
        self.emit = emit
        self.answered = 0
        self.stored = 0
        self._cache = cache
        self._clients: dict[tuple[str, type, bool], ModelClient] = {}
        self._in_flight: dict[bytes, asyncio.Event] = {}
        self._batch: tuple[Meter, int] | None = None
        self._batch_keys: set[bytes] = set()
        self._told: set[str] = set()
        self._fixed_text = FixedTextFinder()

    def client(self, backend: Backend, spec: ModelSpec) -> ModelClient:
        """Roles that use one model share its client, and so its rate limits and its memory."""
        key = backend.identity, type(backend), spec.flex  # another API or tier needs a backend of its own
        if key not in self._clients:
            limiter = Limiter(
                self._concurrency or backend.concurrency, spec.requests_per_minute, spec.tokens_per_minute
            )
            self._clients[key] = ModelClient(backend, limiter, self.spend, self._tell)
        return self._clients[key]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def replies(
        self, role: Caller, request: Request, keys: Sequence[bytes], version_1_keys: Callable[[], list[bytes]]
    ) -> list[StoredReply]:
        """The reply that is stored under each key. Those that are missing are asked for.

        Args:
            role: Who asks.
            request: What is asked.
            keys: One for each sample.
            version_1_keys: Gives the keys of the same samples in a journal or a cache of version 1.
        """
        cache = self._cache if role.client.backend.shareable else None
        self._note_batch(role.meter, keys)
        while busy := next(filter(None, map(self._in_flight.get, keys)), None):
            await busy.wait()  # the same request is on its way for another row or model
        readable = cache if self._may_reuse(role) else None
        found = self._stored(role.client.backend, request, keys, version_1_keys, readable)
        self.stored += sum(record.usage.calls for record in found.values())
        if missing := [key for key in keys if key not in found]:
            if len(missing) == 1 and role.name != "target":
                request = replace(request, fixed=request.fixed or self._fixed_text.find(request.messages))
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
        self._note_batch(meter, [key])
        if (record := self.journal.get(key)) is None:
            self.journal.put([(key, StoredReply(await work(), Usage()))])
            record = self.journal.get(key)  # the first to finish, if two were at it
        assert record
        return record.reply

    def forget_last_failures(self) -> None:
        """Let a resume try again what failed in the batch that stopped the run.

        Earlier failures stand. The search has built on them, and would otherwise leave its paid path.
        """
        self.journal.forget_unanswered(self._batch_keys)

    def _may_reuse(self, role: Caller) -> bool:
        """Whether another run's replies will do. A test must see it if a server's model has changed."""
        return role.phase != "test" or role.client.backend.embedded or self._tests_reuse

    def _note_batch(self, meter: Meter, keys: Sequence[bytes]) -> None:
        if self._batch != (meter, meter.batches):
            self._batch, self._batch_keys = (meter, meter.batches), set()
        self._batch_keys.update(keys)

    def _tell(self, text: str) -> None:
        """What is learnt from a call is journaled, since a replay does not make the call."""
        if text not in self._told:
            self._told.add(text)
            self.journal.enter("notices", text)
            self.emit(Notice(text))

    def _stored(
        self,
        backend: Backend,
        request: Request,
        keys: Sequence[bytes],
        version_1_keys: Callable[[], list[bytes]],
        cache: Cache | None,
    ) -> Records:
        """What the journal holds. What is found elsewhere is copied in, so that it is complete by itself."""
        found = {key: record for key in keys if (record := self.journal.get(key))}
        if len(found) == len(keys):
            return found
        copied: Records = {}
        stores: list[Journal | Cache] = [self.journal, cache] if cache else [self.journal]
        for store in stores:
            if store.has_version_1_keys:
                for key, old_key in zip(keys, version_1_keys(), strict=True):
                    record = None if key in found else store.get(old_key)
                    # Version 1 also stored the replies that its default cap had cut off.
                    if record and not (request.default_cap and record.reply.status == "truncated"):
                        copied.setdefault(key, record)
        for key in keys:
            if cache and key not in found and key not in copied and (record := cache.get(key)):
                copied[key] = record
        if copied:
            copied = {key: _priced(record, backend) for key, record in copied.items()}
            self.journal.put(copied.items())
        return found | copied

    async def _fetch(
        self, role: Caller, request: Request, keys: Sequence[bytes], cache: Cache | None
    ) -> Records:
        records: Records = {}
        while keys and (len(keys) == 1 or role.client.backend.honours_n):
            fetched = await role.client.fetch(role.name, request, keys, role.meter.stop_at)
            if cache:
                cache.put(pair for pair in fetched.items() if pair[1].reply.status not in _UNSHARED)
            records |= fetched
            keys = [key for key in keys if key not in fetched]
        if keys:
            # Each sample is a call of its own, so the whole request is text that they share.
            request = replace(request, fixed=request.fixed or fixed_start([request.messages]))
            for fetched in await gather(lambda key: self._fetch(role, request, [key], cache), keys):
                records |= fetched
        return records


def _priced(record: StoredReply, backend: Backend) -> StoredReply:
    """This run may know a price that the run which stored the reply did not."""
    reply, usage = record
    if usage.usd is not None:
        return record
    return StoredReply(
        reply, replace(usage, usd=backend.usual_price(usage.input_tokens, usage.output_tokens))
    )
