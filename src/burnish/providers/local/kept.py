"""Embedded models that stay loaded from one job to the next."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from burnish.core.events import Listener
from burnish.providers.local.engine import Engine
from burnish.task.model_spec import ModelSpec


class _Kept(Engine):
    _loading: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._loading = self._loading or asyncio.create_task(super().start())
        await asyncio.shield(self._loading)  # a job that gives up must not cancel it for the others

    async def close(self) -> None:
        """The next job may need it."""

    async def release(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.gather(self._loading, return_exceptions=True)
            await super().close()


_kept: ContextVar[tuple[dict[str, _Kept], Listener] | None] = ContextVar("engines", default=None)


def open_engine(spec: ModelSpec, emit: Listener) -> Engine:
    if (kept := _kept.get()) is None:
        return Engine(spec, emit)
    engines, listener = kept
    return engines.setdefault(f"{spec.api == 'completion'} {spec.model}", _Kept(spec, listener))


@asynccontextmanager
async def keeping_engines(emit: Listener) -> AsyncIterator[None]:
    """The jobs that are prepared inside this load each model once between them."""
    engines: dict[str, _Kept] = {}
    token = _kept.set((engines, emit))
    try:
        yield
    finally:
        _kept.reset(token)
        for engine in engines.values():
            await engine.release()
